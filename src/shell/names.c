/* The names of commands, settings, ports and images, for help and completion. */
#include <ipxe/netdev.h>
#include "shell.h"

#define LIST_COLUMNS 4

static void consider(struct name_search *search, struct span candidate)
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

bool names_find_next(struct name_search *search)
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

void names_print(struct name_search *search)
{
	unsigned int count = 0;

	while (names_find_next(search))
		console_printf(++count % LIST_COLUMNS ? "%-18s " : "%s\n", search->next.text);
	if (count % LIST_COLUMNS)
		console_printf("\n");
}
