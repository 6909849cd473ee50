/* Network devices: what lies between IPoIB and the IP stack. */
#pragma once

#include <ipxe/ipv4.h>
#include <ipxe/settings.h>
#include <ipxe/task.h>

struct dhcp_state;
struct device;

/* RFC 4391 section 9.1.1: a byte of flags, the queue pair number, and the GID. */
struct link_address {
	uint8_t bytes[20];
};

enum {
	ETHERTYPE_IPV4 = 0x0800,
	ETHERTYPE_ARP = 0x0806,
};

enum netdev_drop {
	DROP_MALFORMED,
	DROP_CHECKSUM,
	DROP_UNKNOWN_PROTOCOL,
	DROP_NOT_FOR_US,
	DROP_NO_LISTENER,
	DROP_QUEUE_FULL,
	DROP_FRAGMENT,	   /* the rest of its datagram never came */
	DROP_DHCP_IGNORED, /* an answer to us that we could not use */
	DROP_RX_ERROR,	   /* the card reported it */
	DROP_TX_ERROR,
	DROP_TX_FULL,
	DROP_LINK_DOWN,
	DROP_NO_PATH,
	DROP_NO_ARP_REPLY,
	DROP_REASONS
};

struct netdev_counters {
	uint64_t rx_packets, rx_bytes, tx_packets, tx_bytes;
	uint64_t drops[DROP_REASONS];
};

/* Lent from the receive ring, for the length of one call. */
struct netdev_packet {
	uint16_t ethertype;
	struct span bytes;		 /* what follows the IPoIB header */
	const struct link_address *from; /* NULL if the link layer does not know */
	bool multicast;			 /* it came through a group, broadcast included */
	bool checksum_verified;		 /* the card checked the TCP or UDP checksum */
	uint32_t ring_slots;		 /* how many packets the ring that it came from can hold */
};

struct netdev_ops {
	/* May wait for the card, but not for the link. A failure leaves nothing behind. */
	int (*open)(struct netdev *device);
	void (*close)(struct netdev *device);
	/* Stores the sentence that says why the link is not up, and returns its code. */
	int (*explain_link)(struct netdev *device);
	/*
	 * Copies `head` and then `body`, together at most device->mtu bytes, into a preallocated
	 * buffer. Never waits: a packet that needs a path is held. It counts its own drops.
	 */
	int (*transmit)(struct netdev *device, const struct link_address *to, uint16_t ethertype,
			struct span head, struct span body);
	/* The largest IP packet that `peer` may send us. NULL if that is always device->mtu. */
	uint32_t (*receive_mtu)(struct netdev *device, const struct link_address *peer);
};

struct netdev {
	/* The link layer fills these before netdev_register, and zeroes the rest. */
	const struct netdev_ops *ops;
	struct device *parent; /* may be NULL */
	unsigned int port;     /* of the card, from 1 */
	uint8_t guid[8];
	uint8_t factory_mac[6]; /* the port's Ethernet address, if the card has one */

	/* It keeps these right while the link is up. */
	struct link_address address, broadcast;
	uint32_t mtu;	   /* of datagrams, without the IPoIB header */
	uint32_t rx_slots; /* how many of them the receive ring holds */

	/*
	 * Set by an Ethernet face. It sees each packet first, and returns true to keep it from our
	 * own stack. It runs in a poller.
	 */
	bool (*divert)(struct netdev *device, const struct netdev_packet *packet);
	void *divert_data;

	/* The rest is for others to read only. */
	struct list link;
	char name[8];	/* "net0" */
	uint8_t mac[6]; /* from the GUID at first, then the chaddr that won the lease */
	bool is_open, link_up;
	bool changing;		/* a task is opening or closing it */
	struct event changed;	/* is_open or link_up */
	unsigned int opened_at; /* higher is later */
	struct netdev_counters counters;
	struct ipv4_config ipv4;
	struct dhcp_state *dhcp;    /* NULL until DHCP has run; see dhcp.h */
	struct setting_scope scope; /* "net0" */
};

/* In the order of their names, which have no gaps. */
extern struct list netdevs;

/* For the link layer. Devices are kept in the order of their parents and port until one boots. */
void netdev_register(struct netdev *device);
void netdev_unregister(struct netdev *device); /* closes it first */
/* Up means that packets can flow: the port is active and the broadcast group is joined. */
void netdev_set_link(struct netdev *device, bool up);
/* From a poller. The stack may transmit from inside both. Each run of packets ends with a call. */
void netdev_receive(struct netdev *device, const struct netdev_packet *packet);
void netdev_receive_done(struct netdev *device);
/*
 * The room of a reader that waits, or 0. What a run of packets brings beyond it is copied twice, so
 * a device does well to end the run there.
 */
extern size_t netdev_bytes_wanted;

static inline void netdev_drop(struct netdev *device, enum netdev_drop reason)
{
	device->counters.drops[reason]++;
}

const char *netdev_drop_name(enum netdev_drop reason);

/* Opening an open device, or closing a closed one, does nothing. Addresses outlast a close. */
int netdev_open(struct netdev *device);
void netdev_close(struct netdev *device);
/* Opens it if need be. When time runs out, the link layer's sentence says what is missing. */
int netdev_wait_link(struct netdev *device, deadline_t deadline);
/* Never waits. */
int netdev_transmit(struct netdev *device, const struct link_address *to, uint16_t ethertype,
		    struct span head, struct span body);

/* "net1", or "netX" for the last opened. NULL, with a sentence stored for -ENODEV. */
struct netdev *netdev_find(const char *name);
struct netdev *netdev_last_opened(void); /* of those still open; or NULL */
/* Renames it net0, and makes it the last opened. The others keep their order. */
void netdev_make_first(struct netdev *device);

/* GUID bytes 0, 1, 2, 5, 6 and 7. */
void netdev_mac_of_guid(const uint8_t guid[8], uint8_t mac[6]);

/* For layers that keep something for each device. None may wait. */
enum netdev_change {
	NETDEV_LINK_UP,
	NETDEV_CLOSED,
	NETDEV_REMOVED,
};

struct netdev_watcher {
	void (*changed)(struct netdev *device, enum netdev_change change);
};
TABLE_DECLARE(netdev_watchers, const struct netdev_watcher);
