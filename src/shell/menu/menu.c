/* Menus. One is drawn below what is on the screen, so that earlier messages stay readable. */
#include <ipxe/dhcp.h>
#include <ipxe/format.h>
#include "../shell.h"

#define MENU_MAX_ITEMS 1024
#define MENU_MAX_COUNT 64
#define ITEMS_MAX_BYTES (4 * MIB) /* of all menus */
#define MENU_ROWS 18
#define ITEM_COLUMNS (SCREEN_COLUMNS - 7)
#define SECOND_US 1000000

struct item {
	char *label, *text; /* a gap has no label */
	int key;
	bool is_default;
};

struct menu {
	struct list link;
	char *name, *title;
	struct item *items;
	int count, room;
	size_t item_bytes;
};

struct view {
	const struct menu *menu;
	int chosen, top, rows;
	deadline_t deadline;
};

static struct list menus = LIST_INIT(menus);
static unsigned int menu_count;
static size_t all_item_bytes;

static struct menu *find_menu(const char *name)
{
	list_for_each(struct menu, menu, &menus, link)
		if (!strcmp(menu->name, name ?: ""))
			return menu;
	error_set(-ENOENT, "the command \"menu%s%.100s\" must come first.", name ? " --name " : "",
		  name ?: "");
	return NULL;
}

static void delete_menu(struct menu *menu)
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
			delete_menu(menu);
}
SHUTDOWN_HOOK(delete_menus);

static int begin_menu(const struct call *call)
{
	struct menu *menu;

	delete_menu(find_menu(call_option(call, 'n')));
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
	delete_menu(menu);
	return -ENOMEM;
}
COMMAND(begin_menu, "menu", "name=MENU delete", "[TITLE...]", 0, ANY_NUMBER, "Begin a menu.");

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
	struct menu *menu = find_menu(call_option(call, 'm'));
	bool has_label = call->count && !call_option(call, 'g');
	struct item item = { .is_default = call_option(call, 'd') };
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
COMMAND(add_item, "item", "menu=MENU key=KEY default gap", "[LABEL [TEXT...]]", 0, ANY_NUMBER,
	"Add a line to a menu.");

static void draw_footer(const struct view *view)
{
	uint64_t now = time_now_us();

	console_printf("\rUp and Down move, Enter chooses, Esc cancels.");
	if (view->deadline != DEADLINE_NEVER && view->deadline > now)
		console_printf(" Going on in %llu s.",
			       (unsigned long long)DIV_ROUND_UP(view->deadline - now, SECOND_US));
	console_printf(ERASE_TO_END);
}

/* Only the first drawing makes new lines, so a log gets the menu once. */
static void draw_items(struct view *view, bool first)
{
	/* Keeps a line in sight on either side, so that headings can be reached. */
	view->top = MIN(MAX(view->top, view->chosen + 2 - view->rows), view->chosen - 1);
	view->top = MAX(MIN(view->top, view->menu->count - view->rows), 0);
	if (!first)
		console_printf("\r\033[%uA", view->rows);
	for (int i = view->top; i < view->top + view->rows; i++) {
		const struct item *item = &view->menu->items[i];
		bool more = (i == view->top && i) ||
			    (i == view->top + view->rows - 1 && i < view->menu->count - 1);

		console_printf("%s%s\033[0m%s" ERASE_TO_END "%s",
			       i == view->chosen ? "\033[7m > "
			       : item->label	 ? "   "
						 : " ",
			       item->text, more ? " ..." : "", first ? "\n" : "\r\033[1B");
	}
}

/* Passes `steps` items that can be chosen, or as many as there are. */
static void move(struct view *view, int direction, int steps)
{
	for (int i = view->chosen + direction; i >= 0 && i < view->menu->count && steps;
	     i += direction) {
		if (view->menu->items[i].label) {
			view->chosen = i;
			steps--;
		}
	}
}

/* Returns 1 once an item is chosen. */
static int press(struct view *view, int key)
{
	static const struct {
		int16_t key, direction, steps;
	} moves[] = {
		{ KEY_UP, -1, 1 },
		{ KEY_DOWN, 1, 1 },
		{ KEY_PAGE_UP, -1, MENU_ROWS - 2 },
		{ KEY_PAGE_DOWN, 1, MENU_ROWS - 2 },
		{ KEY_HOME, -1, MENU_MAX_ITEMS },
		{ KEY_END, 1, MENU_MAX_ITEMS },
	};
	const struct item *items = view->menu->items;

	for (int i = 0; key && i < view->menu->count; i++) {
		if (items[i].key != key)
			continue;
		view->chosen = i;
		if (items[i].label)
			return 1;
		move(view, 1, 1); /* a heading's key leads to its first item */
		if (view->chosen == i)
			move(view, -1, 1);
		return 0;
	}
	for (size_t i = 0; i < ARRAY_SIZE(moves); i++)
		if (moves[i].key == key)
			move(view, moves[i].direction, moves[i].steps);
	if (key == KEY_ESCAPE)
		return error_set(-ECANCELED, "nothing was chosen.");
	return key == KEY_CTRL('B') ? shell_request() : key == '\r';
}

static int interact(struct view *view, uint32_t ms_after_key)
{
	int rc = 0;

	console_printf("\n\033[1m%s\033[0m\n", view->menu->title);
	draw_items(view, true);
	while (!rc) {
		deadline_t tick =
			view->deadline == DEADLINE_NEVER ? DEADLINE_NEVER : deadline_in_ms(1000);
		int key;

		draw_footer(view);
		key = console_read_key(MIN(tick, view->deadline));
		if (key == -ETIMEDOUT) {
			rc = deadline_passed(view->deadline);
			continue;
		}
		view->deadline = ms_after_key ? deadline_in_ms(ms_after_key) : DEADLINE_NEVER;
		rc = key < 0 ? key : press(view, key);
		draw_items(view, false);
	}
	console_printf("\r" ERASE_TO_END);
	return MIN(rc, 0);
}

static int choose(const struct call *call)
{
	struct menu *menu = find_menu(call_option(call, 'm'));
	const char *wanted = call_option(call, 'd');
	struct view view = { menu, -1, 0, 0, call_deadline(call, DEADLINE_NEVER) };
	int rc;

	if (!menu)
		return -ENOENT;
	view.rows = MIN(menu->count, MENU_ROWS);
	for (int i = 0; i < menu->count; i++) {
		const struct item *item = &menu->items[i];

		if (item->label &&
		    (view.chosen < 0 || (wanted ? !strcmp(item->label, wanted) : item->is_default)))
			view.chosen = i;
	}
	if (view.chosen < 0)
		rc = error_set(-ENOENT, "the menu has no item to choose.");
	else
		rc = drop_stale_keys(call) ?: interact(&view, call_number(call, 'r', 0))
			     ?: settings_set(call->operands[0], menu->items[view.chosen].label);
	if (!call_option(call, 'k'))
		delete_menu(menu);
	return rc;
}
COMMAND(choose, "choose", "menu=MENU default=LABEL timeout=MS retimeout=MS keep", "SETTING", 1, 1,
	"Show a menu, and store the chosen label.", .is_test = true);

static const uint8_t menu_feature = DHCP_FEATURE_MENU;
TABLE_ENTRY(dhcp_features, menu_feature);
