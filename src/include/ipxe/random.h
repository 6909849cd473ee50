/* Numbers that differ between boots and between nodes. Not for cryptography. */
#pragma once

#include <ipxe/base.h>

uint32_t random_u32(void);
uint32_t random_below(uint32_t bound); /* bound > 0 */
/* Stirs in something of this node, such as a GUID. */
void random_mix(const void *bytes, size_t len);
/* Between three and five quarters of `value`, to keep nodes from retrying in step. */
uint32_t random_jitter(uint32_t value);
