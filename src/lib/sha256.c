#include <bearssl/bearssl_hash.h>
#include <ipxe/platform.h>
#include <ipxe/sha256.h>

#define SLICE_BYTES (64 * KIB) /* for each call, during which interrupts are masked */

_Static_assert(sizeof(br_sha256_context) <= sizeof(struct sha256), "room for BearSSL's state");

struct step {
	br_sha256_context *context;
	struct span bytes;
	uint8_t *digest;
};

/* With neither bytes nor a digest, it starts afresh. */
static int library_step(void *argument)
{
	const struct step *step = argument;

	if (step->digest)
		br_sha256_out(step->context, step->digest);
	else if (step->bytes.len)
		br_sha256_update(step->context, step->bytes.data, step->bytes.len);
	else
		br_sha256_init(step->context);
	return 0;
}

void sha256_start(struct sha256 *hash)
{
	platform_library_call(library_step, &(struct step){ .context = (void *)hash });
}

void sha256_add(struct sha256 *hash, struct span bytes)
{
	struct step step = { .context = (void *)hash };

	while (bytes.len && span_take(&bytes, MIN(bytes.len, SLICE_BYTES), &step.bytes))
		platform_library_call(library_step, &step);
}

void sha256_finish(struct sha256 *hash, uint8_t digest[SHA256_BYTES])
{
	platform_library_call(library_step,
			      &(struct step){ .context = (void *)hash, .digest = digest });
}
