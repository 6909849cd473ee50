/* The list of PCI functions, and starting and stopping their drivers. */
#include <ipxe/console.h>
#include <ipxe/format.h>
#include <ipxe/memory.h>
#include <ipxe/pci.h>
#include <ipxe/platform.h>
#include <ipxe/task.h>

#define PCI_CLASS_BRIDGE 0x06

struct list pci_devices = LIST_INIT(pci_devices);

static bool bind_driver(struct pci_device *pci, uint16_t device)
{
	table_for_each(pci_drivers, driver) {
		for (size_t i = 0; i < driver->id_count; i++) {
			if (driver->ids[i].vendor == pci->vendor &&
			    driver->ids[i].device == device) {
				pci->driver = driver;
				pci->id = &driver->ids[i];
				return true;
			}
		}
	}
	return false;
}

struct pci_device *pci_add(uint32_t location, void *platform_data)
{
	list_for_each(struct pci_device, known, &pci_devices, link)
		if (known->location == location)
			return known;

	struct pci_device *pci = mem_alloc(sizeof(*pci));

	if (!pci)
		return NULL;
	pci->location = location;
	pci->platform_data = platform_data;

	uint32_t id = pci_config_read(pci, PCI_VENDOR_ID, 4);
	uint32_t class = pci_config_read(pci, PCI_CLASS_REVISION, 4);
	size_t at =
		location >> 16 ? format(pci->name, sizeof(pci->name), "%04x:", location >> 16) : 0;

	format(pci->name + at, sizeof(pci->name) - at, "%02x:%02x.%x", location >> 8 & 0xff,
	       location >> 3 & 0x1f, location & 7);
	pci->vendor = id;
	pci->device = id >> 16;
	pci->revision = class;
	pci->class_code = class >> 8;
	if (!bind_driver(pci, pci->device) && pci->class_code >> 16 != PCI_CLASS_BRIDGE)
		bind_driver(pci, PCI_ANY_DEVICE);
	list_append(&pci_devices, &pci->link);
	return pci;
}

void pci_forget(struct pci_device *pci)
{
	pci_remove(pci);
	list_remove(&pci->link);
	mem_free(pci);
}

int pci_start(struct pci_device *pci)
{
	if (pci->started)
		return 0;
	if (!pci->driver)
		return error_set(-ENODEV, "%s: no driver for this device.", pci->name);

	/* A card that is only named, not driven, stays with whoever has it. */
	bool driven = pci->id->device != PCI_ANY_DEVICE;
	int rc = driven ? platform_pci_claim(pci) : 0;

	if (!rc) {
		rc = pci->driver->start(pci);
		if (rc && driven)
			platform_pci_release(pci);
	}
	error_save(&pci->failure, rc);
	pci->started = !rc;
	return rc;
}

void pci_remove(struct pci_device *pci)
{
	if (!pci->started)
		return;

	/* Ctrl-C must not leave a card half stopped. */
	bool was_cancelled = task_uncancel();

	pci->driver->remove(pci);
	pci->started = false;
	platform_pci_release(pci);
	task_recancel(was_cancelled);
}

static int start_in_task(void *pci)
{
	return pci_start(pci);
}

unsigned int pci_start_all(void)
{
	unsigned int running = 0;

	platform_pci_scan();
	list_for_each(struct pci_device, pci, &pci_devices, link)
		if (pci->driver && !pci->started &&
		    task_start(&pci->starter, start_in_task, pci, NULL))
			error_save(&pci->failure, -ENOMEM);
	list_for_each(struct pci_device, pci, &pci_devices, link) {
		if (pci->starter)
			task_join(pci->starter);
		pci->starter = NULL;
		if (pci->failure.rc && pci->failure.rc != -ECANCELED)
			console_printf("%s\n", pci->failure.text);
		running += pci->started;
	}
	return running;
}

void pci_remove_all(void)
{
	list_for_each(struct pci_device, pci, &pci_devices, link)
		pci_remove(pci);
}

void pci_halt_all(void)
{
	list_for_each(struct pci_device, pci, &pci_devices, link) {
		if (pci->started) {
			pci->started = false;
			pci->driver->halt(pci);
		}
	}
}
