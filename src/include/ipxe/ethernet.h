/*
 * The Ethernet link type, as a driver of frames sees it. The driver moves whole frames without
 * their FCS, and may pass on every frame on the wire. Addresses, VLANs, padding, spanning tree and
 * LACP are done above it. Nothing here yields, in either direction.
 */
#pragma once

#include <ipxe/netdev.h>

#define ETHERNET_ADDRESS_BYTES MAC_BYTES
#define ETHERNET_HEADER_BYTES 14
#define ETHERNET_TAG_BYTES 4
#define ETHERNET_FRAME_LEAST 60
#define ETHERNET_MTU 1500

struct ethernet_port;

struct ethernet_ops {
	/* For the first of the port's interfaces to open. A failure leaves nothing behind. */
	int (*open)(struct ethernet_port *port);
	void (*close)(struct ethernet_port *port);
	/* Room for a tagged frame of port->largest_mtu, or NULL while the send queue is full. */
	uint8_t *(*send_buffer)(struct ethernet_port *port);
	int (*send)(struct ethernet_port *port, size_t len); /* the start of that buffer */
	/* A poller, while the port is open. Reports frames and the carrier. */
	bool (*poll)(struct ethernet_port *port);
};

struct ethernet_port {
	/* The driver fills these before ethernet_register, and zeroes the rest. */
	const struct ethernet_ops *ops;
	struct device *parent;
	unsigned int number; /* on the card, from 1 */
	uint8_t mac[MAC_BYTES];
	struct short_text card; /* for `diagnose`: "ConnectX-3, firmware 2.42.5000" */
	uint32_t largest_mtu;	/* at least ETHERNET_MTU */
	bool lacks_tag_room;	/* a VLAN tag then comes out of the MTU */
	bool named_last;	/* see struct netdev */
	bool hears_any_address; /* so that a script may give it another MAC */

	/* It may change these later. */
	uint32_t rx_slots; /* frames that it can hold for us; known when `open` returns */
	const char *fault; /* completes "the card ...", while that cannot work */

	struct netdev *netdev; /* kept by the link type: the port's own interface */
};

/* Lent for the length of one call. */
struct ethernet_frame {
	struct span bytes;
	bool was_tagged;	/* the card took its 802.1Q tag out */
	uint16_t tag;		/* that tag's priority and VLAN id */
	bool checksum_verified; /* by the card: of IPv4, and of TCP or UDP */
};

int ethernet_register(struct ethernet_port *port);
void ethernet_unregister(struct ethernet_port *port); /* closes it first */

/* While the port is open. It has no carrier at first. `mbps` is 0 if the driver cannot tell. */
void ethernet_set_carrier(struct ethernet_port *port, bool present, unsigned int mbps);
/* From `poll`. Frames may be sent from inside both. Each run of frames ends with the second. */
void ethernet_receive(struct ethernet_port *port, const struct ethernet_frame *received);
void ethernet_receive_done(struct ethernet_port *port);
/* The room of a reader that waits on any interface of the port, or 0: see struct netdev. */
size_t ethernet_reader_room(const struct ethernet_port *port);
