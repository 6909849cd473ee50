/* Configuration space, as the PCI Local Bus Specification 3.0 lays it out in chapter 6. */
#include <ipxe/pci.h>
#include <ipxe/platform.h>

#define STATUS_HAS_CAPABILITIES 0x10
#define HEADER_TYPE_BRIDGE 1
#define BAR_IS_IO 0x1
#define BAR_IS_64_BIT 0x4
#define BAR_FLAGS 0xfUL
#define MOST_CAPABILITIES 48 /* what fits; ends a list that loops */

unsigned int pci_find_capability(struct pci_device *pci, uint8_t id)
{
	unsigned int link = PCI_CAPABILITIES;

	if (!(pci_config_read(pci, PCI_STATUS, 2) & STATUS_HAS_CAPABILITIES))
		return 0;
	for (unsigned int i = 0; i < MOST_CAPABILITIES; i++) {
		unsigned int offset = pci_config_read(pci, link, 1) & ~3U;

		if (offset < 0x40)
			break;
		if (pci_config_read(pci, offset, 1) == id)
			return offset;
		link = offset + 1;
	}
	return 0;
}

struct pci_device *pci_parent_bridge(struct pci_device *pci)
{
	unsigned int bus = pci->location >> 8 & 0xff;

	list_for_each(struct pci_device, other, &pci_devices, link)
		if (bus && other->location >> 16 == pci->location >> 16 &&
		    (pci_config_read(other, PCI_HEADER_TYPE, 1) & 0x7f) == HEADER_TYPE_BRIDGE &&
		    pci_config_read(other, PCI_SECONDARY_BUS, 1) == bus)
			return other;
	return NULL;
}

static uint16_t change_command(struct pci_device *pci, uint16_t clear, uint16_t set)
{
	uint16_t before = pci_config_read(pci, PCI_COMMAND, 2);

	pci_config_write(pci, PCI_COMMAND, 2, (before & ~clear) | set);
	return before;
}

int pci_enable(struct pci_device *pci)
{
	const uint16_t needed = PCI_COMMAND_MEMORY | PCI_COMMAND_MASTER;

	change_command(pci, 0, needed | PCI_COMMAND_INTX_DISABLE);

	uint16_t command = pci_config_read(pci, PCI_COMMAND, 2);

	if (command == 0xffff || (command & needed) != needed)
		return error_set(-EIO, "%s: the card does not answer on the PCI bus. Reseat it.",
				 pci->dev.name);
	return 0;
}

void pci_disable_dma(struct pci_device *pci)
{
	change_command(pci, PCI_COMMAND_MASTER, 0);
}

int pci_enable_registers(struct pci_device *pci)
{
	if (change_command(pci, PCI_COMMAND_MASTER, PCI_COMMAND_MEMORY) == UINT16_MAX)
		return error_set(-EIO, "the card does not answer on the PCI bus. Reseat it.");
	return 0;
}

void pci_save_header(struct pci_device *pci, uint32_t header[PCI_HEADER_DWORDS])
{
	for (unsigned int i = 0; i < PCI_HEADER_DWORDS; i++)
		header[i] = pci_config_read(pci, 4 * i, 4);
}

void pci_restore_header(struct pci_device *pci, const uint32_t header[PCI_HEADER_DWORDS])
{
	for (unsigned int i = PCI_CLASS_REVISION / 4; i < PCI_HEADER_DWORDS; i++)
		pci_config_write(pci, 4 * i, 4, header[i]);
	pci_config_write(pci, PCI_COMMAND, 2, (uint16_t)header[PCI_COMMAND / 4]);
}

/* Returns the register's value, and in *mask the bits that take a one. */
static uint32_t probe_bar(struct pci_device *pci, unsigned int offset, uint32_t *mask)
{
	uint32_t value = pci_config_read(pci, offset, 4);

	pci_config_write(pci, offset, 4, UINT32_MAX);
	*mask = pci_config_read(pci, offset, 4);
	pci_config_write(pci, offset, 4, value);
	return value;
}

int pci_map_bar(struct pci_device *pci, unsigned int index, struct pci_bar *bar)
{
	unsigned int offset = PCI_BAR0 + 4 * index;
	uint32_t low_mask, high_mask = 0;
	/* While it is sized, the BAR points at addresses that are not its own. */
	uint16_t command = change_command(pci, PCI_COMMAND_MEMORY, 0);
	uint64_t value = probe_bar(pci, offset, &low_mask);

	if ((value & (BAR_IS_IO | BAR_IS_64_BIT)) == BAR_IS_64_BIT)
		value |= (uint64_t)probe_bar(pci, offset + 4, &high_mask) << 32;
	pci_config_write(pci, PCI_COMMAND, 2, command);

	uint64_t mask = ((uint64_t)high_mask << 32 | low_mask) & ~BAR_FLAGS;

	*bar = (struct pci_bar){ .bus_address = value & ~BAR_FLAGS, .size = mask & -mask };
	if (value & BAR_IS_IO || !bar->size)
		return error_set(-ENODEV, "%s: the card has no memory BAR %u.", pci->dev.name,
				 index);
	if (!bar->bus_address)
		return error_set(
			-ENODEV,
			"%s: the BIOS gave BAR %u no address. Enable \"Above 4G decoding\" in "
			"its setup, or try another slot.",
			pci->dev.name, index);
	return platform_mmio_map(pci, index, bar->bus_address, bar->size, &bar->regs);
}
