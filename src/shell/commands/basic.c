/* Commands for the flow of a script, and for settings. */
#include "../shell.h"

static int echo(const struct call *call)
{
	for (unsigned int i = 0; i < call->count; i++)
		console_printf("%s%s", i ? " " : "", call->operands[i]);
	if (!call_option(call, 'n'))
		console_printf("\n");
	return 0;
}
COMMAND(echo, "echo", "n", "[TEXT...]", 0, ANY_NUMBER, "Print text; with -n, without a line end.");

static int isset(const struct call *call)
{
	return *call->operands[0] ? 0 : error_set(-ENOENT, "the value is empty.");
}
COMMAND(isset, "isset", "", "VALUE", 1, 1, "Succeed if the value is not empty.", .is_test = true);

static int iseq(const struct call *call)
{
	if (!strcmp(call->operands[0], call->operands[1]))
		return 0;
	return error_set(-ERANGE, "\"%.100s\" is not \"%.100s\".", call->operands[0],
			 call->operands[1]);
}
COMMAND(iseq, "iseq", "", "VALUE VALUE", 2, 2, "Succeed if the values are equal.", .is_test = true);

static int sleep_seconds(const struct call *call)
{
	uint32_t seconds = 0;

	return operand_number(call->operands[0], &seconds) ?: task_sleep_ms(1000ULL * seconds);
}
COMMAND(sleep_seconds, "sleep", "", "SECONDS", 1, 1, "Wait.");

static int set(const struct call *call)
{
	return settings_set_expanded(call->operands[0], call->operands + 1);
}
COMMAND(set, "set", "", "SETTING [VALUE...]", 1, ANY_NUMBER, "Store a value.");

static int clear(const struct call *call)
{
	return settings_set(call->operands[0], "");
}
COMMAND(clear, "clear", "", "SETTING", 1, 1, "Drop a stored value.");

static int inc(const struct call *call)
{
	uint32_t step = 1;
	int rc = call->count > 1 ? operand_number(call->operands[1], &step) : 0;

	return rc ?: settings_add(call->operands[0], step);
}
COMMAND(inc, "inc", "", "SETTING [STEP]", 1, 2, "Add 1, or the step, to a number.");

static void print_line(const char *line)
{
	console_printf("%s\n", line);
}

static int show(const struct call *call)
{
	char *line;
	int rc;

	if (!call->count) {
		settings_describe_all(print_line);
		return 0;
	}
	rc = (call_option(call, 'q') ? settings_get : settings_describe)(call->operands[0], &line);
	if (!rc) {
		print_line(line);
		mem_free(line);
	}
	return rc;
}
COMMAND(show, "show", "quiet", "[SETTING]", 0, 1, "Print a setting, or all, with scope and type.");
