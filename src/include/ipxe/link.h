/* Link types: all that the layers above may know of how a kind of network differs from another. */
#pragma once

#include <ipxe/format.h>
#include <ipxe/table.h>

#define MAC_BYTES 6
#define HWADDR_MAX_BYTES 8

struct dhcp_identity_bytes;
struct netdev;

/* Bytes beyond the link type's address_len are zero. */
struct link_address {
	uint8_t bytes[20];
};

/* How far a link has come, in rising order. */
enum link_stage {
	LINK_UNUSABLE,
	LINK_CARD_FAILED,
	LINK_NO_CABLE,
	LINK_TRAINING, /* there is a cable, and the link may be up in a moment */
	LINK_CABLED,   /* from here on, a link type numbers steps of its own */
	LINK_UP = 100,
};

struct link_type {
	/* Words for messages. */
	const char *name;	 /* of the technology, as its makers spell it */
	const char *network;	 /* what a DHCP server listens on */
	const char *segment;	 /* what neighbours must share, such as "VLAN" */
	const char *hwaddr_name; /* such as "MAC" */

	const char *script_name; /* iPXE's ${linktype} */
	uint8_t address_len;
	/* The permanent name of a port. A link address ends with it, whatever else may change. */
	uint8_t hwaddr_len;
	uint16_t arp_hardware;
	/*
	 * Six bytes that stand for a port with this hwaddr, to a program that expects Ethernet.
	 * Not needed where devices have `transmit_frame`.
	 */
	void (*mac_of_peer)(const uint8_t *hwaddr, uint8_t mac[MAC_BYTES]);

	/* The ways in which a port can name itself. Lower numbers are tried first. */
	unsigned int (*dhcp_identities)(
		struct netdev *device); /* a bit for each that may be used */
	void (*dhcp_identity)(const struct netdev *device, unsigned int identity,
			      struct dhcp_identity_bytes *bytes);
	bool dhcp_needs_broadcast; /* a server cannot work out our link address from chaddr */

	const char *linux_prefix; /* with which the name of such an interface must start */
	/* Often a node's management network, so it comes after the others unless the user asks. */
	bool is_second_choice;
};
TABLE_DECLARE(link_types, const struct link_type);

/* Whether a port has this link type, or there is no port yet to tell. */
bool link_type_is_present(const struct link_type *type);
/* The names of those, joined by "or". */
struct short_text link_type_names(void);

/* Tells of a step towards a link that has gone well. */
typedef void link_step_fn(const char *step, const char *pattern, ...) PRINTF_LIKE(2, 3);
