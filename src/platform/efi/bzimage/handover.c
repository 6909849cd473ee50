/*
 * The EFI handover protocol (Linux's Documentation/x86/boot.rst). At its PE entry point a kernel
 * allocates a buffer for the initrd and has it copied there; at this one it is told the address.
 * The code that runs is still the copy that LoadImage verified.
 */
#include <ipxe/bzimage.h>
#include <ipxe/endian.h>
#include <ipxe/format.h>
#include <ipxe/platform.h>
#include <ipxe/string.h>

#include "handover.h"

/* Offsets in the zero page, which from HEADER_START on are also those in the file. */
enum {
	RAMDISK_IMAGE_HIGH = 0x0c0,
	RAMDISK_SIZE_HIGH = 0x0c4,
	HEADER_START = 0x1f1,
	VIDEO_MODE = 0x1fa,
	HEADER_LENGTH = 0x201, /* the distance of a jump to the header's end */
	HEADER_MAGIC = 0x202,
	VERSION = 0x206,
	LOADER_TYPE = 0x210,
	CODE32_START = 0x214,
	RAMDISK_IMAGE = 0x218,
	RAMDISK_SIZE = 0x21c,
	CMDLINE = 0x228,
	XLOADFLAGS = 0x236,
	HANDOVER_OFFSET = 0x264,
	HEADER_LIMIT = 0x290,
};

#define FIRST_VERSION_WITH_XLOADFLAGS 0x020c
#define XLF_EFI_HANDOVER_64 0x08
#define ENTRY_64_OFFSET 0x200
#define LOADER_UNREGISTERED 0xff
#define VIDEO_MODE_NORMAL 0xffff

typedef void handover_fn(efi_handle_t image, struct efi_system_table *system, void *zero_page);

bool efi_handover_possible(struct span kernel)
{
	return kernel.len >= HEADER_LIMIT &&
	       load_le16(kernel.data + VERSION) >= FIRST_VERSION_WITH_XLOADFLAGS &&
	       load_le16(kernel.data + XLOADFLAGS) & XLF_EFI_HANDOVER_64;
}

static void fill_zero_page(uint8_t *page, struct span file, const uint8_t *code, struct span initrd,
			   const char *cmdline)
{
	size_t header_end = MIN(HEADER_MAGIC + file.data[HEADER_LENGTH], HEADER_LIMIT);

	memset(page, 0, PAGE_BYTES);
	memcpy(page + HEADER_START, file.data + HEADER_START, header_end - HEADER_START);
	page[LOADER_TYPE] = LOADER_UNREGISTERED;
	store_le16(page + VIDEO_MODE, VIDEO_MODE_NORMAL);
	store_le32(page + CODE32_START, (uintptr_t)code);
	store_le32(page + RAMDISK_IMAGE, (uintptr_t)initrd.data);
	store_le32(page + RAMDISK_IMAGE_HIGH, (uintptr_t)initrd.data >> 32);
	store_le32(page + RAMDISK_SIZE, initrd.len);
	store_le32(page + RAMDISK_SIZE_HIGH, initrd.len >> 32);
	store_le32(page + CMDLINE, (uintptr_t)page + PAGE_BYTES);
	memcpy(page + PAGE_BYTES, cmdline, strlen(cmdline) + 1);
}

/* The headers are read afresh each time, because joining the initrd may move the file. */
static int find_code(const struct image *kernel, const struct efi_program *program,
		     struct bzimage *header, uint8_t **code)
{
	struct span file = span_of(kernel->data, kernel->len);
	struct pe_header pe;
	uint32_t address;
	int rc = bzimage_parse(file, header);

	if (!rc)
		rc = pe_parse(file, &pe);
	if (rc)
		return error_prefix(rc, "%s", kernel->name);
	if (!efi_handover_possible(file) || !pe_address_of(&pe, header->setup.len, &address) ||
	    (uint64_t)address + ENTRY_64_OFFSET + load_le32(file.data + HANDOVER_OFFSET) >=
		    program->loaded->size)
		return error_set(-ENOEXEC,
				 "%s cannot take its initrd in place: it has no EFI handover entry "
				 "(CONFIG_EFI_HANDOVER_PROTOCOL).",
				 kernel->name);
	*code = program->loaded->base + address;
	return 0;
}

int efi_handover(const struct efi_launch *launch, const struct efi_program *program)
{
	struct image *kernel = launch->image;
	const char *cmdline = launch->cmdline;
	size_t size = PAGE_BYTES + align_up(strlen(cmdline) + 1, PAGE_BYTES);
	struct bzimage header;
	struct span initrd;
	uint8_t *code;
	int rc = find_code(kernel, program, &header, &code);

	if (!rc)
		rc = initrd_join(kernel, header.initrd_above_4g ? UINT64_MAX : header.initrd_limit,
				 &initrd);
	if (rc)
		return rc;

	uint8_t *page = platform_pages_alloc(size, PAGE_BYTES, 4 * GIB);
	if (!page)
		return error_set(-ENOMEM, "No memory below 4 GiB for the kernel's parameters.");
	fill_zero_page(page, span_of(kernel->data, kernel->len), code, initrd, cmdline);

	handover_fn *entry =
		(handover_fn *)(code + ENTRY_64_OFFSET + load_le32(page + HANDOVER_OFFSET));
	efi_lend_machine();
	entry(program->handle, efi.system, page);
	efi_reclaim_machine();
	platform_pages_free(page, size);
	return error_set(-ENOEXEC, "%s returned from its EFI handover entry.", kernel->name);
}
