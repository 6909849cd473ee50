#include <zlib.h>

#include <ipxe/fetch.h>
#include <ipxe/format.h>
#include <ipxe/memory.h>
#include <ipxe/platform.h>
#include <ipxe/task.h>
#include <ipxe/truncation.h>
#include <ipxe/url.h>

#include "stream.h"

#define SIZE_UNKNOWN UINT64_MAX

/* Whole windows, from the start of the file. */
struct tally {
	uint64_t windows;
	uint32_t crc;
};

struct stream {
	struct sink sink;
	struct fetch fetch;
	char *url;
	struct task *task;
	struct event changed;
	struct error failure;
	bool ended;
	uint64_t size;

	uint8_t *window;
	size_t filled;
	struct span unread; /* of the window. The download waits while there is any */
	/* They differ while a download that could not resume is catching up. */
	struct tally received, given;
};

static struct stream *stream_of(struct sink *sink)
{
	return container_of(sink, struct stream, sink);
}

static int file_has_changed(void)
{
	return error_set(-EBADMSG, "The file changed on the server while it was being read.");
}

static int window_expect(struct sink *sink, uint64_t total)
{
	stream_of(sink)->size = total;
	return 0;
}

static int window_reserve(struct sink *sink, uint8_t **room, size_t *len)
{
	struct stream *stream = stream_of(sink);

	*room = stream->window + stream->filled;
	*len = STREAM_WINDOW_BYTES - stream->filled;
	return 0;
}

static int give_window(struct stream *stream)
{
	int rc = 0;

	stream->given = stream->received;
	stream->unread = span_of(stream->window, STREAM_WINDOW_BYTES);
	event_signal(&stream->changed);
	/* The program takes what time it likes, and closing the stream ends the wait. */
	while (stream->unread.len && !rc)
		rc = task_wait(&stream->changed, DEADLINE_NEVER);
	return rc;
}

static int window_commit(struct sink *sink, size_t len)
{
	struct stream *stream = stream_of(sink);
	struct tally *received = &stream->received;

	stream->filled += len;
	if (stream->filled < STREAM_WINDOW_BYTES)
		return 0;
	stream->filled = 0;
	received->windows++;
	received->crc = crc32(received->crc, stream->window, STREAM_WINDOW_BYTES);
	if (received->windows > stream->given.windows)
		return give_window(stream);
	if (received->windows == stream->given.windows && received->crc != stream->given.crc)
		return file_has_changed();
	return 0;
}

static void window_rewind(struct sink *sink)
{
	struct stream *stream = stream_of(sink);

	stream->received = (struct tally){ 0 };
	stream->filled = 0;
	stream->size = SIZE_UNKNOWN;
}

static int check_whole(struct fetch *fetch)
{
	struct stream *stream = container_of(fetch, struct stream, fetch);

	if (!stream->received.windows)
		return truncation_check(span_of(stream->window, stream->filled));
	return error_set(-EBADMSG,
			 "The server gave no length, so the file may be cut short. For a PXE "
			 "program, one of %s or more needs a Content-Length or chunks.",
			 size_text(STREAM_WINDOW_BYTES).text);
}

static int download(void *argument)
{
	struct stream *stream = argument;
	int rc = fetch_run(&stream->fetch);

	if (!rc && stream->received.windows < stream->given.windows)
		rc = file_has_changed();
	if (rc) {
		char *shown = url_without_password(stream->url);

		error_save(&stream->failure, shown ? error_prefix(rc, "%s", shown) : rc);
		mem_free(shown);
	} else {
		stream->unread = span_of(stream->window, stream->filled);
		stream->size = stream->received.windows * STREAM_WINDOW_BYTES + stream->filled;
	}
	stream->ended = true;
	return 0;
}

bool stream_is_ready(const struct stream *stream)
{
	return stream->unread.len || stream->ended;
}

/* The download's own deadlines end this wait. */
static int wait_until_ready(struct stream *stream)
{
	int rc = 0;

	while (!stream_is_ready(stream) && !rc)
		rc = task_wait(&stream->changed, DEADLINE_NEVER);
	return stream->failure.rc ? error_restore(&stream->failure) : rc;
}

int stream_open(const char *url, struct stream **opened)
{
	struct stream *stream = mem_alloc(sizeof(*stream));
	struct error error;
	int rc = error_plain(-ENOMEM);

	if (!stream)
		return rc;
	stream->sink = (struct sink){ window_expect, window_reserve, window_commit, window_rewind };
	stream->url = mem_strdup(url);
	stream->fetch = (struct fetch){ .url = stream->url,
					.sink = &stream->sink,
					.check_whole = check_whole };
	stream->size = SIZE_UNKNOWN;
	stream->window = platform_pages_alloc(STREAM_WINDOW_BYTES, PAGE_BYTES, UINT64_MAX);
	if (stream->url && stream->window)
		rc = task_start(&stream->task, download, stream, &stream->changed)
			     ?: wait_until_ready(stream);
	if (!rc) {
		*opened = stream;
		return 0;
	}
	error_save(&error, rc);
	stream_close(stream);
	return error_restore(&error);
}

int stream_read(struct stream *stream, size_t most, struct span *piece)
{
	int rc = wait_until_ready(stream);

	if (rc)
		return rc;
	span_take(&stream->unread, MIN(most, stream->unread.len), piece);
	if (!stream->unread.len)
		event_signal(&stream->changed);
	return 0;
}

bool stream_size(const struct stream *stream, uint64_t *size)
{
	*size = stream->size;
	return *size != SIZE_UNKNOWN;
}

void stream_close(struct stream *stream)
{
	if (!stream)
		return;
	if (stream->task) {
		task_cancel(stream->task);
		task_join(stream->task);
	}
	if (stream->window)
		platform_pages_free(stream->window, STREAM_WINDOW_BYTES);
	mem_free(stream->fetch.final_url);
	mem_free(stream->url);
	mem_free(stream);
}
