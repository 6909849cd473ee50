/* Loads and stores in the three BARs: registers, doorbell pages and card memory. */
#include "hcr/card.h"

enum {
	HCR = 0x80680,
	RESET = 0xf0010,
	FATAL_INTERNAL_ERROR = 0x05000001, /* the top byte is the kind of error */
};

static bool check_access(struct lab_hca *hca, uint64_t address, unsigned int len)
{
	unsigned int bar = lab_hca_bar_at(hca, address);

	if (!lab_hca_memory_enabled(hca))
		return lab_hca_break(hca, LAB_RULE_BUS_ENABLE,
				     "Address %#" PRIx64 " was accessed with memory decoding off. "
				     "A reset clears configuration space.",
				     address);
	if (bar == LAB_NO_BAR && address - LAB_FOREIGN_BAR0 < lab_hca_bar_size(hca, 0))
		return lab_hca_break(hca, LAB_RULE_FIRMWARE_ADDRESS,
				     "Address %#" PRIx64 " is as QUERY_FW gave it. "
				     "Only its offset in BAR0 means anything to the host.",
				     address);
	if (bar == LAB_NO_BAR)
		return lab_hca_break(hca, LAB_RULE_REGISTER_ADDRESS,
				     "Address %#" PRIx64 " is in none of the card's BARs.",
				     address);
	if (address % len || (bar != 4 && len < 4))
		return lab_hca_break(hca, LAB_RULE_REGISTER_WIDTH,
				     "BAR%u was accessed with %u bytes at %#" PRIx64
				     ". Registers take whole, aligned dwords.",
				     bar, len, address - lab_hca_bar_base(hca, bar));
	return true;
}

static uint32_t read_register(struct lab_hca *hca, uint32_t offset)
{
	struct lab_firmware *firmware = &card_of(hca)->firmware;
	uint32_t value;

	if (lab_msix_read(hca, offset, &value))
		return __builtin_bswap32(value);
	if (offset - HCR < LAB_HCR_BYTES)
		return lab_get32(&firmware->hcr.bytes[offset - HCR]);
	if (offset - chip_of(hca)->error_buffer < LAB_ERROR_DWORDS * 4)
		return firmware->dead ? FATAL_INTERNAL_ERROR : 0;
	if (chip_of(hca)->read_register && chip_of(hca)->read_register(hca, offset, &value))
		return value;
	lab_hca_break(hca, LAB_RULE_REGISTER_ADDRESS, "BAR0 has no register to read at %#x.",
		      offset);
	return UINT32_MAX;
}

/* Linux shows that a reset with 1 frees the flash semaphore. Nothing shows it of the other. */
static void write_reset(struct lab_hca *hca, uint32_t value)
{
	bool *semaphore = &card_of(hca)->firmware.flash_semaphore;
	bool stays_held = *semaphore && value != 1;

	if (!value || (value != 1 && value != chip_of(hca)->second_reset_value)) {
		lab_hca_break(hca, LAB_RULE_RESET_VALUE,
			      "Writing %#010x to the reset register resets nothing.", value);
		return;
	}
	lab_hca_begin_reset(hca);
	*semaphore = stays_held;
}

static bool write_register(struct lab_hca *hca, uint32_t offset, uint32_t value)
{
	if (offset - HCR < LAB_HCR_BYTES)
		lab_hcr_write(hca, offset - HCR, value);
	else if (offset == RESET)
		write_reset(hca, value);
	else if (offset - chip_of(hca)->clear_interrupt >= 8) /* INTx is not wired to anything */
		return lab_msix_write(hca, offset, __builtin_bswap32(value)) ||
		       chip_of(hca)->write_register(hca, offset, value);
	return true;
}

static void write_doorbell(struct lab_hca *hca, uint32_t at, uint32_t value)
{
	struct lab_firmware *firmware = &card_of(hca)->firmware;
	uint32_t page = at / LAB_PAGE, offset = at % LAB_PAGE;
	uint64_t whole = value;

	if (firmware->doorbell_address && firmware->doorbell_address + 4 == at) {
		whole |= (uint64_t)firmware->doorbell_half << 32;
		offset -= 4;
	} else if (firmware->doorbell_address ||
		   (offset && chip_of(hca)->doorbell_dwords(hca, page, offset - 4) == 2)) {
		firmware->doorbell_address = 0;
		lab_hca_break(hca, LAB_RULE_REGISTER_WIDTH,
			      "A doorbell's two dwords must be written together and in order, "
			      "unlike the one at %#x in UAR %u.",
			      offset, page);
		return;
	} else if (chip_of(hca)->doorbell_dwords(hca, page, offset) == 2) {
		firmware->doorbell_address = at;
		firmware->doorbell_half = value;
		return;
	} else if (!chip_of(hca)->doorbell_dwords(hca, page, offset)) {
		lab_hca_break(hca, LAB_RULE_REGISTER_ADDRESS, "UAR %u has no doorbell at %#x.",
			      page, offset);
		return;
	}
	firmware->doorbell_address = 0;
	hca->stats.doorbells++;
	if (firmware->dead)
		return;
	if (card_of(hca)->hears_barriers)
		lab_hcr_write_barrier(hca);
	chip_of(hca)->doorbell(hca, page, offset, whole);
	if (card_of(hca)->hears_barriers)
		lab_hcr_write_barrier(hca);
}

uint64_t lab_hcr_bar_read(struct lab_hca *hca, uint64_t address, unsigned int len)
{
	const uint64_t no_answer = UINT64_MAX >> (64 - 8 * len);
	uint64_t offset, value = 0;
	unsigned int bar;

	if (hca->pci->resetting || !check_access(hca, address, len))
		return no_answer;
	bar = lab_hca_bar_at(hca, address);
	offset = address - lab_hca_bar_base(hca, bar);
	if (bar == 2) {
		lab_hca_break(hca, LAB_RULE_REGISTER_ADDRESS, "Doorbell pages cannot be read.");
		return no_answer;
	}
	if (bar == 4)
		lab_dma_copy(hca, LAB_DDR_BASE + offset, &value, len, LAB_READ);
	for (unsigned int at = 0; bar == 0 && at < len; at += 4)
		value |= (uint64_t)__builtin_bswap32(read_register(hca, (uint32_t)offset + at))
			 << 8 * at;
	return value;
}

void lab_hcr_bar_write(struct lab_hca *hca, uint64_t address, unsigned int len, uint64_t value)
{
	unsigned int bar = lab_hca_bar_at(hca, address);
	uint32_t offset;

	if (hca->pci->resetting) {
		lab_hca_break(hca, LAB_RULE_RESET_WAIT,
			      "Address %#" PRIx64 " was written during a reset.", address);
		return;
	}
	if (!check_access(hca, address, len))
		return;
	offset = (uint32_t)(address - lab_hca_bar_base(hca, bar));
	if (bar == 4) {
		lab_dma_copy(hca, LAB_DDR_BASE + offset, &value, len, LAB_WRITE);
		return;
	}
	for (unsigned int at = 0; at < len; at += 4) {
		uint32_t dword = __builtin_bswap32((uint32_t)(value >> 8 * at));

		if (bar == 2)
			write_doorbell(hca, offset + at, dword);
		else if (!write_register(hca, offset + at, dword))
			lab_hca_break(hca, LAB_RULE_REGISTER_ADDRESS,
				      "BAR0 has no register to write at %#x.", offset + at);
	}
}
