/* The text screen, through INT 10h or straight into video memory. */
#include <ipxe/endian.h>
#include <ipxe/string.h>

#include "../baremetal/terminal.h"
#include "bios.h"

#define BDA_VIDEO_MODE 0x449
#define BDA_COLUMNS 0x44a
#define BDA_CURSOR 0x450
#define BDA_CRTC_PORT 0x463
#define BDA_LAST_ROW 0x484
#define MODE_COLOUR_TEXT 3
#define COLOUR_TEXT_MEMORY 0xb8000
#define CRTC_CURSOR_HIGH 0x0e
#define CRTC_CURSOR_LOW 0x0f

enum {
	VIDEO_SET_CURSOR = 0x02,
	VIDEO_GET_CURSOR = 0x03,
	VIDEO_SCROLL_UP = 0x06,
	VIDEO_WRITE_CELLS = 0x09,
	VIDEO_TELETYPE = 0x0e,
};

static struct terminal terminal;
/* For direct output. A redirecting BIOS would repeat each move of its own cursor on the line. */
static struct terminal_position cursor;
static bool cursor_is_ours;

static uint8_t bda_byte(uint32_t address)
{
	return *(const uint8_t *)physical(address);
}

static void video_call(struct real_frame call)
{
	bios_interrupt(0x10, &call);
}

static void bios_erase(unsigned int count, uint8_t attribute)
{
	video_call((struct real_frame){
		.ax = VIDEO_WRITE_CELLS << 8 | ' ', .bx = attribute, .cx = count });
}

/* The teletype call keeps a cell's attribute. Plain text, the usual case, needs only that call. */
static void bios_put(uint32_t code_point, uint8_t attribute)
{
	static bool screen_has_colours;

	screen_has_colours |= attribute != TERMINAL_PLAIN;
	if (screen_has_colours && code_point >= ' ')
		bios_erase(1, attribute);
	video_call((struct real_frame){ .ax = VIDEO_TELETYPE << 8 | cp437_from_unicode(code_point),
					.bx = attribute & 0x0f });
}

static struct terminal_position clamp(unsigned int row, unsigned int column)
{
	return (struct terminal_position){ MIN(row, terminal.rows - 1),
					   MIN(column, terminal.columns - 1) };
}

static struct terminal_position bios_position(void)
{
	struct real_frame call = { .ah = VIDEO_GET_CURSOR };

	bios_interrupt(0x10, &call);
	return clamp(call.dh, call.dl);
}

static void bios_move(struct terminal_position to)
{
	video_call((struct real_frame){ .ah = VIDEO_SET_CURSOR, .dx = to.row << 8 | to.column });
}

static void bios_clear(uint8_t attribute)
{
	video_call((struct real_frame){ .ah = VIDEO_SCROLL_UP,
					.bh = attribute,
					.dx = (terminal.rows - 1) << 8 | (terminal.columns - 1) });
}

/* SeaBIOS holds its last character back until a call such as this, which blanks one cell. */
void screen_flush_redirection(void)
{
	struct terminal_position at = bios_position();
	uint16_t cell = at.row << 8 | at.column;

	video_call((struct real_frame){
		.ah = VIDEO_SCROLL_UP, .bh = TERMINAL_PLAIN, .cx = cell, .dx = cell });
}

static const struct terminal_ops through_bios = {
	.put = bios_put,
	.position = bios_position,
	.move = bios_move,
	.erase = bios_erase,
	.clear = bios_clear,
};

static uint16_t *cell_at(struct terminal_position at)
{
	return (uint16_t *)physical(COLOUR_TEXT_MEMORY) + at.row * terminal.columns + at.column;
}

static void blank(uint16_t *cells, unsigned int count, uint8_t attribute)
{
	while (count--)
		*cells++ = attribute << 8 | ' ';
}

static struct terminal_position direct_position(void)
{
	if (!cursor_is_ours)
		cursor = clamp(bda_byte(BDA_CURSOR + 1), bda_byte(BDA_CURSOR));
	cursor_is_ours = true;
	return cursor;
}

static void direct_move(struct terminal_position to)
{
	cursor = to;
	cursor_is_ours = true;
}

void screen_release(void)
{
	if (cursor_is_ours)
		store_le16(physical(BDA_CURSOR), cursor.row << 8 | cursor.column);
	cursor_is_ours = false;
}

static void direct_put(uint32_t code_point, uint8_t attribute)
{
	struct terminal_position at = direct_position();

	if (code_point == '\r') {
		at.column = 0;
	} else if (code_point == '\n') {
		at.row++;
	} else if (code_point == '\b') {
		at.column -= at.column > 0;
	} else {
		*cell_at(at) = attribute << 8 | cp437_from_unicode(code_point);
		if (++at.column == terminal.columns)
			at = (struct terminal_position){ at.row + 1, 0 };
	}
	if (at.row == terminal.rows) {
		uint16_t *top = physical(COLOUR_TEXT_MEMORY);
		size_t kept = --at.row * terminal.columns;

		memmove(top, top + terminal.columns, kept * sizeof(*top));
		blank(top + kept, terminal.columns, TERMINAL_PLAIN);
	}
	direct_move(at);
}

static void direct_erase(unsigned int count, uint8_t attribute)
{
	blank(cell_at(direct_position()), count, attribute);
}

static void direct_clear(uint8_t attribute)
{
	blank(physical(COLOUR_TEXT_MEMORY), terminal.rows * terminal.columns, attribute);
}

static const struct terminal_ops to_video_memory = {
	.put = direct_put,
	.position = direct_position,
	.move = direct_move,
	.erase = direct_erase,
	.clear = direct_clear,
};

static void show_cursor(void)
{
	uint16_t port = load_le16(physical(BDA_CRTC_PORT));
	struct terminal_position at = direct_position();
	unsigned int cell = at.row * terminal.columns + at.column;

	outw(port, (cell & 0xff00) | CRTC_CURSOR_HIGH);
	outw(port, cell << 8 | CRTC_CURSOR_LOW);
}

void screen_init(bool direct)
{
	uint8_t columns = bda_byte(BDA_COLUMNS), last_row = bda_byte(BDA_LAST_ROW);

	screen_release();
	terminal = (struct terminal){
		.ops = direct ? &to_video_memory : &through_bios,
		.rows = last_row ? last_row + 1 : 25,
		.columns = columns ? columns : 80,
	};
}

void screen_write(const char *text, size_t len)
{
	if (terminal.ops == &through_bios) {
		terminal_write(&terminal, text, len);
	} else if (bda_byte(BDA_VIDEO_MODE) == MODE_COLOUR_TEXT &&
		   load_le16(physical(BDA_CRTC_PORT))) {
		terminal_write(&terminal, text, len);
		show_cursor();
	}
}
