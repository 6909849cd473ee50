/* What commands and events tell of a port. Firmware alone deals with the subnet manager. */
#include "mlx5/card.h"

enum {
	MAD_PORT = FIELD(0x08, 7, 0),
	MAD_SKIPS_MKEY = 1,
	MAD_CLASS = 1,
	CLASS_SUBNET = 0x01,
	CLASS_DIRECTED = 0x80,

	OTHER_VPORT = FIELD(0x08, 31, 31),
	PORT = FIELD(0x08, 19, 16),
	INDEX = FIELD(0x0c, 15, 0),
	WHOLE_TABLE = 0xffff,
	GID_COUNT = FIELD(0x0c, 31, 16),

	VPORT_HAS_SMI = FIELD(0x30, 30, 30),
	VPORT_GRH_REQUIRED = FIELD(0x30, 28, 28),
	VPORT_PHYSICAL_STATE = FIELD(0x30, 15, 12),
	VPORT_PORT_STATE = FIELD(0x30, 7, 4),
	VPORT_STATE = FIELD(0x30, 3, 0),
	VPORT_SYSTEM_GUID = 0x38,
	VPORT_PORT_GUID = 0x40,
	VPORT_NODE_GUID = 0x48,
	VPORT_CAPABILITIES = 0x50,
	VPORT_CAPABILITIES_CHOSEN = 0x54,
	VPORT_MORE_CAPABILITIES = 0x58,
	VPORT_LID = FIELD(0x70, 31, 16),
	VPORT_LMC = FIELD(0x70, 7, 5),
	VPORT_SUBNET_TIMEOUT = FIELD(0x70, 4, 0),
	VPORT_SM_LID = FIELD(0x74, 31, 16),
	VPORT_SM_SL = FIELD(0x74, 15, 12),
	VPORT_QKEY_VIOLATIONS = FIELD(0x78, 31, 16),
	VPORT_PKEY_VIOLATIONS = FIELD(0x78, 15, 0),

	INFO_CAPABILITIES = 20,
	INFO_PHYSICAL_STATE = FIELD(32, 23, 20),
	INFO_MORE_CAPABILITIES = 60,

	EQE_PORT = 0x28,
	/* What a driver may change: IsSM, IsSMDisabled, and the classes that it serves. */
	DRIVERS_CAPABILITIES = 0x001b0402,
};

enum change {
	WENT_DOWN = 1,
	BECAME_ACTIVE = 4,
	INITIALISED = 5,
	NEW_LID = 6,
	NEW_PKEYS = 7,
	NEW_GUIDS = 8,
	REREGISTER = 9,
};

void lab_mlx5_port_open(struct lab_hca_port *port)
{
	const struct lab_hca_config *config = &port->hca->config;
	uint8_t speeds = card_of(port->hca)->link_speeds[port->number - 1];

	port->mtu_cap = (uint8_t)config->max_mtu;
	port->vl_cap = (uint8_t)lab_hca_lanes_at(port->hca, config->max_mtu);
	port->speeds_enabled = speeds & config->traits.speeds;
	port->extended_speeds_enabled =
		speeds >> LAB_MLX5_EXTENDED_SHIFT & config->traits.extended_speeds;
	lab_hca_port_open(port, true);
	if (port->link.ethernet)
		port->link_step = LAB_LINK_WANTED;
}

static void announce(struct lab_hca_port *port, enum change change)
{
	uint8_t entry[ENTRY_BYTES];

	lab_mlx5_event_begin(port->hca, entry, EVENT_PORT, change);
	entry[EQE_PORT] = (uint8_t)(port->number << 4);
	lab_mlx5_event_post(port->hca, entry);
}

/* No event tells of a new subnet manager, unless that asks for re-registration. */
void lab_mlx5_port_event(struct lab_hca_port *port, enum lab_port_event event, uint32_t detail)
{
	if (event == LAB_PORT_STATE_CHANGED && port->state != LAB_HCA_PORT_ARMED)
		announce(port, port->state == LAB_HCA_PORT_ACTIVE ? BECAME_ACTIVE
			       : port->state == LAB_HCA_PORT_INIT ? INITIALISED
								  : WENT_DOWN);
	if (event == LAB_PORT_PKEYS_CHANGED)
		announce(port, NEW_PKEYS);
	if (event == LAB_PORT_GUIDS_CHANGED ||
	    (event == LAB_PORT_INFO_CHANGED && (detail & LAB_CHANGED_PREFIX)))
		announce(port, NEW_GUIDS);
	if (event == LAB_PORT_INFO_CHANGED && (detail & LAB_CHANGED_LID))
		announce(port, NEW_LID);
	if (event == LAB_PORT_INFO_CHANGED && (detail & LAB_CHANGED_REREGISTER))
		announce(port, REREGISTER);
}

uint8_t lab_mlx5_mad_ifc(struct lab_hca *hca, struct lab_mlx5_command *command)
{
	struct lab_hca_port *port = lab_hca_port_named(hca, get(command->in, MAD_PORT));
	uint8_t *mad =
		memcpy(command->out + COMMAND_HEADER, command->in + COMMAND_HEADER, LAB_MAD_LEN);

	if (!port)
		return STATUS_BAD_PARAMETER;
	if (!config_of(hca)->has_smi && (mad[MAD_CLASS] & ~CLASS_DIRECTED) == CLASS_SUBNET)
		return lab_mlx5_invalid(hca, command, "an SMP, on a port without has_smi");
	return lab_hca_agent_answer(port, mad, !(command->op & MAD_SKIPS_MKEY)) ? STATUS_OK
										: STATUS_BAD_PACKET;
}

void lab_mlx5_port_info(struct lab_hca_port *port, uint8_t info[LAB_HCA_SMP_DATA])
{
	uint8_t mad[LAB_MAD_LEN] = { [17] = 0x15 };

	lab_hca_sma_answer(port, mad, false);
	memcpy(info, mad + LAB_HCA_SMP_DATA, LAB_HCA_SMP_DATA);
}

/* Linux names the port only if there are two. */
static struct lab_hca_port *vport_named(struct lab_hca *hca, const struct lab_mlx5_command *command)
{
	uint32_t number = get(command->in, PORT);

	if (get(command->in, OTHER_VPORT)) {
		lab_mlx5_invalid(hca, command, "another function's vport");
		return NULL;
	}
	return lab_hca_port_named(hca, !number && hca->config.ports == 1 ? 1 : number);
}

void lab_mlx5_describe_guids(const struct lab_hca_port *port, uint8_t *out)
{
	lab_put64(out + VPORT_SYSTEM_GUID, lab_hca_node_guid(port->hca) + 3);
	lab_put64(out + VPORT_PORT_GUID, port->guids[0]);
	lab_put64(out + VPORT_NODE_GUID, lab_hca_node_guid(port->hca));
}

uint8_t lab_mlx5_query_vport(struct lab_hca *hca, struct lab_mlx5_command *command)
{
	struct lab_hca_port *port = vport_named(hca, command);
	uint8_t info[LAB_HCA_SMP_DATA], *out = command->out;

	if (!port)
		return STATUS_BAD_PARAMETER;
	lab_mlx5_port_info(port, info);
	set(out, VPORT_HAS_SMI, config_of(hca)->has_smi);
	set(out, VPORT_GRH_REQUIRED, config_of(hca)->grh_required);
	set(out, VPORT_PHYSICAL_STATE, get(info, INFO_PHYSICAL_STATE));
	set(out, VPORT_PORT_STATE, port->state);
	set(out, VPORT_STATE, port->state);
	lab_mlx5_describe_guids(port, out);
	lab_put32(out + VPORT_CAPABILITIES, lab_get32(info + INFO_CAPABILITIES));
	lab_put32(out + VPORT_CAPABILITIES_CHOSEN, DRIVERS_CAPABILITIES);
	lab_put32(out + VPORT_MORE_CAPABILITIES, lab_get16(info + INFO_MORE_CAPABILITIES));
	set(out, VPORT_LID, port->lid);
	set(out, VPORT_LMC, port->lmc);
	set(out, VPORT_SUBNET_TIMEOUT, port->subnet_timeout);
	set(out, VPORT_SM_LID, port->sm_lid);
	set(out, VPORT_SM_SL, port->sm_sl);
	set(out, VPORT_QKEY_VIOLATIONS, port->qkey_violations);
	set(out, VPORT_PKEY_VIOLATIONS, port->pkey_violations);
	return STATUS_OK;
}

uint8_t lab_mlx5_modify_vport(struct lab_hca *hca, struct lab_mlx5_command *command)
{
	struct lab_hca_port *port = vport_named(hca, command);
	uint32_t chosen = lab_get32(command->in + VPORT_CAPABILITIES_CHOSEN);

	if (!port)
		return STATUS_BAD_PARAMETER;
	if (!config_of(hca)->ib_virt)
		return lab_mlx5_invalid(hca, command, "to a card without ib_virt");
	if (chosen & ~DRIVERS_CAPABILITIES)
		return lab_mlx5_invalid(hca, command, "capabilities that are firmware's own");
	port->capability_mask = (port->capability_mask & ~chosen) |
				(lab_get32(command->in + VPORT_CAPABILITIES) & chosen);
	return STATUS_OK;
}

/* How many entries of a table the query asks for, from *first on. 0 once it has broken a rule. */
static uint32_t entries_named(struct lab_hca *hca, const struct lab_mlx5_command *command,
			      uint32_t table_len, uint32_t *first)
{
	uint32_t index = get(command->in, INDEX);

	*first = index == WHOLE_TABLE ? 0 : index;
	if (*first >= table_len)
		return !lab_mlx5_invalid(hca, command, "an index beyond the table");
	return index == WHOLE_TABLE ? table_len : 1;
}

uint8_t lab_mlx5_query_gid(struct lab_hca *hca, struct lab_mlx5_command *command)
{
	const struct lab_hca_port *port = vport_named(hca, command);
	uint32_t first = 0,
		 count = port ? entries_named(hca, command, port->guid_count, &first) : 0;

	set(command->out, GID_COUNT, count);
	for (size_t i = 0; i < count; i++) {
		lab_put64(command->out + COMMAND_HEADER + 16 * i, port->gid_prefix);
		lab_put64(command->out + COMMAND_HEADER + 16 * i + 8, port->guids[first + i]);
	}
	return count ? STATUS_OK : STATUS_BAD_PARAMETER;
}

uint8_t lab_mlx5_query_pkey(struct lab_hca *hca, struct lab_mlx5_command *command)
{
	const struct lab_hca_port *port = vport_named(hca, command);
	uint32_t first = 0,
		 count = port ? entries_named(hca, command, port->pkey_count, &first) : 0;

	for (size_t i = 0; i < count; i++)
		lab_put32(command->out + COMMAND_HEADER + 4 * i, port->pkeys[first + i]);
	return count ? STATUS_OK : STATUS_BAD_PARAMETER;
}
