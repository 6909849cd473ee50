/* A line from the keyboard, with or without the line editor. */
#include "shell.h"

size_t text_bytes_within(const char *text, size_t columns)
{
	size_t len = 0;

	while (text[len] && (continues_character(text[len]) || columns--))
		len++;
	return len;
}

static void echo(const char *text, size_t len, bool is_secret)
{
	for (size_t i = 0; i < len; i++)
		if (!is_secret || !continues_character(text[i]))
			console_write(is_secret ? "*" : text + i, 1);
}

static int read_keys(const char *prompt, char *text, deadline_t deadline, bool is_secret)
{
	size_t len = strlen(text);
	int key, rc = 0;

	console_printf("%s", prompt ?: "");
	echo(text, len, is_secret);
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
		} else if (key == KEY_CTRL('U')) {
			while (len)
				console_printf("%s",
					       continues_character(text[--len]) ? "" : "\b \b");
		} else if (key >= ' ' && key < KEY_UP && len == EDITOR_MAX_BYTES - 1) {
			rc = -E2BIG;
		} else if (key >= ' ' && key < KEY_UP) {
			text[len] = key;
			echo(&text[len++], 1, is_secret);
		}
	}
	text[len] = 0;
	console_printf("\n");
	return key < 0 ? key : rc;
}

static int explain(int rc)
{
	if (rc == -E2BIG)
		return error_set(rc, "A typed line may have at most %u bytes.",
				 EDITOR_MAX_BYTES - 1);
	return rc;
}

int input_read_line(const char *prompt, char *text, deadline_t deadline)
{
	table_for_each(line_editors, editor)
		return explain(editor->run(prompt, text, deadline));
	return explain(read_keys(prompt, text, deadline, false));
}

int input_read_secret(char *text)
{
	return explain(read_keys(NULL, text, DEADLINE_NEVER, true));
}
