/* The parts of a work request that all three chips share: its flags and its data segments. */
#include "hca/card.h"

enum {
	INLINE_BIT = 31,
	UD_SEGMENT_BYTES = 48,
	REVISION_WITHOUT_LSO = 0xa0,
};

struct lab_qp *lab_sq_rung(struct lab_hca *hca, uint32_t page, uint32_t qpn)
{
	struct lab_qp *qp = lab_object_find(hca, LAB_TABLE_QP, qpn);

	if (!qp || qp->state < LAB_QP_RTS)
		lab_hca_break(hca, LAB_RULE_SEND_DOORBELL,
			      "A send was rung on QP %#x, which is not ready to send.", qpn);
	else if (qp->uar != page)
		lab_hca_break(hca, LAB_RULE_UAR_PAGE,
			      "QP %#x belongs to UAR %u, but was rung in %u.", qpn, qp->uar, page);
	else
		return qp;
	return NULL;
}

static bool reject(struct lab_hca *hca, const struct lab_qp *qp, const char *fault)
{
	return lab_hca_break(hca, LAB_RULE_WQE_FORMAT, "A send WQE of QP %#x has %s.",
			     qp->object.number, fault);
}

/* Where the data segments begin, or 0 if the transport lacks the opcode. */
static size_t data_offset(const struct lab_hca *hca, const struct lab_qp *qp,
			  const struct lab_send *send)
{
	bool reliable = qp->transport == LAB_TRANSPORT_RC, ud = qp->transport == LAB_TRANSPORT_UD;
	size_t lso_bytes = 4 + lab_get16(send->wqe + LAB_WQE_LSO_HEADER + 2);

	switch (send->opcode) {
	case LAB_WQE_NOP:
		return LAB_WQE_UNIT;
	case LAB_WQE_SEND:
	case LAB_WQE_SEND_IMMEDIATE:
		return LAB_WQE_ADDRESS + (ud ? UD_SEGMENT_BYTES : 0);
	case LAB_WQE_LSO:
		if (!ud || !lab_hca_is(hca, LAB_HERMON) ||
		    hca->config.revision == REVISION_WITHOUT_LSO)
			return 0;
		return LAB_WQE_LSO_HEADER +
		       (lso_bytes + LAB_WQE_UNIT - 1) / LAB_WQE_UNIT * LAB_WQE_UNIT;
	case LAB_WQE_WRITE:
	case LAB_WQE_WRITE_IMMEDIATE:
		return lab_qp_is_connected(qp) && (qp->may_ask & LAB_REMOTE_WRITE) ? LAB_WQE_ATOMIC
										   : 0;
	case LAB_WQE_READ:
		return reliable && (qp->may_ask & LAB_REMOTE_READ) ? LAB_WQE_ATOMIC : 0;
	case LAB_WQE_COMPARE_SWAP:
	case LAB_WQE_FETCH_ADD:
		return reliable && (qp->may_ask & LAB_REMOTE_ATOMIC) ? LAB_WQE_ATOMIC + LAB_WQE_UNIT
								     : 0;
	default:
		return 0;
	}
}

static struct lab_segment read_pointer(const uint8_t *at)
{
	return (struct lab_segment){ .len = lab_bits(at, 0x00, 30, 0),
				     .key = lab_get32(at + 0x04),
				     .address = lab_get64(at + 0x08) };
}

static bool read_segments(struct lab_hca *hca, const struct lab_qp *qp, struct lab_send *send,
			  size_t at, size_t size)
{
	while (at < size) {
		struct lab_segment *segment = &send->segments[send->count++];
		size_t used = LAB_WQE_UNIT;

		*segment = read_pointer(send->wqe + at);
		if (lab_bit(send->wqe, at, INLINE_BIT)) {
			segment->inlined = send->wqe + at + 4;
			used = 4 + (size_t)segment->len;
			if (used > size - at || send->opcode >= LAB_WQE_READ)
				return reject(hca, qp,
					      "inline data that is too long, or out of place");
			if (lab_hca_is(hca, LAB_HERMON) &&
			    at % LAB_WQE_BLOCK + used > LAB_WQE_BLOCK)
				return lab_hca_break(
					hca, LAB_RULE_INLINE_BOUNDARY,
					"Inline data on QP %#x crosses a 64-byte boundary.",
					qp->object.number);
		}
		send->len += segment->len;
		at += (used + LAB_WQE_UNIT - 1) / LAB_WQE_UNIT * LAB_WQE_UNIT;
	}
	return send->count <= hca->config.max_send_sge || reject(hca, qp, "too many data segments");
}

static bool parse_send(struct lab_hca *hca, const struct lab_qp *qp, struct lab_send *send,
		       size_t size)
{
	size_t at = data_offset(hca, qp, send);
	uint32_t flags = lab_get32(send->wqe + LAB_WQE_FLAGS);
	bool hermon = lab_hca_is(hca, LAB_HERMON);

	send->signalled = qp->sq.signal_all || (flags >> 3 & 1);
	if (!at)
		return reject(hca, qp, "an opcode that its transport or its context rules out");
	if (size < at || size > hca->config.max_send_wqe_bytes ||
	    (qp->sq.stride && size > qp->sq.stride))
		return reject(hca, qp, "a size that fits neither its segments nor its queue");
	if (hermon && (flags >> 2 & 1) != (flags >> 3 & 1))
		return reject(hca, qp, "a completion field other than 0 or 3");
	if (!hermon && qp->transport != LAB_TRANSPORT_MLX && !(flags & 1))
		return reject(hca, qp, "a clear always1 bit");
	return read_segments(hca, qp, send, at, size);
}

struct lab_send *lab_sq_append(struct lab_hca *hca, struct lab_qp *qp, const uint8_t *wqe,
			       size_t size, uint8_t opcode)
{
	size_t segment_bytes = size / LAB_WQE_UNIT * sizeof(struct lab_segment);
	/* The slack lets fixed offsets be read before the size has been checked. */
	struct lab_send *send =
		lab_hca_alloc(sizeof(*send) + segment_bytes + size + LAB_WQE_LSO_HEADER + 4);
	struct lab_sq *sq = &qp->sq;

	send->wqe = memcpy((uint8_t *)send->segments + segment_bytes, wqe, size);
	send->opcode = opcode;
	if (!parse_send(hca, qp, send, size))
		send->syndrome = LAB_SYNDROME_OPERATION;
	if (lab_qp_is_connected(qp))
		lab_requester_number(qp, send);
	*(sq->first ? &sq->last->next : &sq->first) = send;
	sq->last = send;
	sq->outstanding++;
	sq->posted++;
	lab_hca_wake(hca);
	return send;
}

struct list {
	const struct lab_segment *segments;
	unsigned int count;
	uint32_t pd;
};

static bool copy_list(struct lab_hca *hca, struct list list, uint64_t offset, uint8_t *bytes,
		      size_t len, enum lab_access access)
{
	for (unsigned int i = 0; i < list.count && len; i++) {
		struct lab_segment part = list.segments[i];

		if (offset >= part.len) {
			offset -= part.len;
			continue;
		}
		part.address += offset;
		part.len = (uint32_t)lab_least(part.len - offset, len);
		if (part.inlined)
			memcpy(bytes, part.inlined + offset, part.len);
		else if (!lab_region_copy(hca, &part, list.pd, access, bytes))
			return false;
		bytes += part.len;
		len -= part.len;
		offset = 0;
	}
	return true;
}

bool lab_send_copy(struct lab_hca *hca, const struct lab_qp *qp, const struct lab_send *send,
		   uint64_t offset, void *bytes, size_t len, enum lab_direction direction)
{
	return copy_list(hca, (struct list){ send->segments, send->count, qp->pd }, offset, bytes,
			 len, direction == LAB_WRITE ? LAB_LOCAL_WRITE : LAB_LOCAL_READ);
}

void lab_receive_parse(const uint8_t *list, size_t size, struct lab_receive *receive)
{
	receive->count = 0;
	receive->capacity = 0;
	for (size_t at = 0; at < size && lab_get32(list + at + 4) != LAB_KEY_END_OF_LIST;
	     at += LAB_WQE_UNIT) {
		receive->segments[receive->count] = read_pointer(list + at);
		receive->capacity += receive->segments[receive->count++].len;
	}
}

bool lab_receive_write(struct lab_hca *hca, const struct lab_receive *receive, uint64_t offset,
		       const void *bytes, size_t len)
{
	return copy_list(hca, (struct list){ receive->segments, receive->count, receive->pd },
			 offset, (void *)bytes, len, LAB_LOCAL_WRITE);
}

bool lab_rq_count_posted(struct lab_hca *hca, struct lab_rq *rq, uint16_t counter)
{
	uint16_t waiting = counter - rq->taken;

	if (waiting > rq->size)
		return lab_hca_break(
			hca, LAB_RULE_DOORBELL_RECORD,
			"The receive record of queue %#x counts %u WQEs, of which %u are "
			"used, in a ring of %u.",
			rq->number, counter, rq->taken, rq->size);
	rq->posted = waiting - 1u;
	return waiting;
}
