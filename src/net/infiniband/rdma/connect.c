/* Making an RDMA connection: the path, and the exchange with the peer's connection manager. */
#include <ipxe/endian.h>
#include <ipxe/ipv4_transport.h>
#include <ipxe/string.h>

#include "connection.h"

/* Annex A11 of the InfiniBand specification: services that are named by IP address and port. */
#define IP_SERVICE_TCP 0x01060000
#define IP_VERSION_4 0x40
enum {
	IP_HEADER_VERSION = 1,
	IP_HEADER_SOURCE_PORT = 2,
	IP_HEADER_SOURCE = 16,
	IP_HEADER_DESTINATION = 32,
	IP_HEADER_BYTES = 36,
};

#define STALE_TRIES 3
#define STALE_PAUSE_MS 100

_Static_assert(RDMA_REQUEST_BYTES == IB_CM_REQUEST_BYTES && RDMA_ANSWER_BYTES == IB_CM_REPLY_BYTES,
	       "sizes of private data");

static void cm_changed(struct ib_connection *cm, enum ib_cm_event event)
{
	struct rdma_connection *connection = container_of(cm, struct rdma_connection, cm);

	event_signal(&connection->changed);
	if (event == IB_CM_ESTABLISHED)
		ib_channel_refill(&connection->channel);
	else if (event == IB_CM_BROKEN && cm->remote.id)
		rdma_lose(connection, -ENETDOWN, "the card would not start its queue pair");
	else if (event == IB_CM_BROKEN)
		rdma_lose(connection, -ETIMEDOUT, "it does not answer. Check that it is up");
	else if (cm->remote.id)
		rdma_lose(connection, -ECONNRESET, "it was closed at the other end");
	else if (cm->rejection == RDMA_REJECTED_SERVICE)
		rdma_lose(connection, -ECONNREFUSED, "nothing listens there");
	else
		rdma_lose(connection, -ECONNREFUSED, "it was refused");
}

static void lookup_done(struct ib_request *request, struct span reply)
{
	struct rdma_connection *connection = container_of(request, struct rdma_connection, lookup);
	struct ib_path path;

	if (!reply.len) {
		rdma_lose(connection, -ETIMEDOUT, "the subnet manager does not answer");
	} else if (ib_sa_parse_path(reply, &connection->gid, &path)) {
		rdma_lose(connection, -EHOSTUNREACH,
			  "the subnet manager knows no path. Check that it is up, and in this "
			  "partition");
	} else {
		connection->has_asked = true;
		ib_cm_connect(&connection->cm, &path, connection->service);
	}
}

static void describe(struct rdma_connection *connection, const struct rdma_route *route,
		     const struct rdma_request *request)
{
	uint8_t *data = connection->cm.private_data;
	size_t header_bytes = request->ip_port ? IP_HEADER_BYTES : 0;

	ASSERT(header_bytes + request->private_data.len <= RDMA_REQUEST_BYTES);
	connection->service = request->service;
	if (request->ip_port) {
		connection->service = IP_SERVICE_TCP + request->ip_port;
		data[IP_HEADER_VERSION] = IP_VERSION_4;
		store_be16(data + IP_HEADER_SOURCE_PORT, ipv4_random_port());
		store_be32(data + IP_HEADER_SOURCE, route->source);
		store_be32(data + IP_HEADER_DESTINATION, route->destination);
	}
	if (request->private_data.len)
		memcpy(data + header_bytes, request->private_data.data, request->private_data.len);
	connection->gid = route->gid;
	connection->cm.qp = connection->channel.qp;
	connection->cm.changed = cm_changed;
	connection->lookup.done = lookup_done;
}

static int establish(struct rdma_connection *connection, deadline_t deadline)
{
	struct ib_port *port = connection->port;
	int index = ib_find_pkey(port, connection->pkey), rc = 0;

	if (port->attr.state != IB_PORT_ACTIVE) {
		rdma_lose(connection, -ENOLINK, "the link is down");
	} else if (index < 0) {
		rdma_lose(connection, -ENOLINK, "the port is not in its partition");
	} else {
		connection->cm.pkey_index = index;
		ib_sa_find_path(&connection->lookup, port, &connection->gid, connection->pkey);
	}
	while (!rc && !connection->cm.established)
		rc = rdma_wait(connection, deadline, "take an RDMA connection");
	if (rc == -ETIMEDOUT && !connection->has_asked) {
		lookup_done(&connection->lookup, span_of(NULL, 0));
		rc = rdma_check(connection);
	}
	if (rc == -ECONNREFUSED && connection->cm.rejection != RDMA_REJECTED_SERVICE)
		return error_set(rc, "%s refused the RDMA connection (reason %u).",
				 connection->peer_name, connection->cm.rejection);
	return rc;
}

static int try_once(const struct rdma_route *route, const struct rdma_request *request,
		    deadline_t deadline, struct rdma_answer *answer, struct rdma_connection **made)
{
	struct rdma_connection *connection;
	struct error cause;
	int rc = rdma_create(route, request, &connection);

	*answer = (struct rdma_answer){ 0 };
	if (!rc) {
		describe(connection, route, request);
		rc = establish(connection, deadline);
		answer->rejection = connection->cm.rejection;
		memcpy(answer->private_data, connection->cm.remote.private_data, RDMA_ANSWER_BYTES);
	}
	*made = rc ? NULL : connection;
	if (!rc)
		return 0;
	error_save(&cause, rc);
	rdma_close(connection);
	return error_restore(&cause);
}

/*
 * A peer may remember our QP's number from a connection whose end it missed, as in an earlier
 * boot. It refuses the request, and closes that one.
 */
int rdma_connect(const struct rdma_route *route, const struct rdma_request *request,
		 deadline_t deadline, struct rdma_answer *answer,
		 struct rdma_connection **connection)
{
	for (unsigned int tries = 1;; tries++) {
		int rc = try_once(route, request, deadline, answer, connection);

		if (answer->rejection != IB_CM_STALE_CONNECTION || tries == STALE_TRIES)
			return rc;
		rc = task_sleep_ms(STALE_PAUSE_MS);
		if (rc)
			return rc;
	}
}
