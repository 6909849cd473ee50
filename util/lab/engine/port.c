/* Opening and closing ports, and training their links. */
#include "engine/card.h"

#define DEFAULT_GID_PREFIX UINT64_C(0xfe80000000000000)
#define ANSWER_TIME (10 * LAB_MS)

uint64_t lab_hca_node_guid(const struct lab_hca *hca)
{
	return hca->config.guid - 1;
}

bool lab_hca_port_is_cabled_to_infiniband(const struct lab_hca_port *port)
{
	enum lab_port_type type = port->hca->config.port_type[port->number - 1];

	return type == LAB_PORT_IB || type == LAB_PORT_VPI_IB;
}

/* The lanes share the port's buffers, so fewer of them fit with the largest MTU. */
uint32_t lab_hca_lanes_at(const struct lab_hca *hca, uint32_t mtu)
{
	const struct lab_hca_config *config = &hca->config;

	return mtu > LAB_HCA_MTU_2048 ? lab_least(config->max_vls, config->max_vls_4k)
				      : config->max_vls;
}

void lab_hca_port_set_state(struct lab_hca_port *port, enum lab_hca_port_state state)
{
	enum lab_hca_port_state was = port->state;

	if (state == was)
		return;
	port->state = state;
	lab_hca_trace(port->hca, "port %u: state %u, LID %u", port->number, state, port->lid);
	if (port->open)
		port->hca->ops.port_event(port, LAB_PORT_STATE_CHANGED, was);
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

void lab_hca_port_open(struct lab_hca_port *port, bool infiniband)
{
	if (!port->open && infiniband && lab_hca_port_is_cabled_to_infiniband(port))
		port->link_step = LAB_LINK_WANTED;
	port->open = true;
	lab_hca_wake(port->hca);
}

void lab_hca_port_close(struct lab_hca_port *port)
{
	port->open = false;
	port->link_step = LAB_LINK_IDLE;
	lab_link_enable(&port->link, false);
}

void lab_hca_port_reset(struct lab_hca_port *port)
{
	const struct lab_hca_config *config = &port->hca->config;
	uint8_t mtu = (uint8_t)lab_least(config->max_mtu, LAB_HCA_MTU_2048);

	lab_hca_port_close(port);
	*port = (struct lab_hca_port){
		.link = port->link,
		.hca = port->hca,
		.number = port->number,
		.state = LAB_HCA_PORT_DOWN,
		.gid_prefix = DEFAULT_GID_PREFIX,
		.capability_mask = config->traits.capabilities,
		.mtu_cap = mtu,
		.neighbour_mtu = mtu,
		.vl_cap = (uint8_t)config->max_vls,
		.operational_vls = 1,
		.widths_enabled = LAB_HCA_WIDTHS,
		.speeds_supported = config->traits.speeds,
		.speeds_enabled = config->traits.speeds,
		.extended_speeds_enabled = config->traits.extended_speeds,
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
		port->link.speed =
			lab_speed_fastest(port->speeds_enabled, port->extended_speeds_enabled);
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
