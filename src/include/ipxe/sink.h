/* Where a download goes. A protocol receives straight into the room that the sink gives it. */
#pragma once

#include <ipxe/span.h>

struct sink {
	/* The whole length, if the server tells it. Refuses what cannot fit. */
	int (*expect)(struct sink *sink, uint64_t total);
	/* At least one byte of room, valid until the next call. */
	int (*reserve)(struct sink *sink, uint8_t **room, size_t *len);
	/* The first `len` bytes of that room are filled. */
	int (*commit)(struct sink *sink, size_t len);
	/* Forgets everything, because the download starts again. */
	void (*rewind)(struct sink *sink);
};

/* Copies, by reserve and commit. */
int sink_write(struct sink *sink, struct span bytes);
