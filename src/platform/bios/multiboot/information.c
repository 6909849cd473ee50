/* What a kernel is told of the machine and its modules (Multiboot 0.6.96, section 3.3). */
#include <ipxe/format.h>
#include <ipxe/memory.h>
#include <ipxe/string.h>
#include <ipxe/url.h>

#include "../bios.h"
#include "entry.h"
#include "information.h"

enum {
	HAS_MEMORY_SIZES = 1 << 0,
	HAS_COMMAND_LINE = 1 << 2,
	HAS_MODULES = 1 << 3,
	HAS_MEMORY_MAP = 1 << 6,
	HAS_LOADER_NAME = 1 << 9,
};

struct information {
	uint32_t flags, lower_kib, upper_kib, boot_device, command_line;
	uint32_t module_count, modules, symbols[4], map_bytes, map;
	uint32_t drives_bytes, drives, configuration, loader_name;
	uint32_t absent[12]; /* APM and video */
};

struct module_entry {
	uint32_t start, end, string, reserved;
};

struct map_entry {
	uint32_t size; /* of the rest */
	struct e820_entry range;
} __attribute__((packed));

struct layout {
	struct information information;
	struct map_entry map[MAX_E820_ENTRIES];
	char loader_name[8];
	struct module_entry modules[]; /* and then the strings */
};

/* As with iPXE, the URL comes first. Kernels take that word for the file's name, and skip it. */
static int put_string(char **at, const struct image *image, uint32_t *address)
{
	size_t room = INFORMATION_END - (uintptr_t)*at;
	char *shown = url_without_password(image->url ?: image->name);
	char *word = shown ? url_escape(span_of_string(shown)) : NULL;
	size_t len = !word ? 0
			   : format(*at, room, "%s%s%s", word, image->arguments ? " " : "",
				    image->arguments ?: "");

	mem_free(shown);
	if (!word)
		return -ENOMEM;
	mem_free(word);
	if (len >= room)
		return error_set(-E2BIG, "The command lines do not fit in base memory.");
	*address = (uintptr_t)*at;
	*at += len + 1;
	return 0;
}

static void describe_memory(struct layout *layout)
{
	struct information *information = &layout->information;

	information->lower_kib = base_memory_end_without_us() / KIB;
	information->upper_kib = (MIN(memory_first_hole(), 4 * GIB) - MIB) / KIB;
	information->map = (uintptr_t)layout->map;
	information->map_bytes = bios_memory_map.count * sizeof(*layout->map);
	for (size_t i = 0; i < bios_memory_map.count; i++)
		layout->map[i] =
			(struct map_entry){ sizeof(struct e820_entry), bios_memory_map.entries[i] };
}

int multiboot_write_information(const struct image *kernel, const struct module *modules,
				size_t count)
{
	struct layout *layout = physical(INFORMATION_ADDRESS);
	char *strings = (char *)(layout->modules + count);

	*layout = (struct layout){
		.information = { .flags = HAS_MEMORY_SIZES | HAS_COMMAND_LINE | HAS_MODULES |
					  HAS_MEMORY_MAP | HAS_LOADER_NAME,
				 .module_count = count,
				 .modules = (uintptr_t)layout->modules,
				 .loader_name = (uintptr_t)layout->loader_name },
		.loader_name = "ibboot",
	};
	describe_memory(layout);

	int rc = put_string(&strings, kernel, &layout->information.command_line);

	for (size_t i = 0; i < count && !rc; i++) {
		const struct image *image = modules[i].image;
		uint32_t start = (uintptr_t)(modules[i].copy ?: image->data);

		layout->modules[i] = (struct module_entry){ start, start + image->len, 0, 0 };
		rc = put_string(&strings, image, &layout->modules[i].string);
	}
	return rc;
}
