/* SHA-256, by BearSSL. */
#pragma once

#include <ipxe/span.h>

#define SHA256_BYTES 32

struct sha256 {
	uint64_t library_state[14];
};

void sha256_start(struct sha256 *hash);
void sha256_add(struct sha256 *hash, struct span bytes);
void sha256_finish(struct sha256 *hash, uint8_t digest[SHA256_BYTES]);
