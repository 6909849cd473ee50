/* Commands about the machine itself. */
#include <ipxe/platform.h>
#include "../shell.h"

#define FIRST_BIOS_DISK 0x80

static int reboot(const struct call *call)
{
	(void)call;
	shutdown_prepare(SHUTDOWN_HAND_OVER);
	return platform_reboot();
}
COMMAND(reboot, "reboot", "warm", "", 0, 0, "Restart the machine.");

static int poweroff(const struct call *call)
{
	(void)call;
	shutdown_prepare(SHUTDOWN_HAND_OVER);
	return platform_power_off();
}
COMMAND(poweroff, "poweroff", "", "", 0, 0, "Turn the machine off.");

static int sanboot(const struct call *call)
{
	if (call->count)
		return error_set(-EOPNOTSUPP, "ibboot boots local disks only, not %.100s.",
				 call->operands[0]);
	shutdown_prepare(SHUTDOWN_HAND_OVER);
	return platform_boot_disk(call_number(call, 'd', FIRST_BIOS_DISK));
}
COMMAND(sanboot, "sanboot", "no-describe drive=N keep", "", 0, ANY_NUMBER, "Boot a local disk.");
