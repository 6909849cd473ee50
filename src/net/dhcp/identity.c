/* The names under which a node may be registered. docs/dhcp.md lists them. */
#include <ipxe/net_settings.h>
#include <ipxe/string.h>

#include "client.h"

#define HTYPE_ETHERNET 1
#define HTYPE_INFINIBAND 32
#define MAC_BYTES 6
#define LOCALLY_ADMINISTERED 0x02

enum mac_format {
	MAC_AUTO,
	MAC_GUID,
	MAC_FLEXBOOT,
	MAC_FIRST_BYTE_00,
	MAC_FIRST_BYTE_02,
	MAC_FACTORY,
};

enum client_id_format {
	ID_MELLANOX,
	ID_MAC,
	ID_GUID,
};

SETTING(dhcp_identity_setting, "dhcp-identity", SETTING_STRING, "how DHCP names this node",
	.choices = "auto|default|flexboot|ipxe|ipxe-factory|rfc4390");
SETTING(mac_format_setting, "mac-format", SETTING_STRING, "how the MAC is derived",
	.choices = "auto|guid|flexboot|00|02|factory");

static const struct identity_format {
	char name[13];
	uint8_t htype, hlen;
	uint8_t mac;	   /* enum mac_format */
	uint8_t client_id; /* enum client_id_format */
} formats[DHCP_IDENTITIES] = {
	[DHCP_IDENTITY_DEFAULT] = { "default", HTYPE_ETHERNET, MAC_BYTES, MAC_GUID, ID_MELLANOX },
	[DHCP_IDENTITY_FLEXBOOT] = { "flexboot", HTYPE_INFINIBAND, MAC_BYTES, MAC_FLEXBOOT,
				     ID_MELLANOX },
	[DHCP_IDENTITY_IPXE] = { "ipxe", HTYPE_ETHERNET, MAC_BYTES, MAC_GUID, ID_MAC },
	[DHCP_IDENTITY_IPXE_FACTORY] = { "ipxe-factory", HTYPE_ETHERNET, MAC_BYTES, MAC_FACTORY,
					 ID_MAC },
	[DHCP_IDENTITY_RFC4390] = { "rfc4390", HTYPE_INFINIBAND, 0, MAC_GUID, ID_GUID },
};

/* RFC 4361: type 255, an IAID of 0, and a DUID of type 2 under Mellanox's OUI. The GUID follows. */
static const uint8_t mellanox_id_prefix[12] = { 0xff, 0, 0, 0, 0, 0, 2, 0, 0, 0x02, 0xc9, 0 };

static void derive_mac(const struct netdev *device, enum mac_format format, uint8_t *mac)
{
	static const uint8_t none[MAC_BYTES], mellanox_oui[] = { 0x00, 0x02, 0xc9 };

	netdev_mac_of_guid(device->guid, mac);
	if (format == MAC_FACTORY && memcmp(device->factory_mac, none, MAC_BYTES) != 0)
		memcpy(mac, device->factory_mac, MAC_BYTES);
	else if (format == MAC_FIRST_BYTE_00)
		mac[0] = 0;
	else if (format == MAC_FIRST_BYTE_02 ||
		 (format == MAC_FLEXBOOT && !memcmp(mac, mellanox_oui, sizeof(mellanox_oui)) &&
		  device->guid[3] != 0x02))
		mac[0] = LOCALLY_ADMINISTERED;
}

void dhcp_identity_of(const struct netdev *device, enum dhcp_identity identity,
		      struct dhcp_identity_bytes *bytes)
{
	struct setting_scope *scope = (struct setting_scope *)&device->scope;
	enum mac_format chosen = setting_choice(scope, &mac_format_setting);
	const struct identity_format *format = &formats[identity];
	struct span prefix = span_of(&format->htype, 1);
	struct span rest = span_of(device->guid, sizeof(device->guid));
	struct setting_value mac;

	*bytes = (struct dhcp_identity_bytes){ .name = format->name,
					       .htype = format->htype,
					       .hlen = format->hlen };
	/* Unless a script has stored one, the setting is the device's own field. */
	if (setting_fetch(scope, &mac_setting, &mac) && mac.bytes.data != device->mac &&
	    mac.bytes.len == MAC_BYTES)
		memcpy(bytes->mac, mac.bytes.data, MAC_BYTES);
	else
		derive_mac(device, chosen == MAC_AUTO ? format->mac : chosen, bytes->mac);

	if (format->client_id == ID_MELLANOX)
		prefix = span_of(mellanox_id_prefix, sizeof(mellanox_id_prefix));
	else if (format->client_id == ID_MAC)
		rest = span_of(bytes->mac, MAC_BYTES);
	memcpy(bytes->client_id, prefix.data, prefix.len);
	memcpy(bytes->client_id + prefix.len, rest.data, rest.len);
	bytes->client_id_len = prefix.len + rest.len;
}

unsigned int dhcp_identities_to_try(struct netdev *device)
{
	unsigned int pinned = setting_choice(&device->scope, &dhcp_identity_setting);
	unsigned int all = (1 << DHCP_IDENTITIES) - 1;
	struct dhcp_identity_bytes derived, factory;

	if (pinned)
		return 1 << (pinned - 1);
	dhcp_identity_of(device, DHCP_IDENTITY_IPXE, &derived);
	dhcp_identity_of(device, DHCP_IDENTITY_IPXE_FACTORY, &factory);
	return memcmp(derived.mac, factory.mac, MAC_BYTES)
		       ? all
		       : all & ~(1 << DHCP_IDENTITY_IPXE_FACTORY);
}

enum dhcp_identity dhcp_identity_in_use(struct netdev *device)
{
	if (device->dhcp && device->dhcp->ack.len)
		return device->dhcp->identity;
	return __builtin_ctz(dhcp_identities_to_try(device));
}
