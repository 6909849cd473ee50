/* Writes DHCP requests, with the options by which servers recognise iPXE. */
#include <ipxe/cpu.h>
#include <ipxe/dhcp.h>
#include <ipxe/pci.h>
#include <ipxe/platform.h>
#include <ipxe/string.h>
#include <ipxe/version.h>

#include "message.h"

#define BOOTP_BROADCAST 0x8000
#define BOOTP_MIN_BYTES 300 /* relays may drop anything shorter (RFC 1542 section 2.1) */
#define MAX_REPLY_BYTES 1472
#define BUS_TYPE_PCI 1

enum {
	FEATURE_HTTP = 0x13,
	FEATURE_TFTP = 0x15,
	FEATURE_DNS = 0x17,
	FEATURE_BZIMAGE = 0x18,
	FEATURE_PXE = 0x21,
	FEATURE_EFI = 0x24,
};

/* RFC 4578 section 2.2: the interface is UNDI, with its major and minor version. */
static const uint8_t bios_interface[3] = { 1, 2, 1 }, efi_interface[3] = { 1, 3, 10 };

/* UEFI 2.10, section 24.7. Its servers know no such client under a BIOS. */
SETTING(http_boot_setting, "http-boot", SETTING_BOOLEAN, "ask as a UEFI HTTP boot client");

static const uint8_t wanted_options[] = {
	1,   3,	  6,   7,   12,	 15,  17,  26,	42,  43,  60,  66,  67,
	119, 121, 128, 129, 130, 131, 132, 133, 134, 135, 175, 203, DHCP_CATALOGUE
};

/* Each returns where the next option goes. Of a sub-option's code, the inner part is written. */
static uint8_t *put(uint8_t *at, uint16_t code, const void *value, size_t len)
{
	at[0] = code;
	at[1] = len;
	memcpy(at + 2, value, len);
	return at + 2 + len;
}

static uint8_t *put_number(uint8_t *at, uint16_t code, uint32_t number, size_t len)
{
	uint8_t bytes[4];

	store_be32(bytes, number);
	return put(at, code, bytes + sizeof(bytes) - len, len);
}

static uint8_t *put_address(uint8_t *at, uint16_t code, ipv4_t address)
{
	return address ? put_number(at, code, address, sizeof(address)) : at;
}

static uint8_t *put_ipxe_options(uint8_t *at, const struct pci_device *pci)
{
	static const uint8_t features[] = { FEATURE_HTTP, FEATURE_TFTP, FEATURE_DNS,
					    FEATURE_BZIMAGE };
	uint8_t *start = at;

	at += 2;
	if (pci) {
		uint8_t id[5] = { BUS_TYPE_PCI };

		store_be16(id + 1, pci->vendor);
		store_be16(id + 3, pci->device);
		at = put(at, IPXE_BUS_ID, id, sizeof(id));
	}
	at = put_number(
		at, IPXE_VERSION,
		IBBOOT_VERSION_MAJOR << 16 | IBBOOT_VERSION_MINOR << 8 | IBBOOT_VERSION_PATCH, 3);
	for (size_t i = 0; i < sizeof(features); i++)
		at = put_number(at, features[i], 1, 1);
	table_for_each(dhcp_features, feature)
		at = put_number(at, *feature, 1, 1);
	if (platform.kind == PLATFORM_EFI)
		at = put_number(at, FEATURE_EFI, 1, 1);
	else if (platform.has_pxe_api)
		at = put_number(at, FEATURE_PXE, 1, 1);
	start[0] = DHCP_IPXE_OPTIONS;
	start[1] = at - start - 2;
	return at;
}

static uint8_t *put_boot_item(uint8_t *at, uint16_t item)
{
	uint8_t options[7];

	*put_number(options, PXE_BOOT_ITEM, (uint32_t)item << 16, 4) = DHCP_END; /* layer 0 */
	return put(at, DHCP_VENDOR_OPTIONS, options, sizeof(options));
}

static uint8_t *put_client_description(uint8_t *at, const char *user_class)
{
	bool is_efi = platform.kind == PLATFORM_EFI;
	bool by_http = is_efi && setting_boolean(NULL, &http_boot_setting, false);
	const uint8_t *interface = is_efi ? efi_interface : bios_interface;
	uint16_t architecture = by_http ? CPU_DHCP_ARCH_EFI_HTTP : platform.dhcp_architecture;
	char class[sizeof("HTTPClient:Arch:00000:UNDI:002001")];
	uint8_t uuid[17] = {};

	format(class, sizeof(class), "%sClient:Arch:%05u:UNDI:%03u%03u", by_http ? "HTTP" : "PXE",
	       architecture, interface[1], interface[2]);
	at = put_number(at, DHCP_MAX_MESSAGE_SIZE, MAX_REPLY_BYTES, 2);
	at = put(at, DHCP_PARAMETER_LIST, wanted_options, sizeof(wanted_options));
	at = put(at, DHCP_VENDOR_CLASS, class, strlen(class));
	at = put_number(at, DHCP_CLIENT_ARCH, architecture, 2);
	at = put(at, DHCP_CLIENT_INTERFACE, interface, sizeof(bios_interface));
	/* Bare, with no RFC 3004 length before it: that is what servers compare with. */
	at = put(at, DHCP_USER_CLASS, user_class, strnlen(user_class, DHCP_USER_CLASS_BYTES - 1));
	if (smbios_uuid_for_dhcp(uuid + 1))
		at = put(at, DHCP_CLIENT_UUID, uuid, sizeof(uuid));
	return at;
}

struct span dhcp_build(const struct netdev *device, const struct dhcp_request *request,
		       uint8_t buffer[DHCP_REQUEST_BYTES])
{
	bool wants_broadcast = (device->type->dhcp_needs_broadcast || device->is_disguised) &&
			       !request->own_address;
	struct dhcp_identity_bytes identity;
	struct bootp_header header = {
		.op = BOOTP_REQUEST,
		.xid = cpu_to_be32(request->xid),
		.secs = cpu_to_be16(request->seconds),
		.flags = cpu_to_be16(wants_broadcast ? BOOTP_BROADCAST : 0),
		.ciaddr = cpu_to_be32(request->own_address),
	};
	uint8_t *at = buffer + sizeof(header);

	dhcp_identity_of(device, request->identity, &identity);
	header.htype = identity.htype;
	header.hlen = identity.hlen;
	memcpy(header.chaddr, identity.mac, identity.hlen);
	memset(buffer, 0, DHCP_REQUEST_BYTES);
	memcpy(buffer, &header, sizeof(header));
	store_be32(at, DHCP_COOKIE);

	at = put_number(at + 4, DHCP_MESSAGE_TYPE, request->type, 1);
	at = put(at, DHCP_CLIENT_ID, identity.client_id, identity.client_id_len);
	at = put_address(at, DHCP_REQUESTED_ADDRESS, request->wanted_address);
	at = put_address(at, DHCP_SERVER_ID, request->server);
	at = put_client_description(at, request->user_class);
	at = put_ipxe_options(at, pci_of(device->parent));
	if (request->boot_item)
		at = put_boot_item(at, request->boot_item);
	*at++ = DHCP_END;
	return span_of(buffer, MAX(at - buffer, BOOTP_MIN_BYTES));
}
