#include <ipxe/console.h>
#include <ipxe/format.h>
#include <ipxe/platform.h>
#include <ipxe/string.h>

#define STATUS_COLUMNS 79

static size_t status_len; /* of the status line now on the screen */
static bool mid_line;

/* With spaces: logs and plain serial viewers know no erase sequence. */
static void erase_status(void)
{
	char blank[STATUS_COLUMNS + 3];

	if (status_len)
		platform_console_write(
			blank, format(blank, sizeof(blank), "\r%*s\r", (int)status_len, ""));
	status_len = 0;
}

void console_write(const char *text, size_t len)
{
	if (!len)
		return;
	erase_status();
	platform_console_write(text, len);
	mid_line = text[len - 1] != '\n';
	table_for_each(console_taps, tap)
		tap->write(text, len);
}

struct pending_output {
	char text[256];
	size_t len;
};

/* Each call into the platform is costly, so a line goes out in one piece. */
static void gather(void *context, const char *text, size_t len)
{
	struct pending_output *pending = context;

	for (size_t i = 0; i < len; i++) {
		if (pending->len == sizeof(pending->text)) {
			console_write(pending->text, pending->len);
			pending->len = 0;
		}
		pending->text[pending->len++] = text[i];
	}
}

void console_printf(const char *pattern, ...)
{
	struct pending_output pending = { .len = 0 };
	va_list values;

	va_start(values, pattern);
	vformat_to(gather, &pending, pattern, values);
	va_end(values);
	console_write(pending.text, pending.len);
}

void console_status(const char *pattern, ...)
{
	char text[STATUS_COLUMNS + 1], line[STATUS_COLUMNS + 2];
	va_list values;

	/* After "echo -n", a status line would overwrite what the script wrote. */
	if (mid_line)
		return;
	va_start(values, pattern);
	vformat(text, sizeof(text), pattern, values);
	va_end(values);
	platform_console_write(line, format(line, sizeof(line), "\r%-*s", (int)status_len, text));
	status_len = MAX(status_len, strlen(text));
}
