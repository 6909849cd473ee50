/*
 * Where a download goes. A protocol receives straight into the room that the sink gives it.
 * For bytes that come out of order, see sink_window.h.
 */
#pragma once

#include <ipxe/span.h>

struct sink {
	/* The whole length, if the server tells it. Refuses what cannot fit. */
	int (*expect)(struct sink *sink, uint64_t total);
	/* At least one byte of room, valid until the next call. */
	int (*reserve)(struct sink *sink, uint8_t **room, size_t *len);
	/* The first `len` bytes of that room are filled. Those behind them stay as they are. */
	int (*commit)(struct sink *sink, size_t len);
	/* Forgets everything, because the download starts again. */
	void (*rewind)(struct sink *sink);
};

/* By reserve and commit. Copies, unless the bytes lie in the sink's room already. */
int sink_write(struct sink *sink, struct span bytes);
