/* The rings that the card writes: completion queues, and the memory of the event queue. */
#include "queues.h"

/* Aligned to its size, so that Hermon can take it as a single page. */
int mlx_ring_alloc(struct mlx *hca, struct mlx_ring *ring, unsigned int log_entries)
{
	size_t bytes = (size_t)MLX_ENTRY_BYTES << log_entries;
	int rc = dma_alloc(&ring->memory, &hca->pci->dev, bytes, bytes);

	if (rc)
		return rc;
	ring->log_entries = log_entries;
	ring->consumed = ring->reported = 0;
	for (uint32_t i = 0; i < 1U << log_entries; i++)
		mlx_ring_entry(ring, i)[MLX_OWNER_BYTE] = MLX_OWNER_BIT;
	return 0;
}

static void release_cq(struct mlx *hca, struct mlx_ring *cq)
{
	mlx_clear_records(hca, MLX_RECORD_CQ_ARM(cq->slot), MLX_RECORD_CQ(cq->slot));
	dma_free(&cq->memory);
}

int mlx_create_cq(struct ib_cq *verbs)
{
	struct mlx *hca = mlx_of(verbs->device);
	unsigned int slot = 0;

	while (slot < hca->queue_slots && hca->cqs[slot].memory.cpu)
		slot++;
	if (slot == hca->queue_slots)
		return error_set(-ENOSPC, "the card has no completion queue left.");

	struct mlx_ring *cq = &hca->cqs[slot];
	/* One entry stays empty, to tell a full ring from an empty one. */
	int rc = mlx_ring_alloc(hca, cq, log2_ceil(verbs->depth + 1));

	if (rc)
		return rc;
	cq->slot = slot;
	cq->number = hca->limits.cq.reserved + slot;
	hca->family->describe_cq(hca, cq, mlx_mailbox(hca));
	rc = mlx_command(hca, MLX_SW2HW_CQ, cq->number);
	if (rc)
		release_cq(hca, cq);
	else
		verbs->driver_data = cq;
	return rc;
}

void mlx_destroy_cq(struct ib_cq *verbs)
{
	struct mlx_ring *cq = verbs->driver_data;

	mlx_command_or_fail(mlx_of(verbs->device), MLX_HW2SW_CQ, cq->number, 0);
	release_cq(mlx_of(verbs->device), cq);
}
