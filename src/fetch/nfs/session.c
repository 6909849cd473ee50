#include <ipxe/netdev.h>
#include <ipxe/random.h>
#include <ipxe/string.h>
#include "session.h"

#define NFS_PROGRAM 100003
#define NFS_VERSION 4
#define NFS_MINOR_VERSION 1
#define PROCEDURE_COMPOUND 1

#define BUSY_PAUSE_MS 200
#define LEAVE_MS 1000 /* for each step of a clean-up; the server forgets us by itself, too */
#define REQUEST_BYTES 1024
#define CACHED_BYTES 256 /* in each slot, though we ask for no reply to be kept */
#define OPERATIONS 8

enum {
	NFS4ERR_PERM = 1,
	NFS4ERR_NOENT = 2,
	NFS4ERR_ACCESS = 13,
	NFS4ERR_STALE = 70,
	NFS4ERR_DELAY = 10008,
	NFS4ERR_GRACE = 10013,
	NFS4ERR_FHEXPIRED = 10014,
	NFS4ERR_WRONGSEC = 10016,
	NFS4ERR_MINOR_VERS_MISMATCH = 10021,
};

void nfs_add(struct nfs_session *session, enum nfs_operation operation)
{
	xdr_put(&session->arguments, operation);
	session->operations = session->operations << 8 | operation;
}

static void begin_with(struct nfs_session *session, enum nfs_operation operation)
{
	session->arguments.len = 0;
	session->operations = session->has_session ? OP_SEQUENCE : 0;
	nfs_add(session, operation);
}

void nfs_begin(struct nfs_session *session, const struct nfs_file *file)
{
	begin_with(session, file->handle_len ? OP_PUTFH : OP_PUTROOTFH);
	if (file->handle_len)
		xdr_put_opaque(&session->arguments, span_of(file->handle, file->handle_len));
}

int nfs_send(struct nfs_session *session, struct nfs_slot *slot)
{
	unsigned int index = slot - session->slots, highest = index;
	struct xdr_message call;

	slot->call_id = rpc_start_call(&call, NFS_PROGRAM, NFS_VERSION, PROCEDURE_COMPOUND);
	slot->operations = session->operations;
	slot->busy = true;
	session->busy_slots++;
	xdr_put(&call, 0 /* tag */, NFS_MINOR_VERSION, log2_floor(slot->operations) / 8 + 1);
	if (session->has_session) {
		for (unsigned int i = index; i < RPC_CALLS; i++)
			highest = session->slots[i].busy ? i : highest;
		xdr_put(&call, OP_SEQUENCE);
		xdr_put_fixed(&call, session->id, sizeof(session->id));
		xdr_put(&call, slot->sequence + 1, index, highest, false /* cache the reply */);
	}
	xdr_put_fixed(&call, session->arguments.bytes, session->arguments.len);

	int rc = session->transport->send(session->transport, span_of(call.bytes, call.len),
					  &slot->bulk);

	session->broken |= rc != 0;
	return rc;
}

static bool answers(const struct nfs_session *session, const struct nfs_slot *slot)
{
	const struct nfs_reply *reply = &session->reply;

	if (reply->sequenced &&
	    (reply->slot != slot - session->slots || reply->sequence != slot->sequence + 1 ||
	     memcmp(reply->session_id, session->id, sizeof(session->id)) != 0))
		return false;
	return reply->read_bytes <= slot->bulk.len &&
	       (reply->status || reply->operations == slot->operations);
}

static int take_reply(struct nfs_session *session, struct nfs_slot **answered)
{
	struct rpc_transport *transport = session->transport;
	struct nfs_reply *reply = &session->reply;
	struct nfs_slot *slot = session->slots;
	struct xdr_reader from = { 0 };
	uint32_t id;
	int rc = transport->receive(transport, &from.rest) ?: rpc_parse_reply(&from, &id);

	if (rc)
		return rc;
	while (!slot->busy || slot->call_id != id)
		if (++slot == session->slots + RPC_CALLS)
			return rpc_malformed();
	if (!nfs_parse_reply(&from, reply) || !answers(session, slot))
		return rpc_malformed();
	slot->busy = false;
	session->busy_slots--;
	if (reply->sequenced) {
		slot->sequence++;
		session->usable_slots = MIN(reply->highest_slot, session->slot_count - 1) + 1;
	}
	*answered = slot;
	return slot->bulk.len
		       ? transport->take_bulk(transport, &slot->bulk, from.rest, reply->read_bytes)
		       : 0;
}

int nfs_file_changed(void)
{
	return error_set(-EAGAIN, "The file changed while it was read.");
}

static int pause_while_busy(struct nfs_session *session)
{
	session->busy_until = session->busy_until ?: deadline_in_ms(session->transport->timeout_ms);
	if (deadline_passed(session->busy_until))
		return error_set(-EAGAIN, "The NFS server is busy, or has only just started.");
	return task_sleep_ms(random_jitter(BUSY_PAUSE_MS)) ?: -EBUSY;
}

static int judge_status(struct nfs_session *session)
{
	uint32_t status = session->reply.status;
	uint8_t failed = session->reply.operations;

	if (status == NFS4ERR_DELAY || status == NFS4ERR_GRACE)
		return pause_while_busy(session);
	session->busy_until = 0;
	if (!status)
		return 0;
	if (failed == OP_SEQUENCE || failed == OP_CREATE_SESSION)
		return error_set(-EAGAIN, "The NFS server lost our session (error %u).", status);
	switch (status) {
	case NFS4ERR_NOENT:
		return error_set(-ENOENT,
				 "The server has no \"%s\" there, or does not export it to this "
				 "node. Check the path and /etc/exports.",
				 session->name);
	case NFS4ERR_PERM:
	case NFS4ERR_ACCESS:
	case NFS4ERR_WRONGSEC:
		return error_set(-EACCES,
				 "The server denies access to \"%s\". Check that anyone may read "
				 "it, and that /etc/exports admits this node, with sec=sys.",
				 session->name);
	case NFS4ERR_STALE:
	case NFS4ERR_FHEXPIRED:
		return nfs_file_changed();
	case NFS4ERR_MINOR_VERS_MISMATCH:
		return rpc_wrong_version();
	default:
		return error_set(-EIO, "The NFS server gave error %u to operation %u.", status,
				 failed);
	}
}

int nfs_receive(struct nfs_session *session, struct nfs_slot **slot)
{
	int rc = take_reply(session, slot);

	/* Ctrl-C may leave a stream in the middle of a reply, but not a queue of messages. */
	session->broken |= rc && !(rc == -ECANCELED && session->is_direct);
	return rc ?: judge_status(session);
}

int nfs_call(struct nfs_session *session)
{
	struct nfs_slot *slot = session->slots;
	int rc;

	slot->bulk.len = 0;
	do
		rc = nfs_send(session, slot) ?: nfs_receive(session, &slot);
	while (rc == -EBUSY && !session->broken);
	return rc;
}

/*
 * The owner names the node, and the verifier this try. So the server drops what an earlier try or
 * boot of the node has left behind.
 */
static int exchange_id(struct nfs_session *session)
{
	struct ipv4_path path;
	char owner[96];
	int rc = ipv4_find_path(session->server, &path);

	if (rc)
		return rc;
	format(owner, sizeof(owner), "ibboot %s %s", netdev_hwaddr_text(path.device).text,
	       ipv4_text(path.source).text);
	begin_with(session, OP_EXCHANGE_ID);
	xdr_put(&session->arguments, random_u32(), random_u32());
	xdr_put_opaque(&session->arguments, span_of_string(owner));
	xdr_put(&session->arguments, 0 /* flags */, 0 /* SP4_NONE */, 0 /* implementation ids */);
	return nfs_call(session);
}

/* No RECLAIM_COMPLETE follows: we take no locks, and it makes Linux write a record to its disk. */
int nfs_session_open(struct nfs_session *session)
{
	const struct nfs_reply *reply = &session->reply;
	struct xdr_message *arguments = &session->arguments;
	int rc = exchange_id(session);

	if (rc)
		return rc;
	memcpy(session->client_id, reply->client_id, sizeof(session->client_id));
	session->has_client_id = true;

	begin_with(session, OP_CREATE_SESSION);
	xdr_put_fixed(arguments, session->client_id, sizeof(session->client_id));
	xdr_put(arguments, reply->sequence, 0 /* flags */);
	/* There is no back channel, but Linux checks its limits all the same. So they are the same.
	 */
	for (int channel = 0; channel < 2; channel++)
		xdr_put(arguments, 0 /* padding */, REQUEST_BYTES,
			(uint32_t)(NFS_READ_BYTES + NFS_READ_OVERHEAD_BYTES), CACHED_BYTES,
			OPERATIONS, RPC_CALLS, 0 /* RDMA Reads */);
	xdr_put(arguments, 0 /* callback program */, 1 /* flavour */, 0 /* AUTH_NONE */);
	rc = nfs_call(session);
	if (rc)
		return rc;
	memcpy(session->id, reply->session_id, sizeof(session->id));
	session->has_session = true;
	session->slot_count = MIN(reply->highest_slot, RPC_CALLS - 1) + 1;
	session->most_read_bytes =
		MAX(reply->most_reply_bytes, 2 * NFS_READ_OVERHEAD_BYTES) - NFS_READ_OVERHEAD_BYTES;
	return 0;
}

static void destroy(struct nfs_session *session, enum nfs_operation operation, const void *id,
		    size_t len)
{
	begin_with(session, operation);
	xdr_put_fixed(&session->arguments, id, len);
	session->busy_until = 0;
	if (!session->broken)
		nfs_call(session);
}

static void take_leave(struct nfs_session *session)
{
	if (session->has_session) {
		session->has_session = false;
		destroy(session, OP_DESTROY_SESSION, session->id, sizeof(session->id));
	}
	if (session->has_client_id)
		destroy(session, OP_DESTROY_CLIENTID, session->client_id,
			sizeof(session->client_id));
	session->broken = true;
}

static int clean_up(struct nfs_session *session, int rc, bool leaving)
{
	struct rpc_transport *transport = session->transport;
	struct nfs_slot *slot;
	struct error cause;

	if (!transport)
		return rc;

	uint32_t timeout_ms = transport->timeout_ms;
	bool was_cancelled = task_uncancel();

	error_save(&cause, rc);
	/* After other failures the caller will ask more of the server, so it gets its time. */
	if (leaving || was_cancelled)
		transport->timeout_ms = LEAVE_MS;
	while (!session->broken && session->busy_slots)
		session->broken = take_reply(session, &slot) != 0;
	for (unsigned int area = 0; session->is_direct && area < RPC_AREAS; area++)
		transport->withdraw(transport, area);
	if (leaving)
		take_leave(session);
	transport->timeout_ms = timeout_ms;
	if (session->broken) {
		transport->close(transport);
		session->transport = NULL;
	}
	task_recancel(was_cancelled);
	return error_restore(&cause);
}

int nfs_session_settle(struct nfs_session *session, int rc)
{
	return clean_up(session, rc, false);
}

int nfs_session_close(struct nfs_session *session, int rc)
{
	return clean_up(session, rc, true);
}
