/* Loads and stores in the three BARs: registers, doorbell pages and card memory. */
#include "hca/card.h"

enum {
	HCR = 0x80680,
	OWNERSHIP = 0x8069c,
	TAVOR_CAUSES = 0x80700,
	TAVOR_CLEAR_CAUSES = 0x80708,
	RESET = 0xf0010,
	FLASH_SEMAPHORE = 0xf03fc,
	FATAL_INTERNAL_ERROR = 0x05000001, /* the top byte is the kind of error */
	NO_BAR = 6,
};

static unsigned int bar_at(const struct lab_hca *hca, uint64_t address)
{
	unsigned int bar = 0;

	while (bar < NO_BAR && address - lab_hca_bar_base(hca, bar) >= lab_hca_bar_size(hca, bar))
		bar += 2;
	return bar;
}

bool lab_hca_decodes(const struct lab_hca *hca, uint64_t address)
{
	return lab_hca_memory_enabled(hca) && bar_at(hca, address) != NO_BAR;
}

static bool check_access(struct lab_hca *hca, uint64_t address, unsigned int len)
{
	unsigned int bar = bar_at(hca, address);

	if (!lab_hca_memory_enabled(hca))
		return lab_hca_break(hca, LAB_RULE_BUS_ENABLE,
				     "Address %#" PRIx64 " was accessed with memory decoding off. "
				     "A reset clears configuration space.",
				     address);
	if (bar == NO_BAR && address - LAB_FOREIGN_BAR0 < lab_hca_bar_size(hca, 0))
		return lab_hca_break(hca, LAB_RULE_FIRMWARE_ADDRESS,
				     "Address %#" PRIx64 " is as QUERY_FW gave it. "
				     "Only its offset in BAR0 means anything to the host.",
				     address);
	if (bar == NO_BAR)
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

/* Reading a semaphore claims it. */
static uint32_t claim(bool *semaphore)
{
	bool was_taken = *semaphore;

	*semaphore = true;
	return was_taken;
}

static uint32_t read_register(struct lab_hca *hca, uint32_t offset)
{
	struct lab_firmware *firmware = &hca->firmware;
	uint32_t value;

	if (lab_msix_read(hca, offset, &value))
		return __builtin_bswap32(value);
	if (offset - HCR < LAB_HCR_BYTES)
		return lab_get32(&firmware->hcr.bytes[offset - HCR]);
	if (offset - hca->family->error_buffer < LAB_ERROR_DWORDS * 4)
		return firmware->dead ? FATAL_INTERNAL_ERROR : 0;
	if (lab_hca_is(hca, LAB_HERMON) && offset == OWNERSHIP)
		return claim(&hca->owned);
	if (lab_hca_is(hca, LAB_HERMON) && offset == FLASH_SEMAPHORE)
		return claim(&firmware->flash_semaphore);
	if (lab_hca_is(hca, LAB_TAVOR) && offset - TAVOR_CAUSES < 8)
		return offset == TAVOR_CAUSES ? 0 : firmware->interrupt_causes;
	lab_hca_break(hca, LAB_RULE_REGISTER_ADDRESS, "BAR0 has no register to read at %#x.",
		      offset);
	return UINT32_MAX;
}

static void write_reset(struct lab_hca *hca, uint32_t value)
{
	if (value == 1 || (value == 0x01000001 && lab_hca_is(hca, LAB_HERMON)))
		lab_hca_begin_reset(hca);
	else
		lab_hca_break(hca, LAB_RULE_RESET_VALUE,
			      "Writing %#010x to the reset register resets nothing.", value);
}

static bool write_arbel_eq_register(struct lab_hca *hca, uint32_t offset, uint32_t value)
{
	uint32_t eqn = (offset - LAB_ARBEL_EQ_INDEX) / 8;
	struct lab_eq *eq;

	if (offset - LAB_ARBEL_EQ_ARM < 8) {
		for (uint32_t bit = 0; bit < 32; bit++) {
			eqn = offset == LAB_ARBEL_EQ_ARM ? 32 + bit : bit;
			eq = value >> bit & 1 ? lab_eq_rung(hca, eqn) : NULL;
			if (eq)
				lab_eq_arm(hca, eq);
		}
		return true;
	}
	if (eqn >= 64 || offset % 8)
		return false;
	eq = lab_eq_rung(hca, eqn);
	if (eq)
		lab_eq_set_consumer(hca, eq, value, UINT32_MAX);
	return true;
}

static bool write_register(struct lab_hca *hca, uint32_t offset, uint32_t value)
{
	if (offset - HCR < LAB_HCR_BYTES)
		lab_hcr_write(hca, offset - HCR, value);
	else if (offset == RESET)
		write_reset(hca, value);
	else if (lab_hca_is(hca, LAB_HERMON) && offset == OWNERSHIP)
		hca->owned = value;
	else if (lab_hca_is(hca, LAB_HERMON) && offset == FLASH_SEMAPHORE)
		hca->firmware.flash_semaphore = value;
	else if (lab_hca_is(hca, LAB_TAVOR) && offset - TAVOR_CLEAR_CAUSES < 8)
		hca->firmware.interrupt_causes &=
			offset == TAVOR_CLEAR_CAUSES ? UINT32_MAX : ~value;
	else if (offset - hca->family->clear_interrupt >= 8) /* INTx is not wired to anything */
		return lab_msix_write(hca, offset, __builtin_bswap32(value)) ||
		       (lab_hca_is(hca, LAB_ARBEL) && write_arbel_eq_register(hca, offset, value));
	return true;
}

static void write_doorbell(struct lab_hca *hca, uint32_t at, uint32_t value)
{
	struct lab_firmware *firmware = &hca->firmware;
	uint32_t page = at / LAB_PAGE, offset = at % LAB_PAGE;
	uint64_t whole = value;

	if (firmware->doorbell_address && firmware->doorbell_address + 4 == at) {
		whole |= (uint64_t)firmware->doorbell_half << 32;
		offset -= 4;
	} else if (firmware->doorbell_address ||
		   (offset && hca->family->doorbell_dwords(hca, page, offset - 4) == 2)) {
		firmware->doorbell_address = 0;
		lab_hca_break(hca, LAB_RULE_REGISTER_WIDTH,
			      "A doorbell's two dwords must be written together and in order, "
			      "unlike the one at %#x in UAR %u.",
			      offset, page);
		return;
	} else if (hca->family->doorbell_dwords(hca, page, offset) == 2) {
		firmware->doorbell_address = at;
		firmware->doorbell_half = value;
		return;
	} else if (!hca->family->doorbell_dwords(hca, page, offset)) {
		lab_hca_break(hca, LAB_RULE_REGISTER_ADDRESS, "UAR %u has no doorbell at %#x.",
			      page, offset);
		return;
	}
	firmware->doorbell_address = 0;
	hca->stats.doorbells++;
	if (!firmware->dead)
		hca->family->doorbell(hca, page, offset, whole);
}

uint64_t lab_hca_bar_read(struct lab_hca *hca, uint64_t address, unsigned int len)
{
	const uint64_t no_answer = UINT64_MAX >> (64 - 8 * len);
	uint64_t offset, value = 0;
	unsigned int bar;

	hca->stats.register_reads++;
	if (hca->resetting || !check_access(hca, address, len))
		return no_answer;
	bar = bar_at(hca, address);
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

void lab_hca_bar_write(struct lab_hca *hca, uint64_t address, unsigned int len, uint64_t value)
{
	unsigned int bar = bar_at(hca, address);
	uint32_t offset;

	hca->stats.register_writes++;
	if (hca->resetting) {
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
