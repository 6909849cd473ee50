#include <ipxe/console.h>
#include <ipxe/pci.h>
#include <ipxe/platform.h>
#include <ipxe/string.h>
#include <ipxe/task.h>

#include "../common/cpu.h"
#include "../common/x86.h"
#include "environment.h"

#define POLL_PERIOD_100NS 100000
/* What a boot manager gives a program. Codes up to 0xffff are the firmware's. */
#define WATCHDOG_SECONDS 300
#define WATCHDOG_CODE 0x6962626f6f74
#define WATCHDOG_FEED_MS 10000
#define IDT_GATES 256

static efi_event_t poll_event, exit_event;
static bool foreground;

static void set_watchdog(size_t seconds)
{
	efi.boot->set_watchdog_timer(seconds, WATCHDOG_CODE, 0, NULL);
}

/* A wait of any length runs timers. Only a hang stops them, and then the machine resets. */
static void feed_watchdog(struct timer *timer)
{
	set_watchdog(WATCHDOG_SECONDS);
	timer_start_ms(timer, WATCHDOG_FEED_MS);
}

static struct timer watchdog_timer = { .expired = feed_watchdog };

/* The firmware's table may be read-only, so a copy gets our handlers. */
static void catch_exceptions(bool ours)
{
	static struct idt_gate gates[IDT_GATES];
	static struct descriptor_table firmware;
	struct descriptor_table table = firmware;

	if (ours) {
		__asm__ volatile("sidt %0" : "=m"(firmware));
		table.limit = MIN(firmware.limit, sizeof(gates) - 1);
		table.base = (uintptr_t)gates;
		memcpy(gates, (void *)firmware.base, table.limit + 1);
		x86_catch_exceptions(gates, 0);
	}
	__asm__ volatile("lidt %0" : : "m"(table) : "memory");
}

static void set_foreground(bool wanted)
{
	efi_set_polling(false);
	foreground = wanted;
	catch_exceptions(wanted);
	console_own_keyboard(wanted);
	if (wanted) {
		efi_console_init();
		feed_watchdog(&watchdog_timer);
	} else {
		timer_stop(&watchdog_timer);
	}
}

bool efi_in_background(void)
{
	return !foreground;
}

void efi_set_polling(bool polling)
{
	efi.boot->set_timer(poll_event, polling ? EFI_TIMER_PERIODIC : EFI_TIMER_CANCEL,
			    POLL_PERIOD_100NS);
}

void efi_lend_machine(void)
{
	set_foreground(false);
	set_watchdog(WATCHDOG_SECONDS);
	efi_set_polling(true);
}

void efi_reclaim_machine(void)
{
	set_foreground(true);
}

int efi_run_ibboot(void)
{
	efi_machine_probe();
	set_foreground(true);
	int rc = ibboot_main();
	set_foreground(false);
	set_watchdog(0);
	return rc;
}

static EFIAPI void poll_in_background(efi_event_t event, void *context)
{
	if (!foreground && !efi.exited)
		pollers_run();
}

static EFIAPI void halt_cards(efi_event_t event, void *context)
{
	efi.exited = true;
	pci_halt_all();
}

efi_status_t efi_control_init(void)
{
	efi_status_t status =
		efi.boot->create_event(EFI_EVENT_TIMER | EFI_EVENT_NOTIFY_SIGNAL, EFI_TPL_CALLBACK,
				       poll_in_background, NULL, &poll_event);
	if (efi_failed(status))
		return status;

	/* At this level it runs before the event by which an IOMMU driver drops its mappings. */
	status = efi.boot->create_event(EFI_EVENT_EXIT_BOOT_SERVICES, EFI_TPL_NOTIFY, halt_cards,
					NULL, &exit_event);
	if (efi_failed(status))
		efi.boot->close_event(poll_event);
	return status;
}

void efi_control_finish(void)
{
	efi.boot->close_event(poll_event);
	efi.boot->close_event(exit_event);
}
