#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include "host.h"

struct text {
	char *bytes;
	size_t len, room;
};

static bool captured;
static struct text output, keys;
static size_t keys_taken;

static void append(struct text *text, const char *bytes, size_t len)
{
	if (text->len + len >= text->room) {
		char *grown = realloc(text->bytes, 2 * (text->len + len + 1));

		if (!grown)
			abort();
		text->bytes = grown;
		text->room = 2 * (text->len + len + 1);
	}
	memcpy(text->bytes + text->len, bytes, len);
	text->len += len;
	text->bytes[text->len] = '\0';
}

void host_console_capture(void)
{
	captured = true;
	output.len = keys.len = keys_taken = 0;
	append(&output, "", 0);
}

const char *host_console_text(void)
{
	return output.bytes;
}

void host_console_type(const char *keys_typed)
{
	append(&keys, keys_typed, strlen(keys_typed));
}

void platform_console_write(const char *text, size_t len)
{
	if (captured) {
		append(&output, text, len);
		return;
	}
	fwrite(text, 1, len, stdout);
	fflush(stdout);
}

int platform_console_read(void)
{
	struct pollfd input = { .fd = STDIN_FILENO, .events = POLLIN };
	uint8_t byte;

	if (captured)
		return keys_taken < keys.len ? (uint8_t)keys.bytes[keys_taken++] : -1;
	return poll(&input, 1, 0) > 0 && read(STDIN_FILENO, &byte, 1) == 1 ? byte : -1;
}

void platform_abort(void)
{
	if (captured)
		fputs(output.bytes, stderr);
	abort();
}
