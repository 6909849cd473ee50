#include "header.h"

#define RDMA_ERROR 4

bool rpcrdma_parse_header(struct xdr_reader *from, struct rpcrdma_header *header)
{
	*header = (struct rpcrdma_header){ .id = xdr_take(from) };

	uint32_t version = xdr_take(from);

	header->credits = xdr_take(from);

	uint32_t kind = xdr_take(from);

	if (kind == RDMA_ERROR) {
		header->error = xdr_take(from);
		return header->error;
	}
	if (version != RPCRDMA_VERSION || kind != RDMA_MSG || xdr_take(from) /* a read list */)
		return false;
	if (xdr_take(from)) {
		uint32_t segments = xdr_take(from);

		if (segments) {
			header->key = xdr_take(from);
			header->written = xdr_take(from);
			header->address = xdr_take64(from);
		}
		if (segments > 1 || xdr_take(from) /* a second chunk */)
			return false;
	}
	return !xdr_take(from) /* a reply chunk */ && !from->bad;
}
