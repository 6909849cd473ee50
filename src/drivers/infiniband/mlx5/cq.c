/* Completion queues. They are polled and never armed. */
#include <ipxe/memory.h>
#include "queues.h"

enum opcode {
	SENT = 0x0,
	SEND_FAILED = 0xd,
	RECEIVE_FAILED = 0xe,
};

int mlx5_ring_alloc(struct mlx5 *hca, struct mlx5_ring *ring, unsigned int log_entries,
		    uint8_t empty)
{
	*ring = (struct mlx5_ring){ .log_entries = log_entries };

	int rc = ib_dma_alloc(&hca->device, &ring->memory,
			      mlx5_ring_bytes(ring) + sizeof(struct mlx5_doorbell_record));

	for (size_t at = 0; !rc && at < mlx5_ring_bytes(ring); at += MLX5_ENTRY_BYTES)
		((uint8_t *)ring->memory.cpu)[at + MLX5_OWNER_BYTE] = empty;
	return rc;
}

static int create(struct mlx5 *hca, struct mlx5_ring *cq)
{
	struct mlx5_create_cq_in *input = mlx5_prepare(hca, MLX5_CREATE_CQ, 0);

	prm_set(input, MLX5_CQC_LOG_CQ_SIZE, cq->log_entries);
	prm_set(input, MLX5_CQC_UAR_PAGE, hca->uar.number);
	prm_set(input, MLX5_CQC_EQN, hca->eq.object.number);
	prm_set64(input, MLX5_CQC_DBR_ADDR, cq->memory.bus + mlx5_ring_bytes(cq));
	return mlx5_create_queue(hca, sizeof(*input), cq->memory.bus, mlx5_ring_bytes(cq),
				 &cq->object, MLX5_DESTROY_CQ);
}

int mlx5_create_cq(struct ib_cq *verbs)
{
	struct mlx5 *hca = mlx5_of(verbs->device);
	struct mlx5_ring *cq = mem_alloc(sizeof(*cq));

	if (!cq)
		return -ENOMEM;
	verbs->driver_data = cq;

	/* As in Linux, one entry stays empty. */
	int rc = mlx5_ring_alloc(hca, cq, log2_ceil(verbs->depth + 1), MLX5_EMPTY_COMPLETION);

	if (!rc)
		rc = create(hca, cq);
	if (rc)
		mlx5_destroy_cq(verbs);
	return rc;
}

void mlx5_destroy_cq(struct ib_cq *verbs)
{
	struct mlx5_ring *cq = verbs->driver_data;

	mlx5_release(mlx5_of(verbs->device), &cq->object);
	dma_free(&cq->memory);
	mem_free(cq);
}

static void read_receive(const struct ib_qp *verbs, const struct mlx5_cqe *entry,
			 struct ib_completion *into)
{
	const struct mlx5_qp *qp = verbs->driver_data;

	into->len = prm_get(entry, MLX5_CQE_BYTE_COUNT);
	into->source_qpn = prm_get(entry, MLX5_CQE_SOURCE_QPN);
	into->slid = prm_get(entry, MLX5_CQE_SLID);
	into->sl = prm_get(entry, MLX5_CQE_SL);
	into->path_bits = prm_get(entry, MLX5_CQE_ML_PATH);
	into->has_grh = prm_get(entry, MLX5_CQE_GRH);
	into->checksum_ok = qp->has_offloads && prm_get(entry, MLX5_CQE_L3_OK) &&
			    prm_get(entry, MLX5_CQE_L4_OK);
	if (verbs->type == IB_QP_GSI) {
		/* The card gives the P_Key itself. One that we lack gets an index that no table
		 * has. */
		int index = ib_find_pkey(verbs->port, prm_get(entry, MLX5_CQE_PKEY));

		into->pkey_index = index < 0 ? UINT16_MAX : index;
	}
}

static void read_completion(const struct ib_cq *verbs, const struct mlx5_cqe *entry,
			    struct ib_completion *into)
{
	unsigned int opcode = prm_get(entry, MLX5_CQE_OPCODE);

	*into = (struct ib_completion){ .is_send = opcode == SENT || opcode == SEND_FAILED };
	if (opcode == SEND_FAILED || opcode == RECEIVE_FAILED) {
		into->status = prm_status_of(prm_get(entry, MLX5_CQE_SYNDROME));
		if (into->status != IB_STATUS_FLUSHED)
			ib_debug(verbs->device,
				 "a %s on QP 0x%x failed: syndrome 0x%02x, vendor's 0x%02x",
				 into->is_send ? "send" : "receive", verbs->qp->qpn,
				 prm_get(entry, MLX5_CQE_SYNDROME),
				 prm_get(entry, MLX5_CQE_VENDOR_SYNDROME));
	} else if (!into->is_send) {
		read_receive(verbs->qp, entry, into);
	}
}

unsigned int mlx5_poll_cq(struct ib_cq *verbs, struct ib_completion *into, unsigned int most)
{
	struct mlx5_ring *cq = verbs->driver_data;
	const struct mlx5_cqe *entry;
	unsigned int count = 0;

	for (; count < most && (entry = mlx5_ring_peek(cq)); count++, cq->consumed++)
		read_completion(verbs, entry, &into[count]);
	if (count) {
		struct mlx5_doorbell_record *record =
			(void *)((uint8_t *)cq->memory.cpu + mlx5_ring_bytes(cq));

		dma_write_barrier();
		prm_put(record, MLX5_RECORD_CONSUMED, prm_bits(MLX5_RECORD_CONSUMED, cq->consumed));
	}
	return count;
}
