#include <sanitizer/asan_interface.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>
#include <ipxe/dma.h>
#include <ipxe/errno.h>
#include <ipxe/ranges.h>
#include "host.h"

/* So that an aligned pointer has an aligned bus address. */
#define RAM_ALIGNMENT GIB

void (*host_on_write_barrier)(void);

static uint8_t *ram;
static size_t ram_bytes;
static int ram_fd = -1;
static struct ranges free_pages;
static long allocations_before_failure = -1;

int host_ram_create(size_t bytes)
{
	if (ram) {
		ASAN_UNPOISON_MEMORY_REGION(ram, ram_bytes);
		munmap(ram, ram_bytes);
		close(ram_fd);
	}

	uint8_t *window = mmap(NULL, bytes + RAM_ALIGNMENT, PROT_NONE,
			       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	ram = window + (-(uintptr_t)window & (RAM_ALIGNMENT - 1));
	ram_bytes = bytes;
	ram_fd = memfd_create("ibboot-ram", 0);
	if (window == MAP_FAILED || ram_fd < 0 || ftruncate(ram_fd, bytes) ||
	    mmap(ram, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, ram_fd, 0) != ram) {
		perror("cannot make the node's RAM");
		exit(EXIT_FAILURE);
	}
	free_pages.count = 0;
	ranges_add(&free_pages, (uintptr_t)ram, bytes);
	return ram_fd;
}

static struct ranges *free_ram(void)
{
	if (!ram)
		host_ram_create(HOST_RAM_DEFAULT_MIB * MIB);
	return &free_pages;
}

static uint8_t *pointer_to(uint64_t address)
{
	return ram + (address - (uintptr_t)ram);
}

uint64_t platform_ram_bytes(void)
{
	free_ram();
	return ram_bytes;
}

size_t host_ram_free_bytes(void)
{
	size_t bytes = 0;

	for (size_t i = 0; i < free_ram()->count; i++)
		bytes += free_pages.at[i].end - free_pages.at[i].start;
	return bytes;
}

static bool any_is_free(const void *start, size_t len)
{
	for (size_t i = 0; i < free_pages.count; i++)
		if (free_pages.at[i].start < (uintptr_t)start + len &&
		    free_pages.at[i].end > (uintptr_t)start)
			return true;
	return false;
}

void *host_ram_for_device(uint64_t bus_address, size_t len)
{
	uint64_t offset = bus_address - HOST_RAM_BUS_BASE;

	if (offset >= ram_bytes || len > ram_bytes - offset || any_is_free(ram + offset, len))
		return NULL;
	return ram + offset;
}

void host_fail_allocation(long count)
{
	allocations_before_failure = count;
}

bool host_allocation_may_succeed(void)
{
	return allocations_before_failure < 0 || allocations_before_failure-- > 0;
}

void *platform_pages_alloc(size_t size, size_t alignment, uint64_t limit)
{
	if (!host_allocation_may_succeed())
		return NULL;

	uint64_t start = ranges_take_top(free_ram(), size, MAX(alignment, PAGE_BYTES), limit);

	if (!start)
		return NULL;
	ASAN_UNPOISON_MEMORY_REGION(pointer_to(start), size);
	return pointer_to(start);
}

bool platform_pages_claim(void *start, size_t size)
{
	ASSERT(((uintptr_t)start | size) % PAGE_BYTES == 0);
	if (!host_allocation_may_succeed() || !ranges_claim(free_ram(), (uintptr_t)start, size))
		return false;
	ASAN_UNPOISON_MEMORY_REGION(start, size);
	return true;
}

void platform_pages_free(void *start, size_t size)
{
	ASSERT(((uintptr_t)start | size) % PAGE_BYTES == 0 && !any_is_free(start, size));
	ASAN_POISON_MEMORY_REGION(start, size);
	ranges_add(free_ram(), (uintptr_t)start, size);
}

size_t platform_pages_largest_run(void **start)
{
	struct range run = ranges_largest(free_ram());

	*start = run.end ? pointer_to(run.start) : NULL;
	return run.end - run.start;
}

int platform_dma_alloc(struct dma *dma, size_t alignment)
{
	dma->cpu = platform_pages_alloc(dma->size, alignment, UINT64_MAX);
	if (!dma->cpu)
		return -ENOMEM;
	dma->bus = HOST_RAM_BUS_BASE + ((uint8_t *)dma->cpu - ram);
	return 0;
}

void platform_dma_free(struct dma *dma)
{
	platform_pages_free(dma->cpu, dma->size);
}

void *platform_heap_alloc(size_t size)
{
	return host_allocation_may_succeed() ? malloc(size) : NULL;
}

void platform_heap_free(void *block)
{
	free(block);
}
