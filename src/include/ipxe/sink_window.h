/*
 * Room for the rest of a file, which a card or a stream fills in any order, and which goes into
 * the sink in order. Where the sink offers all of it in one piece, as an image does after `expect`,
 * the window is that room and nothing is copied. Else, as for a decompressor, it is a ring of
 * pages. While it is open, nothing else may use the sink.
 */
#pragma once

#include <ipxe/sink.h>

struct sink_window {
	struct sink *sink;
	uint8_t *start;
	size_t size;
	uint64_t committed; /* offsets count from where the sink stood when the window was opened */
	bool is_ring;
};

/* `rest` bytes are to come. A ring gets that size, but `most_ring_bytes` at most. */
int sink_window_open(struct sink_window *window, struct sink *sink, uint64_t rest,
		     size_t most_ring_bytes);
/* For offsets from `committed` to `committed + size`. The room goes on to `start + size`. */
static inline uint8_t *sink_window_at(const struct sink_window *window, uint64_t offset)
{
	return window->start + offset % window->size;
}

/* The next `len` bytes are final: the sink hashes and uses them now. */
int sink_window_commit(struct sink_window *window, size_t len);
/* Forgets what is not committed. A zeroed or closed window is left alone. */
void sink_window_close(struct sink_window *window);
