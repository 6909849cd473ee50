#include <ipxe/endian.h>
#include <ipxe/memory.h>
#include <ipxe/string.h>

#include "text.h"

#define HIGH_SURROGATE 0xd800
#define LOW_SURROGATE 0xdc00
#define SURROGATE_BITS 10
#define SURROGATE_MASK 0x3ff
#define FIRST_SUPPLEMENTARY 0x10000
#define LAST_CODE_POINT 0x10ffff

/* The first code point that needs 1, 2 and 3 continuation bytes. */
static const uint32_t utf8_thresholds[] = { 0x80, 0x800, FIRST_SUPPLEMENTARY };

size_t efi_text_len(const efi_char_t *text)
{
	size_t len = 0;

	while (text[len])
		len++;
	return len;
}

static uint32_t take_code_point(const uint8_t **text)
{
	const uint8_t *rest = *text + 1;
	uint8_t lead = *(*text)++;

	if (lead < 0xc0 || lead >= 0xf8)
		return lead;

	unsigned int more = 1 + (lead >= 0xe0) + (lead >= 0xf0);
	uint32_t code = lead & 0x3f >> more;
	for (unsigned int i = 0; i < more; i++) {
		if ((rest[i] & 0xc0) != 0x80)
			return lead;
		code = code << 6 | (rest[i] & 0x3f);
	}
	if (code < utf8_thresholds[more - 1] || code > LAST_CODE_POINT)
		return lead;
	*text = rest + more;
	return code;
}

efi_char_t *efi_text_from_utf8(const char *text)
{
	efi_char_t *result = mem_alloc((strlen(text) + 1) * sizeof(*result));
	efi_char_t *to = result;

	for (const uint8_t *from = (const uint8_t *)text; result && *from;) {
		uint32_t code = take_code_point(&from);

		if (code >= FIRST_SUPPLEMENTARY) {
			*to++ = HIGH_SURROGATE | (code - FIRST_SUPPLEMENTARY) >> SURROGATE_BITS;
			code = LOW_SURROGATE | (code & SURROGATE_MASK);
		}
		*to++ = code;
	}
	return result;
}

char *efi_put_utf8(char *to, uint32_t code)
{
	unsigned int more = 0;

	while (more < ARRAY_SIZE(utf8_thresholds) && code >= utf8_thresholds[more])
		more++;
	*to++ = (more ? 0xff80 >> more : 0) | code >> 6 * more;
	while (more--)
		*to++ = 0x80 | (code >> 6 * more & 0x3f);
	return to;
}

char *efi_text_to_utf8(struct span text)
{
	char *result = mem_alloc(text.len / sizeof(efi_char_t) * 3 + 1);
	char *to = result;
	efi_char_t unit;

	while (result && span_take_bytes(&text, &unit, sizeof(unit)) && unit) {
		efi_char_t next = text.len >= sizeof(next) ? load_le16(text.data) : 0;
		uint32_t code = unit;

		if ((unit & ~SURROGATE_MASK) == HIGH_SURROGATE &&
		    (next & ~SURROGATE_MASK) == LOW_SURROGATE) {
			code = FIRST_SUPPLEMENTARY + ((unit & SURROGATE_MASK) << SURROGATE_BITS |
						      (next & SURROGATE_MASK));
			span_take(&text, sizeof(next), NULL);
		}
		to = efi_put_utf8(to, code);
	}
	return result;
}

const char *efi_base_name(const char *path)
{
	const char *name = path;

	for (; *path; path++)
		if (*path == '/' || *path == '\\')
			name = path + 1;
	return name;
}

static bool names_program(struct span word, const char *program)
{
	const size_t suffix_len = strlen(".efi");
	struct span name = span_of_string(program);

	for (size_t i = word.len; i--;)
		if (strchr("/\\:", word.data[i])) {
			span_take(&word, i + 1, NULL);
			break;
		}
	if (word.len > suffix_len &&
	    span_equals_nocase(span_of(word.data + word.len - suffix_len, suffix_len), ".efi"))
		return true;
	if (span_equals_nocase(word, program))
		return true;

	/* The UEFI shell finds a program without its suffix. */
	if (name.len != word.len + suffix_len || program[word.len] != '.')
		return false;
	for (size_t i = 0; i < word.len; i++)
		if (to_lower(word.data[i]) != to_lower(name.data[i]))
			return false;
	return true;
}

struct span efi_commands_in_options(const char *options, const char *program)
{
	struct span all = span_trim(span_of_string(options)), rest = all;

	if (!all.len || all.data[0] >= 0x80)
		return span_of(NULL, 0);
	for (size_t i = 0; i < all.len; i++)
		if (all.data[i] < ' ' && !is_space(all.data[i]))
			return span_of(NULL, 0);

	struct span first = span_take_field(&rest, ' ');
	return names_program(first, program) ? span_trim(rest) : all;
}
