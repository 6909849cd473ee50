#pragma once

#include <ipxe/http_range.h>
#include "receiver.h"

/*
 * Fetches what a stream has left out, and commits the rest of its window. `range` has the URL, the
 * headers and the patience. Adds what came that way to *fetched.
 */
int holes_fill(struct receiver *stream, const struct file_key *key, struct http_range range,
	       uint64_t *fetched);
