/* UEFI programs (Microsoft's "PE Format"). */
#include <ipxe/endian.h>
#include <ipxe/image.h>
#include <ipxe/string.h>

#define DOS_PE_OFFSET 0x3c

enum image_match pe_probe(struct span file)
{
	bool is_pe = file.len >= DOS_PE_OFFSET + 4 && !memcmp(file.data, "MZ", 2) &&
		     span_take(&file, load_le32(file.data + DOS_PE_OFFSET), NULL) &&
		     file.len >= 4 && !memcmp(file.data, "PE\0\0", 4);

	return is_pe ? IMAGE_MATCH_CONTAINER : IMAGE_MATCH_NONE;
}

static const struct image_format pe_format = {
	FORMAT_OF_PE,
	.name = "a UEFI program, and this machine was started by a BIOS",
};
TABLE_ENTRY(image_formats, pe_format);
