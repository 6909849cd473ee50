#include <stdio.h>
#include <time.h>
#include <ipxe/base64.h>
#include <ipxe/calendar.h>
#include <ipxe/format.h>
#include <ipxe/span.h>
#include "unit.h"

#define assert_like_libc(...)                                                    \
	do {                                                                     \
		char ours[128], theirs[128];                                     \
		assert_int_equal(format(ours, sizeof(ours), __VA_ARGS__),        \
				 snprintf(theirs, sizeof(theirs), __VA_ARGS__)); \
		assert_string_equal(ours, theirs);                               \
	} while (0)

static void format_agrees_with_libc(void **state)
{
	(void)state;
	assert_like_libc("%d %d %d %u", 0, -17, INT32_MIN, UINT32_MAX);
	assert_like_libc("%ld %lu %zx %llX", INT64_MIN, UINT64_MAX, (size_t)0xabc, 0xfeedULL << 40);
	assert_like_libc("[%5d] [%-5d] [%05d] [%.4d] [%*d]", -42, -42, -42, 42, -6, 7);
	assert_like_libc("%#x %#06x %#x %o %hhx %hd", 255, 10, 0, 0755, 0x1ff, -2);
	assert_like_libc("[%8s] [%-8s] [%.2s] [%.*s] %c%%", "ab", "ab", "abc", 0, "abc", 'z');
	assert_like_libc("%p", (void *)state);
}

static void format_cuts_and_terminates(void **state)
{
	char text[4];

	(void)state;
	assert_int_equal(format(text, sizeof(text), "%s%d", "ab", 1234), 6);
	assert_string_equal(text, "ab1");
	assert_int_equal(format(NULL, 0, "%d", 1234), 4);
}

static void sizes_and_bytes_print_for_people(void **state)
{
	(void)state;
	assert_string_equal(size_text(1).text, "1 byte");
	assert_string_equal(size_text(1023).text, "1023 bytes");
	assert_string_equal(size_text(1536).text, "1.5 KiB");
	assert_string_equal(size_text(5 * GIB).text, "5.0 GiB");
	assert_string_equal(size_text(UINT64_MAX).text, "15.9 EiB");
	assert_string_equal(hex_text("\x00\x02\xc9", 3, ':').text, "00:02:c9");
	assert_int_equal(strlen(hex_text((uint8_t[32]){ 0 }, 32, 0).text), 64);
}

static void a_failed_take_leaves_the_span(void **state)
{
	struct span text = span_of_string("18446744073709551616");
	uint64_t value = 7;

	(void)state;
	assert_false(span_take_number(&text, 10, &value));
	assert_false(span_take_until(&text, ',', NULL));
	assert_false(span_take(&text, 21, NULL));
	assert_int_equal(text.len, 20);
	assert_int_equal(value, 7);
	text = span_of_string("18446744073709551615x");
	assert_true(span_take_number(&text, 10, &value));
	assert_int_equal(value, UINT64_MAX);
	assert_true(span_equals(text, "x"));
	assert_false(span_take_be64(&text, &value));
}

static void base64_matches_rfc_4648(void **state)
{
	static const char *const encoded[] = { "", "Zg==", "Zm8=", "Zm9v", "Zm9vYg==" };
	uint8_t bytes[8];
	char text[9];

	(void)state;
	for (size_t len = 0; len < ARRAY_SIZE(encoded); len++) {
		base64_encode(span_of("foob", len), text);
		assert_string_equal(text, encoded[len]);
		assert_int_equal(base64_size(len), strlen(text) + 1);
		assert_int_equal(base64_decode(text, bytes), len);
		assert_memory_equal(bytes, "foob", len);
	}
}

static void dates_agree_with_libc(void **state)
{
	(void)state;
	for (time_t seconds = 0; seconds < 5000000000; seconds += 999331) {
		struct calendar_time ours = calendar_from_unix(seconds);
		const struct tm *theirs = gmtime(&seconds);
		uint64_t back;

		assert_int_equal(ours.year, theirs->tm_year + 1900);
		assert_int_equal(ours.month, theirs->tm_mon + 1);
		assert_int_equal(ours.day, theirs->tm_mday);
		assert_true(calendar_to_unix(&ours, &back));
		assert_int_equal(back, seconds);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(format_agrees_with_libc),
		cmocka_unit_test(format_cuts_and_terminates),
		cmocka_unit_test(sizes_and_bytes_print_for_people),
		cmocka_unit_test(a_failed_take_leaves_the_span),
		cmocka_unit_test(base64_matches_rfc_4648),
		cmocka_unit_test(dates_agree_with_libc),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
