/* A switch that joins Ethernet ports to each other, and to the embedded head's servers. */
#ifndef LAB_FABRIC_ETHERNET_H
#define LAB_FABRIC_ETHERNET_H

#include "fabric/world.h"
#include "wire/frame.h"

enum {
	LAB_LACP_PARTY_LEN = 15 /* system priority and address, key, port priority, port, state */
};

struct lab_ethernet_port {
	struct lab_link link;
	struct lab_ethernet_port *next;
	struct lab_ethernet_switch *owner;
	uint16_t number;
	uint8_t learned[LAB_MAC_LEN]; /* the last source address */

	/* The times are LAB_NEVER until a run has seen what they date. */
	uint64_t up_ns, next_bpdu_ns;
	bool held_back; /* by spanning tree */
	uint64_t heard_ns, next_lacpdu_ns;
	uint8_t partner[LAB_LACP_PARTY_LEN];
	bool has_partner, aggregated;
};

struct lab_ethernet_switch {
	struct lab_world *world;
	struct lab_ethernet_port *ports;
};

/* Returns NULL if memory has run out. */
struct lab_link *lab_ethernet_add_port(struct lab_ethernet_switch *sw);
void lab_ethernet_finish(struct lab_ethernet_switch *sw);
/* A frame from the head. Returns true if it is known to be for an Ethernet port alone. */
bool lab_ethernet_send(struct lab_ethernet_switch *sw, const uint8_t *header,
		       const uint8_t *payload, size_t len);
/* This and the two below return when to call again. */
uint64_t lab_ethernet_run(struct lab_ethernet_switch *sw);

/* ethernet_control.c: what the switch itself says on a port whose link is up. */
uint64_t lab_spanning_tree_run(struct lab_ethernet_port *port);
uint64_t lab_lacp_run(struct lab_ethernet_port *port);
void lab_lacp_receive(struct lab_ethernet_port *port, const uint8_t *frame, size_t len);

#endif
