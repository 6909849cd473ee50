#include <bearssl/bearssl_hash.h>
#include <ipxe/endian.h>
#include <ipxe/platform.h>
#include <ipxe/sha256.h>

#define SLICE_BYTES (64 * KIB) /* for each call, during which interrupts are masked */

_Static_assert(sizeof(br_sha256_context) <= sizeof(struct sha256), "room for BearSSL's state");

struct step {
	br_sha256_context *context;
	struct span bytes;
	uint8_t *digest;
};

static void add_blocks(const struct sha256_engine *engine, br_sha256_context *context,
		       struct span blocks)
{
	uint8_t saved[SHA256_BYTES];
	uint32_t state[8];
	uint64_t len = br_sha256_state(context, saved);

	for (size_t i = 0; i < ARRAY_SIZE(state); i++)
		state[i] = load_be32(saved + 4 * i);
	engine->add_blocks(state, blocks.data, blocks.len / SHA256_BLOCK_BYTES);
	for (size_t i = 0; i < ARRAY_SIZE(state); i++)
		store_be32(saved + 4 * i, state[i]);
	br_sha256_set_state(context, saved, len + blocks.len);
}

/* BearSSL takes the odd bytes at both ends, since its state can be swapped only between blocks. */
void sha256_library_update(const br_hash_class **vtable, const void *data, size_t len)
{
	br_sha256_context *context = container_of(vtable, br_sha256_context, vtable);
	struct span rest = span_of(data, len), head, blocks;
	uint8_t unused[SHA256_BYTES];

	if (span_take(&rest, -br_sha256_state(context, unused) % SHA256_BLOCK_BYTES, &head))
		br_sha256_update(context, head.data, head.len);
	table_for_each(sha256_engines, engine)
		if (rest.len >= SHA256_BLOCK_BYTES &&
		    span_take(&rest, rest.len - rest.len % SHA256_BLOCK_BYTES, &blocks))
			add_blocks(engine, context, blocks);
	br_sha256_update(context, rest.data, rest.len);
}

/* With neither bytes nor a digest, it starts afresh. */
static int library_step(void *argument)
{
	const struct step *step = argument;

	if (step->digest)
		br_sha256_out(step->context, step->digest);
	else if (step->bytes.len)
		sha256_library_update(&step->context->vtable, step->bytes.data, step->bytes.len);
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

bool sha256_parse(struct span text, uint8_t digest[SHA256_BYTES])
{
	struct span pair;
	uint64_t byte;

	for (size_t i = 0; i < SHA256_BYTES; i++) {
		if (!span_take(&text, 2, &pair) || !span_take_number(&pair, 16, &byte) || pair.len)
			return false;
		digest[i] = byte;
	}
	return !text.len;
}
