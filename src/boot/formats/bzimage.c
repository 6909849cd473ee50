#include <ipxe/bzimage.h>
#include <ipxe/endian.h>
#include <ipxe/image.h>
#include <ipxe/string.h>

#define SECTOR_BYTES 512UL
#define PARAGRAPH_BYTES 16UL

enum {
	SETUP_SECTS = 0x1f1,
	SYSSIZE = 0x1f4,
	BOOT_FLAG = 0x1fe,
	HEADER_MAGIC = 0x202,
	VERSION = 0x206,
	LOADFLAGS = 0x211,
	INITRD_ADDR_MAX = 0x22c,
	KERNEL_ALIGNMENT = 0x230,
	RELOCATABLE_KERNEL = 0x234,
	XLOADFLAGS = 0x236,
	CMDLINE_SIZE = 0x238,
	PREF_ADDRESS = 0x258,
	INIT_SIZE = 0x260,
};

#define LOADED_HIGH 0x01
#define XLF_CAN_BE_LOADED_ABOVE_4G 0x02

bool bzimage_has_signature(struct span file)
{
	return file.len >= VERSION + 2 && load_le16(file.data + BOOT_FLAG) == 0xaa55 &&
	       !memcmp(file.data + HEADER_MAGIC, "HdrS", 4);
}

/* Each field exists from some version of the protocol on; before it, the given default holds. */
static void read_fields(const uint8_t *bytes, struct bzimage *header)
{
	unsigned int version = header->version;

	header->loads_high = bytes[LOADFLAGS] & LOADED_HIGH;
	header->initrd_limit =
		version >= 0x203 ? load_le32(bytes + INITRD_ADDR_MAX) + 1UL : 0x38000000;
	header->relocatable = version >= 0x205 && bytes[RELOCATABLE_KERNEL];
	header->alignment = header->relocatable ? load_le32(bytes + KERNEL_ALIGNMENT) : PAGE_BYTES;
	header->cmdline_max = version >= 0x206 ? load_le32(bytes + CMDLINE_SIZE) : 255;
	header->preferred_address = version >= 0x20a ? load_le64(bytes + PREF_ADDRESS) : 0;
	if (!header->preferred_address)
		header->preferred_address = header->loads_high ? MIB : 64 * KIB;
	header->init_size =
		MAX(version >= 0x20a ? load_le32(bytes + INIT_SIZE) : 0, header->kernel.len);
	header->initrd_above_4g =
		version >= 0x20c && load_le16(bytes + XLOADFLAGS) & XLF_CAN_BE_LOADED_ABOVE_4G;
}

int bzimage_parse(struct span file, struct bzimage *header)
{
	const uint8_t *bytes = file.data;

	if (!bzimage_has_signature(file))
		return error_set(-ENOEXEC, "This is not a Linux kernel.");
	*header = (struct bzimage){ .version = load_le16(bytes + VERSION), .kernel = file };
	if (header->version < 0x202)
		return error_set(-ENOEXEC,
				 "The kernel's boot protocol, %u.%02u, is older than 2.02.",
				 header->version >> 8, header->version & 0xff);

	size_t setup_len = ((bytes[SETUP_SECTS] ? bytes[SETUP_SECTS] : 4) + 1) * SECTOR_BYTES;
	size_t paragraphs = header->version >= 0x204 ? load_le32(bytes + SYSSIZE) : 0;
	size_t whole_len = setup_len + paragraphs * PARAGRAPH_BYTES;

	/* The header rounds the length up to a paragraph. */
	if (file.len <= setup_len || align_up(file.len, PARAGRAPH_BYTES) < whole_len)
		return error_set(
			-EPIPE,
			"The kernel is truncated: it has %zu bytes, but its header says %zu.",
			file.len, whole_len);
	if (file.len >= GIB)
		return error_set(-ENOEXEC, "The kernel is too large: 1 GiB or more.");
	span_take(&header->kernel, setup_len, &header->setup);
	read_fields(bytes, header);
	if (!header->alignment || header->alignment & (header->alignment - 1))
		return error_set(-ENOEXEC, "The kernel's header is damaged: its alignment is %#x.",
				 header->alignment);
	return 0;
}

int bzimage_check_cmdline(const struct bzimage *header, const char *cmdline)
{
	size_t len = cmdline ? strlen(cmdline) : 0;

	if (len > header->cmdline_max)
		return error_set(
			-E2BIG,
			"The command line has %zu characters, but this kernel takes only %u.", len,
			header->cmdline_max);
	return 0;
}

enum image_match bzimage_probe(struct span file)
{
	return bzimage_has_signature(file) ? IMAGE_MATCH_EXACT : IMAGE_MATCH_NONE;
}

int bzimage_check(struct span file)
{
	struct bzimage header;

	return bzimage_parse(file, &header);
}

static const struct image_format bzimage_format = {
	FORMAT_OF_BZIMAGE,
	.offered_as = "bzimage",
	.name = "a Linux kernel for x86",
};
TABLE_ENTRY(image_formats, bzimage_format);
