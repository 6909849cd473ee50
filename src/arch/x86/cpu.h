/* Instructions that C has no words for. */
#pragma once

#include <ipxe/cpu.h>

#define PORT_FUNCTIONS(suffix, type)                                                  \
	static inline type in##suffix(uint16_t port)                                  \
	{                                                                             \
		type value;                                                           \
		__asm__ volatile("in" #suffix " %1, %0" : "=a"(value) : "Nd"(port));  \
		return value;                                                         \
	}                                                                             \
	static inline void out##suffix(uint16_t port, type value)                     \
	{                                                                             \
		__asm__ volatile("out" #suffix " %0, %1" : : "a"(value), "Nd"(port)); \
	}

PORT_FUNCTIONS(b, uint8_t)
PORT_FUNCTIONS(w, uint16_t)
PORT_FUNCTIONS(l, uint32_t)

struct cpuid {
	uint32_t eax, ebx, ecx, edx;
};

static inline struct cpuid cpuid_unchecked(uint32_t leaf)
{
	struct cpuid id;

	__asm__ volatile("cpuid"
			 : "=a"(id.eax), "=b"(id.ebx), "=c"(id.ecx), "=d"(id.edx)
			 : "a"(leaf), "c"(0));
	return id;
}

/* All zero for a leaf that this CPU lacks. */
static inline struct cpuid cpuid_leaf(uint32_t leaf)
{
	if (cpuid_unchecked(leaf & 0x80000000).eax < leaf)
		return (struct cpuid){ 0 };
	return cpuid_unchecked(leaf);
}

static inline uint64_t read_tsc(void)
{
	return __builtin_ia32_rdtsc();
}

static inline uint64_t read_msr(uint32_t index)
{
	uint32_t low, high;

	__asm__ volatile("rdmsr" : "=a"(low), "=d"(high) : "c"(index));
	return (uint64_t)high << 32 | low;
}

static inline void write_msr(uint32_t index, uint64_t value)
{
	__asm__ volatile("wrmsr"
			 :
			 : "c"(index), "a"((uint32_t)value), "d"((uint32_t)(value >> 32))
			 : "memory");
}

/* Returns the flags, for interrupts_restore. */
static inline uint64_t interrupts_mask(void)
{
	uint64_t flags;

	__asm__ volatile("pushfq; popq %0; cli" : "=r"(flags) : : "memory");
	return flags;
}

static inline void interrupts_restore(uint64_t flags)
{
	__asm__ volatile("pushq %0; popfq" : : "r"(flags) : "memory", "cc");
}

/* The operand of LGDT, LIDT, SGDT and SIDT. */
struct descriptor_table {
	uint16_t limit;
	uint64_t base;
} __attribute__((packed));
