/* What OpenSSL's assembly offers and needs. It has no public header. */
#pragma once

#include <ipxe/base.h>

/* What it may use of the CPU, as words of CPUID: see the manual page OPENSSL_ia32cap(3). */
extern uint32_t OPENSSL_ia32cap_P[4];
#define CAP_LEAF_1_ECX 1
#define CAP_LEAF_7_EBX 2
#define CPUID_SSSE3 (1U << 9)
#define CPUID_SHA (1U << 29)

void sha256_block_data_order(uint32_t state[8], const void *blocks, size_t count);
