/* The PCI vendors of InfiniBand cards. */
#pragma once

#define PCI_VENDOR_MELLANOX 0x15b3
#define PCI_VENDOR_TOPSPIN 0x1867 /* sold Mellanox's InfiniHost chips under its own id */
