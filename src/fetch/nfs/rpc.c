/* The headers of calls and replies. */
#include <ipxe/random.h>
#include <ipxe/settings.h>
#include "rpc.h"

#define RPC_VERSION 2
#define MACHINE_NAME "ibboot"
#define CREDENTIAL_BYTES 28

enum {
	CALL,
	REPLY
};
enum {
	AUTH_NONE,
	AUTH_SYS
};
enum {
	SUCCESS,
	PROG_UNAVAIL,
	PROG_MISMATCH
};

SETTING(uid_setting, "uid", SETTING_UINT32, "user id for NFS",
	.option = SETTING_SUBOPTION(175, 194));
SETTING(gid_setting, "gid", SETTING_UINT32, "group id for NFS",
	.option = SETTING_SUBOPTION(175, 195));

uint32_t rpc_start_call(struct xdr_message *call, uint32_t program, uint32_t version,
			uint32_t procedure)
{
	static uint32_t id;

	id = id ? id + 1 : random_u32();
	call->len = 0;
	xdr_put(call, id, CALL, RPC_VERSION, program, version, procedure, AUTH_SYS,
		CREDENTIAL_BYTES, 0 /* stamp */);
	xdr_put_opaque(call, span_of_string(MACHINE_NAME));
	xdr_put(call, (uint32_t)setting_number(NULL, &uid_setting, 0),
		(uint32_t)setting_number(NULL, &gid_setting, 0), 0 /* further groups */, AUTH_NONE,
		0);
	return id;
}

int rpc_malformed(void)
{
	return error_set(-EPROTO, "The NFS server sent a malformed reply.");
}

int rpc_wrong_version(void)
{
	return error_set(-EOPNOTSUPP, "The server does not offer NFS 4.1. See its nfs.conf.");
}

int rpc_parse_reply(struct xdr_reader *reply, uint32_t *id)
{
	*id = xdr_take(reply);
	if (xdr_take(reply) != REPLY)
		return rpc_malformed();
	if (xdr_take(reply))
		return error_set(-EACCES, "The NFS server refused the node's credentials. Check "
					  "that /etc/exports admits it, with sec=sys.");
	xdr_take(reply); /* the verifier */
	xdr_take_opaque(reply);

	uint32_t status = xdr_take(reply);

	if (reply->bad)
		return rpc_malformed();
	if (status == PROG_UNAVAIL || status == PROG_MISMATCH)
		return rpc_wrong_version();
	return status ? error_set(-EIO, "The NFS server gave RPC error %u.", status) : 0;
}
