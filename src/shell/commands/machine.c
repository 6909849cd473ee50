/* Commands about the machine itself. */
#include <ipxe/feature.h>
#include <ipxe/firmware_setup.h>
#include <ipxe/platform.h>
#include "../shell.h"

#define FIRST_BIOS_DISK 0x80

/* A node that restarts is of more use than one that waits, so a refusal is only reported. */
static void request_setup(void)
{
	int rc = -EOPNOTSUPP;

	table_for_each(firmware_setups, setup)
		rc = setup->request();
	if (rc)
		console_printf("%s\n", rc == -EOPNOTSUPP
					       ? "This firmware cannot be told to open its setup."
					       : error_text(rc));
}

static int reboot(const struct call *call)
{
	if (call_option(call, 's'))
		request_setup();
	shutdown_prepare(SHUTDOWN_HAND_OVER);
	return platform_reboot();
}
COMMAND(reboot, "reboot", "warm setup", "", 0, 0, "Restart the machine.");

static int poweroff(const struct call *call)
{
	(void)call;
	shutdown_prepare(SHUTDOWN_HAND_OVER);
	return platform_power_off();
}
COMMAND(poweroff, "poweroff", "", "", 0, 0, "Turn the machine off.");

int shell_boot_local_disk(unsigned int drive, const char *loader)
{
	shutdown_prepare(SHUTDOWN_HAND_OVER);
	return platform_boot_disk(drive, loader);
}

static int sanboot(const struct call *call)
{
	table_for_each(disk_booters, booter)
		return booter->run(call);
	if (call->count || call_option(call, 'e') || call_option(call, 'l') ||
	    call_option(call, 'u'))
		return feature_explain_absence("command", span_of_string("sanhook"))
			       ?: error_set(-EOPNOTSUPP, "This image boots local disks only.");
	return shell_boot_local_disk(call_number(call, 'd', FIRST_BIOS_DISK),
				     call_option(call, 'f'));
}
COMMAND(sanboot, "sanboot",
	"no-describe drive=N keep filename=PATH extra=PATH label=LABEL uuid=UUID", "[URI...]", 0,
	ANY_NUMBER, "Boot a remote disk, or a local one.");
