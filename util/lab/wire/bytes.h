/* Big-endian loads and stores at any alignment. */
#ifndef LAB_WIRE_BYTES_H
#define LAB_WIRE_BYTES_H

#include <stdint.h>

static inline uint16_t lab_get16(const uint8_t *p)
{
	return (uint16_t)(p[0] << 8 | p[1]);
}

static inline uint32_t lab_get24(const uint8_t *p)
{
	return (uint32_t)p[0] << 16 | lab_get16(p + 1);
}

static inline uint32_t lab_get32(const uint8_t *p)
{
	return (uint32_t)p[0] << 24 | lab_get24(p + 1);
}

static inline uint64_t lab_get64(const uint8_t *p)
{
	return (uint64_t)lab_get32(p) << 32 | lab_get32(p + 4);
}

static inline void lab_put16(uint8_t *p, uint32_t value)
{
	p[0] = (uint8_t)(value >> 8);
	p[1] = (uint8_t)value;
}

static inline void lab_put24(uint8_t *p, uint32_t value)
{
	p[0] = (uint8_t)(value >> 16);
	lab_put16(p + 1, value);
}

static inline void lab_put32(uint8_t *p, uint32_t value)
{
	p[0] = (uint8_t)(value >> 24);
	lab_put24(p + 1, value);
}

static inline void lab_put64(uint8_t *p, uint64_t value)
{
	lab_put32(p, (uint32_t)(value >> 32));
	lab_put32(p + 4, (uint32_t)value);
}

#endif
