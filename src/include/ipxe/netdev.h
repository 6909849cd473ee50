/*
 * Network devices, which users know as ports: what lies between a link and the IP stack.
 *
 * How long a port may be held: it is freed when its card is stopped, with its lease, its routes
 * and its scope of settings. Only an image, a command or another program stops cards; a wait never
 * does, nor does a card that fails. So a pointer to a port is good until you run an image, try to
 * leave the machine, or return to a program on top of us. Whoever needs the port after that either
 * keeps a netdev_id and looks it up again, or has a netdev_watcher that lets go of the pointer.
 */
#pragma once

#include <ipxe/ipv4.h>
#include <ipxe/link.h>
#include <ipxe/settings.h>
#include <ipxe/task.h>

struct dhcp_state;
struct device;

enum {
	ETHERTYPE_IPV4 = 0x0800,
	ETHERTYPE_ARP = 0x0806,
};

enum netdev_drop {
	DROP_MALFORMED,
	DROP_CHECKSUM,
	DROP_UNKNOWN_PROTOCOL,
	DROP_NOT_FOR_US,
	DROP_OTHER_VLAN,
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
	struct span bytes;		 /* what follows the link's header */
	struct span frame_header;	 /* that header, if the device has `transmit_frame` */
	const struct link_address *from; /* NULL if the link layer does not know */
	bool multicast;			 /* it came through a group, broadcast included */
	bool checksum_verified;		 /* by the card: of IPv4, and of TCP or UDP */
	uint32_t ring_slots;		 /* how many packets the ring that it came from can hold */
};

struct netdev_ops {
	/* May wait for the card, but not for the link. A failure leaves nothing behind. */
	int (*open)(struct netdev *device);
	void (*close)(struct netdev *device);
	enum link_stage (*stage)(struct netdev *device);
	/* Stores the sentence that says why the link is not up, and returns its code. */
	int (*explain_link)(struct netdev *device);
	/*
	 * Copies `head` and then `body`, together at most device->mtu bytes, into a preallocated
	 * buffer. Never waits: a packet that needs a path is held. It counts its own drops.
	 */
	int (*transmit)(struct netdev *device, const struct link_address *to, uint16_t ethertype,
			struct span head, struct span body);

	/* The rest may be NULL. */

	/* As `transmit`, for a whole Ethernet frame that goes out as it is. */
	int (*transmit_frame)(struct netdev *device, struct span frame);
	/* Its IPv4 configuration, or the `mac` that a script has stored, may have changed. */
	void (*reconfigure)(struct netdev *device);
	/* Registers a device for a VLAN or a partition of this port, unless there is one. */
	int (*create_child)(struct netdev *trunk, unsigned int tag, unsigned int priority);
	void (*destroy_child)(struct netdev *child);
	/* The largest IP packet that `peer` may send us, where that can exceed device->mtu. */
	uint32_t (*receive_mtu)(struct netdev *device, const struct link_address *peer);
	/* For `diagnose`: tells of each step up to the first that fails, and gives its name or
	 * NULL. */
	const char *(*walk_link)(struct netdev *device, link_step_fn *passed);
	/* For `ifstat`: prints its lines about a link that is up. */
	void (*print_link)(struct netdev *device);
	/* May write a sentence, after a space, on why DHCP gets no answer on a link that is up. */
	void (*advise_on_silence)(struct netdev *device, char *text, size_t size);
	/* Stores what the port has chosen by itself as settings, which outlast it. It is closed. */
	void (*pin_choices)(struct netdev *device);
	/* udev rules by which Linux gives this link `name`. The caller frees them. NULL: no memory.
	 */
	char *(*linux_rules)(struct netdev *device, const char *name);
};

struct netdev {
	/* The link layer fills these before netdev_register, and zeroes the rest. */
	const struct link_type *type;
	const struct netdev_ops *ops;
	struct device *parent; /* may be NULL */
	unsigned int port;     /* of the card, from 1 */
	struct netdev *trunk;  /* of a child, which goes when its trunk does; else NULL */
	uint16_t tag;	       /* by which a child is named */
	/* After all that are not, so that support for a new kind of card renames no port. */
	bool named_last;
	bool opens_slowly; /* and stalls all else meanwhile, so it is not opened before its turn */
	bool is_disguised; /* it is InfiniBand, which another driver shows as Ethernet */
	union {
		uint8_t hwaddr[HWADDR_MAX_BYTES];
		uint8_t guid[HWADDR_MAX_BYTES];
	};
	uint8_t base_mac[MAC_BYTES];	/* six bytes for the port that never change */
	uint8_t factory_mac[MAC_BYTES]; /* the port's Ethernet address, if the card has one */

	/* It keeps these right while the link is up. */
	struct link_address address, broadcast;
	uint32_t mtu;	   /* of datagrams, without the link's header */
	uint32_t rx_slots; /* how many of them the receive ring holds */
	uint16_t vlan;	   /* with which its frames are tagged, or 0 */

	/*
	 * Set by an Ethernet face. It sees each packet first, and returns true to keep it from our
	 * own stack. It runs in a poller.
	 */
	bool (*divert)(struct netdev *device, const struct netdev_packet *packet);
	void *divert_data;
	/*
	 * The room of a reader that waits on this port, or 0. What a run of packets brings beyond
	 * it is copied twice, so a device does well to end the run there.
	 */
	size_t reader_room;

	/* The rest is for others to read only. */
	struct list link;
	char name[16];		/* "net0", or "net0-123" for a child */
	uint8_t mac[MAC_BYTES]; /* base_mac at first, then the chaddr that won the lease */
	bool is_open, link_up;
	bool changing;		  /* a task is opening or closing it */
	struct event changed;	  /* is_open or link_up */
	unsigned int opened_at;	  /* higher is later */
	unsigned int serial;	  /* no other port has had it */
	uint64_t trains_since;	  /* its registration, unless the link type knows better */
	unsigned int link_losses; /* while it was open */
	struct netdev_counters counters;
	struct ipv4_config ipv4;
	struct dhcp_state *dhcp;    /* NULL until DHCP has run; see dhcp.h */
	struct setting_scope scope; /* "net0" */
};

/* In the order of their names, which have no gaps. A child is not counted. */
extern struct list netdevs;

/* For the link layer. Devices are kept in the order of their parents and port until one boots. */
void netdev_register(struct netdev *device);
void netdev_unregister(struct netdev *device); /* destroys its children, and closes it first */
struct netdev *netdev_child(const struct netdev *trunk, unsigned int tag); /* or NULL */
struct netdev *netdev_at(const struct device *parent, unsigned int port);  /* or NULL; no child */
/* Up means that packets can flow, broadcasts included. */
void netdev_set_link(struct netdev *device, bool up);
/* From a poller. The stack may transmit from inside both. Each run of packets ends with a call. */
void netdev_receive(struct netdev *device, const struct netdev_packet *packet);
void netdev_receive_done(struct netdev *device);

/* How many packets of that size a run should have at most, for that reader_room. */
static inline unsigned int netdev_batch_size(size_t reader_room, size_t packet_bytes,
					     unsigned int most)
{
	if (!reader_room || reader_room >= most * packet_bytes) /* the size may be 0 */
		return most;
	return reader_room / packet_bytes + 1;
}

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
/* The same, for a whole Ethernet frame on a device that has `transmit_frame`. */
int netdev_transmit_frame(struct netdev *device, struct span frame);

/* "net1", or "netX" for the last opened. NULL, with a sentence stored for -ENODEV. */
struct netdev *netdev_find(const char *name);
/* Whether a setting such as net1.dhcp/ip is one of a port, even one that is not there now. */
bool netdev_is_named_by(struct span reference);
struct netdev *netdev_last_opened(void); /* of those still open; or NULL */
/* Renames it, or its trunk, net0, and makes it the last opened. The others keep their order. */
void netdev_make_first(struct netdev *device);

/* For a port that changes its link type: the new device gets the old one's name and settings. */
struct netdev_place {
	struct list *before;
	struct setting_scope settings;
};

void netdev_leave_place(struct netdev *old, struct netdev_place *place);   /* then unregister it */
void netdev_take_place(struct netdev *device, struct netdev_place *place); /* may be NULL */

/* Names a port without holding it. */
struct netdev_id {
	const struct device *parent; /* only ever compared */
	unsigned int port, tag, serial;
};

struct netdev_id netdev_id_of(const struct netdev *device);
struct netdev *netdev_by_id(struct netdev_id id); /* NULL once its card has been stopped */
/* The same, or else the new port that took its place when the card was started again; or NULL. */
struct netdev *netdev_in_place_of(struct netdev_id id);

/*
 * For a caller that will stop the cards, and start this port again as it was. Closes every port,
 * and stores what this one has found out about its network as settings for all.
 */
void netdev_pin_choices(struct netdev *device);

struct short_text netdev_hwaddr_text(const struct netdev *device); /* "MAC 02:00:00:00:00:01" */
/* What a script has stored as the port's `mac`. False, and `mac` is left alone, if nothing. */
bool netdev_stored_mac(const struct netdev *device, uint8_t mac[MAC_BYTES]);

void netdev_mac_of_guid(const uint8_t guid[8], uint8_t mac[6]);

/* For layers that keep something for each device. None may wait. */
enum netdev_change {
	NETDEV_LINK_UP,
	NETDEV_CLOSED,
	NETDEV_REMOVED, /* it is closed, and about to be freed */
};

struct netdev_watcher {
	void (*changed)(struct netdev *device, enum netdev_change change);
};
TABLE_DECLARE(netdev_watchers, const struct netdev_watcher);
