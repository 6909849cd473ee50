/* Bytes from outside. A take that fails returns false and leaves the span as it was. */
#pragma once

#include <ipxe/base.h>

struct span {
	const uint8_t *data;
	size_t len;
};

static inline struct span span_of(const void *data, size_t len)
{
	return (struct span){ data, len };
}

struct span span_of_string(const char *text);

/* `piece` may be NULL, to skip. */
static inline bool span_take(struct span *from, size_t len, struct span *piece)
{
	if (len > from->len)
		return false;
	if (piece)
		*piece = span_of(from->data, len);
	if (len)
		*from = span_of(from->data + len, from->len - len);
	return true;
}

bool span_take_bytes(struct span *from, void *to, size_t len);
bool span_take_u8(struct span *from, uint8_t *value);
bool span_take_be16(struct span *from, uint16_t *value);
bool span_take_be32(struct span *from, uint32_t *value);
bool span_take_be64(struct span *from, uint64_t *value);

/* Takes through the first `delimiter`; `piece` gets what stood before it. */
bool span_take_until(struct span *from, uint8_t delimiter, struct span *piece);
/* Like span_take_until, but takes all the rest if there is no delimiter. */
struct span span_take_field(struct span *from, uint8_t delimiter);
bool span_take_prefix(struct span *from, const char *prefix);
/* One or more digits of base 8, 10 or 16. Fails on overflow. */
bool span_take_number(struct span *from, unsigned int base, uint64_t *value);

bool span_equals(struct span span, const char *text);
bool span_equals_nocase(struct span span, const char *text);
bool span_contains(struct span span, const char *text);
struct span span_trim(struct span span); /* white space, at both ends */
