/* A sink that inflates gzip or zlib data into another sink as it arrives. */
#pragma once

#include <ipxe/sink.h>

/* Its commit gives -EBADMSG for a damaged stream, and -EILSEQ where no stream begins. */
struct sink *inflater_create(struct sink *target); /* NULL if out of memory */
/* -EPIPE if the data stopped before the end of its stream. */
int inflater_check_end(struct sink *inflater);
/* How much of the data belongs to streams that have ended. */
uint64_t inflater_whole_bytes(struct sink *inflater);
void inflater_destroy(struct sink *inflater); /* NULL is fine */
