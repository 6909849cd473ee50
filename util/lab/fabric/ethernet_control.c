/* The Ethernet switch's own frames: rapid spanning tree (802.1D clause 9) and LACP (802.1AX). */
#include "fabric/ethernet.h"

#define SECOND_NS (1000 * LAB_NS_PER_MS)
#define SWITCH_ADDRESS UINT64_C(0x021bfe000001)
#define SPANNING_TREE_GROUP UINT64_C(0x0180c2000000)
#define SLOW_PROTOCOLS_GROUP UINT64_C(0x0180c2000002)

enum {
	DEFAULT_PRIORITY = 0x8000,

	LLC_LEN = 3,
	LLC_SPANNING_TREE = 0x424203,
	BPDU_LEN = 36,
	BPDU_VERSION = 2,
	BPDU_TYPE = 3,
	BPDU_FLAGS = 4,
	BPDU_ROOT = 5,
	BPDU_BRIDGE = 17,
	BPDU_PORT = 25,
	BPDU_MAX_AGE = 29, /* the times count 1/256 s */
	BPDU_HELLO = 31,
	BPDU_FORWARD_DELAY = 33,
	RAPID = 2,
	ROLE_DESIGNATED = 0x0c,
	LEARNING_AND_FORWARDING = 0x30,
	HELLO_S = 2,

	LACPDU_LEN = 110,
	SUBTYPE_LACP = 1,
	ACTOR = 2, /* each of these three begins with its type and its length */
	PARTNER = 22,
	COLLECTOR = 42,
	ACTOR_TAG = 1 << 8 | 20,
	PARTNER_TAG = 2 << 8 | 20,
	COLLECTOR_TAG = 3 << 8 | 16,
	PARTY_KEY = 8,
	PARTY_PORT_PRIORITY = 10,
	PARTY_PORT = 12,
	PARTY_STATE = 14,
	ACTIVE = 0x01,
	AGGREGATABLE = 0x04,
	IN_SYNC = 0x08,
	COLLECTING_AND_DISTRIBUTING = 0x30,
	DEFAULTED = 0x40,
	LONG_TIMEOUT_S = 90,
};

static void put_identity(uint8_t *at)
{
	lab_put64(at, (uint64_t)DEFAULT_PRIORITY << 48 | SWITCH_ADDRESS);
}

static void say(struct lab_ethernet_port *port, uint64_t group, uint16_t type, uint8_t *frame,
		size_t len)
{
	lab_put64(frame, group << 16);
	lab_put64(frame + LAB_FRAME_SOURCE, (SWITCH_ADDRESS + port->number) << 16 | type);
	lab_world_capture_frame(port->owner->world, frame, len);
	lab_link_send(&port->link, frame, len);
}

static void send_bpdu(struct lab_ethernet_port *port)
{
	uint8_t frame[LAB_FRAME_MIN] = { 0 }, *bpdu = frame + LAB_FRAME_HEADER + LLC_LEN;

	lab_put24(frame + LAB_FRAME_HEADER, LLC_SPANNING_TREE);
	bpdu[BPDU_VERSION] = RAPID;
	bpdu[BPDU_TYPE] = RAPID;
	bpdu[BPDU_FLAGS] = ROLE_DESIGNATED | (port->held_back ? 0 : LEARNING_AND_FORWARDING);
	put_identity(bpdu + BPDU_ROOT);
	put_identity(bpdu + BPDU_BRIDGE);
	lab_put16(bpdu + BPDU_PORT, DEFAULT_PRIORITY | port->number);
	bpdu[BPDU_MAX_AGE] = 20;
	bpdu[BPDU_HELLO] = HELLO_S;
	bpdu[BPDU_FORWARD_DELAY] = 15;
	say(port, SPANNING_TREE_GROUP, LLC_LEN + BPDU_LEN, frame, sizeof(frame));
}

uint64_t lab_spanning_tree_run(struct lab_ethernet_port *port)
{
	const struct lab_world *world = port->owner->world;
	uint64_t delay_ms = lab_earlier((uint64_t)world->faults.level[LAB_FAULT_STP], UINT32_MAX);
	uint64_t opens_ns;
	bool was_held = port->held_back;

	if (port->up_ns == LAB_NEVER)
		port->up_ns = world->now_ns;
	opens_ns = port->up_ns + delay_ms * LAB_NS_PER_MS;
	port->held_back = world->now_ns < opens_ns;
	if (was_held != port->held_back || (delay_ms && port->next_bpdu_ns <= world->now_ns)) {
		port->next_bpdu_ns = world->now_ns + HELLO_S * SECOND_NS;
		send_bpdu(port);
	}
	if (!delay_ms)
		return LAB_NEVER;
	return lab_earlier(port->next_bpdu_ns, port->held_back ? opens_ns : LAB_NEVER);
}

static void describe_self(const struct lab_ethernet_port *port, uint8_t *party)
{
	put_identity(party);
	lab_put16(party + PARTY_KEY, 1);
	lab_put16(party + PARTY_PORT_PRIORITY, DEFAULT_PRIORITY);
	lab_put16(party + PARTY_PORT, port->number);
	party[PARTY_STATE] = ACTIVE | AGGREGATABLE | (port->has_partner ? IN_SYNC : DEFAULTED) |
			     (port->aggregated ? COLLECTING_AND_DISTRIBUTING : 0);
}

/* The port forwards once its partner is in step, and has repeated who the switch is. */
void lab_lacp_receive(struct lab_ethernet_port *port, const uint8_t *frame, size_t len)
{
	struct lab_world *world = port->owner->world;
	const uint8_t *pdu = frame + LAB_FRAME_HEADER, *actor = pdu + ACTOR + 2;
	uint8_t self[LAB_LACP_PARTY_LEN];
	bool agreed;

	if (len < LAB_FRAME_HEADER + LACPDU_LEN || lab_get64(frame) >> 16 != SLOW_PROTOCOLS_GROUP ||
	    pdu[0] != SUBTYPE_LACP || lab_get16(pdu + ACTOR) != ACTOR_TAG ||
	    lab_get16(pdu + PARTNER) != PARTNER_TAG) {
		world->stats.switch_dropped++;
		return;
	}
	describe_self(port, self);
	agreed = (actor[PARTY_STATE] & IN_SYNC) && !memcmp(pdu + PARTNER + 2, self, PARTY_STATE);
	if (!port->has_partner || agreed != port->aggregated)
		port->next_lacpdu_ns = 0;
	world->stats.lacp_agreements += agreed && !port->aggregated;
	memcpy(port->partner, actor, sizeof(port->partner));
	port->has_partner = true;
	port->aggregated = agreed;
	port->heard_ns = LAB_NEVER;
	lab_world_wake(world);
}

uint64_t lab_lacp_run(struct lab_ethernet_port *port)
{
	uint64_t now_ns = port->owner->world->now_ns;
	uint8_t frame[LAB_FRAME_HEADER + LACPDU_LEN] = { 0 }, *pdu = frame + LAB_FRAME_HEADER;

	port->heard_ns = lab_earlier(port->heard_ns, now_ns);
	if (now_ns - port->heard_ns >= LONG_TIMEOUT_S * SECOND_NS) {
		port->has_partner = port->aggregated = false;
		memset(port->partner, 0, sizeof(port->partner));
	}
	if (port->next_lacpdu_ns > now_ns)
		return port->next_lacpdu_ns;
	port->next_lacpdu_ns = now_ns + SECOND_NS;
	pdu[0] = SUBTYPE_LACP;
	pdu[1] = 1; /* the version */
	lab_put16(pdu + ACTOR, ACTOR_TAG);
	describe_self(port, pdu + ACTOR + 2);
	lab_put16(pdu + PARTNER, PARTNER_TAG);
	memcpy(pdu + PARTNER + 2, port->partner, sizeof(port->partner));
	lab_put16(pdu + COLLECTOR, COLLECTOR_TAG);
	say(port, SLOW_PROTOCOLS_GROUP, LAB_TYPE_SLOW_PROTOCOLS, frame, sizeof(frame));
	return port->next_lacpdu_ns;
}
