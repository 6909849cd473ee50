#include <stdlib.h>
#include <string.h>
#include <ipxe/error.h>
#include <ipxe/memory.h>
#include <ipxe/tcp.h>
#include "scripted_peer.h"

#define TCP_PIECE_BYTES 29 /* so that every part of a PDU arrives split */

struct scripted_peer peer;

int scripted_open(const struct san_transport *transport, const char *uri, struct san_path **path)
{
	peer = (struct scripted_peer){ 0 };
	*path = mem_alloc(transport->path_bytes);
	(*path)->transport = transport;
	return transport->parse(*path, uri);
}

void scripted_close(struct san_path *path)
{
	path->transport->disconnect(path);
	if (path->transport->release)
		path->transport->release(path);
	mem_free(path->name);
	mem_free(path);
	ASSERT(!peer.open_connections && !peer.exposed);
}

void scripted_visit(const struct san_transport *transport, const char *uri, struct span script)
{
	deadline_t deadline = deadline_in_ms(15000);
	struct san_medium medium = { 0 };
	struct san_path *path;
	int rc = scripted_open(transport, uri, &path);

	ASSERT(!rc);
	peer.script = script;
	if (!transport->connect(path, &medium, deadline)) {
		uint8_t *sectors = malloc(2UL * medium.sector_bytes);

		if (!transport->read(path, 0, 2, sectors, deadline) &&
		    !transport->write(path, medium.sectors - 2, 2, sectors, deadline))
			transport->flush(path, deadline);
		free(sectors);
	}
	scripted_close(path);
}

static int record(struct span bytes)
{
	size_t len = MIN(bytes.len, sizeof(peer.sent) - peer.sent_len);

	memcpy(peer.sent + peer.sent_len, bytes.data, len);
	peer.sent_len += len;
	return 0;
}

static int silence(void)
{
	return error_set(-ETIMEDOUT, "The script is over.");
}

static bool take_piece(struct span *piece)
{
	uint8_t len;

	return span_take_u8(&peer.script, &len) && span_take(&peer.script, len, piece);
}

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names. */

int __wrap_tcp_connect(struct tcp **connection, ipv4_t to, uint16_t port, deadline_t deadline)
{
	(void)deadline;
	peer.address = to;
	peer.port = port;
	peer.open_connections++;
	*connection = (struct tcp *)&peer;
	return 0;
}

void __wrap_tcp_close(struct tcp *tcp)
{
	peer.open_connections -= !!tcp;
}

int __wrap_tcp_send(struct tcp *tcp, struct span bytes, deadline_t deadline)
{
	(void)tcp, (void)deadline;
	return record(bytes);
}

int __wrap_tcp_receive(struct tcp *tcp, void *buffer, size_t size, size_t *len, deadline_t deadline)
{
	(void)tcp, (void)deadline;
	memset(buffer, 0xee, size); /* as the real one may */
	*len = MIN(MIN(size, peer.script.len), TCP_PIECE_BYTES);
	span_take_bytes(&peer.script, buffer, *len);
	return *len || peer.hangs_up ? 0 : silence();
}

int __wrap_rdma_route_to_gid(const struct ib_gid *source, const struct ib_gid *gid, uint16_t pkey,
			     deadline_t deadline, struct rdma_route *route)
{
	static const struct ib_gid first = { { 0xfe, 0x80, [8] = 1, 2, 3, 4, 5, 6, 7, 8 } };
	static struct ib_port port;

	(void)deadline;
	port.attr.gid = source ? *source : first;
	*route = (struct rdma_route){ .port = &port, .gid = *gid, .pkey = pkey ?: 0xffff };
	return 0;
}

int __wrap_rdma_connect(const struct rdma_route *route, const struct rdma_request *request,
			deadline_t deadline, struct rdma_answer *answer,
			struct rdma_connection **connection)
{
	struct span piece;
	uint8_t rejection;

	(void)deadline;
	*answer = (struct rdma_answer){ 0 };
	peer.pkey = route->pkey;
	peer.service = request->service;
	record(request->private_data);
	if (!take_piece(&piece) || !span_take_u8(&piece, &rejection))
		return silence();
	answer->rejection = rejection;
	span_take_bytes(&piece, answer->private_data, MIN(piece.len, RDMA_ANSWER_BYTES));
	if (rejection)
		return error_set(-ECONNREFUSED, "Rejected.");
	peer.open_connections++;
	*connection = (struct rdma_connection *)&peer;
	return 0;
}

void __wrap_rdma_close(struct rdma_connection *connection)
{
	peer.open_connections -= !!connection;
}

int __wrap_rdma_send(struct rdma_connection *connection, struct span message, deadline_t deadline)
{
	(void)connection, (void)deadline;
	return record(message);
}

int __wrap_rdma_receive(struct rdma_connection *connection, struct span *message,
			deadline_t deadline)
{
	(void)connection, (void)deadline;
	while (take_piece(message)) {
		if (!message->len || message->data[0] != SCRIPTED_RDMA_WRITE)
			return 0;
		if (peer.exposed && peer.right == RDMA_PEER_WRITES)
			memcpy(peer.exposed, message->data + 1,
			       MIN(message->len - 1, peer.exposed_len));
	}
	return silence();
}

int __wrap_rdma_expose(struct rdma_connection *connection, void *bytes, size_t len,
		       enum rdma_right right, struct rdma_region *region)
{
	(void)connection;
	ASSERT(len && !peer.exposed);
	peer.exposed = bytes;
	peer.exposed_len = len;
	peer.right = right;
	*region = (struct rdma_region){ .address = SCRIPTED_ADDRESS, .key = SCRIPTED_KEY };
	return 0;
}

int __wrap_rdma_withdraw(struct rdma_connection *connection, struct rdma_region *region)
{
	(void)connection;
	ASSERT(peer.exposed && region->key == SCRIPTED_KEY);
	peer.exposed = NULL;
	return 0;
}

/* NOLINTEND(bugprone-reserved-identifier) */
