/* The port mapper (RFC 1833 section 3) and MOUNT (RFC 1813 section 5), for one question each. */
#include <ipxe/string.h>
#include "session.h"

#define PORT_MAPPER_PORT 111
#define PORT_MAPPER_PROGRAM 100000
#define PORT_MAPPER_VERSION 2
#define PROCEDURE_GETPORT 3
#define PROTOCOL_TCP 6
#define MOUNT_PROGRAM 100005
#define MOUNT_VERSION 3
#define PROCEDURE_MNT 1
#define MOUNT_PATH_BYTES 1024
#define TIMEOUT_MS 3000 /* a firewall may hide both, and then this delays the news of a typo */

/* Gives the first word of the results, and takes a handle after it unless `file` is NULL. */
static bool ask(ipv4_t server, uint16_t port, const struct xdr_message *call, uint32_t *word,
		struct nfs_file *file)
{
	struct rpc_transport *transport;
	struct xdr_reader reply = { 0 };
	uint32_t id;

	if (rpc_tcp_connect(server, port, TIMEOUT_MS, &transport))
		return false;
	reply.bad = transport->send(transport, span_of(call->bytes, call->len), NULL) ||
		    transport->receive(transport, &reply.rest) || rpc_parse_reply(&reply, &id);
	*word = xdr_take(&reply);
	if (file)
		nfs_parse_handle(&reply, file);
	transport->close(transport);
	return !reply.bad;
}

bool nfs_mount(ipv4_t server, struct span path, struct nfs_file *file)
{
	char absolute[MOUNT_PATH_BYTES + 1];
	struct xdr_message call;
	uint32_t port, status;

	/* What a link has left at the end would ask for a directory. */
	while (path.len && path.data[path.len - 1] == '/')
		path.len--;
	if (format(absolute, sizeof(absolute), "/%.*s", (int)path.len, path.data) >
	    MOUNT_PATH_BYTES)
		return false;
	rpc_start_call(&call, PORT_MAPPER_PROGRAM, PORT_MAPPER_VERSION, PROCEDURE_GETPORT);
	xdr_put(&call, MOUNT_PROGRAM, MOUNT_VERSION, PROTOCOL_TCP, 0);
	if (!ask(server, PORT_MAPPER_PORT, &call, &port, NULL) || !port || port > UINT16_MAX)
		return false;
	rpc_start_call(&call, MOUNT_PROGRAM, MOUNT_VERSION, PROCEDURE_MNT);
	xdr_put_opaque(&call, span_of_string(absolute));
	return ask(server, port, &call, &status, file) && !status;
}
