/* The attributes of a switch (IBA 14.2.5): 4X ports up to NDR with one data lane, and a base port
 * 0. */
#include <stdio.h>
#include <string.h>

#include "fabric/switch.h"
#include "wire/bytes.h"

enum {
	WIDTH_4X = 2,
	WIDTHS_1X_4X = 3,
	SPEEDS_TO_QDR = 7,
	SPEEDS_FDR_TO_NDR = 15,
	MORE_CAN_HDR_NDR = 1 << 5 | 1 << 10,
	ONE_LANE = 1,
	RESPONSE_TIME = 16, /* 4.096 us << n */
};

void lab_switch_agent_init(struct lab_switch *sw)
{
	lab_put16(sw->info + SWITCH_LINEAR_CAP, LAB_SWITCH_LIDS);
	lab_put16(sw->info + SWITCH_MULTICAST_CAP, LAB_SWITCH_GROUPS);
	lab_put16(sw->pkeys, LAB_PKEY_DEFAULT);
	for (unsigned int number = 0; number <= sw->port_count; number++) {
		uint8_t *info = sw->ports[number].info;

		info[PORT_WIDTH_ENABLED] = info[PORT_WIDTH_SUPPORTED] = WIDTHS_1X_4X;
		info[PORT_WIDTH_ACTIVE] = WIDTH_4X;
		info[PORT_EXTENDED_ENABLED] = SPEEDS_FDR_TO_NDR;
		info[PORT_MTU_SM_SL] = MTU_CODE_4096 << 4;
		info[PORT_VLS_INIT] = info[PORT_OPERATIONAL_VLS] = ONE_LANE << 4;
		info[PORT_REPLY_MTU_CAP] = MTU_CODE_4096;
	}
	lab_put32(sw->ports[0].info + PORT_CAPABILITIES,
		  PORT_CAN_TRAP | PORT_CAN_SYSTEM_GUID | PORT_CAN_EXTENDED_SPEEDS | PORT_CAN_MORE);
	lab_put16(sw->ports[0].info + PORT_MORE_CAPABILITIES, MORE_CAN_HDR_NDR);
	sw->ports[0].info[PORT_GUID_CAP] = 1;
	sw->ports[0].info[PORT_RESPONSE_TIME] = RESPONSE_TIME;
}

static void get_node_info(const struct lab_switch *sw, unsigned int in_port, uint8_t *data)
{
	data[NODE_BASE_VERSION] = data[NODE_CLASS_VERSION] = 1;
	data[NODE_TYPE] = NODE_TYPE_SWITCH;
	data[NODE_PORTS] = sw->port_count;
	lab_put64(data + NODE_SYSTEM_GUID, sw->guid);
	lab_put64(data + NODE_GUID, sw->guid);
	lab_put64(data + NODE_PORT_GUID, sw->guid);
	lab_put16(data + NODE_PARTITION_CAP, PKEY_BLOCK_KEYS);
	data[NODE_LOCAL_PORT] = in_port;
}

static uint16_t set_switch_info(struct lab_switch *sw, const uint8_t *wanted)
{
	uint8_t life = wanted[SWITCH_LIFE_AND_CHANGE];
	uint8_t changed = sw->info[SWITCH_LIFE_AND_CHANGE] & SWITCH_PORT_CHANGED;

	if (lab_get16(wanted + SWITCH_LINEAR_TOP) >= LAB_SWITCH_LIDS)
		return STATUS_BAD_VALUE;
	memcpy(sw->info + SWITCH_LINEAR_TOP, wanted + SWITCH_LINEAR_TOP,
	       SWITCH_LIFE_AND_CHANGE - SWITCH_LINEAR_TOP);
	/* Writing a one clears the flag. */
	sw->info[SWITCH_LIFE_AND_CHANGE] = (life & 0xf8) | (changed & ~life);
	return 0;
}

static uint16_t set_port_state(struct lab_switch_port *port, const uint8_t *wanted)
{
	unsigned int state = wanted[PORT_SPEEDS_STATE] & 0xf;
	unsigned int physical = wanted[PORT_PHYSICAL_DEFAULT] >> 4;

	if (state == STATE_DOWN || physical == PHYSICAL_POLLING || physical == PHYSICAL_DISABLED) {
		bool trains = physical ? physical == PHYSICAL_POLLING : port->link.enabled;

		lab_link_enable(&port->link, false);
		lab_link_enable(&port->link, trains);
		return 0;
	}
	if (!state)
		return 0;
	if (state < STATE_ARMED || state > STATE_ACTIVE || state != port->state + 1u)
		return STATUS_BAD_VALUE;
	port->state = state;
	return 0;
}

static uint16_t set_port_info(struct lab_switch_port *port, const uint8_t *wanted)
{
	static const uint8_t kept_as_given[] = { PORT_VL_HIGH_LIMIT, PORT_STALL_LIFE,
						 PORT_ERROR_LIMITS };
	unsigned int mtu = wanted[PORT_MTU_SM_SL] >> 4;

	for (size_t i = 0; i < sizeof(kept_as_given); i++)
		port->info[kept_as_given[i]] = wanted[kept_as_given[i]];
	if (mtu >= 1 && mtu <= MTU_CODE_4096)
		port->info[PORT_MTU_SM_SL] = wanted[PORT_MTU_SM_SL];
	if (port->number)
		return set_port_state(port, wanted);
	memcpy(port->info, wanted, PORT_CAPABILITIES); /* the key, the prefix and both LIDs */
	port->info[PORT_REREGISTER_TIMEOUT] = wanted[PORT_REREGISTER_TIMEOUT] & 0x1f;
	return 0;
}

/* From FDR on, the older field goes on saying QDR. */
static void get_speeds(const struct lab_switch_port *port, uint8_t *data)
{
	const struct lab_link *peer = port->link.peer;
	enum lab_speed speed = peer && peer->speed ? peer->speed : LAB_SPEED_NDR;
	unsigned int active = 1u << (speed - LAB_SPEED_SDR);

	data[PORT_SPEED_ENABLED] = (speed > LAB_SPEED_QDR ? 4 : active) << 4 | SPEEDS_TO_QDR;
	data[PORT_EXTENDED_SPEED_SPEEDS] = active >> 3 << 4 | SPEEDS_FDR_TO_NDR;
}

static void get_port_info(const struct lab_switch_port *port, unsigned int in_port, uint8_t *data)
{
	unsigned int physical = port->link.enabled ? PHYSICAL_POLLING : PHYSICAL_DISABLED;

	if (port->state != STATE_DOWN)
		physical = PHYSICAL_LINK_UP;
	memcpy(data, port->info, SMP_DATA_LEN);
	data[PORT_LOCAL_PORT] = in_port;
	data[PORT_SPEEDS_STATE] = SPEEDS_TO_QDR << 4 | port->state;
	data[PORT_PHYSICAL_DEFAULT] = physical << 4 | PHYSICAL_POLLING;
	get_speeds(port, data);
}

static uint16_t access_multicast(struct lab_switch *sw, uint32_t modifier, const uint8_t *wanted,
				 uint8_t *data)
{
	unsigned int position = modifier >> MULTICAST_POSITION_SHIFT;
	unsigned int first = (modifier & 0x1ff) * MULTICAST_BLOCK_LIDS;

	if (first >= LAB_SWITCH_GROUPS || position > sw->port_count / MULTICAST_POSITION_PORTS)
		return STATUS_BAD_VALUE;
	for (size_t i = 0; i < MULTICAST_BLOCK_LIDS; i++) {
		uint16_t *mask = &sw->multicast[first + i][position];

		if (wanted)
			*mask = lab_get16(wanted + 2 * i);
		lab_put16(data + 2 * i, *mask);
	}
	return 0;
}

static uint16_t access_block(uint8_t *table, size_t blocks, size_t block, const uint8_t *wanted,
			     uint8_t *data)
{
	if (block >= blocks)
		return STATUS_BAD_VALUE;
	if (wanted)
		memcpy(table + block * SMP_DATA_LEN, wanted, SMP_DATA_LEN);
	memcpy(data, table + block * SMP_DATA_LEN, SMP_DATA_LEN);
	return 0;
}

uint16_t lab_switch_agent_answer(struct lab_switch *sw, unsigned int in_port, uint8_t *mad)
{
	uint32_t modifier = lab_get32(mad + MAD_MODIFIER);
	uint8_t *data = mad + SMP_DATA, given[SMP_DATA_LEN];
	const uint8_t *wanted = mad[MAD_METHOD] == METHOD_SET ? given : NULL;
	uint16_t status = wanted ? STATUS_BAD_ATTRIBUTE : 0; /* for those that cannot be set */

	if (mad[MAD_BASE_VERSION] != 1 || mad[MAD_CLASS_VERSION] != 1)
		return STATUS_BAD_VERSION;
	memcpy(given, data, sizeof(given));
	memset(data, 0, SMP_DATA_LEN);
	switch (lab_get16(mad + MAD_ATTRIBUTE)) {
	case ATTR_NODE_DESCRIPTION:
		snprintf((char *)data, SMP_DATA_LEN, "iblab switch %u", (uint8_t)sw->guid);
		return status;
	case ATTR_NODE_INFO:
		get_node_info(sw, in_port, data);
		return status;
	case ATTR_GUID_INFO:
		lab_put64(data, modifier ? 0 : sw->guid);
		return status;
	case ATTR_SL_TO_VL: /* every level uses lane 0 */
		return status;
	case ATTR_SWITCH_INFO:
		status = wanted ? set_switch_info(sw, wanted) : 0;
		memcpy(data, sw->info, SMP_DATA_LEN);
		return status;
	case ATTR_PORT_INFO:
		modifier &= 0xff; /* the top bit only says that the manager knows faster links */
		if (modifier > sw->port_count)
			return STATUS_BAD_VALUE;
		status = wanted ? set_port_info(&sw->ports[modifier], wanted) : 0;
		get_port_info(&sw->ports[modifier], in_port, data);
		return status;
	case ATTR_PKEY_TABLE: /* of port 0; the others enforce no partitions */
		return access_block(sw->pkeys, 1, modifier, wanted, data);
	case ATTR_LINEAR_TABLE:
		return access_block(sw->linear, LAB_SWITCH_LIDS / LINEAR_BLOCK_LIDS, modifier,
				    wanted, data);
	case ATTR_MULTICAST_TABLE:
		return access_multicast(sw, modifier, wanted, data);
	default:
		return STATUS_BAD_ATTRIBUTE;
	}
}
