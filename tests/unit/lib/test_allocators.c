#include <ipxe/heap.h>
#include <ipxe/ranges.h>
#include "platform/host/host.h"
#include "unit.h"

#define UNITS 300

static void ranges_agree_with_a_bitmap(void **state)
{
	static struct ranges set;
	bool is_free[UNITS] = { false };
	uint64_t seed = 1;

	(void)state;
	for (unsigned int round = 0; round < 5000; round++) {
		unsigned int start = test_random(&seed, UNITS - 20),
			     len = 1 + test_random(&seed, 19);
		unsigned int action = test_random(&seed, 3);
		bool all_free = !memchr(is_free + start, false, len);
		bool seen[UNITS] = { false };

		if (action == 0)
			ranges_add(&set, start, len);
		else if (action == 1)
			ranges_remove(&set, start, len);
		else
			assert_int_equal(ranges_claim(&set, start, len), all_free);
		if (action < 2 || all_free)
			memset(is_free + start, action == 0, len);
		for (size_t i = 0; i < set.count; i++) {
			assert_true(!i || set.at[i].start > set.at[i - 1].end);
			memset(seen + set.at[i].start, true, set.at[i].end - set.at[i].start);
		}
		assert_memory_equal(seen, is_free, UNITS);
	}
}

static void the_top_piece_honours_limit_and_alignment(void **state)
{
	static struct ranges set;

	(void)state;
	ranges_add(&set, MIB, 2 * GIB - MIB);
	ranges_add(&set, 4 * GIB, 6 * GIB);
	assert_int_equal(ranges_largest(&set).start, 4 * GIB);
	assert_int_equal(ranges_take_top(&set, 3 * MIB, 2 * MIB, 4 * GIB), 2 * GIB - 4 * MIB);
	assert_int_equal(ranges_take_top(&set, 5 * GIB, PAGE_BYTES, UINT64_MAX), 5 * GIB);
	assert_int_equal(ranges_take_top(&set, 3 * GIB, PAGE_BYTES, UINT64_MAX), 0);
}

static void *get_pages(size_t size)
{
	return platform_pages_alloc(size, PAGE_BYTES, UINT64_MAX);
}

static void heap_blocks_never_overlap_and_are_reused(void **state)
{
	struct heap heap = { .get_pages = get_pages, .put_pages = platform_pages_free };
	size_t free_at_start = host_ram_free_bytes(), sizes[64] = { 0 };
	uint8_t *blocks[64] = { NULL };
	uint64_t seed = 2;

	(void)state;
	for (unsigned int round = 0; round < 20000; round++) {
		unsigned int i = test_random(&seed, ARRAY_SIZE(blocks));

		if (blocks[i]) {
			assert_int_equal(blocks[i][0], i);
			assert_memory_equal(blocks[i], blocks[i] + 1, sizes[i] - 1);
			heap_free(&heap, blocks[i]);
		}
		sizes[i] = 1 + test_random(&seed, 1U << test_random(&seed, 17));
		blocks[i] = heap_alloc(&heap, sizes[i]);
		assert_int_equal((uintptr_t)blocks[i] % 16, 0);
		memset(blocks[i], i, sizes[i]);
	}
	assert_true(free_at_start - host_ram_free_bytes() < 2 * MIB);
	assert_null(heap_alloc(&heap, SIZE_MAX - 8));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(ranges_agree_with_a_bitmap),
		cmocka_unit_test(the_top_piece_honours_limit_and_alignment),
		cmocka_unit_test(heap_blocks_never_overlap_and_are_reused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
