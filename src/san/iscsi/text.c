/* The text of a login (RFC 7143 section 6.1). */
#include <ipxe/base64.h>
#include <ipxe/error.h>
#include <ipxe/string.h>
#include "iscsi.h"

void iscsi_text_add(struct iscsi_text *text, const char *pattern, ...)
{
	size_t at = MIN(text->len, ISCSI_TEXT_BYTES);
	va_list values;

	va_start(values, pattern);
	text->len += vformat(text->bytes + at, sizeof(text->bytes) - at, pattern, values) + 1;
	va_end(values);
}

const char *iscsi_text_find(const struct iscsi_text *text, const char *key)
{
	size_t len = strlen(key);

	for (const char *pair = text->bytes; pair < text->bytes + text->len;
	     pair += strlen(pair) + 1)
		if (!strncmp(pair, key, len) && pair[len] == '=')
			return pair + len + 1;
	return "";
}

static bool has_prefix(const char *value, char letter)
{
	return value[0] == '0' && to_lower(value[1]) == letter;
}

bool iscsi_parse_number(const char *value, uint32_t *number)
{
	bool is_hex = has_prefix(value, 'x');
	struct span digits = span_of_string(is_hex ? value + 2 : value);
	uint64_t wide;

	if (!span_take_number(&digits, is_hex ? 16 : 10, &wide) || digits.len || wide > UINT32_MAX)
		return false;
	*number = wide;
	return true;
}

size_t iscsi_parse_binary(const char *value, uint8_t *to)
{
	if (has_prefix(value, 'b')) {
		int len = base64_decode(value + 2, to);

		return MAX(len, 0);
	}
	if (!has_prefix(value, 'x'))
		return 0;

	size_t nibble = strlen(value) % 2; /* an odd number of digits implies a leading zero */

	to[0] = 0;
	for (value += 2; *value; value++, nibble++) {
		int digit = hex_digit_value(*value);

		if (digit < 0)
			return 0;
		to[nibble / 2] = nibble % 2 ? to[nibble / 2] | digit : digit << 4;
	}
	return nibble / 2;
}

int iscsi_parse_portal(struct span host, struct span port, struct iscsi_portal *portal)
{
	uint64_t number = 0;

	if (span_contains(host, "["))
		return error_set(-EINVAL, "ibboot has no IPv6.");
	span_take_number(&port, 10, &number);
	if (!host.len || host.len >= sizeof(portal->host) || port.len || number > UINT16_MAX)
		return error_set(-EINVAL, "the server or its port is missing or malformed.");
	*portal = (struct iscsi_portal){ .port = number ?: ISCSI_PORT };
	memcpy(portal->host, host.data, host.len);
	return 0;
}
