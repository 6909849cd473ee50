/*
 * A download that is read piece by piece. While a PXE program runs, nearly all memory is the
 * program's, so only a window of the file is held. A file that fits it is read only once it is
 * whole.
 */
#pragma once

#include <ipxe/span.h>

#define STREAM_WINDOW_BYTES MIB

struct stream;

/* Waits for the first window. */
int stream_open(const char *url, struct stream **opened);
bool stream_is_ready(const struct stream *stream); /* stream_read would not wait */
/* `piece` is valid until the next call. It is empty only at the end of a file that came whole. */
int stream_read(struct stream *stream, size_t most, struct span *piece);
bool stream_size(const struct stream *stream, uint64_t *size); /* false while it is unknown */
void stream_close(struct stream *stream);		       /* NULL is fine */
