/* Types and macros that every file uses. */
#pragma once

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define KIB 1024UL
#define MIB (1024 * KIB)
#define GIB (1024 * MIB)
#define PAGE_BYTES 4096UL

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define container_of(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))
#define PRINTF_LIKE(format_at, values_at) __attribute__((format(printf, format_at, values_at)))

/* These evaluate their arguments more than once. */
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define DIV_ROUND_UP(value, unit) (((value) + (unit)-1) / (unit))

/* The alignment is a power of two. */
static inline uint64_t align_down(uint64_t value, uint64_t alignment)
{
	return value & ~(alignment - 1);
}

static inline uint64_t align_up(uint64_t value, uint64_t alignment)
{
	return align_down(value + alignment - 1, alignment);
}

/* The value is not zero. */
static inline unsigned int log2_floor(uint64_t value)
{
	return 63 - __builtin_clzll(value);
}

static inline unsigned int log2_ceil(uint64_t value)
{
	return value > 1 ? log2_floor(value - 1) + 1 : 0;
}

/* For our own mistakes, never for bad input. Kept in release builds. */
#define ASSERT(condition) ((condition) ? (void)0 : assertion_failed(__FILE__, __LINE__))
_Noreturn void assertion_failed(const char *file, int line);
