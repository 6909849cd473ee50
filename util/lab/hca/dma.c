/* Bus addresses as the card uses them: host memory, or its own. */
#include "hca/card.h"

uint64_t lab_ddr_bytes(const struct lab_hca *hca)
{
	return hca->config.log_ddr_bytes ? UINT64_C(1) << hca->config.log_ddr_bytes : 0;
}

uint64_t lab_ddr_firmware_start(const struct lab_hca *hca)
{
	return LAB_DDR_BASE + lab_ddr_bytes(hca) - (uint64_t)hca->config.fw_pages * LAB_PAGE;
}

void lab_ddr_free(struct lab_hca *hca)
{
	for (size_t page = 0; hca->ddr && page < lab_ddr_bytes(hca) / LAB_PAGE; page++)
		free(hca->ddr[page]);
	free(hca->ddr);
	hca->ddr = NULL;
}

static void *map_ddr(struct lab_hca *hca, uint64_t offset, enum lab_direction direction)
{
	uint8_t **page;

	if (direction == LAB_WRITE && lab_hca_is(hca, LAB_TAVOR) &&
	    LAB_DDR_BASE + offset >= lab_ddr_firmware_start(hca))
		lab_hca_break(hca, LAB_RULE_FIRMWARE_MEMORY,
			      "Card memory was written at %#" PRIx64 ", where the firmware lives.",
			      offset);
	if (!hca->ddr)
		hca->ddr = lab_hca_alloc(lab_ddr_bytes(hca) / LAB_PAGE * sizeof(*hca->ddr));
	page = &hca->ddr[offset / LAB_PAGE];
	if (!*page) {
		*page = lab_hca_alloc(LAB_PAGE);
		lab_hca_fill_rubbish(hca, *page, LAB_PAGE);
	}
	return *page + offset % LAB_PAGE;
}

void *lab_dma_map(struct lab_hca *hca, uint64_t address, size_t len, enum lab_direction direction)
{
	void *memory;

	if (address - LAB_DDR_BASE < lab_ddr_bytes(hca))
		return map_ddr(hca, address - LAB_DDR_BASE, direction);
	if (!lab_hca_is_bus_master(hca)) {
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
