/* The freestanding string functions, built here under other names and compared with libc's. */
#include <ipxe/string.h>
#include "unit.h"

#define LIBC_WANTED 1
#define memcpy our_memcpy
#define memmove our_memmove
#define memset our_memset
#define memcmp our_memcmp
#define memchr our_memchr
#define strlen our_strlen
#define strnlen our_strnlen
#define strcmp our_strcmp
#define strncmp our_strncmp
#define strchr our_strchr
#define strrchr our_strrchr
#define strstr our_strstr
#include "lib/libc.c" // NOLINT(bugprone-suspicious-include)

static int sign(int value)
{
	return (value > 0) - (value < 0);
}

static void moves_and_fills_agree_at_every_overlap(void **state)
{
	uint8_t ours[320], theirs[320];

	(void)state;
	for (size_t from = 0; from < 20; from++) {
		for (size_t to = 0; to < 20; to++) {
			for (size_t len = 0; len < 300; len++) {
				for (size_t i = 0; i < sizeof(ours); i++)
					ours[i] = theirs[i] = i;
				assert_ptr_equal(our_memmove(ours + to, ours + from, len),
						 ours + to);
				__builtin_memmove(theirs + to, theirs + from, len);
				assert_memory_equal(ours, theirs, sizeof(ours));
				our_memset(ours + to, 0xa5, len);
				__builtin_memset(theirs + to, 0xa5, len);
				assert_memory_equal(ours, theirs, sizeof(ours));
			}
		}
	}
}

static void searches_and_comparisons_agree(void **state)
{
	static const char *const words[] = { "", "a", "ab", "abab", "b", "ba", "\xff", "aab" };

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(words) * ARRAY_SIZE(words); i++) {
		const char *a = words[i / ARRAY_SIZE(words)], *b = words[i % ARRAY_SIZE(words)];

		assert_int_equal(our_strlen(a), __builtin_strlen(a));
		assert_int_equal(sign(our_strcmp(a, b)), sign(__builtin_strcmp(a, b)));
		assert_int_equal(sign(our_strncmp(a, b, 2)), sign(__builtin_strncmp(a, b, 2)));
		assert_int_equal(sign(our_memcmp(a, b, 1)), sign(__builtin_memcmp(a, b, 1)));
		assert_ptr_equal(our_strchr(a, *b), __builtin_strchr(a, *b));
		assert_ptr_equal(our_strrchr(a, *b), __builtin_strrchr(a, *b));
		assert_ptr_equal(our_strstr(a, b), __builtin_strstr(a, b));
		assert_ptr_equal(our_memchr(a, *b, our_strlen(a)),
				 __builtin_memchr(a, *b, our_strlen(a)));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(moves_and_fills_agree_at_every_overlap),
		cmocka_unit_test(searches_and_comparisons_agree),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
