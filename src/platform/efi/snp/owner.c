/*
 * Who owns a card. It has one driver at a time: ours, if we have one for it and that starts, and
 * otherwise the firmware's, whose ports we then use. The efi-driver setting changes who is asked
 * first.
 */
#include <ipxe/console.h>
#include <ipxe/memory.h>
#include <ipxe/platform.h>
#include <ipxe/string.h>

#include "../card.h"
#include "../network.h"
#include "../path.h"
#include "nic.h"

enum preference {
	OURS_FIRST,
	VENDOR_FIRST,
	OURS_ALONE,
};

static int preference_changed(struct setting_scope *scope);
SETTING(driver_setting, "efi-driver", SETTING_STRING, "whose driver runs a card under UEFI",
	.choices = "auto|vendor|own", .changed = preference_changed);

static struct list nics = LIST_INIT(nics);
static enum preference preference; /* by which the running cards were started */

static bool we_have_a_driver(const struct pci_device *pci)
{
	return pci->driver && pci->id->device != PCI_ANY_DEVICE;
}

static bool our_driver_failed(const struct pci_device *pci)
{
	return we_have_a_driver(pci) && pci->dev.failure.rc && pci->dev.failure.rc != -ECANCELED;
}

static bool goes_to_firmware(const struct pci_device *pci)
{
	return !pci->dev.started &&
	       (!we_have_a_driver(pci) || preference == VENDOR_FIRST || our_driver_failed(pci));
}

static struct pci_device *function_of(const struct efi_path *path)
{
	efi_handle_t handle;

	if (efi_failed(efi.boot->locate_device_path(&efi_pci_io_guid, &path, &handle)))
		return NULL;
	return efi_card_find(handle);
}

static unsigned int count_ports(const struct pci_device *pci)
{
	unsigned int count = 0;

	list_for_each(struct snp_nic, nic, &nics, link)
		count += pci && pci_of(&nic->dev) == pci;
	return count;
}

static bool is_known(efi_handle_t handle)
{
	list_for_each(struct snp_nic, nic, &nics, link)
		if (snp_handle_at(nic->path) == handle)
			return true;
	return false;
}

/* Ports that the released ibboot did not have come after those that it had, and rename none. */
static void place_port(struct snp_nic *nic, struct pci_device *pci, const struct efi_snp *snp)
{
	nic->is_disguised = pci && pci->driver && pci->class_code != PCI_CLASS_ETHERNET;
	nic->port.named_last =
		!nic->is_disguised || !we_have_a_driver(pci) || preference != VENDOR_FIRST;
	nic->port.number = count_ports(pci) + 1;
	nic->dev.order = pci ? pci->location : UINT32_MAX;
	if (nic->port.named_last && !memcmp(&snp->mode->address, platform.loaded_by, MAC_BYTES))
		nic->dev.order = 0;
}

static void add_port(efi_handle_t handle, struct pci_device *pci)
{
	struct snp_nic *nic = mem_alloc(sizeof(*nic));
	struct efi_path *path = efi_path_copy(efi_protocol(handle, &efi_path_guid));

	if (!nic || !path) {
		console_printf("Out of memory for a port of the UEFI firmware.\n");
		mem_free(path);
		mem_free(nic);
		return;
	}
	nic->path = path;
	nic->dev.ops = &snp_device_ops;
	format(nic->dev.name, sizeof(nic->dev.name), "SNP %s", pci ? pci->dev.name : "device");
	place_port(nic, pci, efi_protocol(handle, &efi_snp_guid));
	if (pci) {
		nic->dev.part_of = &pci->dev;
		pci->dev.has_stand_in = true;
	}
	list_append(&nics, &nic->link);
	device_add(&nic->dev);
}

static void add_ports(void)
{
	struct efi_handles all = efi_handles_with(&efi_snp_guid);

	for (size_t i = 0; i < all.count; i++) {
		if (is_known(all.at[i]) || !snp_is_usable(all.at[i], all))
			continue;

		struct pci_device *pci = function_of(efi_protocol(all.at[i], &efi_path_guid));
		if (!pci || goes_to_firmware(pci))
			add_port(all.at[i], pci);
	}
	efi_handles_free(all);
}

/* The firmware's network stack is started again where we stopped it: on a card, at our exit. */
static void forget_port(struct snp_nic *nic)
{
	struct pci_device *pci = pci_of(&nic->dev);

	device_forget(&nic->dev);
	list_remove(&nic->link);
	if (pci) {
		pci->dev.has_stand_in = count_ports(pci);
		efi_card_of(pci)->borrowed |= nic->stopped_stack;
	} else if (nic->stopped_stack && snp_handle_at(nic->path)) {
		efi.boot->connect_controller(snp_handle_at(nic->path), NULL, NULL, true);
	}
	mem_free(nic->path);
	mem_free(nic);
}

static void give_back(void)
{
	list_for_each_safe(struct snp_nic, nic, &nics, link)
		forget_port(nic);
}

/* The next command that needs a port starts the cards again. */
static int preference_changed(struct setting_scope *scope)
{
	list_for_each(struct netdev, device, &netdevs, link)
		if (scope == &device->scope || (scope && scope->parent == &device->scope))
			return error_set(-EINVAL,
					 "efi-driver is a setting for all ports, not one.");
	if (setting_choice(NULL, &driver_setting) == preference)
		return 0;
	device_remove_all();
	give_back();
	list_for_each(struct device, device, &devices, link)
		device->failure.rc = 0;
	return 0;
}

/*
 * A firmware that boots from a disk often starts no network driver until it is asked. Recursion is
 * the last resort, for a driver that needs another on top: it starts the whole network stack too.
 */
static void ask_firmware_to_drive(struct pci_device *pci)
{
	for (int recursive = 0; recursive <= 1 && !pci->dev.has_stand_in; recursive++) {
		efi.boot->connect_controller(efi_card_of(pci)->handle, NULL, NULL, recursive);
		add_ports();
	}
}

/* Early, because the handle goes when its card is taken over. */
static void note_who_loaded_us(void)
{
	const struct efi_path *node =
		efi_path_find(efi_protocol(efi.loaded->device, &efi_path_guid), EFI_NODE_MAC);

	if (node && efi_node_data(node).len >= MAC_BYTES)
		memcpy(platform.loaded_by, efi_node_data(node).data, MAC_BYTES);
}

static void scan(void)
{
	note_who_loaded_us();
	preference = setting_choice(NULL, &driver_setting);
	if (preference == OURS_ALONE)
		return;
	platform_pci_scan();
	list_for_each_safe(struct snp_nic, nic, &nics, link)
		if (!nic->dev.started && !snp_handle_at(nic->path))
			forget_port(nic);
	/* A card that failed us before, and that nobody else runs, gets another try. */
	list_for_each(struct pci_device, pci, &pci_devices, link)
		if (!pci->dev.has_stand_in && our_driver_failed(pci))
			pci->dev.failure.rc = 0;
	add_ports();
	list_for_each(struct pci_device, pci, &pci_devices, link)
		if (snp_is_network_card(pci) && goes_to_firmware(pci))
			ask_firmware_to_drive(pci);
}

static void replace_failed_drivers(void)
{
	list_for_each(struct pci_device, pci, &pci_devices, link) {
		if (preference == OURS_ALONE || pci->dev.has_stand_in || !our_driver_failed(pci))
			continue;
		ask_firmware_to_drive(pci);
		if (pci->dev.has_stand_in)
			console_printf("%s: going on with the card's UEFI driver.\n",
				       pci->dev.name);
	}
}

static const struct bus snp_bus = { scan }, fallback_bus = { replace_failed_drivers };
TABLE_ENTRY(buses, snp_bus);
TABLE_ENTRY(fallback_buses, fallback_bus);

static efi_handle_t handle_of(const struct device *device)
{
	list_for_each(struct snp_nic, nic, &nics, link)
		if (&nic->dev == device && nic->frames)
			return nic->handle;
	return NULL;
}

static const struct efi_lender lender = { handle_of, give_back };
TABLE_ENTRY(efi_lenders, lender);
