/* Forwarding, directed routes (IBA 14.2.2) and link traps. */
#include "fabric/switch.h"

#include <stdlib.h>
#include <string.h>

#include "wire/bytes.h"

#define TRAP_REPEAT_NS (1000 * LAB_NS_PER_MS)

static uint16_t own_lid(const struct lab_switch *sw)
{
	return lab_get16(sw->ports[0].info + PORT_LID);
}

static unsigned int route(const struct lab_switch *sw, uint16_t lid)
{
	if (lid && lid == own_lid(sw))
		return 0;
	if (!lid || lid >= LAB_SWITCH_LIDS || lid > lab_get16(sw->info + SWITCH_LINEAR_TOP))
		return LINEAR_NO_ROUTE;
	return sw->linear[lid];
}

static void transmit(struct lab_switch *sw, unsigned int out, const struct lab_packet *packet,
		     const uint8_t *bytes, size_t len)
{
	struct lab_switch_port *port = out && out <= sw->port_count ? &sw->ports[out] : NULL;
	bool allowed =
		port && (packet->vl == LAB_VL_MANAGEMENT ||
			 (port->state == STATE_ACTIVE &&
			  packet->payload_len <= lab_mtu_bytes(port->info[PORT_MTU_SM_SL] >> 4)));

	if (!allowed || !lab_link_send(&port->link, bytes, len))
		sw->world->stats.switch_dropped++;
}

static void replicate(struct lab_switch *sw, unsigned int in, const struct lab_packet *packet,
		      const uint8_t *bytes, size_t len)
{
	unsigned int group = packet->dlid - LAB_LID_MULTICAST;

	if (group >= LAB_SWITCH_GROUPS) {
		sw->world->stats.switch_dropped++;
		return;
	}
	for (unsigned int out = 1; out <= sw->port_count; out++) {
		uint16_t mask = sw->multicast[group][out / MULTICAST_POSITION_PORTS];

		if (out != in && mask >> out % MULTICAST_POSITION_PORTS & 1)
			transmit(sw, out, packet, bytes, len);
	}
}

static void receive(struct lab_link *end, const uint8_t *bytes, size_t len)
{
	struct lab_switch_port *port = end->owner;
	struct lab_switch *sw = port->owner;
	struct lab_packet packet;

	if (!lab_packet_parse(&packet, bytes, len) ||
	    (packet.vl != LAB_VL_MANAGEMENT && port->state < STATE_ARMED)) {
		sw->world->stats.switch_dropped++;
	} else if (packet.vl == LAB_VL_MANAGEMENT &&
		   (packet.dlid == LAB_LID_PERMISSIVE || route(sw, packet.dlid) == 0)) {
		lab_queue_put(&sw->inbox, port->number, bytes, len);
		lab_world_wake(sw->world);
	} else if (lab_lid_is_multicast(packet.dlid) && packet.vl != LAB_VL_MANAGEMENT) {
		replicate(sw, port->number, &packet, bytes, len);
	} else {
		transmit(sw, route(sw, packet.dlid), &packet, bytes, len);
	}
}

static void changed(struct lab_link *end)
{
	struct lab_switch_port *port = end->owner;
	struct lab_switch *sw = port->owner;

	port->state = lab_link_is_up(end) ? STATE_INIT : STATE_DOWN;
	sw->info[SWITCH_LIFE_AND_CHANGE] |= SWITCH_PORT_CHANGED;
	sw->trap_ns = sw->world->now_ns;
	sw->trap_tid++;
	lab_world_wake(sw->world);
}

static const struct lab_link_ops port_ops = { receive, changed };

static void send_smp(struct lab_switch *sw, unsigned int out, uint16_t dlid, const uint8_t *mad,
		     bool is_ours)
{
	uint16_t slid = dlid == LAB_LID_PERMISSIVE ? LAB_LID_PERMISSIVE : own_lid(sw);
	struct lab_packet packet = lab_smp_packet(slid, dlid, mad);
	uint8_t bytes[LAB_PACKET_MAX];
	size_t len = lab_packet_build(&packet, bytes);

	if (is_ours)
		lab_world_capture(sw->world, bytes, len);
	transmit(sw, out, &packet, bytes, len);
}

/* Returns whether the packet has become an answer to send. */
static bool answer(struct lab_switch *sw, unsigned int in, uint8_t *mad)
{
	uint16_t direction = mad[MAD_CLASS] == CLASS_SMP_DIRECTED ? STATUS_RETURNING : 0;

	if (mad[MAD_METHOD] == METHOD_TRAP_REPRESS && lab_get64(mad + MAD_TID) == sw->trap_tid)
		sw->trap_ns = LAB_NEVER;
	if (mad[MAD_METHOD] != METHOD_GET && mad[MAD_METHOD] != METHOD_SET)
		return false;
	lab_put16(mad + MAD_STATUS, lab_switch_agent_answer(sw, in, mad) | direction);
	mad[MAD_METHOD] = METHOD_GET_RESPONSE;
	return true;
}

static void follow_directed_route(struct lab_switch *sw, unsigned int in, uint16_t slid,
				  uint8_t *mad)
{
	unsigned int hop = mad[SMP_HOP_POINTER], hops = mad[SMP_HOP_COUNT];
	uint16_t first_lid = lab_get16(mad + SMP_DR_SLID);

	if (hops > SMP_MAX_HOPS || hop > hops) {
		sw->world->stats.switch_dropped++;
	} else if (lab_get16(mad + MAD_STATUS) & STATUS_RETURNING) {
		mad[SMP_HOP_POINTER] = hop ? hop - 1 : 0;
		if (hop > 1)
			send_smp(sw, mad[SMP_RETURN_PATH + hop - 1], LAB_LID_PERMISSIVE, mad,
				 false);
		else /* the route began with a part that was routed by LID */
			send_smp(sw, route(sw, first_lid), first_lid, mad, false);
	} else if (hop < hops) {
		mad[SMP_RETURN_PATH + hop] = hop ? in : 0;
		mad[SMP_HOP_POINTER] = hop + 1;
		send_smp(sw, mad[SMP_INITIAL_PATH + hop + 1], LAB_LID_PERMISSIVE, mad, false);
	} else if (answer(sw, in, mad)) {
		mad[SMP_RETURN_PATH + hop] = hop ? in : 0;
		send_smp(sw, in, hop ? LAB_LID_PERMISSIVE : slid, mad, true);
	}
}

static void manage(struct lab_switch *sw, const struct lab_queued *queued)
{
	struct lab_packet packet;
	uint8_t mad[LAB_MAD_LEN];

	if (!lab_packet_parse(&packet, queued->bytes, queued->len) || packet.dest_qpn ||
	    packet.opcode != LAB_OP_UD_SEND || packet.payload_len != LAB_MAD_LEN) {
		sw->world->stats.switch_dropped++;
		return;
	}
	memcpy(mad, packet.payload, sizeof(mad));
	if (mad[MAD_CLASS] == CLASS_SMP_DIRECTED)
		follow_directed_route(sw, queued->port, packet.slid, mad);
	else if (mad[MAD_CLASS] == CLASS_SMP_LID && answer(sw, queued->port, mad))
		send_smp(sw, route(sw, packet.slid), packet.slid, mad, true);
}

/* Repeats until it is repressed. Before a subnet manager has called there is nobody to tell. */
static void send_trap(struct lab_switch *sw)
{
	uint16_t sm_lid = lab_get16(sw->ports[0].info + PORT_SM_LID);
	uint8_t mad[LAB_MAD_LEN] = { 1, CLASS_SMP_LID, 1, METHOD_TRAP };
	uint8_t *notice = mad + SMP_DATA;

	sw->trap_ns = sm_lid ? sw->world->now_ns + TRAP_REPEAT_NS : LAB_NEVER;
	if (!sm_lid)
		return;
	lab_put64(mad + MAD_TID, sw->trap_tid);
	lab_put16(mad + MAD_ATTRIBUTE, ATTR_NOTICE);
	notice[NOTICE_TYPE] = NOTICE_GENERIC_URGENT;
	lab_put24(notice + NOTICE_PRODUCER, NODE_TYPE_SWITCH);
	lab_put16(notice + NOTICE_TRAP_NUMBER, TRAP_LINK_CHANGED);
	lab_put16(notice + NOTICE_ISSUER_LID, own_lid(sw));
	lab_put16(notice + NOTICE_DETAILS, own_lid(sw));
	send_smp(sw, route(sw, sm_lid), sm_lid, mad, true);
}

uint64_t lab_switch_run(struct lab_switch *sw)
{
	struct lab_queued *queued;

	if (sw->trap_ns <= sw->world->now_ns)
		send_trap(sw);
	while ((queued = lab_queue_take(&sw->inbox))) {
		manage(sw, queued);
		free(queued);
	}
	return sw->trap_ns;
}

void lab_switch_init(struct lab_switch *sw, struct lab_world *world, uint64_t guid,
		     unsigned int port_count)
{
	memset(sw, 0, sizeof(*sw));
	sw->world = world;
	sw->guid = guid;
	sw->port_count = port_count;
	sw->trap_ns = LAB_NEVER;
	memset(sw->linear, LINEAR_NO_ROUTE, sizeof(sw->linear));
	for (unsigned int number = 0; number <= port_count; number++) {
		struct lab_switch_port *port = &sw->ports[number];

		port->owner = sw;
		port->number = number;
		port->state = number ? STATE_DOWN : STATE_ACTIVE;
		lab_link_init(&port->link, &port_ops, port);
		lab_link_enable(&port->link, true);
	}
	lab_switch_agent_init(sw);
}

void lab_switch_finish(struct lab_switch *sw)
{
	for (unsigned int number = 1; number <= sw->port_count; number++)
		lab_link_disconnect(&sw->ports[number].link);
	lab_queue_clear(&sw->inbox);
}
