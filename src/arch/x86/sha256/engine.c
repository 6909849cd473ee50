/*
 * SHA-256 by OpenSSL's assembly, which uses the CPU's SHA instructions or SSSE3. That one member of
 * libcrypto.a needs nothing else of the library but the words below.
 */
#include <ipxe/sha256.h>
#include "../cpu.h"
#include "engine.h"

uint32_t OPENSSL_ia32cap_P[4];

static void add_blocks(uint32_t state[8], const uint8_t *blocks, size_t count)
{
	static bool cpu_known;

	/* AVX stays off: firmware need not have enabled it, and we do not save its registers. */
	if (!cpu_known) {
		OPENSSL_ia32cap_P[CAP_LEAF_1_ECX] = cpuid_leaf(1).ecx & CPUID_SSSE3;
		OPENSSL_ia32cap_P[CAP_LEAF_7_EBX] = cpuid_leaf(7).ebx & CPUID_SHA;
		cpu_known = true;
	}
	sha256_block_data_order(state, blocks, count);
}

static const struct sha256_engine openssl_engine = { add_blocks };
TABLE_ENTRY(sha256_engines, openssl_engine);
