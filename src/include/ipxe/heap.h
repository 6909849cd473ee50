/* A small-block allocator, for platforms that have only pages. */
#pragma once

#include <ipxe/base.h>

#define HEAP_CLASSES 11 /* blocks of 32 bytes to 32 KiB; larger ones get pages of their own */

struct heap {
	void *(*get_pages)(size_t size);
	void (*put_pages)(void *start, size_t size);
	struct heap_block *free[HEAP_CLASSES];
	uint8_t *spare;
	size_t spare_len;
};

void *heap_alloc(struct heap *heap, size_t size); /* 16-byte aligned; NULL on failure */
void heap_free(struct heap *heap, void *block);
