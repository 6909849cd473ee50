#include <ipxe/base.h>
#include <zlib.h>

#include "unit.h"

/* The firmware's crc32() is linked in ahead of zlib's, so the reference is the definition. */
static uint32_t bit_by_bit(const uint8_t *bytes, size_t len)
{
	uint32_t crc = UINT32_MAX;

	for (size_t bit = 0; bit < 8 * len; bit++)
		crc = crc >> 1 ^ ((crc ^ bytes[bit / 8] >> bit % 8) & 1 ? 0xedb88320 : 0);
	return ~crc;
}

static void any_split_gives_the_standard_crc(void **state __attribute__((unused)))
{
	uint8_t bytes[300];
	uint64_t seed = 1;

	assert_int_equal(crc32(0, (const uint8_t *)"123456789", 9), 0xcbf43926);
	for (size_t i = 0; i < sizeof(bytes); i++)
		bytes[i] = test_random(&seed, 256);
	for (size_t cut = 0; cut <= sizeof(bytes); cut++) {
		uint32_t first = crc32(crc32(5, NULL, 0), bytes, cut);

		assert_int_equal(crc32(first, bytes + cut, sizeof(bytes) - cut),
				 bit_by_bit(bytes, sizeof(bytes)));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(any_split_gives_the_standard_crc) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
