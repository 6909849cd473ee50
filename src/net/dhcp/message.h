/* DHCP messages (RFC 2131 and RFC 2132), with the PXE 2.1 and iPXE options. */
#pragma once

#include <ipxe/dhcp.h>
#include <ipxe/endian.h>

#define DHCP_SERVER_PORT 67
#define DHCP_CLIENT_PORT 68
#define PXE_SERVER_PORT 4011
#define DHCP_COOKIE 0x63825363
#define DHCP_REQUEST_BYTES 1024	       /* more than we ever send */
#define DHCP_REPLY_MAX_BYTES (5 * KIB) /* more than we ask for, or any link carries whole */
#define DHCP_USER_CLASS_BYTES 256

enum {
	BOOTP_REQUEST = 1,
	BOOTP_REPLY = 2,
};

enum dhcp_type {
	DHCP_BOOTP, /* a reply with no type */
	DHCP_DISCOVER,
	DHCP_OFFER,
	DHCP_REQUEST,
	DHCP_ACK = 5,
	DHCP_NAK,
};

/* An option inside another is written as settings write it. */
enum dhcp_code {
	DHCP_PAD = 0,
	DHCP_VENDOR_OPTIONS = 43,
	DHCP_REQUESTED_ADDRESS = 50,
	DHCP_LEASE_TIME = 51,
	DHCP_OVERLOAD = 52,
	DHCP_MESSAGE_TYPE = 53,
	DHCP_SERVER_ID = 54,
	DHCP_PARAMETER_LIST = 55,
	DHCP_MESSAGE_TEXT = 56,
	DHCP_MAX_MESSAGE_SIZE = 57,
	DHCP_RENEWAL_TIME = 58,
	DHCP_REBINDING_TIME = 59,
	DHCP_VENDOR_CLASS = 60,
	DHCP_CLIENT_ID = 61,
	DHCP_TFTP_SERVER = 66,
	DHCP_BOOT_FILE = 67,
	DHCP_USER_CLASS = 77,
	DHCP_CLIENT_ARCH = 93,
	DHCP_CLIENT_INTERFACE = 94,
	DHCP_CLIENT_UUID = 97,
	DHCP_IPXE_OPTIONS = 175,
	DHCP_END = 255,
	PXE_BOOT_SERVERS = SETTING_SUBOPTION(DHCP_VENDOR_OPTIONS, 8),
	PXE_BOOT_MENU = SETTING_SUBOPTION(DHCP_VENDOR_OPTIONS, 9),
	PXE_BOOT_ITEM = SETTING_SUBOPTION(DHCP_VENDOR_OPTIONS, 71),
	IPXE_PRIORITY = SETTING_SUBOPTION(DHCP_IPXE_OPTIONS, 1),
	IPXE_NO_PROXY_WAIT = SETTING_SUBOPTION(DHCP_IPXE_OPTIONS, 176),
	IPXE_BUS_ID = SETTING_SUBOPTION(DHCP_IPXE_OPTIONS, 177),
	IPXE_VERSION = SETTING_SUBOPTION(DHCP_IPXE_OPTIONS, 235),
};

struct bootp_header {
	uint8_t op, htype, hlen, hops;
	be32 xid;
	be16 secs, flags;
	be32 ciaddr, yiaddr, siaddr, giaddr;
	uint8_t chaddr[16], sname[64], file[128];
};

/* A fixed field of a message that has passed dhcp_is_reply. */
#define BOOTP_FIELD(message, field) ((message).data + offsetof(struct bootp_header, field))

/* True if it holds a whole header, and options of which none is cut off. */
bool dhcp_is_reply(struct span message);
/*
 * The value of an option; its data is NULL if there is none. It points into the message, or for an
 * option in several parts into a buffer that the next such option takes over.
 */
struct span dhcp_find(struct span message, uint16_t code);
/* The first four bytes, or all if there are fewer, as a big-endian number; 0 if there is none. */
uint32_t dhcp_number(struct span message, uint16_t code);
struct span dhcp_text(struct span value); /* up to the first NUL */
struct span dhcp_boot_file(struct span message);
ipv4_t dhcp_next_server(struct span message);
bool dhcp_is_for_pxe(struct span message);
/*
 * The type of the first entry in the PXE boot menu; 0 if there is none or it is the local disk.
 * Sets *server if the message lists one for that type.
 */
uint16_t dhcp_default_boot_item(struct span message, ipv4_t *server);

struct dhcp_request {
	enum dhcp_type type;
	enum dhcp_identity identity;
	uint32_t xid;
	uint16_t seconds;
	const char *user_class;
	/* Each is left out if it is 0. */
	ipv4_t own_address, wanted_address, server;
	uint16_t boot_item;
};

struct span dhcp_build(const struct netdev *device, const struct dhcp_request *request,
		       uint8_t buffer[DHCP_REQUEST_BYTES]);
