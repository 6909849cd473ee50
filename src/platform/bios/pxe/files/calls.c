/* The calls that gPXE added to the PXE API, through which PXELINUX reads any URL. */
#include <ipxe/format.h>
#include <ipxe/image.h>
#include <ipxe/memory.h>
#include <ipxe/string.h>
#include <ipxe/task.h>
#include <ipxe/url.h>

#include "../pxe.h"
#include "stream.h"

#define MAX_OPEN_FILES 8
#define MAGIC_OF_CALLER 0x91d447b2
#define MAGIC_OF_PROVIDER 0xe9c17b20
#define OUR_PROVIDER_ID 0x74626269 /* "ibbt" */
#define CALLS_IN_MASK 16

static struct stream *files[MAX_OPEN_FILES]; /* a handle is the index plus 1 */
static bool found_a_file;

static void close_all(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(files); i++) {
		stream_close(files[i]);
		files[i] = NULL;
	}
	found_a_file = false;
}
PXE_SERVICE(close_all);

static struct stream *file_of(uint16_t handle)
{
	return handle && handle <= ARRAY_SIZE(files) ? files[handle - 1] : NULL;
}

static enum pxe_status status_of(int rc)
{
	pxe_succeeded(rc);
	return pxe_status_of_download(rc);
}

static int open_beside_program(const char *reference, struct stream **stream)
{
	const char *program = image_running()->url;
	struct url base;

	if (url_is_absolute(reference) || !program || url_parse(program, &base))
		return stream_open(reference, stream);

	char *url = url_resolve(&base, reference);
	int rc = url ? stream_open(url, stream) : -ENOMEM;

	mem_free(url);
	return rc;
}

static enum pxe_status serve_open(void *parameters)
{
	struct {
		uint16_t handle;
		struct far_pointer url;
	} PACKED *call = parameters;

	if (!pxe_use_own_stack())
		return PXE_TFTP_CANNOT_OPEN;
	for (size_t i = 0; i < ARRAY_SIZE(files); i++) {
		if (files[i])
			continue;

		int rc = open_beside_program(far_to_pointer(call->url), &files[i]);

		call->handle = i + 1;
		found_a_file |= !rc;
		/* Loaders try many names, so a missing file is news only if all have been missing.
		 */
		return rc == -ENOENT && found_a_file ? PXE_TFTP_FILE_NOT_FOUND : status_of(rc);
	}
	return status_of(
		error_set(-ENOSPC, "A PXE program can have only %d files open.", MAX_OPEN_FILES));
}
PXE_CALL(PXE_FILE_OPEN, serve_open);

static enum pxe_status serve_close(void *parameters)
{
	uint16_t handle = load_le16(parameters);

	if (file_of(handle)) {
		stream_close(files[handle - 1]);
		files[handle - 1] = NULL;
	}
	return PXE_SUCCESS;
}
PXE_CALL(PXE_FILE_CLOSE, serve_close);

static enum pxe_status serve_select(void *parameters)
{
	struct {
		uint16_t handle, is_ready;
	} PACKED *call = parameters;

	if (!file_of(call->handle) || !pxe_use_own_stack())
		return PXE_TFTP_IS_CLOSED;
	tasks_run();
	call->is_ready = stream_is_ready(file_of(call->handle));
	return PXE_SUCCESS;
}
PXE_CALL(PXE_FILE_SELECT, serve_select);

static enum pxe_status serve_read(void *parameters)
{
	struct {
		uint16_t handle, len;
		struct far_pointer bytes;
	} PACKED *call = parameters;
	struct span piece;

	if (!file_of(call->handle) || !pxe_use_own_stack())
		return PXE_TFTP_IS_CLOSED;

	int rc = stream_read(file_of(call->handle), call->len, &piece);

	if (rc)
		return status_of(rc);
	memcpy(far_to_pointer(call->bytes), piece.data, piece.len);
	call->len = piece.len;
	return PXE_SUCCESS;
}
PXE_CALL(PXE_FILE_READ, serve_read);

static enum pxe_status serve_get_size(void *parameters)
{
	struct {
		uint16_t handle;
		uint32_t size;
	} PACKED *call = parameters;
	uint64_t size;

	if (!file_of(call->handle))
		return PXE_TFTP_IS_CLOSED;
	if (!stream_size(file_of(call->handle), &size) || size > UINT32_MAX)
		return PXE_TFTP_NO_FILESIZE;
	call->size = size;
	return PXE_SUCCESS;
}
PXE_CALL(PXE_FILE_GET_SIZE, serve_get_size);

/* The length that comes back counts the terminator, and tells of a buffer that was too small. */
static enum pxe_status serve_get_arguments(void *parameters)
{
	struct {
		uint16_t len;
		struct far_pointer text;
	} PACKED *call = parameters;
	const char *arguments = image_running()->arguments;

	call->len =
		arguments ? format(far_to_pointer(call->text), call->len, "%s", arguments) + 1 : 0;
	return PXE_SUCCESS;
}
PXE_CALL(PXE_FILE_CMDLINE, serve_get_arguments);

static enum pxe_status serve_api_check(void *parameters)
{
	struct {
		uint16_t size; /* with the status word */
		uint32_t magic, provider, calls, flags;
	} PACKED *call = parameters;
	size_t size = sizeof(uint16_t) + sizeof(*call);

	if (call->magic != MAGIC_OF_CALLER)
		return PXE_BAD_FUNCTION;
	if (call->size < size)
		return PXE_OUT_OF_RESOURCES;
	*call = (typeof(*call)){ size, MAGIC_OF_PROVIDER, OUR_PROVIDER_ID, 0, 0 };
	table_for_each(pxe_calls, offered)
		if (offered->opcode >= PXE_FILE_OPEN &&
		    offered->opcode < PXE_FILE_OPEN + CALLS_IN_MASK)
			call->calls |= 1U << (offered->opcode - PXE_FILE_OPEN);
	return PXE_SUCCESS;
}
PXE_CALL(PXE_FILE_API_CHECK, serve_api_check);
