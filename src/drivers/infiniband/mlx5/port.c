/*
 * Ports. As in Linux, a function with `ib_virt` is asked through its virtual port and the port
 * registers, and any other by SMPs.
 */
#include <ipxe/string.h>
#include "card.h"

#define WHOLE_TABLE 0xffff
#define PKEY_ENTRY_BYTES 4
#define FEWEST_GIDS 8
#define SKIP_KEY_CHECKS 3
#define PROTOCOL_INFINIBAND 1
#define ADMIN_UP 1
#define ADMIN_DOWN 2

/* The bits of PTYS. From FDR on they follow the order of PortInfo's extended speeds. */
enum {
	SPEED_SDR = 1 << 0,
	SPEED_QDR = 1 << 2,
	SPEED_FDR10 = 1 << 3,
	SPEED_FDR = 1 << 4,
};

static struct mlx5_query_vport_in *prepare_query(struct mlx5 *hca, enum mlx5_opcode opcode,
						 unsigned int port)
{
	struct mlx5_query_vport_in *input = mlx5_prepare(hca, opcode, 0);

	if (hca->device.limits.ports > 1)
		prm_set(input, MLX5_VPORT_PORT_NUM, port);
	return input;
}

int mlx5_query_vport(struct mlx5 *hca, unsigned int port)
{
	prepare_query(hca, MLX5_QUERY_HCA_VPORT_CONTEXT, port);
	return mlx5_run(hca, MLX5_HEADER_BYTES, sizeof(struct mlx5_query_vport_context_out));
}

static int read_context(struct ib_port *port, struct ib_port_attr *attr)
{
	struct mlx5 *hca = mlx5_of(port->device);
	const struct mlx5_query_vport_context_out *context = mlx5_reply(hca);
	int rc = mlx5_query_vport(hca, port->number);

	if (rc)
		return rc;
	*attr = (struct ib_port_attr){
		.state = prm_get(context, MLX5_VPORT_STATE),
		.physical_state = prm_get(context, MLX5_VPORT_PHYSICAL_STATE),
		.lid = prm_get(context, MLX5_VPORT_LID),
		.lmc = prm_get(context, MLX5_VPORT_LMC),
		.sm_lid = prm_get(context, MLX5_VPORT_SM_LID),
		.sm_sl = prm_get(context, MLX5_VPORT_SM_SL),
		.subnet_timeout = prm_get(context, MLX5_VPORT_SUBNET_TIMEOUT),
		.init_type_reply = prm_get(context, MLX5_VPORT_INIT_TYPE_REPLY),
		.capabilities = prm_get(context, MLX5_VPORT_CAP_MASK1),
		.bad_pkeys = prm_get(context, MLX5_VPORT_PKEY_VIOLATIONS),
		.bad_qkeys = prm_get(context, MLX5_VPORT_QKEY_VIOLATIONS),
		.needs_grh = prm_get(context, MLX5_VPORT_GRH_REQUIRED),
		.gids = FEWEST_GIDS << MIN(mlx5_cap(hca, GID_TABLE_SIZE), 4),
	};
	return 0;
}

static int read_gid(struct ib_port *port, struct ib_port_attr *attr)
{
	struct mlx5 *hca = mlx5_of(port->device);
	const struct mlx5_query_vport_gid_out *reply = mlx5_reply(hca);

	prepare_query(hca, MLX5_QUERY_HCA_VPORT_GID, port->number);

	int rc = mlx5_run(hca, MLX5_HEADER_BYTES, sizeof(*reply));

	if (!rc)
		memcpy(&attr->gid, prm_part(reply, MLX5_VPORT_GID), sizeof(attr->gid));
	return rc;
}

static int read_speeds(struct ib_port *port, struct mlx5_ptys_reg *speeds)
{
	*speeds = (struct mlx5_ptys_reg){ 0 };
	prm_set(speeds, MLX5_PTYS_LOCAL_PORT, port->number);
	prm_set(speeds, MLX5_PTYS_PROTO_MASK, PROTOCOL_INFINIBAND);
	return mlx5_read_register(mlx5_of(port->device), MLX5_REG_PTYS, speeds, sizeof(*speeds));
}

static int read_link(struct ib_port *port, struct ib_port_attr *attr)
{
	static const uint8_t widths[] = { 1, 16, 2, 4, 8 }; /* PortInfo's 1X, 2X, 4X, 8X and 12X */
	struct mlx5_ptys_reg speeds;
	int rc = read_speeds(port, &speeds);

	if (rc)
		return rc;

	uint32_t width = prm_get(&speeds, MLX5_PTYS_IB_LINK_WIDTH_OPER);
	uint32_t speed = prm_get(&speeds, MLX5_PTYS_IB_PROTO_OPER);

	if (width && log2_floor(width) < ARRAY_SIZE(widths))
		attr->width = widths[log2_floor(width)];
	attr->is_fdr10 = speed == SPEED_FDR10;
	attr->speed = attr->is_fdr10 ? SPEED_QDR : speed % SPEED_FDR;
	attr->extended_speed = speed / SPEED_FDR;
	return 0;
}

static enum ib_mtu mtu_of(uint32_t bytes)
{
	enum ib_mtu mtu = IB_MTU_4096;

	while (mtu > IB_MTU_256 && ib_mtu_bytes(mtu) > bytes)
		mtu--;
	return mtu;
}

static int read_buffers(struct ib_port *port, struct ib_port_attr *attr)
{
	struct mlx5 *hca = mlx5_of(port->device);
	struct mlx5_pmtu_reg mtus = { 0 };
	struct mlx5_pvlc_reg lanes = { 0 };

	prm_set(&mtus, MLX5_PMTU_LOCAL_PORT, port->number);
	prm_set(&lanes, MLX5_PVLC_LOCAL_PORT, port->number);

	int rc = mlx5_read_register(hca, MLX5_REG_PMTU, &mtus, sizeof(mtus))
			 ?: mlx5_read_register(hca, MLX5_REG_PVLC, &lanes, sizeof(lanes));

	/* The register counts lanes, and PortInfo has a code for each power of two, and for 15. */
	attr->max_vls = log2_floor(prm_get(&lanes, MLX5_PVLC_VL_HW_CAP) | 1) + 1 +
			(prm_get(&lanes, MLX5_PVLC_VL_HW_CAP) == 15);
	attr->max_mtu = mtu_of(prm_get(&mtus, MLX5_PMTU_MAX_MTU));
	attr->active_mtu = mtu_of(prm_get(&mtus, MLX5_PMTU_OPER_MTU));
	return rc;
}

int mlx5_query_port(struct ib_port *port, struct ib_port_attr *attr)
{
	if (!mlx5_cap(mlx5_of(port->device), IB_VIRT))
		return ib_query_port_by_smp(port, attr);

	int rc = read_context(port, attr) ?: read_gid(port, attr);

	return rc ?: read_link(port, attr) ?: read_buffers(port, attr);
}

int mlx5_query_pkeys(struct ib_port *port, uint16_t *pkeys, unsigned int count)
{
	struct mlx5 *hca = mlx5_of(port->device);
	const uint8_t *entries = mlx5_after_header(hca);

	if (!mlx5_cap(hca, IB_VIRT))
		return ib_query_pkeys_by_smp(port, pkeys, count);

	/* We asked for the shortest table. Firmware that kept a longer one is read entry by entry.
	 */
	unsigned int batch = count == port->device->limits.pkeys ? count : 1;

	for (unsigned int first = 0; first < count; first += batch) {
		struct mlx5_query_vport_in *input =
			prepare_query(hca, MLX5_QUERY_HCA_VPORT_PKEY, port->number);

		prm_set(input, MLX5_VPORT_INDEX, batch > 1 ? WHOLE_TABLE : first);

		int rc =
			mlx5_run(hca, sizeof(*input), MLX5_HEADER_BYTES + batch * PKEY_ENTRY_BYTES);

		if (rc)
			return rc;
		for (size_t i = 0; i < batch; i++)
			pkeys[first + i] = load_be32(entries + i * PKEY_ENTRY_BYTES);
	}
	return 0;
}

static int set_admin_status(struct ib_port *port, unsigned int status)
{
	struct mlx5_paos_reg state = { 0 };

	prm_set(&state, MLX5_PAOS_LOCAL_PORT, port->number);
	prm_set(&state, MLX5_PAOS_ADMIN_STATUS, status);
	prm_set(&state, MLX5_PAOS_ASE, 1);
	return mlx5_write_register(mlx5_of(port->device), MLX5_REG_PAOS, &state, sizeof(state));
}

/*
 * The link trains by itself. But iPXE, which may have loaded us, holds it to SDR and leaves it so,
 * and such a port cannot join a faster broadcast group. Any other limit is the site's own choice.
 */
int mlx5_open_port(struct ib_port *port)
{
	struct mlx5 *hca = mlx5_of(port->device);
	struct mlx5_ptys_reg speeds;
	int rc = read_speeds(port, &speeds);
	uint32_t possible = prm_get(&speeds, MLX5_PTYS_IB_PROTO_CAPABILITY);

	if (!rc && prm_get(&speeds, MLX5_PTYS_IB_PROTO_ADMIN) == SPEED_SDR &&
	    possible > SPEED_SDR) {
		ib_debug(port->device, "port %u was held to SDR", port->number);
		prm_set(&speeds, MLX5_PTYS_IB_PROTO_ADMIN, possible);
		rc = mlx5_write_register(hca, MLX5_REG_PTYS, &speeds, sizeof(speeds))
			     ?: set_admin_status(port, ADMIN_DOWN);
		if (!rc)
			return set_admin_status(port, ADMIN_UP);
	}
	return hca->commands.status ? 0 : rc; /* a slow link is better than none */
}

int mlx5_process_mad(struct ib_port *port, void *mad, const struct ib_completion *from,
		     const void *grh)
{
	struct mlx5 *hca = mlx5_of(port->device);
	struct mlx5_mad_ifc *message = mlx5_prepare(hca, MLX5_MAD_IFC, from ? 0 : SKIP_KEY_CHECKS);

	(void)grh;
	prm_set(message, MLX5_MAD_PORT, port->number);
	memcpy(prm_part(message, MLX5_MAD_PACKET), mad, IB_MAD_BYTES);

	int rc = mlx5_run(hca, sizeof(*message), sizeof(*message));

	if (!rc)
		memcpy(mad, prm_part(message, MLX5_MAD_PACKET), IB_MAD_BYTES);
	return hca->commands.status == MLX5_STATUS_MAD_DISCARDED ? -ENODATA : rc;
}
