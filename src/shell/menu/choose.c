/* A menu is drawn below what is on the screen, so that earlier messages stay readable. */
#include <ipxe/dhcp.h>
#include "menu.h"

#define MENU_ROWS 18
#define SECOND_US 1000000

struct view {
	const struct menu *menu;
	int chosen, top, rows;
	deadline_t deadline;
};

const char *menu_styles[STYLE_COUNT];

static const char *style_text(enum menu_style style)
{
	static const char *const plain[STYLE_COUNT] = { "\033[0m", "", "\033[7m", "" };

	return menu_styles[style] ?: plain[style];
}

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
		enum menu_style style = i == view->chosen ? STYLE_CHOSEN
					: item->label	  ? STYLE_ITEM
							  : STYLE_GAP;

		console_printf("%s%s%s%s%s" ERASE_TO_END "%s", style_text(style),
			       style == STYLE_CHOSEN ? " > "
			       : item->label	     ? "   "
						     : " ",
			       item->text, style_text(STYLE_CONSOLE), more ? " ..." : "",
			       first ? "\n" : "\r\033[1B");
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

	console_printf("\n\033[1m%s%s\n", view->menu->title, style_text(STYLE_CONSOLE));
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

int menu_show(const struct menu *menu, int *chosen, deadline_t deadline, uint32_t ms_after_key)
{
	struct view view = { menu, *chosen, 0, MIN(menu->count, MENU_ROWS), deadline };
	int rc = interact(&view, ms_after_key);

	*chosen = view.chosen;
	return rc;
}

static int choose(const struct call *call)
{
	struct menu *menu = menu_find(call_option(call, 'm'));
	const char *wanted = call_option(call, 'd');
	int chosen = -1, rc;

	if (!menu)
		return -ENOENT;
	for (int i = 0; i < menu->count; i++) {
		const struct item *item = &menu->items[i];

		if (item->label &&
		    (chosen < 0 || (wanted ? !strcmp(item->label, wanted) : item->is_default)))
			chosen = i;
	}
	if (chosen < 0)
		rc = error_set(-ENOENT, "the menu has no item to choose.");
	else
		rc = drop_stale_keys(call) ?: menu_show(menu, &chosen, call_deadline(call, DEADLINE_NEVER), call_number(call, 'r', 0))
			     ?: settings_set(call->operands[0], menu->items[chosen].label);
	if (!call_option(call, 'k'))
		menu_delete(menu);
	return rc;
}
COMMAND(choose, "choose", "menu=MENU default=LABEL timeout=MS retimeout=MS keep", "SETTING", 1, 1,
	"Show a menu, and store the chosen label.", .is_test = true);

static const uint8_t menu_feature = DHCP_FEATURE_MENU;
TABLE_ENTRY(dhcp_features, menu_feature);
