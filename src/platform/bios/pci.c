/* Finding PCI functions and reaching their registers. */
#include <ipxe/pci.h>
#include <ipxe/platform.h>

#include "bios.h"
#include "pci_ports.h"

#define CONFIG_BYTES 256
#define LOCATIONS 0x10000
#define FUNCTIONS 8
#define HEADER_MULTI_FUNCTION 0x80

uint32_t pci_config_read(struct pci_device *pci, unsigned int offset, unsigned int width)
{
	ASSERT(offset < CONFIG_BYTES);
	return pci_port_read(pci->location, offset, width);
}

void pci_config_write(struct pci_device *pci, unsigned int offset, unsigned int width,
		      uint32_t value)
{
	ASSERT(offset < CONFIG_BYTES);
	pci_port_write(pci->location, offset, width, value);
}

static bool add_if_present(uint32_t location)
{
	uint16_t vendor = pci_port_read(location, PCI_VENDOR_ID, 2);

	return vendor != 0xffff && vendor != 0 && pci_add(location, NULL);
}

/* Every bus is tried: servers have root buses that no bridge leads to. */
void platform_pci_scan(void)
{
	if (handover.origin == ORIGIN_ROM)
		add_if_present(handover.pci_location);
	for (uint32_t slot = 0; slot < LOCATIONS; slot += FUNCTIONS) {
		if (!add_if_present(slot) ||
		    !(pci_port_read(slot, PCI_HEADER_TYPE, 1) & HEADER_MULTI_FUNCTION))
			continue;
		for (uint32_t function = 1; function < FUNCTIONS; function++)
			add_if_present(slot + function);
	}
}

/* A BIOS has no drivers for our cards, and an earlier PXE stack was shut down at start-up. */
int platform_pci_claim(struct pci_device *pci __attribute__((unused)))
{
	return 0;
}

void platform_pci_release(struct pci_device *pci __attribute__((unused)))
{
}

int platform_mmio_map(struct pci_device *pci, unsigned int bar, uint64_t bus_address, uint64_t size,
		      uint64_t *regs)
{
	if (!paging_map(bus_address, size, false))
		return error_set(-ERANGE,
				 "%s: cannot map BAR %u at %#lx. Turn off decoding above 4 GiB in "
				 "the BIOS set-up.",
				 pci->dev.name, bar, bus_address);
	*regs = bus_address;
	return 0;
}
