#include <ipxe/string.h>
#include "queues.h"

#define ICRC_BYTES 4

uint8_t mlx_static_rate(const struct ib_port *port, const struct ib_address *address)
{
	return address->rate ? mlx_of(port->device)->family->static_rate(port, address->rate) : 0;
}

void mlx_write_path(void *path, const struct ib_port *port, const struct ib_address *address)
{
	struct mlxprm_ud_address_vector_st *vector = path;
	uint32_t route = 0;

	prm_put(vector, MLX_AV_RLID,
		prm_bits(MLX_AV_G, address->has_grh) |
			prm_bits(MLX_AV_MY_LID_PATH_BITS, address->source_path_bits) |
			prm_bits(MLX_AV_RLID, address->dlid));
	prm_put(vector, MLX_AV_MAX_STAT_RATE,
		prm_bits(MLX_AV_MAX_STAT_RATE, mlx_static_rate(port, address)) |
			prm_bits(MLX_AV_HOP_LIMIT, address->has_grh ? address->hop_limit : 0));
	if (address->has_grh) {
		route = prm_bits(MLX_AV_TCLASS, address->traffic_class) |
			prm_bits(MLX_AV_FLOW_LABEL, address->flow_label);
		memcpy(prm_part(vector, MLX_AV_RGID), &address->dgid, sizeof(address->dgid));
	}
	prm_put(vector, MLX_AV_SL, prm_bits(MLX_AV_SL, address->sl) | route);
}

void mlx_write_address_vector(struct mlxprm_ud_address_vector_st *vector, const struct mlx_qp *qp,
			      const struct ib_address *address)
{
	const struct ib_port *port = qp->verbs->port;

	prm_put(vector, MLX_AV_PD,
		prm_bits(MLX_AV_PORT_NUMBER, port->number) | prm_bits(MLX_AV_PD, qp->hca->pd));
	mlx_write_path(vector, port, address);
	/* Arbel needs this though the GID is unused, and Hermon's manual asks for it too. */
	if (!address->has_grh)
		prm_put(vector, MLX_AV_RGID_31_0, 2);
}

void mlx_write_destination(struct mlxprm_wqe_segment_ud_st *segment, const struct ib_send *send)
{
	prm_put(segment, MLX_UD_DESTINATION_QP, prm_bits(MLX_UD_DESTINATION_QP, send->remote_qpn));
	prm_put(segment, MLX_UD_Q_KEY, send->remote_qkey);
}

void mlx_write_icrc(struct mlxprm_wqe_segment_data_ptr_st *segment)
{
	prm_put(segment, MLX_DATA_BYTE_COUNT, prm_bits(MLX_DATA_INLINE, 1) | ICRC_BYTES);
}
