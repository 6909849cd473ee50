#include <ipxe/endian.h>
#include <ipxe/span.h>
#include <ipxe/string.h>

struct span span_of_string(const char *text)
{
	return span_of(text, strlen(text));
}

bool span_take_bytes(struct span *from, void *to, size_t len)
{
	struct span piece;

	if (!span_take(from, len, &piece))
		return false;
	if (len)
		memcpy(to, piece.data, len);
	return true;
}

bool span_take_u8(struct span *from, uint8_t *value)
{
	if (!from->len)
		return false;
	*value = from->data[0];
	return span_take(from, sizeof(*value), NULL);
}

bool span_take_be16(struct span *from, uint16_t *value)
{
	if (from->len >= sizeof(*value))
		*value = load_be16(from->data);
	return span_take(from, sizeof(*value), NULL);
}

bool span_take_be32(struct span *from, uint32_t *value)
{
	if (from->len >= sizeof(*value))
		*value = load_be32(from->data);
	return span_take(from, sizeof(*value), NULL);
}

bool span_take_be64(struct span *from, uint64_t *value)
{
	if (from->len >= sizeof(*value))
		*value = load_be64(from->data);
	return span_take(from, sizeof(*value), NULL);
}

bool span_take_until(struct span *from, uint8_t delimiter, struct span *piece)
{
	const uint8_t *found = from->len ? memchr(from->data, delimiter, from->len) : NULL;

	return found && span_take(from, found - from->data, piece) && span_take(from, 1, NULL);
}

struct span span_take_field(struct span *from, uint8_t delimiter)
{
	struct span field = *from;

	if (!span_take_until(from, delimiter, &field))
		span_take(from, from->len, NULL);
	return field;
}

bool span_take_prefix(struct span *from, const char *prefix)
{
	size_t len = strlen(prefix);

	return len <= from->len && (!len || !memcmp(from->data, prefix, len)) &&
	       span_take(from, len, NULL);
}

bool span_take_number(struct span *from, unsigned int base, uint64_t *value)
{
	uint64_t number = 0;
	size_t digits = 0;

	for (; digits < from->len; digits++) {
		unsigned int digit = hex_digit_value(from->data[digits]);

		if (digit >= base)
			break;
		if (__builtin_mul_overflow(number, base, &number) ||
		    __builtin_add_overflow(number, digit, &number))
			return false;
	}
	if (!digits)
		return false;
	*value = number;
	return span_take(from, digits, NULL);
}

bool span_equals(struct span span, const char *text)
{
	return span_take_prefix(&span, text) && !span.len;
}

bool span_equals_nocase(struct span span, const char *text)
{
	if (span.len != strlen(text))
		return false;
	for (size_t i = 0; i < span.len; i++)
		if (to_lower(span.data[i]) != to_lower((uint8_t)text[i]))
			return false;
	return true;
}

bool span_contains(struct span span, const char *text)
{
	while (!span_take_prefix(&span, text))
		if (!span_take(&span, 1, NULL))
			return false;
	return true;
}

struct span span_trim(struct span span)
{
	while (span.len && is_space(span.data[0]))
		span_take(&span, 1, NULL);
	while (span.len && is_space(span.data[span.len - 1]))
		span.len--;
	return span;
}
