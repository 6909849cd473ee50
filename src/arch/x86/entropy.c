/* Random bytes from the CPU. */
#include <ipxe/string.h>

#include "cpu.h"
#include "x86.h"

#define CPUID_1_ECX_RDRAND (1U << 30)
#define CPUID_7_EBX_RDSEED (1U << 18)
#define MAX_ATTEMPTS 100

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
