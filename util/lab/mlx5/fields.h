/* Named fields of the family's structures, which are made of big-endian dwords. */
#ifndef LAB_MLX5_FIELDS_H
#define LAB_MLX5_FIELDS_H

#include "engine/bits.h"

/* The byte offset of the field's dword, then its high and its low bit. */
#define FIELD(offset, high, low) ((offset) << 10 | (high) << 5 | (low))

static inline uint32_t get(const uint8_t *base, unsigned int field)
{
	return lab_bits(base, field >> 10, (int)(field >> 5 & 31), (int)(field & 31));
}

static inline void set(uint8_t *base, unsigned int field, uint32_t value)
{
	lab_set_bits(base, field >> 10, (int)(field >> 5 & 31), (int)(field & 31), value);
}

#endif
