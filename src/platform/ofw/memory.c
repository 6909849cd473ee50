/*
 * With translation off, a partition reaches only its first block of memory. We claim what is free
 * in it once, and hand it out ourselves: images grow in small steps, and the firmware is slow.
 */
#include <ipxe/cpu.h>
#include <ipxe/dma.h>
#include <ipxe/error.h>
#include <ipxe/hypervisor.h>
#include <ipxe/platform.h>

#include "ofw.h"

#define REACH (2 * GIB) /* firmware may take a cell with its top bit set for a negative number */

extern const char image_end[];

struct ofw_memory ofw_memory;

static bool take_number(struct span *cells, unsigned int count, uint64_t *number)
{
	uint32_t cell;

	for (*number = 0; count && span_take_be32(cells, &cell); count--)
		*number = *number << 32 | cell;
	return !count;
}

/* Adds the pairs of address and size in a memory node's property. Any beyond the buffer stay
 * unused. */
static void read_ranges(uint32_t node, const char *property, struct ranges *set)
{
	uint32_t root = ofw_node("/");
	unsigned int address_cells = ofw_number(root, "#address-cells", 2);
	unsigned int size_cells = ofw_number(root, "#size-cells", 1);
	uint8_t value[4096];
	size_t len = ofw_property(node, property, value, sizeof(value));
	struct span cells = span_of(value, MIN(len, sizeof(value)));
	uint64_t start, size;

	while (size_cells && take_number(&cells, address_cells, &start) &&
	       take_number(&cells, size_cells, &size))
		ranges_add(set, start, size);
}

bool ofw_claim(uint64_t start, uint64_t size)
{
	return OFW_ASK("claim", start, size, 0) == start;
}

bool ofw_memory_init(void)
{
	uint32_t instance = ofw_number(ofw_node("/chosen"), "memory", 0);
	uint32_t node = instance ? OFW_ASK("instance-to-package", instance) : ofw_node("/memory@0");
	struct ranges block = { 0 }, available = { 0 };

	read_ranges(node, "reg", &block);
	ofw_memory.end = block.at[0].start ? 0 : MIN(block.at[0].end, REACH);
	read_ranges(node, "available", &available);
	for (size_t i = 0; i < available.count; i++) {
		/* What lies below our image is left for the firmware's own needs. */
		uint64_t start =
			align_up(MAX(available.at[i].start, ofw_cell(image_end)), PAGE_BYTES);
		uint64_t end = align_down(MIN(available.at[i].end, ofw_memory.end), PAGE_BYTES);

		if (start < end && ofw_claim(start, end - start))
			ranges_add(&ofw_memory.claimed, start, end - start);
	}
	ofw_memory.free = ofw_memory.claimed;
	return ofw_memory.claimed.count;
}

void ofw_memory_release(void)
{
	while (ofw_memory.claimed.count) {
		struct range piece = ofw_memory.claimed.at[--ofw_memory.claimed.count];

		ofw_call("release", OFW_CELLS(piece.start, piece.end - piece.start), NULL, 0);
	}
}

uint64_t platform_ram_bytes(void)
{
	struct ranges ram = { 0 };
	uint64_t total = 0;

	for (uint32_t node = 0; (node = ofw_find(node, "device_type", "memory"));)
		read_ranges(node, "reg", &ram);
	for (size_t i = 0; i < ram.count; i++)
		total += ram.at[i].end - ram.at[i].start;
	return total;
}

void *platform_pages_alloc(size_t size, size_t alignment, uint64_t limit)
{
	return (void *)ranges_take_top(&ofw_memory.free, size, alignment, limit);
}

bool platform_pages_claim(void *start, size_t size)
{
	return ranges_claim(&ofw_memory.free, (uintptr_t)start, size);
}

void platform_pages_free(void *start, size_t size)
{
	ranges_add(&ofw_memory.free, (uintptr_t)start, size);
}

size_t platform_pages_largest_run(void **start)
{
	struct range run = ranges_largest(&ofw_memory.free);

	*start = (void *)run.start;
	return run.end - run.start;
}

int platform_dma_alloc(struct dma *dma, size_t alignment)
{
	dma->bus = ranges_take_top(&ofw_memory.free, dma->size, alignment, ofw_memory.end);
	dma->cpu = (void *)dma->bus;
	return dma->bus ? 0 : -ENOMEM;
}

void platform_dma_free(struct dma *dma)
{
	ranges_add(&ofw_memory.free, dma->bus, dma->size);
}

void platform_dma_window(uint64_t *start, uint64_t *size)
{
	*start = 0;
	*size = ofw_memory.end;
}

/* Without translation, no page can be made to fault. */
void platform_guard_page(void *page, bool guarded)
{
	(void)page, (void)guarded;
}
