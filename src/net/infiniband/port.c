/* Keeping track of a port's attributes. */
#include <ipxe/endian.h>
#include <ipxe/string.h>

#include "manager.h"

/*
 * Events and the subnet manager's own packets tell of nearly every change, so these only cover for
 * a card that stays silent. A query is a firmware command, which holds up the other port's traffic.
 */
#define QUERY_INACTIVE_MS 500
#define QUERY_ACTIVE_MS 5000

#define PKEYS_PER_BLOCK 32
#define CAPABILITY_EXTENDED_SPEEDS (1 << 14)
#define CAPABILITY_SECOND_MASK (1 << 15)
#define CAPABILITY2_HDR (1 << 5)
#define CAPABILITY2_NDR (1 << 10)
#define SPEED_QDR 4
#define MELLANOX_ACTIVE_SPEED_AT 15
#define MELLANOX_FDR10 1
#define DISCARD_LANE 15
#define NODE_INFO_GUID_AT 12

static int query(struct ib_port *port, uint8_t *smp, uint16_t attribute, uint32_t modifier)
{
	mad_init(smp, MAD_CLASS_SUBNET, MAD_GET, attribute);
	store_be32(smp + MAD_MODIFIER, modifier);

	int rc = port->device->ops->process_mad(port, smp, NULL, NULL);
	if (!rc && load_be16(smp + MAD_STATUS))
		return error_set(-EIO,
				 "The card refused attribute %#x of port %u, with status %#x.",
				 attribute, port->number, load_be16(smp + MAD_STATUS));
	return rc;
}

int port_read_node_guid(struct ib_port *port)
{
	uint8_t smp[IB_MAD_BYTES];

	int rc = query(port, smp, SMP_NODE_INFO, 0);
	if (!rc)
		port->device->node_guid = load_be64(smp + SMP_DATA + NODE_INFO_GUID_AT);
	return rc;
}

int ib_query_node_by_smp(struct ib_device *device, struct ib_device_attr *attr)
{
	uint8_t smp[IB_MAD_BYTES];
	const uint8_t *info = smp + SMP_DATA;

	int rc = query(&device->ports[0], smp, SMP_NODE_INFO, 0);
	if (rc)
		return rc;
	attr->sys_image_guid = load_be64(info + 4);
	attr->vendor_part_id = load_be16(info + 30);
	attr->hw_ver = load_be32(info + 32);
	attr->vendor_id = load_be32(info + 36) & 0xffffff;
	return 0;
}

/* LinkSpeedExtActive, whose bits are FDR, EDR, HDR and NDR. Each counts only if it is offered. */
static uint8_t extended_speed(const uint8_t *info, uint32_t capabilities)
{
	uint16_t second = capabilities & CAPABILITY_SECOND_MASK ? load_be16(info + 60) : 0;
	uint8_t offered =
		3 | (second & CAPABILITY2_HDR ? 4 : 0) | (second & CAPABILITY2_NDR ? 8 : 0);

	return capabilities & CAPABILITY_EXTENDED_SPEEDS ? info[62] >> 4 & offered : 0;
}

int ib_query_port_by_smp(struct ib_port *port, struct ib_port_attr *attr)
{
	uint8_t smp[IB_MAD_BYTES];
	const uint8_t *info = smp + SMP_DATA;
	struct ib_gid gid = port->attr.gid;

	/* The first GUID is read-only. */
	int rc = load_be64(gid.bytes + 8) ? 0 : query(port, smp, SMP_GUID_INFO, 0);
	if (rc)
		return rc;
	if (!load_be64(gid.bytes + 8))
		memcpy(gid.bytes + 8, info, 8);
	rc = query(port, smp, SMP_PORT_INFO, port->number);
	if (rc)
		return rc;
	memcpy(gid.bytes, info + 8, 8);
	*attr = (struct ib_port_attr){
		.gid = gid,
		.lid = load_be16(info + 16),
		.sm_lid = load_be16(info + 18),
		.capabilities = load_be32(info + 20),
		.width = info[31],
		.state = info[32] & 0xf,
		.physical_state = info[33] >> 4,
		.lmc = info[34] & 7,
		.speed = info[35] >> 4,
		.active_mtu = info[36] >> 4,
		.sm_sl = info[36] & 0xf,
		.max_vls = info[37] >> 4,
		.init_type_reply = info[41] >> 4,
		.max_mtu = info[41] & 0xf,
		.bad_pkeys = load_be16(info + 46),
		.bad_qkeys = load_be16(info + 48),
		.gids = info[50],
		.subnet_timeout = info[51] & 0x1f,
	};
	attr->extended_speed = extended_speed(info, attr->capabilities);
	/* Firmware that does not know the attribute has no FDR10 either. */
	attr->is_fdr10 = attr->state != IB_PORT_DOWN && attr->speed == SPEED_QDR &&
			 !attr->extended_speed && port->device->limits.flags & IB_CAN_VENDOR_SMP &&
			 !query(port, smp, SMP_MELLANOX_PORT_INFO, port->number) &&
			 info[MELLANOX_ACTIVE_SPEED_AT] & MELLANOX_FDR10;
	return 0;
}

int ib_query_pkeys_by_smp(struct ib_port *port, uint16_t *pkeys, unsigned int count)
{
	uint8_t smp[IB_MAD_BYTES];

	for (size_t i = 0; i < count; i++) {
		int rc = i % PKEYS_PER_BLOCK
				 ? 0
				 : query(port, smp, SMP_PKEY_TABLE, i / PKEYS_PER_BLOCK);
		if (rc)
			return rc;
		pkeys[i] = load_be16(smp + SMP_DATA + i % PKEYS_PER_BLOCK * 2);
	}
	return 0;
}

int ib_find_pkey(const struct ib_port *port, uint16_t pkey)
{
	int found = -ENOENT;

	if (ib_same_partition(pkey, 0)) /* marks a free entry */
		return found;
	for (int i = 0; i < port->pkey_count; i++) {
		if (port->pkeys[i] == (pkey | IB_PKEY_FULL))
			return i;
		if (found < 0 && ib_same_partition(port->pkeys[i], pkey))
			found = i;
	}
	return found;
}

/* Where the table cannot be read, or would have us discard, lane 0 is the best guess. */
static void refresh_lanes(struct ib_port *port)
{
	uint8_t smp[IB_MAD_BYTES];

	if (!(port->device->limits.flags & IB_NEEDS_QP1_LANE) || port->attr.state == IB_PORT_DOWN ||
	    query(port, smp, SMP_SL_TO_VL_TABLE, 0))
		return;
	for (unsigned int sl = 0; sl < ARRAY_SIZE(port->lanes); sl++) {
		uint8_t lane = smp[SMP_DATA + sl / 2] >> (sl % 2 ? 0 : 4) & 0xf;

		port->lanes[sl] = lane == DISCARD_LANE ? 0 : lane;
	}
}

static int refresh_tables(struct ib_port *port)
{
	unsigned int count = MIN(port->device->limits.pkeys, IB_PKEYS_MAX);
	uint16_t pkeys[IB_PKEYS_MAX] = { 0 };

	int rc = port->device->ops->query_pkeys(port, pkeys, count);
	if (rc)
		return rc;
	if (memcmp(pkeys, port->pkeys, sizeof(pkeys)) != 0)
		port->manager->changes |= IB_CHANGE_PKEYS;
	memcpy(port->pkeys, pkeys, sizeof(pkeys));
	port->pkey_count = count;
	refresh_lanes(port);
	port->manager->tables_are_stale = false;
	return 0;
}

int port_refresh(struct ib_port *port)
{
	struct ib_manager *manager = port->manager;
	struct ib_port_attr *old = &port->attr, now;

	/* Queries that only the clock asked for would fill the debug log. */
	port->device->quiet = manager->next_query;
	manager->next_query = deadline_in_ms(QUERY_INACTIVE_MS);

	int rc = port->device->ops->query_port(port, &now);
	port->device->quiet = false;
	if (rc)
		return rc;
	/* The state after ACTIVE is "active, deferred": a brief error that the link rides out. */
	now.state = MIN(now.state, IB_PORT_ACTIVE);
	if ((now.state == IB_PORT_ACTIVE) != (old->state == IB_PORT_ACTIVE)) {
		manager->changes |= IB_CHANGE_STATE;
		manager->tables_are_stale = true;
	}
	if (now.lid != old->lid || memcmp(&now.gid, &old->gid, sizeof(now.gid)) != 0)
		manager->changes |= IB_CHANGE_ADDRESS;
	if (now.sm_lid != old->sm_lid || now.sm_sl != old->sm_sl)
		manager->changes |= IB_CHANGE_MANAGER;
	if (now.state != old->state || now.physical_state != old->physical_state ||
	    now.lid != old->lid)
		ib_debug(port->device, "port %u: %s, %s, rate %s, LID %u", port->number,
			 ib_state_name(&now), ib_physical_state_name(&now), ib_rate_text(&now).text,
			 now.lid);
	*old = now;
	if (manager->tables_are_stale)
		rc = refresh_tables(port);
	if (!rc && now.state == IB_PORT_ACTIVE)
		rc = mad_finish_opening(port);
	if (!rc && now.state == IB_PORT_ACTIVE)
		manager->next_query = deadline_in_ms(QUERY_ACTIVE_MS);
	return rc;
}

void port_announce(struct ib_port *port, unsigned int changes)
{
	table_for_each(ib_clients, client)
		client->changed(port, changes);
}

void port_watch(struct ib_port *port)
{
	struct ib_manager *manager = port->manager;

	if (!deadline_passed(manager->next_query) || port_refresh(port) || !manager->changes)
		return;

	unsigned int changes = manager->changes;
	manager->changes = 0;
	port_announce(port, changes);
}

void ib_port_changed(struct ib_port *port)
{
	port->has_link_event = true;
	if (!port->manager)
		return;
	port->manager->next_query = 0;
	port->manager->tables_are_stale = true;
}

void ib_port_must_reregister(struct ib_port *port)
{
	if (!port->manager)
		return;
	port->manager->next_query = 0;
	port->manager->changes |= IB_CHANGE_MANAGER;
}
