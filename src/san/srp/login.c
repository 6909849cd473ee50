/* The login, which travels in the private data of the connection manager's messages. */
#include <ipxe/endian.h>
#include <ipxe/error.h>
#include <ipxe/infiniband.h>
#include <ipxe/string.h>
#include "srp.h"

#define LOGIN_REQ 0x00
#define LOGIN_RSP 0xc0
#define LOGIN_REJ 0xc2

#define REQUEST_BYTES 64
#define AT_MESSAGE_BYTES 16 /* the longest of ours */
#define AT_FORMATS 24
#define AT_PORT_IDS 32
#define AT_CREDITS 4
#define AT_REASON 4
#define DIRECT_BUFFERS 0x0002

/* ib_srpt limits its own messages to this as well, and sense data must fit. */
#define SEND_BYTES 256
#define RECEIVE_BYTES 1024
#define DEPTH 4
#define GUID_IN_GID_TEXT 20

enum rejection {
	NO_RESOURCES = 0x10001,
	WRONG_TARGET = 0x10003,
	CHANNEL_LIMIT = 0x10006,
};

static bool is_empty(const uint8_t *id)
{
	return !load_be64(id);
}

int srp_find_route(struct srp_session *session, deadline_t deadline, struct rdma_route *route)
{
	/* Another port would be another initiator, so the first choice stays. */
	const struct ib_gid *source =
		session->scsi.was_connected ? &session->chosen.source : &session->source;
	int rc = rdma_route_to_gid(is_empty(source->bytes + SRP_ID_BYTES) ? NULL : source,
				   &session->destination, session->pkey, deadline, route);

	if (rc)
		return rc;
	session->chosen.source = route->port->attr.gid;
	session->chosen.pkey = route->pkey;
	memcpy(session->chosen.port_ids, session->port_ids, sizeof(session->port_ids));
	if (is_empty(session->port_ids[1]))
		memcpy(session->chosen.port_ids[1], session->chosen.source.bytes + SRP_ID_BYTES,
		       SRP_ID_BYTES);
	return 0;
}

static int explain_rejection(const struct srp_session *session, uint32_t reason)
{
	switch (reason) {
	case NO_RESOURCES:
		return error_set(-ECONNREFUSED,
				 "the target's port is not enabled, or is overloaded.");
	case WRONG_TARGET:
		return error_set(-ENOENT, "the target has another TARGET_EXT or IOC_GUID.");
	case CHANNEL_LIMIT: /* which is how ib_srpt says the first */
		return error_set(-EACCES,
				 "the target refuses the login: it has no ACL for the port %s, or "
				 "too many connections.",
				 ib_gid_text(&session->chosen.source).text + GUID_IN_GID_TEXT);
	default:
		return error_set(-EACCES, "the target refuses the login (SRP reason %x).", reason);
	}
}

int srp_login(struct scsi_path *path, deadline_t deadline)
{
	struct srp_session *session = container_of(path, struct srp_session, scsi);
	/* Its flags of 0 make the target drop any connection that it still has with us. */
	uint8_t login[REQUEST_BYTES] = { LOGIN_REQ };
	const struct rdma_request request = {
		.peer_name = "the target",
		.service = load_be64(session->service),
		.private_data = span_of(login, sizeof(login)),
		.depth = DEPTH,
		.send_bytes = SEND_BYTES,
		.receive_bytes = RECEIVE_BYTES,
	};
	struct rdma_answer answer;
	struct rdma_route route;
	int rc = srp_find_route(session, deadline, &route);

	if (rc)
		return rc;
	store_be32(login + AT_MESSAGE_BYTES, SEND_BYTES);
	store_be16(login + AT_FORMATS, DIRECT_BUFFERS);
	memcpy(login + AT_PORT_IDS, session->chosen.port_ids, sizeof(session->chosen.port_ids));
	rc = rdma_connect(&route, &request, deadline, &answer, &session->connection);
	if (answer.rejection == RDMA_REJECTED_SERVICE)
		return error_set(rc, "no SRP target has that SERVICE_ID there.");
	if (answer.rejection == RDMA_REJECTED_BY_PEER && answer.private_data[0] == LOGIN_REJ)
		return explain_rejection(session, load_be32(answer.private_data + AT_REASON));
	if (!rc && answer.private_data[0] != LOGIN_RSP)
		return error_set(-EPROTO, "the service with that SERVICE_ID is not SRP.");
	session->credits = (int32_t)load_be32(answer.private_data + AT_CREDITS);
	return rc;
}

/* Linux's target does not know SRP_I_LOGOUT, and its initiator too just disconnects. */
void srp_disconnect(struct san_path *path)
{
	struct srp_session *session = container_of(path, struct srp_session, scsi.san);

	rdma_close(session->connection);
	session->connection = NULL;
}
