/* Documentation/x86/boot.rst, "Special Command Line Options". */
#include <ipxe/error.h>
#include <ipxe/string.h>

#include "cmdline.h"

static bool take_word(struct span *text, struct span *word)
{
	size_t len = 0;

	*text = span_trim(*text);
	while (len < text->len && !is_space(text->data[len]))
		len++;
	return len && span_take(text, len, word);
}

static bool take_c_number(struct span *text, uint64_t *value)
{
	if (span_take_prefix(text, "0x") || span_take_prefix(text, "0X"))
		return span_take_number(text, 16, value);
	return span_take_number(text, text->len && text->data[0] == '0' ? 8 : 10, value);
}

static int parse_video_mode(struct span value, uint16_t *mode)
{
	static const char names[][8] = { "normal", "ext", "ask" };
	struct span rest = value;
	uint64_t number;

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		if (span_equals(value, names[i])) {
			*mode = VIDEO_MODE_NORMAL - i;
			return 0;
		}
	}
	if (!take_c_number(&rest, &number) || rest.len || number > UINT16_MAX)
		return error_set(-EINVAL,
				 "vga=%.*s is not a video mode. Give a number, normal, ext or ask.",
				 (int)value.len, value.data);
	*mode = number;
	return 0;
}

/* What is no size, such as mem=nopentium, is the kernel's business. It obeys the lowest. */
static void parse_memory_end(struct span value, uint64_t *end)
{
	static const char units[] = "kmgtpe";
	uint64_t size;

	if (!take_c_number(&value, &size) || !size)
		return;

	const char *unit = value.len ? strchr(units, to_lower(value.data[0])) : NULL;
	unsigned int shift = unit ? 10 * (unit - units + 1) : 0;

	if (size <= *end >> shift)
		*end = size << shift;
}

int cmdline_parse_options(const char *cmdline, struct loader_options *options)
{
	struct span rest = span_of_string(cmdline), word;
	int rc = 0;

	/* What follows "--" belongs to init. Installers repeat options after "---", which do count.
	 */
	while (!rc && take_word(&rest, &word) && !span_equals(word, "--")) {
		if (span_take_prefix(&word, "vga="))
			rc = parse_video_mode(word, &options->video_mode);
		else if (span_take_prefix(&word, "mem="))
			parse_memory_end(word, &options->memory_end);
	}
	return rc;
}

static bool is_added_by_loader(struct span word)
{
	return span_take_prefix(&word, "BOOT_IMAGE=") || span_take_prefix(&word, "initrd=");
}

/* Boot loaders add at either end. Further in, initrd= may be meant for a kernel. */
size_t cmdline_to_script(struct span cmdline, char *script)
{
	struct span rest = cmdline, word;

	while (take_word(&rest, &word) && is_added_by_loader(word))
		cmdline = rest;
	cmdline = span_trim(cmdline);

	size_t len = 0;

	for (rest = cmdline; take_word(&rest, &word);)
		if (!span_take_prefix(&word, "BOOT_IMAGE="))
			len = word.data + word.len - cmdline.data;
	memcpy(script, cmdline.data, len);
	return len;
}
