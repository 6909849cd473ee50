/* What the files of the Ethernet link type share. */
#pragma once

#include <ipxe/endian.h>
#include <ipxe/ethernet.h>

#define ETHERTYPE_VLAN 0x8100
#define ETHERTYPE_SLOW_PROTOCOLS 0x8809
#define VLAN_ID_MASK 0xfff
#define VLAN_ID_MOST 4094
#define VLAN_PRIORITY_SHIFT 13
#define MAC_IS_GROUP 0x01 /* in the first byte */

enum {
	FRAME_SOURCE = MAC_BYTES,
	FRAME_TYPE = 2 * MAC_BYTES,
};

/* The stages between LINK_CABLED and LINK_UP. */
enum {
	HELD_BY_LACP = LINK_CABLED,
	HELD_BY_SPANNING_TREE,
	ETHERNET_CLOSED, /* another interface of the port is open */
};

/* What the switch has said and done since the carrier came. */
struct switch_port {
	uint64_t carrier_since;
	bool forwards;		/* an ordinary frame has come through it */
	bool speaks_lacp;	/* and we answered */
	uint16_t classic_stp_s; /* how long classic spanning tree may hold it; 0 if none is heard */
	deadline_t lacp_hold_ends, stp_hold_ends;
	struct timer hold_timer;
};

/* A port's own network device, or a VLAN's on it. */
struct interface {
	struct netdev netdev;
	struct wire *wire;
	struct list link;
	uint8_t priority;
	bool is_open; /* from inside the operations, which netdev.is_open is not */
};

/* What the interfaces of one port share. */
struct wire {
	struct interface own;
	struct ethernet_port *port;
	struct list interfaces; /* VLANs first, so that they win over the boot-vlan setting */
	struct list link;
	unsigned int opens;
	uint64_t opened_at;
	struct poller poller;
	bool has_carrier;
	unsigned int mbps;
	struct switch_port far_end;
	/* The latest VLAN on which a frame came that no interface was there for, or 0. */
	uint16_t unclaimed_vlan;
};

extern struct list wires; /* in the order of registration */
extern const struct link_type ethernet_link_type;

#define for_each_interface(name, of_wire) \
	list_for_each(struct interface, name, &(of_wire)->interfaces, link)

static inline struct interface *interface_of(struct netdev *device)
{
	return container_of(device, struct interface, netdev);
}

static inline struct wire *wire_of(const struct ethernet_port *port)
{
	return interface_of(port->netdev)->wire;
}

/* port.c */
void interface_register(struct interface *interface, struct wire *wire);
void wire_update_links(struct wire *wire);

/* frames.c */
int interface_transmit(struct netdev *device, const struct link_address *to, uint16_t ethertype,
		       struct span head, struct span body);
int interface_transmit_frame(struct netdev *device, struct span frame);
/* Sends a frame of the port itself, whatever the state of its interfaces. */
void wire_transmit(struct wire *wire, const uint8_t *to, uint16_t ethertype, struct span payload);

/* switch_port.c */
void switch_port_reset(struct wire *wire);		/* the carrier came or went */
unsigned int switch_port_hold(const struct wire *wire); /* a stage, or 0 */
void switch_port_forwarded(struct wire *wire);
/* Each takes what follows the frame's header. */
void switch_port_hear_bpdu(struct wire *wire, struct span llc);
void switch_port_hear_slow_protocol(struct wire *wire, struct span bytes);

/* vlan.c */
void vlan_apply_setting(struct interface *own);
int vlan_create(struct netdev *trunk, unsigned int tag, unsigned int priority);
void vlan_destroy(struct netdev *device);
void vlan_pin_choice(struct netdev *device);

/* explain.c */
enum link_stage interface_stage(struct netdev *device);
int interface_explain(struct netdev *device);
const char *interface_walk(struct netdev *device, link_step_fn *passed);
void interface_print(struct netdev *device);
void interface_advise(struct netdev *device, char *text, size_t size);

/* identity.c */
char *interface_linux_rules(struct netdev *device, const char *name);
