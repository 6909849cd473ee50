/* A menu of the firmware's settings, each of which can be edited. */
#include <ipxe/scopes.h>
#include "form.h"

#define NAME_COLUMNS 20
#define VALUE_COLUMNS 48

static int add_setting(struct menu *menu, const char *scope, const char *name)
{
	const struct setting *setting = setting_find(name);
	struct item *item = &menu->items[menu->count++];
	char *value = NULL;

	item->label = mem_format("%s%s%s", scope, *scope ? "/" : "", name);
	item->is_secret = setting->secret;
	if (!item->label)
		return -ENOMEM;
	settings_get(item->label, &value);

	const char *shown = !value ? "" : setting->secret ? "(hidden)" : value;

	item->text = mem_format("%-*s %.*s", NAME_COLUMNS, name,
				(int)text_bytes_within(shown, VALUE_COLUMNS), shown);
	mem_free(value);
	return item->text ? 0 : -ENOMEM;
}

/* Gives 1 when the user has had enough. Only a lack of memory, or Ctrl-B, ends it otherwise. */
static int edit_one(struct menu *menu, int *chosen)
{
	int rc = menu_show(menu, chosen, DEADLINE_NEVER, 0);

	if (rc)
		return task_is_cancelled() ? rc : 1;

	struct item question = menu->items[*chosen];

	question.text = "";
	rc = form_present("", &question, 1);
	if (shell_is_requested() || rc == -ENOMEM)
		return rc;
	task_uncancel(); /* Ctrl-C drops only this change */
	if (rc && rc != -ECANCELED)
		console_printf("%s\n", error_text(rc));
	return 0;
}

static int config(const struct call *call)
{
	const char *scope = call->operands[0] ?: "";
	struct menu menu = { .title = "Settings. Changes last until the machine restarts." };
	int chosen = 0, rc = 0;

	cards_resume();
	if (*scope && !setting_scope_exists(scope))
		return error_set(-ENOENT, "there is no scope \"%.100s\".", scope);
	table_for_each(settings, setting)
		menu.room++;
	menu.items = mem_alloc(menu.room * sizeof(*menu.items));
	if (!menu.items)
		return -ENOMEM;
	while (!rc) {
		struct name_search search = { .prefix = span_of_string(""), .settings = true };

		while (!rc && names_find_next(&search))
			rc = add_setting(&menu, scope, search.next.text);
		if (!rc)
			rc = edit_one(&menu, &chosen);
		while (menu.count) {
			menu.count--;
			mem_free(menu.items[menu.count].label);
			mem_free(menu.items[menu.count].text);
			menu.items[menu.count] = (struct item){ 0 };
		}
	}
	mem_free(menu.items);
	return MIN(rc, 0);
}
COMMAND(config, "config", "", "[SCOPE]", 0, 1, "Browse and edit the settings, until Esc.");
