/* SHA-256: BearSSL's, with the bulk of the work left to a faster engine if the image has one. */
#pragma once

#include <ipxe/span.h>
#include <ipxe/table.h>

#define SHA256_BYTES 32
#define SHA256_BLOCK_BYTES 64

struct sha256 {
	uint64_t library_state[14];
};

/* None of these waits. sha256_finish leaves the state as it was, so more may be added. */
void sha256_start(struct sha256 *hash);
void sha256_add(struct sha256 *hash, struct span bytes);
void sha256_finish(struct sha256 *hash, uint8_t digest[SHA256_BYTES]);

/* Takes the place of br_sha256_vtable.update, in code that runs within platform_library_call. */
struct br_hash_class_;
void sha256_library_update(const struct br_hash_class_ **vtable, const void *data, size_t len);

struct sha256_engine {
	/* FIPS 180-4 section 6.2.2, for one block or more. Runs within platform_library_call. */
	void (*add_blocks)(uint32_t state[8], const uint8_t *blocks, size_t count);
};
TABLE_DECLARE(sha256_engines, const struct sha256_engine);

/* False unless the text is 64 hexadecimal digits. */
bool sha256_parse(struct span text, uint8_t digest[SHA256_BYTES]);
