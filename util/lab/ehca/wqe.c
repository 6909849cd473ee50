/* Reading WQEs. Each is checked when its doorbell rings, so it must be whole by then. */
#include "ehca/wqe.h"
#include "ehca/card.h"

enum {
	OPERATION_SEND = 0x80,
	OPERATION_READ = 0x40,
	OPERATION_WRITE = 0x20,
	FLAG_COMPLETION = 0x80,
	FLAG_FENCE = 0x40,
	FLAG_IMMEDIATE = 0x20,
	FLAG_SOLICITED = 0x10,
	FLAGS_RESERVED = 0x0f,
	PURGE = 0x08,
};

/* Which of a header's 64 bytes have a meaning. The others must be 0. */
#define BYTES(offset, count) (((UINT64_C(1) << (count)) - 1) << (offset))
#define IN_RECEIVE (BYTES(0, 8) | BYTES(WQE_SEGMENT_COUNT, 1))
#define IN_SEND (IN_RECEIVE | BYTES(WQE_OPERATION, 2) | BYTES(WQE_IMMEDIATE, 4))
#define IN_CONNECTED (IN_SEND | BYTES(WQE_REMOTE_ADDRESS, 12) | BYTES(WQE_TOTAL_LENGTH, 8))
#define IN_DATAGRAM                                                                   \
	(IN_SEND | BYTES(WQE_REMOTE_QPN, 3) | BYTES(WQE_QKEY, 4) | BYTES(WQE_SL, 4) | \
	 BYTES(WQE_PATH_BITS, 1) | BYTES(WQE_DELAY, 1) | BYTES(WQE_MTU, 1) | BYTES(WQE_GRH, 8))

static const uint8_t *wqe_at(struct lab_ehca *card, const struct work_queue *queue,
			     uint64_t position)
{
	size_t bytes = wqe_bytes(queue);

	return lab_dma_map(&card->hca, lab_ehca_entry_address(queue->pages, position, bytes), bytes,
			   LAB_READ);
}

static enum lab_syndrome reject(struct lab_ehca *card, const struct qp *qp, const char *fault)
{
	lab_hca_break(&card->hca, LAB_RULE_WQE_FORMAT, "A WQE of QP %#x has %s.",
		      qp->resource.number, fault);
	return LAB_SYNDROME_OPERATION;
}

static bool check_reserved(struct lab_ehca *card, const struct qp *qp, const uint8_t *wqe,
			   uint64_t meaningful)
{
	for (unsigned int i = 0; i < WQE_HEADER_BYTES; i++)
		if (wqe[i] && !(meaningful >> i & 1))
			return lab_hca_break(
				&card->hca, LAB_RULE_WQE_FORMAT,
				"A WQE of QP %#x has %#x at offset %#x, where 0 belongs.",
				qp->resource.number, wqe[i], i);
	return true;
}

static bool check_count(struct lab_ehca *card, const struct qp *qp, const struct work_queue *queue,
			unsigned int count, size_t first_at)
{
	return (count <= MOST_SEGMENTS &&
		first_at + (size_t)count * SEGMENT_BYTES <= wqe_bytes(queue)) ||
	       !reject(card, qp, "more segments than its queue allows");
}

/* Returns their total length. */
static uint64_t read_segments(const uint8_t *list, unsigned int count, struct lab_segment *segments)
{
	uint64_t total = 0;

	for (unsigned int i = 0; i < count; i++, list += SEGMENT_BYTES) {
		segments[i] = (struct lab_segment){ .address = lab_get64(list),
						    .key = lab_get32(list + 8),
						    .len = lab_get32(list + 12) };
		total += segments[i].len;
	}
	return total;
}

/* One that is malformed has no room, so the packet that meets it fails. */
static void read_receive(struct lab_ehca *card, const struct qp *qp, uint64_t position,
			 struct lab_receive *receive)
{
	const uint8_t *wqe = wqe_at(card, &qp->receive, position);
	unsigned int count = wqe ? wqe[WQE_SEGMENT_COUNT] : 0;

	receive->id = wqe ? lab_get64(wqe) : 0;
	receive->pd = qp->engine.pd;
	receive->capacity = receive->count = 0;
	if (!wqe || !check_reserved(card, qp, wqe, IN_RECEIVE) ||
	    !check_count(card, qp, &qp->receive, count, WQE_HEADER_BYTES))
		return;
	receive->count = count;
	receive->capacity = read_segments(wqe + WQE_HEADER_BYTES, count, receive->segments);
}

void lab_ehca_add_receives(struct lab_ehca *card, struct qp *qp, uint32_t count)
{
	struct lab_receive receive;

	while (count--) {
		read_receive(card, qp, qp->receive.posted++, &receive);
		for (unsigned int i = 0; i < receive.count; i++)
			lab_ehca_allows(&card->hca, &receive.segments[i], receive.pd,
					LAB_LOCAL_WRITE);
	}
	if (qp->engine.held.first)
		lab_hca_wake(&card->hca);
}

bool lab_ehca_take_receive(struct lab_hca *hca, struct lab_qp *engine, struct lab_receive *receive)
{
	struct qp *qp = qp_of(engine);

	if (engine->state == LAB_QP_ERROR || qp->receive.fetched == qp->receive.posted)
		return false;
	read_receive(card_of(hca), qp, qp->receive.fetched++, receive);
	return true;
}

void lab_ehca_survey_receives(struct lab_hca *hca, struct lab_qp *engine)
{
	const struct qp *qp = qp_of(engine);
	struct lab_receive receive;

	for (uint64_t position = qp->receive.fetched; position < qp->receive.posted; position++) {
		read_receive(card_of(hca), qp, position, &receive);
		lab_survey_receive(hca, &receive);
	}
}

static enum lab_syndrome read_operation(struct lab_ehca *card, const struct qp *qp,
					struct lab_send *send)
{
	uint8_t operation = send->wqe[WQE_OPERATION], flags = send->wqe[WQE_FLAGS];
	bool immediate = flags & FLAG_IMMEDIATE;

	if (flags & FLAGS_RESERVED)
		return reject(card, qp, "reserved flags");
	if (operation == OPERATION_SEND)
		send->opcode = immediate ? LAB_WQE_SEND_IMMEDIATE : LAB_WQE_SEND;
	else if (operation == OPERATION_WRITE && lab_qp_is_connected(&qp->engine))
		send->opcode = immediate ? LAB_WQE_WRITE_IMMEDIATE : LAB_WQE_WRITE;
	else if (operation == OPERATION_READ && qp->may_read && !immediate)
		send->opcode = LAB_WQE_READ;
	else
		return reject(card, qp, "an operation that the QP cannot do");
	send->signalled = qp->signalling == SIGNAL_ALWAYS ||
			  (qp->signalling == SIGNAL_AS_ASKED && (flags & FLAG_COMPLETION));
	send->fence = flags & FLAG_FENCE;
	send->solicited = flags & FLAG_SOLICITED;
	send->immediate = lab_get32(send->wqe + WQE_IMMEDIATE);
	return LAB_SYNDROME_NONE;
}

static enum lab_syndrome read_send(struct lab_ehca *card, const struct qp *qp, const uint8_t *wqe,
				   unsigned int count, struct lab_send *send)
{
	bool connected = lab_qp_is_connected(&qp->engine);
	size_t first_at = connected ? WQE_HEADER_BYTES : WQE_DATAGRAM_SEGMENTS;
	uint64_t pkey_index = qp->engine.wire_number == 1 ? BYTES(WQE_PKEY_INDEX, 2) : 0;

	memcpy(send->wqe, wqe, first_at);
	send->id = lab_get64(wqe);
	if (wqe[WQE_PURGE] == PURGE && !connected) {
		send->opcode = LAB_WQE_NOP;
		send->signalled = true;
		return count ? reject(card, qp, "segments, though it is purged")
			     : LAB_SYNDROME_NONE;
	}
	if (!check_reserved(card, qp, wqe, connected ? IN_CONNECTED : IN_DATAGRAM | pkey_index) ||
	    !check_count(card, qp, &qp->send, count, first_at) || read_operation(card, qp, send))
		return LAB_SYNDROME_OPERATION;
	send->count = count;
	send->len = read_segments(wqe + first_at, count, send->segments);
	if (!connected)
		return LAB_SYNDROME_NONE;
	send->remote_address = lab_get64(wqe + WQE_REMOTE_ADDRESS);
	send->remote_key = lab_get32(wqe + WQE_REMOTE_KEY);
	if (lab_get64(wqe + WQE_TOTAL_LENGTH) != send->len)
		return reject(card, qp, "a total length that is not the sum of its segments");
	return LAB_SYNDROME_NONE;
}

void lab_ehca_add_sends(struct lab_ehca *card, struct qp *qp, uint32_t count)
{
	qp->send.posted += count;
	while (!lab_qp_has_failed(&qp->engine) && qp->send.fetched < qp->send.posted) {
		const uint8_t *wqe = wqe_at(card, &qp->send, qp->send.fetched++);
		unsigned int segments = wqe ? wqe[WQE_SEGMENT_COUNT] : 0;
		struct lab_send *send = lab_send_create(segments, WQE_DATAGRAM_SEGMENTS);

		send->opcode = LAB_WQE_SEND;
		send->syndrome =
			wqe ? read_send(card, qp, wqe, segments, send) : LAB_SYNDROME_PROTECTION;
		lab_sq_post(&card->hca, &qp->engine, send);
	}
}
