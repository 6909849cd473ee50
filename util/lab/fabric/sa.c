/* The embedded subnet administrator: path records and multicast membership. */
#include "fabric/sa.h"

#include <string.h>

#include "fabric/head.h"
#include "wire/bytes.h"

/* Under sa-limit, this much work may wait before requests are shed. */
#define LONGEST_BACKLOG_NS (100 * LAB_NS_PER_MS)

struct request {
	struct lab_head *head;
	struct lab_sm_link *from;
	uint64_t mask;
	uint8_t *record; /* becomes the answer */
	bool is_new;	 /* a repeat is served, but not counted */
	bool needs_grh;	 /* a hop limit above 0 then tells it to use one on each path */
};

static bool has_all(const struct request *request, uint64_t components)
{
	return (request->mask & components) == components;
}

void lab_sa_init(struct lab_head *head)
{
	const struct lab_fabric_config *config = &head->world->config;
	unsigned int mtu_code = 1;

	while (lab_mtu_bytes(mtu_code) < config->mtu)
		mtu_code++;
	for (unsigned int i = 0; i < config->partition_count; i++) {
		uint16_t pkey = config->partitions[i].pkey | LAB_PKEY_FULL;
		uint8_t *record = head->groups[i].record;

		head->groups[i].exists = head->groups[i].is_broadcast = true;
		lab_put32(record + MEMBER_MGID, 0xff12401b); /* RFC 4391, section 4 */
		lab_put16(record + MEMBER_MGID + 4, pkey);
		lab_put32(record + MEMBER_MGID + 12, 0xffffffff);
		lab_put32(record + MEMBER_QKEY, config->qkey);
		lab_put16(record + MEMBER_MLID, LAB_LID_MULTICAST + i);
		record[MEMBER_MTU] = SELECT_EXACTLY | mtu_code;
		lab_put16(record + MEMBER_PKEY, pkey);
		record[MEMBER_RATE] = SELECT_EXACTLY | lab_speed_rate_code(config->group_speed);
		record[MEMBER_LIFETIME] = SELECT_EXACTLY | PACKET_LIFETIME;
		record[MEMBER_SCOPE_STATE] = SCOPE_LINK_LOCAL << 4;
	}
}

/* A group that a join made ends with its last member. */
static void members_changed(struct lab_head *head)
{
	for (unsigned int i = 0; i < LAB_SM_GROUPS; i++) {
		const struct lab_sm_link *link = NULL;

		if (!head->groups[i].exists || head->groups[i].is_broadcast ||
		    head->groups[i].head_sends)
			continue;
		while ((link = lab_sm_next_link(head, link)) && !link->joined[i])
			;
		head->groups[i].exists = link;
	}
	lab_routes_program_multicast(head);
}

void lab_sa_forget(struct lab_head *head, struct lab_sm_link *link)
{
	struct lab_sm_link *each = NULL;

	while ((each = lab_sm_next_link(head, each)))
		if (!link || each == link)
			memset(each->joined, 0, sizeof(each->joined));
	for (unsigned int i = 0; !link && i < LAB_SM_GROUPS; i++)
		head->groups[i].head_sends = false;
	members_changed(head);
}

struct path_end {
	uint64_t guid;
	uint16_t lid;
	uint8_t mtu_code;
	enum lab_speed speed;
	bool is_head;
};

static enum lab_speed speed_of(const struct lab_sm_link *link)
{
	const uint8_t *info = link->peer_info;
	bool extended = lab_get32(info + PORT_CAPABILITIES) & PORT_CAN_EXTENDED_SPEEDS;

	return lab_speed_fastest(info[PORT_SPEED_ENABLED] >> 4,
				 extended ? info[PORT_EXTENDED_SPEED_SPEEDS] >> 4 : 0);
}

static bool find_end(const struct lab_head *head, const uint8_t *gid, const uint8_t *lid,
		     struct path_end *end)
{
	const struct lab_sm_link *link =
		gid ? lab_sm_find_gid(head, gid) : lab_sm_find_lid(head, lab_get16(lid));

	if (link) {
		*end = (struct path_end){ link->peer_guid, link->lid, link->mtu_code,
					  speed_of(link), false };
		return true;
	}
	*end = (struct path_end){ LAB_HEAD_GUID, LAB_HEAD_LID, MTU_CODE_4096, LAB_SPEED_NDR, true };
	return gid ? lab_get64(gid) == LAB_SUBNET_PREFIX && lab_get64(gid + 8) == LAB_HEAD_GUID
		   : lab_get16(lid) == LAB_HEAD_LID;
}

static void put_gid(uint8_t *gid, uint64_t guid)
{
	lab_put64(gid, LAB_SUBNET_PREFIX);
	lab_put64(gid + 8, guid);
}

static uint16_t get_path(const struct request *request)
{
	struct lab_head *head = request->head;
	uint8_t *record = request->record;
	uint16_t pkey =
		has_all(request, PATH_HAS_PKEY) ? lab_get16(record + PATH_PKEY) : LAB_PKEY_DEFAULT;
	uint16_t node_pkey = lab_head_node_pkey(head, pkey);
	struct path_end from, to;

	if (!(request->mask & (PATH_HAS_SGID | PATH_HAS_SLID)) ||
	    !(request->mask & (PATH_HAS_DGID | PATH_HAS_DLID)))
		return SA_TOO_FEW_COMPONENTS;
	if (!find_end(head, has_all(request, PATH_HAS_SGID) ? record + PATH_SGID : NULL,
		      record + PATH_SLID, &from) ||
	    !find_end(head, has_all(request, PATH_HAS_DGID) ? record + PATH_DGID : NULL,
		      record + PATH_DLID, &to))
		return SA_NO_RECORDS;
	if (lab_world_has_fault(head->world, LAB_FAULT_NO_PATH) ||
	    !lab_pkeys_match(node_pkey,
			     from.is_head || to.is_head ? pkey | LAB_PKEY_FULL : node_pkey))
		return SA_NO_RECORDS;
	memset(record + PATH_DGID, 0, PATH_LEN - PATH_DGID);
	put_gid(record + PATH_DGID, to.guid);
	put_gid(record + PATH_SGID, from.guid);
	lab_put16(record + PATH_DLID, to.lid);
	lab_put16(record + PATH_SLID, from.lid);
	record[PATH_REVERSIBLE] = 0x80;
	lab_put16(record + PATH_PKEY, has_all(request, PATH_HAS_PKEY) ? pkey : node_pkey);
	record[PATH_MTU] =
		SELECT_EXACTLY | (from.mtu_code < to.mtu_code ? from.mtu_code : to.mtu_code);
	record[PATH_RATE] =
		SELECT_EXACTLY | lab_speed_rate_code(from.speed < to.speed ? from.speed : to.speed);
	record[PATH_HOP_LIMIT] = request->needs_grh;
	record[PATH_LIFETIME] = SELECT_EXACTLY | PACKET_LIFETIME;
	head->world->stats.sa_paths += request->is_new;
	return 0;
}

static struct lab_group *find_group(struct lab_head *head, const uint8_t *mgid)
{
	for (struct lab_group *group = head->groups; group < head->groups + LAB_SM_GROUPS;
	     group++) {
		unsigned int pkey = lab_get16(group->record + MEMBER_PKEY);

		if (!group->exists || memcmp(group->record + MEMBER_MGID, mgid, LAB_GID_LEN) != 0)
			continue;
		if (!lab_faults_apply_to(&head->world->faults, LAB_FAULT_NO_GROUP, pkey) &&
		    !lab_faults_apply_to(&head->world->faults, LAB_FAULT_NO_GROUP,
					 pkey & ~LAB_PKEY_FULL))
			return group;
	}
	return NULL;
}

/* Fills a free entry, which exists only once it has a member. Returns NULL if there is none. */
static struct lab_group *prepare_group(struct lab_head *head, const uint8_t *wanted)
{
	struct lab_group *group = head->groups;

	while (group->exists)
		if (++group == head->groups + LAB_SM_GROUPS)
			return NULL;
	memcpy(group->record, wanted, LAB_MCMEMBER_LEN);
	lab_put16(group->record + MEMBER_MLID, LAB_LID_MULTICAST + (group - head->groups));
	group->record[MEMBER_MTU] = head->groups[0].record[MEMBER_MTU];
	group->record[MEMBER_RATE] = head->groups[0].record[MEMBER_RATE];
	group->record[MEMBER_LIFETIME] = SELECT_EXACTLY | PACKET_LIFETIME;
	group->record[MEMBER_SCOPE_STATE] = (wanted[MEMBER_MGID + 1] & 0xf) << 4;
	return group;
}

const uint8_t *lab_sa_join_to_send(struct lab_head *head, const uint8_t *mgid)
{
	struct lab_group *group = find_group(head, mgid);
	uint8_t wanted[LAB_MCMEMBER_LEN];

	if (group && group->head_sends)
		return group->record;
	if (!head->sm_running || lab_world_has_fault(head->world, LAB_FAULT_NO_GROUP))
		return NULL;
	memcpy(wanted, head->groups[0].record, sizeof(wanted));
	memcpy(wanted + MEMBER_MGID, mgid, LAB_GID_LEN);
	if (!group)
		group = prepare_group(head, wanted);
	if (!group)
		return NULL;
	group->exists = group->head_sends = true;
	members_changed(head);
	return group->record;
}

static uint16_t create_group(const struct request *request, struct lab_group **created)
{
	const uint8_t *wanted = request->record;

	if (!has_all(request, MEMBER_HAS_QKEY | MEMBER_HAS_PKEY | MEMBER_HAS_SL |
				      MEMBER_HAS_FLOW_LABEL | MEMBER_HAS_TRAFFIC_CLASS))
		return SA_TOO_FEW_COMPONENTS;
	if (wanted[MEMBER_MGID] != 0xff || !(wanted[MEMBER_SCOPE_STATE] & JOIN_FULL_MEMBER))
		return SA_INVALID;
	*created = prepare_group(request->head, wanted);
	return *created ? 0 : SA_NO_RESOURCES;
}

static bool is_selected(uint8_t wanted, unsigned int actual)
{
	unsigned int value = wanted & ~SELECT_MASK;

	switch (wanted & SELECT_MASK) {
	case SELECT_ABOVE:
		return actual > value;
	case SELECT_BELOW:
		return actual < value;
	case SELECT_EXACTLY:
		return actual == value;
	default:
		return true;
	}
}

static bool may_join(const struct request *request, const struct lab_group *group)
{
	const uint8_t *wanted = request->record;
	unsigned int mtu_code = group->record[MEMBER_MTU] & ~SELECT_MASK;
	uint16_t pkey = lab_get16(group->record + MEMBER_PKEY);

	if (!group->is_broadcast &&
	    lab_world_has_fault(request->head->world, LAB_FAULT_MULTICAST_REFUSED))
		return false;
	if (has_all(request, MEMBER_HAS_QKEY) &&
	    lab_get32(wanted + MEMBER_QKEY) != lab_get32(group->record + MEMBER_QKEY))
		return false;
	if (has_all(request, MEMBER_HAS_PKEY) &&
	    (lab_get16(wanted + MEMBER_PKEY) ^ pkey) & ~LAB_PKEY_FULL)
		return false;
	if (has_all(request, MEMBER_HAS_MTU_SELECTOR | MEMBER_HAS_MTU) &&
	    !is_selected(wanted[MEMBER_MTU], mtu_code))
		return false;
	return lab_head_node_pkey(request->head, pkey) && request->from->mtu_code >= mtu_code &&
	       speed_of(request->from) >= request->head->world->config.group_speed;
}

static void describe_member(const struct request *request, const struct lab_group *group,
			    unsigned int state)
{
	memcpy(request->record, group->record, LAB_MCMEMBER_LEN);
	put_gid(request->record + MEMBER_PORT_GID, request->from->peer_guid);
	request->record[MEMBER_SCOPE_STATE] |= state;
}

static uint16_t change_membership(const struct request *request, bool joins)
{
	struct lab_head *head = request->head;
	struct lab_group *group = find_group(head, request->record + MEMBER_MGID);
	unsigned int state = request->record[MEMBER_SCOPE_STATE] & 0xf;
	uint8_t *joined;

	if (!has_all(request, MEMBER_HAS_MGID | MEMBER_HAS_PORT_GID | MEMBER_HAS_STATE))
		return SA_TOO_FEW_COMPONENTS;
	if (lab_sm_find_gid(head, request->record + MEMBER_PORT_GID) != request->from)
		return SA_INVALID_GID;
	if (!state || (joins ? lab_world_has_fault(head->world, LAB_FAULT_JOIN_REFUSED) : !group))
		return SA_INVALID;
	if (!group) {
		uint16_t status = create_group(request, &group);

		if (status)
			return status;
	}
	joined = &request->from->joined[group - head->groups];
	if (joins ? !may_join(request, group) : !(*joined & state))
		return SA_INVALID;
	group->exists = true;
	*joined = joins ? *joined | state : *joined & ~state;
	describe_member(request, group, joins ? *joined : state);
	members_changed(head);
	head->world->stats.sa_joins += request->is_new && joins;
	head->world->stats.sa_leaves += request->is_new && !joins;
	return 0;
}

static uint16_t get_group(const struct request *request)
{
	const struct lab_group *group = find_group(request->head, request->record + MEMBER_MGID);

	if (!has_all(request, MEMBER_HAS_MGID))
		return SA_TOO_FEW_COMPONENTS;
	if (!group || !lab_head_node_pkey(request->head, lab_get16(group->record + MEMBER_PKEY)))
		return SA_NO_RECORDS;
	memcpy(request->record, group->record, LAB_MCMEMBER_LEN);
	memset(request->record + MEMBER_PORT_GID, 0, LAB_GID_LEN);
	return 0;
}

static uint16_t get_class_port_info(uint8_t *record)
{
	memset(record, 0, LAB_MAD_LEN - SA_DATA);
	record[0] = 1;
	record[1] = SA_CLASS_VERSION;
	record[7] = PACKET_LIFETIME; /* the response time */
	return 0;
}

static uint16_t serve(struct lab_head *head, struct lab_sm_link *from, uint8_t *mad, bool needs_grh)
{
	struct request request = { head,
				   from,
				   lab_get64(mad + SA_COMPONENT_MASK),
				   mad + SA_DATA,
				   lab_get64(mad + MAD_TID) != from->served_tid,
				   needs_grh };
	unsigned int method = mad[MAD_METHOD], attribute = lab_get16(mad + MAD_ATTRIBUTE);

	if (mad[MAD_BASE_VERSION] != 1 || mad[MAD_CLASS_VERSION] != SA_CLASS_VERSION)
		return STATUS_BAD_VERSION;
	if (lab_faults_strike(&head->world->faults, LAB_FAULT_SA_BUSY))
		return STATUS_BUSY;
	if (method != METHOD_GET && method != METHOD_SET && method != METHOD_DELETE)
		return STATUS_BAD_METHOD;
	if (attribute == ATTR_MCMEMBER_RECORD)
		return method == METHOD_GET ? get_group(&request)
					    : change_membership(&request, method == METHOD_SET);
	if (method == METHOD_GET && attribute == ATTR_PATH_RECORD)
		return get_path(&request);
	if (method == METHOD_GET && attribute == ATTR_CLASS_PORT_INFO)
		return get_class_port_info(request.record);
	return STATUS_BAD_ATTRIBUTE;
}

static bool is_shed(struct lab_head *head)
{
	struct lab_world *world = head->world;
	double per_second = world->faults.level[LAB_FAULT_SA_LIMIT];

	if (lab_world_has_fault(world, LAB_FAULT_SA_SILENT))
		return true;
	if (per_second == 0)
		return false;
	if (head->sa_free_ns < world->now_ns)
		head->sa_free_ns = world->now_ns;
	if (head->sa_free_ns >= world->now_ns + LONGEST_BACKLOG_NS)
		return true;
	head->sa_free_ns += (uint64_t)(1e9 / per_second);
	return false;
}

void lab_sa_receive(struct lab_head *head, const struct lab_packet *packet)
{
	struct lab_sm_link *from = lab_sm_find_lid(head, packet->slid);
	uint8_t mad[LAB_MAD_LEN];
	struct lab_packet answer = { .sl = packet->sl,
				     .slid = head->sm_lid,
				     .dlid = packet->slid,
				     .has_grh = packet->has_grh,
				     .opcode = LAB_OP_UD_SEND,
				     .pkey = packet->pkey | LAB_PKEY_FULL,
				     .dest_qpn = packet->src_qpn,
				     .src_qpn = 1,
				     .qkey = LAB_QKEY_GSI,
				     .payload = mad,
				     .payload_len = sizeof(mad) };
	uint16_t status;

	memcpy(mad, packet->payload, sizeof(mad));
	if (!from || packet->dlid != head->sm_lid || packet->qkey != LAB_QKEY_GSI ||
	    !lab_head_node_pkey(head, packet->pkey) || mad[MAD_CLASS] != CLASS_SA ||
	    mad[MAD_METHOD] & METHOD_RESPONSE)
		return;
	if (is_shed(head)) {
		head->world->stats.sa_shed++;
		return;
	}
	memcpy(answer.grh.dgid, packet->grh.sgid, LAB_GID_LEN);
	put_gid(answer.grh.sgid, LAB_HEAD_GUID);
	status =
		serve(head, from, mad,
		      packet->has_grh && lab_get64(packet->grh.dgid + 8) == LAB_ADMINISTRATOR_GUID);
	head->world->stats.sa_refused += status != 0;
	if (!status)
		from->served_tid = lab_get64(mad + MAD_TID);
	lab_put16(mad + MAD_STATUS, status);
	mad[MAD_METHOD] = mad[MAD_METHOD] == METHOD_SET ? METHOD_GET_RESPONSE
							: mad[MAD_METHOD] | METHOD_RESPONSE;
	lab_head_send(head, &answer);
}
