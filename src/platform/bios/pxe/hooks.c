/* The interrupt hooks that a PXE program relies on, and the memory map that they report. */
#include <ipxe/string.h>

#include "pxe.h"

#define SMALL_BLOCKS_END (16 * MIB)
#define LARGE_BLOCK (64 * KIB)

struct hook {
	uint8_t vector;
	const uint8_t *handler;
	size_t next_offset; /* in struct resident */
	bool installed;
};

static struct hook hooks[] = {
	{ 0x15, resident_int15, RESIDENT_NEXT_INT15, false },
	{ 0x1a, resident_int1a, RESIDENT_NEXT_INT1A, false },
};

static void report(uint64_t start, uint64_t end, uint32_t type)
{
	if (start < end && resident->map_count < ARRAY_SIZE(resident->map))
		resident->map[resident->map_count++] =
			(struct e820_entry){ start, end - start, type };
}

static void report_ram(const struct e820_entry *entry, const struct ranges *usable)
{
	uint64_t at = entry->start, end = entry->start + entry->size;

	for (size_t i = 0; i < usable->count; i++) {
		uint64_t first = MAX(usable->at[i].start, at), last = MIN(usable->at[i].end, end);

		if (first < last) {
			report(at, first, E820_RESERVED);
			report(first, last, E820_RAM);
			at = last;
		}
	}
	report(at, end, E820_RESERVED);
}

/* The older calls know only of the memory that runs unbroken from 1 MiB. */
static void report_extended_memory(const struct ranges *usable)
{
	uint64_t end = MIB;

	for (size_t i = 0; i < usable->count; i++)
		if (usable->at[i].start == MIB)
			end = MIN(usable->at[i].end, 4 * GIB);
	resident->kib_from_1m = (MIN(end, SMALL_BLOCKS_END) - MIB) / KIB;
	resident->blocks_from_16m = (MAX(end, SMALL_BLOCKS_END) - SMALL_BLOCKS_END) / LARGE_BLOCK;
}

void pxe_hooks_prepare(const struct ranges *lent)
{
	struct ranges usable = *lent;

	ranges_add(&usable, 0, base_memory_end());
	ranges_add(&usable, MIB, memory_kernel_area_end() - MIB);
	resident->map_count = 0;
	for (size_t i = 0; i < bios_memory_map.count; i++) {
		const struct e820_entry *entry = &bios_memory_map.entries[i];

		if (entry->type == E820_RAM)
			report_ram(entry, &usable);
		else
			report(entry->start, entry->start + entry->size, entry->type);
	}
	report_extended_memory(&usable);
}

static struct far_pointer *next_handler(const struct hook *hook)
{
	return (struct far_pointer *)((uint8_t *)resident + hook->next_offset);
}

void pxe_hooks_install(void)
{
	for (struct hook *hook = hooks; hook < hooks + ARRAY_SIZE(hooks); hook++) {
		if (hook->installed)
			continue;
		*next_handler(hook) = *interrupt_vector(hook->vector);
		*interrupt_vector(hook->vector) = resident_entry(hook->handler);
		hook->installed = true;
	}
	resident->hooks_active = true;
}

bool pxe_hooks_remove(void)
{
	bool all_removed = true;

	resident->hooks_active = false;
	for (struct hook *hook = hooks; hook < hooks + ARRAY_SIZE(hooks); hook++) {
		struct far_pointer ours = resident_entry(hook->handler);

		if (hook->installed &&
		    !memcmp(interrupt_vector(hook->vector), &ours, sizeof(ours))) {
			*interrupt_vector(hook->vector) = *next_handler(hook);
			hook->installed = false;
		}
		all_removed &= !hook->installed;
	}
	return all_removed;
}
