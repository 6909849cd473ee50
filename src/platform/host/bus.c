/* A PCI bus of plugged devices. Each slot has a window of addresses, below and above 4 GiB. */
#include <ipxe/endian.h>
#include <ipxe/pci.h>
#include "host.h"

#define SLOTS 8
#define LOW_BASE (2 * GIB)
#define HIGH_BASE (224 * GIB)
#define WINDOW (256 * MIB)
#define HIGH_WINDOW GIB

static struct host_device *slots[SLOTS];
static unsigned int plugged;

/* Returns how many BAR registers it takes. */
static unsigned int assign_bar(struct host_device *device, unsigned int offset, uint64_t next[2])
{
	device->config_write(device, offset, 4, UINT32_MAX);

	uint32_t probed = device->config_read(device, offset, 4);
	uint32_t size = -(probed & ~0xfU);
	bool wide = (probed & 7) == 4;
	uint64_t address = size ? align_up(next[wide], size) : 0;

	device->config_write(device, offset, 4, address);
	if (wide)
		device->config_write(device, offset + 4, 4, address >> 32);
	if (size)
		next[wide] = address + size;
	return 1 + wide;
}

uint32_t host_plug(struct host_device *device)
{
	uint64_t next[2] = { LOW_BASE + plugged * WINDOW, HIGH_BASE + plugged * HIGH_WINDOW };

	ASSERT(plugged < SLOTS);
	for (unsigned int bar = 0; bar < 6;)
		bar += assign_bar(device, PCI_BAR0 + 4 * bar, next);
	slots[plugged++] = device;
	return PCI_LOCATION(0, 0, plugged, 0);
}

void host_unplug_all(void)
{
	list_for_each_safe(struct pci_device, pci, &pci_devices, link)
		pci_forget(pci);
	plugged = 0;
}

void platform_pci_scan(void)
{
	for (unsigned int i = 0; i < plugged; i++)
		pci_add(PCI_LOCATION(0, 0, i + 1, 0), NULL);
}

static struct host_device *device_of(const struct pci_device *pci)
{
	unsigned int slot = (pci->location >> 3 & 0x1f) - 1; /* on whichever bus a test says */

	ASSERT(slot < plugged);
	return slots[slot];
}

uint32_t pci_config_read(struct pci_device *pci, unsigned int offset, unsigned int width)
{
	return device_of(pci)->config_read(device_of(pci), offset, width);
}

void pci_config_write(struct pci_device *pci, unsigned int offset, unsigned int width,
		      uint32_t value)
{
	device_of(pci)->config_write(device_of(pci), offset, width, value);
}

/* Nobody else drives the devices here. */
int platform_pci_claim(struct pci_device *pci)
{
	(void)pci;
	return 0;
}

void platform_pci_release(struct pci_device *pci)
{
	(void)pci;
}

int platform_mmio_map(struct pci_device *pci, unsigned int bar, uint64_t bus_address, uint64_t size,
		      uint64_t *regs)
{
	(void)pci, (void)bar, (void)size;
	*regs = bus_address;
	return 0;
}

static struct host_device *device_at(mmio_t address)
{
	uint64_t slot = address >= HIGH_BASE ? (address - HIGH_BASE) / HIGH_WINDOW
					     : (address - LOW_BASE) / WINDOW;

	ASSERT(slot < plugged);
	return slots[slot];
}

/* A device's values are those that a little-endian CPU would load and store. */
uint32_t mmio_read_raw32(mmio_t address)
{
	return cpu_to_le32(device_at(address)->bar_read(device_at(address), address, 4));
}

void mmio_write_raw32(mmio_t address, uint32_t value)
{
	device_at(address)->bar_write(device_at(address), address, 4, le32_to_cpu(value));
}

void mmio_write_raw64(mmio_t address, uint64_t value)
{
	device_at(address)->bar_write(device_at(address), address, 8, le64_to_cpu(value));
}
