/* Completion queues. */
#include "hcr/card.h"

static void notify(struct lab_hca *hca, struct lab_cq *cq)
{
	struct lab_eq *eq = lab_object_find(hca, LAB_TABLE_EQ, cq->eqn);
	uint8_t entry[LAB_ENTRY_BYTES];

	cq->arming = LAB_CQ_UNARMED;
	cq->fired_sequence = cq->arm_sequence;
	if (!eq)
		return;
	lab_event_begin(hca, entry, LAB_EVENT_COMPLETION, 0);
	lab_put32(entry + 0x04, cq->object.number);
	lab_eq_push(hca, eq, entry);
}

static bool has_room(struct lab_hca *hca, struct lab_cq *cq)
{
	struct lab_ring *ring = &cq->ring;
	uint32_t capacity = ring->size - formats_of(hca)->cq_spare_entries;

	if (ring->overrun)
		return false;
	if (ring->ignore_overrun)
		return true;
	if (chip_of(hca)->read_cq_consumer)
		chip_of(hca)->read_cq_consumer(hca, cq);
	if (ring->producer - ring->consumer < capacity)
		return true;
	ring->overrun = true;
	lab_event_about(hca, LAB_EVENT_CQ_ERROR, cq->object.number);
	return lab_hca_break(hca, LAB_RULE_CQ_OVERRUN,
			     "CQ %#x overran: it holds %u entries, and the driver has reported "
			     "reading %u of %u.",
			     cq->object.number, capacity, ring->consumer, ring->producer);
}

void lab_cq_complete(struct lab_hca *hca, const struct lab_completion *completion)
{
	const struct lab_hcr_qp *qp = qp_of(completion->qp);
	struct lab_cq *cq = completion->is_send ? qp->send_cq : qp->receive_cq;
	bool solicited =
		completion->syndrome || (completion->packet && completion->packet->solicited);
	uint8_t entry[LAB_ENTRY_BYTES];

	if (completion->syndrome && completion->syndrome != LAB_SYNDROME_FLUSHED)
		lab_hca_trace(hca, "QP %#x: a %s failed with syndrome %#x", qp->object.number,
			      completion->is_send ? "send" : "receive", completion->syndrome);
	if (!has_room(hca, cq))
		return;
	lab_hca_fill_rubbish(hca, entry, sizeof(entry));
	chip_of(hca)->write_cqe(hca, completion, entry);
	if (!lab_ring_push(hca, &cq->ring, entry))
		return;
	if (solicited)
		cq->after_solicited = cq->ring.producer;
	if (cq->arming == LAB_CQ_ARMED || (cq->arming && solicited))
		notify(hca, cq);
}

struct lab_cq *lab_cq_rung(struct lab_hca *hca, uint32_t page, uint32_t cqn)
{
	struct lab_cq *cq = lab_object_find(hca, LAB_TABLE_CQ, cqn);

	if (!cq)
		lab_hca_break(hca, LAB_RULE_OBJECT_STATE,
			      "A doorbell names CQ %#x, which the card lacks.", cqn);
	else if (cq->uar != page)
		lab_hca_break(hca, LAB_RULE_UAR_PAGE,
			      "CQ %#x belongs to UAR %u, but was rung in %u.", cqn, cq->uar, page);
	else
		return cq;
	return NULL;
}

void lab_cq_set_consumer(struct lab_hca *hca, struct lab_cq *cq, uint32_t index, uint32_t mask)
{
	if (!lab_ring_set_consumer(&cq->ring, index, mask))
		lab_hca_break(hca, LAB_RULE_CQ_OVERRUN,
			      "CQ %#x was given the consumer index %#x after %u completions.",
			      cq->object.number, index, cq->ring.producer);
}

void lab_cq_arm(struct lab_hca *hca, struct lab_cq *cq, enum lab_cq_arming arming, uint32_t unread)
{
	if (arming > cq->arming)
		cq->arming = arming;
	if (arming == LAB_CQ_ARMED ? unread : cq->ring.producer - cq->after_solicited < unread)
		notify(hca, cq);
}

void lab_cq_doorbell(struct lab_hca *hca, uint32_t page, uint64_t value)
{
	struct lab_cq *cq = lab_cq_rung(hca, page, value >> 32 & LAB_MASK24);
	uint8_t arming = value >> 56 & 7, sequence = value >> 60 & 3;

	if (!cq)
		return;
	if (arming != LAB_CQ_ARMED && arming != LAB_CQ_ARMED_SOLICITED) {
		lab_hca_break(hca, LAB_RULE_REGISTER_ADDRESS, "CQ doorbells have no command %u.",
			      arming);
		return;
	}
	/* The driver has not yet seen the event that this same sequence number brought about. */
	if (sequence == cq->fired_sequence)
		return;
	cq->arm_sequence = sequence;
	lab_cq_arm(hca, cq, arming, (cq->ring.producer - (uint32_t)value) & LAB_MASK24);
}

uint8_t lab_do_sw2hw_cq(struct lab_hca *hca, struct lab_command *command)
{
	uint32_t log_size = lab_bits(command->in, 0x0c, 28, 24);
	struct lab_cq cq = {
		.ring = { .size = 1u << log_size,
			  .ignore_overrun = lab_bit(command->in, 0x00, 17) },
		.uar = lab_bits(command->in, 0x0c, 23, 0),
		.eqn = lab_bits(command->in, 0x14, 7, 0),
	};

	if (log_size > config_of(hca)->log_max_cqes)
		return lab_command_invalid(hca, command, "more entries than log_max_cq_sz allows");
	if (!lab_object_find(hca, LAB_TABLE_EQ, cq.eqn))
		return lab_command_invalid(hca, command, "an EQ that does not exist");
	if (!lab_object_check_uar(hca, cq.uar) || !chip_of(hca)->read_cq(hca, command->in, &cq) ||
	    !lab_ring_start(hca, &cq.ring, card_of(hca)->session.layout.cqe_bytes))
		return LAB_STATUS_BAD_PARAMETER;
	return lab_object_add(hca, LAB_TABLE_CQ, command, &cq.object, sizeof(cq));
}

uint8_t lab_do_query_cq(struct lab_hca *hca, struct lab_command *command)
{
	struct lab_cq *cq = lab_object_named(hca, LAB_TABLE_CQ, command);

	return cq ? lab_ring_describe(hca, command, &cq->object, &cq->ring)
		  : LAB_STATUS_BAD_RESOURCE_STATE;
}

uint8_t lab_do_hw2sw_cq(struct lab_hca *hca, struct lab_command *command)
{
	struct lab_cq *cq = lab_object_named(hca, LAB_TABLE_CQ, command);
	uint8_t status = LAB_STATUS_OK;

	if (!cq)
		return LAB_STATUS_BAD_RESOURCE_STATE;
	for (struct lab_object *user = card_of(hca)->session.objects[LAB_TABLE_QP]; user;
	     user = user->next) {
		const struct lab_hcr_qp *qp = (struct lab_hcr_qp *)user;

		if (qp->send_cq != cq && qp->receive_cq != cq)
			continue;
		if (!card_of(hca)->firmware.erred)
			lab_hca_break(hca, LAB_RULE_OBJECT_STATE,
				      "HW2SW_CQ came while QP %#x still used CQ %#x.", user->number,
				      cq->object.number);
		return LAB_STATUS_BUSY;
	}
	if (formats_of(hca)->always_returns_contexts && !command->out_param)
		return lab_hca_refuse(hca, LAB_STATUS_BAD_PARAMETER, LAB_RULE_CQ_OUT_MAILBOX,
				      "HW2SW_CQ has no output mailbox, but this chip always writes "
				      "one, and the host would crash.");
	if (formats_of(hca)->always_returns_contexts || !(command->op & 1))
		status = lab_ring_describe(hca, command, &cq->object, &cq->ring);
	lab_object_remove(hca, LAB_TABLE_CQ, &cq->object);
	return status;
}

/* Modifier 1 sets limits on how long events may be held back, and none ever is. 0 would resize. */
uint8_t lab_do_modify_cq(struct lab_hca *hca, struct lab_command *command)
{
	if (!lab_object_named(hca, LAB_TABLE_CQ, command))
		return LAB_STATUS_BAD_RESOURCE_STATE;
	return command->op == 1 ? LAB_STATUS_OK : LAB_STATUS_BAD_OPCODE;
}
