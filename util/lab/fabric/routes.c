/* The subnet manager's map of the fabric, and the forwarding tables that follow from it. */
#include <string.h>

#include "fabric/head.h"
#include "wire/bytes.h"

struct lab_sm_link *lab_sm_next_link(const struct lab_head *head, const struct lab_sm_link *link)
{
	unsigned int next = 0;

	if (link && link->port < link->sw->port_count)
		return &link->sw->links[link->port + 1];
	while (link && head->switches[next++] != link->sw)
		;
	return next < head->switch_count ? &head->switches[next]->links[1] : NULL;
}

static bool is_card(const struct lab_sm_link *link)
{
	return link && link->peer_type == NODE_TYPE_CA && link->lid;
}

struct lab_sm_link *lab_sm_find_guid(const struct lab_head *head, uint64_t guid)
{
	struct lab_sm_link *link = NULL;

	while ((link = lab_sm_next_link(head, link)))
		if (is_card(link) && link->peer_guid == guid)
			break;
	return link;
}

struct lab_sm_link *lab_sm_find_gid(const struct lab_head *head, const uint8_t *gid)
{
	if (lab_get64(gid) != LAB_SUBNET_PREFIX)
		return NULL;
	return lab_sm_find_guid(head, lab_get64(gid + 8));
}

struct lab_sm_link *lab_sm_find_lid(const struct lab_head *head, uint16_t lid)
{
	return lid < LAB_SWITCH_LIDS && is_card(head->lid_owners[lid]) ? head->lid_owners[lid]
								       : NULL;
}

void lab_sm_send(struct lab_head *head, const struct lab_sm_link *link, uint64_t tid,
		 uint16_t attribute, uint32_t modifier, const uint8_t *data)
{
	uint8_t mad[LAB_MAD_LEN] = { 1, CLASS_SMP_DIRECTED, 1, data ? METHOD_SET : METHOD_GET };
	struct lab_packet packet = lab_smp_packet(LAB_LID_PERMISSIVE, LAB_LID_PERMISSIVE, mad);
	unsigned int hops = 1;

	for (const struct lab_sm_link *hop = link; hop->sw; hop = hop->sw->reached_by)
		hops++;
	mad[SMP_HOP_POINTER] = 1;
	mad[SMP_HOP_COUNT] = hops;
	for (; link->sw; link = link->sw->reached_by)
		mad[SMP_INITIAL_PATH + hops--] = link->port;
	mad[SMP_INITIAL_PATH + 1] = 1;
	lab_put64(mad + MAD_TID, tid);
	lab_put16(mad + MAD_ATTRIBUTE, attribute);
	lab_put32(mad + MAD_MODIFIER, modifier);
	lab_put64(mad + SMP_MKEY, head->mkey);
	lab_put16(mad + SMP_DR_SLID, LAB_LID_PERMISSIVE);
	lab_put16(mad + SMP_DR_DLID, LAB_LID_PERMISSIVE);
	if (data)
		memcpy(mad + SMP_DATA, data, SMP_DATA_LEN);
	lab_head_send(head, &packet);
}

/* No fault touches the way to a switch, so its answer need not be awaited. */
static void set_on_switch(struct lab_head *head, const struct lab_sm_switch *sw, uint16_t attribute,
			  uint32_t modifier, const uint8_t *data)
{
	lab_sm_send(head, sw->reached_by, ++head->sm_sequence, attribute, modifier, data);
}

/* The port of `sw` that leads to the peer of `link`, or to the head if that is NULL. */
static unsigned int port_towards(const struct lab_sm_switch *sw, const struct lab_sm_link *link)
{
	if (link == sw->reached_by)
		return 0;
	for (; link && link->sw; link = link->sw->reached_by)
		if (link->sw == sw)
			return link->port;
	return sw->reached_by->peer_port;
}

static bool is_in_use(const struct lab_head *head, unsigned int lid)
{
	return head->lid_owners[lid] || lid == LAB_HEAD_LID || lid == head->sm_lid;
}

static void program_block(struct lab_head *head, const struct lab_sm_switch *sw, unsigned int block)
{
	uint8_t ports[LINEAR_BLOCK_LIDS];

	for (unsigned int i = 0, lid = block * LINEAR_BLOCK_LIDS; i < sizeof(ports); i++, lid++)
		ports[i] = is_in_use(head, lid) ? port_towards(sw, head->lid_owners[lid])
						: LINEAR_NO_ROUTE;
	set_on_switch(head, sw, ATTR_LINEAR_TABLE, block, ports);
}

static void program_lid(struct lab_head *head, uint16_t lid)
{
	for (unsigned int i = 0; i < head->switch_count; i++)
		program_block(head, head->switches[i], lid / LINEAR_BLOCK_LIDS);
}

uint16_t lab_routes_new_lid(struct lab_head *head, struct lab_sm_link *link)
{
	do
		head->last_lid = head->last_lid % (LAB_SWITCH_LIDS - 1) + 1;
	while (is_in_use(head, head->last_lid));
	head->lid_owners[head->last_lid] = link;
	if (!link)
		head->sm_lid = head->last_lid;
	program_lid(head, head->last_lid);
	return head->last_lid;
}

void lab_routes_drop_lid(struct lab_head *head, uint16_t lid)
{
	head->lid_owners[lid] = NULL;
	program_lid(head, lid);
}

void lab_routes_program_switch(struct lab_head *head, struct lab_sm_switch *sw)
{
	uint8_t info[SMP_DATA_LEN] = { 0 };
	unsigned int unprogrammed = 0; /* the first LID of the first block not yet sent */

	lab_put16(info + SWITCH_LINEAR_TOP, LAB_SWITCH_LIDS - 1);
	set_on_switch(head, sw, ATTR_SWITCH_INFO, 0, info);
	for (unsigned int lid = 1; lid < LAB_SWITCH_LIDS; lid++) {
		if (lid >= unprogrammed && is_in_use(head, lid)) {
			program_block(head, sw, lid / LINEAR_BLOCK_LIDS);
			unprogrammed = (lid / LINEAR_BLOCK_LIDS + 1) * LINEAR_BLOCK_LIDS;
		}
	}
	lab_routes_program_multicast(head);
}

static void add_port(uint8_t masks[][SMP_DATA_LEN], size_t group, unsigned int port)
{
	uint8_t *mask = masks[port / MULTICAST_POSITION_PORTS] + 2 * group;

	lab_put16(mask, lab_get16(mask) | 1u << port % MULTICAST_POSITION_PORTS);
}

static void program_groups(struct lab_head *head, struct lab_sm_switch *sw)
{
	uint8_t masks[LAB_SWITCH_POSITIONS][SMP_DATA_LEN] = { 0 };
	bool is_root = sw->reached_by == &head->own_link;

	for (unsigned int group = 0; group < LAB_SM_GROUPS; group++) {
		const struct lab_sm_link *link = NULL;

		if (!head->groups[group].exists)
			continue;
		/* The root passes only the gateway's group to the head; the others pass all up. */
		if (group == 0 || !is_root)
			add_port(masks, group, port_towards(sw, NULL));
		while ((link = lab_sm_next_link(head, link)))
			if (link->joined[group] & LAB_JOIN_RECEIVES)
				add_port(masks, group, port_towards(sw, link));
	}
	for (uint32_t position = 0; position < LAB_SWITCH_POSITIONS; position++)
		if (memcmp(masks[position], sw->multicast[position], SMP_DATA_LEN) != 0)
			set_on_switch(head, sw, ATTR_MULTICAST_TABLE,
				      position << MULTICAST_POSITION_SHIFT, masks[position]);
	memcpy(sw->multicast, masks, sizeof(masks));
}

void lab_routes_program_multicast(struct lab_head *head)
{
	for (unsigned int i = 0; i < head->switch_count; i++)
		program_groups(head, head->switches[i]);
}
