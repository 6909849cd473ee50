/* A switch. It forwards only by the tables that a subnet manager gives it. */
#ifndef LAB_FABRIC_SWITCH_H
#define LAB_FABRIC_SWITCH_H

#include "fabric/mad.h"
#include "fabric/queue.h"
#include "fabric/world.h"

enum {
	LAB_SWITCH_MAX_PORTS = 128,
	LAB_SWITCH_POSITIONS = LAB_SWITCH_MAX_PORTS / MULTICAST_POSITION_PORTS + 1,
	LAB_SWITCH_LIDS = 8192,
	LAB_SWITCH_GROUPS = 256,
};

struct lab_switch_port {
	struct lab_link link;
	struct lab_switch *owner;
	uint8_t number;
	uint8_t state;
	uint8_t info[SMP_DATA_LEN]; /* PortInfo, but for the state of the link */
};

struct lab_switch {
	struct lab_world *world;
	uint64_t guid;
	unsigned int port_count;
	struct lab_switch_port ports[LAB_SWITCH_MAX_PORTS + 1]; /* 0 is the switch itself */
	uint8_t info[SMP_DATA_LEN];				/* SwitchInfo */
	uint8_t pkeys[SMP_DATA_LEN];
	uint8_t linear[LAB_SWITCH_LIDS];
	uint16_t multicast[LAB_SWITCH_GROUPS][LAB_SWITCH_POSITIONS];
	struct lab_queue inbox; /* management packets */
	uint64_t trap_ns;	/* when to send the link trap (again), or LAB_NEVER */
	uint64_t trap_tid;
};

void lab_switch_init(struct lab_switch *sw, struct lab_world *world, uint64_t guid,
		     unsigned int port_count);
void lab_switch_finish(struct lab_switch *sw);
/* Returns when to call again. */
uint64_t lab_switch_run(struct lab_switch *sw);

/* The management agent, in switch_agent.c. */
void lab_switch_agent_init(struct lab_switch *sw);
/* Turns a Get or Set that came in by `in_port` into its answer, in place. Returns the status. */
uint16_t lab_switch_agent_answer(struct lab_switch *sw, unsigned int in_port, uint8_t *mad);

#endif
