#include "prm.h"

/* Not inline: a call is smaller than its body, and there are hundreds. */
__attribute__((noinline)) void prm_store(be32 *dwords, unsigned int field, uint32_t value)
{
	be32 *dword = &dwords[field >> 12];

	ASSERT(value <= prm_mask(field));
	*dword &= ~cpu_to_be32(prm_bits(field, UINT32_MAX));
	*dword |= cpu_to_be32(prm_bits(field, value));
}
