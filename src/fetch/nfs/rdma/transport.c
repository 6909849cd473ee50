/* RPC over RDMA (RFC 8166 and 8267), on which the server writes the bulk into exposed memory. */
#include <ipxe/endian.h>
#include <ipxe/memory.h>
#include <ipxe/random.h>
#include <ipxe/rdma.h>
#include <ipxe/string.h>
#include "../rpc.h"
#include "header.h"

#define SEND_BYTES KIB		/* every server takes that much */
#define RECEIVE_BYTES (5 * KIB) /* the longest symbolic link, with all headers */
#define MARK_SPACING (16 * KIB)

struct area {
	struct rdma_region region;
	uint8_t *bytes;
	size_t len;
	uint64_t mark;
};

struct direct {
	struct rpc_transport transport;
	struct rdma_connection *connection;
	struct area areas[RPC_AREAS];
	struct rpcrdma_header header; /* of the latest reply */
};

static struct direct *direct_of(struct rpc_transport *transport)
{
	return container_of(transport, struct direct, transport);
}

/*
 * The card does not tell us of RDMA Writes, so only the server's word says that they came. As a
 * check, an area gets a random mark at intervals and at its end, which the data must wipe out.
 * Gives the place of the next one after `*at`, or NULL.
 */
static uint8_t *next_mark(const struct area *area, size_t *at)
{
	if (*at == area->len || area->len < sizeof(area->mark))
		return NULL;
	*at = MIN(*at + MARK_SPACING, area->len);
	return area->bytes + *at - sizeof(area->mark);
}

static int data_is_missing(void)
{
	return error_set(-EPROTO, "The NFS server did not write the data that it claims.");
}

static int direct_expose(struct rpc_transport *transport, unsigned int index, uint8_t *bytes,
			 size_t len)
{
	struct direct *direct = direct_of(transport);
	struct area *area = &direct->areas[index];
	uint8_t *place;

	area->bytes = bytes;
	area->len = len;
	area->mark = (uint64_t)random_u32() << 32 | random_u32();
	for (size_t at = 0; (place = next_mark(area, &at));)
		store_le64(place, area->mark);
	return rdma_expose(direct->connection, bytes, len, RDMA_PEER_WRITES, &area->region);
}

static int direct_withdraw(struct rpc_transport *transport, unsigned int index)
{
	struct direct *direct = direct_of(transport);
	struct area *area = &direct->areas[index];
	const uint8_t *place;

	if (!area->region.handle)
		return 0;

	int rc = rdma_withdraw(direct->connection, &area->region);

	for (size_t at = 0; !rc && (place = next_mark(area, &at));)
		if (load_le64(place) == area->mark)
			rc = data_is_missing();
	return rc;
}

static uint64_t address_of(const struct area *area, const struct rpc_bulk *bulk)
{
	return area->region.address + (bulk->room - area->bytes);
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
		const struct area *area = &direct->areas[bulk->area];
		uint64_t address = address_of(area, bulk);

		xdr_put(&message, 1 /* a write chunk */, 1 /* segment */, area->region.key,
			bulk->len, (uint32_t)(address >> 32), (uint32_t)address);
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
	const struct area *area = &direct->areas[bulk->area];

	(void)rest;
	/* Some servers count XDR's padding. */
	if (!len || (header->key == area->region.key && header->address == address_of(area, bulk) &&
		     header->written >= len && header->written <= align_up(len, 4)))
		return 0;
	return data_is_missing();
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
		.depth = RPC_CALLS,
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
	direct->transport = (struct rpc_transport){ direct_send,      direct_receive,
						    direct_take_bulk, direct_close,
						    direct_expose,    direct_withdraw,
						    timeout_ms,	      1 };
	*transport = &direct->transport;
	return 0;
}

static const struct rpc_direct_transport rdma_transport = { direct_connect };
TABLE_ENTRY(rpc_direct_transports, rdma_transport);
