/* The state of the CPU that Debian's static libraries expect, as in a Linux process. */
#include <ipxe/platform.h>
#include <ipxe/random.h>

#include "cpu.h"

#define MSR_FS_BASE 0xc0000100

/* The thread control block, as far as the stack canary at offset 0x28. */
static struct {
	uint64_t unused[5], canary;
} thread;

int platform_library_call(int (*function)(void *argument), void *argument)
{
	/* Our own code leaves the SSE registers alone, and those who call us count on that. */
	_Alignas(16) uint8_t sse_state[512];
	uint64_t flags = interrupts_mask();
	uint64_t fs_base = read_msr(MSR_FS_BASE);

	if (!thread.canary)
		thread.canary = (uint64_t)random_u32() << 32 | random_u32() << 8;
	write_msr(MSR_FS_BASE, (uintptr_t)&thread);
	__asm__ volatile("fxsave64 %0" : "=m"(sse_state) : : "memory");

	int rc = function(argument);

	__asm__ volatile("fxrstor64 %0" : : "m"(sse_state) : "memory");
	write_msr(MSR_FS_BASE, fs_base);
	interrupts_restore(flags);
	return rc;
}
