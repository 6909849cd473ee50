#include "fabric/ethernet.h"

#include <stdlib.h>

/* With no embedded head, LACP is left to the Linux head, and the switch passes it on. */
static bool speaks_lacp(const struct lab_world *world)
{
	return world->config.lacp && world->config.embedded_head;
}

static bool forwards(const struct lab_ethernet_port *port)
{
	return !port->held_back && (port->aggregated || !speaks_lacp(port->owner->world));
}

static bool fits(const struct lab_world *world, const uint8_t *frame, size_t len)
{
	return len - lab_frame_header_len(frame) <= world->config.ethernet_mtu;
}

static struct lab_ethernet_port *find(const struct lab_ethernet_switch *sw, const uint8_t *address)
{
	struct lab_ethernet_port *port = sw->ports;

	while (port && memcmp(port->learned, address, LAB_MAC_LEN) != 0)
		port = port->next;
	return port;
}

static void forward(struct lab_ethernet_switch *sw, const struct lab_ethernet_port *from,
		    const uint8_t *frame, size_t len)
{
	const struct lab_ethernet_port *known = find(sw, frame);

	for (struct lab_ethernet_port *port = sw->ports; port; port = port->next) {
		if (port == from || (known && port != known) || !lab_link_is_up(&port->link))
			continue;
		if (forwards(port))
			lab_link_send(&port->link, frame, len);
		else
			sw->world->stats.ethernet_blocked++;
	}
}

/* The head's own port belongs to one VLAN, and has no tags. A tag of 0 gives only a priority. */
static void pass_to_head(struct lab_world *world, const uint8_t *frame, size_t len)
{
	size_t header_len = lab_frame_header_len(frame);
	uint16_t vlan = lab_frame_is_tagged(frame) ? lab_get16(frame + LAB_FRAME_HEADER) : 0;
	uint8_t header[LAB_FRAME_HEADER];

	if ((vlan & LAB_VLAN_MASK) != world->config.vlan) {
		world->stats.ethernet_wrong_vlan++;
		return;
	}
	memcpy(header, frame, LAB_FRAME_TYPE);
	memcpy(header + LAB_FRAME_TYPE, frame + header_len - 2, 2);
	if (world->hooks.frame)
		world->hooks.frame(world->hooks.context, header, frame + header_len,
				   len - header_len);
}

static void receive(struct lab_link *end, const uint8_t *frame, size_t len)
{
	struct lab_ethernet_port *port = end->owner;
	struct lab_world *world = port->owner->world;
	bool has_head = world->config.embedded_head;

	if (has_head && lab_get16(frame + LAB_FRAME_TYPE) == LAB_TYPE_SLOW_PROTOCOLS) {
		if (speaks_lacp(world))
			lab_lacp_receive(port, frame, len);
	} else if (!forwards(port)) {
		world->stats.ethernet_blocked++;
	} else if (!fits(world, frame, len)) {
		world->stats.ethernet_too_long++;
	} else {
		struct lab_ethernet_port *earlier = find(port->owner, frame + LAB_FRAME_SOURCE);
		bool for_head = has_head && !memcmp(frame, lab_head_ethernet_address, LAB_MAC_LEN);

		if (earlier)
			memset(earlier->learned, 0, LAB_MAC_LEN);
		if (!lab_frame_is_for_group(frame + LAB_FRAME_SOURCE))
			memcpy(port->learned, frame + LAB_FRAME_SOURCE, LAB_MAC_LEN);
		if (!for_head)
			forward(port->owner, port, frame, len);
		if (for_head || (has_head && lab_frame_is_for_group(frame)))
			pass_to_head(world, frame, len);
	}
}

static void changed(struct lab_link *end)
{
	struct lab_ethernet_port *port = end->owner;
	struct lab_world *world = port->owner->world;

	*port = (struct lab_ethernet_port){ .link = port->link,
					    .next = port->next,
					    .owner = port->owner,
					    .number = port->number,
					    .up_ns = LAB_NEVER,
					    .held_back =
						    lab_world_has_fault(world, LAB_FAULT_STP) };
	lab_world_wake(world);
}

struct lab_link *lab_ethernet_add_port(struct lab_ethernet_switch *sw)
{
	static const struct lab_link_ops ops = { receive, changed };
	struct lab_ethernet_port *port = malloc(sizeof(*port));

	if (!port)
		return NULL;
	*port = (struct lab_ethernet_port){ .next = sw->ports,
					    .owner = sw,
					    .number = sw->ports ? sw->ports->number + 1 : 1 };
	lab_link_init(&port->link, &ops, port);
	lab_link_enable(&port->link, true);
	sw->ports = port;
	return &port->link;
}

void lab_ethernet_finish(struct lab_ethernet_switch *sw)
{
	for (struct lab_ethernet_port *next; sw->ports; sw->ports = next) {
		next = sw->ports->next;
		lab_link_disconnect(&sw->ports->link);
		free(sw->ports);
	}
}

bool lab_ethernet_send(struct lab_ethernet_switch *sw, const uint8_t *header,
		       const uint8_t *payload, size_t len)
{
	struct lab_world *world = sw->world;
	uint8_t frame[LAB_FRAME_MAX];

	if (!sw->ports)
		return false;
	if (len > world->config.ethernet_mtu) {
		world->stats.ethernet_too_long++;
		return find(sw, header);
	}
	memcpy(frame, header, LAB_FRAME_HEADER);
	memcpy(frame + LAB_FRAME_HEADER, payload, len);
	len = lab_frame_pad(frame, LAB_FRAME_HEADER + len);
	if (world->config.vlan)
		len = lab_frame_add_tag(frame, len, world->config.vlan);
	lab_world_capture_frame(world, frame, len);
	forward(sw, NULL, frame, len);
	return find(sw, header);
}

uint64_t lab_ethernet_run(struct lab_ethernet_switch *sw)
{
	uint64_t next = LAB_NEVER;

	for (struct lab_ethernet_port *port = sw->ports; port; port = port->next) {
		if (!lab_link_is_up(&port->link))
			continue;
		next = lab_earlier(next, lab_spanning_tree_run(port));
		if (speaks_lacp(sw->world))
			next = lab_earlier(next, lab_lacp_run(port));
	}
	return next;
}
