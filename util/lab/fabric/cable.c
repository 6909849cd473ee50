#include "fabric/cable.h"

#include <stdlib.h>
#include <string.h>

#include "wire/frame.h"

#define LONGEST_HOLD_NS (2 * LAB_NS_PER_MS)

enum {
	MOST_OVERTAKES = 3,
	IPOIB_HEADER_LEN = 4,
};

static void release(struct lab_cable_end *out)
{
	struct lab_queued *packet = lab_queue_take(&out->held);

	if (packet)
		lab_link_send(&out->link, packet->bytes, packet->len);
	free(packet);
}

/*
 * The bytes that a checksum guards. ARP has none, so no host could survive damage to it; on a real
 * link the CRC guards it.
 */
struct guarded {
	size_t at, len;
};

static struct guarded guarded_in_packet(const struct lab_packet *packet, const uint8_t *bytes)
{
	if (packet->payload_len <= IPOIB_HEADER_LEN ||
	    ((packet->opcode & LAB_OP_TRANSPORT_MASK) == LAB_OP_UD &&
	     lab_get16(packet->payload) != LAB_TYPE_IPV4))
		return (struct guarded){ 0 };
	return (struct guarded){ packet->payload - bytes + IPOIB_HEADER_LEN,
				 packet->payload_len - IPOIB_HEADER_LEN };
}

static struct guarded guarded_in_frame(const uint8_t *frame, size_t len)
{
	size_t at = lab_frame_header_len(frame);

	return (struct guarded){ at, lab_frame_holds_ipv4(frame) ? len - at : 0 };
}

static void carry_data(struct lab_world *world, struct lab_cable_end *out, struct guarded guarded,
		       const uint8_t *bytes, size_t len)
{
	struct lab_faults *faults = &world->faults;
	uint8_t damaged[LAB_FRAME_MAX];

	if (lab_faults_strike(faults, LAB_FAULT_LOSS)) {
		world->stats.fault_lost++;
		return;
	}
	if (guarded.len && len <= sizeof(damaged) && lab_faults_strike(faults, LAB_FAULT_CORRUPT)) {
		size_t bit = lab_faults_random(faults) % (8 * guarded.len);

		memcpy(damaged, bytes, len);
		damaged[guarded.at + bit / 8] ^= 1 << bit % 8;
		bytes = damaged;
		world->stats.fault_corrupted++;
	}
	if (!out->held.count && lab_faults_strike(faults, LAB_FAULT_REORDER)) {
		lab_queue_put(&out->held, 0, bytes, len);
		out->overtakes_left = 1 + lab_faults_random(faults) % MOST_OVERTAKES;
		out->release_ns = world->now_ns + LONGEST_HOLD_NS;
		world->stats.fault_reordered++;
		lab_world_wake(world);
		return;
	}
	lab_link_send(&out->link, bytes, len);
	if (lab_faults_strike(faults, LAB_FAULT_DUPLICATE)) {
		world->stats.fault_duplicated++;
		lab_link_send(&out->link, bytes, len);
	}
	if (out->held.count && !--out->overtakes_left)
		release(out);
}

static void count(struct lab_world *world, bool from_node, size_t payload_len)
{
	struct lab_fabric_stats *stats = &world->stats;

	if (from_node) {
		stats->node_packets_out++;
		return;
	}
	stats->node_packets_in++;
	stats->node_bytes_in += payload_len;
	if (stats->node_bytes_in >= world->faults.next_start_bytes)
		lab_world_wake(world);
}

static void carry_packet(struct lab_world *world, struct lab_cable_end *out, bool from_node,
			 const uint8_t *bytes, size_t len)
{
	struct lab_packet packet;

	if (!lab_packet_parse(&packet, bytes, len)) {
		lab_link_send(&out->link, bytes, len);
		return;
	}
	count(world, from_node, packet.payload_len);
	world->stats.node_smps_out += from_node && packet.dest_qpn == 0;
	world->stats.node_gmps_out += from_node && packet.dest_qpn == 1;
	if (packet.dest_qpn > 1)
		carry_data(world, out, guarded_in_packet(&packet, bytes), bytes, len);
	else if (lab_faults_strike(&world->faults, LAB_FAULT_MAD_LOSS))
		world->stats.fault_lost++;
	else
		lab_link_send(&out->link, bytes, len);
}

static void receive(struct lab_link *end, const uint8_t *bytes, size_t len)
{
	struct lab_cable *cable = end->owner;
	struct lab_world *world = cable->world;
	bool from_card = end == &cable->card.link;
	struct lab_cable_end *out = from_card ? &cable->fabric : &cable->card;

	if (from_card)
		(cable->is_ethernet ? lab_world_capture_frame : lab_world_capture)(world, bytes,
										   len);
	if (!cable->number) {
		lab_link_send(&out->link, bytes, len);
	} else if (cable->is_ethernet) {
		count(world, from_card, len - LAB_FRAME_HEADER);
		carry_data(world, out, guarded_in_frame(bytes, len), bytes, len);
	} else {
		carry_packet(world, out, from_card, bytes, len);
	}
}

/* Each end trains only while the port beyond the other end does. */
static void follow_ports(struct lab_cable *cable)
{
	const struct lab_link *card = cable->card.link.peer, *port = cable->fabric.link.peer;
	struct lab_world *world = cable->world;
	bool whole = !cable->number ||
		     !lab_faults_cut_cable(&world->faults, cable->number, world->now_ns);

	cable->fabric.link.speed = card ? card->speed : LAB_SPEED_ANY;
	lab_link_enable(&cable->card.link, whole && port && port->enabled);
	lab_link_enable(&cable->fabric.link, whole && card && card->enabled);
}

static void changed(struct lab_link *end)
{
	follow_ports(end->owner);
}

static const struct lab_link_ops cable_ops = { receive, changed };

void lab_cable_plug(struct lab_cable *cable, struct lab_world *world, unsigned int number,
		    struct lab_link *card_port, struct lab_link *switch_port)
{
	*cable = (struct lab_cable){ .world = world,
				     .number = number,
				     .is_ethernet = card_port->ethernet };
	lab_link_init(&cable->card.link, &cable_ops, cable);
	lab_link_init(&cable->fabric.link, &cable_ops, cable);
	lab_link_connect(&cable->card.link, card_port);
	lab_link_connect(&cable->fabric.link, switch_port);
	follow_ports(cable);
}

void lab_cable_unplug(struct lab_cable *cable)
{
	lab_link_disconnect(&cable->card.link);
	lab_link_disconnect(&cable->fabric.link);
	lab_queue_clear(&cable->card.held);
	lab_queue_clear(&cable->fabric.held);
}

static uint64_t release_if_due(struct lab_cable_end *out, uint64_t now_ns)
{
	if (out->held.count && out->release_ns <= now_ns)
		release(out);
	return out->held.count ? out->release_ns : LAB_NEVER;
}

uint64_t lab_cable_run(struct lab_cable *cable)
{
	uint64_t now_ns = cable->world->now_ns;

	follow_ports(cable);
	return lab_earlier(release_if_due(&cable->card, now_ns),
			   release_if_due(&cable->fabric, now_ns));
}
