/* The part of ECMA-48 that the shell and boot scripts use. Other sequences are swallowed. */
#include <ipxe/string.h>

#include "terminal.h"

#define ESCAPE 0x1b
#define DELETE 0x7f
#define REPLACEMENT_CHARACTER 0xfffd
#define TAB_WIDTH 8
#define MAX_PARAMETER 9999
#define BRIGHT 0x08

static uint8_t attribute_of(const struct terminal *terminal)
{
	uint8_t attribute = terminal->colours ^ TERMINAL_PLAIN;

	if (terminal->reverse)
		attribute = (attribute & 0x07) << 4 | attribute >> 4;
	return attribute | (terminal->bold ? BRIGHT : 0);
}

/* ANSI counts red first, and VGA blue. */
static uint8_t vga_colour(unsigned int ansi)
{
	return (ansi & 1) << 2 | (ansi & 2) | (ansi & 4) >> 2;
}

static void set_rendition(struct terminal *terminal, unsigned int code)
{
	uint8_t foreground = (terminal->colours ^ TERMINAL_PLAIN) & 0x0f;
	uint8_t background = terminal->colours >> 4;

	if (code == 0 || code == 1 || code == 22)
		terminal->bold = code == 1;
	if (code == 0 || code == 7 || code == 27)
		terminal->reverse = code == 7;
	if (code == 0 || code == 39)
		foreground = TERMINAL_PLAIN;
	if (code == 0 || code == 49)
		background = 0;
	if (code >= 30 && code <= 37)
		foreground = vga_colour(code - 30);
	if (code >= 90 && code <= 97)
		foreground = vga_colour(code - 90) | BRIGHT;
	if (code >= 40 && code <= 47)
		background = vga_colour(code - 40);
	terminal->colours = (background << 4 | foreground) ^ TERMINAL_PLAIN;
}

static void set_renditions(struct terminal *terminal)
{
	for (unsigned int i = 0; i <= terminal->last_parameter; i++) {
		/* What follows these two is a colour that we lack, not more codes. */
		if (terminal->parameters[i] == 38 || terminal->parameters[i] == 48)
			return;
		set_rendition(terminal, terminal->parameters[i]);
	}
}

static void move_within(const struct terminal *terminal, int row, int column)
{
	terminal->ops->move((struct terminal_position){
		MIN((unsigned int)MAX(row, 0), terminal->rows - 1),
		MIN((unsigned int)MAX(column, 0), terminal->columns - 1),
	});
}

/* Mode 0 erases from the cursor on, 1 up to it, and 2 the whole line. */
static void erase_line(const struct terminal *terminal, struct terminal_position at,
		       unsigned int mode)
{
	unsigned int first = mode == 0 ? at.column : 0;
	unsigned int end = mode == 1 ? at.column + 1 : terminal->columns;

	if (first != at.column)
		move_within(terminal, at.row, first);
	terminal->ops->erase(end - first, attribute_of(terminal));
	if (first != at.column)
		terminal->ops->move(at);
}

static void erase_screen(const struct terminal *terminal, struct terminal_position at,
			 unsigned int mode)
{
	if (mode >= 2) {
		terminal->ops->clear(attribute_of(terminal));
	} else {
		erase_line(terminal, at, mode);
		for (unsigned int row = mode ? 0 : at.row + 1;
		     row < (mode ? at.row : terminal->rows); row++) {
			move_within(terminal, row, 0);
			terminal->ops->erase(terminal->columns, attribute_of(terminal));
		}
	}
	terminal->ops->move(at);
}

static void run_sequence(struct terminal *terminal, char command)
{
	if (command == 'm') {
		set_renditions(terminal);
		return;
	}

	struct terminal_position at = terminal->ops->position();
	int row = at.row, column = at.column;
	int count = MAX(terminal->parameters[0], 1U);

	if (command == 'A' || command == 'B')
		move_within(terminal, command == 'A' ? row - count : row + count, column);
	else if (command == 'C' || command == 'D')
		move_within(terminal, row, command == 'D' ? column - count : column + count);
	else if (command == 'G')
		move_within(terminal, row, count - 1);
	else if (command == 'H' || command == 'f')
		move_within(terminal, count - 1, (int)terminal->parameters[1] - 1);
	else if (command == 'J')
		erase_screen(terminal, at, terminal->parameters[0]);
	else if (command == 'K')
		erase_line(terminal, at, terminal->parameters[0]);
}

static void continue_sequence(struct terminal *terminal, uint8_t byte)
{
	unsigned int *parameter = &terminal->parameters[terminal->last_parameter];

	if (is_digit(byte)) {
		*parameter = MIN(*parameter * 10 + byte - '0', MAX_PARAMETER);
	} else if (byte == ';') {
		if (terminal->last_parameter + 1 < ARRAY_SIZE(terminal->parameters))
			terminal->last_parameter++;
	} else if (byte < ' ' || byte >= '@') {
		terminal->state = TERMINAL_TEXT;
		run_sequence(terminal, byte);
	}
}

static void put(const struct terminal *terminal, uint32_t code_point)
{
	terminal->ops->put(code_point, attribute_of(terminal));
}

static void take_ascii(struct terminal *terminal, uint8_t byte)
{
	if (byte == ESCAPE) {
		terminal->state = TERMINAL_ESCAPE;
	} else if (byte == '\t') {
		for (int left = TAB_WIDTH - terminal->ops->position().column % TAB_WIDTH; left;
		     left--)
			put(terminal, ' ');
	} else if ((byte >= ' ' && byte != DELETE) || byte == '\r' || byte == '\n' ||
		   byte == '\b') {
		put(terminal, byte);
	}
}

static void take_text(struct terminal *terminal, uint8_t byte)
{
	bool continues = (byte & 0xc0) == 0x80;

	if (terminal->missing_bytes && continues) {
		terminal->code_point = terminal->code_point << 6 | (byte & 0x3f);
		if (!--terminal->missing_bytes)
			put(terminal, terminal->code_point < 0xa0 ? REPLACEMENT_CHARACTER
								  : terminal->code_point);
		return;
	}
	if (terminal->missing_bytes)
		put(terminal, REPLACEMENT_CHARACTER);
	terminal->missing_bytes = 0;

	if (byte < 0x80) {
		take_ascii(terminal, byte);
	} else if (continues || byte >= 0xf8) {
		put(terminal, REPLACEMENT_CHARACTER);
	} else {
		terminal->missing_bytes = 1 + (byte >= 0xe0) + (byte >= 0xf0);
		terminal->code_point = byte & 0x3f >> terminal->missing_bytes;
	}
}

void terminal_write(struct terminal *terminal, const char *text, size_t len)
{
	for (size_t i = 0; i < len; i++) {
		if (terminal->state == TERMINAL_TEXT) {
			take_text(terminal, text[i]);
		} else if (terminal->state == TERMINAL_SEQUENCE) {
			continue_sequence(terminal, text[i]);
		} else {
			terminal->state = text[i] == '[' ? TERMINAL_SEQUENCE : TERMINAL_TEXT;
			terminal->last_parameter = 0;
			memset(terminal->parameters, 0, sizeof(terminal->parameters));
		}
	}
}
