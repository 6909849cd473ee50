/* Scripts: lines, labels, and handing over to another image. */
#include <ipxe/format.h>
#include "shell.h"

#define DOS_END_OF_FILE 0x1a
#define BYTES_PER_LABEL_CHAIN 32

struct position {
	struct span rest;
	unsigned int line; /* the number of the one that `rest` starts with */
};

struct label {
	struct label *same_hash;
	struct position position;
	char name[];
};

struct replacement {
	struct image *image;
	bool remove;
};

struct script {
	struct position start, next;
	uint8_t line_end;
	char *line;	       /* room for the longest */
	struct label **labels; /* by hash; NULL until the first goto */
	size_t label_chains;
	struct replacement replacement;
};

/* Set while a replacement is being started, so that a chain of them does not nest. */
static struct replacement *replacement_to_renew;

/* Joins continued lines, and drops white space at the end. Returns the length. */
static size_t take_line(const struct script *script, struct position *at, char *line)
{
	size_t len = 0;
	bool continues;

	do {
		struct span piece = span_take_field(&at->rest, script->line_end);

		while (piece.len && is_space(piece.data[piece.len - 1]))
			piece.len--;
		continues = piece.len && piece.data[piece.len - 1] == '\\';
		piece.len -= continues;
		if (piece.len)
			memcpy(line + len, piece.data, piece.len);
		len += piece.len;
		at->line++;
	} while (continues && at->rest.len);
	line[len] = 0;
	return len;
}

/* Cuts a label off the front of the line, if there is one. */
static const char *take_label(char **line)
{
	char *label = *line, *end;

	while (is_space(*label))
		label++;
	if (*label++ != ':')
		return NULL;
	for (end = label; *end && !is_space(*end);)
		end++;
	*line = *end ? end + 1 : end;
	*end = 0;
	return label;
}

static struct label **place_of_label(const struct script *script, const char *name)
{
	struct label **place = &script->labels[settings_hash(name) % script->label_chains];

	while (*place && strcmp((*place)->name, name) != 0)
		place = &(*place)->same_hash;
	return place;
}

static void forget_labels(struct script *script)
{
	for (size_t i = 0; script->labels && i < script->label_chains; i++) {
		while (script->labels[i]) {
			struct label *label = script->labels[i];

			script->labels[i] = label->same_hash;
			mem_free(label);
		}
	}
	mem_free(script->labels);
	script->labels = NULL;
}

/* Once for all jumps: a search for each would make a long script quadratic. */
static int index_labels(struct script *script)
{
	struct position at = script->start;
	char *line = mem_alloc(at.rest.len + 1);
	int rc = 0;

	script->label_chains = at.rest.len / BYTES_PER_LABEL_CHAIN + 1;
	script->labels = mem_alloc(script->label_chains * sizeof(void *));
	if (!line || !script->labels)
		rc = -ENOMEM;
	while (at.rest.len && !rc) {
		struct position position = at;
		struct label **place;
		char *commands = line;
		const char *name;

		take_line(script, &at, line);
		name = take_label(&commands);
		place = name ? place_of_label(script, name) : NULL;
		if (!place || *place)
			continue;
		*place = mem_alloc(sizeof(**place) + strlen(name) + 1);
		if (*place) {
			(*place)->position = position;
			memcpy((*place)->name, name, strlen(name) + 1);
		} else {
			rc = -ENOMEM;
		}
	}
	mem_free(line);
	if (rc)
		forget_labels(script);
	return rc;
}

static int go_to(const struct call *call)
{
	struct script *script = current_level->script;
	const struct label *label;

	if (!script)
		return error_set(-EINVAL, "only a script has labels.");
	if (!script->labels && index_labels(script))
		return -ENOMEM;
	label = *place_of_label(script, call->operands[0]);
	if (!label)
		return error_set(-ENOENT, "there is no label \"%.100s\".", call->operands[0]);
	script->next = label->position;
	current_level->skip_rest_of_line = true;
	return 0;
}
COMMAND(go_to, "goto", "", "LABEL", 1, 1, "Go on at the line that starts with :LABEL.",
	.is_test = true);

static int run_next_line(struct script *script)
{
	char *commands = script->line;
	size_t len;
	int rc;

	current_level->line = script->next.line;
	len = take_line(script, &script->next, commands);
	rc = task_yield(); /* so that keys and the fabric are served even in an endless loop */
	if (!rc && len > SCRIPT_MAX_LINE_BYTES)
		rc = error_set(-E2BIG, "the line is longer than the limit of %s.",
			       size_text(SCRIPT_MAX_LINE_BYTES).text);
	if (!rc && strlen(commands) != len)
		rc = error_set(
			-EINVAL,
			"the line holds a zero byte, so the file is damaged or is not text.");
	if (rc) {
		level_report(rc);
		return rc;
	}
	take_label(&commands);
	return line_run(commands);
}

static int run_lines(struct script *script, const char *name)
{
	struct level level = { .script = script, .file = name };
	int rc = level_enter(&level);

	if (rc)
		return rc;
	while (script->next.rest.len && !rc && !level.leaving)
		rc = run_next_line(script);
	level_leave();
	forget_labels(script);
	if (rc == -ESHUTDOWN)
		return error_prefix(rc, "%s:%u", name, level.line);
	return rc ? error_set(rc, "%s stopped at line %u.", name, level.line) : 0;
}

/* Works on a copy, because the image may move, be renamed or be freed by its own commands. */
static int run_text(const struct image *image, struct replacement *replacement)
{
	struct span text = span_of(image->data, image->len);
	struct script script = { .start.line = 1 };
	char *copy, *name;
	int rc = -ENOMEM;

	if (text.len > SCRIPT_MAX_BYTES)
		return error_set(-EFBIG, "%s is larger than the limit of %s for a script.",
				 image->name, size_text(SCRIPT_MAX_BYTES).text);
	span_take_prefix(&text, BYTE_ORDER_MARK);
	while (text.len && (!text.data[text.len - 1] || text.data[text.len - 1] == DOS_END_OF_FILE))
		text.len--;
	/* With only carriage returns, the whole file would otherwise be one comment. */
	script.line_end = text.len && memchr(text.data, '\n', text.len - 1) ? '\n' : '\r';
	copy = mem_string_of(text);
	name = mem_strdup(image->name);
	script.line = mem_alloc(text.len + 1);
	if (copy && name && script.line) {
		script.start.rest = span_of(copy, text.len);
		script.next = script.start;
		rc = run_lines(&script, name);
		*replacement = script.replacement;
	}
	mem_free(script.line);
	mem_free(name);
	mem_free(copy);
	return rc;
}

void script_replace(struct image *image, bool remove)
{
	image_hold(image);
	current_level->script->replacement = (struct replacement){ image, remove };
	current_level->leaving = true;
}

static int run_script(struct image *image)
{
	struct replacement own = { 0 }, *replacement = replacement_to_renew ?: &own;
	int rc;

	replacement_to_renew = NULL;
	rc = run_text(image, replacement);
	if (replacement->image)
		image_remove(image);
	while (own.image) {
		struct replacement now = own;

		own.image = NULL;
		replacement_to_renew = &own;
		rc = shell_run_image(now.image, now.remove);
		replacement_to_renew = NULL;
		image_release(now.image);
	}
	return rc;
}

static const struct image_format script_format = { FORMAT_OF_SCRIPT, .name = "script",
						   .run = run_script };
TABLE_ENTRY(image_formats, script_format);
