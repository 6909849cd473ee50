/* The list of PCI functions, and the bus that those with a driver are devices on. */
#include <ipxe/format.h>
#include <ipxe/memory.h>
#include <ipxe/pci.h>
#include <ipxe/platform.h>

#define PCI_CLASS_BRIDGE 0x06

struct list pci_devices = LIST_INIT(pci_devices);

const struct pci_id *pci_match(uint16_t vendor, uint16_t device, uint32_t class_code,
			       const struct pci_driver **driver)
{
	table_for_each(pci_drivers, candidate) {
		if (candidate->leaves_ethernet && class_code == PCI_CLASS_ETHERNET)
			continue;
		for (size_t i = 0; i < candidate->id_count; i++) {
			const struct pci_id *id = &candidate->ids[i];

			if (id->vendor == vendor && id->device == device) {
				*driver = candidate;
				return id;
			}
		}
	}
	return NULL;
}

static int start_function(struct device *device)
{
	struct pci_device *pci = container_of(device, struct pci_device, dev);
	/* A card that is only named, not driven, stays with whoever has it. */
	bool driven = pci->id->device != PCI_ANY_DEVICE;
	int rc = driven ? platform_pci_claim(pci) : 0;

	if (rc)
		return rc;
	rc = pci->driver->start(pci);
	if (rc && driven)
		platform_pci_release(pci);
	return rc;
}

static void remove_function(struct device *device)
{
	struct pci_device *pci = container_of(device, struct pci_device, dev);

	pci->driver->remove(pci);
	platform_pci_release(pci);
}

static void halt_function(struct device *device)
{
	struct pci_device *pci = container_of(device, struct pci_device, dev);

	pci->driver->halt(pci);
}

const struct device_ops pci_device_ops = {
	.start = start_function,
	.remove = remove_function,
	.halt = halt_function,
	.dma_alloc = platform_dma_alloc,
	.dma_free = platform_dma_free,
};

struct pci_device *pci_add(uint32_t location, void *platform_data)
{
	list_for_each(struct pci_device, known, &pci_devices, link)
		if (known->location == location)
			return known;

	struct pci_device *pci = mem_alloc(sizeof(*pci));

	if (!pci)
		return NULL;
	pci->dev.ops = &pci_device_ops;
	pci->dev.order = location;
	pci->location = location;
	pci->platform_data = platform_data;

	uint32_t id = pci_config_read(pci, PCI_VENDOR_ID, 4);
	uint32_t class = pci_config_read(pci, PCI_CLASS_REVISION, 4);
	size_t at = location >> 16
			    ? format(pci->dev.name, sizeof(pci->dev.name), "%04x:", location >> 16)
			    : 0;

	format(pci->dev.name + at, sizeof(pci->dev.name) - at, "%02x:%02x.%x", location >> 8 & 0xff,
	       location >> 3 & 0x1f, location & 7);
	pci->vendor = id;
	pci->device = id >> 16;
	pci->revision = class;
	pci->class_code = class >> 8;
	pci->id = pci_match(pci->vendor, pci->device, pci->class_code, &pci->driver);
	if (!pci->id && pci->class_code >> 16 != PCI_CLASS_BRIDGE)
		pci->id = pci_match(pci->vendor, PCI_ANY_DEVICE, pci->class_code, &pci->driver);
	list_append(&pci_devices, &pci->link);
	if (pci->driver)
		device_add(&pci->dev);
	return pci;
}

void pci_forget(struct pci_device *pci)
{
	if (pci->driver)
		device_forget(&pci->dev);
	list_remove(&pci->link);
	mem_free(pci);
}

static const struct bus pci_bus = { platform_pci_scan };
TABLE_ENTRY(buses, pci_bus);
