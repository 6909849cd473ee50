/* Hermon's work queues: owner bits, and the prefetch that makes stamping necessary. */
#include "hcr/hermon/hermon.h"

enum {
	OWNER_BIT = 31,
	FENCE_BIT = 6,
};

uint32_t lab_hermon_spare_wqes(const struct lab_sq *sq)
{
	return LAB_PREFETCH_BYTES / sq->stride + 1;
}

/* A driver writes the first dword of a WQE, or of a block, last. So it is read first. */
static bool read_in_order(struct lab_hca *hca, const struct lab_sq *sq, uint64_t position,
			  uint8_t *bytes, size_t len)
{
	uint64_t offset = sq->base + position % ((uint64_t)sq->size * sq->stride);

	if (!lab_buffer_copy(hca, &sq->buffer, offset, bytes, 4, LAB_READ))
		return false;
	__atomic_thread_fence(__ATOMIC_ACQUIRE);
	return lab_buffer_copy(hca, &sq->buffer, offset + 4, bytes + 4, len - 4, LAB_READ);
}

static void prefetch(struct lab_hca *hca, struct lab_sq *sq)
{
	if (sq->stride == LAB_WQE_BLOCK)
		return;
	if (!sq->prefetched)
		sq->prefetched = lab_hca_alloc(LAB_PREFETCH_BYTES);
	sq->prefetched_at = sq->posted;
	for (size_t at = 0; at < LAB_PREFETCH_BYTES; at += LAB_WQE_BLOCK)
		if (at % sq->stride)
			read_in_order(hca, sq, (uint64_t)sq->posted * sq->stride + at,
				      sq->prefetched + at, LAB_WQE_BLOCK);
}

/*
 * Linux stamps as much of a WQE as its size says. At the start that is the stride, and 1 KiB wraps
 * to 0 in the size's six bits. So such a ring has blocks of zeros until they have been used once.
 */
static bool is_stamped(const struct lab_sq *sq, const uint8_t *block)
{
	static const uint8_t unused[LAB_WQE_BLOCK];

	return lab_get32(block) == UINT32_MAX ||
	       (sq->stride == LAB_WQE_MAX && !memcmp(block, unused, sizeof(unused)));
}

/* The card trusts a prefetched block that bore no stamp, whatever the ring holds by now. */
static void apply_prefetch(struct lab_hca *hca, const struct lab_hcr_qp *qp, uint8_t *wqe,
			   size_t size)
{
	const struct lab_sq *sq = &qp->sq;
	uint64_t start = (uint64_t)(sq->posted - sq->prefetched_at) * sq->stride;

	if (!sq->prefetched || start >= LAB_PREFETCH_BYTES)
		return;
	for (size_t at = LAB_WQE_BLOCK; at < size; at += LAB_WQE_BLOCK) {
		const uint8_t *old = sq->prefetched + start + at;
		size_t len = lab_least(LAB_WQE_BLOCK, size - at);

		if (is_stamped(sq, old) || !memcmp(old, wqe + at, len))
			continue;
		lab_hca_break(
			hca, LAB_RULE_SQ_STAMP,
			"Send WQE %u of QP %#x had no stamp at byte %zu while it was idle, so "
			"the card uses what it prefetched then.",
			sq->posted, qp->object.number, at);
		if (!lab_hca_waives(hca, LAB_RULE_SQ_STAMP))
			memcpy(wqe + at, old, len);
	}
}

/* An Ethernet WQE may go on in the places behind its own, round the end of the ring. */
static uint32_t fetch_rest(struct lab_hca *hca, const struct lab_sq *sq, uint8_t *wqe, size_t size)
{
	uint32_t more = 0;

	for (size_t at = sq->stride; at < size; at += sq->stride)
		read_in_order(hca, sq, (uint64_t)(sq->posted + ++more) * sq->stride, wqe + at,
			      sq->stride);
	return more;
}

static bool fetch_send(struct lab_hca *hca, struct lab_hcr_qp *qp)
{
	struct lab_sq *sq = &qp->sq;
	_Alignas(4) uint8_t wqe[LAB_WQE_MAX];
	uint32_t counter = sq->posted, more = 0;
	struct lab_send *send;
	size_t size;

	if (!read_in_order(hca, sq, (uint64_t)counter * sq->stride, wqe, sq->stride) ||
	    lab_bit(wqe, 0x00, OWNER_BIT) != !!(counter & sq->size))
		return false;
	if (qp->core.outstanding >= sq->size - lab_hermon_spare_wqes(sq))
		return lab_hca_break(
			hca, LAB_RULE_SQ_HEADROOM,
			"QP %#x has more than %u of its %u send WQEs marked valid. 2 KiB "
			"plus one WQE must stay unused, and all start with owner 1.",
			qp->object.number, qp->core.outstanding, sq->size);
	size = (size_t)lab_bits(wqe, 0x04, 5, 0) * LAB_WQE_UNIT;
	if (size > sq->stride && qp->ethernet)
		more = fetch_rest(hca, sq, wqe, size);
	else if (size > sq->stride)
		memset(wqe + sq->stride, 0, size - sq->stride);
	else
		apply_prefetch(hca, qp, wqe, size);
	send = lab_sq_append(hca, qp, wqe, size, (uint8_t)lab_bits(wqe, 0x00, 4, 0));
	sq->posted += more;
	send->id = counter;
	send->fence = lab_bit(wqe, 0x04, FENCE_BIT);
	return true;
}

/* The first dword, with the owner bit, hands over the rest. */
void lab_hermon_peek_send(struct lab_hca *hca, const struct lab_hcr_qp *qp, struct lab_peek *peek)
{
	const struct lab_sq *sq = &qp->sq;

	if (sq->size < 2 ||
	    !read_in_order(hca, sq, (uint64_t)sq->posted * sq->stride, peek->bytes, sq->stride))
		return;
	peek->handed_over = lab_bit(peek->bytes, 0x00, OWNER_BIT) == !!(sq->posted & sq->size);
	peek->len = (size_t)lab_bits(peek->bytes, 0x04, 5, 0) * LAB_WQE_UNIT;
	lab_put32(peek->bytes, 0);
}

void lab_hermon_ring_send(struct lab_hca *hca, struct lab_hcr_qp *qp)
{
	if (qp->sq.size < 2) {
		lab_hca_break(hca, LAB_RULE_SEND_DOORBELL,
			      "A send was rung on QP %#x, which has no send queue.",
			      qp->object.number);
		return;
	}
	while (fetch_send(hca, qp))
		continue;
	prefetch(hca, &qp->sq);
}

bool lab_hermon_take_receive(struct lab_hca *hca, struct lab_rq *rq, struct lab_receive *receive)
{
	uint32_t index = rq->shared ? rq->next / rq->stride : rq->taken & (rq->size - 1);
	size_t header = rq->shared ? LAB_WQE_UNIT : 0;
	_Alignas(4) uint8_t record[4];
	uint8_t wqe[LAB_WQE_MAX];

	if (!lab_dma_copy(hca, rq->record, record, sizeof(record), LAB_READ) ||
	    !lab_rq_count_posted(hca, rq, lab_get16(record + 2)) ||
	    !lab_buffer_copy(hca, &rq->buffer, rq->base + index * rq->stride, wqe, rq->stride,
			     LAB_READ))
		return false;
	receive->id = rq->shared ? index : rq->taken;
	rq->taken++;
	rq->next = (lab_get16(wqe + 2) & (rq->size - 1)) * rq->stride;
	lab_receive_parse(wqe + header, rq->stride - header, receive);
	return true;
}
