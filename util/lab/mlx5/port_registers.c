/* Firmware's registers, which ACCESS_REG and the gateway reach. */
#include "mlx5/card.h"

enum id {
	PCAP = 0x5001,
	PMTU = 0x5003,
	PTYS = 0x5004,
	PAOS = 0x5006,
	PPCNT = 0x5008,
	PVLC = 0x500f,
	NODE_DESCRIPTION = 0x6001,
	HOST_ENDIANNESS = 0x7004,
};

enum {
	REGISTER = FIELD(0x08, 15, 0),
	OP_WRITE = 0,
	OP_READ = 1,
	LONGEST = 0x40,

	LOCAL_PORT = FIELD(0x00, 23, 16),
	PCAP_MASK = 0x04,
	PMTU_MAX = FIELD(0x04, 31, 16),
	PMTU_ADMIN = FIELD(0x08, 31, 16),
	PMTU_OPERATIONAL = FIELD(0x0c, 31, 16),
	PTYS_PROTOCOLS = FIELD(0x00, 2, 0),
	PTYS_WIDTHS = FIELD(0x10, 31, 16),
	PTYS_SPEEDS = FIELD(0x10, 15, 0),
	PTYS_WIDTHS_ALLOWED = FIELD(0x1c, 31, 16),
	PTYS_SPEEDS_ALLOWED = FIELD(0x1c, 15, 0),
	PTYS_WIDTH = FIELD(0x28, 31, 16),
	PTYS_SPEED = FIELD(0x28, 15, 0),
	PTYS_ETHERNET_SPEEDS = FIELD(0x0c, 31, 0),
	PTYS_ETHERNET_ALLOWED = FIELD(0x18, 31, 0),
	PTYS_ETHERNET_SPEED = FIELD(0x24, 31, 0),
	PAOS_ADMIN = FIELD(0x00, 11, 8),
	PAOS_OPERATIONAL = FIELD(0x00, 3, 0),
	PAOS_SETS_ADMIN = FIELD(0x04, 31, 31),
	PVLC_LANES = FIELD(0x04, 3, 0),
	PVLC_ADMIN = FIELD(0x08, 3, 0),
	PVLC_OPERATIONAL = FIELD(0x0c, 3, 0),

	PROTOCOL_INFINIBAND = 1,
	PROTOCOL_ETHERNET = 4,
	ETHERNET_100_GBPS = 1 << 20,
	WIDTH_1X = 1,
	WIDTH_4X = 4,
	UP = 1,
	DOWN = 2,

	INFO_SPEED = FIELD(32, 7, 4),
	INFO_EXTENDED_SPEED = FIELD(60, 15, 12),
};

static uint8_t active_speed(struct lab_hca_port *port)
{
	uint8_t info[LAB_HCA_SMP_DATA];

	lab_mlx5_port_info(port, info);
	if (get(info, INFO_EXTENDED_SPEED))
		return (uint8_t)(get(info, INFO_EXTENDED_SPEED) << LAB_MLX5_EXTENDED_SHIFT);
	return port->hca->config.fdr10 ? LAB_MLX5_SPEED_FDR10 : (uint8_t)get(info, INFO_SPEED);
}

/* New speeds take effect when the port is next opened. */
static uint8_t access_speeds(struct lab_hca_port *port, bool write, uint8_t *data)
{
	const struct lab_hca_traits *traits = &port->hca->config.traits;
	uint32_t speeds = traits->speeds | LAB_MLX5_SPEED_FDR10 |
			  traits->extended_speeds << LAB_MLX5_EXTENDED_SHIFT;
	uint8_t *allowed = &card_of(port->hca)->link_speeds[port->number - 1];

	if (get(data, PTYS_PROTOCOLS) != PROTOCOL_INFINIBAND)
		return STATUS_BAD_PARAMETER;
	if (write && !(get(data, PTYS_SPEEDS_ALLOWED) & 1))
		return STATUS_BAD_PARAMETER;
	if (write)
		*allowed = (uint8_t)get(data, PTYS_SPEEDS_ALLOWED);
	set(data, PTYS_WIDTHS, WIDTH_1X | WIDTH_4X);
	set(data, PTYS_WIDTHS_ALLOWED, WIDTH_1X | WIDTH_4X);
	set(data, PTYS_WIDTH, WIDTH_4X);
	set(data, PTYS_SPEEDS, speeds);
	set(data, PTYS_SPEEDS_ALLOWED, *allowed & speeds);
	set(data, PTYS_SPEED, active_speed(port));
	return STATUS_OK;
}

static uint8_t access_state(struct lab_hca_port *port, bool write, uint8_t *data)
{
	bool changes = write && get(data, PAOS_SETS_ADMIN);

	if (changes && card_of(port->hca)->function.phase != PHASE_OPEN)
		return STATUS_BAD_SYSTEM_STATE;
	if (changes && get(data, PAOS_ADMIN) == DOWN)
		lab_hca_port_close(port);
	else if (changes && !port->open)
		lab_mlx5_port_open(port);
	set(data, PAOS_ADMIN, port->open ? UP : DOWN);
	set(data, PAOS_OPERATIONAL, port->state == LAB_HCA_PORT_DOWN ? DOWN : UP);
	return STATUS_OK;
}

static uint8_t access_frame_limit(struct lab_hca *hca, bool write, uint8_t *data)
{
	if (write && get(data, PMTU_ADMIN) > LAB_FRAME_MAX)
		return STATUS_BAD_PARAMETER;
	if (write)
		card_of(hca)->session.ethernet.frame_limit = get(data, PMTU_ADMIN);
	set(data, PMTU_MAX, LAB_FRAME_MAX);
	set(data, PMTU_ADMIN, lab_mlx5_frame_limit(hca));
	set(data, PMTU_OPERATIONAL, lab_mlx5_frame_limit(hca));
	return STATUS_OK;
}

/* The port has one speed, and no way to change it. */
static uint8_t access_ethernet_speed(const struct lab_hca_port *port, bool write, uint8_t *data)
{
	if (write || get(data, PTYS_PROTOCOLS) != PROTOCOL_ETHERNET)
		return STATUS_BAD_PARAMETER;
	set(data, PTYS_ETHERNET_SPEEDS, ETHERNET_100_GBPS);
	set(data, PTYS_ETHERNET_ALLOWED, ETHERNET_100_GBPS);
	set(data, PTYS_ETHERNET_SPEED, port->state == LAB_HCA_PORT_DOWN ? 0 : ETHERNET_100_GBPS);
	return STATUS_OK;
}

static uint8_t access_port(struct lab_hca_port *port, enum id id, bool write, uint8_t *data)
{
	if (!port)
		return STATUS_BAD_PARAMETER;
	switch (id) {
	case PTYS:
		return port->link.ethernet ? access_ethernet_speed(port, write, data)
					   : access_speeds(port, write, data);
	case PAOS:
		return access_state(port, write, data);
	case PCAP:
		if (write)
			port->capability_mask = lab_get32(data + PCAP_MASK);
		lab_put32(data + PCAP_MASK, port->capability_mask);
		return STATUS_OK;
	case PPCNT: /* its counters all read zero */
		break;
	case PMTU:
		if (port->link.ethernet)
			return access_frame_limit(port->hca, write, data);
		set(data, PMTU_MAX, lab_mtu_bytes(port->hca->config.max_mtu));
		set(data, PMTU_ADMIN, lab_mtu_bytes(port->hca->config.max_mtu));
		set(data, PMTU_OPERATIONAL, lab_mtu_bytes(port->neighbour_mtu));
		break;
	default:
		set(data, PVLC_LANES, port->vl_cap);
		set(data, PVLC_ADMIN, port->vl_cap);
		set(data, PVLC_OPERATIONAL, 1u << (port->operational_vls - 1));
	}
	return write ? STATUS_BAD_PARAMETER : STATUS_OK;
}

uint8_t lab_mlx5_register_access(struct lab_hca *hca, uint16_t id, bool write, uint8_t *data)
{
	switch (id) {
	case HOST_ENDIANNESS: /* it matters only to atomic operations, which are not offered */
		return STATUS_OK;
	case NODE_DESCRIPTION:
		if (write)
			memcpy(hca->description, data, sizeof(hca->description));
		memcpy(data, hca->description, sizeof(hca->description));
		return STATUS_OK;
	case PCAP:
	case PMTU:
	case PTYS:
	case PAOS:
	case PVLC:
	case PPCNT:
		return access_port(lab_hca_port_named(hca, get(data, LOCAL_PORT)), id, write, data);
	default:
		return STATUS_BAD_PARAMETER;
	}
}

uint8_t lab_mlx5_access_register(struct lab_hca *hca, struct lab_mlx5_command *command)
{
	if (command->op > OP_READ)
		return lab_mlx5_invalid(hca, command, "an op other than write or read");
	return lab_mlx5_register_access(
		hca, (uint16_t)get(command->in, REGISTER), command->op == OP_WRITE,
		memcpy(command->out + COMMAND_HEADER, command->in + COMMAND_HEADER, LONGEST));
}
