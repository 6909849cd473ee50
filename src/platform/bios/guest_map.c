/* The memory map that INT 15h reports to a guest: the BIOS's, without what we keep. */
#include "guest.h"

#define SMALL_BLOCKS_END (16 * MIB)
#define LARGE_BLOCK (64 * KIB)

static struct ranges usable;

static void report(uint64_t start, uint64_t end, uint32_t type)
{
	if (start < end && resident->map_count < ARRAY_SIZE(resident->map))
		resident->map[resident->map_count++] =
			(struct e820_entry){ start, end - start, type };
}

static void report_ram(const struct e820_entry *entry)
{
	uint64_t at = entry->start, end = entry->start + entry->size;

	for (size_t i = 0; i < usable.count; i++) {
		uint64_t first = MAX(usable.at[i].start, at), last = MIN(usable.at[i].end, end);

		if (first < last) {
			report(at, first, E820_RESERVED);
			report(first, last, E820_RAM);
			at = last;
		}
	}
	report(at, end, E820_RESERVED);
}

/* The older calls know only of the memory that runs unbroken from 1 MiB. */
static void report_extended_memory(void)
{
	uint64_t end = MIB;

	for (size_t i = 0; i < usable.count; i++)
		if (usable.at[i].start == MIB)
			end = MIN(usable.at[i].end, 4 * GIB);
	resident->kib_from_1m = (MIN(end, SMALL_BLOCKS_END) - MIB) / KIB;
	resident->blocks_from_16m = (MAX(end, SMALL_BLOCKS_END) - SMALL_BLOCKS_END) / LARGE_BLOCK;
}

void guest_map_prepare(const struct ranges *lent)
{
	usable = *lent;
	ranges_add(&usable, 0, base_memory_end());
	ranges_add(&usable, MIB, memory_kernel_area_end() - MIB);
	resident->map_count = 0;
	for (size_t i = 0; i < bios_memory_map.count; i++) {
		const struct e820_entry *entry = &bios_memory_map.entries[i];

		if (entry->type == E820_RAM)
			report_ram(entry);
		else
			report(entry->start, entry->start + entry->size, entry->type);
	}
	report_extended_memory();
}

void *guest_memory(uint64_t address, uint64_t size)
{
	uint64_t end = address + size, first = MAX(address, MIB);
	bool allowed = end <= MIB;

	for (size_t i = 0; i < usable.count; i++)
		allowed |= first >= usable.at[i].start && end <= usable.at[i].end;
	return allowed && end >= address ? physical(address) : NULL;
}
