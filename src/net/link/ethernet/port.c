/* A port's life, and the state that its interfaces take from it. */
#include <ipxe/memory.h>
#include <ipxe/string.h>

#include "interface.h"

struct list wires = LIST_INIT(wires);

void wire_update_links(struct wire *wire)
{
	for_each_interface(interface, wire) if (interface->is_open)
		netdev_set_link(&interface->netdev, wire->has_carrier && !switch_port_hold(wire));
}

void ethernet_set_carrier(struct ethernet_port *port, bool present, unsigned int mbps)
{
	struct wire *wire = wire_of(port);

	wire->mbps = mbps;
	if (wire->has_carrier == present)
		return;
	wire->has_carrier = present;
	switch_port_reset(wire);
	wire_update_links(wire);
}

static bool poll_wire(struct poller *poller)
{
	struct ethernet_port *port = container_of(poller, struct wire, poller)->port;

	return port->ops->poll(port);
}

static int open_interface(struct netdev *device)
{
	struct interface *interface = interface_of(device);
	struct wire *wire = interface->wire;

	if (!wire->opens) {
		int rc = wire->port->ops->open(wire->port);

		if (rc)
			return error_prefix(rc, "%s", device->name);
		poller_add(&wire->poller);
		wire->opened_at = time_now_us();
	}
	device->trains_since = wire->opened_at;
	wire->opens++;
	interface->is_open = true;
	device->rx_slots = wire->port->rx_slots;
	vlan_apply_setting(&wire->own);
	wire_update_links(wire);
	return 0;
}

static void close_interface(struct netdev *device)
{
	struct interface *interface = interface_of(device);
	struct wire *wire = interface->wire;

	interface->is_open = false;
	if (--wire->opens)
		return;
	poller_remove(&wire->poller);
	wire->port->ops->close(wire->port);
	ethernet_set_carrier(wire->port, false, 0);
}

/* Frames stay at the standard size until the network's owner says that it carries more. */
static void reconfigure(struct netdev *device)
{
	const struct ethernet_port *port = interface_of(device)->wire->port;

	device->mtu = MIN(MAX(device->ipv4.mtu, ETHERNET_MTU), port->largest_mtu);
	if (device->vlan && port->lacks_tag_room)
		device->mtu -= ETHERNET_TAG_BYTES;
	if (!port->hears_any_address || !netdev_stored_mac(device, device->address.bytes))
		memcpy(device->address.bytes, port->mac, MAC_BYTES);
	memcpy(device->mac, device->address.bytes, MAC_BYTES);
}

static const struct netdev_ops interface_ops = {
	.open = open_interface,
	.close = close_interface,
	.stage = interface_stage,
	.explain_link = interface_explain,
	.transmit = interface_transmit,
	.transmit_frame = interface_transmit_frame,
	.reconfigure = reconfigure,
	.create_child = vlan_create,
	.destroy_child = vlan_destroy,
	.walk_link = interface_walk,
	.print_link = interface_print,
	.advise_on_silence = interface_advise,
	.pin_choices = vlan_pin_choice,
	.linux_rules = interface_linux_rules,
};

void interface_register(struct interface *interface, struct wire *wire)
{
	const struct ethernet_port *port = wire->port;
	struct netdev *device = &interface->netdev;

	interface->wire = wire;
	list_prepend(&wire->interfaces, &interface->link);
	device->type = &ethernet_link_type;
	device->ops = &interface_ops;
	device->parent = port->parent;
	device->port = port->number;
	device->named_last = port->named_last;
	device->mtu = ETHERNET_MTU;
	memcpy(device->hwaddr, port->mac, MAC_BYTES);
	memcpy(device->base_mac, port->mac, MAC_BYTES);
	memcpy(device->factory_mac, port->mac, MAC_BYTES);
	memcpy(device->address.bytes, port->mac, MAC_BYTES);
	memset(device->broadcast.bytes, 0xff, MAC_BYTES);
	netdev_register(device);
}

int ethernet_register(struct ethernet_port *port)
{
	struct wire *wire = mem_alloc(sizeof(*wire));

	if (!wire)
		return -ENOMEM;
	ASSERT(port->largest_mtu >= ETHERNET_MTU);
	wire->port = port;
	wire->poller.poll = poll_wire;
	list_init(&wire->interfaces);
	list_append(&wires, &wire->link);
	port->netdev = &wire->own.netdev;
	interface_register(&wire->own, wire);
	vlan_apply_setting(&wire->own);
	return 0;
}

void ethernet_unregister(struct ethernet_port *port)
{
	struct wire *wire = wire_of(port);

	netdev_unregister(port->netdev);
	list_remove(&wire->link);
	mem_free(wire);
	port->netdev = NULL;
}

size_t ethernet_reader_room(const struct ethernet_port *port)
{
	size_t room = 0;

	for_each_interface(interface, wire_of(port)) room =
		MAX(room, interface->netdev.reader_room);
	return room;
}
