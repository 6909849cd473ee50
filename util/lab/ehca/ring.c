/* Rings in pages that need not be adjacent. Each wraps at the end of its last page. */
#include "ehca/card.h"

void lab_ehca_want_pages(struct pages *pages, size_t count)
{
	pages->addresses = lab_hca_alloc(count * sizeof(*pages->addresses));
	pages->wanted = count;
}

uint32_t lab_ehca_size_ring(const struct lab_ehca *card, struct pages *pages, uint32_t entries,
			    size_t entry_bytes)
{
	size_t in_page = LAB_PAGE / entry_bytes;

	lab_ehca_want_pages(pages, (entries + in_page - 1) / in_page + settings(card)->generous);
	return (uint32_t)(pages->wanted * in_page);
}

uint64_t lab_ehca_entry_address(const struct pages *pages, uint64_t position, size_t entry_bytes)
{
	uint64_t offset = position * entry_bytes;

	return pages->addresses[offset / LAB_PAGE % pages->wanted] + offset % LAB_PAGE;
}

void lab_ehca_publish(struct lab_ehca *card, const struct pages *pages, uint64_t position,
		      uint8_t *entry, size_t entry_bytes, size_t valid_at)
{
	uint64_t lap = position * entry_bytes / LAB_PAGE / pages->wanted;
	uint64_t address = lab_ehca_entry_address(pages, position, entry_bytes);
	uint8_t *slot = lab_dma_map(&card->hca, address, entry_bytes, LAB_WRITE);
	uint8_t flags = (entry[valid_at] & 0x7f) | (lap % 2 ? 0 : 0x80);

	if (!slot)
		return;
	entry[valid_at] = flags ^ 0x80;
	memcpy(slot, entry, entry_bytes);
	__atomic_store_n(slot + valid_at, flags, __ATOMIC_RELEASE);
}
