/* The link type, with the names under which a port may be registered. docs/dhcp.md lists them. */
#include <ipxe/dhcp.h>
#include <ipxe/ipoib.h>
#include <ipxe/string.h>

#define HTYPE_ETHERNET 1
#define HTYPE_INFINIBAND 32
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
	ID_BARE_GUID,
};

SETTING(dhcp_identity_setting, "dhcp-identity", SETTING_STRING, "how DHCP names this node",
	.choices = "auto|default|flexboot|ipxe|ipxe-factory|rfc4390|guid");
SETTING(mac_format_setting, "mac-format", SETTING_STRING, "how the MAC is derived",
	.choices = "auto|guid|flexboot|00|02|factory");

static const struct identity_format {
	char name[13];
	uint8_t htype, hlen;
	uint8_t mac;	   /* enum mac_format */
	uint8_t client_id; /* enum client_id_format */
} formats[IPOIB_IDENTITIES] = {
	[IPOIB_IDENTITY_DEFAULT] = { "default", HTYPE_ETHERNET, MAC_BYTES, MAC_GUID, ID_MELLANOX },
	[IPOIB_IDENTITY_FLEXBOOT] = { "flexboot", HTYPE_INFINIBAND, MAC_BYTES, MAC_FLEXBOOT,
				      ID_MELLANOX },
	[IPOIB_IDENTITY_IPXE] = { "ipxe", HTYPE_ETHERNET, MAC_BYTES, MAC_GUID, ID_MAC },
	[IPOIB_IDENTITY_IPXE_FACTORY] = { "ipxe-factory", HTYPE_ETHERNET, MAC_BYTES, MAC_FACTORY,
					  ID_MAC },
	[IPOIB_IDENTITY_RFC4390] = { "rfc4390", HTYPE_INFINIBAND, 0, MAC_GUID, ID_GUID },
	[IPOIB_IDENTITY_GUID] = { "guid", HTYPE_INFINIBAND, 0, MAC_GUID, ID_BARE_GUID },
};

_Static_assert(ARRAY_SIZE(formats) <= DHCP_IDENTITIES, "the DHCP client has room for all");

/* RFC 4361: type 255, an IAID of 0, and a DUID of type 2 under Mellanox's OUI. The GUID follows. */
static const uint8_t mellanox_id_prefix[12] = { 0xff, 0, 0, 0, 0, 0, 2, 0, 0, 0x02, 0xc9, 0 };

static void derive_mac(const struct netdev *device, enum mac_format format, uint8_t *mac)
{
	static const uint8_t none[MAC_BYTES], mellanox_oui[] = { 0x00, 0x02, 0xc9 };

	memcpy(mac, device->base_mac, MAC_BYTES);
	if (format == MAC_FACTORY && memcmp(device->factory_mac, none, MAC_BYTES) != 0)
		memcpy(mac, device->factory_mac, MAC_BYTES);
	else if (format == MAC_FIRST_BYTE_00)
		mac[0] = 0;
	else if (format == MAC_FIRST_BYTE_02 ||
		 (format == MAC_FLEXBOOT && !memcmp(mac, mellanox_oui, sizeof(mellanox_oui)) &&
		  device->hwaddr[3] != 0x02))
		mac[0] = LOCALLY_ADMINISTERED;
}

static void identity_of(const struct netdev *device, unsigned int identity,
			struct dhcp_identity_bytes *bytes)
{
	struct setting_scope *scope = (struct setting_scope *)&device->scope;
	enum mac_format chosen = setting_choice(scope, &mac_format_setting);
	const struct identity_format *format = &formats[identity];
	struct span prefix = span_of(&format->htype, 1);
	struct span rest = span_of(device->hwaddr, GUID_BYTES);

	*bytes = (struct dhcp_identity_bytes){ .name = format->name,
					       .htype = format->htype,
					       .hlen = format->hlen };
	if (!netdev_stored_mac(device, bytes->mac))
		derive_mac(device, chosen == MAC_AUTO ? format->mac : chosen, bytes->mac);

	if (format->client_id == ID_MELLANOX)
		prefix = span_of(mellanox_id_prefix, sizeof(mellanox_id_prefix));
	else if (format->client_id == ID_MAC)
		rest = span_of(bytes->mac, MAC_BYTES);
	else if (format->client_id == ID_BARE_GUID)
		prefix.len = 0;
	memcpy(bytes->client_id, prefix.data, prefix.len);
	memcpy(bytes->client_id + prefix.len, rest.data, rest.len);
	bytes->client_id_len = prefix.len + rest.len;
}

static unsigned int identities_to_try(struct netdev *device)
{
	unsigned int pinned = setting_choice(&device->scope, &dhcp_identity_setting);
	unsigned int all = (1 << IPOIB_IDENTITIES) - 1;
	struct dhcp_identity_bytes derived, factory;

	if (pinned)
		return 1 << (pinned - 1);
	identity_of(device, IPOIB_IDENTITY_IPXE, &derived);
	identity_of(device, IPOIB_IDENTITY_IPXE_FACTORY, &factory);
	return memcmp(derived.mac, factory.mac, MAC_BYTES)
		       ? all
		       : all & ~(1 << IPOIB_IDENTITY_IPXE_FACTORY);
}

/* The serial number stays readable, and the vendor's bytes are folded in before it. */
static void mac_of_peer(const uint8_t *guid, uint8_t mac[MAC_BYTES])
{
	mac[0] = LOCALLY_ADMINISTERED;
	mac[1] = guid[0] ^ guid[2] ^ guid[3];
	mac[2] = guid[1] ^ guid[4];
	memcpy(mac + 3, guid + 5, 3);
}

const struct link_type ipoib_link_type = {
	.name = "InfiniBand",
	.script_name = "IPoIB",
	.network = "IPoIB network",
	.segment = "partition",
	.hwaddr_name = "GUID",
	/* RFC 4391 section 9.1.1: a byte of flags, the queue pair number, and the GID. */
	.address_len = 20,
	.hwaddr_len = GUID_BYTES,
	.arp_hardware = HTYPE_INFINIBAND,
	.mac_of_peer = mac_of_peer,
	.dhcp_identities = identities_to_try,
	.dhcp_identity = identity_of,
	.dhcp_needs_broadcast = true, /* RFC 4390 section 2.2 */
	.linux_prefix = "ib",	      /* NetworkManager takes any other name for Ethernet */
};
TABLE_ENTRY(link_types, ipoib_link_type);

void ipoib_set_guid(struct netdev *device, const uint8_t guid[GUID_BYTES])
{
	device->type = &ipoib_link_type;
	memcpy(device->hwaddr, guid, GUID_BYTES);
	memcpy(device->base_mac, guid, 3);
	memcpy(device->base_mac + 3, guid + 5, 3);
	memcpy(device->mac, device->base_mac, MAC_BYTES);
}
