/* The commands that build menus. */
#include "menu.h"

#define MENU_MAX_COUNT 64
#define ITEMS_MAX_BYTES (4 * MIB) /* of all menus */
#define ITEM_COLUMNS (SCREEN_COLUMNS - 7)

static struct list menus = LIST_INIT(menus);
static unsigned int menu_count;
static size_t all_item_bytes;

struct menu *menu_find(const char *name)
{
	list_for_each(struct menu, menu, &menus, link)
		if (!strcmp(menu->name, name ?: ""))
			return menu;
	error_set(-ENOENT, "the command \"menu%s%.100s\" must come first.", name ? " --name " : "",
		  name ?: "");
	return NULL;
}

void menu_delete(struct menu *menu)
{
	if (!menu)
		return;
	for (int i = 0; i < menu->count; i++) {
		mem_free(menu->items[i].label);
		mem_free(menu->items[i].text);
	}
	list_remove(&menu->link);
	menu_count--;
	all_item_bytes -= menu->item_bytes;
	mem_free(menu->items);
	mem_free(menu->title);
	mem_free(menu->name);
	mem_free(menu);
}

static void delete_menus(enum shutdown_kind kind)
{
	list_for_each_safe(struct menu, menu, &menus, link)
		if (kind == SHUTDOWN_EXIT)
			menu_delete(menu);
}
SHUTDOWN_HOOK(delete_menus);

int menu_begin(const struct call *call)
{
	struct menu *menu;

	menu_delete(menu_find(call_option(call, 'n')));
	if (call_option(call, 'd'))
		return 0;
	if (menu_count == MENU_MAX_COUNT)
		return error_set(-ENOSPC, "there may be at most %u menus.", MENU_MAX_COUNT);
	menu = mem_alloc(sizeof(*menu));
	if (!menu)
		return -ENOMEM;
	list_append(&menus, &menu->link);
	menu_count++;
	menu->name = mem_strdup(call_option(call, 'n') ?: "");
	menu->title = call_join(call, 0);
	if (menu->name && menu->title)
		return 0;
	menu_delete(menu);
	return -ENOMEM;
}
COMMAND(menu_begin, "menu", "name=MENU delete", "[TITLE...]", 0, ANY_NUMBER, "Begin a menu.");

static int make_room(struct menu *menu, size_t bytes)
{
	int room = 2 * menu->room + 1;
	struct item *items;

	if (menu->count == MENU_MAX_ITEMS)
		return error_set(-ENOSPC, "a menu may have at most %u items.", MENU_MAX_ITEMS);
	if (all_item_bytes + bytes > ITEMS_MAX_BYTES)
		return error_set(-ENOSPC, "the items of all menus may hold at most %s.",
				 size_text(ITEMS_MAX_BYTES).text);
	if (menu->count < menu->room)
		return 0;
	items = mem_realloc(menu->items, room * sizeof(*items));
	if (!items)
		return -ENOMEM;
	menu->items = items;
	menu->room = room;
	return 0;
}

static int add_item(const struct call *call)
{
	struct menu *menu = menu_find(call_option(call, 'm') ?: call_option(call, 'f'));
	bool has_label = call->count && !call_option(call, 'g');
	struct item item = { .is_default = call_option(call, 'd'),
			     .is_secret = call_option(call, 's') };
	int rc = menu ? key_parse(call_option(call, 'k'), &item.key) : -ENOENT;
	size_t bytes = 0;

	for (unsigned int i = 0; i < call->count; i++)
		bytes += strlen(call->operands[i]) + 1;
	if (!rc)
		rc = make_room(menu, bytes);
	if (rc)
		return rc;
	item.text = call_join(call, has_label);
	if (item.text && has_label)
		item.label = mem_strdup(call->operands[0]);
	if (!item.text || (has_label && !item.label)) {
		mem_free(item.text);
		return -ENOMEM;
	}
	item.text[text_bytes_within(item.text, ITEM_COLUMNS)] = 0;
	menu->items[menu->count++] = item;
	menu->item_bytes += bytes;
	all_item_bytes += bytes;
	return 0;
}
COMMAND(add_item, "item", "menu=MENU form=FORM key=KEY default gap secret", "[LABEL [TEXT...]]", 0,
	ANY_NUMBER, "Add a line to a menu or a form.");
