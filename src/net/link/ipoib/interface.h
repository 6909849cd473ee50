/* What the files of IPoIB share. */
#pragma once

#include <ipxe/endian.h>
#include <ipxe/ib_channel.h>
#include <ipxe/ib_cm.h>
#include <ipxe/ipoib.h>
#include <ipxe/settings.h>

#define IPOIB_HEADER_BYTES 4
#define IPOIB_DATAGRAM_MAX 4096 /* with the header */
#define IPOIB_CONNECTED_MTU 65520
#define IPOIB_ADDRESS_RC 0x80 /* in an address's flags: it accepts connections */

/*
 * A card drops a datagram that finds no buffer, so the receive ring bounds the TCP window: 512
 * slots make about 1 MiB at the usual MTU.
 */
#define IPOIB_RECEIVE_SLOTS 512

#define IPOIB_PEERS 16
#define IPOIB_HELD_PACKETS 16
#define IPOIB_CONNECTIONS 4

/* A port that we send to. */
struct peer {
	struct ipoib *ipoib; /* NULL: the entry is free */
	struct ib_path path; /* its DGID is always set */
	bool has_path;
	bool datagrams_only;   /* our connection to it failed, or lost its place */
	unsigned int silences; /* lookups since we last heard from it */
	uint64_t used_at;
	deadline_t ask_at; /* sending after this looks the path up again */
	struct ib_request lookup;
};

/* A packet that waits for its peer's path. */
struct held_packet {
	struct peer *peer; /* NULL: the entry is free */
	uint32_t qpn;
	uint32_t len;
	uint8_t bytes[IPOIB_DATAGRAM_MAX];
};

struct connection {
	struct ipoib *ipoib;
	struct ib_channel channel; /* closed: the entry is free */
	struct ib_connection cm;
	struct link_address peer;
	uint64_t heard_at;
};

struct ipoib {
	struct netdev netdev;
	struct ib_port *port;
	struct ipoib
		*next; /* on the same port: its own device comes first, and then its children */
	bool is_open;
	struct poller poller;
	struct ib_channel datagrams;
	bool in_batch; /* doorbells wait for its end */

	uint16_t pkey; /* 0 if none is chosen */
	uint16_t pkey_index;
	struct ib_request join;
	struct timer link_timer;
	unsigned int refusals; /* since the last join that worked */
	int refusal;	       /* the last: a status, or a negative code of our own */
	uint16_t refused_pkey;
	uint64_t sent_before; /* packets, when link_timer started */
	bool must_announce;   /* peers hold an address of ours that is out of date */
	bool attached;
	struct ib_group group;

	struct peer peers[IPOIB_PEERS];
	struct held_packet *held; /* a ring, in the order of sending */
	unsigned int held_next;

	bool accepts_connections, connections_failed;
	struct connection connections[IPOIB_CONNECTIONS];
};

static inline struct ipoib *ipoib_of(struct netdev *device)
{
	return container_of(device, struct ipoib, netdev);
}

/* NOLINTNEXTLINE(bugprone-macro-parentheses): `name` is declared */
#define for_each_ipoib(name, port) for (struct ipoib *name = (port)->ipoib; name; name = name->next)

static inline uint32_t address_qpn(const struct link_address *address)
{
	return load_be32(address->bytes) & IB_QPN_MULTICAST;
}

static inline const struct ib_gid *address_gid(const struct link_address *address)
{
	return (const struct ib_gid *)(address->bytes + 4);
}

/* `flags_and_qpn` is the first four bytes. */
void address_make(struct link_address *address, uint32_t flags_and_qpn, const struct ib_gid *gid);

/* A packet to send, in the pieces that the stack gave. */
struct outgoing {
	uint16_t ethertype;
	struct span head, body;
};

/* device.c. The port is a member of a group only once, however many of its devices have joined. */
bool ipoib_shares_partition(const struct ipoib *ipoib);

/* datagram.c */
int datagrams_open(struct ipoib *ipoib, struct ib_channel *channel, unsigned int receive_slots);
int ipoib_transmit(struct netdev *device, const struct link_address *to, uint16_t ethertype,
		   struct span head, struct span body);
size_t ipoib_write_packet(uint8_t *buffer, const struct outgoing *packet);
/* `to` is NULL on a connection. */
int ipoib_send(struct ipoib *ipoib, struct ib_channel *channel, const struct ib_address *to,
	       uint32_t qpn, const struct outgoing *packet);
bool ipoib_parse(struct span bytes, struct netdev_packet *packet);
/* Handles a batch of completions. `connection` is NULL for datagrams. False if there was none. */
bool ipoib_drain(struct ipoib *ipoib, struct ib_channel *channel, struct connection *connection);
bool ipoib_poll(struct poller *poller);

/* link.c */
/* Chooses the partition and joins its group, again if need be. */
void link_update(struct ipoib *ipoib, unsigned int changes);
int link_setting_changed(struct setting_scope *scope);
void link_stop(struct ipoib *ipoib);
/* Sets our address, and has the stack tell the neighbours if that is needed. */
void link_publish(struct ipoib *ipoib);
uint16_t link_wanted_pkey(struct ipoib *ipoib); /* 0 if any partition will do */

/* Is told each time that the broadcast group has been joined, and before the link's QP may go. */
struct link_follower {
	void (*changed)(struct ipoib *ipoib, bool up);
};
TABLE_DECLARE(link_followers, const struct link_follower);

/* explain.c */
enum link_stage link_stage(struct netdev *device);
int link_explain(struct netdev *device);
const char *link_walk(struct netdev *device, link_step_fn *passed);
void link_print(struct netdev *device);

/* handover.c */
void ipoib_pin_choices(struct netdev *device);
char *ipoib_linux_rules(struct netdev *device, const char *name);

/* peer.c */
int peer_send(struct ipoib *ipoib, const struct link_address *to, const struct outgoing *packet);
/* A packet came from this LID. Returns whose it is, if we know. */
struct peer *peer_heard(struct ipoib *ipoib, uint16_t lid);
struct peer *peer_find(struct ipoib *ipoib, const struct ib_gid *gid);
void peers_doubt(struct ipoib *ipoib); /* each path is used while it is looked up again */
void peers_forget(struct ipoib *ipoib);

/* Connected mode, if the image has it: at most one entry. Without it, no connection is ever used.
 */
struct connected_mode {
	void (*configure)(struct ipoib *ipoib); /* sets accepts_connections */
	/* The channel to send on, or NULL for a datagram. Opens a connection if that may help
	 * later. */
	struct ib_channel *(*channel_to)(struct peer *peer, const struct link_address *to,
					 size_t len);
	bool (*poll)(struct ipoib *ipoib);
	void (*close_all)(struct ipoib *ipoib);
};
TABLE_DECLARE(connected_modes, const struct connected_mode);

static inline bool both_offer_connections(const struct netdev *device,
					  const struct link_address *peer)
{
	return device->address.bytes[0] & peer->bytes[0] & IPOIB_ADDRESS_RC;
}
