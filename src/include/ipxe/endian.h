/* Byte order. The loads and stores take any alignment. */
#pragma once

#include <ipxe/base.h>

typedef uint16_t be16;
typedef uint32_t be32;
typedef uint64_t be64;
typedef uint16_t le16;
typedef uint32_t le32;
typedef uint64_t le64;

#define SWAPS_FOR_be (__BYTE_ORDER__ != __ORDER_BIG_ENDIAN__)
#define SWAPS_FOR_le (__BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__)

/* Such as cpu_to_be32, be32_to_cpu, load_be32 and store_be32. */
#define BYTE_ORDER_FUNCTIONS(order, bits)                                        \
	static inline order##bits cpu_to_##order##bits(uint##bits##_t value)     \
	{                                                                        \
		return SWAPS_FOR_##order ? __builtin_bswap##bits(value) : value; \
	}                                                                        \
	static inline uint##bits##_t order##bits##_to_cpu(order##bits value)     \
	{                                                                        \
		return cpu_to_##order##bits(value);                              \
	}                                                                        \
	static inline uint##bits##_t load_##order##bits(const void *from)        \
	{                                                                        \
		order##bits value;                                               \
		__builtin_memcpy(&value, from, sizeof(value));                   \
		return order##bits##_to_cpu(value);                              \
	}                                                                        \
	static inline void store_##order##bits(void *to, uint##bits##_t value)   \
	{                                                                        \
		order##bits ordered = cpu_to_##order##bits(value);               \
		__builtin_memcpy(to, &ordered, sizeof(ordered));                 \
	}

BYTE_ORDER_FUNCTIONS(be, 16)
BYTE_ORDER_FUNCTIONS(be, 32)
BYTE_ORDER_FUNCTIONS(be, 64)
BYTE_ORDER_FUNCTIONS(le, 16)
BYTE_ORDER_FUNCTIONS(le, 32)
BYTE_ORDER_FUNCTIONS(le, 64)
