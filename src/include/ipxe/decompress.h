/* A sink that decompresses into another sink. The data's first bytes choose the codec. */
#pragma once

#include <ipxe/sink.h>
#include <ipxe/table.h>

/*
 * It takes several streams in a row, and zeros after each. Its commit gives -EBADMSG for a damaged
 * stream, -EILSEQ where no stream begins, and -EOPNOTSUPP if this image lacks the codec.
 */
struct sink *decompressor_create(struct sink *target); /* NULL if out of memory */
/* -EPIPE if the data stopped before the end of its stream. */
int decompressor_check_end(struct sink *decompressor);
/* How much of the data belongs to streams that have ended. */
uint64_t decompressor_whole_bytes(struct sink *decompressor);
void decompressor_destroy(struct sink *decompressor); /* NULL is fine */

/* "gzip", "xz", "zstd" or "zlib", if a stream of that format starts so. Otherwise NULL. */
const char *compression_of(struct span start);
