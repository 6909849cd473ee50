/* The link type, and how a port is named to a DHCP server and to Linux. */
#include <ipxe/dhcp.h>
#include <ipxe/memory.h>
#include <ipxe/string.h>

#include "interface.h"

#define HTYPE_ETHERNET 1

static unsigned int only_identity(struct netdev *device)
{
	(void)device;
	return 1 << DHCP_IDENTITY_DEFAULT;
}

/* The client id is that of RFC 2132 section 9.14, which servers take for the same as chaddr. */
static void identity_of(const struct netdev *device, unsigned int identity,
			struct dhcp_identity_bytes *bytes)
{
	(void)identity;
	*bytes = (struct dhcp_identity_bytes){ .name = "default",
					       .htype = HTYPE_ETHERNET,
					       .hlen = MAC_BYTES,
					       .client_id_len = 1 + MAC_BYTES,
					       .client_id = { HTYPE_ETHERNET } };
	memcpy(bytes->mac, device->address.bytes, MAC_BYTES);
	memcpy(bytes->client_id + 1, device->address.bytes, MAC_BYTES);
}

const struct link_type ethernet_link_type = {
	.name = "Ethernet",
	.script_name = "Ethernet",
	.network = "Ethernet network",
	.segment = "VLAN",
	.hwaddr_name = "MAC",
	.address_len = MAC_BYTES,
	.hwaddr_len = MAC_BYTES,
	.arp_hardware = HTYPE_ETHERNET,
	.dhcp_identities = only_identity,
	.dhcp_identity = identity_of,
	.linux_prefix = "",
	.is_second_choice = true,
};
TABLE_ENTRY(link_types, ethernet_link_type);

/* A VLAN's interface has the same address as its port, but no device of its own. */
char *interface_linux_rules(struct netdev *device, const char *name)
{
	return mem_format("SUBSYSTEM==\"net\", ACTION==\"add\", DRIVERS==\"?*\", "
			  "ATTR{address}==\"%s\", NAME=\"%s\"\n",
			  hex_text(device->hwaddr, MAC_BYTES, ':').text, name);
}
