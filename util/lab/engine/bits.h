/* Fields of the cards' structures: a big-endian dword's byte offset, then its high and low bit. */
#ifndef LAB_ENGINE_BITS_H
#define LAB_ENGINE_BITS_H

#include <stdbool.h>
#include <stddef.h>

#include "wire/bytes.h"

#define LAB_COUNT(array) (sizeof(array) / sizeof((array)[0]))

enum {
	LAB_LOG_PAGE = 12,
	LAB_PAGE = 1 << LAB_LOG_PAGE,
	LAB_MASK24 = 0xffffff,
};

static inline uint32_t lab_bits(const uint8_t *base, size_t offset, int high, int low)
{
	return lab_get32(base + offset) >> low & UINT32_MAX >> (31 - high + low);
}

static inline bool lab_bit(const uint8_t *base, size_t offset, int bit)
{
	return lab_bits(base, offset, bit, bit);
}

static inline void lab_set_bits(uint8_t *base, size_t offset, int high, int low, uint32_t value)
{
	uint32_t mask = UINT32_MAX >> (31 - high + low) << low;

	lab_put32(base + offset, (lab_get32(base + offset) & ~mask) | (value << low & mask));
}

static inline void lab_set_bit(uint8_t *base, size_t offset, int bit, bool value)
{
	lab_set_bits(base, offset, bit, bit, value);
}

static inline uint64_t lab_least(uint64_t one, uint64_t other)
{
	return one < other ? one : other;
}

static inline uint64_t lab_most(uint64_t one, uint64_t other)
{
	return one > other ? one : other;
}

/* How many of len bytes from address lie in its 4 KiB page. */
static inline size_t lab_in_page(uint64_t address, uint64_t len)
{
	return lab_least(len, LAB_PAGE - address % LAB_PAGE);
}

#endif
