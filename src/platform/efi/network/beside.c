#include <ipxe/error.h>
#include <ipxe/fetch.h>
#include <ipxe/memory.h>
#include <ipxe/string.h>
#include <ipxe/url.h>

#include "../text.h"
#include "beside.h"

/* Without the separators at its end, on whose number and kind loaders differ. */
static size_t directory_len(const char *path)
{
	size_t len = efi_base_name(path) - path;

	while (len && (path[len - 1] == '/' || path[len - 1] == '\\'))
		len--;
	return len;
}

char *efi_url_beside(const char *program_url, const char *boot_file, const char *path)
{
	size_t len = directory_len(path);
	struct url base;

	if (!program_url || len != directory_len(boot_file) || memcmp(path, boot_file, len) != 0 ||
	    url_parse(program_url, &base))
		return NULL;
	return url_resolve(&base, efi_base_name(path));
}

struct buffer_sink {
	struct sink sink;
	struct file_buffer *buffer;
	uint8_t overflow[512]; /* for what is only counted */
};

static struct file_buffer *buffer_of(struct sink *sink)
{
	return container_of(sink, struct buffer_sink, sink)->buffer;
}

/* The caller needs only the size of a file that does not fit, so the download ends here. */
static int expect(struct sink *sink, uint64_t total)
{
	struct file_buffer *buffer = buffer_of(sink);

	if (total <= buffer->room)
		return 0;
	buffer->size = total;
	return -EFBIG;
}

static int reserve(struct sink *sink, uint8_t **room, size_t *len)
{
	struct buffer_sink *self = container_of(sink, struct buffer_sink, sink);
	struct file_buffer *buffer = self->buffer;
	bool is_full = buffer->size >= buffer->room;

	*room = is_full ? self->overflow : buffer->bytes + buffer->size;
	*len = is_full ? sizeof(self->overflow) : buffer->room - buffer->size;
	return 0;
}

static int commit(struct sink *sink, size_t len)
{
	buffer_of(sink)->size += len;
	return 0;
}

static void start_again(struct sink *sink)
{
	buffer_of(sink)->size = 0;
}

int efi_fetch_into(const char *url, struct file_buffer *buffer)
{
	struct buffer_sink sink = { { expect, reserve, commit, start_again }, buffer, { 0 } };
	struct fetch fetch = { .url = url, .sink = &sink.sink };

	buffer->size = 0;
	int rc = fetch_run(&fetch);
	fetch_hang_up();
	mem_free(fetch.final_url);
	return rc == -EFBIG && buffer->size > buffer->room ? 0 : rc;
}
