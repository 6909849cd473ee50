/* From an active port to a link that carries packets: the partition and its broadcast group. */
#include <ipxe/dhcp.h>
#include <ipxe/random.h>
#include <ipxe/string.h>

#include "interface.h"

#define REFUSED_PAUSE_MS 250
#define REFUSED_MOST_DOUBLINGS 4
#define PARTITION_TRIAL_MS 10000

SETTING(pkey_setting, "pkey", SETTING_UINT16, "InfiniBand partition key",
	.changed = link_setting_changed);

uint16_t link_wanted_pkey(struct ipoib *ipoib)
{
	uint16_t pkey = ipoib->netdev.tag ?: setting_number(&ipoib->netdev.scope, &pkey_setting, 0);

	return ib_same_partition(pkey, 0) ? 0 : pkey;
}

int link_setting_changed(struct setting_scope *scope)
{
	(void)scope;
	list_for_each(struct netdev, device, &netdevs, link)
		if (device->ops->transmit == ipoib_transmit)
			link_update(ipoib_of(device), 0);
	return 0;
}

/*
 * Full memberships come first, in the table's order. A limited one of the default partition comes
 * last, because every port gets that just to reach the subnet administrator.
 */
static unsigned int preference(const struct ib_port *port, unsigned int index)
{
	uint16_t pkey = port->pkeys[index];
	unsigned int rank = pkey & IB_PKEY_FULL ? 0 : 1 + ib_same_partition(pkey, IB_PKEY_DEFAULT);

	return rank * IB_PKEYS_MAX + index;
}

/* The index of the partition to try after that at `after`, or of the first; -ENOENT at the end. */
static int next_partition(const struct ib_port *port, int after)
{
	int best = -ENOENT;

	for (int i = 0; i < port->pkey_count; i++)
		if (ib_find_pkey(port, port->pkeys[i]) == i &&
		    (after < 0 || preference(port, i) > preference(port, after)) &&
		    (best < 0 || preference(port, i) < preference(port, best)))
			best = i;
	return best;
}

/* RFC 4391 section 4: link-local scope, and the P_Key of a full member whatever we are. */
static struct ib_gid broadcast_mgid(uint16_t pkey)
{
	struct ib_gid mgid = { { 0xff, 0x12, 0x40, 0x1b, [12] = 0xff, 0xff, 0xff, 0xff } };

	store_be16(mgid.bytes + 4, pkey | IB_PKEY_FULL);
	return mgid;
}

static bool port_is_active(const struct ib_port *port)
{
	return !port->device->failure && port->attr.state == IB_PORT_ACTIVE;
}

static void detach(struct ipoib *ipoib)
{
	if (ipoib->attached)
		ib_detach_multicast(ipoib->datagrams.qp, &ipoib->group.address.dgid);
	ipoib->attached = false;
}

static void go_down(struct ipoib *ipoib)
{
	netdev_set_link(&ipoib->netdev, false);
	table_for_each(connected_modes, mode)
		mode->close_all(ipoib);
	table_for_each(link_followers, follower)
		follower->changed(ipoib, false);
	peers_forget(ipoib);
	detach(ipoib);
}

void link_stop(struct ipoib *ipoib)
{
	struct ib_gid mgid = broadcast_mgid(ipoib->pkey);
	bool may_be_member = ipoib->attached || ib_request_is_pending(&ipoib->join);

	ib_request_cancel(&ipoib->join);
	timer_stop(&ipoib->link_timer);
	go_down(ipoib);
	if (may_be_member && port_is_active(ipoib->port) && !ipoib_shares_partition(ipoib))
		ib_sa_leave(ipoib->port, &mgid, ipoib->pkey);
}

void link_publish(struct ipoib *ipoib)
{
	struct netdev *device = &ipoib->netdev;
	bool connected = ipoib->accepts_connections && !ipoib->connections_failed;
	struct link_address address;

	address_make(&address,
		     (uint32_t)(connected ? IPOIB_ADDRESS_RC : 0) << 24 | ipoib->datagrams.qp->qpn,
		     &ipoib->port->attr.gid);
	/* The stack announces itself by ARP each time that the link comes up. */
	if (ipoib->must_announce || memcmp(&address, &device->address, sizeof(address)) != 0)
		netdev_set_link(device, false);
	ipoib->must_announce = false;
	device->address = address;
	netdev_set_link(device, true);
}

static int enter_group(struct ipoib *ipoib, const struct ib_group *group)
{
	struct ib_channel *channel = &ipoib->datagrams;
	struct ib_qp *qp = channel->qp;
	int rc = 0;

	if (group->mtu > MIN(ipoib->port->attr.max_mtu, IB_MTU_4096))
		return -EMSGSIZE;
	if (qp && qp->attr.state != IB_QP_RESET &&
	    (qp->attr.state != IB_QP_RTS || qp->attr.pkey_index != ipoib->pkey_index ||
	     qp->attr.qkey != group->qkey || ib_qp_has_old_pkey(qp))) {
		go_down(ipoib);
		ib_channel_close(channel);
	}
	/* A new subnet manager may have given the group another LID. */
	if (group->address.dlid != ipoib->group.address.dlid)
		detach(ipoib);
	if (!channel->qp)
		rc = datagrams_open(ipoib, channel, IPOIB_RECEIVE_SLOTS);
	if (!rc)
		rc = ib_start_datagram_qp(channel->qp, ipoib->pkey_index, group->qkey);
	if (!rc && !ipoib->attached)
		rc = ib_attach_multicast(channel->qp, &group->address.dgid, group->address.dlid);
	if (rc)
		return rc;
	ib_channel_refill(channel);
	ipoib->attached = true;
	ipoib->group = *group;
	ipoib->netdev.mtu = ib_mtu_bytes(group->mtu) - IPOIB_HEADER_BYTES;
	ipoib->netdev.rx_slots = channel->qp->receive.depth;
	address_make(&ipoib->netdev.broadcast, IB_QPN_MULTICAST, &group->address.dgid);
	table_for_each(connected_modes, mode)
		mode->configure(ipoib);
	link_publish(ipoib);
	table_for_each(link_followers, follower)
		follower->changed(ipoib, true);
	return 0;
}

static void join_done(struct ib_request *request, struct span reply);

/* `index` is negative if there is no partition to be had. */
static void join(struct ipoib *ipoib, int index)
{
	uint16_t pkey = index < 0 ? 0 : ipoib->port->pkeys[index];
	struct ib_gid mgid = broadcast_mgid(pkey);

	if (!ib_same_partition(pkey, ipoib->pkey))
		link_stop(ipoib);
	timer_stop(&ipoib->link_timer);
	ipoib->pkey = pkey;
	if (index < 0)
		return;
	ipoib->pkey_index = index;
	ipoib->join.done = join_done;
	ib_sa_join(&ipoib->join, ipoib->port, &mgid, pkey);
}

/* Once we have an address, it ties us to its partition. */
static bool is_searching(struct ipoib *ipoib)
{
	return !link_wanted_pkey(ipoib) && !ipoib->netdev.ipv4.address;
}

static void join_next(struct timer *timer)
{
	struct ipoib *ipoib = container_of(timer, struct ipoib, link_timer);
	int index = is_searching(ipoib) ? next_partition(ipoib->port, ipoib->pkey_index)
					: ipoib->pkey_index;

	join(ipoib, index < 0 ? next_partition(ipoib->port, -1) : index);
}

static void end_trial(struct timer *timer);

static void start_trial(struct ipoib *ipoib)
{
	if (!is_searching(ipoib) ||
	    next_partition(ipoib->port, next_partition(ipoib->port, -1)) < 0)
		return;
	ipoib->sent_before = ipoib->netdev.counters.tx_packets;
	ipoib->link_timer.expired = end_trial;
	timer_start_ms(&ipoib->link_timer, PARTITION_TRIAL_MS);
}

/* Several partitions may carry IPoIB. The boot network is the one in which DHCP is answered. */
static void end_trial(struct timer *timer)
{
	struct ipoib *ipoib = container_of(timer, struct ipoib, link_timer);
	const struct netdev *device = &ipoib->netdev;

	if (device->dhcp && !device->dhcp->received && !device->divert && is_searching(ipoib) &&
	    device->counters.tx_packets != ipoib->sent_before)
		join_next(timer);
	else
		start_trial(ipoib);
}

static void join_done(struct ib_request *request, struct span reply)
{
	struct ipoib *ipoib = container_of(request, struct ipoib, join);
	struct ib_gid mgid = broadcast_mgid(ipoib->pkey);
	struct ib_group group;

	int rc = ib_sa_parse_group(reply, &mgid, &group);
	if (!rc)
		rc = enter_group(ipoib, &group);
	if (!rc) {
		ipoib->refusals = 0;
		start_trial(ipoib);
		return;
	}
	/* A link that is up stays so: what was set up before may well go on working. */
	ipoib->refusal = rc == -ECONNREFUSED ? load_be16(reply.data + MAD_STATUS) : rc;
	ipoib->refused_pkey = ipoib->pkey;
	ipoib->link_timer.expired = join_next;
	if (is_searching(ipoib) && next_partition(ipoib->port, ipoib->pkey_index) >= 0) {
		join_next(&ipoib->link_timer);
		return;
	}
	timer_start_ms(
		&ipoib->link_timer,
		random_jitter(REFUSED_PAUSE_MS << MIN(ipoib->refusals, REFUSED_MOST_DOUBLINGS)));
	ipoib->refusals++;
}

void link_update(struct ipoib *ipoib, unsigned int changes)
{
	struct ib_port *port = ipoib->port;

	if (!ipoib->is_open)
		return;
	if (changes & (IB_CHANGE_STATE | IB_CHANGE_FAILED)) {
		ipoib->refusals = 0;
		ib_request_cancel(&ipoib->join);
		timer_stop(&ipoib->link_timer);
		go_down(ipoib);
	}
	if (!port_is_active(port))
		return;
	if (changes & IB_CHANGE_ADDRESS) {
		ipoib->must_announce = true;
		table_for_each(connected_modes, mode)
			mode->close_all(ipoib);
	}
	if (changes & (IB_CHANGE_ADDRESS | IB_CHANGE_MANAGER))
		peers_doubt(ipoib);

	uint16_t wanted = link_wanted_pkey(ipoib);
	int index = ib_find_pkey(port, wanted ? wanted : ipoib->pkey);

	join(ipoib, index < 0 && !wanted ? next_partition(port, -1) : index);
}
