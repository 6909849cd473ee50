/* What EQs and CQs have in common: rings that the card fills, and the driver initialises. */
#include "mlx5/card.h"

enum {
	IGNORE_OVERRUN = FIELD(0x10, 17, 17),
	PAGE_OFFSET = FIELD(0x18, 11, 6),
	LOG_SIZE = FIELD(0x1c, 28, 24),
	UAR = FIELD(0x1c, 23, 0),
	LOG_PAGE_SIZE = FIELD(0x28, 28, 24),

	OWNER = 1,
	CQE_EMPTY = 0xf0,
};

/* An entry of 128 bytes has its 64 at the end. */
static uint64_t entry_end(const struct lab_mlx5_ring *ring, uint32_t index)
{
	return ((uint64_t)(index & (ring->size - 1)) + 1) * ring->stride;
}

static bool is_initialised(struct lab_hca *hca, const struct lab_mlx5_command *command,
			   const struct lab_mlx5_ring *ring)
{
	bool is_cq = command->type->kind == KIND_CQ;

	for (uint32_t i = 0; i < ring->size; i++) {
		uint8_t last;

		if (!lab_mlx5_buffer_copy(hca, &ring->object.buffer, entry_end(ring, i) - 1, &last,
					  1, LAB_READ))
			return false;
		if (is_cq ? (last & CQE_EMPTY) != CQE_EMPTY : !(last & OWNER))
			return lab_hca_break(
				hca, LAB_RULE_QUEUE_OWNER,
				"Entry %u of the ring for %s ends in %#x, and not in %s.", i,
				command->name, last, is_cq ? "opcode 15" : "an owner bit of 1");
	}
	return true;
}

uint8_t lab_mlx5_ring_read(struct lab_hca *hca, const struct lab_mlx5_command *command,
			   struct lab_mlx5_ring *ring)
{
	struct lab_mlx5_buffer *buffer = &ring->object.buffer;
	const uint8_t *in = command->in;

	if (get(in, LOG_SIZE) > LOG_MAX_ENTRIES)
		return lab_mlx5_invalid(hca, command, "more entries than the card allows");
	ring->size = 1u << get(in, LOG_SIZE);
	ring->ignore_overrun = get(in, IGNORE_OVERRUN);
	ring->uar = get(in, UAR);
	if (!lab_mlx5_named(hca, command, KIND_UAR, ring->uar, &ring->object))
		return STATUS_BAD_RESOURCE;
	*buffer = lab_mlx5_queue_buffer(get(in, LOG_PAGE_SIZE), get(in, PAGE_OFFSET));
	if (lab_mlx5_buffer_read(hca, command, COMMAND_PAGE_LIST,
				 (uint64_t)ring->size * ring->stride, buffer) &&
	    is_initialised(hca, command, ring))
		return STATUS_OK;
	free(buffer->pages);
	return STATUS_BAD_PARAMETER;
}

/* The dword with the owner bit goes last, since the driver may be looking. */
bool lab_mlx5_ring_push(struct lab_hca *hca, struct lab_mlx5_ring *ring, uint8_t *entry)
{
	uint64_t end = entry_end(ring, ring->producer);
	_Alignas(uint32_t) uint8_t last[4];

	memcpy(last, entry + ENTRY_BYTES - sizeof(last), sizeof(last));
	last[3] = (last[3] & ~OWNER) | (ring->producer & ring->size ? OWNER : 0);
	if (!lab_mlx5_buffer_copy(hca, &ring->object.buffer, end - ENTRY_BYTES, entry,
				  ENTRY_BYTES - sizeof(last), LAB_WRITE) ||
	    !lab_mlx5_buffer_copy(hca, &ring->object.buffer, end - sizeof(last), last, sizeof(last),
				  LAB_WRITE))
		return false;
	ring->producer++;
	return true;
}

void *lab_mlx5_ring_rung(struct lab_hca *hca, enum lab_mlx5_kind kind, uint32_t number,
			 uint32_t uar)
{
	struct lab_mlx5_ring *ring = lab_mlx5_find(hca, kind, number);

	if (!ring)
		lab_hca_break(hca, LAB_RULE_OBJECT_STATE,
			      "A doorbell names %s %#x, which the card lacks.",
			      lab_mlx5_kind_name(kind), number);
	else if (ring->uar != uar)
		lab_hca_break(hca, LAB_RULE_UAR_PAGE,
			      "%s %#x belongs to UAR %u, but was rung in %u.",
			      lab_mlx5_kind_name(kind), number, ring->uar, uar);
	else
		return ring;
	return NULL;
}
