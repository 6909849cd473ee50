/* Keeps a READ on its way in each slot of the session, and commits what has landed in order. */
#include <ipxe/error.h>
#include <ipxe/sink_window.h>
#include "session.h"

#define RING_BYTES (RPC_CALLS * NFS_READ_BYTES)

/* Positions are those of the window. A slot keeps its piece until it has all of it. */
struct reader {
	struct nfs_session *session;
	const struct nfs_file *file;
	struct sink_window window;
	uint64_t first_offset, len;
	uint64_t assigned; /* all before it has landed, or is the piece of a slot */
	uint64_t position[RPC_CALLS];
	uint32_t piece_bytes;
};

static void assign_piece(struct reader *reader, unsigned int index)
{
	const struct sink_window *window = &reader->window;
	struct rpc_bulk *bulk = &reader->session->slots[index].bulk;
	uint64_t at = reader->assigned, len = MIN(reader->len - at, reader->piece_bytes);

	len = MIN(len, window->size - at % window->size);
	if (at + len > window->committed + window->size)
		return;
	bulk->room = sink_window_at(window, at);
	bulk->len = len;
	reader->position[index] = at;
	reader->assigned += len;
}

static int send_read(struct reader *reader, unsigned int index)
{
	struct nfs_session *session = reader->session;
	uint64_t offset = reader->first_offset + reader->position[index];

	/* READ comes last, or Linux would copy the data. Its state id of all ones needs no OPEN. */
	nfs_begin(session, reader->file);
	nfs_add(session, OP_READ);
	xdr_put(&session->arguments, ~0U, ~0U, ~0U, ~0U, (uint32_t)(offset >> 32), (uint32_t)offset,
		session->slots[index].bulk.len);
	return nfs_send(session, &session->slots[index]);
}

static int fill_slots(struct reader *reader)
{
	struct nfs_session *session = reader->session;
	int rc = 0;

	for (unsigned int i = 0; !rc && i < RPC_CALLS; i++) {
		const struct nfs_slot *slot = &session->slots[i];

		if (slot->busy || session->busy_slots >= session->transport->credits)
			continue;
		if (!slot->bulk.len && i < session->usable_slots)
			assign_piece(reader, i);
		if (slot->bulk.len)
			rc = send_read(reader, i);
	}
	return rc;
}

static uint64_t first_missing(const struct reader *reader)
{
	uint64_t first = reader->assigned;

	for (unsigned int i = 0; i < RPC_CALLS; i++)
		if (reader->session->slots[i].bulk.len)
			first = MIN(first, reader->position[i]);
	return first;
}

static int take_data(struct reader *reader)
{
	struct nfs_session *session = reader->session;
	struct nfs_slot *slot;
	int rc = nfs_receive(session, &slot);

	if (rc)
		return rc == -EBUSY && !session->broken ? 0 : rc;

	uint64_t *position = &reader->position[slot->bulk.index];
	uint32_t len = session->reply.read_bytes;

	*position += len;
	slot->bulk.room += len;
	slot->bulk.len -= len;
	if (!len || (session->reply.at_end && *position < reader->len))
		return error_set(-EPIPE, "The file ended short, after %lu of %lu bytes.",
				 reader->first_offset + *position, reader->file->size);
	return 0;
}

int nfs_read(struct nfs_session *session, const struct nfs_file *file, uint64_t offset,
	     struct sink *sink)
{
	struct reader reader = {
		.session = session,
		.file = file,
		.first_offset = offset,
		.len = file->size - offset,
		.piece_bytes = MIN(MIN(session->most_read_bytes, NFS_READ_BYTES),
				   file->most_read_bytes ?: NFS_READ_BYTES),
	};
	struct sink_window *window = &reader.window;
	int rc = sink_window_open(window, sink, reader.len, RING_BYTES);

	while (!rc && window->committed < reader.len) {
		/* First, so that the server and the card are at work while we hash. */
		rc = fill_slots(&reader);
		if (rc)
			break;

		uint64_t landed = first_missing(&reader) - window->committed;

		rc = landed ? sink_window_commit(window, landed) : take_data(&reader);
	}
	rc = nfs_session_settle(session, rc);
	sink_window_close(window);
	return rc;
}
