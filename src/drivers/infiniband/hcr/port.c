/* Ports, and the subnet management agent in the card's firmware, which holds their state. */
#include <ipxe/string.h>
#include "card.h"

#define MAD_SKIP_KEY_CHECKS MLX_OP_MODIFIER(3)
#define MAD_HAS_SOURCE MLX_OP_MODIFIER(4) /* so that firmware can raise a trap for a bad key */
#define MAD_CLASS_BYTE 1
#define CLASS_SUBNET 0x01
#define CLASS_SUBNET_DIRECTED 0x81

int mlx_open_port_with(struct ib_port *port, enum mlx_command command)
{
	struct mlx *hca = mlx_of(port->device);
	int rc = mlx_command(hca, command, port->number);

	if (!rc)
		hca->open_ports |= 1 << port->number;
	return rc;
}

void mlx_close_port(struct ib_port *port)
{
	struct mlx *hca = mlx_of(port->device);

	if (hca->open_ports & 1 << port->number)
		mlx_command_or_fail(hca, MLX_CLOSE_PORT, port->number, 0);
	hca->open_ports &= ~(1 << port->number);
}

static void describe_source(struct mlxprm_mad_ifc_st *mailbox, uint8_t class,
			    const struct ib_completion *from, const void *grh)
{
	prm_set(mailbox, MLX_MAD_MY_QPN, class != CLASS_SUBNET && class != CLASS_SUBNET_DIRECTED);
	prm_set(mailbox, MLX_MAD_RQPN, from->source_qpn);
	prm_set(mailbox, MLX_MAD_SL, from->sl);
	prm_set(mailbox, MLX_MAD_G, from->has_grh);
	prm_set(mailbox, MLX_MAD_ML_PATH, from->path_bits);
	prm_set(mailbox, MLX_MAD_PKEY_INDX, from->pkey_index);
	if (from->has_grh)
		memcpy(prm_part(mailbox, MLX_MAD_GRH), grh, IB_GRH_BYTES);
}

int mlx_process_mad(struct ib_port *port, void *mad, const struct ib_completion *from,
		    const void *grh)
{
	struct mlx *hca = mlx_of(port->device);
	struct mlxprm_mad_ifc_st *mailbox = mlx_mailbox(hca);
	unsigned int command = MLX_MAD_IFC | (from ? MAD_HAS_SOURCE : MAD_SKIP_KEY_CHECKS);
	uint32_t modifier = port->number;

	memcpy(prm_part(mailbox, MLX_MAD_REQUEST_MAD_PACKET), mad, IB_MAD_BYTES);
	if (from) {
		describe_source(mailbox, ((const uint8_t *)mad)[MAD_CLASS_BYTE], from, grh);
		if (hca->family->repeats_source_lid)
			prm_set(mailbox, MLX_MAD_RLID, from->slid);
		modifier |= (uint32_t)from->slid << 16;
	}

	int rc = mlx_command(hca, command, modifier);

	if (!rc)
		memcpy(mad, hca->reply, IB_MAD_BYTES);
	return hca->status == MLX_STATUS_MAD_DISCARDED ? -ENODATA : rc;
}
