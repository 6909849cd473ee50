/* Bus addresses as the card uses them: host memory, or its own. */
#include "engine/card.h"

void *lab_dma_map(struct lab_hca *hca, uint64_t address, size_t len, enum lab_direction direction)
{
	void *memory;

	if (address - hca->card_memory.base < hca->card_memory.bytes)
		return hca->ops.map_card_memory(hca, address - hca->card_memory.base, direction);
	if (hca->fenced) {
		lab_hca_break(hca, LAB_RULE_BUS_ENABLE,
			      "The card must reach host memory, but bus mastering is off.");
		return NULL;
	}
	memory = hca->host.map(hca->host.context, address, len, direction == LAB_WRITE);
	if (!memory)
		lab_hca_break(hca, LAB_RULE_DMA_ADDRESS,
			      "The card was made to %s %zu bytes at %#" PRIx64
			      ", which is not memory that it may touch.",
			      direction == LAB_WRITE ? "write" : "read", len, address);
	return memory;
}

/* The guest runs meanwhile, and a counter or an owner bit must never be seen half written. */
static void copy_whole(void *to, const void *from, size_t len)
{
	uint32_t dword;

	if (len == sizeof(dword) && ((uintptr_t)to | (uintptr_t)from) % sizeof(dword) == 0) {
		dword = __atomic_load_n((const uint32_t *)from, __ATOMIC_ACQUIRE);
		__atomic_store_n((uint32_t *)to, dword, __ATOMIC_RELEASE);
	} else {
		memcpy(to, from, len);
	}
}

bool lab_dma_copy(struct lab_hca *hca, uint64_t address, void *bytes, size_t len,
		  enum lab_direction direction)
{
	for (size_t done = 0, piece; done < len; done += piece) {
		uint8_t *ours = (uint8_t *)bytes + done;
		void *theirs;

		piece = lab_in_page(address + done, len - done);
		theirs = lab_dma_map(hca, address + done, piece, direction);
		if (!theirs)
			return false;
		if (direction == LAB_WRITE)
			copy_whole(theirs, ours, piece);
		else
			copy_whole(ours, theirs, piece);
	}
	return true;
}
