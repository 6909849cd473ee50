/* The TFTP calls (PXE 2.1, 3.2). Routing is ours, so the callers' gateways are not used. */
#include <ipxe/net_settings.h>
#include <ipxe/string.h>
#include <ipxe/tftp.h>

#include "pxe.h"

#define MIN_BLOCK_BYTES 512

static struct tftp *transfer;
static uint16_t blocks_read;
static char path[PXE_FILE_NAME_BYTES + 1];

enum pxe_status pxe_status_of_download(int rc)
{
	switch (rc) {
	case 0:
		return PXE_SUCCESS;
	case -ENOENT:
		return PXE_TFTP_FILE_NOT_FOUND;
	case -EACCES:
		return PXE_TFTP_ACCESS_VIOLATION;
	case -ETIMEDOUT:
		return PXE_TFTP_TIMEOUT;
	case -ENOMEM:
	case -ENOSPC:
		return PXE_OUT_OF_RESOURCES;
	default:
		return PXE_TFTP_CANNOT_OPEN;
	}
}

static void close_transfer(void)
{
	tftp_close(transfer);
	transfer = NULL;
}
PXE_SERVICE(close_transfer);

/* There is one transfer at a time, so a new one ends the last. */
static int prepare(struct tftp_request *request, be32 server, const char *name)
{
	close_transfer();
	memcpy(path, name, PXE_FILE_NAME_BYTES);
	request->path = path;
	request->server = server ? be32_to_cpu(server) : setting_ipv4(NULL, &next_server_setting);
	return pxe_use_own_stack() ? 0 : -ENETDOWN;
}

static enum pxe_status serve_open(void *parameters)
{
	struct {
		be32 server, gateway;
		char name[PXE_FILE_NAME_BYTES];
		be16 port;
		uint16_t block_size;
	} PACKED *call = parameters;
	struct tftp_request request = { .port = be16_to_cpu(call->port),
					.block_size = MAX(call->block_size, MIN_BLOCK_BYTES) };
	struct tftp_info info;
	int rc = prepare(&request, call->server, call->name);

	if (!rc)
		rc = tftp_open(&transfer, &request, &info);
	if (rc)
		transfer = NULL;
	else
		call->block_size = info.block_size;
	blocks_read = 0;
	return pxe_status_of_download(rc);
}
PXE_CALL(PXE_TFTP_OPEN, serve_open);

static enum pxe_status serve_close(void *parameters __attribute__((unused)))
{
	close_transfer();
	return PXE_SUCCESS;
}
PXE_CALL(PXE_TFTP_CLOSE, serve_close);

static enum pxe_status serve_read(void *parameters)
{
	struct {
		uint16_t block_number, len;
		struct far_pointer bytes;
	} PACKED *call = parameters;
	struct span block;

	if (!transfer || !pxe_use_own_stack())
		return PXE_TFTP_IS_CLOSED;

	int rc = tftp_read(transfer, &block);

	if (rc)
		return pxe_status_of_download(rc);
	memcpy(far_to_pointer(call->bytes), block.data, block.len);
	call->len = block.len;
	call->block_number = ++blocks_read;
	return PXE_SUCCESS;
}
PXE_CALL(PXE_TFTP_READ, serve_read);

static enum pxe_status serve_get_size(void *parameters)
{
	struct {
		be32 server, gateway;
		char name[PXE_FILE_NAME_BYTES];
		uint32_t size;
	} PACKED *call = parameters;
	struct tftp_request request = { 0 };
	struct tftp *probe;
	struct tftp_info info;
	int rc = prepare(&request, call->server, call->name);

	if (!rc)
		rc = tftp_open(&probe, &request, &info);
	if (rc)
		return pxe_status_of_download(rc);
	tftp_close(probe);
	if (!info.size_known || info.size > UINT32_MAX)
		return PXE_TFTP_NO_FILESIZE;
	call->size = info.size;
	return PXE_SUCCESS;
}
PXE_CALL(PXE_TFTP_GET_FSIZE, serve_get_size);

struct buffer_sink {
	struct sink sink;
	uint8_t *bytes;
	size_t size, len;
};

static struct buffer_sink *buffer_of(struct sink *sink)
{
	return container_of(sink, struct buffer_sink, sink);
}

static int buffer_expect(struct sink *sink, uint64_t total)
{
	return total <= buffer_of(sink)->size ? 0 : -ENOSPC;
}

static int buffer_reserve(struct sink *sink, uint8_t **room, size_t *len)
{
	struct buffer_sink *buffer = buffer_of(sink);

	*room = buffer->bytes + buffer->len;
	*len = buffer->size - buffer->len;
	return *len ? 0 : -ENOSPC;
}

static int buffer_commit(struct sink *sink, size_t len)
{
	buffer_of(sink)->len += len;
	return 0;
}

static void buffer_rewind(struct sink *sink)
{
	buffer_of(sink)->len = 0;
}

enum pxe_status pxe_tftp_read_file(void *parameters)
{
	struct pxe_read_file *call = parameters;
	struct buffer_sink buffer = { { buffer_expect, buffer_reserve, buffer_commit,
					buffer_rewind },
				      physical(call->address),
				      call->size,
				      0 };
	struct tftp_request request = { 0 };
	int rc = prepare(&request, call->server, call->name);

	if (!rc)
		rc = tftp_download(&request, &buffer.sink);
	if (!rc)
		call->size = buffer.len;
	return pxe_status_of_download(rc);
}
PXE_CALL(PXE_TFTP_READ_FILE, pxe_tftp_read_file);
