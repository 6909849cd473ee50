/* The cards that have no InfiniBand at all. */
#include "../hermon.h"

static const struct pci_id ethernet_only_ids[] = {
	{ PCI_VENDOR_MELLANOX, 0x6368, "ConnectX EN", HERMON_ETHERNET_ONLY },
	{ PCI_VENDOR_MELLANOX, 0x6372, "ConnectX EN", HERMON_ETHERNET_ONLY },
	{ PCI_VENDOR_MELLANOX, 0x6750, "ConnectX EN", HERMON_ETHERNET_ONLY },
	{ PCI_VENDOR_MELLANOX, 0x675a, "ConnectX EN", HERMON_ETHERNET_ONLY },
	{ PCI_VENDOR_MELLANOX, 0x6764, "ConnectX EN", HERMON_ETHERNET_ONLY },
	{ PCI_VENDOR_MELLANOX, 0x676e, "ConnectX-2 EN", HERMON_ETHERNET_ONLY },
};

static const struct pci_driver ethernet_only_driver = {
	.name = "hermon",
	.ids = ethernet_only_ids,
	.id_count = ARRAY_SIZE(ethernet_only_ids),
	.start = hermon_start,
	.remove = mlx_remove,
	.halt = mlx_halt,
};
TABLE_ENTRY(pci_drivers, ethernet_only_driver);
