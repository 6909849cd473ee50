/* PCI configuration space through ports 0xcf8 and 0xcfc, which reach its first 256 bytes. */
#pragma once

#define PCI_ADDRESS_PORT 0xcf8
#define PCI_DATA_PORT 0xcfc
#define PCI_ADDRESS_ENABLE 0x80000000

#define PCI_COMMAND_OFFSET 0x04
#define PCI_MEMORY_DECODING 0x02
#define PCI_ROM_BAR 0x30
#define PCI_ROM_ENABLE 1
#define PCI_ROM_ADDRESS_MASK 0xfffff800
/* A BAR outside these bounds was never assigned. */
#define PCI_LOWEST_ADDRESS 0x00100000
#define PCI_HIGHEST_ADDRESS 0xfec00000

#ifndef __ASSEMBLER__
#include "../../arch/x86/cpu.h"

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
#endif
