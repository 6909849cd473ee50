/* The console: UTF-8 with ANSI escapes out, keys in. "\n" starts a new line. */
#pragma once

#include <ipxe/table.h>
#include <ipxe/time.h>

void console_write(const char *text, size_t len);
void console_printf(const char *pattern, ...) PRINTF_LIKE(1, 2);
/* A line such as a progress report, which the next output replaces. Taps do not get it. */
void console_status(const char *pattern, ...) PRINTF_LIKE(1, 2);

/* Gets a copy of the output, for syslog. Must not wait or print. */
struct console_tap {
	void (*write)(const char *text, size_t len);
};
TABLE_DECLARE(console_taps, const struct console_tap);

/* Keys are bytes, or these. Enter is '\r' and Backspace '\b', whatever the terminal sends. */
#define KEY_CTRL(letter) ((letter)&0x1f)
enum {
	KEY_ESCAPE = 0x1b,
	KEY_UP = 0x100,
	KEY_DOWN,
	KEY_RIGHT,
	KEY_LEFT,
	KEY_HOME,
	KEY_END,
	KEY_INSERT,
	KEY_DELETE,
	KEY_PAGE_UP,
	KEY_PAGE_DOWN,
	KEY_F1, /* F2 to F12 follow */
};

/*
 * While the keyboard is ours, Ctrl-C cancels the root task. So does Ctrl-B, which also asks for the
 * shell, unless a task is waiting for a key. Give the keyboard up while another program runs.
 */
void console_own_keyboard(bool own);
/* Waits. Returns a key, -ETIMEDOUT or -ECANCELED. */
int console_read_key(deadline_t deadline);
bool console_shell_requested(void);
void console_clear_shell_request(void);
