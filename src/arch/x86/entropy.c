/* Random bytes from the CPU, and timing noise for a CPU that has none. */
#include <ipxe/entropy.h>
#include <ipxe/string.h>

#include "cpu.h"
#include "x86.h"

#define CPUID_1_ECX_RDRAND (1U << 30)
#define CPUID_7_EBX_RDSEED (1U << 18)
#define MAX_ATTEMPTS 100
#define CHIPSET_STATUS_PORT 0x61 /* every PC has it, and reading it changes nothing */
#define READS_IN_SAMPLE 32 /* jitter adds up, and must show on a counter that moves in steps */

static bool try_rdseed(uint64_t *value)
{
	bool valid;

	__asm__ volatile("rdseed %0" : "=r"(*value), "=@ccc"(valid));
	return valid;
}

static bool try_rdrand(uint64_t *value)
{
	bool valid;

	__asm__ volatile("rdrand %0" : "=r"(*value), "=@ccc"(valid));
	return valid;
}

/* Some AMD CPUs claim success and give all ones, or zero. */
static bool draw(bool (*instruction)(uint64_t *value), uint64_t *value)
{
	for (int i = 0; i < MAX_ATTEMPTS; i++) {
		if (instruction(value) && *value != 0 && *value != UINT64_MAX)
			return true;
		cpu_relax();
	}
	return false;
}

bool x86_cpu_entropy(void *bytes, size_t len)
{
	bool has_rdseed = cpuid_leaf(7).ebx & CPUID_7_EBX_RDSEED;
	bool has_rdrand = cpuid_leaf(1).ecx & CPUID_1_ECX_RDRAND;

	for (size_t done = 0; done < len; done += sizeof(uint64_t)) {
		uint64_t value;

		if (!(has_rdseed && draw(try_rdseed, &value)) &&
		    !(has_rdrand && draw(try_rdrand, &value)))
			return false;
		memcpy((uint8_t *)bytes + done, &value, MIN(len - done, sizeof(value)));
	}
	return true;
}

/*
 * Each read leaves the core for the chipset, through clocks that have oscillators or PLLs of their
 * own, so its duration in the CPU's cycles varies. The work is the same each time, so a machine
 * without such jitter gives equal samples and fails the health tests.
 */
static uint32_t time_chipset_reads(void)
{
	uint64_t flags = interrupts_mask();
	uint64_t start = read_tsc();

	for (int i = 0; i < READS_IN_SAMPLE; i++)
		inb(CHIPSET_STATUS_PORT);

	uint32_t cycles = read_tsc() - start;

	interrupts_restore(flags);
	return cycles;
}

static const struct noise_source chipset_jitter = { time_chipset_reads };
TABLE_ENTRY(noise_sources, chipset_jitter);
