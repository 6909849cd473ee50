/* Completion of commands, settings, devices and images. */
#include "complete.h"

/* Decides from the words so far what may follow. Returns the character that would end it. */
static char begin_search(struct name_search *search, struct span before)
{
	struct span word, command = { 0 }, ignored;
	bool in_reference;

	while (span_take_until(&before, ' ', &word)) {
		if (span_equals(word, "||") || span_equals(word, "&&") || span_equals(word, ";"))
			command.len = 0;
		else if (!command.len)
			command = word;
	}
	word = before;
	in_reference = span_contains(word, "${");
	while (span_take_until(&word, '{', &ignored))
		;
	search->settings = in_reference || span_equals(command, "set") ||
			   span_equals(command, "show") || span_equals(command, "clear");
	if (search->settings)
		span_take_until(&word, '/', &ignored);
	search->commands = !search->settings && (!command.len || span_equals(command, "help"));
	search->objects = !search->settings && !search->commands;
	search->settings |= span_equals(command, "help");
	search->prefix = word;
	return in_reference ? '}' : ' ';
}

struct short_text completion_of(struct span before)
{
	struct name_search search = { 0 };
	char ending = begin_search(&search, before);
	struct short_text addition = { 0 };
	unsigned int count = 0;

	for (; names_find_next(&search); count++) {
		const char *rest = search.next.text + search.prefix.len;
		size_t shared = 0;

		if (!count)
			format(addition.text, sizeof(addition.text), "%s%c", rest, ending);
		while (rest[shared] && rest[shared] == addition.text[shared])
			shared++;
		if (count)
			addition.text[shared] = 0;
	}
	return addition;
}

void completion_list(struct span before)
{
	struct name_search search = { 0 };

	begin_search(&search, before);
	names_print(&search);
}
