/* How far a link has come, and what to do about it. */
#include <ipxe/console.h>

#include "interface.h"

static unsigned int stage_of(const struct ipoib *ipoib)
{
	const struct ib_port *port = ipoib->port;

	if (port->unusable)
		return LINK_UNUSABLE;
	if (port->device->failure || !port->device->running)
		return LINK_CARD_FAILED;
	if (port->attr.state <= IB_PORT_DOWN)
		return port->attr.physical_state == IB_PHYSICAL_TRAINING ? LINK_TRAINING
									 : LINK_NO_CABLE;
	if (port->attr.state != IB_PORT_ACTIVE)
		return IPOIB_NO_MANAGER;
	if (!ipoib->is_open)
		return IPOIB_CLOSED;
	if (!ipoib->pkey)
		return IPOIB_NO_PARTITION;
	if (ipoib->netdev.link_up)
		return LINK_UP;
	return ipoib->refusals ? IPOIB_JOIN_REFUSED : IPOIB_JOINING;
}

enum link_stage link_stage(struct netdev *device)
{
	return stage_of(ipoib_of(device));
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

	switch (stage_of(ipoib)) {
	case LINK_UNUSABLE:
		return error_set(-ENODEV, "the port %s.", port->unusable);
	case LINK_CARD_FAILED:
		return error_set(-EIO, "the card %s.", failure ? failure : "is being reset");
	case LINK_NO_CABLE:
	case LINK_TRAINING:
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

const char *link_walk(struct netdev *device, link_step_fn *passed)
{
	const struct ipoib *ipoib = ipoib_of(device);
	const struct ib_device *card = ipoib->port->device;
	const struct ib_port_attr *attr = &ipoib->port->attr;
	unsigned int stage = stage_of(ipoib);

	if (stage <= LINK_CARD_FAILED)
		return "card";
	passed("card", "%s, firmware %s", card->model, card->firmware_version);
	if (stage < LINK_CABLED)
		return "cable";
	passed("cable", "%s", ib_rate_text(attr).text);
	if (stage == IPOIB_NO_MANAGER)
		return "subnet manager";
	passed("subnet manager", "it has LID %u, and gave us LID %u", attr->sm_lid, attr->lid);
	if (stage == IPOIB_CLOSED)
		return "interface";
	if (stage == IPOIB_NO_PARTITION)
		return "partition";
	passed("partition", "P_Key %#06x, %s member", ipoib->pkey,
	       ipoib->pkey & IB_PKEY_FULL ? "full" : "limited");
	if (stage != LINK_UP)
		return "broadcast group";
	passed("broadcast group", "MTU %u, Q_Key %#x", device->mtu, ipoib->group.qkey);
	return NULL;
}

void link_print(struct netdev *device)
{
	struct ipoib_status status;

	ipoib_status(device, &status);
	console_printf("  link/infiniband %s\n  mtu %u, P_Key 0x%04x, Q_Key 0x%x, ",
		       hex_text(&device->address, device->type->address_len, ':').text, device->mtu,
		       status.pkey, status.group.qkey);
	if (status.connected_mode)
		console_printf("connected mode, connections: %u\n", status.connections);
	else
		console_printf("datagram mode\n");
}
