/*
 * The part of cmocka's library that our tests call. Debian has no build of it for a big-endian CPU
 * that qemu-user runs, but its header suits any. The first failure ends the program.
 */
#include <stdio.h>
#include <stdlib.h>
#include "unit.h"

/* NOLINTBEGIN(bugprone-reserved-identifier): the names are cmocka's */
void print_error(const char *const format, ...)
{
	va_list values;

	va_start(values, format);
	vfprintf(stderr, format, values);
	va_end(values);
}

void _fail(const char *const file, const int line)
{
	fprintf(stderr, "%s:%d: failed\n", file, line);
	exit(EXIT_FAILURE);
}

#define EXPECT(condition, ...) \
	((condition) ? (void)0 : (print_error(__VA_ARGS__), _fail(file, line)))

void _assert_true(const LargestIntegralType result, const char *const expression,
		  const char *const file, const int line)
{
	EXPECT(result, "%s\n", expression);
}

void _assert_int_equal(const LargestIntegralType a, const LargestIntegralType b,
		       const char *const file, const int line)
{
	EXPECT(a == b, "%#jx != %#jx\n", (uintmax_t)a, (uintmax_t)b);
}

void _assert_int_not_equal(const LargestIntegralType a, const LargestIntegralType b,
			   const char *const file, const int line)
{
	EXPECT(a != b, "both are %#jx\n", (uintmax_t)a);
}

void _assert_in_range(const LargestIntegralType value, const LargestIntegralType minimum,
		      const LargestIntegralType maximum, const char *const file, const int line)
{
	EXPECT(value >= minimum && value <= maximum, "%ju is out of range\n", (uintmax_t)value);
}

void _assert_string_equal(const char *const a, const char *const b, const char *const file,
			  const int line)
{
	EXPECT(strcmp(a, b) == 0, "\"%s\" != \"%s\"\n", a, b);
}

void _assert_memory_equal(const void *const a, const void *const b, const size_t size,
			  const char *const file, const int line)
{
	EXPECT(!size || memcmp(a, b, size) == 0, "the bytes differ\n");
}

void _assert_memory_not_equal(const void *const a, const void *const b, const size_t size,
			      const char *const file, const int line)
{
	EXPECT(size && memcmp(a, b, size) != 0, "the bytes are the same\n");
}

static void run_fixture(CMFixtureFunction fixture, void **state)
{
	if (fixture && fixture(state))
		fail_msg("a set-up or tear-down failed");
}

int _cmocka_run_group_tests(const char *group_name, const struct CMUnitTest *const tests,
			    const size_t num_tests, CMFixtureFunction group_setup,
			    CMFixtureFunction group_teardown)
{
	void *group_state = NULL;

	(void)group_name;
	if (__BYTE_ORDER__ != __ORDER_BIG_ENDIAN__)
		fail_msg("this CPU is not big-endian");
	run_fixture(group_setup, &group_state);
	for (const struct CMUnitTest *test = tests; test < tests + num_tests; test++) {
		void *state = group_state ?: test->initial_state;

		fprintf(stderr, "[ RUN      ] %s\n", test->name);
		run_fixture(test->setup_func, &state);
		test->test_func(&state);
		run_fixture(test->teardown_func, &state);
		fprintf(stderr, "[       OK ] %s\n", test->name);
	}
	run_fixture(group_teardown, &group_state);
	fprintf(stderr, "[  PASSED  ] %zu test(s).\n", num_tests);
	return 0;
}
/* NOLINTEND(bugprone-reserved-identifier) */
