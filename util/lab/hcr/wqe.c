/* The parts of a work request that all three chips share: its flags and its data segments. */
#include "hcr/card.h"

enum {
	SOLICITED_BIT = 1,
	INLINE_BIT = 31,
	UD_SEGMENT_BYTES = 48,
	REVISION_WITHOUT_LSO = 0xa0,
};

struct lab_hcr_qp *lab_sq_rung(struct lab_hca *hca, uint32_t page, uint32_t qpn)
{
	struct lab_hcr_qp *qp = lab_object_find(hca, LAB_TABLE_QP, qpn);

	if (!qp || qp->core.state < LAB_QP_RTS)
		lab_hca_break(hca, LAB_RULE_SEND_DOORBELL,
			      "A send was rung on QP %#x, which is not ready to send.", qpn);
	else if (qp->uar != page)
		lab_hca_break(hca, LAB_RULE_UAR_PAGE,
			      "QP %#x belongs to UAR %u, but was rung in %u.", qpn, qp->uar, page);
	else
		return qp;
	return NULL;
}

static bool reject(struct lab_hca *hca, const struct lab_hcr_qp *qp, const char *fault)
{
	return lab_hca_break(hca, LAB_RULE_WQE_FORMAT, "A send WQE of QP %#x has %s.",
			     qp->object.number, fault);
}

/* Where the data segments begin, or 0 if the transport lacks the opcode. */
static size_t data_offset(const struct lab_hca *hca, const struct lab_hcr_qp *qp,
			  const struct lab_send *send)
{
	bool reliable = qp->core.transport == LAB_TRANSPORT_RC,
	     ud = qp->core.transport == LAB_TRANSPORT_UD && !qp->mlx;
	size_t addressed = LAB_WQE_ADDRESS + (ud && !qp->ethernet ? UD_SEGMENT_BYTES : 0);
	size_t lso_bytes = 4 + lab_get16(send->wqe + addressed + 2);

	switch (send->opcode) {
	case LAB_WQE_NOP:
		return LAB_WQE_UNIT;
	case LAB_WQE_SEND:
		return addressed;
	case LAB_WQE_SEND_IMMEDIATE:
		return qp->ethernet ? 0 : addressed;
	case LAB_WQE_LSO:
		if (!ud || !formats_of(hca)->has_lso ||
		    hca->config.revision == REVISION_WITHOUT_LSO)
			return 0;
		return addressed + (lso_bytes + LAB_WQE_UNIT - 1) / LAB_WQE_UNIT * LAB_WQE_UNIT;
	case LAB_WQE_WRITE:
	case LAB_WQE_WRITE_IMMEDIATE:
		return lab_qp_is_connected(&qp->core) && (qp->may_ask & LAB_REMOTE_WRITE)
			       ? LAB_WQE_ATOMIC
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

static bool read_segments(struct lab_hca *hca, const struct lab_hcr_qp *qp, struct lab_send *send,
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
			if (formats_of(hca)->inline_within_block &&
			    at % LAB_WQE_BLOCK + used > LAB_WQE_BLOCK)
				return lab_hca_break(
					hca, LAB_RULE_INLINE_BOUNDARY,
					"Inline data on QP %#x crosses a 64-byte boundary.",
					qp->object.number);
		}
		send->len += segment->len;
		at += (used + LAB_WQE_UNIT - 1) / LAB_WQE_UNIT * LAB_WQE_UNIT;
	}
	return send->count <= config_of(hca)->max_send_sge ||
	       reject(hca, qp, "too many data segments");
}

static bool parse_send(struct lab_hca *hca, const struct lab_hcr_qp *qp, struct lab_send *send,
		       size_t size)
{
	size_t at = data_offset(hca, qp, send);
	uint32_t flags = lab_get32(send->wqe + LAB_WQE_FLAGS);
	const char *fault = formats_of(hca)->fault_in_send_flags(qp, flags);

	send->signalled = qp->sq.signal_all || (flags >> 3 & 1);
	if (!at)
		return reject(hca, qp, "an opcode that its transport or its context rules out");
	if (size < at || size > config_of(hca)->max_send_wqe_bytes ||
	    (qp->sq.stride && !qp->ethernet && size > qp->sq.stride))
		return reject(hca, qp, "a size that fits neither its segments nor its queue");
	if (fault)
		return reject(hca, qp, fault);
	return read_segments(hca, qp, send, at, size);
}

struct lab_send *lab_sq_append(struct lab_hca *hca, struct lab_hcr_qp *qp, const uint8_t *wqe,
			       size_t size, uint8_t opcode)
{
	/* The slack lets fixed offsets be read before the size has been checked. */
	struct lab_send *send = lab_send_create(size / LAB_WQE_UNIT, size + LAB_WQE_LSO_HEADER + 4);

	wqe = memcpy(send->wqe, wqe, size);
	send->opcode = opcode;
	send->solicited = lab_bit(wqe, LAB_WQE_FLAGS, SOLICITED_BIT);
	send->immediate = lab_get32(wqe + LAB_WQE_IMMEDIATE);
	send->remote_address = lab_get64(wqe + LAB_WQE_ADDRESS);
	send->remote_key = lab_get32(wqe + LAB_WQE_ADDRESS + 8);
	send->swap_add = lab_get64(wqe + LAB_WQE_ATOMIC);
	send->compare = lab_get64(wqe + LAB_WQE_ATOMIC + 8);
	if (!parse_send(hca, qp, send, size))
		send->syndrome = LAB_SYNDROME_OPERATION;
	qp->sq.posted++;
	lab_sq_post(hca, &qp->core, send);
	return send;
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

bool lab_hcr_take_receive(struct lab_hca *hca, struct lab_qp *core, struct lab_receive *receive)
{
	struct lab_hcr_qp *qp = qp_of(core);
	struct lab_srq *srq = qp->srq;
	struct lab_rq *rq = srq ? &srq->rq : &qp->rq;

	if ((qp->ethernet && !rq->size) || !chip_of(hca)->take_receive(hca, rq, receive))
		return false;
	receive->pd = rq->pd;
	if (receive->count > config_of(hca)->max_recv_sge)
		lab_hca_break(hca, LAB_RULE_WQE_FORMAT,
			      "A receive WQE of QP %#x has %u scatter entries, above the limit.",
			      qp->object.number, receive->count);
	if (qp->ethernet)
		lab_check_frame_buffer(hca, qp, receive);
	if (srq && rq->posted < srq->limit) {
		srq->limit = 0;
		lab_event_about(hca, LAB_EVENT_SRQ_LIMIT, srq->object.number);
	}
	return true;
}
