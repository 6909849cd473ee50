#include <ipxe/error.h>
#include <ipxe/string.h>
#include "parse.h"

enum field_kind {
	NUMBER,
	DIGEST,
	GROUP,
	TEXT
};

#define FIELD(name, kind, member)                                    \
	{                                                            \
		name, kind, offsetof(struct catalogue_entry, member) \
	}

static const struct field {
	char name[7];
	uint8_t kind, offset;
} fields[] = {
	FIELD("name", TEXT, name),	   FIELD("size", NUMBER, key.size),
	FIELD("mtime", NUMBER, key.mtime), FIELD("sha256", DIGEST, sha256),
	FIELD("start", DIGEST, key.start), FIELD("group", GROUP, group),
	FIELD("port", NUMBER, port),	   FIELD("block", NUMBER, block_bytes),
	FIELD("rate", NUMBER, rate_kbps),  FIELD("sender", NUMBER, sender),
	FIELD("nfs", TEXT, nfs),
};

/* A bit for each of `fields`. */
#define FIELDS_OF_ALL 0x01f
#define FIELDS_OF_STREAM 0x3e0

#define SMALLEST_BLOCK_BYTES 512 /* the limits of uftp's -b */
#define LARGEST_BLOCK_BYTES 8800

struct span catalogue_to_ascii(uint8_t *text, size_t len)
{
	size_t kept = 0;

	/* That drops any byte-order mark, and the other halves of UTF-16. */
	for (size_t i = 0; i < len; i++)
		if (text[i] && (kept || text[i] < 0x80))
			text[kept++] = text[i];
	return span_of(text, kept);
}

/* Empty at the end of the line, and at a comment. */
static struct span take_word(struct span *line)
{
	struct span word = {};
	size_t len = 0;

	while (line->len && line->data[0] <= ' ')
		span_take(line, 1, NULL);
	while (len < line->len && line->data[len] > ' ' && line->data[0] != '#')
		len++;
	span_take(line, len, &word);
	return word;
}

static bool parse_number(struct span text, uint64_t *number)
{
	unsigned int base = span_take_prefix(&text, "0x") ? 16 : 10;

	return span_take_number(&text, base, number) && !text.len;
}

static bool parse_value(struct span text, enum field_kind kind, void *value)
{
	switch (kind) {
	case NUMBER:
		return parse_number(text, value);
	case DIGEST:
		return sha256_parse(text, value);
	case GROUP:
		return ipv4_parse(text, value) && *(ipv4_t *)value >> 28 == 0xe;
	default:
		*(struct span *)value = text;
		return true;
	}
}

static const char *out_of_range(const struct catalogue_entry *entry)
{
	if (!entry->port || entry->port > UINT16_MAX)
		return "port";
	if (entry->block_bytes < SMALLEST_BLOCK_BYTES || entry->block_bytes > LARGEST_BLOCK_BYTES)
		return "block";
	if (!entry->rate_kbps || entry->rate_kbps > UINT32_MAX)
		return "rate";
	return entry->sender > UINT32_MAX ? "sender" : NULL;
}

/* Returns the name of a field that is missing or wrong, or NULL. Unknown ones are passed over. */
static const char *parse_image(struct span line, struct catalogue_entry *entry)
{
	unsigned int seen = 0;

	*entry = (struct catalogue_entry){};
	for (struct span word; (word = take_word(&line)).len;) {
		struct span name = span_take_field(&word, '=');

		for (size_t i = 0; i < ARRAY_SIZE(fields); i++) {
			if (!span_equals_nocase(name, fields[i].name))
				continue;
			if (seen >> i & 1 ||
			    !parse_value(word, fields[i].kind, (char *)entry + fields[i].offset))
				return fields[i].name;
			seen |= 1U << i;
		}
	}

	unsigned int missing =
		~seen & (FIELDS_OF_ALL | (seen & FIELDS_OF_STREAM ? FIELDS_OF_STREAM : 0));
	struct span scheme = entry->nfs;

	if (missing)
		return fields[__builtin_ctz(missing)].name;
	if (scheme.len && !span_take_prefix(&scheme, "nfs://"))
		return "nfs";
	return entry->group ? out_of_range(entry) : NULL;
}

static int check_heading(struct span keyword, struct span line)
{
	uint64_t version;

	if (!span_equals_nocase(keyword, "ibboot-catalogue") ||
	    !parse_number(take_word(&line), &version))
		return error_set(-EINVAL, "It does not start with \"ibboot-catalogue %u\".",
				 CATALOGUE_VERSION);
	if (version != CATALOGUE_VERSION)
		return error_set(-EINVAL, "It has version %lu, and this ibboot reads only %u.",
				 version, CATALOGUE_VERSION);
	return 0;
}

int catalogue_find(struct span text, const struct file_key *key, struct catalogue_entry *found)
{
	uint8_t line_end = span_contains(text, "\n") ? '\n' : '\r';
	struct span line, keyword;
	unsigned int number = 0;
	bool listed = false;

	do {
		line = span_take_field(&text, line_end);
		keyword = take_word(&line);
		number++;
	} while (!keyword.len && text.len);

	int rc = check_heading(keyword, line);

	while (!rc && text.len) {
		struct catalogue_entry entry;

		line = span_take_field(&text, line_end);
		number++;
		if (!span_equals_nocase(take_word(&line), "image"))
			continue;

		const char *wrong = parse_image(line, &entry);

		if (!wrong && memcmp(&entry.key, key, sizeof(*key)) != 0)
			continue;
		/* Two files that look alike: either could be taken for the other. */
		if (!wrong && listed && memcmp(entry.sha256, found->sha256, SHA256_BYTES) != 0)
			wrong = "sha256";
		if (wrong)
			return error_set(-EINVAL, "Line %u has no usable %s=.", number, wrong);
		if (!listed)
			*found = entry;
		listed = true;
	}
	return rc || listed ? rc : error_plain(-ENOENT);
}
