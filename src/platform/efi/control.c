#include <ipxe/console.h>
#include <ipxe/device.h>
#include <ipxe/platform.h>
#include <ipxe/task.h>

#include "environment.h"

#define POLL_PERIOD_100NS 100000
/* What a boot manager gives a program. Codes up to 0xffff are the firmware's. */
#define WATCHDOG_SECONDS 300
#define WATCHDOG_CODE 0x6962626f6f74
#define WATCHDOG_FEED_MS 10000
/* Ours, and the 128 KiB that UEFI promises to a program that we start. */
#define ROOT_STACK_BYTES (256 * KIB)

static efi_event_t poll_event, exit_event, legacy_boot_event;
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

static void set_foreground(bool wanted)
{
	efi_set_polling(false);
	foreground = wanted;
	efi_catch_faults(wanted);
	console_own_keyboard(wanted);
	if (wanted) {
		efi_console_init();
		feed_watchdog(&watchdog_timer);
	} else {
		timer_stop(&watchdog_timer);
	}
}

bool efi_may_serve(void)
{
	return !foreground && !efi.exited;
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

/* The firmware's own stack has no guard as a rule, and its callers have used an unknown part. */
static int run_on_guarded_stack(void)
{
	const size_t size = PAGE_BYTES + ROOT_STACK_BYTES;
	uint8_t *stack = platform_pages_alloc(size, PAGE_BYTES, 4 * GIB);

	if (!stack)
		return ibboot_main();
	platform_guard_page(stack, true);
	int rc = cpu_call_on_stack(stack + size, ibboot_main);
	platform_guard_page(stack, false);
	platform_pages_free(stack, size);
	return rc;
}

int efi_run_ibboot(void)
{
	efi_machine_probe();
	efi_variables_offer();
	set_foreground(true);
	int rc = run_on_guarded_stack();
	set_foreground(false);
	set_watchdog(0);
	return rc;
}

static EFIAPI void poll_in_background(efi_event_t event, void *context)
{
	if (efi_may_serve())
		tasks_run();
}

static EFIAPI void halt_cards(efi_event_t event, void *context)
{
	efi.exited = true;
	device_halt_all();
}

/*
 * A legacy OS never calls ExitBootServices. Its boot may fail and return to the boot manager, so
 * the cards are stopped in a way that lets our boot option start them again.
 */
static EFIAPI void remove_cards(efi_event_t event, void *context)
{
	if (efi_may_serve())
		device_remove_all();
}

efi_status_t efi_control_init(void)
{
	efi_status_t status =
		efi.boot->create_event(EFI_EVENT_TIMER | EFI_EVENT_NOTIFY_SIGNAL, EFI_TPL_CALLBACK,
				       poll_in_background, NULL, &poll_event);

	/* At this level it runs before the event by which an IOMMU driver drops its mappings. */
	if (!efi_failed(status))
		status = efi.boot->create_event(EFI_EVENT_EXIT_BOOT_SERVICES, EFI_TPL_NOTIFY,
						halt_cards, NULL, &exit_event);
	if (!efi_failed(status))
		status = efi.boot->create_event_in_group(EFI_EVENT_NOTIFY_SIGNAL, EFI_TPL_CALLBACK,
							 remove_cards, NULL, &efi_legacy_boot_guid,
							 &legacy_boot_event);
	if (efi_failed(status))
		efi_control_finish();
	return status;
}

void efi_control_finish(void)
{
	const efi_event_t events[] = { poll_event, exit_event, legacy_boot_event };

	for (size_t i = 0; i < ARRAY_SIZE(events); i++)
		if (events[i])
			efi.boot->close_event(events[i]);
}
