/* RFC 4648 section 4. */
#pragma once

#include <ipxe/span.h>

/* Of the text for `len` bytes, with its terminator. */
static inline size_t base64_size(size_t len)
{
	return 4 * DIV_ROUND_UP(len, 3) + 1;
}

void base64_encode(struct span bytes, char *to);
/* `to` has room for as many bytes as the text has. Returns how many it got, or -1. */
int base64_decode(const char *text, uint8_t *to);
