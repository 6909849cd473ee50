/* The identity map. The loader made the tables for the first 4 GiB, and we add to them. */
#include <ipxe/platform.h>

#include "../../arch/x86/x86.h"
#include "bios.h"

#define ENTRIES 512
#define LEVEL_SMALL 0
#define LEVEL_LARGE 1
#define LEVEL_TOP 3
#define ADDRESS_MASK 0x000ffffffffff000
#define CANONICAL_BITS 47

#define PAGE_PRESENT 0x01
#define PAGE_WRITABLE 0x02
#define PAGE_UNCACHED 0x18
#define PAGE_USED 0x60 /* accessed and dirty, so that the CPU need not write them */
#define PAGE_LARGE 0x80
#define PAGE_NORMAL (PAGE_PRESENT | PAGE_WRITABLE | PAGE_USED)

static uint64_t bytes_at(unsigned int level)
{
	return PAGE_BYTES << 9 * level;
}

/* Makes the entry point to a table that maps the same as it did. */
static bool split(uint64_t *entry)
{
	uint64_t *table = platform_pages_alloc(PAGE_BYTES, PAGE_BYTES, 4 * GIB);

	if (!table)
		return false;
	for (size_t i = 0; i < ENTRIES; i++)
		table[i] = *entry & PAGE_LARGE ? (*entry & ~PAGE_LARGE) + i * PAGE_BYTES : 0;
	*entry = (uintptr_t)table | PAGE_NORMAL;
	return true;
}

static uint64_t *find_entry(uint64_t address, unsigned int wanted_level)
{
	uint64_t *table = physical(resident->long_cr3 & ADDRESS_MASK);

	for (unsigned int level = LEVEL_TOP;; level--) {
		uint64_t *entry = &table[address / bytes_at(level) % ENTRIES];

		if (level == wanted_level)
			return entry;
		if ((!*entry || *entry & PAGE_LARGE) && !split(entry))
			return NULL;
		table = physical(*entry & ADDRESS_MASK);
	}
}

static bool set_pages(uint64_t start, uint64_t size, uint64_t flags)
{
	uint64_t end = align_up(start + size, PAGE_BYTES), large = bytes_at(LEVEL_LARGE);

	for (uint64_t at = align_down(start, PAGE_BYTES); at < end;) {
		unsigned int level = at % large || end - at < large ? LEVEL_SMALL : LEVEL_LARGE;
		uint64_t *entry = find_entry(at, level);

		if (!entry)
			return false;
		*entry = at | flags | (level == LEVEL_LARGE ? PAGE_LARGE : 0);
		/* What was not mapped before is in no TLB. */
		if (at < 4 * GIB)
			__asm__ volatile("invlpg (%0)" : : "r"(at) : "memory");
		at += bytes_at(level);
	}
	return true;
}

bool paging_map(uint64_t start, uint64_t size, bool cached)
{
	unsigned int physical_bits = cpuid_leaf(0x80000008).eax & 0xff;
	uint64_t limit = 1UL << MIN(MAX(physical_bits, 36U), CANONICAL_BITS);

	return start < limit && size <= limit - start &&
	       set_pages(start, size, PAGE_NORMAL | (cached ? 0 : PAGE_UNCACHED));
}

void x86_guard_page(void *page, bool guarded)
{
	set_pages((uintptr_t)page, PAGE_BYTES, guarded ? PAGE_NORMAL & ~PAGE_PRESENT : PAGE_NORMAL);
}
