/* Opening and closing ports, and training their links. */
#include "hca/card.h"

enum {
	EVENT_DOWN = 1,
	EVENT_ACTIVE = 4,
	MTU_2048 = 4,
	WIDTHS_1X_4X = 3,

	/* Traps, migration, SL mapping, system image GUID, CM, notices, re-registration. */
	CAPABILITIES = 0x02510868,
	CAPABILITY_LED_INFO = 0x00000200,
};

#define DEFAULT_GID_PREFIX UINT64_C(0xfe80000000000000)
#define ANSWER_TIME (10 * LAB_MS)

uint64_t lab_hca_node_guid(const struct lab_hca *hca)
{
	return hca->config.guid - 1;
}

uint8_t lab_hca_speeds(const struct lab_hca *hca)
{
	if (lab_hca_is(hca, LAB_HERMON))
		return 7;
	return lab_hca_is(hca, LAB_ARBEL) ? 3 : 1;
}

static enum lab_port_type type_of(const struct lab_hca_port *port)
{
	return port->hca->config.port_type[port->number - 1];
}

static bool is_cabled_to_infiniband(const struct lab_hca_port *port)
{
	return type_of(port) == LAB_PORT_IB || type_of(port) == LAB_PORT_VPI_IB;
}

bool lab_hca_is_dual_protocol(const struct lab_hca *hca)
{
	for (unsigned int i = 0; i < hca->config.ports; i++)
		if (hca->config.port_type[i] != LAB_PORT_IB)
			return true;
	return false;
}

static uint32_t default_capabilities(const struct lab_hca *hca)
{
	return CAPABILITIES | (lab_hca_is(hca, LAB_HERMON) ? 0 : CAPABILITY_LED_INFO);
}

/* Only reaching and leaving Active are events: a driver must poll to see a link come up. */
void lab_hca_port_set_state(struct lab_hca_port *port, enum lab_hca_port_state state)
{
	bool was_active = port->state == LAB_HCA_PORT_ACTIVE;
	uint8_t event[LAB_ENTRY_BYTES];

	if (state == port->state)
		return;
	port->state = state;
	lab_hca_trace(port->hca, "port %u: state %u, LID %u", port->number, state, port->lid);
	if (!port->open || (!was_active && state != LAB_HCA_PORT_ACTIVE))
		return;
	lab_event_begin(port->hca, event, LAB_EVENT_PORT, was_active ? EVENT_DOWN : EVENT_ACTIVE);
	lab_put32(event + 0x0c, (uint32_t)port->number << 28);
	lab_event_post(port->hca, event);
}

static void link_changed(struct lab_link *end)
{
	struct lab_hca_port *port = end->owner;
	bool up = lab_link_is_up(end);

	port->counters.link_downed += !up;
	lab_hca_port_set_state(port, up ? LAB_HCA_PORT_INIT : LAB_HCA_PORT_DOWN);
}

void lab_hca_port_init(struct lab_hca *hca, unsigned int number)
{
	static const struct lab_link_ops ops = { lab_hca_port_receive, link_changed };
	struct lab_hca_port *port = &hca->port[number - 1];

	port->hca = hca;
	port->number = (uint8_t)number;
	lab_link_init(&port->link, &ops, port);
}

static void close_port(struct lab_hca_port *port)
{
	port->open = false;
	port->link_step = LAB_LINK_IDLE;
	lab_link_enable(&port->link, false);
}

void lab_hca_port_reset(struct lab_hca_port *port)
{
	const struct lab_hca_config *config = &port->hca->config;
	uint8_t mtu = (uint8_t)lab_least(config->max_mtu, MTU_2048);

	close_port(port);
	*port = (struct lab_hca_port){
		.link = port->link,
		.hca = port->hca,
		.number = port->number,
		.state = LAB_HCA_PORT_DOWN,
		.gid_prefix = DEFAULT_GID_PREFIX,
		.capability_mask = default_capabilities(port->hca),
		.mtu_cap = mtu,
		.neighbour_mtu = mtu,
		.vl_cap = (uint8_t)config->max_vls,
		.operational_vls = 1,
		.widths_enabled = WIDTHS_1X_4X,
		.speeds_supported = lab_hca_speeds(port->hca),
		.speeds_enabled = lab_hca_speeds(port->hca),
		.pkey_count = 1u << config->log_pkeys,
		.guid_count = 1u << config->log_gids,
		.pkeys = { LAB_PKEY_DEFAULT },
		.guids = { lab_hca_node_guid(port->hca) + port->number },
	};
}

void lab_hca_port_run(struct lab_hca_port *port)
{
	struct lab_hca *hca = port->hca;

	/* The physical link stays up, so both ends are back in Initialize at once. */
	if (port->link_step == LAB_LINK_RESTART) {
		port->link_step = LAB_LINK_IDLE;
		lab_link_enable(&port->link, false);
		lab_link_enable(&port->link, true);
	}
	if (port->link_step == LAB_LINK_BOUNCE || port->link_step == LAB_LINK_DISABLE) {
		port->link_step =
			port->link_step == LAB_LINK_BOUNCE ? LAB_LINK_BOUNCING : LAB_LINK_DISABLING;
		port->link_time = hca->now + ANSWER_TIME;
	}
	if (port->link_step >= LAB_LINK_BOUNCING && lab_hca_due(hca, port->link_time)) {
		port->link_step =
			port->link_step == LAB_LINK_BOUNCING ? LAB_LINK_WANTED : LAB_LINK_IDLE;
		lab_link_enable(&port->link, false);
	}
	if (port->link_step == LAB_LINK_WANTED) {
		port->link_step = LAB_LINK_TRAINING;
		port->link_time = hca->now + hca->config.link_train_us * LAB_US;
	}
	if (port->link_step == LAB_LINK_TRAINING && lab_hca_due(hca, port->link_time)) {
		port->link_step = LAB_LINK_IDLE;
		lab_link_enable(&port->link, true);
	}
}

struct lab_hca_port *lab_hca_port_named(struct lab_hca *hca, uint32_t number)
{
	if (number >= 1 && number <= hca->config.ports)
		return &hca->port[number - 1];
	lab_hca_break(hca, LAB_RULE_PORT_NUMBER, "Port %u was named, on a card that has %u.",
		      number, hca->config.ports);
	return NULL;
}

/* The lanes share the port's buffers, so fewer of them fit with the largest MTU. */
static uint32_t lanes_at(const struct lab_hca_config *config, uint32_t mtu)
{
	return mtu > MTU_2048 ? lab_least(config->max_vls, config->max_vls_4k) : config->max_vls;
}

struct capacities {
	uint32_t mtu, vls, guids, pkeys;
};

static uint8_t set_capacities(struct lab_hca_port *port, struct lab_command *command,
			      struct capacities wanted)
{
	const struct lab_hca_config *config = &port->hca->config;

	if (!wanted.mtu || wanted.mtu > 5 || !wanted.vls || !wanted.guids || !wanted.pkeys ||
	    wanted.guids > 1u << config->log_gids || wanted.pkeys > 1u << config->log_pkeys)
		return lab_command_invalid(
			port->hca, command,
			"an MTU, VL count or table length of 0, or above the limit");
	wanted.mtu = (uint32_t)lab_least(wanted.mtu, config->max_mtu);
	if (wanted.vls > lanes_at(config, wanted.mtu))
		return LAB_STATUS_BAD_SIZE;
	port->mtu_cap = (uint8_t)wanted.mtu;
	if (!port->open || port->neighbour_mtu > port->mtu_cap)
		port->neighbour_mtu = port->mtu_cap;
	port->vl_cap = (uint8_t)wanted.vls;
	port->guid_count = wanted.guids;
	port->pkey_count = wanted.pkeys;
	return LAB_STATUS_OK;
}

static uint8_t check_hermon_opening(struct lab_hca_port *port, const struct lab_command *command)
{
	if (port->described && !command->in_param)
		return LAB_STATUS_OK;
	return lab_hca_refuse(port->hca, LAB_STATUS_BAD_PARAMETER, LAB_RULE_PORT_PARAMETERS,
			      "INIT_PORT takes no mailbox: SET_PORT must describe port %u first.",
			      port->number);
}

uint8_t lab_do_init_port(struct lab_hca *hca, struct lab_command *command)
{
	struct lab_hca_port *port = lab_hca_port_named(hca, command->modifier);
	const uint8_t *in = command->in;
	uint8_t status;

	if (!port)
		return LAB_STATUS_BAD_PARAMETER;
	if (port->number == hca->config.fail_init_port)
		return LAB_STATUS_INTERNAL;
	if (lab_hca_is(hca, LAB_HERMON))
		status = check_hermon_opening(port, command);
	else
		status = set_capacities(
			port, command,
			(struct capacities){ lab_bits(in, 0x00, 15, 12), lab_bits(in, 0x00, 7, 4),
					     lab_get16(in + 0x06), lab_get16(in + 0x0a) });
	if (status || port->open)
		return status;
	port->open = true;
	if (!port->ethernet && is_cabled_to_infiniband(port))
		port->link_step = LAB_LINK_WANTED;
	return LAB_STATUS_OK;
}

uint8_t lab_do_close_port(struct lab_hca *hca, struct lab_command *command)
{
	struct lab_hca_port *port = lab_hca_port_named(hca, command->modifier);

	if (!port)
		return LAB_STATUS_BAD_PARAMETER;
	close_port(port);
	return LAB_STATUS_OK;
}

static uint8_t describe_hermon_port(struct lab_hca_port *port, struct lab_command *command)
{
	const uint8_t *in = command->in;
	struct capacities wanted = {
		.mtu = lab_bit(in, 0x00, 22) ? lab_bits(in, 0x00, 15, 12) : port->mtu_cap,
		.vls = lab_bit(in, 0x00, 21) ? lab_bits(in, 0x00, 7, 4) : port->vl_cap,
		.guids = lab_bit(in, 0x00, 19) ? lab_get16(in + 0x2a) : port->guid_count,
		.pkeys = lab_bit(in, 0x00, 20) ? lab_get16(in + 0x28) : port->pkey_count,
	};
	uint8_t speeds = lab_bits(in, 0x70, 7, 4) & lab_hca_speeds(port->hca);

	if (lab_bit(in, 0x00, 28)) {
		if (!(speeds & 1))
			return lab_command_invalid(port->hca, command, "link speeds without SDR");
		port->speeds_supported = speeds;
		port->speeds_enabled = speeds;
	}
	return set_capacities(port, command, wanted);
}

uint8_t lab_do_set_port(struct lab_hca *hca, struct lab_command *command)
{
	struct lab_hca_port *port = lab_hca_port_named(hca, command->modifier & 0xff);
	bool hermon = lab_hca_is(hca, LAB_HERMON), ethernet = command->op == 1;
	uint8_t status = LAB_STATUS_OK;

	if (!port)
		return LAB_STATUS_BAD_PARAMETER;
	if (type_of(port) == (ethernet ? LAB_PORT_IB : LAB_PORT_ETHERNET))
		return lab_hca_refuse(hca, LAB_STATUS_BAD_PARAMETER, LAB_RULE_PORT_PARAMETERS,
				      "SET_PORT asks port %u for a protocol that it lacks.",
				      port->number);
	if (hermon && !ethernet)
		status = describe_hermon_port(port, command);
	if (status)
		return status;
	port->described = true;
	port->ethernet = ethernet;
	if (ethernet)
		return LAB_STATUS_OK;
	if (lab_bit(command->in, 0x00, 0))
		port->qkey_violations = 0;
	port->capability_mask = hermon && lab_bit(command->in, 0x00, 1)
					? default_capabilities(hca)
					: lab_get32(command->in + 0x04);
	return LAB_STATUS_OK;
}

uint8_t lab_do_query_port(struct lab_hca *hca, struct lab_command *command)
{
	struct lab_hca_port *port = lab_hca_port_named(hca, command->modifier);
	uint64_t guid = lab_hca_node_guid(hca);
	uint8_t out[0x40] = { 0 };

	if (!port)
		return LAB_STATUS_BAD_PARAMETER;
	lab_set_bit(out, 0x00, 24, type_of(port) != LAB_PORT_ETHERNET);
	lab_set_bit(out, 0x00, 25, type_of(port) != LAB_PORT_IB);
	lab_set_bit(out, 0x00, 28, type_of(port) >= LAB_PORT_VPI_IB); /* sense by default */
	lab_set_bit(out, 0x00, 31, lab_link_is_up(&port->link));
	lab_set_bits(out, 0x00, 19, 16, hca->config.max_mtu);
	lab_set_bits(out, 0x00, 15, 0, 9600); /* eth_mtu */
	lab_set_bits(out, 0x04, 27, 24, lab_hca_speeds(hca));
	lab_set_bits(out, 0x04, 11, 8, WIDTHS_1X_4X);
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
	if (port->number == hca->config.fail_sense_port)
		return LAB_STATUS_INTERNAL;
	if (is_cabled_to_infiniband(port))
		command->out_param = port->link.peer && port->link.peer->enabled;
	else
		command->out_param = 2;
	return LAB_STATUS_OK;
}
