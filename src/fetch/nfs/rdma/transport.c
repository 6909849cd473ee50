/* RPC over RDMA (RFC 8166 and 8267). The server may write the room of each call, until its reply.
 */
#include <ipxe/endian.h>
#include <ipxe/memory.h>
#include <ipxe/random.h>
#include <ipxe/rdma.h>
#include <ipxe/string.h>
#include "../rpc.h"
#include "header.h"

#define SEND_BYTES KIB		/* every server takes that much */
#define RECEIVE_BYTES (4 * KIB) /* for long symbolic links; Linux sends no more */
#define MARK_SPACING (16 * KIB)

struct exposure {
	struct rdma_region region;
	uint64_t mark;
};

struct direct {
	struct rpc_transport transport;
	struct rdma_connection *connection;
	struct exposure exposures[RPC_CALLS];
	struct rpcrdma_header header; /* of the latest reply */
};

static struct direct *direct_of(struct rpc_transport *transport)
{
	return container_of(transport, struct direct, transport);
}

/*
 * The card does not tell us of RDMA Writes, so only the server's word says that they came. As a
 * check, the room gets a random mark at intervals and at its end, which the data must wipe out.
 */
static size_t next_mark(size_t at, size_t len)
{
	size_t last = len - sizeof(uint64_t);

	return at == last ? len : MIN(at + MARK_SPACING, last);
}

static void put_marks(const struct rpc_bulk *bulk, uint64_t mark)
{
	for (size_t at = 0; at + sizeof(mark) <= bulk->len; at = next_mark(at, bulk->len))
		store_le64(bulk->room + at, mark);
}

static bool a_mark_is_left(const struct rpc_bulk *bulk, uint64_t mark, size_t written)
{
	for (size_t at = 0; at + sizeof(mark) <= written; at = next_mark(at, bulk->len))
		if (load_le64(bulk->room + at) == mark)
			return true;
	return false;
}

static int direct_send(struct rpc_transport *transport, struct span call,
		       const struct rpc_bulk *bulk)
{
	struct direct *direct = direct_of(transport);
	struct xdr_message message;

	message.len = 0;
	xdr_put(&message, load_be32(call.data), RPCRDMA_VERSION, RPC_CALLS, RDMA_MSG,
		0 /* no read list */);
	if (bulk->len) {
		struct exposure *exposure = &direct->exposures[bulk->index];
		struct rdma_region *region = &exposure->region;

		exposure->mark = (uint64_t)random_u32() << 32 | random_u32();
		put_marks(bulk, exposure->mark);

		int rc = rdma_expose(direct->connection, bulk->room, bulk->len, RDMA_PEER_WRITES,
				     region);

		if (rc)
			return rc;
		xdr_put(&message, 1 /* a write chunk */, 1 /* segment */, region->key, bulk->len,
			(uint32_t)(region->address >> 32), (uint32_t)region->address);
	}
	xdr_put(&message, 0 /* end of the write list */, 0 /* no reply chunk */);
	xdr_put_fixed(&message, call.data, call.len);
	return rdma_send(direct->connection, span_of(message.bytes, message.len),
			 deadline_in_ms(transport->timeout_ms));
}

static int direct_receive(struct rpc_transport *transport, struct span *reply)
{
	struct direct *direct = direct_of(transport);
	struct xdr_reader from = { 0 };
	int rc =
		rdma_receive(direct->connection, &from.rest, deadline_in_ms(transport->timeout_ms));

	if (rc)
		return rc;
	if (!rpcrdma_parse_header(&from, &direct->header))
		return rpc_malformed();
	if (direct->header.error)
		return error_set(-EPROTO, "The NFS server gave RDMA error %u.",
				 direct->header.error);
	transport->credits = direct->header.credits ?: 1;
	*reply = from.rest;
	return 0;
}

static int direct_take_bulk(struct rpc_transport *transport, const struct rpc_bulk *bulk,
			    struct span rest, uint32_t len)
{
	struct direct *direct = direct_of(transport);
	const struct rpcrdma_header *header = &direct->header;
	struct exposure *exposure = &direct->exposures[bulk->index];
	/* Some servers count XDR's padding. */
	bool as_claimed = header->key == exposure->region.key &&
			  header->address == exposure->region.address && header->written >= len &&
			  header->written <= align_up(len, 4);
	int rc = rdma_withdraw(direct->connection, &exposure->region);

	(void)rest;
	if (rc || !len || (as_claimed && !a_mark_is_left(bulk, exposure->mark, len)))
		return rc;
	return error_set(-EPROTO, "The NFS server did not write the data that it claims.");
}

static void direct_close(struct rpc_transport *transport)
{
	rdma_close(direct_of(transport)->connection);
	mem_free(direct_of(transport));
}

static int direct_connect(ipv4_t server, uint16_t port, uint32_t timeout_ms,
			  struct rpc_transport **transport)
{
	/* RFC 8797: its identifier, version 1, no remote invalidation, and both sizes. */
	static const uint8_t limits[] = {
		0xf6, 0xab, 0x0e, 0x18, 1, 0, SEND_BYTES / KIB - 1, RECEIVE_BYTES / KIB - 1
	};
	struct short_text name = ipv4_text(server);
	struct rdma_request request = {
		.peer_name = name.text,
		.ip_port = port,
		.private_data = { limits, sizeof(limits) },
		.depth = 2 * RPC_CALLS, /* a reply that we still hold takes one */
		.send_bytes = SEND_BYTES,
		.receive_bytes = RECEIVE_BYTES,
	};
	deadline_t deadline = deadline_in_ms(timeout_ms);
	struct direct *direct = mem_alloc(sizeof(*direct));
	struct rdma_answer answer = { 0 };
	struct rdma_route route;

	if (!direct)
		return -ENOMEM;

	int rc = rdma_route_to_ipv4(server, deadline, &route)
			 ?: rdma_connect(&route, &request, deadline, &answer, &direct->connection);

	if (rc) {
		mem_free(direct);
		return answer.rejection == RDMA_REJECTED_SERVICE
			       ? error_set(rc, "%s offers no RDMA on port %u.", name.text, port)
			       : rc;
	}
	/* Until its first reply, a server is known to take only one call. */
	direct->transport = (struct rpc_transport){ direct_send,  direct_receive, direct_take_bulk,
						    direct_close, timeout_ms,	  1 };
	*transport = &direct->transport;
	return 0;
}

static const struct rpc_direct_transport rdma_transport = { direct_connect };
TABLE_ENTRY(rpc_direct_transports, rdma_transport);
