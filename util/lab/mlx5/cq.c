/* Completion queues. */
#include "mlx5/card.h"

enum {
	ENTRY_SIZE = FIELD(0x10, 23, 21),
	EQ = FIELD(0x24, 31, 0),
	RECORD = 0x48,

	CQE_PATH_BITS = 0x11,
	CQE_SLID = 0x16,
	CQE_HAS_GRH = FIELD(0x18, 29, 28),
	CQE_SL = FIELD(0x18, 27, 24),
	CQE_SOURCE_QP = FIELD(0x18, 23, 0),
	CQE_OFFLOADS = 0x1c,
	CQE_TRANSPORT_OK = FIELD(0x1c, 26, 26),
	CQE_IP_OK = FIELD(0x1c, 25, 25),
	CQE_SRQ = 0x20,
	CQE_IMMEDIATE = 0x24,
	CQE_APPLICATION = 0x28,
	CQE_LENGTH = 0x2c,
	CQE_VENDOR_SYNDROME = 0x36,
	CQE_SYNDROME = 0x37,
	CQE_SEND_OPCODE = FIELD(0x38, 31, 24),
	CQE_QP = FIELD(0x38, 23, 0),
	CQE_COUNTER = 0x3c,
	CQE_LAST = 0x3f,
	CQE_SOLICITED = 1 << 1,

	EQE_FAILED_CQ = 0x20,
	EQE_CQ_SYNDROME = 0x2b,
	EQE_CQ = 0x38,
	SYNDROME_OVERRUN = 1,
	NO_SEQUENCE = 0xff,
};

enum opcode {
	SENT = 0,
	WRITTEN_WITH_IMMEDIATE = 1,
	RECEIVED = 2,
	RECEIVED_WITH_IMMEDIATE = 3,
	SEND_FAILED = 13,
	RECEIVE_FAILED = 14,
};

uint8_t lab_mlx5_create_cq(struct lab_hca *hca, struct lab_mlx5_command *command)
{
	struct lab_mlx5_cq cq = { .ring.stride = ENTRY_BYTES << get(command->in, ENTRY_SIZE),
				  .record = lab_get64(command->in + RECORD),
				  .fired_sequence = NO_SEQUENCE };
	uint8_t status;

	if (cq.ring.stride > 2 * ENTRY_BYTES)
		return lab_mlx5_invalid(hca, command, "entries of neither 64 nor 128 bytes");
	cq.eq = lab_mlx5_named(hca, command, KIND_EQ, get(command->in, EQ), &cq.ring.object);
	if (!cq.eq)
		return STATUS_BAD_RESOURCE;
	if (!lab_mlx5_record_check(hca, command, cq.record, 2))
		return STATUS_BAD_PARAMETER;
	status = lab_mlx5_ring_read(hca, command, &cq.ring);
	if (status)
		return status;
	return lab_mlx5_add(hca, command, &cq.ring.object, sizeof(cq)) ? STATUS_OK : STATUS_LIMIT;
}

/* Op 0 sets limits on how long events may be held back, and none ever is. */
uint8_t lab_mlx5_modify_cq(struct lab_hca *hca, struct lab_mlx5_command *command)
{
	if (!lab_mlx5_named(hca, command, KIND_CQ, get(command->in, COMMAND_NUMBER), NULL))
		return STATUS_BAD_RESOURCE;
	return command->op ? lab_mlx5_invalid(hca, command, "a new size, which is not on offer")
			   : STATUS_OK;
}

static void notify(struct lab_hca *hca, struct lab_mlx5_cq *cq)
{
	uint8_t entry[ENTRY_BYTES];

	cq->arming = CQ_UNARMED;
	cq->fired_sequence = cq->arm_sequence;
	lab_mlx5_event_begin(hca, entry, EVENT_COMPLETION, 0);
	lab_put32(entry + EQE_CQ, cq->ring.object.number);
	lab_mlx5_eq_push(hca, cq->eq, entry);
}

static bool has_room(struct lab_hca *hca, struct lab_mlx5_cq *cq)
{
	struct lab_mlx5_ring *ring = &cq->ring;
	uint8_t entry[ENTRY_BYTES];
	uint32_t consumer;

	/* On its first lap it cannot overrun, whatever the record holds. */
	if (ring->overrun || ring->ignore_overrun || ring->producer < ring->size)
		return !ring->overrun;
	consumer = lab_mlx5_record_read(hca, cq->record) & LAB_MASK24;
	if (((ring->producer - consumer) & LAB_MASK24) < ring->size)
		return true;
	ring->overrun = true;
	lab_mlx5_event_begin(hca, entry, EVENT_CQ_ERROR, 0);
	lab_put32(entry + EQE_FAILED_CQ, ring->object.number);
	entry[EQE_CQ_SYNDROME] = SYNDROME_OVERRUN;
	lab_mlx5_event_post(hca, entry);
	return lab_hca_break(hca, LAB_RULE_CQ_OVERRUN,
			     "CQ %#x overran: it holds %u entries, and the driver has reported "
			     "reading %u of %u.",
			     ring->object.number, ring->size, consumer, ring->producer);
}

static enum opcode describe_receive(const struct lab_completion *completion, uint8_t *entry)
{
	const struct lab_mlx5_qp *qp = qp_of(completion->qp);
	const struct lab_checksums *checksums = &completion->checksums;
	const struct lab_packet *packet = completion->packet;
	uint8_t operation = packet->opcode & LAB_OP_OPERATION_MASK;

	entry[CQE_PATH_BITS] = completion->path_bits;
	lab_put16(entry + CQE_SLID, packet->slid);
	set(entry, CQE_HAS_GRH, packet->has_grh && !lab_qp_is_connected(&qp->core));
	set(entry, CQE_SL, packet->sl);
	set(entry, CQE_SOURCE_QP, packet->src_qpn);
	lab_put32(entry + CQE_OFFLOADS, 0);
	set(entry, CQE_IP_OK, qp->offloads && checksums->ip_ok);
	set(entry, CQE_TRANSPORT_OK, qp->offloads && checksums->sum == UINT16_MAX);
	if (qp->service == SERVICE_QP1)
		lab_put32(entry + CQE_IMMEDIATE, packet->pkey);
	if (!lab_opcode_has_immediate(packet->opcode))
		return RECEIVED;
	lab_put32(entry + CQE_IMMEDIATE, packet->immediate);
	return operation >= LAB_OP_WRITE_FIRST ? WRITTEN_WITH_IMMEDIATE : RECEIVED_WITH_IMMEDIATE;
}

static void describe(struct lab_hca *hca, const struct lab_completion *completion, uint8_t *entry)
{
	const struct lab_mlx5_qp *qp = qp_of(completion->qp);
	enum opcode opcode = SENT;

	lab_hca_fill_rubbish(hca, entry, ENTRY_BYTES);
	lab_put32(entry + CQE_SRQ, qp->srq ? qp->srq->object.number : 0);
	entry[CQE_APPLICATION] = 0;
	set(entry, CQE_SEND_OPCODE, completion->send_opcode);
	set(entry, CQE_QP, qp->object.number);
	lab_put16(entry + CQE_COUNTER, (uint32_t)completion->id);
	if (completion->syndrome) {
		entry[CQE_VENDOR_SYNDROME] = 0x80 | completion->syndrome;
		entry[CQE_SYNDROME] = completion->syndrome;
		opcode = completion->is_send ? SEND_FAILED : RECEIVE_FAILED;
	} else if (!completion->is_send) {
		opcode = completion->packet ? describe_receive(completion, entry) : RECEIVED;
	}
	if (!completion->syndrome &&
	    (!completion->is_send || completion->send_opcode == LAB_WQE_READ))
		lab_put32(entry + CQE_LENGTH, completion->len);
	entry[CQE_LAST] = (uint8_t)(opcode << 4);
}

void lab_mlx5_complete_with(struct lab_hca *hca, const struct lab_completion *completion,
			    const uint8_t *details)
{
	const struct lab_mlx5_qp *qp = qp_of(completion->qp);
	struct lab_mlx5_cq *cq = completion->is_send ? qp->send_cq : qp->receive_cq;
	bool solicited = completion->packet && completion->packet->solicited;
	uint8_t entry[ENTRY_BYTES];

	if (completion->syndrome && completion->syndrome != LAB_SYNDROME_FLUSHED)
		lab_hca_trace(hca, "QP %#x: a %s failed with syndrome %#x", qp->object.number,
			      completion->is_send ? "send" : "receive", completion->syndrome);
	if (!has_room(hca, cq))
		return;
	describe(hca, completion, entry);
	if (details)
		memcpy(entry, details, CQE_DETAILS_BYTES);
	entry[CQE_LAST] |= solicited ? CQE_SOLICITED : 0;
	if (!lab_mlx5_ring_push(hca, &cq->ring, entry))
		return;
	if (solicited || completion->syndrome)
		cq->after_solicited = cq->ring.producer;
	if (cq->arming == CQ_ARMED || (cq->arming && (solicited || completion->syndrome)))
		notify(hca, cq);
}

void lab_mlx5_complete(struct lab_hca *hca, const struct lab_completion *completion)
{
	lab_mlx5_complete_with(hca, completion, NULL);
}

void lab_mlx5_cq_doorbell(struct lab_hca *hca, uint32_t uar, uint64_t value)
{
	struct lab_mlx5_cq *cq = lab_mlx5_ring_rung(hca, KIND_CQ, value & LAB_MASK24, uar);
	bool only_solicited = value >> 56 & 1;
	uint8_t sequence = value >> 60 & 3;
	uint32_t unread;

	/* The driver has not yet seen the event that this same sequence number brought about. */
	if (!cq || sequence == cq->fired_sequence)
		return;
	cq->arm_sequence = sequence;
	if (cq->arming != CQ_ARMED)
		cq->arming = only_solicited ? CQ_ARMED_SOLICITED : CQ_ARMED;
	unread = (cq->ring.producer - (uint32_t)(value >> 32)) & LAB_MASK24;
	if (only_solicited ? cq->ring.producer - cq->after_solicited < unread : unread)
		notify(hca, cq);
}
