/* Receive WQEs, and the shared queues that can hold them. */
#include "mlx5/card.h"

enum {
	SRQ_LOG_SIZE = FIELD(0x10, 27, 24),
	SRQ_LOG_STRIDE = FIELD(0x14, 26, 24),
	SRQ_RESERVED_KEY = FIELD(0x14, 28, 28),
	SRQ_PAGE_OFFSET = FIELD(0x18, 31, 26),
	SRQ_LOG_PAGE_SIZE = FIELD(0x20, 29, 24),
	SRQ_PD = FIELD(0x28, 23, 0),
	SRQ_RECORD = 0x38,

	RMP_PAGE_OFFSET = FIELD(0x54, 20, 16),
	RMP_PD = FIELD(0x58, 23, 0),
	RMP_RECORD = 0x60,
	RMP_LOG_STRIDE = FIELD(0x70, 19, 16),
	RMP_LOG_PAGE_SIZE = FIELD(0x70, 12, 8),
	RMP_LOG_SIZE = FIELD(0x70, 4, 0),

	WQE_NEXT = 0x02,
	END_OF_LIST = 0x100,
};

static uint8_t add_srq(struct lab_hca *hca, struct lab_mlx5_command *command,
		       struct lab_mlx5_srq *draft)
{
	struct lab_mlx5_queue *queue = &draft->queue;
	struct lab_mlx5_srq *srq;

	if (queue->size > 1 << LOG_MAX_WQES || queue->stride > MAX_WQE_BYTES ||
	    queue->stride < 2 * SEGMENT_BYTES)
		return lab_mlx5_invalid(hca, command, "a size or a stride that the card lacks");
	if (!lab_mlx5_named(hca, command, KIND_PD, queue->pd & LAB_MASK24, &draft->object))
		return STATUS_BAD_RESOURCE;
	if (!lab_mlx5_record_check(hca, command, queue->record, 1) ||
	    !lab_mlx5_buffer_read(hca, command, COMMAND_PAGE_LIST,
				  (uint64_t)queue->size * queue->stride, &draft->object.buffer))
		return STATUS_BAD_PARAMETER;
	srq = lab_mlx5_add(hca, command, &draft->object, sizeof(*srq));
	if (!srq)
		return STATUS_LIMIT;
	srq->queue.owner = &srq->object;
	srq->queue.linked = true;
	return STATUS_OK;
}

/* Linux needs an XRC SRQ too, though it never uses it. Its context has the same fields. */
uint8_t lab_mlx5_create_srq(struct lab_hca *hca, struct lab_mlx5_command *command)
{
	const uint8_t *in = command->in;
	struct lab_mlx5_srq srq = {
		.object.buffer =
			lab_mlx5_queue_buffer(get(in, SRQ_LOG_PAGE_SIZE), get(in, SRQ_PAGE_OFFSET)),
		.queue = { .record = lab_get64(in + SRQ_RECORD),
			   .size = 1u << get(in, SRQ_LOG_SIZE),
			   .stride = SEGMENT_BYTES << get(in, SRQ_LOG_STRIDE),
			   .pd = get(in, SRQ_PD) |
				 (get(in, SRQ_RESERVED_KEY) ? PD_WITH_RESERVED_KEY : 0) },
	};

	return add_srq(hca, command, &srq);
}

uint8_t lab_mlx5_create_rmp(struct lab_hca *hca, struct lab_mlx5_command *command)
{
	const uint8_t *in = command->in;
	struct lab_mlx5_srq srq = {
		.object.buffer =
			lab_mlx5_queue_buffer(get(in, RMP_LOG_PAGE_SIZE), get(in, RMP_PAGE_OFFSET)),
		.queue = { .record = lab_get64(in + RMP_RECORD),
			   .size = 1u << get(in, RMP_LOG_SIZE),
			   .stride = 1u << get(in, RMP_LOG_STRIDE),
			   .pd = get(in, RMP_PD) },
	};

	return add_srq(hca, command, &srq);
}

static void read_segments(struct lab_hca *hca, const struct lab_mlx5_queue *queue,
			  const uint8_t *wqe, struct lab_receive *receive)
{
	receive->count = 0;
	receive->capacity = 0;
	for (size_t at = queue->linked ? SEGMENT_BYTES : 0; at < queue->stride;
	     at += SEGMENT_BYTES) {
		struct lab_segment segment = { lab_get64(wqe + at + 8), lab_get32(wqe + at + 4),
					       lab_get32(wqe + at), NULL };

		if (segment.key == END_OF_LIST)
			return;
		if (!segment.len &&
		    !lab_hca_break(hca, LAB_RULE_WQE_FORMAT,
				   "A receive WQE of %s %#x has a length of 0, which "
				   "means 2 GiB. L_Key 0x100 ends a list.",
				   lab_mlx5_kind_name(queue->owner->kind), queue->owner->number))
			return;
		receive->segments[receive->count++] = segment;
		receive->capacity += segment.len;
	}
}

static bool take_from(struct lab_hca *hca, struct lab_mlx5_queue *queue,
		      struct lab_receive *receive)
{
	uint16_t index = queue->linked ? queue->head : queue->taken;
	uint8_t wqe[MAX_WQE_BYTES];

	if (!lab_mlx5_queue_waiting(hca, queue) ||
	    !lab_mlx5_queue_read(hca, queue, index, wqe, queue->stride))
		return false;
	queue->taken++;
	queue->head = lab_get16(wqe + WQE_NEXT);
	receive->id = index;
	receive->pd = queue->pd;
	read_segments(hca, queue, wqe, receive);
	return true;
}

static struct lab_mlx5_queue *queue_of(struct lab_mlx5_qp *qp)
{
	return qp->srq ? &qp->srq->queue : &qp->rq;
}

bool lab_mlx5_take_receive(struct lab_hca *hca, struct lab_qp *qp, struct lab_receive *receive)
{
	return take_from(hca, queue_of(qp_of(qp)), receive);
}

void lab_mlx5_survey_receives(struct lab_hca *hca, struct lab_qp *qp)
{
	struct lab_mlx5_queue copy = *queue_of(qp_of(qp));
	struct lab_receive receive;

	while (take_from(hca, &copy, &receive))
		lab_survey_receive(hca, &receive);
}
