/* An Ethernet port of a ConnectX: how the driver describes it, and how a frame finds its QP. */
#include "hcr/hermon/hermon.h"
#include "wire/frame.h"

enum {
	FORM_GENERAL = 0,
	FORM_RECEIVE_QPS = 1,
	FORM_MAC_TABLE = 2,
	FORM_VLAN_TABLE = 3,
	VLAN_TABLE_BYTES = 128 * 4,

	/* Linux adds a header, two tags and the FCS to the largest MTU that the card reports. */
	LARGEST_FRAME = LAB_ETHERNET_MTU + LAB_FRAME_HEADER + 2 * LAB_TAG_LEN + LAB_FCS_LEN,

	RECEIVE_BASE = 0x00,
	RECEIVE_WIDTHS = 0x04,
	RECEIVE_OTHER_UNICASTS = 0x14,
	RECEIVE_MULTICASTS = 0x18,

	GID_PORT = 5,
	GID_KIND = 7,
	GID_MAC = 10,
	KIND_UNICAST = 2,
};

static bool steers_by_group_table(const struct lab_hca *hca)
{
	return (config_of(hca)->extensions & LAB_EXTENSION_STEERING_B0) &&
	       lab_bit(card_of(hca)->session.init_hca, 0xd8, 27);
}

static uint8_t refuse_port(const struct lab_hca_port *port, const char *fault)
{
	return lab_hca_refuse(port->hca, LAB_STATUS_BAD_PARAMETER, LAB_RULE_PORT_PARAMETERS,
			      "SET_PORT gives Ethernet port %u %s.", port->number, fault);
}

static uint8_t set_general(struct lab_hca_port *port, const uint8_t *in)
{
	uint32_t limit = lab_bits(in, 0x04, 15, 0);

	for (size_t at = 0x08; at <= 0x0c; at += 4)
		if (lab_bit(in, 0x00, at == 0x08 ? 2 : 1) && lab_bit(in, at, 31) &&
		    lab_bits(in, at, 23, 16))
			return refuse_port(port, "both pause and priority flow control");
	if (!lab_bit(in, 0x00, 0))
		return LAB_STATUS_OK;
	if (limit < LAB_FRAME_MIN + LAB_FCS_LEN || limit > LARGEST_FRAME)
		return refuse_port(port, "an mtu that is out of range");
	port_of(port)->frame_limit = limit - LAB_FCS_LEN;
	return LAB_STATUS_OK;
}

static uint8_t set_receive_qps(struct lab_hca_port *port, const uint8_t *in)
{
	if (steers_by_group_table(port->hca))
		return lab_hca_refuse(port->hca, LAB_STATUS_BAD_PARAMETER, LAB_RULE_STEERING,
				      "SET_PORT names receive QPs, but INIT_HCA chose steering by "
				      "the multicast table.");
	if (lab_bits(in, RECEIVE_WIDTHS, 15, 0))
		return refuse_port(port, "QPs for each VLAN or priority, which are not modelled");
	memcpy(port_of(port)->receive_qps, in, sizeof(port_of(port)->receive_qps));
	return LAB_STATUS_OK;
}

uint8_t lab_hermon_describe_ethernet(struct lab_hca_port *port, struct lab_command *command)
{
	switch (command->modifier >> 8) {
	case FORM_GENERAL:
		return set_general(port, command->in);
	case FORM_RECEIVE_QPS:
		return set_receive_qps(port, command->in);
	case FORM_MAC_TABLE:
		if (!lab_command_fetch(port->hca, command, sizeof(port_of(port)->macs)))
			return LAB_STATUS_BAD_PARAMETER;
		memcpy(port_of(port)->macs, command->in, sizeof(port_of(port)->macs));
		return LAB_STATUS_OK;
	case FORM_VLAN_TABLE:
		return lab_command_fetch(port->hca, command, VLAN_TABLE_BYTES)
			       ? LAB_STATUS_OK
			       : LAB_STATUS_BAD_PARAMETER;
	default:
		return refuse_port(port, "a form that the card does not know");
	}
}

/* Mode A0. Returns a QPN, or 0 if the frame is not wanted. */
static uint32_t steer_by_mac_table(const struct lab_hcr_port *port, const uint8_t *frame)
{
	const uint8_t *qps = port->receive_qps;
	uint32_t mode = lab_bits(qps, RECEIVE_MULTICASTS, 31, 30);

	if (lab_frame_is_for_group(frame))
		return mode ? lab_bits(qps, RECEIVE_MULTICASTS, 23, 0) : 0;
	for (uint32_t i = 0; i < LAB_COUNT(port->macs); i++)
		if (lab_bit(port->macs[i], 0, 31) && !memcmp(port->macs[i] + 2, frame, LAB_MAC_LEN))
			return lab_bits(qps, RECEIVE_BASE, 23, 0) +
			       i % (1u << lab_bits(qps, RECEIVE_WIDTHS, 19, 16));
	return lab_bit(qps, RECEIVE_OTHER_UNICASTS, 31)
		       ? lab_bits(qps, RECEIVE_OTHER_UNICASTS, 23, 0)
		       : 0;
}

static void hand_to(struct lab_hca_port *port, uint32_t qpn, const uint8_t *frame, size_t len)
{
	struct lab_hca *hca = port->hca;
	struct lab_hcr_qp *qp = qpn ? lab_object_find(hca, LAB_TABLE_QP, qpn) : NULL;

	/* The hash is not modelled: all flows share the default ring. */
	if (qp && qp->rss_default)
		qp = lab_object_find(hca, LAB_TABLE_QP, qp->rss_default);
	if (!qp || qp->core.state < LAB_QP_RTR || qp->core.state == LAB_QP_ERROR)
		lab_hca_drop(hca, qpn ? LAB_DROP_NO_QP : LAB_DROP_WRONG_LID);
	else if (!qp->ethernet || qp->core.port != port->number)
		lab_hca_break(hca, LAB_RULE_STEERING,
			      "Port %u steers a frame to QP %#x, which is no Ethernet QP of that "
			      "port.",
			      port->number, qp->object.number);
	else
		lab_frame_receive(port, &qp->core, frame, len);
}

/* Mode B0. */
static void steer_by_group_table(struct lab_hca_port *port, const uint8_t *frame, size_t len)
{
	struct lab_group_member members[LAB_GROUP_MAX_MEMBERS];
	bool unicast = !lab_frame_is_for_group(frame);
	uint8_t gid[LAB_GID_LEN] = {
		[GID_PORT] = port->number, [GID_KIND] = unicast ? KIND_UNICAST : 0
	};
	size_t count;

	memcpy(gid + GID_MAC, frame, LAB_MAC_LEN);
	count = lab_hcr_list_group(port->hca, gid, members);
	for (size_t i = 0; i < count; i++)
		hand_to(port, members[i].qp->number, frame, len);
	if (!count)
		hand_to(port, port_of(port)->default_qpn[unicast], frame, len);
}

static void receive(struct lab_link *end, const uint8_t *frame, size_t len)
{
	struct lab_hca_port *port = end->owner;
	struct lab_hca *hca = port->hca;

	hca->stats.rx_packets++;
	hca->stats.rx_bytes += len;
	if (hca->fenced)
		lab_hca_drop(hca, LAB_DROP_PORT_STATE);
	else if (len > port_of(port)->frame_limit)
		lab_hca_drop(hca, LAB_DROP_TOO_LONG);
	else if (steers_by_group_table(hca))
		steer_by_group_table(port, frame, len);
	else
		hand_to(port, steer_by_mac_table(port_of(port), frame), frame, len);
}

static void link_changed(struct lab_link *end)
{
	lab_hca_port_set_state(end->owner,
			       lab_link_is_up(end) ? LAB_HCA_PORT_ACTIVE : LAB_HCA_PORT_DOWN);
}

static bool is_ethernet_only(uint32_t device_id)
{
	static const uint16_t ids[] = { 0x6368, 0x6372, 0x6750, 0x675a, 0x6764, 0x676e };

	for (size_t i = 0; i < LAB_COUNT(ids); i++)
		if (device_id == ids[i])
			return true;
	return false;
}

void lab_hermon_fit_ports(struct lab_hca *hca)
{
	static const struct lab_link_ops ops = { receive, link_changed };

	if (is_ethernet_only(hca->config.device_id)) {
		own_config(&hca->config)->pci_class = 0x020000;
		own_config(&hca->config)->one_protocol = true;
		for (unsigned int i = 0; i < LAB_HCA_MAX_PORTS; i++)
			hca->config.port_type[i] = LAB_PORT_ETHERNET;
	}
	for (unsigned int i = 0; i < hca->config.ports; i++) {
		if (lab_hca_port_is_cabled_to_infiniband(&hca->port[i]))
			continue;
		hca->port[i].link.ops = &ops;
		hca->port[i].link.ethernet = true;
	}
}
