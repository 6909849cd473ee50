#include <ipxe/heap.h>
#include <ipxe/platform.h>

static void *get_low_pages(size_t size)
{
	return platform_pages_alloc(size, PAGE_BYTES, 4 * GIB);
}

static struct heap heap = { .get_pages = get_low_pages, .put_pages = platform_pages_free };

void *platform_heap_alloc(size_t size)
{
	return heap_alloc(&heap, size);
}

void platform_heap_free(void *block)
{
	heap_free(&heap, block);
}
