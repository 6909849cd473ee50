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
	bool differs_in_url; /* it holds a name of the machine that was not escaped */
	void (*prepare)(struct span reference); /* may be NULL */
};

static int scan(struct expansion *result, const char *text);

/*
 * For each variable that was set from a name of the machine: its text, a zero, and its text as it
 * must stand in a URL. No reference can name this scope.
 */
static struct setting_scope url_forms = { .name = "in-urls", .only_by_name = true };

/* The machine's names for itself are data: in a URL they must not end the path or a parameter. */
static int print_for_url(const struct setting *setting, const struct setting_value *value,
			 char **text)
{
	struct setting_value forms;
	struct span plain;

	if (value->origin &&
	    (value->origin == &smbios_scope || setting->option == OPTION_HOST_NAME)) {
		*text = mem_alloc(3 * value->bytes.len + 1);
		if (*text)
			setting_percent_encode(*text, value->bytes, "%#?&+;$", false);
	} else if (setting_fetch(&url_forms, &(struct setting){ .name = setting->name }, &forms) &&
		   span_take_until(&forms.bytes, 0, &plain) && plain.len == value->bytes.len &&
		   !memcmp(plain.data, value->bytes.data, plain.len)) {
		*text = mem_string_of(forms.bytes);
	} else {
		return setting_print(value, text);
	}
	return *text ? 0 : -ENOMEM;
}

static int print(struct expansion *result, const struct setting *setting,
		 const struct setting_value *value, char **text)
{
	if (value->type != SETTING_STRING || result->open_references)
		return setting_print(value, text);

	int rc = print_for_url(setting, value, text);

	if (rc || result->in_url || span_equals(value->bytes, *text))
		return rc;
	result->differs_in_url = true;
	mem_free(*text);
	return setting_print(value, text);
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
	rc = print(result, reference.setting, &value, text);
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
	struct expansion expansion = { .size = strlen(text) + 3, .prepare = prepare };

	*result = NULL;
	expansion.text = mem_alloc(expansion.size);
	if (!expansion.text)
		return -ENOMEM;

	/* Behind the terminator comes the text as a URL would need it, or nothing if that is the
	 * same. */
	int rc = scan(&expansion, text) ?: append(&expansion, '\0');

	if (!rc && expansion.differs_in_url) {
		expansion.in_url = true;
		expansion.scanned = expansion.open_references = 0;
		rc = scan(&expansion, text);
	}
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

static char *put_words(char *to, char *const *words, bool for_url)
{
	for (char *const *word = words; *word; word++) {
		const char *url_form = *word + strlen(*word) + 1;
		const char *text = for_url && *url_form ? url_form : *word;

		if (word != words)
			*to++ = ' ';
		memcpy(to, text, strlen(text) + 1);
		to += strlen(text);
	}
	return to;
}

int settings_set_expanded(const char *reference, char *const *words)
{
	struct setting_reference target;
	struct setting_value value;
	size_t size = 2;

	for (char *const *word = words; *word; word++)
		size += 2 * (strlen(*word) + 1) + strlen(*word + strlen(*word) + 1);

	char *plain = mem_alloc(size);

	if (!plain)
		return -ENOMEM;

	char *for_url = put_words(plain, words, false) + 1, *end = put_words(for_url, words, true);
	int rc = settings_set(reference, plain);

	if (!rc && !setting_lookup(span_of_string(reference), &target, &value))
		rc = setting_store(&url_forms, &(struct setting){ .name = target.setting->name },
				   span_of(plain, strcmp(plain, for_url) ? end - plain : 0));
	mem_free(plain);
	return rc;
}
