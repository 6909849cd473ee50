/* Runs scripts and typed keys through the real shell, on the fake clock. */
#pragma once

#include "unit.h"
#include "platform/host/host.h"
#include "shell/shell.h"

#define SESSION_TEST(test) cmocka_unit_test_setup_teardown(test, session_begin, session_end)

int session_begin(void **state);
/* Drops images and stored settings, so that tests do not depend on each other. */
int session_end(void **state);

/* Loads an image that `chain NAME` can run. */
void session_add_image(const char *name, const char *bytes);
/* Each empties the console first. The script's name is t.ipxe; `lines` follow #!ipxe. */
int session_run_file(struct span file);
int session_run(const char *lines);
/* The keys arrive `ms` from now. Calls add up. */
void session_type_after(unsigned int ms, const char *keys);

/* What a terminal shows after the console's output, with no spaces at the ends of lines. */
const char *session_screen(void);

#define assert_prints(lines, output)                              \
	do {                                                      \
		int script_rc = session_run(lines);               \
		assert_string_equal(host_console_text(), output); \
		assert_int_equal(script_rc, 0);                   \
	} while (0)

#define assert_fails_with(lines, message)                      \
	do {                                                   \
		assert_int_not_equal(session_run(lines), 0);   \
		assert_contains(host_console_text(), message); \
	} while (0)
