/* The commands and the events of ports. */
#include "hcr/card.h"

enum {
	EVENT_DOWN = 1,
	EVENT_ACTIVE = 4,

	ATTRIBUTE_AT = 16, /* in a MAD */
	ATTRIBUTE_GUID_INFO = 0x14,
	ATTRIBUTE_PORT_INFO = 0x15,
	ATTRIBUTE_PKEY_TABLE = 0x16,
	IGNORE_MKEY = 1,
	POLLS_ALLOWED = 500,
};

#define POLL_WINDOW (250 * LAB_MS)

static enum lab_port_type type_of(const struct lab_hca_port *port)
{
	return port->hca->config.port_type[port->number - 1];
}

bool lab_hca_is_dual_protocol(const struct lab_hca *hca)
{
	for (unsigned int i = 0; i < hca->config.ports; i++)
		if (hca->config.port_type[i] != LAB_PORT_IB)
			return !config_of(hca)->one_protocol;
	return false;
}

/* Only reaching and leaving Active are events: a driver must poll to see a link come up. */
static void announce_state(struct lab_hca_port *port, enum lab_hca_port_state was)
{
	bool was_active = was == LAB_HCA_PORT_ACTIVE;
	uint8_t event[LAB_ENTRY_BYTES];

	if (!was_active && port->state != LAB_HCA_PORT_ACTIVE)
		return;
	lab_event_begin(port->hca, event, LAB_EVENT_PORT, was_active ? EVENT_DOWN : EVENT_ACTIVE);
	lab_put32(event + 0x0c, (uint32_t)port->number << 28);
	lab_event_post(port->hca, event);
}

/* A card with these events tells of each change, and Linux then stops watching the Sets itself. */
static void announce_change(struct lab_hca_port *port, uint8_t attribute, uint32_t changed)
{
	uint8_t event[LAB_ENTRY_BYTES];

	if (!(config_of(port->hca)->extensions & LAB_EXTENSION_PORT_EVENTS))
		return;
	lab_event_begin(port->hca, event, LAB_EVENT_PORT_MANAGEMENT, attribute);
	event[0x07] = port->number;
	lab_put32(event + 0x08, 0); /* a table's block that bit 0 of the mask stands for */
	lab_put32(event + 0x0c, changed);
	if (attribute == ATTRIBUTE_PORT_INFO) {
		lab_put16(event + 0x08, port->sm_lid);
		lab_put16(event + 0x0a, port->lid);
		event[0x13] = port->sm_sl;
		lab_put64(event + 0x14, port->gid_prefix);
	}
	lab_event_post(port->hca, event);
}

void lab_hcr_port_event(struct lab_hca_port *port, enum lab_port_event event, uint32_t detail)
{
	static const uint8_t attributes[] = {
		[LAB_PORT_INFO_CHANGED] = ATTRIBUTE_PORT_INFO,
		[LAB_PORT_PKEYS_CHANGED] = ATTRIBUTE_PKEY_TABLE,
		[LAB_PORT_GUIDS_CHANGED] = ATTRIBUTE_GUID_INFO,
	};

	if (event == LAB_PORT_STATE_CHANGED)
		announce_state(port, detail);
	else
		announce_change(port, attributes[event], detail);
}

uint8_t lab_port_set_capacities(struct lab_hca_port *port, struct lab_command *command,
				struct lab_capacities wanted)
{
	const struct lab_hca_config *config = &port->hca->config;

	if (!wanted.mtu || wanted.mtu > 5 || !wanted.vls || !wanted.guids || !wanted.pkeys ||
	    wanted.guids > 1u << config->log_gids || wanted.pkeys > 1u << config->log_pkeys)
		return lab_command_invalid(
			port->hca, command,
			"an MTU, VL count or table length of 0, or above the limit");
	wanted.mtu = (uint32_t)lab_least(wanted.mtu, config->max_mtu);
	if (wanted.vls > lab_hca_lanes_at(port->hca, wanted.mtu))
		return LAB_STATUS_BAD_SIZE;
	port->mtu_cap = (uint8_t)wanted.mtu;
	if (!port->open || port->neighbour_mtu > port->mtu_cap)
		port->neighbour_mtu = port->mtu_cap;
	port->vl_cap = (uint8_t)wanted.vls;
	port->guid_count = wanted.guids;
	port->pkey_count = wanted.pkeys;
	return LAB_STATUS_OK;
}

/* Some routing engines use only as many lanes as the poorest port of the subnet has. */
static void check_lanes(struct lab_hca_port *port)
{
	uint32_t lanes = lab_hca_lanes_at(port->hca, port->mtu_cap);

	if (port->vl_cap < lanes)
		lab_hca_break(port->hca, LAB_RULE_DATA_LANES,
			      "Port %u was opened with %u of its %u data lanes.", port->number,
			      port->vl_cap, lanes);
}

/* iPXE never polls an Ethernet link, so every INIT_PORT must lead to an event. */
static uint8_t open_ethernet(struct lab_hca_port *port)
{
	if (!port_of(port)->frame_limit)
		return lab_hca_refuse(
			port->hca, LAB_STATUS_BAD_PARAMETER, LAB_RULE_PORT_PARAMETERS,
			"INIT_PORT came before SET_PORT gave Ethernet port %u an mtu.",
			port->number);
	if (!port->open && port->link.ethernet)
		port->link_step = LAB_LINK_WANTED;
	lab_hca_port_open(port, false);
	announce_state(port, LAB_HCA_PORT_DOWN);
	return LAB_STATUS_OK;
}

uint8_t lab_do_init_port(struct lab_hca *hca, struct lab_command *command)
{
	struct lab_hca_port *port = lab_hca_port_named(hca, command->modifier);
	uint8_t status;

	if (!port)
		return LAB_STATUS_BAD_PARAMETER;
	if (port->number == config_of(hca)->fail_init_port)
		return LAB_STATUS_INTERNAL;
	status = formats_of(hca)->prepare_port(port, command);
	if (status)
		return status;
	if (port_of(port)->ethernet)
		return open_ethernet(port);
	check_lanes(port);
	lab_hca_port_open(port, true);
	return LAB_STATUS_OK;
}

uint8_t lab_do_close_port(struct lab_hca *hca, struct lab_command *command)
{
	struct lab_hca_port *port = lab_hca_port_named(hca, command->modifier);

	if (!port)
		return LAB_STATUS_BAD_PARAMETER;
	lab_hca_port_close(port);
	return LAB_STATUS_OK;
}

uint8_t lab_do_set_port(struct lab_hca *hca, struct lab_command *command)
{
	struct lab_hca_port *port = lab_hca_port_named(hca, command->modifier & 0xff);
	bool ethernet = command->op == 1;
	uint8_t status;

	if (!port)
		return LAB_STATUS_BAD_PARAMETER;
	if (port->number == config_of(hca)->fail_set_port)
		return LAB_STATUS_INTERNAL;
	if (type_of(port) == (ethernet ? LAB_PORT_IB : LAB_PORT_ETHERNET))
		return lab_hca_refuse(hca, LAB_STATUS_BAD_PARAMETER, LAB_RULE_PORT_PARAMETERS,
				      "SET_PORT asks port %u for a protocol that it lacks.",
				      port->number);
	if (port->open && port_of(port)->ethernet != ethernet)
		return lab_hca_refuse(hca, LAB_STATUS_BAD_PARAMETER, LAB_RULE_PORT_PARAMETERS,
				      "SET_PORT changes the protocol of port %u while it is open.",
				      port->number);
	status = ethernet ? formats_of(hca)->describe_ethernet(port, command)
			  : formats_of(hca)->describe_port(port, command);
	if (status)
		return status;
	port_of(port)->described = true;
	port_of(port)->ethernet = ethernet;
	if (!ethernet && lab_bit(command->in, 0x00, 0))
		port->qkey_violations = 0;
	return LAB_STATUS_OK;
}

uint8_t lab_do_query_port(struct lab_hca *hca, struct lab_command *command)
{
	struct lab_hca_port *port = lab_hca_port_named(hca, command->modifier);
	uint64_t guid = lab_hca_node_guid(hca);
	uint8_t out[0x40] = { 0 };

	if (!port)
		return LAB_STATUS_BAD_PARAMETER;
	if (port->number == config_of(hca)->fail_query_port)
		return LAB_STATUS_INTERNAL;
	lab_set_bit(out, 0x00, 24, type_of(port) != LAB_PORT_ETHERNET);
	lab_set_bit(out, 0x00, 25, type_of(port) != LAB_PORT_IB);
	lab_set_bit(out, 0x00, 28, type_of(port) >= LAB_PORT_VPI_IB); /* sense by default */
	lab_set_bit(out, 0x00, 31, lab_link_is_up(&port->link));
	lab_set_bits(out, 0x00, 19, 16, hca->config.max_mtu);
	lab_set_bits(out, 0x00, 15, 0, LAB_ETHERNET_MTU);
	if (port->link.ethernet)
		out[0x05] = config_of(hca)->ethernet_speed;
	lab_set_bits(out, 0x04, 27, 24, hca->config.traits.speeds);
	lab_set_bits(out, 0x04, 11, 8, LAB_HCA_WIDTHS);
	lab_set_bits(out, 0x04, 7, 4, hca->config.log_gids);
	lab_set_bits(out, 0x04, 3, 0, hca->config.log_pkeys);
	lab_set_bits(out, 0x08, 15, 8, 0x77); /* 128 VLANs and 128 MACs */
	lab_set_bits(out, 0x08, 3, 0, hca->config.max_vls);
	/* Port 1's MAC is made from the node GUID, so port 2's collides with port 1's GUID. */
	lab_put64(out + 0x10, (guid >> 40 << 24 | (guid & LAB_MASK24)) + port->number - 1);
	return lab_command_reply(hca, command, out, sizeof(out));
}

uint8_t lab_do_sense_port(struct lab_hca *hca, struct lab_command *command)
{
	struct lab_hca_port *port = lab_hca_port_named(hca, command->modifier);

	if (!port)
		return LAB_STATUS_BAD_PARAMETER;
	if (!lab_hca_is_dual_protocol(hca))
		return lab_hca_refuse(
			hca, LAB_STATUS_BAD_OPCODE, LAB_RULE_PORT_PARAMETERS,
			"SENSE_PORT needs the dpdp capability, which this card lacks.");
	if (port->number == config_of(hca)->fail_sense_port)
		return LAB_STATUS_INTERNAL;
	if (lab_hca_port_is_cabled_to_infiniband(port))
		command->out_param = port->link.peer && port->link.peer->enabled;
	else
		command->out_param = 2;
	return LAB_STATUS_OK;
}

/* On a real card, firmware that is kept this busy starves the other port. */
static void count_poll(struct lab_hca_port *port)
{
	struct lab_hca *hca = port->hca;

	if (hca->now - port_of(port)->polls_since >= POLL_WINDOW) {
		port_of(port)->polls_since = hca->now;
		port_of(port)->polls = 0;
	}
	if (++port_of(port)->polls == POLLS_ALLOWED)
		lab_hca_break(hca, LAB_RULE_PORT_POLLING,
			      "Port %u, which is down, was queried %u times within 250 ms.",
			      port->number, port_of(port)->polls);
}

uint8_t lab_do_mad_ifc(struct lab_hca *hca, struct lab_command *command)
{
	struct lab_hca_port *port = lab_hca_port_named(hca, command->modifier & 0xff);
	uint8_t *mad = command->in;

	if (!port)
		return LAB_STATUS_BAD_PARAMETER;
	if (port->number == config_of(hca)->fail_mad_ifc)
		return LAB_STATUS_INTERNAL;
	if (port->open && port->state == LAB_HCA_PORT_DOWN &&
	    lab_get16(mad + ATTRIBUTE_AT) == ATTRIBUTE_PORT_INFO)
		count_poll(port);
	if (!lab_hca_agent_answer(port, mad, !(command->op & IGNORE_MKEY)))
		return LAB_STATUS_MAD_DISCARDED;
	return lab_command_reply(hca, command, mad, LAB_MAD_LEN);
}

uint8_t lab_do_set_node(struct lab_hca *hca, struct lab_command *command)
{
	memcpy(hca->description, command->in, sizeof(hca->description));
	return LAB_STATUS_OK;
}
