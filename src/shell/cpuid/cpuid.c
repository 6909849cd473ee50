/* For x86 only. */
#include <cpuid.h>
#include "../shell.h"

#define CPUID_FEATURES 1
#define CPUID_EXTENDED_FEATURES 0x80000001 /* every 64-bit CPU has it */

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
