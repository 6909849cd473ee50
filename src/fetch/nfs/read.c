/* Keeps a READ on its way in each slot of the session, and commits what has landed in order. */
#include <ipxe/sink_window.h>
#include <ipxe/task.h>
#include "session.h"

#define SLICE_BYTES (128 * KIB)

/*
 * Positions are those of the window. A slot keeps its piece until it has all of it. An area is the
 * row of pieces that is exposed in one go, since that costs a card as long as a piece takes to
 * come.
 */
struct reader {
	struct nfs_session *session;
	const struct nfs_file *file;
	struct sink_window window;
	uint64_t first_offset, len;
	uint64_t assigned; /* all before it has landed, or is the piece of a slot */
	uint64_t secured;  /* all before it has landed, and the server cannot reach it */
	uint64_t position[RPC_CALLS];
	uint32_t piece_bytes, area_bytes;
};

static unsigned int area_at(const struct reader *reader, uint64_t at)
{
	return at / reader->area_bytes % RPC_AREAS;
}

static int assign_piece(struct reader *reader, unsigned int index)
{
	struct rpc_transport *transport = reader->session->transport;
	struct rpc_bulk *bulk = &reader->session->slots[index].bulk;
	uint64_t at = reader->assigned, rest = reader->len - at;

	if (!rest ||
	    at / reader->area_bytes >= reader->window.committed / reader->area_bytes + RPC_AREAS)
		return 0;
	*bulk = (struct rpc_bulk){ area_at(reader, at), sink_window_at(&reader->window, at),
				   MIN(rest, reader->piece_bytes) };
	reader->position[index] = at;
	reader->assigned += bulk->len;
	if (!transport->expose || at % reader->area_bytes)
		return 0;

	int rc =
		transport->expose(transport, bulk->area, bulk->room, MIN(rest, reader->area_bytes));

	reader->session->exposure_failed = rc != 0;
	return rc;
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
			rc = assign_piece(reader, i);
		if (!rc && slot->bulk.len)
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

static int secure_what_has_landed(struct reader *reader)
{
	struct rpc_transport *transport = reader->session->transport;
	uint64_t landed = first_missing(reader);

	if (!transport->withdraw)
		reader->secured = landed;
	while (reader->secured < landed) {
		uint64_t end = MIN(reader->secured + reader->area_bytes, reader->len);

		if (end > landed)
			break;

		int rc = transport->withdraw(transport, area_at(reader, reader->secured));

		reader->session->exposure_failed = rc != 0;
		if (rc)
			return rc;
		reader->secured = end;
	}
	return 0;
}

static int take_data(struct reader *reader)
{
	struct nfs_session *session = reader->session;
	struct nfs_slot *slot;
	int rc = nfs_receive(session, &slot);

	if (rc)
		return rc == -EBUSY && !session->broken ? 0 : rc;

	uint64_t *position = &reader->position[slot - session->slots];
	uint32_t len = session->reply.read_bytes;

	*position += len;
	slot->bulk.room += len;
	slot->bulk.len -= len;
	if (!len || (session->reply.at_end && *position < reader->len))
		return error_set(-EPIPE, "The file ended short, after %lu of %lu bytes.",
				 reader->first_offset + *position, reader->file->size);
	return secure_what_has_landed(reader);
}

/* A ring feeds a decompressor, which could keep the subnet manager waiting for a second. */
static int commit(struct sink_window *window, size_t landed)
{
	if (!window->is_ring)
		return sink_window_commit(window, landed);
	return sink_window_commit(window, MIN(landed, SLICE_BYTES)) ?: task_yield();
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
	int rc = sink_window_open(window, sink, reader.len, (size_t)RPC_CALLS * reader.piece_bytes);

	/* A ring holds all areas. */
	reader.area_bytes =
		reader.piece_bytes * (window->is_ring ? RPC_CALLS / RPC_AREAS : RPC_CALLS);
	while (!rc && window->committed < reader.len) {
		/* First, so that the server and the card are at work while we hash. */
		rc = fill_slots(&reader);
		if (rc)
			break;

		uint64_t landed = reader.secured - window->committed;

		rc = landed ? commit(window, landed) : take_data(&reader);
	}
	rc = nfs_session_settle(session, rc);
	sink_window_close(window);
	return rc;
}
