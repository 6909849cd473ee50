/* A byte stream to a web server: TCP, or TLS over it. The calls behave as those of tcp.h. */
#pragma once

#include <ipxe/table.h>
#include <ipxe/tcp.h>

struct stream {
	int (*send)(struct stream *stream, struct span bytes, deadline_t deadline);
	int (*receive)(struct stream *stream, void *buffer, size_t size, size_t *len,
		       deadline_t deadline);
};

/* A table, so that an image with no room for TLS can leave it out. */
struct stream_cipher {
	/* The caller closes `tcp`, after it has freed the stream with mem_free. */
	int (*open)(struct stream **stream, struct tcp *tcp, const char *host, deadline_t deadline);
};
TABLE_DECLARE(stream_ciphers, const struct stream_cipher);
