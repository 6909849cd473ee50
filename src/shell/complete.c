/* Completion of commands, settings, devices and images. */
#include <ipxe/netdev.h>
#include "shell.h"

#define LIST_COLUMNS 4

struct search {
	struct span prefix;
	bool commands, settings, objects;
	struct short_text last, next; /* `next` is the first candidate in order after `last` */
};

static void consider(struct search *search, struct span candidate)
{
	struct short_text name = { 0 };

	if (candidate.len >= sizeof(name.text) - 1 || candidate.len < search->prefix.len ||
	    memcmp(candidate.data, search->prefix.data, search->prefix.len) != 0)
		return;
	memcpy(name.text, candidate.data, candidate.len);
	if (strcmp(name.text, search->last.text) > 0 &&
	    (!*search->next.text || strcmp(name.text, search->next.text) < 0))
		search->next = name;
}

/* Steps through the candidates in alphabetical order, which needs no list of them. */
static bool find_next(struct search *search)
{
	search->last = search->next;
	*search->next.text = 0;
	table_for_each(commands, command)
		for (struct span names = span_of_string(command->names);
		     search->commands && names.len;)
			consider(search, span_take_field(&names, ' '));
	table_for_each(settings, setting)
		if (search->settings)
			consider(search, span_of_string(setting->name));
	if (search->objects) {
		list_for_each(struct netdev, device, &netdevs, link)
			consider(search, span_of_string(device->name));
		list_for_each(struct image, image, &images, link)
			consider(search, span_of_string(image->name));
	}
	return *search->next.text;
}

/* Decides from the words so far what may follow. Returns the character that would end it. */
static char begin_search(struct search *search, struct span before)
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

struct short_text completion_of(struct span before, bool list)
{
	struct search search = { 0 };
	char ending = begin_search(&search, before);
	struct short_text addition = { 0 };
	unsigned int count = 0;

	for (; find_next(&search); count++) {
		const char *rest = search.next.text + search.prefix.len;
		size_t shared = 0;

		if (!count)
			format(addition.text, sizeof(addition.text), "%s%c", rest, ending);
		while (rest[shared] && rest[shared] == addition.text[shared])
			shared++;
		if (count)
			addition.text[shared] = 0;
		if (list)
			console_printf(count % LIST_COLUMNS == LIST_COLUMNS - 1 ? "%s\n" : "%-18s ",
				       search.next.text);
	}
	if (list && count % LIST_COLUMNS)
		console_printf("\n");
	return addition;
}
