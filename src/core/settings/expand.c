/*
 * ${...} expansion. Text is copied a byte at a time. A closing brace takes the last open reference
 * back off the result, and its value is copied in the same way: so inner references go first,
 * values are scanned again, and no byte is looked at more than a few times.
 */
#include <ipxe/format.h>
#include <ipxe/memory.h>
#include <ipxe/string.h>
#include "internal.h"

#define MAX_DEPTH 32
#define OPTION_HOST_NAME 12

struct expansion {
	char *text;
	size_t len, size;
	size_t scanned;
	unsigned int open_references, depth;
	bool in_url;
	void (*prepare)(struct span reference); /* may be NULL */
};

static int scan(struct expansion *result, const char *text);

/* The machine's names for itself are data: in a URL they must not end the path or a parameter. */
static int print(const struct setting *setting, const struct setting_value *value, bool in_url,
		 char **text)
{
	if (!in_url || value->type != SETTING_STRING || !value->origin ||
	    (value->origin != &smbios_scope && setting->option != OPTION_HOST_NAME))
		return setting_print(value, text);
	*text = mem_alloc(3 * value->bytes.len + 1);
	if (!*text)
		return -ENOMEM;
	setting_percent_encode(*text, value->bytes, "%#?&", false);
	return 0;
}

/* Not inlined, or its large frame would be on the stack once for each level of references. */
__attribute__((noinline)) static int value_of(struct expansion *result, struct span name,
					      char **text)
{
	struct setting_reference reference;
	struct setting_value value;
	int rc = setting_lookup(name, &reference, &value);

	if (rc)
		return rc;
	rc = print(reference.setting, &value, result->in_url && !result->open_references, text);
	/* Bytes that give no text, such as those after a zero, were work too. */
	result->scanned += value.bytes.len - (rc ? 0 : strnlen(*text, value.bytes.len));
	return rc;
}

static int close_reference(struct expansion *result)
{
	size_t start = result->len;
	struct span name;
	char *value;
	int rc;

	while (memcmp(result->text + start - 2, "${", 2) != 0)
		start--;
	name = span_of(result->text + start, result->len - start);
	if (result->depth == MAX_DEPTH)
		return error_set(-ELOOP,
				 "${%.*s} refers to itself, or lies more than %u references deep.",
				 (int)MIN(name.len, 100), name.data, MAX_DEPTH);
	result->len = start - 2;
	result->open_references--;
	if (result->prepare)
		result->prepare(name);
	rc = value_of(result, name, &value);
	if (rc)
		return rc == -ENOMEM || rc == -E2BIG ? rc : 0;
	result->depth++;
	rc = scan(result, value);
	result->depth--;
	mem_free(value);
	return rc;
}

static bool ends_with(const struct expansion *result, const char *tail, size_t len)
{
	return result->len >= len && !memcmp(result->text + result->len - len, tail, len);
}

static int append(struct expansion *result, char byte)
{
	if (result->len + 1 == result->size) {
		char *larger = mem_realloc(result->text, 2 * result->size);

		if (!larger)
			return -ENOMEM;
		result->text = larger;
		result->size *= 2;
	}
	result->text[result->len++] = byte;
	if (byte == '{' && ends_with(result, "${", 2))
		result->open_references++;
	if (byte == '?' || (byte == '/' && ends_with(result, "://", 3)))
		result->in_url = true;
	return 0;
}

static int scan(struct expansion *result, const char *text)
{
	int rc = 0;

	for (; *text && !rc; text++) {
		if (++result->scanned > SETTINGS_EXPANSION_MAX_BYTES)
			return error_set(-E2BIG, "${...} expands to more than the limit of %s.",
					 size_text(SETTINGS_EXPANSION_MAX_BYTES).text);
		rc = *text == '}' && result->open_references ? close_reference(result)
							     : append(result, *text);
	}
	return rc;
}

int settings_expand_with(const char *text, char **result, void (*prepare)(struct span reference))
{
	struct expansion expansion = { .size = strlen(text) + 1, .prepare = prepare };
	int rc;

	*result = NULL;
	expansion.text = mem_alloc(expansion.size);
	if (!expansion.text)
		return -ENOMEM;
	rc = scan(&expansion, text);
	if (rc) {
		mem_free(expansion.text);
		return rc;
	}
	error_clear(); /* of references that were unset */
	expansion.text[expansion.len] = 0;
	*result = expansion.text;
	return 0;
}

int settings_expand(const char *text, char **result)
{
	return settings_expand_with(text, result, NULL);
}
