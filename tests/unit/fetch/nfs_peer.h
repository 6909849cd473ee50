/*
 * An NFS 4.1 server that exports /file, and /link, which leads to `link`. It shares no code with
 * the client, and aborts at a call that breaks a rule. nfs_wire.h carries its messages.
 */
#pragma once

#include <ipxe/span.h>

struct nfs_answer {
	uint32_t words[1400];
	size_t count;
	uint32_t last_operation;
	uint64_t data_offset; /* of a READ; the transport brings the data */
	uint32_t data_len;
};

struct nfs_peer {
	/* For the test to set. */
	uint64_t size;
	uint32_t version; /* byte n of the file is pattern_byte(n + version) */
	const char *link;
	uint32_t slots, wanted_slots, most_reply_bytes, most_read_bytes;
	uint32_t short_read_bytes;		   /* a limit that it does not announce, or 0 */
	uint32_t (*status_of)(uint32_t operation); /* may be NULL */

	/* For it to read. */
	bool has_client, has_session;
	unsigned int sessions, reads;
	uint64_t bytes_read;
	uint32_t uid, gid, longest_read;
	char owner[100];

	uint32_t sequences[64];
};

extern struct nfs_peer nfs_peer;

void nfs_peer_start(uint64_t size);
void nfs_peer_answer(struct span call, struct nfs_answer *answer);
