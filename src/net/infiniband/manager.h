/* What the files of the InfiniBand stack share. */
#pragma once

#include <ipxe/ib_channel.h>
#include <ipxe/ib_mad.h>

#define IB_LID_MULTICAST_FIRST 0xc000
#define IB_PSN_MASK 0xffffff

#define for_each_port(device)                        \
	for (struct ib_port *port = (device)->ports; \
	     port < (device)->ports + (device)->limits.ports; port++)

/* Offsets in a subnet management packet. */
enum {
	SMP_HOP_POINTER = 6,
	SMP_HOP_COUNT = 7,
	SMP_ROUTE_DLID = 34,
	SMP_DATA = 64,
	SMP_RETURN_PATH = 192,
};

#define SMP_DATA_BYTES 64
#define SMP_RETURNING 0x80 /* the direction bit, in the first byte of the status */

enum smp_attribute {
	SMP_NODE_DESCRIPTION = 0x10,
	SMP_NODE_INFO = 0x11,
	SMP_GUID_INFO = 0x14,
	SMP_PORT_INFO = 0x15,
	SMP_PKEY_TABLE = 0x16,
	SMP_SL_TO_VL_TABLE = 0x17,
	SMP_SM_INFO = 0x20,
	SMP_VENDOR_FIRST = 0xff00,
	SMP_MELLANOX_PORT_INFO = 0xff90,
};

#define PORT_INFO_REREGISTER_AT 51
#define PORT_INFO_REREGISTER 0x80

#define MAD_FIRST_SENDER 2
#define MAD_SENDERS 4 /* one for each partition that is in use at a time */

/* The management side of a usable port. It outlasts a restart of the card. */
struct ib_manager {
	/* QP0, QP1, and those of IB_NEEDS_GSI_SENDERS, which are opened as they are wanted. */
	struct ib_channel channels[MAD_FIRST_SENDER + MAD_SENDERS];
	uint8_t senders_opened;
	struct list requests;
	bool port_is_open;
	deadline_t next_query;
	bool tables_are_stale; /* of P_Keys and of lanes */
	unsigned int changes;  /* that the clients have yet to hear of */
};

static inline bool ib_lid_is_unicast(uint16_t lid)
{
	return lid && lid < IB_LID_MULTICAST_FIRST;
}

static inline bool ib_mtu_is_valid(uint8_t mtu)
{
	return mtu >= IB_MTU_256 && mtu <= IB_MTU_4096;
}

/* mad.c */
int mad_open(struct ib_port *port);
/* For a port that was just seen to be active: starts a QP1 that had to wait for that. */
int mad_finish_opening(struct ib_port *port);
void mad_close(struct ib_port *port);
bool mad_poll(struct ib_port *port);
bool mad_is_sending(const struct ib_port *port);
/* Zeroes a datagram and writes its header, with a new transaction id. */
void mad_init(uint8_t *mad, enum mad_class class, enum mad_method method, uint16_t attribute);
/* Its class picks the QP. `to` is NULL for the subnet manager. A failure is only counted. */
void mad_send(struct ib_port *port, const uint8_t *mad, const struct mad_peer *to);

/* agent.c. Leaves the answer in `mad`, and says whether there is one. */
bool agent_answer(struct ib_port *port, uint8_t *mad, const struct ib_completion *from,
		  const void *grh);

/* port.c */
int port_read_node_guid(struct ib_port *port);
int port_refresh(struct ib_port *port);
/* Reads the port's state if that is due, and tells the clients what changed. */
void port_watch(struct ib_port *port);
void port_announce(struct ib_port *port, unsigned int changes);
