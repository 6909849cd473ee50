/* The grammar of one line: words, comments, and the operators ||, && and ;. */
#include <ipxe/format.h>
#include "shell.h"

#define YIELD_AFTER_MS 10

struct level *current_level;

int level_enter(struct level *level)
{
	level->outer = current_level;
	level->depth = current_level ? current_level->depth + 1 : 1;
	if (level->depth > SHELL_MAX_NESTING)
		return error_set(-ELOOP,
				 "scripts are nested more than %u deep. To repeat, use goto or "
				 "chain --replace.",
				 SHELL_MAX_NESTING);
	current_level = level;
	return 0;
}

void level_leave(void)
{
	current_level = current_level->outer;
}

void level_report(int rc)
{
	bool at_prompt = current_level && !current_level->script;

	if (shell_is_requested() || (rc == -ESHUTDOWN && !at_prompt))
		return;
	if (current_level && !at_prompt)
		console_printf("%s:%u: ", current_level->file, current_level->line);
	console_printf("%s\n", error_text(rc));
}

/* Gives NULL at the end of the line, or at a comment. */
static char *take_word(char **line)
{
	char *word = *line, *end;

	while (is_space(*word))
		word++;
	if (!*word || *word == '#')
		return NULL;
	for (end = word; *end && !is_space(*end);)
		end++;
	*line = *end ? end + 1 : end;
	*end = 0;
	return word;
}

static bool is_operator(const char *word)
{
	return !strcmp(word, "||") || !strcmp(word, "&&") || !strcmp(word, ";");
}

/* One line can hold minutes of expansion, in which keys and the fabric must still be served. */
static int yield_if_due(deadline_t *due)
{
	int rc;

	if (!deadline_passed(*due))
		return 0;
	rc = task_yield();
	*due = deadline_in_ms(YIELD_AFTER_MS);
	return rc;
}

/* Replaces the `count` words by their expansions while the command runs. */
static int expand_and_run(char **words, size_t count, deadline_t *yield_due, bool *is_answer)
{
	size_t expanded = 0, bytes = 0;
	int rc = 0;

	error_clear();
	while (expanded < count && !rc) {
		rc = yield_if_due(yield_due)
			     ?: settings_expand_with(words[expanded], &words[expanded],
						     cards_resume_for);
		if (rc)
			break;
		bytes += strlen(words[expanded++]);
		if (bytes > SETTINGS_EXPANSION_MAX_BYTES)
			rc = error_set(-E2BIG, "the command expands to more than the limit of %s.",
				       size_text(SETTINGS_EXPANSION_MAX_BYTES).text);
	}
	words[count] = NULL;
	if (!rc) {
		rc = command_run(words, is_answer);
		if (rc)
			error_prefix(rc, "%.40s", *words[0] ? words[0] : "\"\"");
	}
	while (expanded)
		mem_free(words[--expanded]);
	return rc;
}

int line_run(char *line)
{
	struct level *level = current_level;
	char **words = mem_alloc((strlen(line) / 2 + 2) * sizeof(*words));
	deadline_t yield_due = deadline_in_ms(YIELD_AFTER_MS);
	bool runs = true, is_answer = false;
	const char *word;
	int rc = 0;

	if (!words) {
		level_report(-ENOMEM);
		return -ENOMEM;
	}
	level->skip_rest_of_line = false;
	for (;;) {
		size_t count = 0;

		while ((word = words[count] = take_word(&line)) && !is_operator(word))
			count++;
		if (runs) {
			/* Ctrl-C fails one command, and the script goes on to deal with that. */
			if (rc)
				task_uncancel();
			is_answer = false;
			rc = count ? expand_and_run(words, count, &yield_due, &is_answer) : 0;
			if (rc)
				errno_record(rc);
			if (rc && !is_answer)
				level_report(rc);
		}
		if (!word || level->skip_rest_of_line || level->leaving || shell_is_requested())
			break;
		runs = *word == ';' || (*word == '&') == !rc;
	}
	if (rc && is_answer && !level->leaving)
		level_report(rc);
	mem_free(words);
	return rc;
}
