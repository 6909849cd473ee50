/*
 * The line editor. It stays on one row and scrolls sideways, since terminals differ in how the
 * cursor crosses the edge, and it moves only by backspaces, since it may start in any column.
 */
#include <ipxe/format.h>
#include "complete.h"

#define HISTORY_LINES 32
#define COLUMNS_AFTER_A_QUESTION 48 /* a script has printed that, and we do not know its length */

struct editor {
	char *text;
	const char *prompt;
	size_t cursor, window; /* offsets; the window starts at the first byte that is shown */
	size_t columns, cursor_column;
	unsigned int age; /* of the history entry that is shown; 0 is the new line */
};

static char *history[HISTORY_LINES + 1]; /* by age */

static size_t columns_between(const struct editor *editor, size_t from, size_t to)
{
	size_t columns = 0;

	while (from < to)
		columns += !continues_character(editor->text[from++]);
	return columns;
}

static size_t before(const struct editor *editor, size_t at)
{
	while (at && continues_character(editor->text[--at]))
		;
	return at;
}

static size_t after(const struct editor *editor, size_t at)
{
	return at + text_bytes_within(editor->text + at, 1);
}

static void move_left(size_t columns)
{
	while (columns--)
		console_write("\b", 1);
}

static void draw(struct editor *editor)
{
	size_t len;

	if (editor->cursor < editor->window ||
	    columns_between(editor, editor->window, editor->cursor) > editor->columns) {
		editor->window = editor->cursor;
		for (size_t i = 0; i < editor->columns / 2; i++)
			editor->window = before(editor, editor->window);
	}
	len = text_bytes_within(editor->text + editor->window, editor->columns);
	move_left(editor->cursor_column);
	console_printf("%.*s" ERASE_TO_END, (int)len, editor->text + editor->window);
	move_left(columns_between(editor, editor->cursor, editor->window + len));
	editor->cursor_column = columns_between(editor, editor->window, editor->cursor);
}

/* Puts `fresh` in place of the bytes from `from` to `to`, and the cursor after it. */
static bool replace(struct editor *editor, size_t from, size_t to, const char *fresh)
{
	size_t len = strlen(fresh), tail = strlen(editor->text + to) + 1;

	if (from + len + tail > EDITOR_MAX_BYTES)
		return false;
	memmove(editor->text + from + len, editor->text + to, tail);
	memcpy(editor->text + from, fresh, len); /* NOLINT(bugprone-not-null-terminated-result) */
	editor->cursor = from + len;
	return true;
}

static void recall(struct editor *editor, unsigned int age)
{
	if (!editor->prompt || age > HISTORY_LINES || (age && !history[age]))
		return;
	if (!editor->age) {
		mem_free(history[0]);
		history[0] = mem_strdup(editor->text);
	}
	editor->age = age;
	editor->window = 0;
	replace(editor, 0, strlen(editor->text), history[age] ?: "");
}

static void remember(const char *text)
{
	if (!*text || (history[1] && !strcmp(history[1], text)))
		return;
	mem_free(history[HISTORY_LINES]);
	memmove(&history[2], &history[1], (HISTORY_LINES - 1) * sizeof(*history));
	history[1] = mem_strdup(text);
}

static void complete(struct editor *editor)
{
	struct span typed = span_of(editor->text, editor->cursor);
	struct short_text addition = completion_of(typed);

	if (*addition.text) {
		replace(editor, editor->cursor, editor->cursor, addition.text);
		return;
	}
	console_printf("\n");
	completion_list(typed);
	console_printf("%s", editor->prompt);
	editor->cursor_column = 0;
}

static size_t start_of_word(const struct editor *editor)
{
	size_t at = editor->cursor;

	while (at && editor->text[at - 1] == ' ')
		at--;
	while (at && editor->text[at - 1] != ' ')
		at--;
	return at;
}

static void edit(struct editor *editor, int key)
{
	size_t cursor = editor->cursor, end = strlen(editor->text);

	switch (key) {
	case KEY_LEFT:
	case KEY_CTRL('B'):
		editor->cursor = before(editor, cursor);
		break;
	case KEY_RIGHT:
	case KEY_CTRL('F'):
		editor->cursor = after(editor, cursor);
		break;
	case KEY_HOME:
	case KEY_CTRL('A'):
		editor->cursor = 0;
		break;
	case KEY_END:
	case KEY_CTRL('E'):
		editor->cursor = end;
		break;
	case '\b':
		replace(editor, before(editor, cursor), cursor, "");
		break;
	case KEY_DELETE:
	case KEY_CTRL('D'):
		replace(editor, cursor, after(editor, cursor), "");
		break;
	case KEY_CTRL('W'):
		replace(editor, start_of_word(editor), cursor, "");
		break;
	case KEY_CTRL('U'):
		replace(editor, 0, cursor, "");
		break;
	case KEY_CTRL('K'):
		replace(editor, cursor, end, "");
		break;
	case KEY_UP:
	case KEY_CTRL('P'):
		recall(editor, editor->age + 1);
		break;
	case KEY_DOWN:
	case KEY_CTRL('N'):
		recall(editor, editor->age - 1);
		break;
	case '\t':
		if (editor->prompt)
			complete(editor);
		break;
	default:
		return;
	}
	draw(editor);
}

/* Returns false if the line is full. */
static bool type(struct editor *editor, char byte)
{
	const char text[] = { byte, 0 };

	if (!replace(editor, editor->cursor, editor->cursor, text))
		return false;
	if (editor->text[editor->cursor] || editor->cursor_column == editor->columns) {
		draw(editor);
	} else { /* only an echo, so that a slow line keeps up with pasted text */
		console_write(text, 1);
		editor->cursor_column += !continues_character(byte);
	}
	return true;
}

static int edit_line(const char *prompt, char *text, deadline_t deadline)
{
	struct editor editor = {
		.text = text,
		.prompt = prompt,
		.cursor = strlen(text),
		.columns = prompt ? SCREEN_COLUMNS - strlen(prompt) : COLUMNS_AFTER_A_QUESTION,
	};
	bool lost_keys = false;
	int key;

	console_printf("%s", prompt ?: "");
	if (*text)
		draw(&editor);
	while ((key = console_read_key(deadline)) >= 0 && key != '\r') {
		deadline = DEADLINE_NEVER; /* somebody is there */
		if (key == KEY_CTRL('B') && !prompt) {
			key = shell_request();
			break;
		}
		if (key >= ' ' && key < KEY_UP)
			lost_keys |= !type(&editor, key);
		else
			edit(&editor, key);
	}
	if (editor.window || text[editor.cursor]) { /* leave the whole line in the log */
		move_left(editor.cursor_column);
		console_printf("%s", text);
	}
	console_printf("\n");
	if (key < 0)
		return key;
	if (lost_keys)
		return -E2BIG;
	if (prompt)
		remember(text);
	return 0;
}

static const struct line_editor full_editor = { edit_line };
TABLE_ENTRY(line_editors, full_editor);
