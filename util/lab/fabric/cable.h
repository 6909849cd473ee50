/* A cable from a card to a switch. Packets are counted, captured and mistreated here. */
#ifndef LAB_FABRIC_CABLE_H
#define LAB_FABRIC_CABLE_H

#include "fabric/queue.h"
#include "fabric/world.h"

struct lab_cable_end {
	struct lab_link link;
	struct lab_queue held; /* at most one packet, which leaves by this end when overtaken */
	unsigned int overtakes_left;
	uint64_t release_ns;
};

struct lab_cable {
	struct lab_world *world;
	unsigned int number; /* among the node cables, from 1; 0 for the head's */
	bool is_ethernet;
	struct lab_cable_end card, fabric;
};

void lab_cable_plug(struct lab_cable *cable, struct lab_world *world, unsigned int number,
		    struct lab_link *card_port, struct lab_link *switch_port);
void lab_cable_unplug(struct lab_cable *cable);
/* Follows the faults. Returns when to call again. */
uint64_t lab_cable_run(struct lab_cable *cable);

#endif
