/* How a script ends on purpose, and the status that a failed command leaves behind. */
#include <ipxe/autoboot.h>
#include <ipxe/endian.h>
#include "../shell.h"

static int exit_status, last_failure;

static int leave(const struct call *call)
{
	uint32_t status = 0;
	int rc = call->count ? operand_number(call->operands[0], &status) : 0;

	if (rc)
		return rc;
	current_level->leaving = true;
	autoboot_saw_exit = true;
	exit_status = status;
	return status ? error_set(-ESHUTDOWN, "status %d.", exit_status) : 0;
}
COMMAND(leave, "exit", "", "[STATUS]", 0, 1, "Leave this script or shell.", .is_test = true);

void errno_record(int rc)
{
	last_failure = rc == -ESHUTDOWN ? exit_status : rc;
}

static bool compute_errno(struct setting_value *value)
{
	store_be32(value->room,
		   last_failure < 0 ? -(uint32_t)last_failure : (uint32_t)last_failure);
	value->bytes = span_of(value->room, sizeof(uint32_t));
	return true;
}
SETTING(errno_setting, "errno", SETTING_UINT32, "code of the last command that failed",
	.compute = compute_errno);
