/* Commands that show tests what ibboot asks of the UEFI firmware, and that play an odd firmware. */
#include <ipxe/pci.h>
#include <ipxe/platform.h>
#include <ipxe/string.h>

#include "../../src/arch/x86/cpu.h"
#include "../../src/platform/efi/environment.h"
#include "../../src/platform/efi/uefi/console.h"
#include "../../src/platform/efi/uefi/network.h"
#include "../../src/shell/shell.h"

#define FIRMWARE_TSS_SELECTOR 0x100
#define PAGE_PRESENT 0x01
#define PAGE_LARGE 0x80
#define PAGE_ADDRESS 0x000ffffffffff000

/* ibboot gets a copy of the boot services, in which some calls report and pass on. */
static struct efi_boot_services *firmware, watched;
static size_t watchdog_seconds;

static EFIAPI efi_status_t set_watchdog_timer(size_t seconds, uint64_t code, size_t data_size,
					      const efi_char_t *data)
{
	efi_status_t status = firmware->set_watchdog_timer(seconds, code, data_size, data);

	watchdog_seconds = efi_failed(status) ? 0 : seconds;
	console_printf("[watchdog %zu]\n", watchdog_seconds);
	return status;
}

static unsigned int count_bus_masters(void)
{
	unsigned int count = 0;

	list_for_each(struct pci_device, pci, &pci_devices, link)
		count += pci->driver && pci_config_read(pci, PCI_COMMAND, 2) & PCI_COMMAND_MASTER;
	return count;
}

static EFIAPI efi_status_t stall(size_t us)
{
	console_printf("[stall of %zu us, %u cards running]\n", us, count_bus_masters());
	return EFI_SUCCESS;
}

/* In a table of the given level, which maps from `start`. Page 0 may be the firmware's own guard.
 */
static unsigned int count_absent_pages(const uint64_t *table, unsigned int level, uint64_t start)
{
	uint64_t step = PAGE_BYTES << 9 * level;
	unsigned int count = 0;

	for (uint64_t i = 0; i < 512 && start + i * step < 4 * GIB; i++) {
		if (!(table[i] & PAGE_PRESENT))
			count += start + i > 0;
		else if (level && !(table[i] & PAGE_LARGE))
			count += count_absent_pages((void *)(table[i] & PAGE_ADDRESS), level - 1,
						    start + i * step);
	}
	return count;
}

static void show_state(const char *moment)
{
	struct descriptor_table idt;
	uint64_t cr3;

	__asm__ volatile("sidt %0; mov %%cr3, %1" : "=m"(idt), "=r"(cr3));
	console_printf("[%s: %s handlers, %u guards, %u cards running]\n", moment,
		       idt.base - (uintptr_t)efi.loaded->base < efi.loaded->size ? "our" : "other",
		       count_absent_pages((void *)(cr3 & PAGE_ADDRESS), 3, 0), count_bus_masters());
}

static EFIAPI efi_status_t start_image(efi_handle_t image, size_t *exit_size,
				       efi_char_t **exit_data)
{
	uint16_t selector;

	show_state("start");
	__asm__ volatile("str %0" : "=m"(selector));
	console_printf("[TSS %#x]\n", selector);
	return firmware->start_image(image, exit_size, exit_data);
}

/* Firmware may start a client as soon as an interface appears, and poll it from a timer. */
static EFIAPI efi_status_t load_image(efi_bool_t boot_policy, efi_handle_t parent,
				      const struct efi_path *path, const void *source, size_t size,
				      efi_handle_t *image)
{
	struct efi_snp *snp;

	if (!efi_failed(firmware->locate_protocol(&efi_snp_guid, NULL, (void **)&snp))) {
		snp->start(snp);
		console_printf("[early client %s]\n",
			       efi_failed(snp->initialize(snp, 0, 0)) ? "refused" : "let in");
		snp->shutdown(snp);
		snp->stop(snp);
	}
	return firmware->load_image(boot_policy, parent, path, source, size, image);
}

static int probe_watch(const struct call *call)
{
	firmware = efi.boot;
	watched = *firmware;
	watched.set_watchdog_timer = set_watchdog_timer;
	watched.stall = stall;
	watched.load_image = load_image;
	watched.start_image = start_image;
	efi.boot = &watched;
	return 0;
}
COMMAND(probe_watch, "probe-watch", "", "", 0, 0, "report some boot services, and skip stalls");

/* Before version 16, shim gives verdicts but does not put its own LoadImage in the table. */
static int probe_old_shim(const struct call *call)
{
	static struct efi_boot_services unhooked;

	unhooked = *efi.boot;
	efi.boot = &unhooked;
	return 0;
}
COMMAND(probe_old_shim, "probe-old-shim", "", "", 0, 0, "keep the firmware's own LoadImage");

static int probe_state(const struct call *call)
{
	show_state("now");
	return 0;
}
COMMAND(probe_state, "probe-state", "", "", 0, 0, "show who takes faults");

/* Unlike OVMF, firmware that guards its own stack has a TSS. No gate uses this one. */
static int probe_tss(const struct call *call)
{
	static uint64_t entries[FIRMWARE_TSS_SELECTOR / 8 + 2];
	struct descriptor_table old, larger = { sizeof(entries) - 1, (uintptr_t)entries };

	efi_catch_faults(false);
	__asm__ volatile("sgdt %0" : "=m"(old));
	ASSERT(old.limit < FIRMWARE_TSS_SELECTOR);
	memcpy(entries, (void *)old.base, old.limit + 1);
	entries[FIRMWARE_TSS_SELECTOR / 8] = 0x0000890000000067; /* available, at address 0 */
	__asm__ volatile("lgdt %0; ltr %w1" : : "m"(larger), "r"(FIRMWARE_TSS_SELECTOR) : "memory");
	efi_catch_faults(true);
	return 0;
}
COMMAND(probe_tss, "probe-tss", "", "", 0, 0, "give the firmware a TSS");

static int probe_hang(const struct call *call)
{
	console_printf("[hanging]\n");
	/* As if all but a second had passed. */
	firmware->set_watchdog_timer(MIN(watchdog_seconds, 1UL), UINT32_MAX, 0, NULL);
	for (;;)
		__asm__ volatile("hlt");
	return 0;
}
COMMAND(probe_hang, "probe-hang", "", "", 0, 0, "hang, after probe-watch");

static EFIAPI efi_status_t trap(struct efi_text_output *self, const efi_char_t *text)
{
	__builtin_trap();
}

static int probe_break_console(const struct call *call)
{
	console_printf("[breaking the console]\n");
	efi.system->output->output_string = trap;
	return 0;
}
COMMAND(probe_break_console, "probe-break-console", "", "", 0, 0, "make all output fault");
