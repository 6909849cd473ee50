#include <ipxe/string.h>

#include "unit.h"
#include "platform/baremetal/terminal.h"

#define ROWS 3
#define COLUMNS 10

static struct terminal terminal;
static struct terminal_position cursor;
static char cells[ROWS * COLUMNS + 1];
static uint8_t attributes[ROWS * COLUMNS];

static void set_cell(size_t index, char character, uint8_t attribute)
{
	assert_in_range(index, 0, ROWS * COLUMNS - 1);
	cells[index] = character;
	attributes[index] = attribute;
}

static void put(uint32_t code_point, uint8_t attribute)
{
	if (code_point == '\r')
		cursor.column = 0;
	else if (code_point == '\n')
		cursor.row++;
	else
		set_cell(cursor.row * COLUMNS + cursor.column++, cp437_from_unicode(code_point),
			 attribute);
}

static struct terminal_position position(void)
{
	return cursor;
}

static void move(struct terminal_position to)
{
	assert_true(to.row < ROWS && to.column < COLUMNS);
	cursor = to;
}

static void erase(unsigned int count, uint8_t attribute)
{
	assert_true(cursor.column + count <= COLUMNS);
	while (count--)
		set_cell(cursor.row * COLUMNS + cursor.column + count, ' ', attribute);
}

static void clear(uint8_t attribute)
{
	for (int i = 0; i < ROWS * COLUMNS; i++)
		set_cell(i, ' ', attribute);
}

/* Starts from a screen of dots, and writes a byte at a time. */
static const char *screen_after(const char *text)
{
	static const struct terminal_ops ops = { put, position, move, erase, clear };

	terminal = (struct terminal){ .ops = &ops, .rows = ROWS, .columns = COLUMNS };
	cursor = (struct terminal_position){ 0 };
	memset(cells, '.', sizeof(cells) - 1);
	while (*text)
		terminal_write(&terminal, text++, 1);
	return cells;
}

static void utf8_becomes_code_page_437(void **state __attribute__((unused)))
{
	assert_memory_equal(screen_after("n\u00e9\u2500\u20ac\U0001f600!"),
			    "n\x82\xc4?"
			    "?!.",
			    7);
	for (int byte = 0; byte < 256; byte++)
		assert_int_equal(cp437_from_unicode(cp437_to_unicode(byte)), byte);
}

static void broken_utf8_costs_no_good_character(void **state __attribute__((unused)))
{
	assert_memory_equal(screen_after("\xe9t\x80u\xc0\x8av\xff"), "?t?u?v?.", 8);
}

static void the_cursor_stays_on_the_screen(void **state __attribute__((unused)))
{
	assert_string_equal(screen_after("\033[99999999999;9Ha\033[7A\033[2Db\033[H\033[Bc\td"),
			    ".......b..c       d.........a.");
}

static void erasing_leaves_the_cursor_where_it_was(void **state __attribute__((unused)))
{
	assert_string_equal(screen_after("\033[2;4H\033[Kx"), ".............x      ..........");
	assert_string_equal(screen_after("\033[2;4H\033[1Kx"), "..........   x................");
	assert_string_equal(screen_after("\033[2;4H\033[Jx"), ".............x                ");
	assert_string_equal(screen_after("\033[2;4H\033[1Jx"), "             x................");
	assert_string_equal(screen_after("\033[2;4H\033[2Jx"), "             x                ");
}

static void renditions_become_attributes(void **state __attribute__((unused)))
{
	screen_after("a\033[1mb\033[0;7mc\033[m\033[31;44md\033[39me\033[0;38;5;1mf");
	assert_memory_equal(attributes, "\x07\x0f\x70\x14\x17\x07", 6);
}

static void unknown_sequences_print_nothing(void **state __attribute__((unused)))
{
	assert_memory_equal(screen_after("\033[?25la\033[1;2;3;4;5;6;7;8;9;10zb\033=c\a"), "abc.",
			    4);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(utf8_becomes_code_page_437),
		cmocka_unit_test(broken_utf8_costs_no_good_character),
		cmocka_unit_test(the_cursor_stays_on_the_screen),
		cmocka_unit_test(erasing_leaves_the_cursor_where_it_was),
		cmocka_unit_test(renditions_become_attributes),
		cmocka_unit_test(unknown_sequences_print_nothing),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
