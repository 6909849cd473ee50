/* Start-up and the ways out. */
#include <ipxe/console.h>
#include <ipxe/pci.h>
#include <ipxe/platform.h>
#include <ipxe/shutdown.h>
#include <ipxe/string.h>

#include "../../arch/x86/x86.h"
#include "bios.h"
#include "cmdline.h"
#include "guest.h"

#define SCRIPT_MAGIC "#!ipxe\n"
/* Fast, so that waits come out too long rather than too short. */
#define GUESSED_TSC_KHZ 4000000
#define PAUSE_AFTER_FATAL_ERROR_US 10000000

extern uint8_t root_stack_guard[];

struct platform_info platform = { .kind = PLATFORM_BIOS };
struct handover handover;
static bool caller_is_gone;

/* As with iPXE, the command line is a line of script, and the initrd is a script. */
static void find_startup_script(void)
{
	static char script[sizeof(SCRIPT_MAGIC) + MAX_CMDLINE_BYTES];
	const char *cmdline = handover.cmdline ? physical(handover.cmdline) : "";
	size_t len = cmdline_to_script(span_of(cmdline, strnlen(cmdline, MAX_CMDLINE_BYTES)),
				       script + strlen(SCRIPT_MAGIC));

	if (len) {
		memcpy(script, SCRIPT_MAGIC, sizeof(SCRIPT_MAGIC) - 1);
		platform.startup_script = span_of(script, strlen(SCRIPT_MAGIC) + len);
		platform.startup_script_name = "command line";
	} else if (handover.initrd) {
		platform.startup_script = span_of(physical(handover.initrd), handover.initrd_bytes);
		platform.startup_script_name = "ibboot.ipxe";
	}
}

void bios_forget_caller(void)
{
	caller_is_gone = true;
}

void bios_shut_down(void)
{
	device_remove_all();
	bios_console_flush();
	resident_release();
}

void bios_next_boot_device(void)
{
	struct real_frame frame = { .flags = FLAG_INTERRUPTS,
				    .next = resident_entry(resident_int18) };

	real_mode_jump(&frame, PARTING_STACK);
}

void bios_main(const struct handover *from_loader)
{
	/* First take what lies in base memory, where the resident part may overwrite it. */
	handover = *from_loader;
	find_startup_script();
	platform.stamp = span_of(physical(handover.region + REGION_STAMP), handover.stamp_bytes);

	descriptors_load();
	resident_install();
	if (!x86_clock_calibrate())
		x86_clock_set_rate(GUESSED_TSC_KHZ);
	bios_console_init();
	/* Before the memory map is read, since that stack may be hiding itself from it. */
	if (handover.origin == ORIGIN_PXE)
		pxe_unload_earlier_stack();
	memory_init();
	x86_guard_page(root_stack_guard, true);
	smbios_find();
	platform.has_pxe_api = &__start_table_pxe_calls[0] != &__stop_table_pxe_calls[0];

	ibboot_main();

	table_for_each(guest_drives, drives)
		if (shutdown_keeps_cards)
			drives->serve_next_device();
	bios_shut_down();
	/* Only the BIOS itself, which called the ROM, expects us back. */
	if (handover.origin != ORIGIN_ROM || caller_is_gone)
		bios_next_boot_device();
}

void platform_abort(void)
{
	console_printf("The BIOS will try its next boot device in 10 seconds.\n");
	bios_console_flush();
	delay_us(PAUSE_AFTER_FATAL_ERROR_US);
	if (guest_remove_hooks())
		resident_release();
	bios_next_boot_device();
}

bool platform_entropy(void *bytes, size_t len)
{
	return x86_cpu_entropy(bytes, len);
}
