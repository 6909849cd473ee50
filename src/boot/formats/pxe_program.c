/* Real-mode programs that use the PXE API, such as pxelinux.0. */
#include <ipxe/image.h>
#include <ipxe/string.h>
#include "../describe.h"

#define SAMPLE_BYTES 512
#define PXE_PROGRAM_MAX_BYTES (0xa0000 - 0x7c00)

/*
 * These have no signature, and a wrong guess hangs the machine. So ask that the file opens with an
 * instruction that such programs do open with, and repeats bytes as code does and noise does not:
 * 512 random bytes take 221 different values, give or take 5.
 */
enum image_match pxe_program_probe(struct span file)
{
	static const uint8_t openings[] = { 0x0e, 0x31, 0x33, 0x60, 0x66, 0x8c, 0x9c, 0xb2, 0xb4,
					    0xb8, 0xba, 0xbe, 0xe8, 0xe9, 0xea, 0xeb, 0xfa, 0xfc };
	struct span sample = span_of(file.data, MIN(file.len, SAMPLE_BYTES));
	bool seen[256] = { false };
	unsigned int values = 0;

	if (file.len > PXE_PROGRAM_MAX_BYTES || file_description(file) ||
	    !memchr(openings, file.data[0], sizeof(openings)))
		return IMAGE_MATCH_NONE;
	for (size_t i = 0; i < sample.len; i++) {
		values += !seen[sample.data[i]];
		seen[sample.data[i]] = true;
	}
	return values < 195 ? IMAGE_MATCH_GUESS : IMAGE_MATCH_NONE;
}

static const struct image_format pxe_program_format = {
	FORMAT_OF_PXE_PROGRAM,
	.offered_as = "pxe",
	.name = "probably a PXE program, which needs a BIOS",
};
TABLE_ENTRY(image_formats, pxe_program_format);
