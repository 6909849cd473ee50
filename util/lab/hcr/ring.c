/* What event and completion queues share: a ring of entries with owner bits. */
#include "hcr/card.h"

enum {
	OWNER_DWORD = 0x1c,
	OWNER_BIT = 7,
};

/* In an entry of 64 bytes, the usual 32 are the second half. */
static uint64_t entry_offset(const struct lab_ring *ring, uint32_t counter)
{
	return ((uint64_t)(counter & (ring->size - 1)) + 1) * ring->entry_bytes - LAB_ENTRY_BYTES;
}

bool lab_ring_start(struct lab_hca *hca, struct lab_ring *ring, uint32_t entry_bytes)
{
	_Alignas(4) uint8_t last[4] = { [3] = 1 << OWNER_BIT };

	ring->entry_bytes = entry_bytes;
	if (!lab_buffer_check(hca, &ring->buffer, (uint64_t)ring->size * entry_bytes, LAB_WRITE))
		return false;
	/* Linux hands Hermon zeroed rings, which only works if firmware sets the owner bits. */
	for (uint32_t i = 0; formats_of(hca)->owner_alternates && i < ring->size; i++)
		if (!lab_buffer_copy(hca, &ring->buffer, entry_offset(ring, i) + OWNER_DWORD, last,
				     sizeof(last), LAB_WRITE))
			return false;
	return true;
}

static bool check_owner(struct lab_hca *hca, const struct lab_ring *ring, uint64_t offset)
{
	_Alignas(4) uint8_t last[4];

	if (!lab_buffer_copy(hca, &ring->buffer, offset + OWNER_DWORD, last, sizeof(last),
			     LAB_READ))
		return false;
	return lab_bit(last, 0, OWNER_BIT) ||
	       lab_hca_break(hca, LAB_RULE_QUEUE_OWNER,
			     "Entry %u of a CQ or EQ counts as free, but its owner bit is clear.",
			     ring->producer & (ring->size - 1));
}

bool lab_ring_push(struct lab_hca *hca, struct lab_ring *ring, uint8_t *entry)
{
	uint64_t offset = entry_offset(ring, ring->producer);
	bool alternates = formats_of(hca)->owner_alternates;

	if (!alternates && !ring->ignore_overrun && !check_owner(hca, ring, offset))
		return false;
	lab_set_bit(entry, OWNER_DWORD, OWNER_BIT, alternates && (ring->producer & ring->size));
	ring->producer++;
	if (!lab_buffer_copy(hca, &ring->buffer, offset, entry, OWNER_DWORD, LAB_WRITE))
		return false;
	__atomic_thread_fence(__ATOMIC_RELEASE);
	return lab_buffer_copy(hca, &ring->buffer, offset + OWNER_DWORD, entry + OWNER_DWORD, 4,
			       LAB_WRITE);
}

bool lab_ring_set_consumer(struct lab_ring *ring, uint32_t index, uint32_t mask)
{
	uint32_t unread = (ring->producer - index) & mask;

	if (unread > ring->size && !ring->ignore_overrun)
		return false;
	ring->consumer = ring->producer - unread;
	return true;
}

uint8_t lab_ring_describe(struct lab_hca *hca, struct lab_command *command,
			  const struct lab_object *object, const struct lab_ring *ring)
{
	uint8_t context[sizeof(object->context)];

	memcpy(context, object->context, sizeof(context));
	lab_set_bits(context, 0x00, 31, 28, ring->overrun ? 9 : 0);
	lab_put32(context + 0x28, ring->consumer & LAB_MASK24);
	lab_put32(context + 0x2c, ring->producer & LAB_MASK24);
	return lab_command_reply(hca, command, context, sizeof(context));
}
