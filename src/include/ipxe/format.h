/* printf for buffers: %d %u %x %X %o %c %s %p, the flags - 0 #, width, precision, and hh h l ll z.
 */
#pragma once

#include <ipxe/base.h>

/* Like snprintf: always terminates, and returns the length that the whole text needs. */
size_t format(char *buffer, size_t size, const char *pattern, ...) PRINTF_LIKE(3, 4);
size_t vformat(char *buffer, size_t size, const char *pattern, va_list values) PRINTF_LIKE(3, 0);

/* Hands the text to `emit` piece by piece, so it may have any length. */
typedef void format_emit_fn(void *context, const char *text, size_t len);
void vformat_to(format_emit_fn *emit, void *context, const char *pattern, va_list values)
	PRINTF_LIKE(3, 0);

/* Returned by value, for use in an argument list: format(..., "%s", size_text(n).text). */
struct short_text {
	char text[72];
};

struct short_text size_text(uint64_t bytes); /* "512 bytes", "41.7 MiB" */
/* Lower-case hexadecimal bytes with `separator` between them, or none if it is 0. Cut to fit. */
struct short_text hex_text(const void *bytes, size_t len, char separator);
