/*
 * Receives an IPv4 multicast group. The fabric's switches learn of members from the subnet manager,
 * so there is no IGMP. The sender creates the group.
 */
#include <ipxe/multicast.h>
#include <ipxe/random.h>

#include "../interface.h"

#define REFUSED_PAUSE_MS 500
#define MOST_SLOTS 4096 /* 16 MiB, and 30 ms of a stream of 2 Gb/s */
#define GROUP_BITS 0x0fffffff

static struct {
	struct multicast_member *member; /* NULL: in no group */
	struct ipoib *ipoib;
	struct ib_gid mgid;
	uint16_t pkey;
	uint16_t mlid; /* 0 until the administrator has answered */
	struct ib_request join;
	struct timer pause;
	struct ib_qp *attached;

	/* A ring of the group's own. Without it, the packets share that of the port. */
	unsigned int wanted_slots;
	struct ib_channel deep;
	struct poller poller;
} group;

static void detach(void)
{
	if (group.attached)
		ib_detach_multicast(group.attached, &group.mgid);
	group.attached = NULL;
}

static void open_deep_ring(struct ipoib *ipoib)
{
	if (datagrams_open(ipoib, &group.deep, group.wanted_slots))
		return;
	if (ib_start_datagram_qp(group.deep.qp, ipoib->pkey_index, ipoib->group.qkey)) {
		ib_channel_close(&group.deep);
		return;
	}
	ib_channel_refill(&group.deep);
}

static int attach(void)
{
	struct ipoib *ipoib = group.ipoib;

	if (!group.deep.qp && group.wanted_slots > ipoib->netdev.rx_slots)
		open_deep_ring(ipoib);

	struct ib_qp *qp = group.deep.qp ?: ipoib->datagrams.qp;

	if (qp == group.attached)
		return 0;
	detach();

	int rc = ib_attach_multicast(qp, &group.mgid, group.mlid);

	group.attached = rc ? NULL : qp;
	return rc;
}

static void ask(struct timer *timer)
{
	timer_stop(timer);
	ib_sa_join(&group.join, group.ipoib->port, &group.mgid, group.pkey);
}

static void join_done(struct ib_request *request, struct span reply)
{
	struct ib_group answer;
	int rc = ib_sa_parse_group(reply, &group.mgid, &answer);

	(void)request;
	if (!rc) {
		if (answer.address.dlid != group.mlid)
			detach();
		group.mlid = answer.address.dlid;
		rc = attach();
	}
	/* With a new subnet manager, the sender may not have created the group again yet. */
	if (rc)
		timer_start_ms(&group.pause, random_jitter(REFUSED_PAUSE_MS));
	if (group.member->status) {
		group.member->status = rc;
		event_signal(group.member->answered);
	}
}

static void let_go(void)
{
	ib_request_cancel(&group.join);
	timer_stop(&group.pause);
	detach();
	ib_channel_close(&group.deep);
}

static void follow_link(struct ipoib *ipoib, bool up)
{
	if (!group.member || ipoib != group.ipoib)
		return;
	if (up)
		ask(&group.pause);
	else
		let_go();
}

static const struct link_follower follower = { follow_link };
TABLE_ENTRY(link_followers, follower);

static bool poll_deep_ring(struct poller *poller)
{
	(void)poller;
	if (group.deep.qp && group.deep.qp->attr.state == IB_QP_ERROR) {
		let_go();
		ask(&group.pause);
	}
	return ipoib_drain(group.ipoib, &group.deep, NULL);
}

static int join(struct multicast_member *member)
{
	struct ipoib *ipoib = ipoib_of(member->device);

	if (member->device->ops->transmit != ipoib_transmit)
		return error_plain(-EOPNOTSUPP);
	if (group.member || !member->device->link_up)
		return error_plain(group.member ? -EBUSY : -ENETDOWN);
	/* RFC 4391 section 4: the broadcast group's MGID, with the address at its end. */
	group = (typeof(group)){ .member = member,
				 .ipoib = ipoib,
				 .mgid = ipoib->group.address.dgid,
				 .pkey = ipoib->pkey,
				 .join.done = join_done,
				 .pause.expired = ask,
				 .poller.poll = poll_deep_ring };
	store_be32(group.mgid.bytes + 12, member->group & GROUP_BITS);
	member->status = -EINPROGRESS;
	poller_add(&group.poller);
	ask(&group.pause);
	return 0;
}

static void deepen(unsigned int packets)
{
	group.wanted_slots = 1U << log2_ceil(MIN(packets, MOST_SLOTS));
	if (group.attached && attach())
		ask(&group.pause);
}

static void leave(void)
{
	let_go();
	poller_remove(&group.poller);
	if (group.ipoib->netdev.link_up)
		ib_sa_leave(group.ipoib->port, &group.mgid, group.pkey);
	group.member = NULL;
}

static const struct multicast_link ipoib_groups = { join, deepen, leave };
TABLE_ENTRY(multicast_links, ipoib_groups);
