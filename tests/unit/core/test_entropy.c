/* The health tests, each with a noise source that only it can catch. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>
#include <ipxe/entropy.h>
#include <ipxe/error.h>
#include "platform/host/host.h"

#define SAMPLES 3072

static uint32_t samples[SAMPLES];
static size_t taken;
static size_t stuck; /* how many zeros come before the samples, which repeat */

static uint32_t next_sample(void)
{
	assert_true(taken < 3 * SAMPLES);
	return taken++ < stuck ? 0 : samples[(taken - stuck - 1) % SAMPLES];
}

static const struct noise_source recorded = { next_sample };
TABLE_ENTRY(noise_sources, recorded);

static int fill_with_noise(void **state)
{
	unsigned int seed = 1;

	(void)state;
	host_set_entropy(false);
	stuck = 0;
	for (size_t i = 0; i < SAMPLES; i++)
		samples[i] = 1000 + rand_r(&seed) % 64;
	return 0;
}

static int gather(uint8_t *key)
{
	taken = 0;
	return entropy_gather(key, 32);
}

static void assert_fails(const char *test)
{
	uint8_t key[32] = {}, untouched[32] = {};
	int rc = gather(key);

	assert_int_equal(rc, -EOPNOTSUPP);
	assert_non_null(strstr(error_text(rc), test));
	assert_memory_equal(key, untouched, sizeof(key));
}

static void each_counted_window_reaches_the_key(void **state)
{
	uint8_t before[32], after[32];

	(void)state;
	assert_int_equal(gather(before), 0);
	assert_int_equal(taken, SAMPLES);
	for (size_t i = 1024 + 511; i < SAMPLES; i += 512) {
		samples[i] ^= 1;
		assert_int_equal(gather(after), 0);
		assert_memory_not_equal(before, after, sizeof(after));
		memcpy(before, after, sizeof(after));
	}
}

static void a_source_that_sticks_across_two_windows_is_refused(void **state)
{
	uint8_t key[32];

	(void)state;
	memset(samples + 2520, 0, 80 * sizeof(*samples));
	assert_int_equal(gather(key), 0);
	samples[2600] = 0;
	assert_fails("repetition count");
}

static void a_source_with_one_common_value_is_refused(void **state)
{
	(void)state;
	for (size_t i = 0; i < 512; i++)
		if (i % 12 != 11)
			samples[i] = 0;
	assert_fails("adaptive proportion");
}

static void a_source_that_runs_in_a_cycle_is_refused(void **state)
{
	(void)state;
	for (size_t i = 0; i < SAMPLES; i++)
		samples[i] = i % 7;
	assert_fails("cycle");
}

static void a_passing_failure_costs_a_fresh_start(void **state)
{
	uint8_t clean[32], key[32];

	(void)state;
	assert_int_equal(gather(clean), 0);
	stuck = 2 * 512;
	assert_int_equal(gather(key), 0);
	assert_memory_equal(key, clean, sizeof(key));
	stuck = 3 * 512;
	assert_fails("repetition count");
}

static void a_generator_is_preferred(void **state)
{
	uint8_t key[32];

	(void)state;
	host_set_entropy(true);
	assert_int_equal(gather(key), 0);
	assert_int_equal(taken, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup(each_counted_window_reaches_the_key, fill_with_noise),
		cmocka_unit_test_setup(a_source_that_sticks_across_two_windows_is_refused,
				       fill_with_noise),
		cmocka_unit_test_setup(a_source_with_one_common_value_is_refused, fill_with_noise),
		cmocka_unit_test_setup(a_source_that_runs_in_a_cycle_is_refused, fill_with_noise),
		cmocka_unit_test_setup(a_passing_failure_costs_a_fresh_start, fill_with_noise),
		cmocka_unit_test(a_generator_is_preferred),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
