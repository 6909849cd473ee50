/*
 * Resting the CPU. The cards raise no interrupts and the BIOS's tick comes only every 55 ms, so the
 * local APIC's timer ends each short nap.
 */
#include <ipxe/pci.h>
#include <ipxe/platform.h>

#include "bios.h"

/* No exchange with a server has gaps this long, so none of them is slowed. */
#define IDLE_BEFORE_NAPS_US 20000
#define NAP_US 1000
#define CALIBRATION_US 500

#define MSR_APIC_BASE 0x1b
#define APIC_BASE_X2APIC 0x400
#define APIC_BASE_ENABLED 0x800
#define MSR_X2APIC_FIRST 0x800
#define CPUID_1_EDX_APIC (1U << 9)
#define CPUID_1_ECX_HYPERVISOR (1U << 31)
#define CPUID_6_EAX_TIMER_NEVER_STOPS (1U << 2)

enum {
	APIC_TASK_PRIORITY = 0x80,
	APIC_EOI = 0xb0,
	APIC_SPURIOUS = 0xf0,
	APIC_TIMER = 0x320,
	APIC_TIMER_START = 0x380,
	APIC_TIMER_COUNT = 0x390,
};

#define APIC_SOFTWARE_ENABLED 0x100
#define APIC_MASKED 0x10000
#define VECTOR_WAKE_UP 0xef

static uint64_t apic_base;
static uint32_t ticks_per_nap;

static uint32_t apic_read(unsigned int offset)
{
	if (apic_base & APIC_BASE_X2APIC)
		return read_msr(MSR_X2APIC_FIRST + offset / 16);
	return mmio_read_raw32(align_down(apic_base, PAGE_BYTES) + offset);
}

static void apic_write(unsigned int offset, uint32_t value)
{
	if (apic_base & APIC_BASE_X2APIC)
		write_msr(MSR_X2APIC_FIRST + offset / 16, value);
	else
		mmio_write_raw32(align_down(apic_base, PAGE_BYTES) + offset, value);
}

/* On older CPUs the timer may stop while they halt, and nothing would wake us. */
static bool timer_is_usable(void)
{
	struct cpuid features = cpuid_leaf(1);

	if (!(features.edx & CPUID_1_EDX_APIC) ||
	    !(features.ecx & CPUID_1_ECX_HYPERVISOR ||
	      cpuid_leaf(6).eax & CPUID_6_EAX_TIMER_NEVER_STOPS))
		return false;
	apic_base = read_msr(MSR_APIC_BASE);
	return apic_base & APIC_BASE_ENABLED && apic_base < 4 * GIB &&
	       apic_read(APIC_SPURIOUS) & APIC_SOFTWARE_ENABLED &&
	       apic_read(APIC_TIMER) & APIC_MASKED &&
	       apic_read(APIC_TASK_PRIORITY) >> 4 < VECTOR_WAKE_UP >> 4;
}

static uint32_t measure_nap(void)
{
	uint64_t start = platform_time_us();

	apic_write(APIC_TIMER_START, UINT32_MAX);
	delay_us(CALIBRATION_US);

	uint64_t ticks = UINT32_MAX - apic_read(APIC_TIMER_COUNT);

	ticks = ticks * NAP_US / (platform_time_us() - start);
	apic_write(APIC_TIMER_START, 0);
	return ticks;
}

/* The BIOS's interrupts stay pending in the PIC until we next call it. */
static void nap(void)
{
	uint32_t timer = apic_read(APIC_TIMER);
	uint8_t pic_mask = inb(PIC_MASK_PORT);

	outb(PIC_MASK_PORT, PIC_MASK_ALL);
	apic_write(APIC_TIMER, VECTOR_WAKE_UP);
	apic_write(APIC_TIMER_START, ticks_per_nap);
	__asm__ volatile("sti; hlt; cli" : : : "memory");
	apic_write(APIC_TIMER_START, 0);
	apic_write(APIC_TIMER, timer);
	/* If something else woke us, the timer may have fired since. Real mode must not get that.
	 */
	__asm__ volatile("sti; nop; cli" : : : "memory");
	apic_write(APIC_EOI, 0);
	outb(PIC_MASK_PORT, pic_mask);
}

void platform_idle(uint64_t idle_since, deadline_t until)
{
	static bool examined;
	uint64_t now = platform_time_us();

	if (now < idle_since + IDLE_BEFORE_NAPS_US || until < now + NAP_US)
		return;
	if (!examined) {
		examined = true;
		ticks_per_nap = timer_is_usable() ? measure_nap() : 0;
	} else if (ticks_per_nap) {
		nap();
	}
}
