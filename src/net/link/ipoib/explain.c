/* How far a link has come, and what to do about it. */
#include "interface.h"

enum ipoib_stage link_stage(const struct ipoib *ipoib)
{
	const struct ib_port *port = ipoib->port;

	if (port->unusable)
		return IPOIB_UNUSABLE;
	if (port->device->failure || !port->device->running)
		return IPOIB_CARD_FAILED;
	if (port->attr.state <= IB_PORT_DOWN)
		return IPOIB_NO_CABLE;
	if (port->attr.state != IB_PORT_ACTIVE)
		return IPOIB_NO_MANAGER;
	if (!ipoib->is_open)
		return IPOIB_CLOSED;
	if (!ipoib->pkey)
		return IPOIB_NO_PARTITION;
	if (ipoib->netdev.link_up)
		return IPOIB_UP;
	return ipoib->refusals ? IPOIB_JOIN_REFUSED : IPOIB_JOINING;
}

static int explain_refusal(const struct ipoib *ipoib)
{
	unsigned int pkey = ipoib->refused_pkey | IB_PKEY_FULL;

	if (ipoib->refusal > 0)
		return error_set(
			-ECONNREFUSED,
			"the subnet administrator refused to let us join the broadcast "
			"group of partition %#x (status %#06x). Check that the partition "
			"has the ipoib flag, and an MTU and a rate that this port can carry.",
			pkey, ipoib->refusal);
	if (ipoib->refusal == -EBADMSG || ipoib->refusal == -EMSGSIZE)
		return error_set(-ECONNREFUSED,
				 "the broadcast group of partition %#x has a LID or an MTU that "
				 "this port cannot use.",
				 pkey);
	return error_set(-EIO, "the card could not set up its queues for the broadcast group: %s",
			 error_text(ipoib->refusal));
}

static int explain_stage(struct ipoib *ipoib)
{
	const struct ib_port *port = ipoib->port;
	const char *failure = port->device->failure;

	switch (link_stage(ipoib)) {
	case IPOIB_UNUSABLE:
		return error_set(-ENODEV, "the port %s.", port->unusable);
	case IPOIB_CARD_FAILED:
		return error_set(-EIO, "the card %s.", failure ? failure : "is being reset");
	case IPOIB_NO_CABLE:
		return error_set(
			-ENOLINK,
			"no link (physical state %s). Check the cable and the switch port.",
			ib_physical_state_name(&port->attr));
	case IPOIB_NO_MANAGER:
		return error_set(-ENETDOWN,
				 "the link is up, but no subnet manager has activated the port. "
				 "Check that one (such as opensm) runs on this fabric.");
	case IPOIB_NO_PARTITION:
		return error_set(-EACCES,
				 "the port is not a member of partition %#x. Add its GUID to that "
				 "partition at the subnet manager, or change the pkey setting.",
				 (link_wanted_pkey(ipoib) ?: IB_PKEY_DEFAULT) | IB_PKEY_FULL);
	case IPOIB_JOINING:
		return error_set(
			-ETIMEDOUT,
			"no answer from the subnet administrator at LID %u. Check that the "
			"subnet manager is still running, and is not overloaded.",
			port->attr.sm_lid);
	case IPOIB_JOIN_REFUSED:
		return explain_refusal(ipoib);
	default:
		return error_set(-ENETDOWN, "the interface is %s.",
				 ipoib->is_open ? "up" : "closed");
	}
}

int link_explain(struct netdev *device)
{
	return error_prefix(explain_stage(ipoib_of(device)), "%s", device->name);
}
