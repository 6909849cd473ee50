/* Pages of RAM, from the BIOS's E820 map. */
#include <ipxe/dma.h>
#include <ipxe/errno.h>
#include <ipxe/platform.h>
#include <ipxe/string.h>

#include "bios.h"

#define E820_ENABLED 1
#define MAX_E820_CALLS 1024
/* A kernel unpacks itself from 16 MiB upwards, and old ones can run nowhere else. */
#define MAX_KERNEL_AREA (128 * MIB)
#define SMALLEST_LENT_RANGE (4 * MIB)

struct memory_map bios_memory_map;
static struct ranges ram, free_pages;
static uint64_t kernel_area_end = MIB;

static void read_map(struct memory_map *map)
{
	struct far_pointer buffer = resident_pointer(resident->buffer);
	struct {
		struct e820_entry entry;
		uint32_t attributes;
	} *reply = (void *)resident->buffer;
	uint32_t next = 0;

	for (int i = 0; i < MAX_E820_CALLS && map->count < ARRAY_SIZE(map->entries); i++) {
		struct real_frame call = { .eax = 0xe820,
					   .ebx = next,
					   .ecx = sizeof(*reply),
					   .edx = E820_SIGNATURE,
					   .es = buffer.segment,
					   .edi = buffer.offset };

		reply->attributes = E820_ENABLED;
		if (!bios_interrupt(0x15, &call) || call.eax != E820_SIGNATURE)
			return;
		if (reply->entry.size &&
		    (reply->attributes & E820_ENABLED || reply->entry.type != E820_RAM))
			map->entries[map->count++] = reply->entry;
		next = call.ebx;
		if (!next)
			return;
	}
}

static void remove_pages(struct ranges *set, uint64_t start, uint64_t size)
{
	uint64_t first = align_down(start, PAGE_BYTES);

	if (size)
		ranges_remove(set, first, align_up(start + size, PAGE_BYTES) - first);
}

/* Entries may overlap, and then the one that is not RAM counts. */
static void find_ram(const struct memory_map *map)
{
	const struct e820_entry *end = map->entries + map->count;

	for (const struct e820_entry *entry = map->entries; entry < end; entry++) {
		uint64_t first = align_up(MAX(entry->start, MIB), PAGE_BYTES);
		uint64_t last = align_down(entry->start + entry->size, PAGE_BYTES);

		if (entry->type == E820_RAM && first < last)
			ranges_add(&ram, first, last - first);
	}
	for (const struct e820_entry *entry = map->entries; entry < end; entry++)
		if (entry->type != E820_RAM)
			remove_pages(&ram, entry->start, entry->size);
}

static void set_kernel_area_aside(void)
{
	uint64_t size = align_down(MIN(handover.region / 8, MAX_KERNEL_AREA), MIB);

	kernel_area_end = MIN(MIB + size, memory_first_hole());
	remove_pages(&free_pages, MIB, kernel_area_end - MIB);
}

void memory_init(void)
{
	read_map(&bios_memory_map);
	find_ram(&bios_memory_map);
	free_pages = ram;
	set_kernel_area_aside();
	remove_pages(&free_pages, handover.region, REGION_BYTES);
	remove_pages(&free_pages, handover.initrd, handover.initrd_bytes);
	/* The BIOS may come round to the ROM again. */
	remove_pages(&free_pages, handover.payload, handover.payload_bytes);

	for (size_t i = 0; i < ram.count; i++) {
		uint64_t start = MAX(ram.at[i].start, 4 * GIB), end = ram.at[i].end;

		if (start < end && !paging_map(start, end - start, true))
			remove_pages(&free_pages, start, end - start);
	}
}

uint64_t memory_kernel_area_end(void)
{
	return kernel_area_end;
}

uint64_t memory_first_hole(void)
{
	return ram.count && ram.at[0].start == MIB ? ram.at[0].end : MIB;
}

bool memory_is_ram(uint64_t start, uint64_t size)
{
	for (size_t i = 0; i < ram.count; i++)
		if (start >= ram.at[i].start && start < ram.at[i].end)
			return size <= ram.at[i].end - start;
	return false;
}

void memory_lend(struct ranges *lent, uint64_t spare_bytes)
{
	uint64_t spare = ranges_take_top(&free_pages, spare_bytes, PAGE_BYTES, 4 * GIB);

	lent->count = 0;
	for (size_t i = 0; i < free_pages.count; i++)
		if (free_pages.at[i].end - free_pages.at[i].start >= SMALLEST_LENT_RANGE)
			lent->at[lent->count++] = free_pages.at[i];
	for (size_t i = 0; i < lent->count; i++)
		ranges_remove(&free_pages, lent->at[i].start, lent->at[i].end - lent->at[i].start);
	if (spare)
		ranges_add(&free_pages, spare, spare_bytes);
}

void memory_take_back(const struct ranges *lent)
{
	for (size_t i = 0; i < lent->count; i++)
		ranges_add(&free_pages, lent->at[i].start, lent->at[i].end - lent->at[i].start);
}

void *platform_pages_alloc(size_t size, size_t alignment, uint64_t limit)
{
	return physical(ranges_take_top(&free_pages, size, MAX(alignment, PAGE_BYTES), limit));
}

bool platform_pages_claim(void *start, size_t size)
{
	return ranges_claim(&free_pages, (uintptr_t)start, size);
}

void platform_pages_free(void *start, size_t size)
{
	ranges_add(&free_pages, (uintptr_t)start, size);
}

size_t platform_pages_largest_run(void **start)
{
	struct range largest = ranges_largest(&free_pages);

	*start = physical(largest.start);
	return largest.end - largest.start;
}

/* Below 4 GiB if possible, since not every bridge passes longer addresses. */
int platform_dma_alloc(struct dma *dma, size_t alignment)
{
	dma->cpu = platform_pages_alloc(dma->size, alignment, 4 * GIB);
	if (!dma->cpu)
		dma->cpu = platform_pages_alloc(dma->size, alignment, UINT64_MAX);
	dma->bus = (uintptr_t)dma->cpu;
	return dma->cpu ? 0 : -ENOMEM;
}

void platform_dma_free(struct dma *dma)
{
	platform_pages_free(dma->cpu, dma->size);
}
