/* Caches and address translation, by Power ISA books II and III. */
#include "ppc64.h"

#define CACHE_LINE_BYTES 128 /* on every POWER from the fourth on */
#define SLB_VALID (1UL << 27)
#define SLB_NO_EXECUTE (1UL << 9)
#define SLB_INDEX 1 /* entry 0 would outlast the slbia with which a kernel starts */

void ppc64_sync_code(const void *start, size_t len)
{
	uintptr_t first = align_down((uintptr_t)start, CACHE_LINE_BYTES);
	uintptr_t end = (uintptr_t)start + len;

	for (uintptr_t line = first; line < end; line += CACHE_LINE_BYTES)
		__asm__ volatile("dcbst 0, %0" : : "r"(line) : "memory");
	__asm__ volatile("sync");
	for (uintptr_t line = first; line < end; line += CACHE_LINE_BYTES)
		__asm__ volatile("icbi 0, %0" : : "r"(line));
	__asm__ volatile("sync; isync" : : : "memory");
}

void ppc64_add_segment(uint64_t start, uint64_t id)
{
	__asm__ volatile("isync; slbmte %0, %1; isync"
			 :
			 : "r"(id << 12 | SLB_NO_EXECUTE), "r"(start | SLB_VALID | SLB_INDEX));
}

void ppc64_remove_segment(uint64_t start)
{
	__asm__ volatile("isync; slbie %0; isync" : : "r"(start));
}

void ppc64_store_translated(uint64_t address, uint64_t value)
{
	uint64_t msr;

	__asm__ volatile("mfmsr %0" : "=r"(msr));
	__asm__ volatile("sync; mtmsrd %0; isync; stdx %1, 0, %2; sync; mtmsrd %3; isync"
			 :
			 : "r"(msr | MSR_DATA_TRANSLATION), "r"(value), "r"(address), "r"(msr)
			 : "memory");
}
