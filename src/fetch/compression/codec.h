/* What decompress.c asks of the wrapper around a packaged library. */
#pragma once

#include <ipxe/error.h>
#include <ipxe/span.h>
#include <ipxe/table.h>

/* One compressed stream. */
struct codec_stream {
	void *state; /* the codec's: `state_bytes` that start as zeros */
	/* A step advances both, and has room for at least one byte. */
	struct span input;
	uint8_t *output;
	size_t room;
	bool ended;
	/* Pages for a dictionary or window, of the size that the codec has asked for. */
	uint8_t *work;
	size_t work_bytes;
};

struct codec {
	const char *format; /* as compression_of calls it */
	size_t state_bytes;
	/* Returns once either the input or the room is used up, if not before. */
	int (*step)(struct codec_stream *stream);
};
TABLE_DECLARE(codecs, const struct codec);

/* A library cannot use the heap while interrupts are masked, so it gets its memory beforehand. */
int codec_reserve_work(struct codec_stream *stream, uint64_t bytes);

static inline void codec_advance(struct codec_stream *stream, size_t taken, size_t given)
{
	span_take(&stream->input, taken, NULL);
	stream->output += given;
	stream->room -= given;
}

static inline int codec_damaged(const char *cause)
{
	return error_set(-EBADMSG, "The compressed data is damaged (%s).", cause);
}
