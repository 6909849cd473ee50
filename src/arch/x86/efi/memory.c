/* Pages, from the firmware's allocator. */
#include <ipxe/platform.h>
#include <ipxe/ranges.h>

#include "../common/x86.h"
#include "environment.h"

/* Kernels need low memory for their own start-up. */
#define LOWEST_PAGE MIB

/* The firmware frees nothing when an image exits. */
static struct ranges owned_pages;

/* Kept between looks, or each would change the map that it looks at. */
static uint8_t *map;
static size_t map_capacity;

static void resize_map(size_t size)
{
	if (map)
		efi.boot->free_pool(map);
	if (!size ||
	    efi_failed(efi.boot->allocate_pool(EFI_BOOT_SERVICES_DATA, size, (void **)&map)))
		map = NULL;
	map_capacity = map ? size : 0;
}

/* What is free right now. Valid until the next call. */
static struct ranges *free_ranges(void)
{
	static struct ranges set;
	size_t size, key, stride;
	uint32_t version;
	efi_status_t status = EFI_BUFFER_TOO_SMALL;

	set.count = 0;
	for (int tries = 0; tries < 4 && status == EFI_BUFFER_TOO_SMALL; tries++) {
		size = map_capacity;
		status = efi.boot->get_memory_map(&size, map, &key, &stride, &version);
		if (status == EFI_BUFFER_TOO_SMALL)
			resize_map(2 * size);
	}
	if (efi_failed(status) || !map)
		return &set;

	for (size_t at = 0; at + stride <= size; at += stride) {
		const struct efi_memory_descriptor *entry = (const void *)(map + at);

		if (entry->type == EFI_CONVENTIONAL_MEMORY &&
		    !(entry->attributes & EFI_MEMORY_SPECIAL_PURPOSE))
			ranges_add(&set, entry->start, entry->pages * PAGE_BYTES);
	}
	ranges_remove(&set, 0, LOWEST_PAGE);
	return &set;
}

bool platform_pages_claim(void *start, size_t size)
{
	uint64_t address = (uintptr_t)start;

	if (efi_failed(efi.boot->allocate_pages(EFI_ALLOCATE_AT, EFI_LOADER_DATA, size / PAGE_BYTES,
						&address)))
		return false;
	ranges_add(&owned_pages, address, size);
	return true;
}

void *platform_pages_alloc(size_t size, size_t alignment, uint64_t limit)
{
	/* No event may take the pages between the look and the claim. */
	efi_tpl_t previous = efi.boot->raise_tpl(EFI_TPL_NOTIFY);
	struct ranges *set = free_ranges();
	void *start;

	do
		start = (void *)ranges_take_top(set, size, MAX(alignment, PAGE_BYTES), limit);
	while (start && !platform_pages_claim(start, size));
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

/* The page tables are the firmware's, so stacks have only their marks. */
void x86_guard_page(void *page, bool guarded)
{
}
