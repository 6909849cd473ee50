#include <ipxe/string.h>
#include "reply.h"

#define MOST_OPERATIONS 8 /* that nfs_reply.operations holds */
#define MOST_BITMAP_WORDS 8

void nfs_parse_handle(struct xdr_reader *from, struct nfs_file *file)
{
	uint32_t len = xdr_take(from);

	from->bad |= !len || len > NFS_HANDLE_BYTES;
	xdr_take_fixed(from, file->handle, len);
	file->handle_len = from->bad ? 0 : len;
}

static void parse_attributes(struct xdr_reader *from, struct nfs_file *file)
{
	uint32_t words = xdr_take(from), given = xdr_take(from);

	/* The values have no lengths, so one that we did not ask for would shift the others. */
	from->bad |= words - 1 >= MOST_BITMAP_WORDS || given & ~NFS_ATTRIBUTES ||
		     ~given & NFS_REQUIRED_ATTRIBUTES;
	while (!from->bad && --words)
		if (xdr_take(from))
			from->bad = true;

	struct xdr_reader values = { .rest = xdr_take_opaque(from) };

	file->type = xdr_take(&values);
	file->change = xdr_take64(&values);
	file->size = xdr_take64(&values);
	if (given & FATTR4_FILEID)
		file->id = xdr_take64(&values);
	if (given & FATTR4_MAXREAD)
		file->most_read_bytes = xdr_take64(&values);
	from->bad |= values.bad || values.rest.len;
}

/* Returns false if nothing that we need can follow. */
static bool parse_result(struct xdr_reader *from, uint32_t operation, struct nfs_reply *reply)
{
	switch (operation) {
	case OP_EXCHANGE_ID:
		xdr_take_fixed(from, reply->client_id, NFS_CLIENT_ID_BYTES);
		reply->sequence = xdr_take(from);
		return false;
	case OP_CREATE_SESSION:
		xdr_take_fixed(from, reply->session_id, NFS_SESSION_ID_BYTES);
		xdr_take_fixed(from, NULL, 16); /* sequence, flags, padding, longest request */
		reply->most_reply_bytes = xdr_take(from);
		xdr_take64(from); /* longest cached reply, most operations */
		reply->highest_slot = xdr_take(from) - 1;
		from->bad |= reply->highest_slot == UINT32_MAX;
		return false;
	case OP_SEQUENCE:
		xdr_take_fixed(from, reply->session_id, NFS_SESSION_ID_BYTES);
		reply->sequence = xdr_take(from);
		reply->slot = xdr_take(from);
		xdr_take(from); /* the highest slot that it still tolerates */
		reply->highest_slot = xdr_take(from);
		xdr_take(from); /* flags, all about callbacks and locks */
		reply->sequenced = true;
		return true;
	case OP_GETFH:
		nfs_parse_handle(from, &reply->file);
		return true;
	case OP_GETATTR:
		parse_attributes(from, &reply->file);
		return true;
	case OP_READLINK:
		reply->link = xdr_take_opaque(from);
		from->bad |= !reply->link.len || memchr(reply->link.data, 0, reply->link.len);
		return true;
	case OP_READ:
		reply->at_end = xdr_take(from);
		reply->read_bytes = xdr_take(from);
		return false;
	default:
		return true;
	}
}

bool nfs_parse_reply(struct xdr_reader *from, struct nfs_reply *reply)
{
	*reply = (struct nfs_reply){ .status = xdr_take(from) };
	xdr_take_opaque(from); /* the tag */

	uint32_t count = xdr_take(from), status = 0;

	if (count > MOST_OPERATIONS)
		return false;
	for (bool more = true; more && count; count--) {
		uint32_t operation = xdr_take(from);

		status = xdr_take(from);
		from->bad |= !status && operation - 1 >= UINT8_MAX;
		reply->operations = reply->operations << 8 | (uint8_t)operation;
		more = !status && parse_result(from, operation, reply);
	}
	/* A COMPOUND that is refused as a whole has no results. */
	return !from->bad && !count && (status == reply->status || !reply->operations);
}
