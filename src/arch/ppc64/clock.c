/* The time base. Only the machine's firmware knows its rate. */
#include <ipxe/cpu.h>
#include <ipxe/platform.h>

static uint64_t rate, first_tick;

uint64_t cpu_ticks(void)
{
	uint64_t ticks;

	__asm__ volatile("mftb %0" : "=r"(ticks));
	return ticks;
}

void cpu_clock_set_rate(uint64_t ticks_per_ms)
{
	rate = ticks_per_ms;
	first_tick = cpu_ticks();
}

uint64_t platform_time_us(void)
{
	uint64_t ticks = cpu_ticks() - first_tick;

	return ticks / rate * 1000 + ticks % rate * 1000 / rate;
}
