/* Firmware's subnet management agent: the attributes of IBA 14.2.5 that an HCA has. */
#include "engine/card.h"

enum attribute {
	NODE_DESCRIPTION = 0x0010,
	NODE_INFO = 0x0011,
	GUID_INFO = 0x0014,
	PORT_INFO = 0x0015,
	PKEY_TABLE = 0x0016,
	SL_TO_VL = 0x0017,
	VL_ARBITRATION = 0x0018,
	MELLANOX_PORT_INFO = 0xff90,
};

enum {
	PHYSICAL_POLLING = 2,
	PHYSICAL_DISABLED = 3,
	PHYSICAL_LINK_UP = 5,
	WIDTH_4X = 2,
	ARBITRATION_ENTRIES = 8,
	PKEYS_IN_BLOCK = 32,
	GUIDS_IN_BLOCK = 8,

	HAS_EXTENDED_SPEEDS = 1 << 14,
	HAS_SECOND_MASK = 1 << 15,
	SPEED_HDR = 4,
	SPEED_NDR = 8,
	SECOND_MASK_HDR = 1 << 5,
	SECOND_MASK_NDR = 1 << 10,
};

static void get_node_info(const struct lab_hca_port *port, uint8_t *data)
{
	const struct lab_hca *hca = port->hca;

	data[0] = 1; /* base version */
	data[1] = 1; /* class version */
	data[2] = 1; /* a channel adapter */
	data[3] = (uint8_t)hca->config.ports;
	lab_put64(data + 4, lab_hca_node_guid(hca) + 3);
	lab_put64(data + 12, lab_hca_node_guid(hca));
	lab_put64(data + 20, port->guids[0]);
	lab_put16(data + 28, port->pkey_count);
	lab_put16(data + 30, hca->config.device_id);
	lab_put32(data + 32, hca->config.revision);
	data[36] = port->number;
	lab_put24(data + 37, 0x0002c9);
}

static uint8_t physical_state(const struct lab_hca_port *port)
{
	if (port->state != LAB_HCA_PORT_DOWN)
		return PHYSICAL_LINK_UP;
	return port->open ? PHYSICAL_POLLING : PHYSICAL_DISABLED;
}

/* Codes 1 to 4 stand for 1, 2, 4 and 8 data VLs. */
static uint8_t vl_code(uint8_t count)
{
	return (uint8_t)(32 - __builtin_clz(count));
}

static uint8_t fastest(uint8_t speeds)
{
	return speeds ? (uint8_t)(1 << (31 - __builtin_clz(speeds))) : 0;
}

static uint8_t active_speed(const struct lab_hca_port *port)
{
	if (port->state == LAB_HCA_PORT_DOWN)
		return port->hca->config.traits.speed_when_down;
	return fastest(port->speeds_enabled);
}

static void get_extended_speeds(const struct lab_hca_port *port, uint8_t *data)
{
	uint8_t speeds = port->hca->config.traits.extended_speeds;
	uint8_t active =
		port->state == LAB_HCA_PORT_DOWN ? 0 : fastest(port->extended_speeds_enabled);
	uint16_t second_mask = (speeds & SPEED_HDR ? SECOND_MASK_HDR : 0) |
			       (speeds & SPEED_NDR ? SECOND_MASK_NDR : 0);

	lab_put32(data + 20, lab_get32(data + 20) | (speeds ? HAS_EXTENDED_SPEEDS : 0) |
				     (second_mask ? HAS_SECOND_MASK : 0));
	lab_put16(data + 60, second_mask);
	data[62] = (uint8_t)(active << 4 | speeds);
	data[63] = port->extended_speeds_enabled;
}

static void get_port_info(const struct lab_hca_port *port, uint8_t local_port, uint8_t *data)
{
	lab_put64(data, port->mkey);
	lab_put64(data + 8, port->gid_prefix);
	lab_put16(data + 16, port->lid);
	lab_put16(data + 18, port->sm_lid);
	lab_put32(data + 20, port->capability_mask);
	lab_put16(data + 26, port->mkey_lease);
	data[28] = local_port;
	data[29] = port->widths_enabled;
	data[30] = WIDTH_4X | 1;
	data[31] = WIDTH_4X;
	data[32] = (uint8_t)(port->speeds_supported << 4 | port->state);
	data[33] = (uint8_t)(physical_state(port) << 4 | PHYSICAL_POLLING);
	data[34] = (uint8_t)(port->mkey_protection << 6 | port->lmc);
	data[35] = (uint8_t)(active_speed(port) << 4 | port->speeds_enabled);
	data[36] = (uint8_t)(port->neighbour_mtu << 4 | port->sm_sl);
	data[37] = (uint8_t)(vl_code(port->vl_cap) << 4);
	data[38] = port->vl_high_limit;
	data[39] = ARBITRATION_ENTRIES;
	data[40] = ARBITRATION_ENTRIES;
	data[41] = port->mtu_cap;
	data[43] = (uint8_t)(port->operational_vls << 4);
	lab_put16(data + 44, port->mkey_violations);
	lab_put16(data + 46, port->pkey_violations);
	lab_put16(data + 48, port->qkey_violations);
	data[50] = (uint8_t)port->guid_count;
	data[51] = port->subnet_timeout;
	data[52] = 16; /* responses take at most 268 ms */
	data[53] = port->error_limits;
	get_extended_speeds(port, data);
}

static void announce(struct lab_hca_port *port, enum lab_port_event event, uint32_t changed)
{
	if (changed)
		port->hca->ops.port_event(port, event, changed);
}

static bool is_valid_port_info(const struct lab_hca_port *port, const uint8_t *data)
{
	unsigned int state = data[32] & 0xf;

	if (state > LAB_HCA_PORT_DOWN && (state == LAB_HCA_PORT_INIT || state != port->state + 1))
		return false;
	return lab_get16(data + 16) < LAB_LID_MULTICAST &&
	       lab_get16(data + 18) < LAB_LID_MULTICAST && data[33] >> 4 <= PHYSICAL_DISABLED &&
	       data[36] >> 4 <= port->mtu_cap && data[43] >> 4 <= vl_code(port->vl_cap);
}

static uint32_t changes(const struct lab_hca_port *port, const uint8_t *data)
{
	return (lab_get16(data + 18) != port->sm_lid ? LAB_CHANGED_SM_LID : 0) |
	       (lab_get64(data + 8) != port->gid_prefix ? LAB_CHANGED_PREFIX : 0) |
	       (lab_get16(data + 16) != port->lid ? LAB_CHANGED_LID : 0) |
	       (data[51] & 0x80 ? LAB_CHANGED_REREGISTER : 0) |
	       ((data[36] & 0xf) != port->sm_sl ? LAB_CHANGED_SM_SL : 0);
}

/* In these fields 0 means "no change". */
static void set_link_parameters(struct lab_hca_port *port, const uint8_t *data)
{
	uint8_t state = data[32] & 0xf, physical = data[33] >> 4;

	if (data[29])
		port->widths_enabled = data[29] & (WIDTH_4X | 1);
	if (data[35] & port->speeds_supported)
		port->speeds_enabled = data[35] & port->speeds_supported;
	if (data[63] & 0x1f) /* 30 turns them all off, and 31 all on */
		port->extended_speeds_enabled =
			(data[63] & 0x1f) == 30
				? 0
				: data[63] & port->hca->config.traits.extended_speeds;
	if (data[36] >> 4)
		port->neighbour_mtu = data[36] >> 4;
	if (data[43] >> 4)
		port->operational_vls = data[43] >> 4;
	if (state > LAB_HCA_PORT_DOWN)
		lab_hca_port_set_state(port, state);
	if (!port->link.enabled)
		return;
	if (physical)
		port->link_step =
			physical == PHYSICAL_DISABLED ? LAB_LINK_DISABLE : LAB_LINK_BOUNCE;
	else if (state == LAB_HCA_PORT_DOWN)
		port->link_step = LAB_LINK_RESTART;
	lab_hca_wake(port->hca);
}

static void set_port_info(struct lab_hca_port *port, const uint8_t *data)
{
	uint32_t changed = changes(port, data);

	port->mkey = lab_get64(data);
	port->gid_prefix = lab_get64(data + 8);
	port->lid = lab_get16(data + 16);
	port->sm_lid = lab_get16(data + 18);
	port->mkey_lease = lab_get16(data + 26);
	port->mkey_protection = data[34] >> 6;
	port->lmc = data[34] & 7;
	port->sm_sl = data[36] & 0xf;
	port->vl_high_limit = data[38];
	port->mkey_violations = lab_get16(data + 44) ? port->mkey_violations : 0;
	port->pkey_violations = lab_get16(data + 46) ? port->pkey_violations : 0;
	port->qkey_violations = lab_get16(data + 48) ? port->qkey_violations : 0;
	port->subnet_timeout = data[51] & 0x1f;
	port->error_limits = data[53];
	announce(port, LAB_PORT_INFO_CHANGED, changed);
	set_link_parameters(port, data);
}

/* Each of these has the Set's data in wanted, or NULL for a Get, and fills zeroed data. */
static uint16_t serve_port_info(struct lab_hca_port *local, uint32_t number, const uint8_t *wanted,
				uint8_t *data)
{
	struct lab_hca_port *port;
	bool valid;

	if (number > local->hca->config.ports)
		return LAB_HCA_MAD_BAD_VALUE;
	port = number ? &local->hca->port[number - 1] : local;
	valid = !wanted || is_valid_port_info(port, wanted);
	if (wanted && valid)
		set_port_info(port, wanted);
	get_port_info(port, local->number, data);
	return valid ? 0 : LAB_HCA_MAD_BAD_VALUE;
}

static uint16_t serve_pkeys(struct lab_hca_port *port, size_t block, const uint8_t *wanted,
			    uint8_t *data)
{
	size_t first = block * PKEYS_IN_BLOCK;
	uint32_t changed = 0;

	if (first >= port->pkey_count)
		return LAB_HCA_MAD_BAD_VALUE;
	for (size_t i = 0; i < PKEYS_IN_BLOCK && first + i < port->pkey_count; i++) {
		if (wanted && port->pkeys[first + i] != lab_get16(wanted + 2 * i)) {
			port->pkeys[first + i] = lab_get16(wanted + 2 * i);
			changed = 1u << block;
		}
		lab_put16(data + 2 * i, port->pkeys[first + i]);
	}
	announce(port, LAB_PORT_PKEYS_CHANGED, changed);
	return 0;
}

static uint16_t serve_guids(struct lab_hca_port *port, size_t block, const uint8_t *wanted,
			    uint8_t *data)
{
	size_t first = block * GUIDS_IN_BLOCK;
	uint32_t changed = 0;

	if (first >= port->guid_count)
		return LAB_HCA_MAD_BAD_VALUE;
	for (size_t i = 0; i < GUIDS_IN_BLOCK && first + i < port->guid_count; i++) {
		/* The first GUID is the manufacturer's. */
		if (wanted && first + i && port->guids[first + i] != lab_get64(wanted + 8 * i)) {
			port->guids[first + i] = lab_get64(wanted + 8 * i);
			changed = 1u << block;
		}
		lab_put64(data + 8 * i, port->guids[first + i]);
	}
	announce(port, LAB_PORT_GUIDS_CHANGED, changed);
	return 0;
}

static uint16_t serve_table(uint8_t *table, size_t len, const uint8_t *wanted, uint8_t *data)
{
	if (wanted)
		memcpy(table, wanted, len);
	memcpy(data, table, len);
	return 0;
}

/* FDR10 is the only speed that it has: supported, enabled and active. */
static uint16_t get_vendor_port_info(const struct lab_hca_port *port, uint8_t *data)
{
	const struct lab_hca_config *config = &port->hca->config;

	if (!config->traits.vendor_port_info)
		return LAB_HCA_MAD_BAD_ATTRIBUTE;
	data[7] = config->fdr10;
	data[11] = config->fdr10;
	data[15] = config->fdr10 && port->state != LAB_HCA_PORT_DOWN;
	return 0;
}

uint16_t lab_hca_sma_answer(struct lab_hca_port *port, uint8_t *mad, bool set)
{
	uint8_t request[LAB_HCA_SMP_DATA], *data = mad + LAB_HCA_SMP_DATA;
	const uint8_t *wanted = set ? request : NULL;
	uint32_t modifier = lab_get32(mad + 20);
	enum attribute attribute = lab_get16(mad + 16);

	memcpy(request, data, sizeof(request));
	memset(data, 0, sizeof(request));
	if (set && attribute <= NODE_INFO)
		return LAB_HCA_MAD_BAD_ATTRIBUTE;
	switch (attribute) {
	case NODE_DESCRIPTION:
		return serve_table(port->hca->description, sizeof(request), NULL, data);
	case NODE_INFO:
		get_node_info(port, data);
		return 0;
	case GUID_INFO:
		return serve_guids(port, modifier, wanted, data);
	case PORT_INFO:
		return serve_port_info(port, modifier & 0xff, wanted, data);
	case PKEY_TABLE:
		return serve_pkeys(port, modifier & 0xffff, wanted, data);
	case SL_TO_VL:
		return serve_table(port->sl_to_vl, sizeof(port->sl_to_vl), wanted, data);
	case VL_ARBITRATION:
		if (modifier >> 16 != 1 && modifier >> 16 != 3)
			return LAB_HCA_MAD_BAD_VALUE;
		return serve_table(port->vl_arbitration[modifier >> 17],
				   sizeof(port->vl_arbitration[0]), wanted, data);
	case MELLANOX_PORT_INFO:
		return get_vendor_port_info(port, data);
	default:
		return LAB_HCA_MAD_BAD_ATTRIBUTE;
	}
}
