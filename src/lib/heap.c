/* Free lists by power of two: every call takes constant time, at up to twice the space. */
#include <ipxe/heap.h>

#define SMALLEST_LOG2 5
#define SLAB_BYTES (256 * KIB)

struct heap_block {
	size_t size;		      /* with this header */
	struct heap_block *next_free; /* itself, while in use */
};

static unsigned int class_of(size_t size)
{
	return MAX(log2_ceil(size), SMALLEST_LOG2) - SMALLEST_LOG2;
}

static struct heap_block *carve(struct heap *heap, size_t size)
{
	if (heap->spare_len < size) {
		uint8_t *slab = heap->get_pages(SLAB_BYTES);

		if (!slab)
			return NULL;
		heap->spare = slab;
		heap->spare_len = SLAB_BYTES;
	}
	heap->spare_len -= size;
	return (struct heap_block *)(heap->spare + heap->spare_len);
}

void *heap_alloc(struct heap *heap, size_t size)
{
	struct heap_block *block;

	if (size > SIZE_MAX / 2)
		return NULL;
	size += sizeof(*block);

	unsigned int class = class_of(size);

	if (class >= HEAP_CLASSES) {
		size = align_up(size, PAGE_BYTES);
		block = heap->get_pages(size);
	} else {
		size = 1UL << (class + SMALLEST_LOG2);
		block = heap->free[class];
		if (block)
			heap->free[class] = block->next_free;
		else
			block = carve(heap, size);
	}
	if (!block)
		return NULL;
	*block = (struct heap_block){ size, block };
	return block + 1;
}

void heap_free(struct heap *heap, void *block)
{
	struct heap_block *header = (struct heap_block *)block - 1;
	unsigned int class = class_of(header->size);

	ASSERT(header->next_free == header);
	if (class >= HEAP_CLASSES) {
		heap->put_pages(header, header->size);
		return;
	}
	header->next_free = heap->free[class];
	heap->free[class] = header;
}
