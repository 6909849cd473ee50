/* XDR (RFC 4506): big-endian words, and bytes that are padded to whole words. */
#pragma once

#include <ipxe/span.h>

#define XDR_MESSAGE_BYTES 1280 /* our longest is a call to MOUNT with a path of 1 KiB */

/* Zeroed memory is an empty one. */
struct xdr_message {
	size_t len;
	uint8_t bytes[XDR_MESSAGE_BYTES];
};

/* Appends each argument as one word. */
#define xdr_put(message, ...) \
	xdr_put_words(message, ARRAY_SIZE(((uint32_t[]){ __VA_ARGS__ })), __VA_ARGS__)
void xdr_put_words(struct xdr_message *message, unsigned int count, ...);
void xdr_put_fixed(struct xdr_message *message, const void *bytes, size_t len);
void xdr_put_opaque(struct xdr_message *message, struct span bytes); /* after their length */

/* A take that fails sets `bad` and gives zeros, so that one test at the end is enough. */
struct xdr_reader {
	struct span rest;
	bool bad;
};

uint32_t xdr_take(struct xdr_reader *reader);
uint64_t xdr_take64(struct xdr_reader *reader);
void xdr_take_fixed(struct xdr_reader *reader, void *to, size_t len); /* NULL skips them */
struct span xdr_take_opaque(struct xdr_reader *reader);
