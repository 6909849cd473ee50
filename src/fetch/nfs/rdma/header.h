/* What precedes each RPC message on an RDMA connection (RFC 8166 section 4). */
#pragma once

#include "../xdr.h"

#define RPCRDMA_VERSION 1
#define RDMA_MSG 0

struct rpcrdma_header {
	uint32_t id, credits;
	uint32_t error; /* of an RDMA_ERROR, which has nothing else */
	/* Of the one segment of the write list, or zeros. */
	uint32_t key, written;
	uint64_t address;
};

/* False if it is malformed, or has chunks of a kind that we never offer. */
bool rpcrdma_parse_header(struct xdr_reader *from, struct rpcrdma_header *header);
