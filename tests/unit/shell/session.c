#include <stdlib.h>
#include "leftovers.h"
#include "session.h"

#define TERMINAL_ROWS 400
#define TERMINAL_COLUMNS 4096

static struct {
	uint64_t at_us;
	const char *keys;
} typing[16];

static void type_what_is_due(uint64_t now_us)
{
	for (size_t i = 0; i < ARRAY_SIZE(typing); i++) {
		if (typing[i].keys && now_us >= typing[i].at_us) {
			host_console_type(typing[i].keys);
			typing[i].keys = NULL;
		}
	}
}

void session_type_after(unsigned int ms, const char *keys)
{
	size_t free_slot = 0;

	while (typing[free_slot].keys)
		free_slot++;
	typing[free_slot].at_us = host_clock_peek() + 1000ULL * ms + 1;
	typing[free_slot].keys = keys;
}

int session_begin(void **state)
{
	(void)state;
	host_clock_fake(type_what_is_due);
	host_console_capture();
	console_own_keyboard(true);
	return 0;
}

int session_end(void **state)
{
	(void)state;
	memset(typing, 0, sizeof(typing));
	task_uncancel();
	forget_what_scripts_left();
	platform = (struct platform_info){ 0 };
	host_pose_as(PLATFORM_BIOS);
	return 0;
}

void session_add_image(const char *name, const char *bytes)
{
	struct image *image;

	assert_int_equal(image_from_bytes(name, span_of_string(bytes), &image), 0);
}

int session_run_file(struct span file)
{
	struct image *image;

	host_console_capture();
	task_uncancel();
	return image_from_bytes("t.ipxe", file, &image) ?: image_run(image, true);
}

int session_run(const char *lines)
{
	size_t len = strlen(lines);
	char *file = malloc(len + 8);
	int rc;

	memcpy(file, "#!ipxe\n", 8);
	memcpy(file + 7, lines, len + 1);
	rc = session_run_file(span_of(file, len + 7));
	free(file);
	return rc;
}

static struct {
	uint32_t cells[TERMINAL_ROWS][TERMINAL_COLUMNS]; /* each a character's UTF-8 bytes */
	size_t row, column;
} terminal;

static const char *follow_escape(const char *at)
{
	char *final;
	size_t count = strtoul(at + 2, &final, 10);

	if (*final == 'A')
		terminal.row -= count;
	else if (*final == 'B')
		terminal.row += count;
	else if (*final == 'K')
		memset(&terminal.cells[terminal.row][terminal.column], 0,
		       (TERMINAL_COLUMNS - terminal.column) * sizeof(uint32_t));
	else
		assert_int_equal(*final, 'm');
	return final;
}

static void follow(const char *output)
{
	memset(&terminal, 0, sizeof(terminal));
	for (const char *at = output; *at; at++) {
		uint32_t *cell = &terminal.cells[terminal.row][terminal.column];

		if (*at == '\033') {
			at = follow_escape(at);
		} else if (*at == '\n' || *at == '\r') {
			terminal.row += *at == '\n';
			terminal.column = 0;
		} else if (*at == '\b') {
			terminal.column--;
		} else if ((*at & 0xc0) == 0x80) {
			cell[-1] = cell[-1] << 8 | (uint8_t)*at;
		} else {
			*cell = (uint8_t)*at;
			terminal.column++;
		}
		assert_true(terminal.row < TERMINAL_ROWS && terminal.column < TERMINAL_COLUMNS);
	}
}

const char *session_screen(void)
{
	static char text[64 * KIB];
	size_t len = 0;

	follow(host_console_text());
	for (size_t row = 0; row <= terminal.row; row++) {
		for (const uint32_t *cell = terminal.cells[row]; *cell; cell++)
			for (int shift = 24; shift >= 0; shift -= 8)
				if (*cell >> shift)
					text[len++] = *cell >> shift;
		while (len && text[len - 1] == ' ')
			len--;
		text[len++] = '\n';
	}
	text[len - 1] = 0;
	return text;
}
