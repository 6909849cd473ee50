/* PCI configuration space through ports 0xcf8 and 0xcfc, which reach its first 256 bytes. */
#pragma once

#include "../common/cpu.h"

#define PCI_ADDRESS_PORT 0xcf8
#define PCI_DATA_PORT 0xcfc
#define PCI_ADDRESS_ENABLE 0x80000000

static inline uint16_t pci_port_select(uint16_t location, uint8_t offset)
{
	outl(PCI_ADDRESS_PORT, PCI_ADDRESS_ENABLE | location << 8 | (offset & ~3));
	return PCI_DATA_PORT + (offset & 3);
}

static inline uint32_t pci_port_read(uint16_t location, uint8_t offset, unsigned int width)
{
	uint16_t port = pci_port_select(location, offset);

	return width == 4 ? inl(port) : width == 2 ? inw(port) : inb(port);
}

static inline void pci_port_write(uint16_t location, uint8_t offset, unsigned int width,
				  uint32_t value)
{
	uint16_t port = pci_port_select(location, offset);

	if (width == 4)
		outl(port, value);
	else if (width == 2)
		outw(port, value);
	else
		outb(port, value);
}
