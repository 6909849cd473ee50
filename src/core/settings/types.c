/* The types of settings: text to bytes, and back. */
#include <ipxe/base64.h>
#include <ipxe/endian.h>
#include <ipxe/format.h>
#include <ipxe/memory.h>
#include <ipxe/string.h>
#include "internal.h"

#define UUID_BYTES 16

static const char type_names[SETTING_TYPE_COUNT][10] = {
	"string", "uristring", "ipv4",	 "int8",     "int16",	"int32",
	"uint8",  "uint16",    "uint32", "hex",	     "hexhyp",	"hexraw",
	"base64", "uuid",      "guid",	 "busdevfn", "boolean",
};
static const char hex_separators[] = { ':', '-', 0 }; /* from SETTING_HEX on */

const char *setting_type_name(enum setting_type type)
{
	return type_names[type];
}

bool setting_type_find(struct span name, enum setting_type *type)
{
	for (*type = 0; *type < SETTING_TYPE_COUNT; ++*type)
		if (span_equals(name, type_names[*type]))
			return true;
	return false;
}

unsigned int setting_type_width(enum setting_type type)
{
	return type >= SETTING_INT8 && type <= SETTING_UINT32 ? 1 << (type - SETTING_INT8) % 3 : 0;
}

bool settings_parse_number(struct span text, int64_t *number)
{
	bool negative = span_take_prefix(&text, "-");
	unsigned int base = 10;
	uint64_t magnitude = 0;

	if (!negative)
		span_take_prefix(&text, "+");
	if (span_take_prefix(&text, "0x") || span_take_prefix(&text, "0X"))
		base = 16;
	else if (span_take_prefix(&text, "0"))
		base = 8;
	if (text.len && (!span_take_number(&text, base, &magnitude) || text.len))
		return false;
	if (magnitude > INT64_MAX)
		return false;
	*number = negative ? -(int64_t)magnitude : (int64_t)magnitude;
	return true;
}

bool setting_value_number(const struct setting_value *value, int64_t *number)
{
	struct span bytes = value->bytes;
	bool is_signed = value->type >= SETTING_INT8 && value->type <= SETTING_INT32;
	uint64_t sum = is_signed && bytes.len && bytes.data[0] & 0x80 ? UINT64_MAX : 0;

	if (bytes.len > sizeof(sum))
		return false;
	for (size_t i = 0; i < bytes.len; i++)
		sum = sum << 8 | bytes.data[i];
	*number = (int64_t)sum;
	return true;
}

void setting_swap_guid(uint8_t uuid[16])
{
	store_be32(uuid, load_le32(uuid));
	store_be16(uuid + 4, load_le16(uuid + 4));
	store_be16(uuid + 6, load_le16(uuid + 6));
}

static bool take_hex_byte(struct span *from, uint8_t *byte)
{
	struct span rest = *from, digits;
	uint64_t value;

	if (!span_take(&rest, 2, &digits) || !span_take_number(&digits, 16, &value) || digits.len)
		return false;
	*from = rest;
	*byte = value;
	return true;
}

static int parse_hex(struct span text, char separator, bool separator_is_optional, uint8_t *to)
{
	const char prefix[] = { separator, 0 };
	int len = 0;

	for (; text.len; len++) {
		if (len && !span_take_prefix(&text, prefix) && !separator_is_optional)
			return -1;
		if (!take_hex_byte(&text, &to[len]))
			return -1;
	}
	return len;
}

static int parse_uristring(struct span text, uint8_t *to)
{
	int len = 0;

	for (; span_take_u8(&text, &to[len]); len++)
		if (to[len] == '%')
			take_hex_byte(&text, &to[len]);
	return len;
}

static int parse_ipv4(struct span text, uint8_t *to)
{
	for (int i = 0; i < 4; i++) {
		uint64_t part;

		if ((i && !span_take_prefix(&text, ".")) || !span_take_number(&text, 10, &part) ||
		    part > UINT8_MAX)
			return -1;
		to[i] = part;
	}
	return text.len ? -1 : 4;
}

static int parse_boolean(struct span text, uint8_t *to)
{
	static const char words[][6] = { "0", "1", "no", "yes", "off", "on", "false", "true" };

	for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
		*to = i % 2;
		if (span_equals_nocase(text, words[i]))
			return 1;
	}
	return -1;
}

int setting_parse(enum setting_type type, const char *text, uint8_t *to)
{
	struct span span = span_of_string(text);
	int width = setting_type_width(type);
	int64_t number;

	switch (type) {
	case SETTING_STRING:
		memcpy(to, span.data, span.len);
		return span.len;
	case SETTING_URISTRING:
		return parse_uristring(span, to);
	case SETTING_IPV4:
		return parse_ipv4(span, to);
	case SETTING_HEX ... SETTING_HEXRAW:
		return parse_hex(span, hex_separators[type - SETTING_HEX], false, to);
	case SETTING_BASE64:
		return base64_decode(text, to);
	case SETTING_UUID:
	case SETTING_GUID:
		if (parse_hex(span, '-', true, to) != UUID_BYTES)
			return -1;
		if (type == SETTING_GUID)
			setting_swap_guid(to);
		return UUID_BYTES;
	case SETTING_BOOLEAN:
		return parse_boolean(span, to);
	default:
		if (!width || !settings_parse_number(span, &number))
			return -1;
		store_be32(to, (uint32_t)number << (32 - 8 * width));
		return width;
	}
}

char *setting_percent_encode(char *to, struct span bytes, const char *reserved, bool unprintable)
{
	uint8_t byte;

	while (span_take_u8(&bytes, &byte)) {
		if (byte <= ' ' || byte > '~' ? unprintable : strchr(reserved, byte) != NULL)
			to += format(to, 4, "%%%02X", byte);
		else
			*to++ = byte;
	}
	return to;
}

static void print_hex(char *to, struct span bytes, char separator, uint32_t separate_before)
{
	for (size_t i = 0; i < bytes.len; i++) {
		if (i && separator && separate_before >> i % 32 & 1)
			*to++ = separator;
		to += format(to, 3, "%02x", bytes.data[i]);
	}
}

/* `to` is zeroed, and large enough. */
static bool print(const struct setting_value *value, char *to, size_t size)
{
	struct span bytes = value->bytes;
	enum setting_type type = value->type;
	uint8_t raw[UUID_BYTES];
	int64_t number;

	switch (type) {
	case SETTING_STRING:
		return span_take_bytes(&bytes, to, bytes.len);
	case SETTING_URISTRING:
		setting_percent_encode(to, bytes, "%/#:@?=&+", true);
		return true;
	case SETTING_IPV4: /* the first, if there are several */
		return span_take_bytes(&bytes, raw, 4) &&
		       format(to, size, "%u.%u.%u.%u", raw[0], raw[1], raw[2], raw[3]);
	case SETTING_HEX ... SETTING_HEXRAW:
		print_hex(to, bytes, hex_separators[type - SETTING_HEX], UINT32_MAX);
		return true;
	case SETTING_BASE64:
		base64_encode(bytes, to);
		return true;
	case SETTING_UUID:
	case SETTING_GUID:
		if (!span_take_bytes(&bytes, raw, UUID_BYTES) || bytes.len)
			return false;
		if (type == SETTING_GUID)
			setting_swap_guid(raw);
		print_hex(to, span_of(raw, UUID_BYTES), '-', 1 << 4 | 1 << 6 | 1 << 8 | 1 << 10);
		return true;
	default:
		break;
	}
	if (!setting_value_number(value, &number))
		return false;
	if (type == SETTING_BUSDEVFN)
		return format(to, size, "%04x:%02x:%02x.%x", (uint16_t)(number >> 16),
			      (uint8_t)(number >> 8), (uint8_t)number >> 3, (uint8_t)number & 7);
	if (type >= SETTING_UINT8 && type <= SETTING_UINT32)
		return format(to, size, "0x%llx", (unsigned long long)number);
	return format(to, size, "%lld", (long long)number);
}

int setting_print(const struct setting_value *value, char **text)
{
	size_t size = 3 * value->bytes.len + 24;

	*text = mem_alloc(size);
	if (!*text)
		return -ENOMEM;
	if (print(value, *text, size))
		return 0;
	mem_free(*text);
	*text = NULL;
	return error_set(-EINVAL, "a value of %zu bytes cannot be shown as %s.", value->bytes.len,
			 type_names[value->type]);
}
