/* BAR0, and the initialisation segment at its start. */
#include "mlx5/card.h"

enum {
	FIRMWARE_VERSION = 0x000,
	INTERFACE_VERSION = 0x004,
	QUEUE_HIGH = 0x010,
	QUEUE_LOW = 0x014,
	COMMAND_DOORBELL = 0x018,
	STATE = 0x1fc,
	HEALTH_VERSION = 0x230,
	HEALTH_FLAGS = 0x238,
	HEALTH_SYNDROME = 0x23c,
	HEALTH_COUNTER = 0x1010,
	SEGMENT_END = 0x2000,

	INTERFACE_REVISION = 5,
	LOG_SLOTS = 5,
	OFFERS_CHIP_RESET = 1 << 30,
	SYNDROME_FIRMWARE = 1,
	SYNDROME_TOO_HOT = 0x10,
	EXTENDED_SYNDROME = 0x8a02,
};

#define INITIALIZING (UINT32_C(1) << 31)
#define ASKS_FOR_RECOVERY (UINT32_C(1) << 31)
#define HEALTH_TICK (10 * LAB_MS)

uint32_t lab_mlx5_segment_read(struct lab_hca *hca, uint32_t offset)
{
	struct lab_mlx5_firmware *firmware = &card_of(hca)->firmware;
	const struct lab_hca_config *config = &hca->config;

	switch (offset) {
	case FIRMWARE_VERSION:
		return config->fw_minor << 16 | config->fw_major;
	case INTERFACE_VERSION:
		return INTERFACE_REVISION << 16 | config->fw_patch;
	case QUEUE_HIGH:
		return firmware->queue_high;
	case QUEUE_LOW:
		return (uint32_t)firmware->queue | firmware->interface << 8 | LOG_SLOTS << 4 |
		       LOG_SLOT_BYTES;
	case STATE:
		firmware->seen_ready = !lab_mlx5_is_initializing(hca);
		return (config_of(hca)->chip_reset ? OFFERS_CHIP_RESET : 0) |
		       (firmware->seen_ready ? 0 : INITIALIZING);
	case HEALTH_VERSION:
		return (config->fw_major & 0xf) << 28 | (config->fw_minor & 0xfff) << 16 |
		       config->fw_patch;
	case HEALTH_FLAGS:
		return firmware->dead ? ASKS_FOR_RECOVERY : 0;
	case HEALTH_SYNDROME:
		if (firmware->dead)
			return SYNDROME_FIRMWARE << 16 | EXTENDED_SYNDROME;
		return config_of(hca)->overheated ? SYNDROME_TOO_HOT << 16 : 0;
	case HEALTH_COUNTER:
		return firmware->dead ? 0 : hca->now / HEALTH_TICK & LAB_MASK24;
	default:
		return 0;
	}
}

static void set_queue(struct lab_hca *hca, uint32_t low)
{
	struct lab_mlx5_firmware *firmware = &card_of(hca)->firmware;

	if (!firmware->seen_ready)
		lab_hca_break(hca, LAB_RULE_INITIALIZING,
			      "The command queue was given before `initializing` had read 0.");
	if (!firmware->has_queue_high)
		lab_hca_break(hca, LAB_RULE_REGISTER_WIDTH,
			      "The command queue's address must be written high dword first.");
	if (low % LAB_PAGE)
		lab_hca_break(hca, LAB_RULE_MAILBOX,
			      "The command queue's address ends in %#x, where zeros belong.",
			      low % LAB_PAGE);
	for (unsigned int i = 0; i < COMMAND_SLOTS; i++)
		if (firmware->slots[i])
			lab_hca_break(hca, LAB_RULE_SLOT_OWNER,
				      "The command queue was moved while the card owned slot %u.",
				      i);
	firmware->queue = (uint64_t)firmware->queue_high << 32 | (low & -LAB_PAGE);
	firmware->has_queue_high = false;
	firmware->interface = INTERFACE_FULL;
	firmware->seen_ready = false;
	firmware->initializing_ns += config_of(hca)->queue_us * LAB_US;
	lab_hca_wake(hca);
}

static void set_interface(struct lab_hca *hca, enum lab_mlx5_interface interface)
{
	struct lab_mlx5_firmware *firmware = &card_of(hca)->firmware;

	lab_hca_trace(hca, "nic_interface %u", interface);
	if (interface == INTERFACE_RESET && config_of(hca)->chip_reset) {
		if (!firmware->dead)
			lab_hca_break(
				hca, LAB_RULE_CHIP_RESET,
				"A healthy chip was reset, and all its other functions with it.");
		lab_mlx5_restart_firmware(hca);
		hca->stats.resets++;
	} else if (interface != INTERFACE_DISABLED) {
		lab_hca_break(hca, LAB_RULE_REGISTER_ADDRESS, "nic_interface %u is not on offer.",
			      interface);
		return;
	} else if (firmware->dead) {
		return;
	} else {
		lab_mlx5_disable(hca);
		lab_mlx5_commands_drop(hca);
		firmware->queue = 0;
	}
	firmware->interface = INTERFACE_DISABLED;
	lab_hca_wake(hca);
}

static bool write_segment(struct lab_hca *hca, uint32_t offset, uint32_t value)
{
	struct lab_mlx5_firmware *firmware = &card_of(hca)->firmware;

	if (offset == QUEUE_HIGH) {
		firmware->queue_high = value;
		firmware->has_queue_high = true;
	} else if (offset == QUEUE_LOW && (value >> 8 & 7)) {
		set_interface(hca, value >> 8 & 7);
	} else if (offset == QUEUE_LOW) {
		set_queue(hca, value);
	} else if (offset == COMMAND_DOORBELL) {
		lab_mlx5_commands_ring(hca, value);
	} else {
		return false;
	}
	return true;
}

static bool may_access(struct lab_hca *hca, uint64_t address, unsigned int len)
{
	if (!lab_hca_memory_enabled(hca))
		return lab_hca_break(hca, LAB_RULE_BUS_ENABLE,
				     "BAR0 was used while memory decoding was off.");
	if (lab_hca_bar_at(hca, address) == LAB_NO_BAR)
		return lab_hca_break(hca, LAB_RULE_REGISTER_ADDRESS,
				     "%#" PRIx64 " is not in BAR0, which starts at %#" PRIx64 ".",
				     address, lab_hca_bar_base(hca, 0));
	return address % len == 0 ||
	       lab_hca_break(hca, LAB_RULE_REGISTER_WIDTH,
			     "An access of %u bytes at %#" PRIx64 " is misaligned.", len, address);
}

/* In the CPU's byte order. */
static uint32_t read_dword(struct lab_hca *hca, uint32_t offset)
{
	uint32_t value = UINT32_MAX;

	if (offset < SEGMENT_END)
		return __builtin_bswap32(lab_mlx5_segment_read(hca, offset));
	if (!lab_msix_read(hca, offset, &value))
		lab_hca_break(hca, LAB_RULE_REGISTER_ADDRESS, "BAR0 has nothing to read at %#x.",
			      offset);
	return value;
}

/* Linux reads the health buffer's syndromes as single bytes. */
uint64_t lab_mlx5_bar_read(struct lab_hca *hca, uint64_t address, unsigned int len)
{
	const uint64_t all = UINT64_MAX >> (64 - 8 * len);
	uint32_t offset = (uint32_t)(address - lab_hca_bar_base(hca, 0));
	uint64_t value;

	if (hca->pci->resetting || !may_access(hca, address, len))
		return all;
	value = read_dword(hca, offset & ~3u) >> 8 * (offset % 4);
	if (len == 8)
		value |= (uint64_t)read_dword(hca, offset + 4) << 32;
	return value & all;
}

static void write_dword(struct lab_hca *hca, uint32_t offset, uint32_t value)
{
	if (offset >= FIRST_UAR * LAB_PAGE)
		lab_mlx5_uar_write(hca, offset / LAB_PAGE, offset % LAB_PAGE,
				   __builtin_bswap32(value));
	else if (!lab_msix_write(hca, offset, value) &&
		 !write_segment(hca, offset, __builtin_bswap32(value)))
		lab_hca_break(hca, LAB_RULE_REGISTER_ADDRESS,
			      "BAR0 has no register to write at %#x.", offset);
}

void lab_mlx5_bar_write(struct lab_hca *hca, uint64_t address, unsigned int len, uint64_t value)
{
	uint32_t offset = (uint32_t)(address - lab_hca_bar_base(hca, 0));

	if (hca->pci->resetting)
		lab_hca_break(hca, LAB_RULE_RESET_WAIT, "BAR0 was written during a reset.");
	else if (len < 4)
		lab_hca_break(hca, LAB_RULE_REGISTER_WIDTH,
			      "Only %u bytes were written at %#x of BAR0.", len, offset);
	else if (may_access(hca, address, len))
		for (unsigned int at = 0; at < len; at += 4)
			write_dword(hca, offset + at, (uint32_t)(value >> 8 * at));
}
