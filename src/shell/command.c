/* Finds a command, parses its options, and explains it. */
#include <ipxe/feature.h>
#include <ipxe/format.h>
#include "shell.h"

struct option {
	char letter;
	struct span name, value_name;
};

static bool take_option(struct span *options, struct option *option)
{
	struct span word = span_take_field(options, ' ');

	if (!word.len)
		return false;
	option->letter = word.data[0];
	span_take_until(&word, '/', &option->name);
	option->name = span_take_field(&word, '=');
	option->value_name = word;
	return true;
}

static bool has_word(const char *words, const char *wanted)
{
	for (struct span rest = span_of_string(words); rest.len;)
		if (span_equals(span_take_field(&rest, ' '), wanted))
			return true;
	return false;
}

static const struct command *command_find(const char *name)
{
	table_for_each(commands, command)
		if (has_word(command->names, name))
			return command;
	return NULL;
}

static void print_usage(const struct command *command, const char *name)
{
	struct span options = span_of_string(command->options);
	struct option option;

	console_printf("Usage: %s%s%s%s\n", name, options.len ? " [OPTION...]" : "",
		       *command->operands ? " " : "", command->operands);
	while (take_option(&options, &option))
		console_printf("  -%c, --%.*s%s%.*s\n", option.letter, (int)option.name.len,
			       option.name.data, option.value_name.len ? " " : "",
			       (int)option.value_name.len,
			       option.value_name.data ?: (const uint8_t *)"");
}

int operand_number(const char *text, uint32_t *number)
{
	int64_t value;

	if (!settings_parse_number(span_of_string(text), &value) || value < INT32_MIN ||
	    value > UINT32_MAX)
		return error_set(-EINVAL, "\"%.100s\" is not a number of 32 bits.", text);
	*number = value;
	return 0;
}

/* `attached` is a value in the option's own word. Otherwise one is taken from the next. */
static int store_option(const struct option *option, const char *attached, struct call *call)
{
	const char *value = attached;
	uint32_t number;

	if (option->value_name.len && !value && *call->operands && **call->operands != '-')
		value = *call->operands++;
	if (!value != !option->value_name.len)
		return error_set(-EINVAL, "--%.*s %s value.", (int)option->name.len,
				 option->name.data, value ? "takes no" : "needs a");
	call->options[to_lower(option->letter) - 'a'] = value ?: "";
	if (span_equals(option->value_name, "N") || span_equals(option->value_name, "MS"))
		return operand_number(value, &number);
	return 0;
}

/* By its long name, or by `letter` if there is none. */
static bool find_option(const struct command *command, struct span name, char letter,
			struct option *option)
{
	for (struct span options = span_of_string(command->options); take_option(&options, option);)
		if (name.len ? name.len == option->name.len &&
				       !memcmp(name.data, option->name.data, name.len)
			     : letter == option->letter)
			return true;
	return false;
}

static int parse_option_word(const struct command *command, const char *word, struct call *call)
{
	struct option option;
	int rc;

	if (word[1] == '-') {
		const char *equals = strchr(word, '=');
		struct span name =
			span_of(word + 2, equals ? (size_t)(equals - word) - 2 : strlen(word) - 2);

		if (find_option(command, name, 0, &option))
			return store_option(&option, equals ? equals + 1 : NULL, call);
	}
	/* Short flags may share a word, which the first that takes a value ends. */
	for (const char *at = word + 1; find_option(command, span_of(NULL, 0), *at, &option);) {
		bool is_last = !*++at;

		rc = store_option(&option, option.value_name.len && !is_last ? at : NULL, call);
		if (rc || is_last || option.value_name.len)
			return rc;
	}
	if (!strcmp(word, "--help") || !strcmp(word, "-h"))
		return error_set(-EINVAL, "%s", command->summary);
	return error_set(-EINVAL, "there is no option \"%.100s\".", word);
}

static int parse_words(const struct command *command, struct call *call)
{
	while (*call->operands && **call->operands == '-') {
		const char *word = *call->operands++;
		int rc;

		if (!strcmp(word, "--"))
			break;
		rc = parse_option_word(command, word, call);
		if (rc)
			return rc;
	}
	while (call->operands[call->count])
		call->count++;
	if (call->count < command->min_operands)
		return error_set(-EINVAL, "too few arguments.");
	if (call->count > command->max_operands && command->max_operands != ANY_NUMBER)
		return error_set(-EINVAL, "too many arguments.");
	return 0;
}

static int no_such_command(const char *name)
{
	if (strstr(name, "\xc2\xa0"))
		return error_set(-ENOEXEC, "this word holds a no-break space. Type a plain one.");
	return feature_explain_absence("command", span_of_string(name))
		       ?: error_set(-ENOEXEC, "ibboot has no such command.");
}

static bool takes_setting(const struct command *command)
{
	struct span operands = span_of_string(command->operands);

	span_take_prefix(&operands, "[");
	return span_take_prefix(&operands, "SETTING");
}

int command_run(char **words, bool *is_answer)
{
	const struct command *command = command_find(words[0]);
	struct call call = { .operands = words + 1 };
	int rc;

	*is_answer = false;
	if (!command)
		return no_such_command(words[0]);
	rc = parse_words(command, &call);
	if (rc) {
		print_usage(command, words[0]);
		return rc;
	}
	if (call.count && takes_setting(command))
		cards_resume_for(span_of_string(call.operands[0]));
	*is_answer = command->is_test;
	return command->run(&call);
}

const char *call_option(const struct call *call, char letter)
{
	return call->options[letter - 'a'];
}

uint32_t call_number(const struct call *call, char letter, uint32_t fallback)
{
	if (call_option(call, letter))
		operand_number(call_option(call, letter), &fallback);
	return fallback;
}

deadline_t call_deadline(const struct call *call, deadline_t fallback)
{
	uint32_t ms = call_number(call, 't', 0);

	return ms ? deadline_in_ms(ms) : fallback;
}

char *call_join(const struct call *call, unsigned int first)
{
	size_t size = 1, len = 0;
	char *text;

	for (unsigned int i = first; i < call->count; i++)
		size += strlen(call->operands[i]) + 1;
	text = mem_alloc(size);
	for (unsigned int i = first; text && i < call->count; i++)
		len += format(text + len, size - len, "%s%s", i > first ? " " : "",
			      call->operands[i]);
	return text;
}

static int help(const struct call *call)
{
	const char *name = call->operands[0];
	const struct command *command;
	const struct setting *setting;

	if (!name || !strcmp(name, "settings")) { /* only names, so that they fit on the screen */
		names_print(&(struct name_search){
			.prefix = span_of_string(""), .commands = !name, .settings = name });
		console_printf("For more: help COMMAND, help SETTING, help settings.\n");
		return 0;
	}
	command = command_find(name);
	setting = setting_find(name);
	if (!command && !setting)
		return feature_explain_absence("command", span_of_string(name))
			       ?: error_set(-ENOENT,
					    "\"%.100s\" is neither a command nor a setting.", name);
	if (command) {
		console_printf("%s: %s\n", command->names, command->summary);
		print_usage(command, name);
	}
	if (setting) /* ntp is both */
		console_printf("%s: %s (%s)\n", name, setting->description,
			       setting->choices ?: setting_type_name(setting->type));
	return 0;
}
COMMAND(help, "help", "", "[COMMAND|SETTING|settings]", 0, 1, "Explain commands and settings.");
