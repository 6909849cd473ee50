/* How far a link has come, and what to do about it. */
#include <ipxe/console.h>

#include "interface.h"

enum link_stage interface_stage(struct netdev *device)
{
	const struct interface *interface = interface_of(device);
	const struct wire *wire = interface->wire;

	if (wire->port->fault)
		return LINK_CARD_FAILED;
	if (!wire->has_carrier)
		return LINK_NO_CABLE;
	return switch_port_hold(wire) ?: interface->is_open ? LINK_UP : ETHERNET_CLOSED;
}

static int explain_stage(struct netdev *device)
{
	const struct wire *wire = interface_of(device)->wire;
	unsigned int stage = interface_stage(device);

	if (stage == LINK_CARD_FAILED)
		return error_set(-EIO, "the card %s.", wire->port->fault);
	if (!device->is_open || stage == LINK_UP)
		return error_set(-ENETDOWN, "the interface is %s.",
				 device->is_open ? "up" : "closed");
	if (stage == HELD_BY_LACP)
		return error_set(
			-ENETDOWN,
			"the link is up, but the switch's LACP has not put the port into "
			"service. Check that its link aggregation group accepts one port.");
	if (stage == HELD_BY_SPANNING_TREE)
		return error_set(-ENETDOWN,
				 "the link is up, but spanning tree holds the switch port back. "
				 "Make it an edge port (portfast) to save this wait.");
	return error_set(-ENOLINK, "no Ethernet link. Check the cable and the switch port.");
}

int interface_explain(struct netdev *device)
{
	return error_prefix(explain_stage(device), "%s", device->name);
}

static struct short_text speed_text(const struct wire *wire)
{
	struct short_text text = { "Ethernet" };
	bool in_gigabits = wire->mbps % 1000 == 0;

	if (wire->mbps)
		format(text.text, sizeof(text.text), "%u %cb/s Ethernet",
		       in_gigabits ? wire->mbps / 1000 : wire->mbps, in_gigabits ? 'G' : 'M');
	return text;
}

static struct short_text vlan_text(const struct netdev *device)
{
	struct short_text text = { "untagged" };

	if (device->vlan)
		format(text.text, sizeof(text.text), "VLAN %u", device->vlan);
	return text;
}

const char *interface_walk(struct netdev *device, link_step_fn *passed)
{
	const struct wire *wire = interface_of(device)->wire;
	const struct switch_port *far_end = &wire->far_end;
	unsigned int stage = interface_stage(device);

	if (stage == LINK_CARD_FAILED)
		return "card";
	passed("card", "%s", wire->port->card.text);
	if (!device->is_open)
		return "interface";
	if (stage < LINK_CABLED)
		return "link";
	passed("link", "%s", speed_text(wire).text);
	if (stage != LINK_UP)
		return "switch port";
	passed("switch port", "%s%s", far_end->forwards ? "it forwards" : "nothing has come yet",
	       far_end->speaks_lacp ? ", with LACP" : "");
	passed("VLAN", "%s, MTU %u", vlan_text(device).text, device->mtu);
	return NULL;
}

void interface_print(struct netdev *device)
{
	const struct wire *wire = interface_of(device)->wire;

	console_printf("  link/ether %s\n  mtu %u, %s, %s%s\n",
		       hex_text(&device->address, MAC_BYTES, ':').text, device->mtu,
		       vlan_text(device).text, speed_text(wire).text,
		       wire->far_end.speaks_lacp ? ", LACP" : "");
}

void interface_advise(struct netdev *device, char *text, size_t size)
{
	const struct wire *wire = interface_of(device)->wire;
	const struct switch_port *far_end = &wire->far_end;

	if (far_end->classic_stp_s && !far_end->forwards)
		format(text, size, " Spanning tree may hold the switch port back for %u s.",
		       far_end->classic_stp_s);
	else if (wire->unclaimed_vlan)
		format(text, size, " This interface is %s%s, and frames came on VLAN %u.",
		       device->vlan ? "on " : "", vlan_text(device).text, wire->unclaimed_vlan);
	else if (device->vlan)
		format(text, size, " Check that the switch port carries VLAN %u tagged.",
		       device->vlan);
}
