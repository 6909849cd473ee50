/* What is left of a machine when it is only a process. */
#include <stdlib.h>
#include <sys/random.h>
#include <ipxe/console.h>
#include <ipxe/pci.h>
#include "host.h"

struct platform_info platform = { .kind = PLATFORM_BIOS };

static bool entropy_absent;

void host_set_entropy(bool present)
{
	entropy_absent = !present;
}

bool platform_entropy(void *bytes, size_t len)
{
	return !entropy_absent && getrandom(bytes, len, 0) == (ssize_t)len;
}

int platform_library_call(int (*function)(void *argument), void *argument)
{
	return function(argument);
}

static int end_process(const char *reason)
{
	device_remove_all();
	console_printf("host: %s\n", reason);
	exit(EXIT_SUCCESS);
}

int platform_reboot(void)
{
	return end_process("reboot");
}

int platform_power_off(void)
{
	return end_process("power off");
}

int platform_boot_disk(unsigned int bios_drive)
{
	return error_set(-ENODEV, "This machine has no disk %#x.", bios_drive);
}
