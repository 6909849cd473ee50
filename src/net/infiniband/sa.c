/* The subnet administrator's path records and multicast member records. */
#include <ipxe/endian.h>
#include <ipxe/string.h>

#include "manager.h"

#define PATH_TRIES 6

enum {
	SA_COMPONENT_MASK = 48,
	SA_RECORD = 56,
	SA_PATH_RECORD = 0x35,
	SA_MEMBER_RECORD = 0x38,
};

enum {
	PATH_DGID = 8,
	PATH_SGID = 24,
	PATH_DLID = 40,
	PATH_FLOW_AND_HOPS = 44,
	PATH_TRAFFIC_CLASS = 48,
	PATH_COUNT = 49,
	PATH_PKEY = 50,
	PATH_SL = 53,
	PATH_MTU = 54,
	PATH_RATE = 55,
	PATH_LIFETIME = 56,
	PATH_COMPONENTS = 1 << 2 | 1 << 3 | 1 << 12 | 1 << 13, /* DGID, SGID, count, P_Key */
};

enum {
	MEMBER_MGID = 0,
	MEMBER_PORT_GID = 16,
	MEMBER_QKEY = 32,
	MEMBER_MLID = 36,
	MEMBER_MTU = 38,
	MEMBER_TRAFFIC_CLASS = 39,
	MEMBER_PKEY = 40,
	MEMBER_RATE = 42,
	MEMBER_SL_FLOW_AND_HOPS = 44,
	MEMBER_JOIN_STATE = 48,
	MEMBER_COMPONENTS = 1 << 0 | 1 << 1 | 1 << 7 | 1 << 16, /* MGID, port GID, P_Key, state */
	MEMBER_FULL = 1,
};

#define WITHOUT_SELECTOR 0x3f /* the top two bits of an MTU, a rate and a lifetime */
#define FLOW_LABEL_MASK 0xfffff

/* Too few components to create a group: we only ever join one that the administrator set up. */
static void build_member(uint8_t *mad, enum mad_method method, const struct ib_port *port,
			 const struct ib_gid *mgid, uint16_t pkey)
{
	uint8_t *record = mad + SA_RECORD;

	mad_init(mad, MAD_CLASS_ADMINISTRATION, method, SA_MEMBER_RECORD);
	store_be64(mad + SA_COMPONENT_MASK, MEMBER_COMPONENTS);
	memcpy(record + MEMBER_MGID, mgid, sizeof(*mgid));
	memcpy(record + MEMBER_PORT_GID, &port->attr.gid, sizeof(*mgid));
	store_be16(record + MEMBER_PKEY, pkey | IB_PKEY_FULL);
	record[MEMBER_JOIN_STATE] = MEMBER_FULL;
}

void ib_sa_join(struct ib_request *request, struct ib_port *port, const struct ib_gid *mgid,
		uint16_t pkey)
{
	build_member(request->mad, MAD_SET, port, mgid, pkey);
	ib_request_start(request, port, IB_TRIES_UNLIMITED);
}

void ib_sa_leave(struct ib_port *port, const struct ib_gid *mgid, uint16_t pkey)
{
	uint8_t mad[IB_MAD_BYTES];

	build_member(mad, MAD_DELETE, port, mgid, pkey);
	mad_send(port, mad, NULL);
}

void ib_sa_find_path(struct ib_request *request, struct ib_port *port, const struct ib_gid *dgid,
		     uint16_t pkey)
{
	uint8_t *record = request->mad + SA_RECORD;

	mad_init(request->mad, MAD_CLASS_ADMINISTRATION, MAD_GET, SA_PATH_RECORD);
	store_be64(request->mad + SA_COMPONENT_MASK, PATH_COMPONENTS);
	memcpy(record + PATH_DGID, dgid, sizeof(*dgid));
	memcpy(record + PATH_SGID, &port->attr.gid, sizeof(*dgid));
	record[PATH_COUNT] = 1;
	store_be16(record + PATH_PKEY, pkey | IB_PKEY_FULL);
	ib_request_start(request, port, PATH_TRIES);
}

/* `gid` is the one that we asked about, and must stand at `gid_at` in the record. */
static int check_reply(struct span reply, uint16_t attribute, const struct ib_gid *gid,
		       size_t gid_at)
{
	if (reply.len != IB_MAD_BYTES)
		return -EBADMSG;
	if (load_be16(reply.data + MAD_STATUS))
		return -ECONNREFUSED;
	if (load_be16(reply.data + MAD_ATTRIBUTE) != attribute ||
	    memcmp(reply.data + SA_RECORD + gid_at, gid, sizeof(*gid)) != 0)
		return -EBADMSG;
	return 0;
}

int ib_sa_parse_group(struct span reply, const struct ib_gid *mgid, struct ib_group *group)
{
	int rc = check_reply(reply, SA_MEMBER_RECORD, mgid, MEMBER_MGID);
	if (rc)
		return rc;

	const uint8_t *record = reply.data + SA_RECORD;
	uint32_t route = load_be32(record + MEMBER_SL_FLOW_AND_HOPS);
	*group = (struct ib_group){
		.address = { .dlid = load_be16(record + MEMBER_MLID),
			     .sl = route >> 28,
			     .rate = record[MEMBER_RATE] & WITHOUT_SELECTOR,
			     .has_grh = true,
			     .traffic_class = record[MEMBER_TRAFFIC_CLASS],
			     .hop_limit = route,
			     .flow_label = route >> 8 & FLOW_LABEL_MASK,
			     .dgid = *mgid },
		.qkey = load_be32(record + MEMBER_QKEY),
		.mtu = record[MEMBER_MTU] & WITHOUT_SELECTOR,
	};
	if (group->address.dlid < IB_LID_MULTICAST_FIRST ||
	    group->address.dlid == IB_LID_PERMISSIVE || !ib_mtu_is_valid(group->mtu))
		return -EBADMSG;
	return 0;
}

int ib_sa_parse_path(struct span reply, const struct ib_gid *dgid, struct ib_path *path)
{
	int rc = check_reply(reply, SA_PATH_RECORD, dgid, PATH_DGID);
	if (rc)
		return rc;

	const uint8_t *record = reply.data + SA_RECORD;
	uint32_t route = load_be32(record + PATH_FLOW_AND_HOPS);
	*path = (struct ib_path){
		.address = { .dlid = load_be16(record + PATH_DLID),
			     .sl = record[PATH_SL] & 0xf,
			     .rate = record[PATH_RATE] & WITHOUT_SELECTOR,
			     .has_grh = (uint8_t)route >
					0, /* a port may need one within the subnet too */
			     .traffic_class = record[PATH_TRAFFIC_CLASS],
			     .hop_limit = route,
			     .flow_label = route >> 8 & FLOW_LABEL_MASK,
			     .dgid = *dgid },
		.mtu = record[PATH_MTU] & WITHOUT_SELECTOR,
		.lifetime = record[PATH_LIFETIME] & WITHOUT_SELECTOR,
	};
	return ib_lid_is_unicast(path->address.dlid) && ib_mtu_is_valid(path->mtu) ? 0 : -EBADMSG;
}
