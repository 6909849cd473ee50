/*
 * The driver in the option ROM. Each card that it is started on gets a boot option, which runs
 * ibboot, and a Simple Network Protocol for each port, on which the firmware's own PXE can run.
 */
#include <ipxe/format.h>
#include <ipxe/image.h>
#include <ipxe/memory.h>
#include <ipxe/platform.h>
#include <ipxe/stamp.h>
#include <ipxe/string.h>
#include <ipxe/task.h>

#include "card.h"
#include "network.h"
#include "path.h"
#include "uefi/files.h"

#define STAMP_SIZE_OFFSET 20

struct efi_boot_option {
	struct efi_load_file protocol;
	struct pci_device *pci;
	efi_handle_t handle;
	struct efi_path *path;
};

static bool booting;

/*
 * This image is compressed, so its slot follows it in the ROM, after that of the legacy image.
 * The magic is matched in halves: whole, it would look like a slot to the tool that stamps.
 */
static struct span find_stamp(struct span rom)
{
	for (size_t left = STAMP_HEADER_BYTES; left <= rom.len; left++) {
		const uint8_t *start = rom.data + rom.len - left;
		struct span rest = span_of(start, left);

		if (*start == 'i' && span_take_prefix(&rest, "ibboot-s") &&
		    span_take_prefix(&rest, "tamp-rec"))
			return span_of(start, MIN(load_le32(start + STAMP_SIZE_OFFSET), left));
	}
	return span_of(NULL, 0);
}

static void read_stamp(const struct efi_pci_io *io)
{
	struct span slot = find_stamp(span_of(io->rom, io->rom ? io->rom_size : 0));
	uint8_t *copy = slot.len ? mem_alloc(slot.len) : NULL;

	if (copy)
		platform.stamp = span_of(memcpy(copy, slot.data, slot.len), slot.len);
}

/* A card that does not start keeps its boot option, which is where the user learns why. */
static void serve(struct pci_device *pci)
{
	efi_tpl_t previous = efi_lock();
	struct span stamped;

	/* The firmware's own PXE needs the site's partition and identity too. */
	stamp_open(platform.stamp, &stamped);
	stamp_apply_settings(stamped, false);
	if (!device_start(&pci->dev)) {
		stamp_apply_settings(stamped, true);
		table_for_each(efi_networks, network)
			network->publish(pci);
	}
	efi_set_polling(true);
	efi_unlock(previous);
}

static void return_to_firmware(void)
{
	images_remove_all();
	task_uncancel();

	list_for_each(struct pci_device, pci, &pci_devices, link) {
		if (efi_card_of(pci)->bound) {
			serve(pci);
			efi_card_of(pci)->borrowed = true;
		}
	}
	efi_cards_give_back();
}

/* There is no file to load: by the time that this returns, nothing has booted. */
static EFIAPI efi_status_t boot(struct efi_load_file *self, const struct efi_path *path,
				efi_bool_t boot_policy, size_t *size, void *buffer)
{
	struct efi_card *card =
		efi_card_of(container_of(self, struct efi_boot_option, protocol)->pci);

	if (!boot_policy)
		return EFI_UNSUPPORTED;
	if (booting)
		return EFI_ALREADY_STARTED;

	booting = true;
	table_for_each(efi_networks, network)
		network->withdraw_all();
	efi_set_polling(false);

	efi_card_prefer(card->handle);
	efi_run_ibboot();
	booting = false;
	return_to_firmware();
	return EFI_ABORTED;
}

/* A boot manager names the option after the file node. */
static efi_status_t add_boot_option(struct pci_device *pci)
{
	struct efi_card *card = efi_card_of(pci);
	struct efi_boot_option *option = mem_alloc(sizeof(*option));
	efi_status_t status = EFI_OUT_OF_RESOURCES;
	char name[48];

	if (!option)
		return status;
	format(name, sizeof(name), "ibboot InfiniBand (%s)", pci->dev.name);
	*option = (struct efi_boot_option){
		.protocol = { boot },
		.pci = pci,
		.path = efi_path_with_file(efi_protocol(card->handle, &efi_path_guid), name),
	};
	if (option->path)
		status = efi.boot->install_protocols(&option->handle, &efi_path_guid, option->path,
						     &efi_load_file_guid, &option->protocol, NULL);
	if (efi_failed(status)) {
		mem_free(option->path);
		mem_free(option);
		return status;
	}
	efi_card_adopt(pci, option->handle);
	card->boot_option = option;
	return EFI_SUCCESS;
}

bool efi_boot_option_remove(struct pci_device *pci, efi_handle_t child)
{
	struct efi_boot_option *option = efi_card_of(pci)->boot_option;

	if (!option || option->handle != child)
		return true;
	efi_card_disown(pci, child);
	if (efi_failed(efi.boot->uninstall_protocols(child, &efi_load_file_guid, &option->protocol,
						     &efi_path_guid, option->path, NULL))) {
		efi_card_adopt(pci, child);
		return false;
	}

	efi_tpl_t previous = efi_lock();
	efi_card_of(pci)->boot_option = NULL;
	mem_free(option->path);
	mem_free(option);
	efi_unlock(previous);
	return true;
}

static bool is_driven(struct efi_pci_io *io)
{
	const struct pci_driver *driver;
	uint32_t start[PCI_CLASS_REVISION / 4 + 1]; /* of the configuration header */

	if (efi_failed(
		    io->config_read(io, log2_floor(sizeof(*start)), 0, ARRAY_SIZE(start), start)))
		return false;

	const struct pci_id *id = pci_match((uint16_t)start[0], start[0] >> 16,
					    start[PCI_CLASS_REVISION / 4] >> 8, &driver);

	return id && id->device != PCI_ANY_DEVICE;
}

/* The firmware asks this of every handle, again and again, so it touches and allocates nothing. */
static EFIAPI efi_status_t supported(struct efi_driver_binding *self, efi_handle_t controller,
				     const struct efi_path *remaining)
{
	struct efi_pci_io *io = efi_protocol(controller, &efi_pci_io_guid);

	if (booting || efi.exited || !io || !is_driven(io))
		return EFI_UNSUPPORTED;

	efi_status_t status = efi.boot->open_protocol(controller, &efi_pci_io_guid, (void **)&io,
						      efi.image, controller, EFI_OPEN_BY_DRIVER);
	if (!efi_failed(status))
		efi.boot->close_protocol(controller, &efi_pci_io_guid, efi.image, controller);
	return status;
}

static efi_status_t start_locked(efi_handle_t controller)
{
	efi_machine_probe();
	/* The reset of some cards involves the bridge above them. */
	efi_card_prefer(controller);
	platform_pci_scan();

	struct pci_device *pci = efi_card_find(controller);
	if (!pci)
		return EFI_OUT_OF_RESOURCES;

	efi_status_t status = efi_card_open(pci);
	if (efi_failed(status))
		return status;
	status = add_boot_option(pci);
	if (efi_failed(status)) {
		platform_pci_release(pci);
		return status;
	}
	efi_card_of(pci)->bound = true;
	if (!platform.stamp.len)
		read_stamp(efi_card_of(pci)->io);
	serve(pci);
	return EFI_SUCCESS;
}

static EFIAPI efi_status_t start(struct efi_driver_binding *self, efi_handle_t controller,
				 const struct efi_path *remaining)
{
	efi_tpl_t previous = efi_lock();
	efi_status_t status = start_locked(controller);

	efi_unlock(previous);
	return status;
}

EFIAPI efi_status_t efi_main(efi_handle_t image, struct efi_system_table *system)
{
	efi_environment_init(image, system);
	efi_binding.supported = supported;
	efi_binding.start = start;

	efi_status_t status = efi_control_init();
	if (efi_failed(status))
		return status;
	status = efi_binding_install();
	if (efi_failed(status))
		efi_control_finish();
	return status;
}
