/* Work requests. The card reads no further than the doorbell record says, so order is simple. */
#include <ipxe/string.h>
#include "queues.h"

#define SEND_DOORBELL 0x800
#define SEGMENT_BYTES 16
#define OPCODE_SEND 0x0a
#define COMPLETION_WANTED 2
#define END_OF_SCATTER_LIST 0x100

static struct mlx5_wqe_ctrl_seg *send_request(const struct mlx5_qp *qp, uint32_t number)
{
	size_t block = number * qp->blocks_per_send & ((1U << qp->log_blocks) - 1);

	return (void *)(qp->blocks + block * MLX5_BLOCK_BYTES);
}

static void write_data(struct mlx5_wqe_data_seg *segment, uint32_t lkey, uint64_t bus, uint32_t len)
{
	prm_put(segment, MLX5_DATA_BYTE_COUNT, len);
	prm_put(segment, MLX5_DATA_LKEY, lkey);
	prm_set64(segment, MLX5_DATA_ADDRESS, bus);
}

/* These two return where the next segment goes. The static rate stays 0, the link's own. */
static void *write_address(struct mlx5_av *vector, const struct ib_qp *verbs,
			   const struct ib_send *send)
{
	const struct ib_address *address = send->address;

	*vector = (struct mlx5_av){ 0 };
	prm_put(vector, MLX5_AV_Q_KEY, send->remote_qkey);
	prm_put(vector, MLX5_AV_QPN,
		prm_bits(MLX5_AV_EXTENDED, 1) | prm_bits(MLX5_AV_QPN, send->remote_qpn));
	prm_put(vector, MLX5_AV_RLID,
		prm_bits(MLX5_AV_SL, address->sl) |
			prm_bits(MLX5_AV_MLID, address->source_path_bits) |
			prm_bits(MLX5_AV_RLID, address->dlid));
	if (mlx5_sends_grh(verbs, address)) {
		prm_put(vector, MLX5_AV_HOP_LIMIT,
			prm_bits(MLX5_AV_TCLASS, address->traffic_class) |
				prm_bits(MLX5_AV_HOP_LIMIT, address->hop_limit));
		prm_put(vector, MLX5_AV_GRH,
			prm_bits(MLX5_AV_GRH, 1) |
				prm_bits(MLX5_AV_FLOW_LABEL, address->flow_label));
		memcpy(prm_part(vector, MLX5_AV_RGID), &address->dgid, sizeof(address->dgid));
	}
	return vector + 1;
}

static void *write_offloads(struct mlx5_wqe_offload_seg *segment, bool checksum)
{
	*segment = (struct mlx5_wqe_offload_seg){ 0 };
	prm_put(segment, MLX5_OFFLOAD_L3_CHECKSUM,
		prm_bits(MLX5_OFFLOAD_L3_CHECKSUM, checksum) |
			prm_bits(MLX5_OFFLOAD_L4_CHECKSUM, checksum));
	return segment + 1;
}

void mlx5_post_send(struct ib_qp *verbs, const struct ib_send *send)
{
	const struct mlx5_qp *qp = verbs->driver_data;
	struct mlx5_wqe_ctrl_seg *control = send_request(qp, verbs->send.posted);
	void *next = control + 1;

	if (verbs->type != IB_QP_RC)
		next = write_address(next, verbs, send);
	if (qp->has_offloads)
		next = write_offloads(next, send->checksum);

	struct mlx5_wqe_data_seg *data = next;

	/* A count of 0 would mean 2 GiB, and a request without the segment might be a block short.
	 */
	write_data(data++, qp->domain->lkey, send->bus, send->len ?: prm_bits(MLX5_DATA_INLINE, 1));
	prm_put(control, MLX5_CTRL_OPCODE,
		prm_bits(MLX5_CTRL_INDEX, verbs->send.posted * qp->blocks_per_send) | OPCODE_SEND);
	prm_put(control, MLX5_CTRL_DS,
		prm_bits(MLX5_CTRL_QPN, qp->object.number) |
			((uint8_t *)data - (uint8_t *)control) / SEGMENT_BYTES);
	prm_put(control, MLX5_CTRL_CE, prm_bits(MLX5_CTRL_CE, COMPLETION_WANTED));
}

/* The doorbell takes the first eight bytes of the last request. */
void mlx5_ring_send(struct ib_qp *verbs)
{
	const struct mlx5_qp *qp = verbs->driver_data;
	uint64_t start;

	memcpy(&start, send_request(qp, verbs->send.posted - 1), sizeof(start));
	dma_write_barrier();
	prm_put(qp->record, MLX5_RECORD_SEND_BLOCKS,
		prm_bits(MLX5_RECORD_SEND_BLOCKS, verbs->send.posted * qp->blocks_per_send));
	dma_write_barrier();
	mmio_write_raw64(mlx5_doorbell(qp->hca, SEND_DOORBELL), start);
}

void mlx5_post_receive(struct ib_qp *verbs, uint64_t bus, uint32_t len)
{
	const struct mlx5_qp *qp = verbs->driver_data;

	write_data(&qp->receives[verbs->receive.posted & ((1U << qp->log_receives) - 1)],
		   len ? qp->domain->lkey : END_OF_SCATTER_LIST, bus, len);
}

void mlx5_ring_receive(struct ib_qp *verbs)
{
	const struct mlx5_qp *qp = verbs->driver_data;

	dma_write_barrier();
	prm_put(qp->record, MLX5_RECORD_RECEIVES,
		prm_bits(MLX5_RECORD_RECEIVES, verbs->receive.posted));
}
