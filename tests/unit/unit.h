/* cmocka, after the headers that it needs. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <cmocka.h>

#define assert_contains(text, part)                                            \
	do {                                                                   \
		const char *whole_text = (text);                               \
		if (!strstr(whole_text, part))                                 \
			fail_msg("\"%s\" is not in \"%s\"", part, whole_text); \
	} while (0)

/* The call fails with `code`, and its sentence holds `part`. */
#define assert_fails(call, code, part)                   \
	do {                                             \
		assert_int_equal(call, code);            \
		assert_contains(error_text(code), part); \
	} while (0)

/* A generator for seeded tests, apart from the firmware's own. */
static inline uint32_t test_random(uint64_t *seed, uint32_t bound)
{
	*seed = *seed * 6364136223846793005UL + 1442695040888963407UL;
	return (*seed >> 33) % bound;
}
