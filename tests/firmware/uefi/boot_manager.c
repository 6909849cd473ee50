/*
 * Does to the ROM's driver what real boot managers do and OVMF's does not, and reports in brackets.
 * Meanwhile it watches the levels at which the driver calls services that have a limit.
 */
#include <ipxe/pci.h>

#include "../../../src/platform/efi/environment.h"
#include "../../../src/platform/efi/path.h"
#include "../../../src/platform/efi/uefi/console.h"
#include "../../../src/platform/efi/uefi/files.h"
#include "../../../src/platform/efi/uefi/network.h"

#define TPL_APPLICATION 4
#define TPL_HIGHEST 31
#define NODE_IPV4 0x030c
#define NODE_IPV6 0x030d

static struct efi_system_table *table;
static struct efi_boot_services *boot;
static struct efi_loaded_image *driver;
static efi_handle_t card;
static struct efi_pci_io *card_io;

static void say(const efi_char_t *text)
{
	table->output->output_string(table->output, text);
}

static void report(const efi_char_t *subject, unsigned int number)
{
	const efi_char_t rest[] = { ' ', '0' + MIN(number, 9U), ']', '\r', '\n', 0 };

	say(u"[");
	say(subject);
	say(rest);
}

static void *protocol(efi_handle_t handle, const struct efi_guid *guid)
{
	void *interface;

	return efi_failed(boot->handle_protocol(handle, guid, &interface)) ? NULL : interface;
}

static struct efi_handles handles_with(const struct efi_guid *guid)
{
	struct efi_handles all = { 0 };

	boot->locate_handle_buffer(EFI_LOCATE_BY_PROTOCOL, guid, NULL, &all.count, &all.at);
	return all;
}

struct service {
	const efi_char_t *name;
	unsigned int calls, calls_above_limit;
};

static void count_call(struct service *service, efi_tpl_t limit, const uint8_t *caller)
{
	efi_tpl_t level = boot->raise_tpl(TPL_HIGHEST);

	boot->restore_tpl(level);
	if ((uintptr_t)(caller - driver->base) < driver->size) {
		service->calls++;
		service->calls_above_limit += level > limit;
	}
}

/* Eight words cover every call here. Those that the caller did not pass are never looked at. */
#define WORDS size_t a, size_t b, size_t c, size_t d, size_t e, size_t f, size_t g, size_t h
typedef EFIAPI efi_status_t service_fn(WORDS);

#define WATCHER(name, limit)                                             \
	static struct service name = { u## #name, 0, 0 };                \
	static service_fn *real_##name;                                  \
	static EFIAPI efi_status_t watched_##name(WORDS)                 \
	{                                                                \
		count_call(&(name), limit, __builtin_return_address(0)); \
		return real_##name(a, b, c, d, e, f, g, h);              \
	}
#define WATCH(name, slot) (real_##name = (void *)(slot), (slot) = (void *)watched_##name)

/* UEFI 2.10, table 7.3, and the first three as firmware in the field needs them. */
WATCHER(connect, TPL_APPLICATION)
WATCHER(disconnect, TPL_APPLICATION)
WATCHER(uninstall, TPL_APPLICATION)
WATCHER(load, TPL_APPLICATION)
WATCHER(start, TPL_APPLICATION)
WATCHER(read_key, TPL_APPLICATION)
WATCHER(get_variable, EFI_TPL_CALLBACK)
WATCHER(get_time, EFI_TPL_CALLBACK)

static void watch_services(void)
{
	struct efi_text_input_ex *keyboard = protocol(table->input_handle, &efi_text_input_ex_guid);

	WATCH(connect, boot->connect_controller);
	WATCH(disconnect, boot->disconnect_controller);
	WATCH(uninstall, boot->uninstall_protocols);
	WATCH(load, boot->load_image);
	WATCH(start, boot->start_image);
	WATCH(read_key, keyboard->read_key);
	WATCH(get_variable, table->runtime->get_variable);
	WATCH(get_time, table->runtime->get_time);
}

static void report_services(void)
{
	const struct service *all[] = { &connect, &disconnect, &uninstall,    &load,
					&start,	  &read_key,   &get_variable, &get_time };

	for (size_t i = 0; i < ARRAY_SIZE(all); i++) {
		say(all[i]->name);
		report(u"calls", all[i]->calls);
		say(all[i]->name);
		report(u"above its level", all[i]->calls_above_limit);
	}
}

/* The driver is the image that holds the code of the first port. */
static void find_driver_and_card(void)
{
	efi_handle_t port = handles_with(&efi_snp_guid).at[0];
	const struct efi_snp *snp = protocol(port, &efi_snp_guid);
	const struct efi_path *path = protocol(port, &efi_path_guid);
	struct efi_handles all = handles_with(&efi_loaded_image_guid);

	for (size_t i = 0; i < all.count; i++) {
		struct efi_loaded_image *image = protocol(all.at[i], &efi_loaded_image_guid);

		if ((uintptr_t)snp->start - (uintptr_t)image->base < image->size)
			driver = image;
	}
	boot->locate_device_path(&efi_pci_io_guid, &path, &card);
	card_io = protocol(card, &efi_pci_io_guid);
}

static unsigned int count_boot_options(enum efi_node_kind kind)
{
	struct efi_handles all = handles_with(&efi_load_file_guid);
	unsigned int count = 0;

	for (size_t i = 0; i < all.count; i++)
		for (const struct efi_path *node = protocol(all.at[i], &efi_path_guid);
		     !efi_node_is_end(node); node = efi_node_next(node))
			count += efi_node_kind(node) == kind;
	return count;
}

static void run_drivers_boot_option(void)
{
	struct efi_handles all = handles_with(&efi_load_file_guid);
	size_t size = 0;

	for (size_t i = 0; i < all.count; i++) {
		struct efi_load_file *option = protocol(all.at[i], &efi_load_file_guid);

		if ((uintptr_t)option->load - (uintptr_t)driver->base < driver->size) {
			option->load(option, NULL, true, &size, NULL);
			return;
		}
	}
}

static void report_card(const efi_char_t *moment)
{
	uint16_t command;

	card_io->config_read(card_io, 1, PCI_COMMAND, 1, &command);
	say(moment);
	report(u"bus master", !!(command & PCI_COMMAND_MASTER));
}

static EFIAPI void ignore(efi_event_t event, void *context)
{
}

static void announce_legacy_boot(void)
{
	efi_event_t event;

	boot->create_event_in_group(EFI_EVENT_NOTIFY_SIGNAL, EFI_TPL_CALLBACK, ignore, NULL,
				    &efi_legacy_boot_guid, &event);
	boot->signal_event(event);
}

EFIAPI efi_status_t efi_main(efi_handle_t image, struct efi_system_table *system)
{
	table = system;
	boot = system->boot;
	find_driver_and_card();
	watch_services();

	boot->disconnect_controller(card, NULL, NULL);
	report_card(u"disconnected");
	boot->connect_controller(card, NULL, NULL, true);
	report_card(u"connected");
	report(u"identifiers", handles_with(&efi_nii_guid).count);
	report(u"IPv4 options", count_boot_options(NODE_IPV4));
	report(u"IPv6 options", count_boot_options(NODE_IPV6));

	/* As after a legacy boot that failed, the next boot option is tried. */
	announce_legacy_boot();
	report_card(u"legacy boot");
	run_drivers_boot_option();
	report_card(u"returned");

	report_services();
	system->runtime->reset_system(EFI_RESET_SHUTDOWN, EFI_SUCCESS, 0, NULL);
	return EFI_ABORTED;
}
