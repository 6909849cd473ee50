/* The PCI vendors of InfiniBand cards. */
#pragma once

#define PCI_VENDOR_MELLANOX 0x15b3
#define PCI_VENDOR_TOPSPIN 0x1867 /* sold Mellanox's InfiniHost chips under its own id */

/* From ConnectX-4 on, each port is a PCI function, whose protocol is stored in the card. */
#define MELLANOX_ETHERNET_FUNCTION                                                   \
	"this port is set to Ethernet, and is left alone. To boot over InfiniBand, " \
	"set LINK_TYPE_P1 or LINK_TYPE_P2 to IB with mstconfig, if the card allows it."
