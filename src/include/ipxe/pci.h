/* PCI devices and their drivers, registers and DMA memory. */
#pragma once

#include <ipxe/device.h>

#define PCI_LOCATION(segment, bus, slot, function) \
	((uint32_t)(segment) << 16 | (bus) << 8 | (slot) << 3 | (function))

enum {
	PCI_VENDOR_ID = 0x00,
	PCI_COMMAND = 0x04,
	PCI_STATUS = 0x06,
	PCI_CLASS_REVISION = 0x08,
	PCI_HEADER_TYPE = 0x0e,
	PCI_BAR0 = 0x10,
	PCI_SECONDARY_BUS = 0x19,
	PCI_CAPABILITIES = 0x34,
};

enum {
	PCI_COMMAND_MEMORY = 1 << 1,
	PCI_COMMAND_MASTER = 1 << 2,
	PCI_COMMAND_INTX_DISABLE = 1 << 10,
};

struct pci_device {
	struct device dev; /* among `devices` only if it has a driver */
	struct list link;
	uint32_t location;
	uint16_t vendor, device;
	uint32_t class_code;
	uint8_t revision;
	void *platform_data;

	const struct pci_driver *driver; /* NULL if none wants the device */
	const struct pci_id *id;
	void *driver_data;
};

#define PCI_CLASS_ETHERNET 0x020000
#define PCI_ANY_DEVICE 0xffff /* matches only where no driver names the device */

struct pci_id {
	uint16_t vendor, device;
	const char *name;
	uintptr_t driver_data;
};

struct pci_driver {
	const char *name;
	const struct pci_id *ids;
	size_t id_count;
	/* As in struct device_ops. */
	int (*start)(struct pci_device *pci);
	void (*remove)(struct pci_device *pci);
	void (*halt)(struct pci_device *pci);
	bool leaves_ethernet; /* a function of that class stays with whoever has it */
};
TABLE_DECLARE(pci_drivers, const struct pci_driver);

/* The entry that names this function, with its driver; or NULL. */
const struct pci_id *pci_match(uint16_t vendor, uint16_t device, uint32_t class_code,
			       const struct pci_driver **driver);

/* Every function on the bus, bridges included, in the order in which the platform added them. */
extern struct list pci_devices;

/* For the platform. Adding a known location returns the known device. NULL if out of memory. */
struct pci_device *pci_add(uint32_t location, void *platform_data);
void pci_forget(struct pci_device *pci); /* removes it first */

extern const struct device_ops pci_device_ops;

/* NULL if there is no device, or it is on another bus. */
static inline struct pci_device *pci_of(const struct device *device)
{
	if (device && device->part_of)
		device = device->part_of;
	if (!device || device->ops != &pci_device_ops)
		return NULL;
	return container_of(device, struct pci_device, dev);
}

/* Width is 1, 2 or 4 bytes. The platform supplies these two. */
uint32_t pci_config_read(struct pci_device *pci, unsigned int offset, unsigned int width);
void pci_config_write(struct pci_device *pci, unsigned int offset, unsigned int width,
		      uint32_t value);

unsigned int pci_find_capability(struct pci_device *pci, uint8_t id); /* its offset, or 0 */
struct pci_device *pci_parent_bridge(struct pci_device *pci);	      /* or NULL */
/* Memory decoding and bus mastering on, interrupts off. */
int pci_enable(struct pci_device *pci);
/* Memory decoding alone, for a card that earlier firmware may have left running. */
int pci_enable_registers(struct pci_device *pci);
void pci_disable_dma(struct pci_device *pci);

/* For a reset that wipes the configuration. Decoding is restored last, after the BARs. */
#define PCI_HEADER_DWORDS 16
void pci_save_header(struct pci_device *pci, uint32_t header[PCI_HEADER_DWORDS]);
void pci_restore_header(struct pci_device *pci, const uint32_t header[PCI_HEADER_DWORDS]);

typedef uint64_t mmio_t; /* the address of a register; only the mmio_ functions may use it */

struct pci_bar {
	mmio_t regs;
	uint64_t bus_address, size;
};

/* Sizes memory BAR `index` (0 to 5) and maps it uncached. Needs no undoing. */
int pci_map_bar(struct pci_device *pci, unsigned int index, struct pci_bar *bar);

/*
 * One access of exactly this width, with no byte swapping. Earlier stores to DMA memory reach the
 * device before a write does. The platform supplies these.
 */
uint32_t mmio_read_raw32(mmio_t address);
void mmio_write_raw32(mmio_t address, uint32_t value);
void mmio_write_raw64(mmio_t address, uint64_t value);
