#include <ipxe/format.h>
#include <ipxe/string.h>

struct output {
	format_emit_fn *emit;
	void *context;
};

struct conversion {
	bool left, zeros, alternate;
	int width, precision; /* a precision below zero is absent */
	unsigned int bytes;   /* of an integer argument */
};

static void emit_repeated(const struct output *out, char c, long count)
{
	while (count-- > 0)
		out->emit(out->context, &c, 1);
}

static void emit_field(const struct output *out, const struct conversion *conversion,
		       const char *prefix, long zeros, const char *text, size_t len)
{
	long padding = conversion->width - (long)(strlen(prefix) + zeros + len);

	if (!conversion->left && !conversion->zeros)
		emit_repeated(out, ' ', padding);
	out->emit(out->context, prefix, strlen(prefix));
	if (!conversion->left && conversion->zeros)
		emit_repeated(out, '0', padding);
	emit_repeated(out, '0', zeros);
	out->emit(out->context, text, len);
	if (conversion->left)
		emit_repeated(out, ' ', padding);
}

static void emit_integer(const struct output *out, const struct conversion *conversion, char type,
			 uint64_t value)
{
	unsigned int unused_bits = 64 - 8 * conversion->bytes;
	unsigned int base = to_lower(type) == 'x' ? 16 : type == 'o' ? 8 : 10;
	const char *prefix = "";
	char digits[22];
	long len = 0;

	value <<= unused_bits;
	if ((type == 'd' || type == 'i') && (int64_t)value < 0) {
		prefix = "-";
		value = -value;
	}
	value >>= unused_bits;
	if (conversion->alternate && base == 16 && value)
		prefix = "0x";
	do {
		unsigned int digit = value % base;

		digits[sizeof(digits) - ++len] =
			digit < 10 ? '0' + digit : (type == 'X' ? 'A' : 'a') + digit - 10;
		value /= base;
	} while (value);
	emit_field(out, conversion, prefix, MAX(conversion->precision - len, 0),
		   digits + sizeof(digits) - len, len);
}

static int take_count(const char **pattern, va_list *values)
{
	int count = 0;

	if (**pattern == '*') {
		++*pattern;
		return va_arg(*values, int);
	}
	while (is_digit(**pattern))
		count = count * 10 + *(*pattern)++ - '0';
	return count;
}

static struct conversion take_conversion(const char **pattern, va_list *values)
{
	struct conversion conversion = { .precision = -1, .bytes = sizeof(int) };

	for (; **pattern == '-' || **pattern == '0' || **pattern == '#'; ++*pattern) {
		conversion.left |= **pattern == '-';
		conversion.zeros |= **pattern == '0';
		conversion.alternate |= **pattern == '#';
	}
	conversion.width = take_count(pattern, values);
	if (conversion.width < 0) {
		conversion.left = true;
		conversion.width = -conversion.width;
	}
	if (**pattern == '.') {
		++*pattern;
		conversion.precision = take_count(pattern, values);
	}
	for (; **pattern == 'h' || **pattern == 'l' || **pattern == 'z'; ++*pattern)
		conversion.bytes = **pattern == 'h' ? conversion.bytes / 2 : sizeof(long);
	return conversion;
}

static void emit_value(const struct output *out, struct conversion conversion, char type,
		       va_list *values)
{
	const char *text;
	char c = '%';

	switch (type) {
	case 's':
		text = va_arg(*values, const char *);
		text = text ? text : "";
		emit_field(out, &conversion, "", 0, text,
			   conversion.precision < 0 ? strlen(text)
						    : strnlen(text, conversion.precision));
		break;
	case 'c':
		c = va_arg(*values, int);
		/* fall through */
	case '%':
		emit_field(out, &conversion, "", 0, &c, 1);
		break;
	case 'p':
		conversion.alternate = true;
		conversion.bytes = sizeof(void *);
		emit_integer(out, &conversion, 'x', (uintptr_t)va_arg(*values, void *));
		break;
	default:
		if (conversion.bytes == sizeof(long))
			emit_integer(out, &conversion, type, va_arg(*values, unsigned long));
		else
			emit_integer(out, &conversion, type, (uint32_t)va_arg(*values, int));
	}
}

void vformat_to(format_emit_fn *emit, void *context, const char *pattern, va_list values)
{
	const struct output out = { emit, context };
	const char *percent;
	va_list rest;

	va_copy(rest, values);
	while ((percent = strchr(pattern, '%'))) {
		emit(context, pattern, percent - pattern);
		pattern = percent + 1;

		struct conversion conversion = take_conversion(&pattern, &rest);

		emit_value(&out, conversion, *pattern++, &rest);
	}
	emit(context, pattern, strlen(pattern));
	va_end(rest);
}

struct text_buffer {
	char *text;
	size_t size, len;
};

static void append(void *context, const char *text, size_t len)
{
	struct text_buffer *buffer = context;

	if (buffer->len < buffer->size)
		memcpy(buffer->text + buffer->len, text, MIN(len, buffer->size - buffer->len));
	buffer->len += len;
}

size_t vformat(char *buffer, size_t size, const char *pattern, va_list values)
{
	struct text_buffer out = { buffer, size, 0 };

	vformat_to(append, &out, pattern, values);
	if (size)
		buffer[MIN(out.len, size - 1)] = '\0';
	return out.len;
}

size_t format(char *buffer, size_t size, const char *pattern, ...)
{
	va_list values;

	va_start(values, pattern);
	size_t len = vformat(buffer, size, pattern, values);

	va_end(values);
	return len;
}

struct short_text size_text(uint64_t bytes)
{
	struct short_text result;

	if (bytes < KIB) {
		format(result.text, sizeof(result.text), "%lu byte%s", bytes,
		       bytes == 1 ? "" : "s");
		return result;
	}

	unsigned int unit = log2_floor(bytes) / 10;
	uint64_t tenths = (bytes >> 10 * (unit - 1)) * 10 / KIB;

	format(result.text, sizeof(result.text), "%lu.%lu %ciB", tenths / 10, tenths % 10,
	       "KMGTPE"[unit - 1]);
	return result;
}

struct short_text hex_text(const void *bytes, size_t len, char separator)
{
	struct short_text result = { "" };
	size_t at = 0;

	for (size_t i = 0; i < len && at + (i && separator) + 2 < sizeof(result.text); i++) {
		if (i && separator)
			result.text[at++] = separator;
		at += format(result.text + at, 3, "%02x", ((const uint8_t *)bytes)[i]);
	}
	return result;
}
