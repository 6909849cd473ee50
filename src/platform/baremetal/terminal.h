/* Turns UTF-8 with ANSI escapes into calls that a PC's text screen understands. */
#pragma once

#include <ipxe/base.h>

/* An attribute is VGA's and UEFI's: foreground in bits 0 to 3, background in bits 4 to 6. */
#define TERMINAL_PLAIN 0x07

struct terminal_position {
	unsigned int row, column; /* from 0 */
};

struct terminal_ops {
	/* As a teletype: wraps, scrolls, and obeys '\r', '\n' (down only) and '\b'. */
	void (*put)(uint32_t code_point, uint8_t attribute);
	struct terminal_position (*position)(void);
	void (*move)(struct terminal_position to);
	/* Blanks `count` cells from the cursor on, within its row. The cursor stays. */
	void (*erase)(unsigned int count, uint8_t attribute);
	void (*clear)(uint8_t attribute); /* the whole screen; may move the cursor */
};

/* Fill in the first three members and zero the rest. */
struct terminal {
	const struct terminal_ops *ops;
	unsigned int rows, columns;

	enum {
		TERMINAL_TEXT,
		TERMINAL_ESCAPE,
		TERMINAL_SEQUENCE
	} state;
	unsigned int parameters[8], last_parameter;
	uint32_t code_point;
	unsigned int missing_bytes;
	uint8_t colours; /* the attribute, as it differs from TERMINAL_PLAIN */
	bool bold, reverse;
};

/* A character or an escape sequence may be split between calls. */
void terminal_write(struct terminal *terminal, const char *text, size_t len);

/* Code page 437, which VGA fonts and BIOS keyboards use. What it lacks becomes '?'. */
uint8_t cp437_from_unicode(uint32_t code_point);
uint32_t cp437_to_unicode(uint8_t byte);
