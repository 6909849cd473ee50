/* iPXE's commands for the look of the console, as far as a text screen can follow them. */
#include "../menu.h"

enum {
	BLACK,
	RED,
	BLUE = 4,
	CYAN = 6,
	WHITE,
	COLOURS,
	TERMINAL_DEFAULT = 9 /* in ECMA-48's numbering */
};

#define PAIRS 8 /* the first are our styles, in their order; iPXE has the others for its forms */

struct palette {
	uint8_t basic[COLOURS];
	struct {
		uint32_t foreground, background;
	} pairs[PAIRS];
};

/* A script changes only some entries, and counts on iPXE's values for the rest. */
static const struct palette initial = {
	.basic = { 0, 1, 2, 3, 4, 5, 6, 7 },
	.pairs = { [STYLE_CONSOLE] = { TERMINAL_DEFAULT, TERMINAL_DEFAULT },
		   [STYLE_ITEM] = { WHITE, BLUE },
		   [STYLE_CHOSEN] = { WHITE, RED },
		   [STYLE_GAP] = { CYAN, BLUE } },
};

static struct palette *current_palette(void)
{
	static struct palette palette;

	if (!menu_styles[STYLE_CONSOLE])
		palette = initial;
	return &palette;
}

static unsigned int basic_of(const struct palette *palette, uint32_t colour)
{
	return colour < COLOURS ? palette->basic[colour] : TERMINAL_DEFAULT;
}

static int apply(const struct palette *palette)
{
	static char sequences[STYLE_COUNT][sizeof("\033[0;39;49m")];

	for (enum menu_style style = 0; style < STYLE_COUNT; style++) {
		format(sequences[style], sizeof(sequences[style]), "\033[0;3%u;4%um",
		       basic_of(palette, palette->pairs[style].foreground),
		       basic_of(palette, palette->pairs[style].background));
		menu_styles[style] = sequences[style];
	}
	console_printf("%s", menu_styles[STYLE_CONSOLE]);
	return 0;
}

static void restore_colours(enum shutdown_kind kind)
{
	if (menu_styles[STYLE_CONSOLE])
		console_printf("\033[0m");
	if (kind == SHUTDOWN_EXIT)
		memset(menu_styles, 0, sizeof(menu_styles));
}
SHUTDOWN_HOOK(restore_colours);

static int take_index(const struct call *call, uint32_t count, uint32_t *index)
{
	int rc = operand_number(call->operands[0], index);

	if (!rc && *index >= count)
		return error_set(-EINVAL, "the number must be from 0 to %u.", count - 1);
	return rc;
}

static int colour(const struct call *call)
{
	struct palette *palette = current_palette();
	uint32_t index = 0, basic = call_number(call, 'b', TERMINAL_DEFAULT);
	int rc = take_index(call, COLOURS, &index);

	if (rc)
		return rc;
	palette->basic[index] = basic < COLOURS ? basic : TERMINAL_DEFAULT;
	return apply(palette);
}
COMMAND(colour, "colour", "basic=N rgb=N", "COLOUR", 1, 1,
	"Show a colour as a basic one. A text console has no use for --rgb.");

static int cpair(const struct call *call)
{
	struct palette *palette = current_palette();
	uint32_t index = 0;
	int rc = take_index(call, PAIRS, &index);

	if (rc)
		return rc;
	palette->pairs[index].foreground = call_number(call, 'f', TERMINAL_DEFAULT);
	palette->pairs[index].background = call_number(call, 'b', TERMINAL_DEFAULT);
	return apply(palette);
}
COMMAND(cpair, "cpair", "foreground=N background=N", "PAIR", 1, 1,
	"Colour the console (0), or a menu's items (1), choice (2) or headings (3).");

static int console(const struct call *call)
{
	console_printf("%s\033[2J\033[H", menu_styles[STYLE_CONSOLE] ?: "");
	if (call_option(call, 'p'))
		console_printf("The console shows only text, so the picture is left out.\n");
	return 0;
}
COMMAND(console, "console", "x=N y=N left=N right=N top=N bottom=N depth=N picture=URL keep", "", 0,
	0, "Clear the screen. A text console has no use for the options.");
