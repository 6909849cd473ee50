/* Commands about the machine itself. */
#include <cpuid.h>
#include <ipxe/platform.h>
#include "../shell.h"

#define FIRST_BIOS_DISK 0x80
#define CPUID_FEATURES 1
#define CPUID_EXTENDED_FEATURES 0x80000001 /* every 64-bit CPU has it */

static int reboot(const struct call *call)
{
	(void)call;
	syslog_flush();
	return platform_reboot();
}
COMMAND(reboot, "reboot", "warm", "", 0, 0, "Restart the machine.");

static int poweroff(const struct call *call)
{
	(void)call;
	syslog_flush();
	return platform_power_off();
}
COMMAND(poweroff, "poweroff", "", "", 0, 0, "Turn the machine off.");

static int sanboot(const struct call *call)
{
	if (call->count)
		return error_set(-EOPNOTSUPP, "ibboot boots local disks only, not %.100s.",
				 call->operands[0]);
	syslog_flush();
	return platform_boot_disk(call_number(call, 'd', FIRST_BIOS_DISK));
}
COMMAND(sanboot, "sanboot", "no-describe drive=N keep", "", 0, ANY_NUMBER, "Boot a local disk.");

static int cpu_has(const struct call *call)
{
	bool extended = call_option(call, 'e') || call_option(call, 'a');
	uint32_t eax, ebx, ecx, edx, bit = 0;
	int rc = operand_number(call->operands[0], &bit);

	if (rc)
		return rc;
	__cpuid(extended ? CPUID_EXTENDED_FEATURES : CPUID_FEATURES, eax, ebx, ecx, edx);
	if (bit < 32 && (call_option(call, 'c') ? ecx : edx) >> bit & 1)
		return 0;
	return error_set(-ENOENT, "the CPU lacks feature %u.", bit);
}
COMMAND(cpu_has, "cpuid", "ext amd c/ecx", "BIT", 1, 1, "Succeed if the CPU has a feature.",
	.is_test = true);
