/* Rings of WQEs: how many the driver has posted, and in which order it stored them. */
#include "mlx5/card.h"

bool lab_mlx5_queue_read(struct lab_hca *hca, const struct lab_mlx5_queue *queue, uint16_t index,
			 uint8_t *bytes, size_t len)
{
	uint64_t at = (uint64_t)(index & (queue->size - 1)) * queue->stride;
	size_t before_end = lab_least(len, (uint64_t)queue->size * queue->stride - at);
	const struct lab_mlx5_buffer *buffer = &queue->owner->buffer;

	return lab_mlx5_buffer_copy(hca, buffer, queue->offset + at, bytes, before_end, LAB_READ) &&
	       lab_mlx5_buffer_copy(hca, buffer, queue->offset, bytes + before_end,
				    len - before_end, LAB_READ);
}

/*
 * Between two barriers a card may see stores in any order. So when the record has moved, the first
 * WQE that it newly covers must be as it was at the barrier before.
 */
static void watch(struct lab_hca *hca, struct lab_mlx5_queue *queue, uint16_t posted)
{
	size_t len = lab_least(sizeof(queue->at_barrier.next_wqe), queue->stride);
	uint8_t now[sizeof(queue->at_barrier.next_wqe)];

	if (queue->linked)
		return;
	if (queue->at_barrier.valid && posted != queue->at_barrier.posted &&
	    lab_mlx5_queue_read(hca, queue, queue->at_barrier.posted, now, len) &&
	    memcmp(now, queue->at_barrier.next_wqe, len) != 0)
		lab_hca_break(hca, LAB_RULE_WRITE_ORDER,
			      "WQE %u of %s %#x was counted in the record with no barrier since it "
			      "was written.",
			      queue->at_barrier.posted, lab_mlx5_kind_name(queue->owner->kind),
			      queue->owner->number);
	queue->at_barrier.posted = posted;
	queue->at_barrier.valid =
		lab_mlx5_queue_read(hca, queue, posted, queue->at_barrier.next_wqe, len);
}

uint16_t lab_mlx5_queue_waiting(struct lab_hca *hca, struct lab_mlx5_queue *queue)
{
	uint16_t posted, waiting;

	if (!queue->size)
		return 0;
	posted = (uint16_t)lab_mlx5_record_read(hca, queue->record);
	waiting = posted - queue->taken;
	if (waiting > queue->size)
		return lab_hca_break(hca, LAB_RULE_DOORBELL_RECORD,
				     "A record of %s %#x counts %u after %u, in a queue of %u.",
				     lab_mlx5_kind_name(queue->owner->kind), queue->owner->number,
				     posted, queue->taken, queue->size);
	if (card_of(hca)->hears_barriers)
		watch(hca, queue, posted);
	return waiting;
}

void lab_mlx5_write_barrier(struct lab_hca *hca)
{
	card_of(hca)->hears_barriers = true;
	for (struct lab_qp *qp = hca->qps; qp && !hca->fenced; qp = qp->next) {
		if (qp->state != LAB_QP_RTS)
			continue;
		lab_mlx5_queue_waiting(hca, &qp_of(qp)->sq);
		lab_mlx5_queue_waiting(hca, &qp_of(qp)->rq);
	}
}
