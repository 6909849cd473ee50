/* The memory on a card, which is allocated a page at a time as it is touched. */
#include "hcr/card.h"

uint64_t lab_ddr_bytes(const struct lab_hca *hca)
{
	return config_of(hca)->log_ddr_bytes ? UINT64_C(1) << config_of(hca)->log_ddr_bytes : 0;
}

uint64_t lab_ddr_firmware_start(const struct lab_hca *hca)
{
	return LAB_DDR_BASE + lab_ddr_bytes(hca) - (uint64_t)config_of(hca)->fw_pages * LAB_PAGE;
}

void lab_ddr_free(struct lab_hca *hca)
{
	for (size_t page = 0; card_of(hca)->ddr && page < lab_ddr_bytes(hca) / LAB_PAGE; page++)
		free(card_of(hca)->ddr[page]);
	free(card_of(hca)->ddr);
	card_of(hca)->ddr = NULL;
}

void *lab_ddr_map(struct lab_hca *hca, uint64_t offset, enum lab_direction direction)
{
	uint8_t **page;

	if (direction == LAB_WRITE && chip_of(hca)->runs_in_card_memory &&
	    LAB_DDR_BASE + offset >= lab_ddr_firmware_start(hca))
		lab_hca_break(hca, LAB_RULE_FIRMWARE_MEMORY,
			      "Card memory was written at %#" PRIx64 ", where the firmware lives.",
			      offset);
	if (!card_of(hca)->ddr)
		card_of(hca)->ddr =
			lab_hca_alloc(lab_ddr_bytes(hca) / LAB_PAGE * sizeof(*card_of(hca)->ddr));
	page = &card_of(hca)->ddr[offset / LAB_PAGE];
	if (!*page) {
		*page = lab_hca_alloc(LAB_PAGE);
		lab_hca_fill_rubbish(hca, *page, LAB_PAGE);
	}
	return *page + offset % LAB_PAGE;
}
