/* Menus and forms: lists of items that a script builds, and then puts before the user. */
#pragma once

#include "../shell.h"

#define MENU_MAX_ITEMS 1024

struct item {
	char *label, *text; /* a gap has no label */
	int key;
	bool is_default, is_secret;
};

struct menu {
	struct list link;
	char *name, *title;
	struct item *items;
	int count, room;
	size_t item_bytes;
};

/* menu.c */

struct menu *menu_find(const char *name); /* NULL, with a sentence stored for -ENOENT */
void menu_delete(struct menu *menu);
int menu_begin(const struct call *call);

/* choose.c */

enum menu_style {
	STYLE_CONSOLE, /* what is outside the menu */
	STYLE_ITEM,
	STYLE_CHOSEN,
	STYLE_GAP,
	STYLE_COUNT
};

/* The escape sequence that starts each. NULL gives the plain look. */
extern const char *menu_styles[STYLE_COUNT];

/* Waits. *chosen is the index of an item with a label, both at the start and in the end. */
int menu_show(const struct menu *menu, int *chosen, deadline_t deadline, uint32_t ms_after_key);
