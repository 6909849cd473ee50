/* SHA-256 by OpenSSL's assembly, against BearSSL's own. */
#include <bearssl/bearssl_hash.h>
#include <cpuid.h>
#include <ipxe/sha256.h>
#include "arch/x86/sha256/engine.h"
#include "unit.h"

static uint8_t content[200 * KIB + 13];
static size_t engine_blocks;

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker's names */
void __real_sha256_block_data_order(uint32_t state[8], const void *blocks, size_t count);

void __wrap_sha256_block_data_order(uint32_t state[8], const void *blocks, size_t count)
{
	assert_true(count > 0);
	engine_blocks += count;
	__real_sha256_block_data_order(state, blocks, count);
}
/* NOLINTEND(bugprone-reserved-identifier) */

static void check_in_pieces(size_t len, size_t piece_len)
{
	uint8_t found[SHA256_BYTES], wanted[SHA256_BYTES];
	struct span rest = span_of(content, len), piece;
	br_sha256_context plain;
	struct sha256 hash;

	sha256_start(&hash);
	while (rest.len && span_take(&rest, MIN(rest.len, piece_len), &piece)) {
		sha256_add(&hash, piece);
		sha256_finish(&hash, found);
	}
	sha256_finish(&hash, found);
	br_sha256_init(&plain);
	br_sha256_update(&plain, content, len);
	br_sha256_out(&plain, wanted);
	assert_memory_equal(found, wanted, sizeof(wanted));
}

static void check_every_cut(void)
{
	for (size_t piece_len = 1; piece_len <= 200; piece_len++)
		for (size_t len = 0; len < 700; len += 1 + piece_len % 67)
			check_in_pieces(len, piece_len);
	check_in_pieces(sizeof(content), 1992);
}

static void the_engine_takes_every_whole_block(void **state)
{
	(void)state;
	engine_blocks = 0;
	check_in_pieces(sizeof(content), sizeof(content));
	assert_int_equal(engine_blocks, sizeof(content) / SHA256_BLOCK_BYTES);
}

static void each_kind_of_cpu_gives_the_same_for_any_pieces(void **state)
{
	unsigned int eax, ebx = 0, ecx, edx;

	(void)state;
	__get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx);
	check_every_cut();
	assert_int_equal(OPENSSL_ia32cap_P[CAP_LEAF_1_ECX],
			 __builtin_cpu_supports("ssse3") ? CPUID_SSSE3 : 0);
	assert_int_equal(OPENSSL_ia32cap_P[CAP_LEAF_7_EBX], ebx & bit_SHA);
	OPENSSL_ia32cap_P[CAP_LEAF_7_EBX] = 0;
	check_every_cut();
	OPENSSL_ia32cap_P[CAP_LEAF_1_ECX] = 0;
	check_every_cut();
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_engine_takes_every_whole_block),
		cmocka_unit_test(each_kind_of_cpu_gives_the_same_for_any_pieces),
	};

	for (size_t i = 0; i < sizeof(content); i++)
		content[i] = (i * i + i) >> 5;
	return cmocka_run_group_tests(tests, NULL, NULL);
}
