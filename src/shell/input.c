/* A line from the keyboard, with or without the line editor. */
#include "shell.h"

size_t text_bytes_within(const char *text, size_t columns)
{
	size_t len = 0;

	while (text[len] && (continues_character(text[len]) || columns--))
		len++;
	return len;
}

static int read_plainly(const char *prompt, char *text, deadline_t deadline)
{
	size_t len = strlen(text);
	int key, rc = 0;

	console_printf("%s%s", prompt ?: "", text);
	while ((key = console_read_key(deadline)) >= 0 && key != '\r') {
		deadline = DEADLINE_NEVER; /* somebody is there */
		if (key == KEY_CTRL('B') && !prompt) {
			key = shell_request();
			break;
		}
		if (key == '\b' && len) {
			while (--len && continues_character(text[len]))
				;
			console_printf("\b \b");
		} else if (key >= ' ' && key < KEY_UP && len == EDITOR_MAX_BYTES - 1) {
			rc = -E2BIG;
		} else if (key >= ' ' && key < KEY_UP) {
			text[len] = key;
			console_write(&text[len++], 1);
		}
	}
	text[len] = 0;
	console_printf("\n");
	return key < 0 ? key : rc;
}

int input_read_line(const char *prompt, char *text, deadline_t deadline)
{
	struct line_editor editor = { read_plainly };

	table_for_each(line_editors, better)
		editor = *better;

	int rc = editor.run(prompt, text, deadline);

	if (rc == -E2BIG)
		return error_set(rc, "A typed line may have at most %u bytes.",
				 EDITOR_MAX_BYTES - 1);
	return rc;
}
