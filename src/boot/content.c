#include <ipxe/bzimage.h>
#include <ipxe/endian.h>
#include <ipxe/format.h>
#include <ipxe/string.h>
#include "content.h"

#define SAMPLE_BYTES 512
#define PXE_PROGRAM_MAX_BYTES (0xa0000 - 0x7c00)
#define PE_OFFSET_AT 0x3c

static struct span sample_of(struct span file)
{
	return span_of(file.data, MIN(file.len, SAMPLE_BYTES));
}

static struct span text_start(struct span file)
{
	span_take_prefix(&file, "\xef\xbb\xbf");
	while (file.len && is_space(file.data[0]))
		span_take(&file, 1, NULL);
	return file;
}

bool content_is_script(struct span file)
{
	file = text_start(file);
	return (span_take_prefix(&file, "#!ipxe") || span_take_prefix(&file, "#!gpxe")) &&
	       (!file.len || is_space(file.data[0]));
}

bool content_is_efi(struct span file)
{
	return file.len >= PE_OFFSET_AT + 4 && !memcmp(file.data, "MZ", 2) &&
	       span_take(&file, load_le32(file.data + PE_OFFSET_AT), NULL) && file.len >= 4 &&
	       !memcmp(file.data, "PE\0\0", 4);
}

bool content_is_program(struct span file)
{
	return content_is_script(file) || bzimage_has_signature(file);
}

/* By the magic of its settings slot, spelt in two parts lest this very code look like a slot. */
bool content_is_ibboot(struct span file)
{
	char magic[20];

	format(magic, sizeof(magic), "ibboot-%s", "stamp-rec");
	return span_contains(file, magic);
}

/* In any 8-bit encoding. A few control characters pass, since logs and prompts have them. */
static bool is_text(struct span file)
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

const char *content_description(struct span file)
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
	if (!is_text(file))
		return NULL;
	if (span_take_prefix(&start, "<"))
		return "an HTML page, probably an error message from the server";
	return "text. A script must start with the line #!ipxe";
}

/*
 * These have no signature, and a wrong guess hangs the machine. So ask that the file opens with an
 * instruction that such programs do open with, and repeats bytes as code does and noise does not:
 * 512 random bytes take 221 different values, give or take 5.
 */
bool content_may_be_pxe_program(struct span file)
{
	static const uint8_t openings[] = { 0x0e, 0x31, 0x33, 0x60, 0x66, 0x8c, 0x9c, 0xb2, 0xb4,
					    0xb8, 0xba, 0xbe, 0xe8, 0xe9, 0xea, 0xeb, 0xfa, 0xfc };
	struct span sample = sample_of(file);
	bool seen[256] = { false };
	unsigned int values = 0;

	if (file.len > PXE_PROGRAM_MAX_BYTES || content_description(file) ||
	    !memchr(openings, file.data[0], sizeof(openings)))
		return false;
	for (size_t i = 0; i < sample.len; i++) {
		values += !seen[sample.data[i]];
		seen[sample.data[i]] = true;
	}
	return values < 195;
}
