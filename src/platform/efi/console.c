/* The console, on whatever screens and serial lines the firmware's own uses. */
#include <ipxe/console.h>
#include <ipxe/format.h>
#include <ipxe/platform.h>

#include "../baremetal/terminal.h"
#include "environment.h"
#include "text.h"
#include "uefi/console.h"

#define DEFAULT_COLUMNS 80
#define DEFAULT_ROWS 25

/* Each call draws on every device, so characters are gathered. */
static efi_char_t pending[128];
static size_t pending_len;
static uint8_t current_attribute;
static struct terminal terminal;

static void flush(void)
{
	pending[pending_len] = 0;
	if (pending_len)
		efi.system->output->output_string(efi.system->output, pending);
	pending_len = 0;
}

static void use_attribute(uint8_t attribute)
{
	if (attribute == current_attribute)
		return;
	flush();
	efi.system->output->set_attribute(efi.system->output, attribute);
	current_attribute = attribute;
}

static struct terminal_position position(void)
{
	const struct efi_text_mode *mode = efi.system->output->mode;

	flush();
	return (struct terminal_position){ mode->row, mode->column };
}

static void move(struct terminal_position to)
{
	flush();
	efi.system->output->set_cursor(efi.system->output, to.column, to.row);
}

static void gather(efi_char_t character)
{
	if (pending_len == ARRAY_SIZE(pending) - 1)
		flush();
	pending[pending_len++] = character;
}

static void put(uint32_t code_point, uint8_t attribute)
{
	/* A graphical console would rub the character out. */
	if (code_point == '\b') {
		struct terminal_position at = position();

		at.column -= at.column > 0;
		move(at);
		return;
	}
	use_attribute(attribute);
	if (code_point == '\n')
		gather('\r');
	gather(code_point <= UINT16_MAX ? code_point : '?');
}

static void erase(unsigned int count, uint8_t attribute)
{
	struct terminal_position at = position();

	/* A character in the last column would wrap, and on the last row scroll. */
	for (unsigned int i = 0; i < count && at.column + i + 1 < terminal.columns; i++)
		put(' ', attribute);
	move(at);
}

static void clear(uint8_t attribute)
{
	use_attribute(attribute);
	flush();
	efi.system->output->clear_screen(efi.system->output);
}

void efi_console_init(void)
{
	static const struct terminal_ops ops = { put, position, move, erase, clear };
	struct efi_text_output *output = efi.system->output;
	size_t columns, rows;

	if (!output)
		return;
	if (efi_failed(output->query_mode(output, output->mode->mode, &columns, &rows))) {
		columns = DEFAULT_COLUMNS;
		rows = DEFAULT_ROWS;
	}
	terminal = (struct terminal){ .ops = &ops, .rows = rows, .columns = columns };
	/* Another program may have left its colours. */
	current_attribute = output->mode->attribute;
	output->enable_cursor(output, true);
}

void platform_console_write(const char *text, size_t len)
{
	/* A driver is loaded before there is a console. */
	if (!terminal.ops || efi.exited)
		return;
	terminal_write(&terminal, text, len);
	flush();
}

static bool read_key(struct efi_key *key)
{
	struct efi_text_input_ex *extended =
		efi_protocol(efi.system->input_handle, &efi_text_input_ex_guid);
	struct efi_key_with_state pressed;

	if (!extended)
		return efi.system->input &&
		       !efi_failed(efi.system->input->read_key(efi.system->input, key));
	if (efi_failed(extended->read_key(extended, &pressed)))
		return false;

	/* A keyboard reports Ctrl-B as 'b' and a shift state; a serial line, as the control code.
	 */
	*key = pressed.key;
	if (pressed.shift_state & EFI_SHIFT_STATE_VALID &&
	    pressed.shift_state & EFI_SHIFT_STATE_CONTROL && key->character >= '@' &&
	    key->character <= 'z')
		key->character = KEY_CTRL(key->character);
	return true;
}

int platform_console_read(void)
{
	/* What a terminal sends after ESC, by scan code from 1: cursor keys, F1 to F12, Escape. */
	static const char sequences[][5] = {
		"[A",	"[B",	"[C",	"[D",	"[H",	"[F",	"[2~",	"[3~",
		"[5~",	"[6~",	"[11~", "[12~", "[13~", "[14~", "[15~", "[17~",
		"[18~", "[19~", "[20~", "[21~", "[23~", "[24~", "",
	};
	static char bytes[8];
	static size_t len, next;
	struct efi_key key;

	if (next == len && read_key(&key)) {
		next = len = 0;
		if (key.character)
			len = efi_put_utf8(bytes, key.character) - bytes;
		else if (key.scan_code && key.scan_code <= ARRAY_SIZE(sequences))
			len = format(bytes, sizeof(bytes), "\033%s", sequences[key.scan_code - 1]);
	}
	return next < len ? (uint8_t)bytes[next++] : -1;
}
