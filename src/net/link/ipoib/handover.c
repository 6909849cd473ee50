/* What a later user of the port, be it ourselves or Linux, must know to reach the same network. */
#include <ipxe/dhcp.h>
#include <ipxe/memory.h>

#include "interface.h"

void ipoib_pin_choices(struct netdev *device)
{
	char pkey[sizeof("0xffff")];

	if (device->dhcp && device->dhcp->bound) {
		struct dhcp_identity_bytes identity;

		dhcp_identity_of(device, device->dhcp->identity, &identity);
		settings_set("dhcp-identity", identity.name);
	}
	format(pkey, sizeof(pkey), "%#x", ipoib_of(device)->pkey);
	if (ipoib_of(device)->pkey)
		settings_set("pkey", pkey);
}

/*
 * No kernel argument can name an IPoIB port: dracut's ifname= takes its address, but matches only
 * Ethernet. A udev rule knows the port by the GUID at the end of its address. Linux starts on the
 * first P_Key, and needs a child interface for any other.
 */
char *ipoib_linux_rules(struct netdev *device, const char *name)
{
	unsigned int pkey = IB_PKEY_FULL | (ipoib_of(device)->pkey ?: UINT16_MAX);

	return mem_format("SUBSYSTEM==\"infiniband\", RUN{builtin}+=\"kmod load ib_ipoib\"\n"
			  "SUBSYSTEM!=\"net\", GOTO=\"end\"\nACTION!=\"add\", GOTO=\"end\"\n"
			  "ATTR{address}!=\"*:%s\", GOTO=\"end\"\n"
			  "ATTR{pkey}==\"%#x\", NAME=\"%s\", GOTO=\"end\"\n"
			  "ATTR{create_child}=\"%#x\"\nLABEL=\"end\"\n",
			  hex_text(device->hwaddr, GUID_BYTES, ':').text, pkey, name, pkey);
}
