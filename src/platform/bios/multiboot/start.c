/* Starts a Multiboot kernel, such as Xen, with the other images as its modules. */
#include <ipxe/console.h>
#include <ipxe/device.h>
#include <ipxe/dhcp.h>
#include <ipxe/format.h>
#include <ipxe/memory.h>
#include <ipxe/multiboot.h>
#include <ipxe/platform.h>
#include <ipxe/string.h>

#include "../bios.h"
#include "entry.h"
#include "information.h"

#define DHCP_FEATURE_MULTIBOOT 0x19

extern const uint8_t multiboot_entry_code[], multiboot_entry_code_end[];

struct plan {
	struct image *image;
	struct image *plain; /* the same, or what was extracted from it */
	struct multiboot_kernel kernel;
	struct module *modules;
	size_t module_count;
};

static bool is_module(const struct plan *plan, const struct image *image)
{
	return image != plan->plain && !image->running && !script_probe(image_bytes(image));
}

static size_t size_of_copy(const struct module *module)
{
	return align_up(MAX(module->image->len, 1), PAGE_BYTES);
}

/* The kernel gets 32-bit addresses, so a module's end must lie below 4 GiB too. */
static int place_module(struct module *module)
{
	const struct image *image = module->image;

	if (image->len && (uintptr_t)image->data + image->len < 4 * GIB)
		return 0;
	module->copy = platform_pages_alloc(size_of_copy(module), PAGE_BYTES, 4 * GIB - PAGE_BYTES);
	if (!module->copy)
		return error_set(-ENOMEM, "Out of memory: the module %s needs %s below 4 GiB.",
				 image->name, size_text(image->len).text);
	memcpy(module->copy, image->data, image->len);
	return 0;
}

static int place_modules(struct plan *plan)
{
	size_t count = 0;

	list_for_each(struct image, image, &images, link)
		count++;
	plan->modules = mem_alloc(count * sizeof(*plan->modules));
	if (!plan->modules)
		return -ENOMEM;
	list_for_each(struct image, image, &images, link) {
		if (!is_module(plan, image))
			continue;

		struct module *module = &plan->modules[plan->module_count++];

		module->image = image;
		if (place_module(module))
			return -ENOMEM;
	}
	return 0;
}

/* The kernel area is free. Whatever reaches beyond it must be claimed. */
static int claim_place(const struct multiboot_kernel *kernel)
{
	uint64_t first = MAX(align_down(kernel->start, PAGE_BYTES), memory_kernel_area_end());
	uint64_t end = align_up(kernel->end, PAGE_BYTES);

	if (kernel->start >= MIB &&
	    (end <= first || platform_pages_claim(physical(first), end - first)))
		return 0;
	return error_set(-ENOMEM,
			 "This kernel must be loaded from %#lx to %#lx, which is not free. The "
			 "memory kept for kernels is from %#lx to %#lx.",
			 kernel->start, kernel->end, MIB, memory_kernel_area_end());
}

static int make_plan(struct plan *plan)
{
	int rc = 0;

	if (multiboot_is_packed(image_bytes(plan->image)))
		rc = image_extract(plan->image, plan->image->name, &plan->plain);
	if (rc)
		return rc;
	rc = multiboot_parse(image_bytes(plan->plain), &plan->kernel);
	if (!rc)
		rc = place_modules(plan);
	if (!rc)
		rc = multiboot_write_information(plan->image, plan->modules, plan->module_count);
	if (!rc)
		rc = claim_place(&plan->kernel);
	return rc ? error_prefix(rc, "%s", plan->image->name) : 0;
}

static void drop_plan(struct plan *plan)
{
	for (size_t i = 0; i < plan->module_count; i++)
		if (plan->modules[i].copy)
			platform_pages_free(plan->modules[i].copy, size_of_copy(&plan->modules[i]));
	mem_free(plan->modules);
	if (plan->plain != plan->image)
		image_remove(plan->plain);
}

static void load(const struct multiboot_kernel *kernel)
{
	for (size_t i = 0; i < kernel->segment_count; i++) {
		const struct multiboot_segment *segment = &kernel->segments[i];
		uint8_t *to = physical(segment->address);

		memcpy(to, segment->bytes.data, segment->bytes.len);
		memset(to + segment->bytes.len, 0, segment->size - segment->bytes.len);
	}
	memcpy(physical(ENTRY_CODE_ADDRESS), multiboot_entry_code,
	       multiboot_entry_code_end - multiboot_entry_code);
}

static int run_multiboot(struct image *image)
{
	struct plan plan = { .image = image, .plain = image };
	int rc = make_plan(&plan);

	if (rc) {
		drop_plan(&plan);
		return rc;
	}
	device_remove_all();
	console_printf("Starting %s.\n", image->name);
	bios_shut_down();
	load(&plan.kernel);

	struct real_frame frame = { .esi = plan.kernel.entry,
				    .ebx = INFORMATION_ADDRESS,
				    .next = { 0, ENTRY_CODE_ADDRESS / 16 } };

	real_mode_jump(&frame, (struct far_pointer){ ENTRY_STACK_BYTES, ENTRY_CODE_ADDRESS / 16 });
}

static const struct image_format multiboot_format = { .probe = multiboot_probe,
						      .name = "Multiboot",
						      .run = run_multiboot };
TABLE_ENTRY(image_formats, multiboot_format);

static const uint8_t multiboot_feature = DHCP_FEATURE_MULTIBOOT;
TABLE_ENTRY(dhcp_features, multiboot_feature);
