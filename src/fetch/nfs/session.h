/* A session with an NFS 4.1 server (RFC 8881), which lasts for one try at one file. For tasks. */
#pragma once

#include <ipxe/sink.h>
#include "reply.h"
#include "rpc.h"

#define NFS_READ_BYTES MIB	     /* the most that we ask for; also Linux's limit */
#define NFS_READ_OVERHEAD_BYTES 1024 /* the rest of such a reply */

struct nfs_slot {
	struct rpc_bulk bulk; /* the owner sets it while the slot is not busy */
	uint32_t call_id, sequence;
	uint64_t operations; /* of its call, as in nfs_reply */
	bool busy;
};

/* The owner zeroes it, and fills in the first four fields. */
struct nfs_session {
	struct rpc_transport *transport;
	bool is_direct; /* by RDMA */
	ipv4_t server;
	const char *name; /* the subject of sentences about a file; may change */

	bool broken; /* no further call can be made */
	/* Not `broken`: to hang up on calls would hold the server's threads until they time out. */
	bool exposure_failed;
	bool has_client_id, has_session;
	uint8_t client_id[NFS_CLIENT_ID_BYTES], id[NFS_SESSION_ID_BYTES];
	uint32_t most_read_bytes;
	unsigned int slot_count, usable_slots, busy_slots;
	struct nfs_slot slots[RPC_CALLS];
	deadline_t busy_until; /* 0, or how long the server may go on putting us off */

	struct xdr_message arguments; /* of the next call, without its SEQUENCE */
	uint64_t operations;
	struct nfs_reply reply; /* the latest */
};

int nfs_session_open(struct nfs_session *session);
/*
 * Waits briefly for the calls that are on their way, even after Ctrl-C, and else closes the
 * transport. Either way no memory is exposed afterwards. Gives back `rc`.
 */
int nfs_session_settle(struct nfs_session *session, int rc);
/* Takes leave of the server, if it can, and closes the transport. Gives back `rc`. */
int nfs_session_close(struct nfs_session *session, int rc);

/* Begins a call about this file. Each operation's arguments go into session->arguments. */
void nfs_begin(struct nfs_session *session, const struct nfs_file *file);
void nfs_add(struct nfs_session *session, enum nfs_operation operation);
int nfs_send(struct nfs_session *session, struct nfs_slot *slot);
/* Waits for any reply. -EBUSY: the server wants that call again, and we have paused already. */
int nfs_receive(struct nfs_session *session, struct nfs_slot **slot);
/* Both, until the server stops putting it off. No other call may be on its way. */
int nfs_call(struct nfs_session *session);

/* Follows an unescaped path from the server's root, and all symbolic links, to a regular file. */
int nfs_walk(struct nfs_session *session, const char *path, struct nfs_file *file);
/* Asks the server's MOUNT service for the handle of a path from its root. */
bool nfs_mount(ipv4_t server, struct span path, struct nfs_file *file);
/* From `offset` to the end. It ends with nfs_session_settle. */
int nfs_read(struct nfs_session *session, const struct nfs_file *file, uint64_t offset,
	     struct sink *sink);
int nfs_file_changed(void); /* -EAGAIN, with its sentence */
