/* Starts a Linux kernel at its real-mode entry (Documentation/x86/boot.rst). */
#include <ipxe/bzimage.h>
#include <ipxe/console.h>
#include <ipxe/endian.h>
#include <ipxe/format.h>
#include <ipxe/image.h>
#include <ipxe/pci.h>
#include <ipxe/platform.h>
#include <ipxe/string.h>

#include "bios.h"
#include "cmdline.h"

#define LOW_LOAD_ADDRESS 0x10000
#define HIGH_LOAD_ADDRESS MIB

/* The layout of the real-mode segment. */
#define SETUP_MAX_BYTES 0x8000
#define SETUP_HEAP_END 0xe000
#define SETUP_HOOK SETUP_HEAP_END
#define SETUP_CMDLINE (SETUP_HOOK + 0x40)

enum {
	PARAMS_EXT_RAMDISK_IMAGE = 0x0c0,
	PARAMS_EXT_RAMDISK_SIZE = 0x0c4,
	HEADER_VID_MODE = 0x1fa,
	HEADER_ENTRY = 0x200,
	HEADER_TYPE_OF_LOADER = 0x210,
	HEADER_LOADFLAGS = 0x211,
	HEADER_CODE32_START = 0x214,
	HEADER_RAMDISK_IMAGE = 0x218,
	HEADER_RAMDISK_SIZE = 0x21c,
	HEADER_HEAP_END_PTR = 0x224,
	HEADER_CMD_LINE_PTR = 0x228,
};

#define LOADER_UNREGISTERED 0xff
#define LOADFLAGS_CAN_USE_HEAP 0x80

struct plan {
	struct bzimage header;
	const char *cmdline;
	struct loader_options options;
	struct span initrd;
	uint32_t setup_address, kernel_address;
};

static bool misses_initrd(const struct plan *plan, uint64_t start, uint64_t size)
{
	uint64_t initrd = (uintptr_t)plan->initrd.data;

	return !plan->initrd.len || initrd >= start + size || initrd + plan->initrd.len <= start;
}

/*
 * A kernel unpacks itself at its preferred address, or where it was loaded if that is higher and it
 * is relocatable. Once it runs, it may overwrite anything of ours but the initrd.
 */
static bool can_unpack_from(const struct plan *plan, uint64_t load_address)
{
	const struct bzimage *header = &plan->header;
	uint64_t start = MAX(header->preferred_address, HIGH_LOAD_ADDRESS);

	if (header->relocatable)
		start = MAX(start, align_up(load_address, header->alignment));
	return memory_is_ram(start, header->init_size) &&
	       misses_initrd(plan, start, header->init_size) &&
	       (load_address == HIGH_LOAD_ADDRESS ||
		start + header->init_size <= MIN(plan->options.memory_end, 4 * GIB));
}

static bool take_place(struct plan *plan, void *pages, size_t size)
{
	if (pages && can_unpack_from(plan, (uintptr_t)pages)) {
		plan->kernel_address = (uintptr_t)pages;
		return true;
	}
	if (pages)
		platform_pages_free(pages, size);
	return false;
}

static bool place_relocatable(struct plan *plan)
{
	const struct bzimage *header = &plan->header;
	size_t size = align_up(header->init_size, PAGE_BYTES);
	uint64_t limit = MIN(plan->options.memory_end, 4 * GIB);
	void *lowest;

	if (take_place(plan, platform_pages_alloc(size, header->alignment, limit), size))
		return true;
	/* Memory is tight. Only the packed kernel needs pages that are free now. */
	size = align_up(header->kernel.len, PAGE_BYTES);
	return platform_pages_largest_run(&lowest) >= size && platform_pages_claim(lowest, size) &&
	       take_place(plan, lowest, size);
}

static int place_kernel(struct plan *plan)
{
	const struct bzimage *header = &plan->header;

	plan->kernel_address = header->loads_high ? HIGH_LOAD_ADDRESS : LOW_LOAD_ADDRESS;
	if (!header->loads_high)
		return 0;
	if (HIGH_LOAD_ADDRESS + header->kernel.len <= memory_kernel_area_end() &&
	    can_unpack_from(plan, HIGH_LOAD_ADDRESS))
		return 0;
	if (header->relocatable && place_relocatable(plan))
		return 0;
	return error_set(-ENOMEM,
			 "Out of memory: the kernel needs %s to unpack itself, beside an "
			 "initrd of %s.",
			 size_text(header->init_size).text, size_text(plan->initrd.len).text);
}

static int place_setup(struct plan *plan)
{
	const struct bzimage *header = &plan->header;
	uint64_t start = LOW_LOAD_ADDRESS + (header->loads_high ? 0 : header->kernel.len);

	start = align_up(start, PAGE_BYTES);
	if (header->setup.len > SETUP_MAX_BYTES ||
	    start + SETUP_CMDLINE + strlen(plan->cmdline) >= base_memory_end())
		return error_set(-ENOMEM,
				 "The kernel's real-mode part does not fit in base memory.");
	plan->setup_address = start;
	return 0;
}

static int make_plan(struct image *image, struct plan *plan)
{
	struct bzimage *header = &plan->header;
	int rc = bzimage_parse(span_of(image->data, image->len), header);

	if (!rc)
		rc = bzimage_check_cmdline(header, plan->cmdline);
	if (rc)
		return rc;
	plan->options =
		(struct loader_options){ load_le16(image->data + HEADER_VID_MODE), UINT64_MAX };
	rc = cmdline_parse_options(plan->cmdline, &plan->options);
	if (!rc)
		rc = place_setup(plan);
	if (rc)
		return rc;

	uint64_t limit = header->initrd_above_4g ? UINT64_MAX : header->initrd_limit;

	rc = initrd_join(image, MIN(limit, plan->options.memory_end), &plan->initrd);
	/* That may have moved the kernel's image. */
	if (!rc)
		rc = bzimage_parse(span_of(image->data, image->len), header);
	return rc ? rc : place_kernel(plan);
}

/* Writes "movl $value, offset(%esi)". */
static uint8_t *emit_store(uint8_t *code, uint32_t offset, uint32_t value)
{
	store_le16(code, 0x86c7);
	store_le32(code + 2, offset);
	store_le32(code + 6, value);
	return code + 10;
}

/*
 * The upper halves of the initrd's address and size lie outside the setup header, and the kernel's
 * real-mode code copies only that into its parameters. So add them on the way to its 32-bit entry.
 */
static uint32_t write_hook(const struct plan *plan)
{
	uint8_t *code = physical(plan->setup_address + SETUP_HOOK);

	code = emit_store(code, PARAMS_EXT_RAMDISK_IMAGE, (uintptr_t)plan->initrd.data >> 32);
	code = emit_store(code, PARAMS_EXT_RAMDISK_SIZE, plan->initrd.len >> 32);
	code[0] = 0xe9; /* jmp */
	store_le32(code + 1, plan->kernel_address - (uintptr_t)(code + 5));
	return plan->setup_address + SETUP_HOOK;
}

static void load_setup(const struct plan *plan)
{
	uint8_t *setup = physical(plan->setup_address);
	uint64_t initrd = plan->initrd.len ? (uintptr_t)plan->initrd.data : 0;

	memset(setup, 0, SETUP_CMDLINE);
	memcpy(setup, plan->header.setup.data, plan->header.setup.len);
	memcpy(setup + SETUP_CMDLINE, plan->cmdline, strlen(plan->cmdline) + 1);

	setup[HEADER_TYPE_OF_LOADER] = LOADER_UNREGISTERED;
	setup[HEADER_LOADFLAGS] |= LOADFLAGS_CAN_USE_HEAP;
	store_le16(setup + HEADER_VID_MODE, plan->options.video_mode);
	store_le16(setup + HEADER_HEAP_END_PTR, SETUP_HEAP_END - HEADER_ENTRY);
	store_le32(setup + HEADER_CMD_LINE_PTR, plan->setup_address + SETUP_CMDLINE);
	store_le32(setup + HEADER_RAMDISK_IMAGE, initrd);
	store_le32(setup + HEADER_RAMDISK_SIZE, plan->initrd.len);
	if (initrd + plan->initrd.len >= 4 * GIB)
		store_le32(setup + HEADER_CODE32_START, write_hook(plan));
	else if (plan->kernel_address > HIGH_LOAD_ADDRESS)
		store_le32(setup + HEADER_CODE32_START, plan->kernel_address);
}

static int run_linux(struct image *image)
{
	struct plan plan = { .cmdline = image->arguments ? image->arguments : "" };
	int rc = make_plan(image, &plan);

	if (rc)
		return error_prefix(rc, "%s", image->name);
	device_remove_all();
	console_printf("Starting %s.\n", image->name);
	bios_shut_down();
	memcpy(physical(plan.kernel_address), plan.header.kernel.data, plan.header.kernel.len);
	load_setup(&plan);

	uint16_t segment = plan.setup_address / 16;
	struct real_frame entry = { .ds = segment,
				    .es = segment,
				    .fs = segment,
				    .gs = segment,
				    .next = { 0, segment + HEADER_ENTRY / 16 } };

	real_mode_jump(&entry, (struct far_pointer){ SETUP_HEAP_END, segment });
}

static const struct image_format linux_format = { FORMAT_OF_BZIMAGE, .name = "Linux kernel",
						  .run = run_linux };
TABLE_ENTRY(image_formats, linux_format);
