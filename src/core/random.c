#include <ipxe/platform.h>
#include <ipxe/random.h>

static uint64_t state;

/* One step of the SplitMix64 generator, with something more stirred in. */
static uint64_t step(uint64_t extra)
{
	uint64_t value = (state += 0x9e3779b97f4a7c15) ^ extra;

	value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9;
	value = (value ^ value >> 27) * 0x94d049bb133111eb;
	return value ^ value >> 31;
}

void random_mix(const void *bytes, size_t len)
{
	for (size_t i = 0; i < len; i++)
		state = step(((const uint8_t *)bytes)[i]);
}

uint32_t random_u32(void)
{
	static bool seeded;

	if (!seeded) {
		uint64_t seed[3] = { time_now_us() };

		/* A machine may lack either source; then the clock and the GUIDs must do. */
		platform_entropy(&seed[1], sizeof(seed[1]));
		platform_wall_clock(&seed[2]);
		random_mix(seed, sizeof(seed));
		seeded = true;
	}
	return step(0) >> 32;
}

uint32_t random_below(uint32_t bound)
{
	return (uint64_t)random_u32() * bound >> 32;
}

uint32_t random_jitter(uint32_t value)
{
	return value - value / 4 + random_below(value / 2 + 1);
}
