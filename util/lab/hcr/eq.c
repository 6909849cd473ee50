/* Event queues and the interrupts that they raise. */
#include "hcr/card.h"

enum {
	UNMAP_BIT = 31,
};

static void interrupt(struct lab_hca *hca, struct lab_eq *eq)
{
	eq->armed = eq->always_armed;
	card_of(hca)->firmware.interrupt_causes |= 1u << eq->object.number % 32;
	lab_msix_raise(hca, eq->vector - formats_of(hca)->first_msix_vector);
}

void lab_eq_push(struct lab_hca *hca, struct lab_eq *eq, uint8_t *entry)
{
	struct lab_ring *ring = &eq->ring;
	uint32_t capacity = ring->size - chip_of(hca)->eq_spare_entries;

	if (hca->fenced)
		return;
	if (!ring->overrun && !ring->ignore_overrun && ring->producer - ring->consumer >= capacity)
		ring->overrun =
			!lab_hca_break(hca, LAB_RULE_EQ_OVERFLOW,
				       "EQ %u overflowed: the driver has reported reading %u "
				       "of its %u events.",
				       eq->object.number, ring->consumer, ring->producer);
	if (!ring->overrun && lab_ring_push(hca, ring, entry) && eq->armed)
		interrupt(hca, eq);
}

void lab_event_begin(struct lab_hca *hca, uint8_t *entry, enum lab_event_type type, uint8_t subtype)
{
	lab_hca_fill_rubbish(hca, entry, LAB_ENTRY_BYTES);
	entry[1] = type;
	entry[3] = subtype;
}

void lab_event_post(struct lab_hca *hca, uint8_t *entry)
{
	struct lab_eq *eq = card_of(hca)->session.event_eq[entry[1]];

	if (eq)
		lab_eq_push(hca, eq, entry);
}

void lab_event_about(struct lab_hca *hca, enum lab_event_type type, uint32_t number)
{
	uint8_t entry[LAB_ENTRY_BYTES];

	lab_event_begin(hca, entry, type, 0);
	lab_put32(entry + 0x04, number);
	lab_put32(entry + 0x0c, type == LAB_EVENT_CQ_ERROR); /* the syndrome of an overrun */
	lab_event_post(hca, entry);
}

void lab_hcr_qp_event(struct lab_hca *hca, struct lab_qp *qp, enum lab_qp_event event)
{
	static const enum lab_event_type types[] = {
		[LAB_QP_ESTABLISHED] = LAB_EVENT_ESTABLISHED,
		[LAB_QP_DRAINED] = LAB_EVENT_DRAINED,
		[LAB_QP_INVALID_REQUEST] = LAB_EVENT_INVALID_REQUEST,
		[LAB_QP_ACCESS_ERROR] = LAB_EVENT_ACCESS_ERROR,
		[LAB_QP_LAST_WQE] = LAB_EVENT_LAST_WQE,
	};

	lab_event_about(hca, types[event], qp->number);
}

struct lab_eq *lab_eq_rung(struct lab_hca *hca, uint32_t eqn)
{
	struct lab_eq *eq = lab_object_find(hca, LAB_TABLE_EQ, eqn);

	if (eq && eq->object.number == eqn)
		return eq;
	lab_hca_break(hca, LAB_RULE_OBJECT_STATE, "A doorbell names EQ %u, which the card lacks.",
		      eqn);
	return NULL;
}

void lab_eq_set_consumer(struct lab_hca *hca, struct lab_eq *eq, uint32_t index, uint32_t mask)
{
	if (!lab_ring_set_consumer(&eq->ring, index, mask))
		lab_hca_break(hca, LAB_RULE_EQ_OVERFLOW,
			      "EQ %u was given the consumer index %#x after %u events. "
			      "The index is big-endian.",
			      eq->object.number, index, eq->ring.producer);
}

/* Linux does not look again after arming, so unread entries must interrupt at once. */
void lab_eq_arm(struct lab_hca *hca, struct lab_eq *eq)
{
	eq->armed = true;
	if (eq->ring.producer != eq->ring.consumer)
		interrupt(hca, eq);
}

static bool check_doorbell_page(struct lab_hca *hca, uint32_t eqn)
{
	uint32_t pages = chip_of(hca)->eq_uar_pages;

	if (!pages || (eqn / 4 >= config_of(hca)->reserved_uars && eqn / 4 < pages))
		return true;
	return lab_hca_break(hca, LAB_RULE_UAR_PAGE,
			     "EQ %u has its doorbell in UAR %u, but only %u to %u serve EQs.", eqn,
			     eqn / 4, config_of(hca)->reserved_uars, pages - 1);
}

uint8_t lab_do_sw2hw_eq(struct lab_hca *hca, struct lab_command *command)
{
	uint32_t state = lab_bits(command->in, 0x00, 11, 8) - chip_of(hca)->eq_state_bias;
	struct lab_eq eq = { .armed = state & 1, .always_armed = state == 3 };

	if (state < 1 || state > 3)
		return lab_command_invalid(hca, command, "a state other than armed or fired");
	if (command->modifier >= card_of(hca)->session.layout.table[LAB_TABLE_EQ].entries)
		return lab_command_invalid(hca, command, "a number beyond the EQ table");
	eq.ring.size = 1u << lab_bits(command->in, 0x0c, 28, 24);
	eq.ring.ignore_overrun = lab_bit(command->in, 0x00, 17);
	eq.vector = lab_bits(command->in, 0x14, 7, 0);
	if (!chip_of(hca)->read_eq(hca, command->in, &eq) ||
	    !check_doorbell_page(hca, command->modifier) ||
	    !lab_ring_start(hca, &eq.ring, card_of(hca)->session.layout.eqe_bytes))
		return LAB_STATUS_BAD_PARAMETER;
	return lab_object_add(hca, LAB_TABLE_EQ, command, &eq.object, sizeof(eq));
}

uint8_t lab_do_query_eq(struct lab_hca *hca, struct lab_command *command)
{
	struct lab_eq *eq = lab_object_named(hca, LAB_TABLE_EQ, command);

	return eq ? lab_ring_describe(hca, command, &eq->object, &eq->ring)
		  : LAB_STATUS_BAD_RESOURCE_STATE;
}

static void map_events(struct lab_hca *hca, uint64_t mask, struct lab_eq *eq, bool unmap)
{
	for (size_t type = 0; type < LAB_COUNT(card_of(hca)->session.event_eq); type++) {
		struct lab_eq **target = &card_of(hca)->session.event_eq[type];

		if ((mask >> type & 1) && (!unmap || *target == eq))
			*target = unmap ? NULL : eq;
	}
}

uint8_t lab_do_hw2sw_eq(struct lab_hca *hca, struct lab_command *command)
{
	struct lab_eq *eq = lab_object_named(hca, LAB_TABLE_EQ, command);
	uint8_t status = LAB_STATUS_OK;

	if (!eq)
		return LAB_STATUS_BAD_RESOURCE_STATE;
	if (formats_of(hca)->always_returns_contexts || !(command->op & 1))
		status = lab_ring_describe(hca, command, &eq->object, &eq->ring);
	map_events(hca, UINT64_MAX, eq, true);
	lab_object_remove(hca, LAB_TABLE_EQ, &eq->object);
	return status;
}

uint8_t lab_do_map_eq(struct lab_hca *hca, struct lab_command *command)
{
	struct lab_eq *eq = lab_object_named(hca, LAB_TABLE_EQ, command);

	if (!eq)
		return LAB_STATUS_BAD_RESOURCE_STATE;
	map_events(hca, command->in_param, eq, command->modifier >> UNMAP_BIT);
	return LAB_STATUS_OK;
}
