/* Names the Mellanox cards that no driver takes, so that their owners are not left guessing. */
#include <ipxe/feature.h>
#include <ipxe/format.h>
#include <ipxe/pci.h>
#include "../vendors.h"

#define PCI_CLASS_MEMORY 0x05

static const char virtual_function[] = "virtual function";

/* Ranges of device ids. */
static const struct {
	uint16_t first, last;
	const char *name;
} known[] = {
	{ 0x1002, 0x1002, "ConnectX-2 virtual function" },
	{ 0x1004, 0x1004, "ConnectX-3 virtual function" },
	{ 0x1012, 0x1012, virtual_function },
	{ 0x1014, 0x1014, virtual_function },
	{ 0x1015, 0x1015, "ConnectX-4 Lx (Ethernet only)" },
	{ 0x1016, 0x1016, virtual_function },
	{ 0x1018, 0x1018, virtual_function },
	{ 0x101a, 0x101a, virtual_function },
	{ 0x101c, 0x101c, virtual_function },
	{ 0x101d, 0x101d, "ConnectX-6 Dx (Ethernet only)" },
	{ 0x101e, 0x101e, virtual_function },
	{ 0x101f, 0x101f, "ConnectX-6 Lx (Ethernet only)" },
	{ 0xa2d2, 0xa2df, "BlueField" },
};

static const char *name_of(const struct pci_device *pci)
{
	for (size_t i = 0; i < ARRAY_SIZE(known); i++)
		if (pci->device >= known[i].first && pci->device <= known[i].last)
			return known[i].name;
	return "card";
}

static int name_card(struct pci_device *pci)
{
	char id[sizeof("15b3:673c")];

	format(id, sizeof(id), "%04x:%04x", pci->vendor, pci->device);
	/* A card whose flash holds no firmware shows up as a memory controller. */
	if (pci->class_code >> 16 == PCI_CLASS_MEMORY)
		return error_set(-ENODEV,
				 "%s: this Mellanox card (%s) is in flash recovery mode. "
				 "Burn its firmware with mstflint.",
				 pci->dev.name, id);

	const struct pci_driver *driver;
	const struct pci_id *known_id = pci_match(pci->vendor, pci->device, 0, &driver);

	/* A driver knows the id, so it was the class that it turned down. */
	if (known_id)
		return error_set(-ENODEV, "%s (%s): " MELLANOX_ETHERNET_FUNCTION, pci->dev.name,
				 known_id->name);

	int rc = feature_explain_absence("card", span_of_string(id));

	if (rc)
		return error_prefix(rc, "%s (%s)", pci->dev.name, id);
	return error_set(-ENODEV,
			 "%s: this Mellanox %s (%s) is not supported. ibboot drives "
			 "InfiniBand cards from InfiniHost to ConnectX-8; for others, use the "
			 "card's own boot ROM.",
			 pci->dev.name, name_of(pci), id);
}

static const struct pci_id any_card[] = {
	{ PCI_VENDOR_MELLANOX, PCI_ANY_DEVICE, "Mellanox", 0 },
	{ PCI_VENDOR_TOPSPIN, PCI_ANY_DEVICE, "Topspin", 0 },
};

/* It never starts, so it has nothing to remove or halt. */
static const struct pci_driver unsupported_driver = {
	.name = "unsupported",
	.ids = any_card,
	.id_count = ARRAY_SIZE(any_card),
	.start = name_card,
};
TABLE_ENTRY(pci_drivers, unsupported_driver);
