/* The interactive shell, and the commands that wait for a person. */
#include <ipxe/format.h>
#include "shell.h"

#define STALE_KEYS_MAX 4096 /* more than the keyboard holds; a noisy line may never fall silent */

static bool requested_by_key;

bool shell_is_requested(void)
{
	return requested_by_key || console_shell_requested();
}

int shell_request(void)
{
	requested_by_key = true;
	task_cancel(NULL);
	return -ECANCELED;
}

int shell_prompt(void)
{
	struct level level = { 0 };
	char *line = mem_alloc(EDITOR_MAX_BYTES);
	int rc = line ? level_enter(&level) : -ENOMEM;

	if (rc) {
		mem_free(line);
		return rc;
	}
	console_printf("\nThis is the ibboot shell. Try help, diagnose, autoboot or exit.\n");
	while (!level.leaving) {
		requested_by_key = false;
		console_clear_shell_request();
		task_uncancel();
		*line = 0;
		rc = input_read_line("ibboot> ", line, DEADLINE_NEVER);
		if (!rc)
			rc = line_run(line);
		else if (rc != -ECANCELED)
			level_report(rc);
	}
	level_leave();
	mem_free(line);
	return rc;
}

static int shell(const struct call *call)
{
	(void)call;
	return shell_prompt();
}
COMMAND(shell, "shell", "", "", 0, 0, "Take commands from the keyboard, until exit.");

/* iPXE numbers a key by its escape sequence: (parameter + 1) << 8 | last character. */
static int key_of_code(uint32_t code)
{
	static const uint16_t codes[] = {
		0x0141, 0x0142, 0x0143, 0x0144, 0x0148, 0x0146, 0x037e, 0x047e,
		0x067e, 0x077e, 0x0c7e, 0x0d7e, 0x0e7e, 0x0f7e, 0x107e, 0x127e,
		0x137e, 0x147e, 0x157e, 0x167e, 0x187e, 0x197e,
	}; /* from KEY_UP to F12 */

	for (size_t i = 0; i < ARRAY_SIZE(codes); i++)
		if (codes[i] == (uint16_t)code)
			return KEY_UP + i;
	return code == '\n' ? '\r' : code;
}

int key_parse(const char *text, int *key)
{
	uint32_t code = text ? (uint8_t)*text : 0;
	int rc = code && text[1] ? operand_number(text, &code) : 0;

	*key = key_of_code(code);
	return rc;
}

/*
 * An F12 for the BIOS or noise on the serial line would stop the countdown, and leave the node
 * waiting for ever. iPXE drops such keys while it waits for DHCP or a download.
 */
int drop_stale_keys(const struct call *call)
{
	if (!current_level->script || !call_number(call, 't', 0))
		return 0;
	for (int i = 0; i < STALE_KEYS_MAX; i++) {
		int key = console_read_key(0);

		if (key == KEY_CTRL('B'))
			return shell_request();
		if (key < 0)
			return key == -ETIMEDOUT ? 0 : key;
	}
	return 0;
}

static int wait_for_key(const struct call *call)
{
	int wanted, key, rc = key_parse(call_option(call, 'k'), &wanted) ?: drop_stale_keys(call);
	char *text = rc ? NULL : call_join(call, 0);

	if (!text)
		return rc ?: -ENOMEM;
	console_printf("%s", text);
	key = console_read_key(call_deadline(call, DEADLINE_NEVER));
	if (*text)
		console_printf("\n");
	mem_free(text);
	if (key == -ETIMEDOUT)
		return error_set(key, "no key was pressed in time.");
	if (key < 0)
		return key;
	if (!wanted || key == wanted)
		return 0;
	return key == KEY_CTRL('B') ? shell_request()
				    : error_set(-EINVAL, "another key was pressed.");
}
COMMAND(wait_for_key, "prompt", "key=KEY timeout=MS", "[TEXT...]", 0, ANY_NUMBER,
	"Succeed if a key is pressed in time.", .is_test = true);

int setting_load_for_editing(const char *name, char *line, char **reference)
{
	const char *type = "";
	char *description = NULL;
	int rc = settings_describe(name, &description);

	if (!rc) { /* [scope/]name:type = value */
		char *equals = strstr(description, " = ");

		*equals = 0;
		if (!strchr(name, ':'))
			type = strrchr(description, ':') ?: "";
		format(line, EDITOR_MAX_BYTES, "%s", equals + 3);
		if (strlen(equals + 3) >= EDITOR_MAX_BYTES)
			rc = error_set(-E2BIG, "the value is longer than the limit of %u bytes.",
				       EDITOR_MAX_BYTES - 1);
	}
	*reference = mem_format("%s%s", name, type);
	mem_free(description);
	if (!*reference)
		return -ENOMEM;
	return rc == -E2BIG || rc == -ENOMEM ? rc : 0;
}

static int read_setting(const struct call *call)
{
	char *line = mem_alloc(EDITOR_MAX_BYTES), *reference = NULL;
	int rc = line ? setting_load_for_editing(call->operands[0], line, &reference) : -ENOMEM;

	if (!rc)
		rc = drop_stale_keys(call)
			     ?: input_read_line(NULL, line, call_deadline(call, DEADLINE_NEVER));
	if (rc == -ETIMEDOUT)
		error_set(rc, "nothing was typed in time.");
	if (!rc)
		rc = settings_set(reference, line);
	mem_free(reference);
	mem_free(line);
	return rc;
}
COMMAND(read_setting, "read", "timeout=MS", "SETTING", 1, 1, "Let the user edit a setting.");
