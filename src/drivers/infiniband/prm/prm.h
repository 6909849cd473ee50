/*
 * Field access for the layouts of Mellanox's programmer's reference manuals (PRM). A layout is a
 * run of big-endian dwords. A field is given by byte offset, high bit and low bit, and one that
 * lies outside its layout, or is used on another layout, does not compile.
 */
#pragma once

#include <ipxe/endian.h>

/* NOLINTBEGIN(bugprone-macro-parentheses): types and declared names */
#define PRM_LAYOUT(name, bytes)       \
	struct name {                 \
		be32 dw[(bytes) / 4]; \
	}

#define PRM_FIELD(type, name, off, hi, lo)                                                       \
	typedef type name##_in;                                                                  \
	enum {                                                                                   \
		name = (off) << 10 | (hi) << 5 | (lo)                                            \
	};                                                                                       \
	_Static_assert((off) % 4 == 0 && (off) + 4 <= sizeof(type) && (lo) <= (hi) && (hi) < 32, \
		       #name)

/* The manual's name_h and name_l together. Set it before any field in the low bits of name_l. */
#define PRM_FIELD64(type, name, off) \
	typedef type name##_in64;    \
	enum {                       \
		name = (off)         \
	};                           \
	_Static_assert((off) % 4 == 0 && (off) + 8 <= sizeof(type), #name)

/* A nested layout or a run of bytes, which prm_part() points to. */
#define PRM_PART(type, name, off, bytes) \
	typedef type name##_holder;      \
	enum {                           \
		name = (off)             \
	};                               \
	_Static_assert((off) % 4 == 0 && (off) + (bytes) <= sizeof(type), #name)

#define PRM_DWORDS(p, type) _Generic(p, type * : (p)->dw, const type * : (p)->dw)
/* NOLINTEND(bugprone-macro-parentheses) */

#define prm_get(p, name) prm_load(PRM_DWORDS(p, name##_in), name)
#define prm_get64(p, name) load_be64(PRM_DWORDS(p, name##_in64) + (name) / 4)
#define prm_part(p, name) ((void *)(PRM_DWORDS(p, name##_holder) + (name) / 4))

/* Changes only the named bits, and asserts that the value fits. */
#define prm_set(p, name, value) prm_store(PRM_DWORDS(p, name##_in), name, value)
#define prm_set64(p, name, value) store_be64(PRM_DWORDS(p, name##_in64) + (name) / 4, value)

/*
 * For memory that the card reads meanwhile, and for the data path: a single store to the whole
 * dword that holds the field. It takes the sum of that dword's prm_bits.
 */
#define prm_put(p, name, bits) prm_store_once(PRM_DWORDS(p, name##_in), name, bits)

#define PRM_INLINE static inline __attribute__((always_inline))

/* In bytes, of the dword that holds the field. */
PRM_INLINE unsigned int prm_offset(unsigned int field)
{
	return field >> 10;
}

PRM_INLINE uint32_t prm_mask(unsigned int field)
{
	return UINT32_MAX >> (31 - (field >> 5 & 31) + (field & 31));
}

/* The value in its place within the dword, cut to the field's width. */
PRM_INLINE uint32_t prm_bits(unsigned int field, uint32_t value)
{
	return (value & prm_mask(field)) << (field & 31);
}

PRM_INLINE uint32_t prm_extract(uint32_t dword, unsigned int field)
{
	return dword >> (field & 31) & prm_mask(field);
}

PRM_INLINE uint32_t prm_load(const be32 *dwords, unsigned int field)
{
	return prm_extract(be32_to_cpu(dwords[field >> 12]), field);
}

PRM_INLINE void prm_store_once(volatile be32 *dwords, unsigned int field, uint32_t bits)
{
	dwords[field >> 12] = cpu_to_be32(bits);
}

void prm_store(be32 *dwords, unsigned int field, uint32_t value);
