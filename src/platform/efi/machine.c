/* Time, entropy, SMBIOS and resets, from the firmware. */
#include <ipxe/calendar.h>
#include <ipxe/device.h>
#include <ipxe/endian.h>
#include <ipxe/platform.h>
#include <ipxe/string.h>

#include "environment.h"

#define CALIBRATION_US 5000
/* The card raises no interrupt, so a halt lasts until the firmware's next tick, 10 ms as a rule. */
#define TICK_US 10000
#define REST_AFTER_US 50000
#define ABORT_PAUSE_US 60000000

struct platform_info platform = {
	.kind = PLATFORM_EFI,
	.name = "efi",
	.dhcp_architecture = CPU_DHCP_ARCH_EFI,
	.has_pxe_api = true,
};

static void start_clock(void)
{
	uint64_t shortest = UINT64_MAX;

	if (cpu_clock_calibrate())
		return;
	/* A stall lasts at least as long as asked, so the shortest is the truest. */
	for (int i = 0; i < 3; i++) {
		uint64_t before = cpu_ticks();

		efi.boot->stall(CALIBRATION_US);
		uint64_t ticks = cpu_ticks() - before;
		shortest = MIN(shortest, ticks);
	}
	cpu_clock_set_rate(MAX(shortest * 1000 / CALIBRATION_US, 1UL));
}

static const uint8_t *find_table(const struct efi_guid *guid)
{
	for (size_t i = 0; i < efi.system->table_count; i++)
		if (memcmp(&efi.system->tables[i].guid, guid, sizeof(*guid)) == 0)
			return efi.system->tables[i].table;
	return NULL;
}

/* DSP0134, sections 5.2.1 and 5.2.2. */
static void find_smbios(void)
{
	const uint8_t *entry = find_table(&efi_smbios3_guid);

	if (entry) {
		platform.smbios_version = load_be16(entry + 0x07);
		platform.smbios = span_of((void *)load_le64(entry + 0x10), load_le32(entry + 0x0c));
		return;
	}
	entry = find_table(&efi_smbios_guid);
	if (entry) {
		platform.smbios_version = load_be16(entry + 0x06);
		platform.smbios = span_of((void *)(uintptr_t)load_le32(entry + 0x18),
					  load_le16(entry + 0x16));
	}
}

void efi_machine_probe(void)
{
	static bool clock_runs;

	if (!clock_runs)
		start_clock();
	clock_runs = true;
	/* The firmware moves the table as it grows, and publishes it after it starts drivers. */
	find_smbios();
}

void platform_idle(uint64_t idle_since, deadline_t until)
{
	uint64_t now = platform_time_us();
	bool may_rest = now - idle_since > REST_AFTER_US && until > now + TICK_US;

	if (!may_rest || !cpu_wait_for_interrupt())
		cpu_relax();
}

/* Firmware disagrees on the sign of the time zone, and nearly all leaves it out: this is UTC. */
bool platform_wall_clock(uint64_t *unix_seconds)
{
	struct efi_time now;

	if (efi_failed(efi.system->runtime->get_time(&now, NULL)))
		return false;
	return calendar_to_unix(&(struct calendar_time){ now.year, now.month, now.day, now.hour,
							 now.minute, now.second },
				unix_seconds);
}

bool platform_entropy(void *bytes, size_t len)
{
	struct efi_rng *rng = efi_find_protocol(&efi_rng_guid);

	return cpu_entropy(bytes, len) || (rng && !efi_failed(rng->get(rng, NULL, len, bytes)));
}

static int reset_machine(enum efi_reset_kind kind, const char *verb)
{
	device_remove_all();
	efi.system->runtime->reset_system(kind, EFI_SUCCESS, 0, NULL);
	return error_set(-EIO, "The UEFI firmware did not %s the machine.", verb);
}

int platform_reboot(void)
{
	return reset_machine(EFI_RESET_COLD, "reset");
}

int platform_power_off(void)
{
	return reset_machine(EFI_RESET_SHUTDOWN, "switch off");
}

/* Leaves time to read the message. A node that tries again beats one that waits for a visit. */
void platform_abort(void)
{
	static const char notice[] = "The machine resets in a minute.\n";
	/* If a step faults, we come here again and go on with the next. */
	static unsigned int step;

	if (step == 0 && !efi.exited) {
		step++;
		platform_console_write(notice, sizeof(notice) - 1);
	}
	if (step == 1 && !efi.exited) {
		step++;
		efi_set_polling(false);
		efi.boot->stall(ABORT_PAUSE_US);
	}
	for (;;)
		efi.system->runtime->reset_system(EFI_RESET_COLD, EFI_ABORTED, 0, NULL);
}
