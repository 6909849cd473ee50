/* Event queues and the interrupts that they raise. */
#include "mlx5/card.h"

enum {
	VECTOR = FIELD(0x24, 11, 0),
	EVENT_MASK = 0x58,

	EQE_TYPE = 0x01,
	EQE_SUBTYPE = 0x03,
	EQE_QUEUE_TYPE = 0x34,
	EQE_NUMBER = 0x38,
};

uint8_t lab_mlx5_create_eq(struct lab_hca *hca, struct lab_mlx5_command *command)
{
	struct lab_mlx5_eq eq = { .ring.stride = ENTRY_BYTES,
				  .events = lab_get64(command->in + EVENT_MASK),
				  .vector = get(command->in, VECTOR),
				  .armed = true };
	uint8_t status;

	if (eq.vector >= MSIX_VECTORS)
		return lab_mlx5_invalid(hca, command, "an interrupt vector that the card lacks");
	status = lab_mlx5_ring_read(hca, command, &eq.ring);
	if (status)
		return status;
	if (!lab_mlx5_add(hca, command, &eq.ring.object, sizeof(eq)))
		return STATUS_LIMIT;
	lab_mlx5_pages_announce(hca);
	return STATUS_OK;
}

static void interrupt(struct lab_hca *hca, struct lab_mlx5_eq *eq)
{
	eq->armed = false;
	lab_msix_raise(hca, eq->vector);
}

static uint32_t unread(const struct lab_mlx5_eq *eq)
{
	return (eq->ring.producer - eq->consumer) & LAB_MASK24;
}

void lab_mlx5_eq_push(struct lab_hca *hca, struct lab_mlx5_eq *eq, uint8_t *entry)
{
	struct lab_mlx5_ring *ring = &eq->ring;

	if (hca->fenced || ring->overrun)
		return;
	if (!ring->ignore_overrun && unread(eq) >= ring->size) {
		ring->overrun = true;
		lab_hca_break(hca, LAB_RULE_EQ_OVERFLOW,
			      "EQ %u overflowed: the driver has reported reading %u of %u events.",
			      ring->object.number, eq->consumer, ring->producer);
	} else if (lab_mlx5_ring_push(hca, ring, entry) && eq->armed) {
		interrupt(hca, eq);
	}
}

void lab_mlx5_event_begin(struct lab_hca *hca, uint8_t *entry, enum lab_mlx5_event type,
			  uint8_t subtype)
{
	lab_hca_fill_rubbish(hca, entry, ENTRY_BYTES);
	entry[EQE_TYPE] = type;
	entry[EQE_SUBTYPE] = subtype;
	entry[ENTRY_BYTES - 1] = 0; /* iPXE compares the whole byte with its owner bit */
}

static struct lab_mlx5_eq *next_taker(const struct lab_hca *hca, struct lab_mlx5_eq *eq,
				      enum lab_mlx5_event type)
{
	do
		eq = lab_mlx5_next(hca, KIND_EQ, eq);
	while (eq && !(eq->events >> type & 1));
	return eq;
}

bool lab_mlx5_event_is_taken(const struct lab_hca *hca, enum lab_mlx5_event type)
{
	return next_taker(hca, NULL, type);
}

void lab_mlx5_event_post(struct lab_hca *hca, uint8_t *entry)
{
	for (struct lab_mlx5_eq *eq = NULL; (eq = next_taker(hca, eq, entry[EQE_TYPE]));)
		lab_mlx5_eq_push(hca, eq, entry);
}

void lab_mlx5_qp_event(struct lab_hca *hca, struct lab_qp *qp, enum lab_qp_event event)
{
	static const enum lab_mlx5_event types[] = {
		[LAB_QP_ESTABLISHED] = EVENT_ESTABLISHED,
		[LAB_QP_DRAINED] = EVENT_DRAINED,
		[LAB_QP_INVALID_REQUEST] = EVENT_INVALID_REQUEST,
		[LAB_QP_ACCESS_ERROR] = EVENT_ACCESS_ERROR,
		[LAB_QP_LAST_WQE] = EVENT_LAST_WQE,
	};
	uint8_t entry[ENTRY_BYTES];

	lab_mlx5_event_begin(hca, entry, types[event], 0);
	entry[EQE_QUEUE_TYPE] = 0;
	lab_put32(entry + EQE_NUMBER, qp->number);
	lab_mlx5_event_post(hca, entry);
}

void lab_mlx5_eq_doorbell(struct lab_hca *hca, uint32_t uar, uint32_t value, bool arm)
{
	struct lab_mlx5_eq *eq = lab_mlx5_ring_rung(hca, KIND_EQ, value >> 24, uar);

	if (!eq)
		return;
	if (((value - eq->consumer) & LAB_MASK24) > unread(eq)) {
		lab_hca_break(hca, LAB_RULE_EQ_OVERFLOW,
			      "EQ %u was given the consumer index %#x after %u events.",
			      value >> 24, value & LAB_MASK24, eq->ring.producer);
		return;
	}
	eq->consumer = value & LAB_MASK24;
	eq->armed |= arm;
	/* Linux does not look again after arming, so unread entries must interrupt at once. */
	if (arm && unread(eq))
		interrupt(hca, eq);
}
