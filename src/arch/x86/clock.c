/* The monotonic clock, from the time stamp counter. */
#include <ipxe/platform.h>

#include "cpu.h"

#define PIT_HZ 1193182
#define PIT_COUNTER2 0x42
#define PIT_MODE 0x43
#define PIT_MODE_COUNTER2_ONE_SHOT 0xb0
#define PIT_MODE_COUNTER2_LATCH 0x80
#define PORT_B 0x61
#define PORT_B_GATE2 0x01
#define PORT_B_SPEAKER 0x02
#define PORT_B_OUT2 0x20

#define MEASURED_PIT_TICKS (PIT_HZ / 250)
#define MAX_SAMPLES 20000 /* each takes a microsecond or more, so the PIT is dead by then */
#define MAX_ATTEMPTS 20

static uint64_t first_tsc;
static uint64_t us_per_tick; /* with 48 bits of fraction */

struct sample {
	uint64_t tsc, uncertainty;
	uint16_t count;
};

static struct sample sample_pit(void)
{
	uint64_t before = read_tsc();

	outb(PIT_MODE, PIT_MODE_COUNTER2_LATCH);
	uint64_t after = read_tsc();
	uint8_t low = inb(PIT_COUNTER2);

	return (struct sample){ before, after - before, inb(PIT_COUNTER2) << 8 | low };
}

/* Returns 0 if an SMI or a hypervisor disturbed the measurement, or the PIT does not count. */
static uint64_t measure_against_pit(void)
{
	outb(PIT_MODE, PIT_MODE_COUNTER2_ONE_SHOT);
	outb(PIT_COUNTER2, 0xff);
	outb(PIT_COUNTER2, 0xff);
	sample_pit(); /* the counter loads on its next clock */

	struct sample first = sample_pit(), last = first;

	for (int i = 0; i < MAX_SAMPLES && first.count - last.count < MEASURED_PIT_TICKS; i++)
		last = sample_pit();

	int pit_ticks = first.count - last.count;
	uint64_t tsc_ticks = last.tsc - first.tsc;
	bool wrapped = inb(PORT_B) & PORT_B_OUT2;

	if (wrapped || pit_ticks < MEASURED_PIT_TICKS ||
	    first.uncertainty + last.uncertainty > tsc_ticks / 100)
		return 0;
	return tsc_ticks * PIT_HZ / pit_ticks / 1000;
}

static uint64_t khz_from_pit(void)
{
	uint64_t flags = interrupts_mask();
	uint8_t port_b = inb(PORT_B) & 0x0f;
	uint64_t khz = 0;

	outb(PORT_B, (port_b & ~PORT_B_SPEAKER) | PORT_B_GATE2);
	for (int i = 0; i < MAX_ATTEMPTS && !khz; i++)
		khz = measure_against_pit();
	outb(PORT_B, port_b);
	interrupts_restore(flags);
	return khz;
}

/* Intel's chipsets that can turn the 8254 off come with CPUs that state their rate. */
static uint64_t khz_from_cpuid(void)
{
	struct cpuid crystal = cpuid_leaf(0x15);

	if (!crystal.eax || !crystal.ebx)
		return 0;
	if (crystal.ecx)
		return (uint64_t)crystal.ecx * crystal.ebx / crystal.eax / 1000;
	return (cpuid_leaf(0x16).eax & 0xffff) * 1000UL;
}

uint64_t cpu_ticks(void)
{
	return read_tsc();
}

void cpu_clock_set_rate(uint64_t ticks_per_ms)
{
	us_per_tick = (1000UL << 48) / ticks_per_ms;
	first_tsc = read_tsc();
}

bool cpu_clock_calibrate(void)
{
	uint64_t khz = khz_from_cpuid();

	if (!khz)
		khz = khz_from_pit();
	if (khz)
		cpu_clock_set_rate(khz);
	return khz;
}

uint64_t platform_time_us(void)
{
	return (unsigned __int128)(read_tsc() - first_tsc) * us_per_tick >> 48;
}
