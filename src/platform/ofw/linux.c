/* Starts Linux as the firmware's next client program. It picks its byte order by itself. */
#include <ipxe/console.h>
#include <ipxe/device.h>
#include <ipxe/format.h>
#include <ipxe/platform.h>
#include <ipxe/string.h>

#include "../../arch/ppc64/ppc64.h"
#include "ofw.h"
#include "placement.h"
#include "vmlinux.h"

#define CMDLINE_BYTES 2048	    /* Linux's COMMAND_LINE_SIZE */
#define DEVICE_TREE_BYTES (8 * MIB) /* ample for the copy that Linux makes */

static int check_vmlinux(struct span file)
{
	struct vmlinux kernel;

	return vmlinux_parse(file, &kernel);
}

/* The initrd may move over its own pages, and the kernel may then take what it has left. */
static int find_places(const struct vmlinux *kernel, struct span initrd, struct placement *place)
{
	struct ranges usable = ofw_memory.free;

	*place = (struct placement){
		.kernel_bytes = align_up(kernel->memory_bytes, PAGE_BYTES),
		.initrd_bytes = align_up(initrd.len, PAGE_BYTES),
		.spare_bytes = ofw_number(ofw_node("/rtas"), "rtas-size", 0) + DEVICE_TREE_BYTES,
	};
	ranges_add(&usable, (uintptr_t)initrd.data, place->initrd_bytes);
	if (placement_find(place, &usable, &ofw_memory.claimed))
		return 0;
	return error_set(
		-ENOMEM,
		"Out of memory: the kernel (%s), its file and the initrd (%s) do not fit in "
		"the %s that this partition can reach before Linux runs.",
		size_text(kernel->memory_bytes).text, size_text(initrd.len).text,
		size_text(ofw_memory.end).text);
}

static int set_command_line(const char *text)
{
	size_t size = strlen(text) + 1;

	if (size > CMDLINE_BYTES)
		return error_set(-EINVAL, "the command line has %zu bytes, and Linux takes %u.",
				 size - 1, CMDLINE_BYTES - 1);
	if (OFW_ASK("setprop", ofw_node("/chosen"), ofw_cell("bootargs"), ofw_cell(text), size) !=
	    size)
		return error_set(-EIO, "Open Firmware did not take the command line.");
	return 0;
}

static int run_linux(struct image *image)
{
	struct vmlinux kernel;
	struct placement place;
	struct span initrd;
	int rc = initrd_join(image, ofw_memory.end, &initrd);

	rc = rc ?: vmlinux_parse(image_bytes(image), &kernel);
	rc = rc ?: find_places(&kernel, initrd, &place);
	rc = rc ?: set_command_line(image->arguments ?: "");
	if (!rc) {
		/* The places were not reserved, and other tasks ran while the devices stopped. */
		device_remove_all();
		rc = find_places(&kernel, initrd, &place);
	}
	if (rc)
		return error_prefix(rc, "%s", image->name);
	console_printf("Starting %s.\n", image->name);

	uint8_t *code = (uint8_t *)place.kernel;

	memmove((void *)place.initrd, initrd.data, initrd.len);
	memcpy(code, kernel.bytes.data, kernel.bytes.len);
	memset(code + kernel.bytes.len, 0, kernel.memory_bytes - kernel.bytes.len);
	ppc64_sync_code(code, kernel.bytes.len);

	ofw_memory_release();
	if (ofw_claim(place.kernel, place.kernel_bytes) &&
	    (!initrd.len || ofw_claim(place.initrd, place.initrd_bytes)))
		ofw_start_client(place.kernel + kernel.entry, place.initrd, initrd.len);
	console_printf("The kernel did not start, or Open Firmware refused it its memory.\n");
	platform_abort();
}

static const struct image_format linux_format = {
	.name = "Linux kernel",
	.run = run_linux,
	.probe = vmlinux_probe,
	.check = check_vmlinux,
	.is_linux = true,
	.stays_out_of_initrd = true,
};
TABLE_ENTRY(image_formats, linux_format);

static enum image_match other_elf_probe(struct span file)
{
	return span_take_prefix(&file, "\177ELF") ? IMAGE_MATCH_CONTAINER : IMAGE_MATCH_NONE;
}

static const struct image_format other_elf_format = {
	.name = "an ELF file, but not a vmlinux for 64-bit POWER",
	.probe = other_elf_probe,
};
TABLE_ENTRY(image_formats, other_elf_format);
