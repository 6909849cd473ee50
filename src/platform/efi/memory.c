/* Pages, from the firmware's allocator. */
#include <ipxe/platform.h>
#include <ipxe/ranges.h>

#include "environment.h"

/* Kernels need low memory for their own start-up. */
#define LOWEST_PAGE MIB

/* The firmware frees nothing when an image exits. */
static struct ranges owned_pages;

/* Kept between looks, or each would change the map that it looks at. */
static uint8_t *map;
static size_t map_capacity, map_size, map_stride;

static void resize_map(size_t size)
{
	if (map)
		efi.boot->free_pool(map);
	if (!size ||
	    efi_failed(efi.boot->allocate_pool(EFI_BOOT_SERVICES_DATA, size, (void **)&map)))
		map = NULL;
	map_capacity = map ? size : 0;
}

/* Empty if the entry is not ours to take. */
static struct range free_part(size_t offset)
{
	const struct efi_memory_descriptor *entry = (const void *)(map + offset);

	if (entry->type != EFI_CONVENTIONAL_MEMORY ||
	    entry->attributes & EFI_MEMORY_SPECIAL_PURPOSE)
		return (struct range){ 0, 0 };
	return (struct range){ entry->start, entry->start + entry->pages * PAGE_BYTES };
}

/* Reads the map, and gives what is free right now. Valid until the next call. */
static struct ranges *free_ranges(void)
{
	static struct ranges set;
	size_t key;
	uint32_t version;
	efi_status_t status = EFI_BUFFER_TOO_SMALL;

	for (int tries = 0; tries < 4 && status == EFI_BUFFER_TOO_SMALL; tries++) {
		map_size = map_capacity;
		status = efi.boot->get_memory_map(&map_size, map, &key, &map_stride, &version);
		if (status == EFI_BUFFER_TOO_SMALL)
			resize_map(2 * map_size);
	}
	if (efi_failed(status) || !map)
		map_size = 0;

	set.count = 0;
	for (size_t at = 0; at < map_size; at += map_stride) {
		struct range part = free_part(at);

		ranges_add(&set, part.start, part.end - part.start);
	}
	ranges_remove(&set, 0, LOWEST_PAGE);
	return &set;
}

static size_t pages_within(size_t offset, uint64_t start, size_t size, uint64_t *first)
{
	struct range part = free_part(offset);
	uint64_t end = MIN(part.end, start + size);

	*first = MAX(part.start, start);
	return end > *first ? (end - *first) / PAGE_BYTES : 0;
}

/*
 * Takes what free_ranges has just found free. One call cannot span two entries of the map, and
 * neighbours stay apart if their attributes differ, as those of mirrored memory do.
 */
static bool take(uint64_t start, size_t size)
{
	uint64_t first;
	size_t at, pages;

	for (at = 0; at < map_size; at += map_stride) {
		pages = pages_within(at, start, size, &first);
		if (pages && efi_failed(efi.boot->allocate_pages(EFI_ALLOCATE_AT, EFI_LOADER_DATA,
								 pages, &first)))
			break;
	}
	if (at >= map_size) {
		ranges_add(&owned_pages, start, size);
		return true;
	}
	while (at) {
		at -= map_stride;
		pages = pages_within(at, start, size, &first);
		if (pages)
			efi.boot->free_pages(first, pages);
	}
	return false;
}

bool platform_pages_claim(void *start, size_t size)
{
	return ranges_claim(free_ranges(), (uintptr_t)start, size) && take((uintptr_t)start, size);
}

void *platform_pages_alloc(size_t size, size_t alignment, uint64_t limit)
{
	/* No event may take the pages between the look and the claim. */
	efi_tpl_t previous = efi.boot->raise_tpl(EFI_TPL_NOTIFY);
	struct ranges *set = free_ranges();
	void *start;

	do
		start = (void *)ranges_take_top(set, size, MAX(alignment, PAGE_BYTES), limit);
	while (start && !take((uintptr_t)start, size));
	efi.boot->restore_tpl(previous);
	return start;
}

void platform_pages_free(void *start, size_t size)
{
	if (!size || efi.exited)
		return;
	ranges_remove(&owned_pages, (uintptr_t)start, size);
	efi.boot->free_pages((uintptr_t)start, size / PAGE_BYTES);
}

size_t platform_pages_largest_run(void **start)
{
	struct range largest = ranges_largest(free_ranges());

	*start = (void *)largest.start;
	return largest.end - largest.start;
}

void efi_memory_release_all(void)
{
	while (owned_pages.count)
		platform_pages_free((void *)owned_pages.at[0].start,
				    owned_pages.at[0].end - owned_pages.at[0].start);
	resize_map(0);
}
