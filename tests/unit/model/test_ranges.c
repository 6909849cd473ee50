/* Sets of addresses, against a plain array. */
#include "hca/hca.h"
#include "unit.h"

enum {
	SPACE = 600
};

static void ranges_are_sorted_apart_and_hold_what_was_added(void **state)
{
	struct lab_ranges set = { 0 };
	bool added[SPACE] = { 0 };
	uint64_t seed = 7;

	(void)state;
	for (int round = 0; round < 200; round++) {
		uint64_t start = test_random(&seed, SPACE - 20),
			 len = test_random(&seed, 1 + round / 10);
		bool held[SPACE] = { 0 };

		memset(added + start, true, len);
		lab_ranges_add(&set, start, len);
		for (size_t i = 0; i < set.count; i++) {
			assert_true(!i || set.ranges[i - 1].end < set.ranges[i].start);
			memset(held + set.ranges[i].start, true,
			       set.ranges[i].end - set.ranges[i].start);
		}
		assert_memory_equal(held, added, sizeof(added));
	}
	lab_ranges_add(&set, 1, UINT64_MAX);
	assert_int_equal(set.count, 1);
	assert_int_equal(set.ranges->end, UINT64_MAX);
	lab_ranges_clear(&set);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(ranges_are_sorted_apart_and_hold_what_was_added),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
