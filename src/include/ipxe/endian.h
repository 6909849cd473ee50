/* Byte order. The loads and stores take any alignment. Every CPU that we run on is little-endian.
 */
#pragma once

#include <ipxe/base.h>

typedef uint16_t be16;
typedef uint32_t be32;
typedef uint64_t be64;

#define BYTE_ORDER_FUNCTIONS(bits)                                        \
	static inline be##bits cpu_to_be##bits(uint##bits##_t value)      \
	{                                                                 \
		return __builtin_bswap##bits(value);                      \
	}                                                                 \
	static inline uint##bits##_t be##bits##_to_cpu(be##bits value)    \
	{                                                                 \
		return __builtin_bswap##bits(value);                      \
	}                                                                 \
	static inline uint##bits##_t load_le##bits(const void *from)      \
	{                                                                 \
		uint##bits##_t value;                                     \
		__builtin_memcpy(&value, from, sizeof(value));            \
		return value;                                             \
	}                                                                 \
	static inline void store_le##bits(void *to, uint##bits##_t value) \
	{                                                                 \
		__builtin_memcpy(to, &value, sizeof(value));              \
	}                                                                 \
	static inline uint##bits##_t load_be##bits(const void *from)      \
	{                                                                 \
		return be##bits##_to_cpu(load_le##bits(from));            \
	}                                                                 \
	static inline void store_be##bits(void *to, uint##bits##_t value) \
	{                                                                 \
		store_le##bits(to, cpu_to_be##bits(value));               \
	}

BYTE_ORDER_FUNCTIONS(16)
BYTE_ORDER_FUNCTIONS(32)
BYTE_ORDER_FUNCTIONS(64)
