#include <ipxe/format.h>
#include <ipxe/string.h>
#include "describe.h"

#define SAMPLE_BYTES 512

static struct span sample_of(struct span file)
{
	return span_of(file.data, MIN(file.len, SAMPLE_BYTES));
}

struct span text_start(struct span file)
{
	span_take_prefix(&file, "\xef\xbb\xbf");
	while (file.len && is_space(file.data[0]))
		span_take(&file, 1, NULL);
	return file;
}

/* By the magic of its settings slot, spelt in two parts lest this very code look like a slot. */
bool file_is_ibboot(struct span file)
{
	char magic[20];

	format(magic, sizeof(magic), "ibboot-%s", "stamp-rec");
	return span_contains(file, magic);
}

/* In any 8-bit encoding. A few control characters pass, since logs and prompts have them. */
bool file_is_text(struct span file)
{
	struct span sample = sample_of(file);
	size_t controls = 0;

	for (size_t i = 0; i < sample.len; i++)
		controls +=
			sample.data[i] < ' ' && !is_space(sample.data[i]) && sample.data[i] != 0x1b;
	return controls <= sample.len / 32;
}

static bool is_utf16(struct span file)
{
	struct span sample = sample_of(file);
	bool marked = span_take_prefix(&file, "\xff\xfe") || span_take_prefix(&file, "\xfe\xff");
	size_t ascii = 0;

	for (size_t i = 0; i + 1 < sample.len; i += 2)
		ascii += !sample.data[i] != !sample.data[i + 1] &&
			 (sample.data[i] | sample.data[i + 1]) < 0x7f;
	return marked || ascii * 2 > sample.len * 7 / 8;
}

const char *file_description(struct span file)
{
	static const struct {
		const char *magic, *description;
	} known[] = {
		{ "\x1f\x8b", "gzip data, such as an initrd" },
		{ "\xfd"
		  "7zXZ",
		  "xz data, such as an initrd" },
		{ "\x28\xb5\x2f\xfd", "zstd data, such as an initrd" },
		{ "07070", "a cpio archive, such as an initrd" },
		{ "\x7f"
		  "ELF",
		  "an ELF file. For Linux, use vmlinuz and not vmlinux" },
		{ "\x55\xaa", "an option ROM" },
	};
	struct span start = text_start(file);

	if (!file.len)
		return "an empty file";
	for (size_t i = 0; i < ARRAY_SIZE(known); i++)
		if (span_take_prefix(&file, known[i].magic))
			return known[i].description;
	if (is_utf16(file))
		return "text in UTF-16. If it is a script, save it as UTF-8";
	if (!file_is_text(file))
		return NULL;
	if (span_take_prefix(&start, "<"))
		return "an HTML page, probably an error message from the server";
	return "text. A script must start with the line #!ipxe";
}
