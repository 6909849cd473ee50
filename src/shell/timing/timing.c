/* Commands that measure a command, and that wait for what earlier ones left under way. */
#include <ipxe/pending.h>
#include "../shell.h"

#define SYNC_DEFAULT_MS 30000
#define SYNC_POLL_MS 1

static int time_command(const struct call *call)
{
	uint64_t start = time_now_us();
	bool is_answer;
	int rc;

	/* Nothing else bounds how deep that would nest. */
	if (!strcmp(call->operands[0], "time"))
		return error_set(-ELOOP, "it cannot time itself.");
	rc = command_run(call->operands, &is_answer);

	uint64_t ms = (time_now_us() - start) / 1000;

	console_printf("time: %llu.%03us\n", (unsigned long long)(ms / 1000),
		       (unsigned int)(ms % 1000));
	return rc ? error_prefix(rc, "%.40s", call->operands[0]) : 0;
}
COMMAND(time_command, "time", "", "COMMAND...", 1, ANY_NUMBER,
	"Run a command, and print how long it took.");

static const char *first_pending(void)
{
	table_for_each(pending_work, work)
		if (work->is_pending())
			return work->what;
	return NULL;
}

static int sync_command(const struct call *call)
{
	deadline_t deadline = call_deadline(call, deadline_in_ms(SYNC_DEFAULT_MS));
	const char *what;
	int rc = 0;

	while (!rc && (what = first_pending()))
		rc = deadline_passed(deadline)
			     ? error_set(-ETIMEDOUT, "%s is still under way.", what)
			     : task_sleep_ms(SYNC_POLL_MS);
	return rc;
}
COMMAND(sync_command, "sync", "timeout=MS", "", 0, 0,
	"Wait until connections have closed and the log is sent.");
