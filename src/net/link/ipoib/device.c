/* A network device for each InfiniBand port, and for each partition that vcreate names. */
#include <ipxe/memory.h>
#include <ipxe/string.h>

#include "interface.h"

void address_make(struct link_address *address, uint32_t flags_and_qpn, const struct ib_gid *gid)
{
	store_be32(address->bytes, flags_and_qpn);
	memcpy(address->bytes + 4, gid, sizeof(*gid));
}

static int open_device(struct netdev *device)
{
	struct ipoib *ipoib = ipoib_of(device);

	if (ipoib->port->unusable)
		return link_explain(device);
	ipoib->held = mem_alloc(IPOIB_HELD_PACKETS * sizeof(*ipoib->held));
	if (!ipoib->held)
		return -ENOMEM;

	/* A card that is being reset gets its queues when its link is back. */
	int rc = ipoib->port->device->running
			 ? datagrams_open(ipoib, &ipoib->datagrams, IPOIB_RECEIVE_SLOTS)
			 : 0;
	if (rc) {
		mem_free(ipoib->held);
		return rc;
	}
	ipoib->is_open = true;
	ipoib->connections_failed = false;
	ipoib->poller.poll = ipoib_poll;
	poller_add(&ipoib->poller);
	link_update(ipoib, IB_CHANGE_STATE);
	return 0;
}

static void close_device(struct netdev *device)
{
	struct ipoib *ipoib = ipoib_of(device);

	ipoib->is_open = false;
	link_stop(ipoib);
	poller_remove(&ipoib->poller);
	ib_channel_close(&ipoib->datagrams);
	mem_free(ipoib->held);
}

static uint32_t receive_mtu(struct netdev *device, const struct link_address *peer)
{
	return both_offer_connections(device, peer) ? IPOIB_CONNECTED_MTU : device->mtu;
}

static int create_child(struct netdev *trunk, unsigned int pkey, unsigned int priority);
static void remove_device(struct netdev *device);

static const struct netdev_ops ipoib_ops = {
	.open = open_device,
	.close = close_device,
	.stage = link_stage,
	.explain_link = link_explain,
	.transmit = ipoib_transmit,
	.create_child = create_child,
	.destroy_child = remove_device,
	.receive_mtu = receive_mtu,
	.walk_link = link_walk,
	.print_link = link_print,
	.pin_choices = ipoib_pin_choices,
	.linux_rules = ipoib_linux_rules,
};

/* `trunk` is NULL for the port's own device. */
static int add_device(struct ib_port *port, struct netdev *trunk, uint16_t pkey)
{
	struct ipoib *ipoib = mem_alloc(sizeof(*ipoib));
	struct ipoib **place = trunk ? &port->ipoib->next : &port->ipoib;

	if (!ipoib)
		return -ENOMEM;
	ipoib->next = *place;
	*place = ipoib;
	ipoib->port = port;
	ipoib->netdev.ops = &ipoib_ops;
	ipoib->netdev.parent = port->device->parent;
	ipoib->netdev.port = port->number;
	ipoib->netdev.trunk = trunk;
	ipoib->netdev.tag = pkey;
	ipoib_set_guid(&ipoib->netdev, port->attr.gid.bytes + 8);
	memcpy(ipoib->netdev.factory_mac, port->factory_mac, sizeof(port->factory_mac));
	netdev_register(&ipoib->netdev);
	return 0;
}

static int create_child(struct netdev *trunk, unsigned int pkey, unsigned int priority)
{
	if (pkey > UINT16_MAX || ib_same_partition(pkey, 0))
		return error_set(-ERANGE, "%#x is no P_Key. One looks like 0x8001.", pkey);
	if (priority)
		return error_set(-EINVAL, "a partition takes no priority: its service level comes "
					  "from the subnet manager.");
	return netdev_child(trunk, pkey) ? 0 : add_device(ipoib_of(trunk)->port, trunk, pkey);
}

static void remove_device(struct netdev *device)
{
	struct ipoib *ipoib = ipoib_of(device), **place = &ipoib->port->ipoib;

	netdev_unregister(device);
	while (*place != ipoib)
		place = &(*place)->next;
	*place = ipoib->next;
	mem_free(ipoib);
}

bool ipoib_shares_partition(const struct ipoib *ipoib)
{
	for_each_ipoib(other,
		       ipoib->port) if (other != ipoib && other->is_open &&
					ib_same_partition(other->pkey, ipoib->pkey)) return true;
	return false;
}

static int add_port(struct ib_port *port)
{
	return port->ethernet ? 0 : add_device(port, NULL, 0);
}

static void remove_port(struct ib_port *port)
{
	if (port->ipoib)
		remove_device(&port->ipoib->netdev);
}

static void port_changed(struct ib_port *port, unsigned int changes)
{
	for_each_ipoib(ipoib, port)
	{
		if (!load_be64(ipoib->netdev.hwaddr)) /* it was unusable when it was added */
			ipoib_set_guid(&ipoib->netdev, port->attr.gid.bytes + 8);
		link_update(ipoib, changes);
		if (changes & IB_CHANGE_FAILED)
			ib_channel_close(&ipoib->datagrams);
	}
}

static const struct ib_client ipoib_client = { add_port, remove_port, port_changed };
TABLE_ENTRY(ib_clients, ipoib_client);

struct netdev *ipoib_netdev(const struct ib_port *port)
{
	return port->ipoib ? &port->ipoib->netdev : NULL;
}

void ipoib_status(struct netdev *device, struct ipoib_status *status)
{
	struct ipoib *ipoib = ipoib_of(device);

	ASSERT(device->ops == &ipoib_ops);
	*status = (struct ipoib_status){
		.port = ipoib->port,
		.stage = link_stage(device),
		.pkey = ipoib->pkey,
		.group = ipoib->group,
		.connected_mode = device->link_up && device->address.bytes[0] & IPOIB_ADDRESS_RC,
	};
	for (size_t i = 0; i < IPOIB_CONNECTIONS; i++)
		status->connections += ipoib->connections[i].cm.established;
}
