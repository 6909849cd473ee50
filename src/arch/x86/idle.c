#include "cpu.h"

#define FLAGS_INTERRUPTS_ON 0x200

bool cpu_wait_for_interrupt(void)
{
	if (!(__builtin_ia32_readeflags_u64() & FLAGS_INTERRUPTS_ON))
		return false;
	__asm__ volatile("hlt");
	return true;
}
