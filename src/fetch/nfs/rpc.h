/* Remote procedure calls (RFC 5531), and the connections that carry them. For tasks. */
#pragma once

#include <ipxe/ipv4.h>
#include <ipxe/table.h>
#include "xdr.h"

#define RPC_CALLS 8 /* that may be on their way at once */
#define RPC_AREAS 2 /* that may be exposed at once */

/* Where the bulk of a reply belongs, such as the data of a READ. */
struct rpc_bulk {
	unsigned int area; /* in which the room lies, if the transport has `expose` */
	uint8_t *room;
	uint32_t len; /* 0: the reply has none */
};

struct rpc_transport {
	int (*send)(struct rpc_transport *transport, struct span call, const struct rpc_bulk *bulk);
	/* The next reply up to its bulk, at least. It is good until the transport's next call. */
	int (*receive)(struct rpc_transport *transport, struct span *reply);
	/*
	 * Follows `receive` for each call with a bulk. `rest` is what the reply has from its bulk
	 * on, and `len`, which is bulk->len at most, is how many bytes the reply claims to bring.
	 */
	int (*take_bulk)(struct rpc_transport *transport, const struct rpc_bulk *bulk,
			 struct span rest, uint32_t len);
	void (*close)(
		struct rpc_transport *transport); /* withdraws all, frees it, and does not wait */

	/* NULL unless the server writes the bulk itself. Until withdrawn, the bytes are not ours.
	 */
	int (*expose)(struct rpc_transport *transport, unsigned int area, uint8_t *bytes,
		      size_t len);
	/* Fails if it can tell that the area is not written all through. It need not be exposed. */
	int (*withdraw)(struct rpc_transport *transport, unsigned int area);

	uint32_t timeout_ms; /* for each of these calls; the owner may change it */
	uint32_t credits;    /* how many calls the server takes at once */
};

int rpc_tcp_connect(ipv4_t server, uint16_t port, uint32_t timeout_ms,
		    struct rpc_transport **transport);

/* A transport on which the server writes the bulk into its room. */
struct rpc_direct_transport {
	int (*connect)(ipv4_t server, uint16_t port, uint32_t timeout_ms,
		       struct rpc_transport **transport);
};
TABLE_DECLARE(rpc_direct_transports, const struct rpc_direct_transport);

/* Empties `call`, and writes all that precedes the arguments. Returns the transaction's id. */
uint32_t rpc_start_call(struct xdr_message *call, uint32_t program, uint32_t version,
			uint32_t procedure);
/* Takes all that precedes the results. */
int rpc_parse_reply(struct xdr_reader *reply, uint32_t *id);

/* Each stores a sentence, and gives its code. */
int rpc_malformed(void);
int rpc_wrong_version(void);
