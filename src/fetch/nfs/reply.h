/* The results of an NFS 4.1 COMPOUND (RFC 8881 section 16.2), for the operations that we use. */
#pragma once

#include "xdr.h"

#define NFS_HANDLE_BYTES 128
#define NFS_SESSION_ID_BYTES 16
#define NFS_CLIENT_ID_BYTES 8

enum nfs_operation {
	OP_GETATTR = 9,
	OP_GETFH = 10,
	OP_LOOKUP = 15,
	OP_LOOKUPP = 16,
	OP_PUTFH = 22,
	OP_PUTROOTFH = 24,
	OP_READ = 25,
	OP_READLINK = 27,
	OP_EXCHANGE_ID = 42,
	OP_CREATE_SESSION = 43,
	OP_DESTROY_SESSION = 44,
	OP_SEQUENCE = 53,
	OP_DESTROY_CLIENTID = 57,
};

enum nfs_attribute {
	FATTR4_TYPE = 1U << 1,
	FATTR4_CHANGE = 1U << 3,
	FATTR4_SIZE = 1U << 4,
	FATTR4_FILEID = 1U << 20,
	FATTR4_MAXREAD = 1U << 30,
	NFS_REQUIRED_ATTRIBUTES = FATTR4_TYPE | FATTR4_CHANGE | FATTR4_SIZE,
	NFS_ATTRIBUTES = NFS_REQUIRED_ATTRIBUTES | FATTR4_FILEID | FATTR4_MAXREAD,
};

enum nfs_type {
	NF4REG = 1,
	NF4DIR = 2,
	NF4LNK = 5,
};

struct nfs_file {
	uint32_t handle_len; /* 0: the root of the server */
	uint8_t handle[NFS_HANDLE_BYTES];
	uint32_t type;
	uint64_t change, size;
	uint64_t id, most_read_bytes; /* 0 if the server does not tell */
};

/* The fields of operations that did not succeed are zero. */
struct nfs_reply {
	uint32_t status;
	uint64_t operations; /* a byte for each that has a result; the last is the lowest */

	uint8_t client_id[NFS_CLIENT_ID_BYTES]; /* EXCHANGE_ID */
	uint32_t sequence;			/* that, and SEQUENCE */
	uint8_t session_id[NFS_SESSION_ID_BYTES];
	uint32_t slot, highest_slot; /* that the server wants used; also from CREATE_SESSION */
	uint32_t most_reply_bytes;
	bool sequenced; /* SEQUENCE succeeded */

	struct nfs_file file;
	struct span link; /* points into the reply */
	uint32_t read_bytes;
	bool at_end;
};

/* False if it is malformed. It stops before the data of a READ. */
bool nfs_parse_reply(struct xdr_reader *from, struct nfs_reply *reply);
/* The opaque that GETFH and MOUNT give. */
void nfs_parse_handle(struct xdr_reader *from, struct nfs_file *file);
