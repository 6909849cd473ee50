/* Turns timing noise into key material, under the health tests of NIST SP 800-90B section 4.4. */
#include <bearssl/bearssl_rand.h>
#include <ipxe/entropy.h>
#include <ipxe/error.h>
#include <ipxe/platform.h>

/*
 * The cutoffs are those for H = 1/4 bit in a sample, and one false alarm in 2^20:
 * 1 + 20 / H, and 1 + CRITBINOM(512, 2^-H, 1 - 2^-20).
 */
#define WINDOW 512
#define REPETITION_CUTOFF 81
#define PROPORTION_CUTOFF 468
#define LONGEST_CYCLE 32

#define START_UP_WINDOWS 2 /* section 4.3: 1024 samples are tested before any counts */
#define COUNTED_WINDOWS 4  /* 512 bits, for a generator of 256 */
#define ATTEMPTS 3 /* clocks can fall into step for a moment; a dead source fails every time */

struct harvest {
	br_hmac_drbg_context generator;
	uint32_t window[WINDOW];
	uint32_t last, repetitions;
	void *output;
	size_t output_len;
};

static bool passes_repetition_count(struct harvest *harvest)
{
	for (size_t i = 0; i < WINDOW; i++) {
		if (harvest->window[i] != harvest->last)
			harvest->repetitions = 0;
		harvest->last = harvest->window[i];
		if (++harvest->repetitions >= REPETITION_CUTOFF)
			return false;
	}
	return true;
}

static bool passes_adaptive_proportion(const uint32_t *window)
{
	size_t count = 0;

	for (size_t i = 0; i < WINDOW; i++)
		count += window[i] == window[0];
	return count < PROPORTION_CUTOFF;
}

/* Two clocks in lockstep give a short cycle of values, which the standard's tests would pass. */
static bool passes_cycle_test(const uint32_t *window)
{
	for (size_t lag = 1; lag <= LONGEST_CYCLE; lag++) {
		size_t foreseen = 0;

		for (size_t i = lag; i < WINDOW; i++)
			foreseen += window[i] == window[i - lag];
		if (foreseen + lag >= PROPORTION_CUTOFF)
			return false;
	}
	return true;
}

static int library_start(void *argument)
{
	br_hmac_drbg_init(&((struct harvest *)argument)->generator, &br_sha256_vtable, "", 0);
	return 0;
}

static int library_absorb(void *argument)
{
	struct harvest *harvest = argument;

	br_hmac_drbg_update(&harvest->generator, harvest->window, sizeof(harvest->window));
	return 0;
}

static int library_generate(void *argument)
{
	struct harvest *harvest = argument;

	br_hmac_drbg_generate(&harvest->generator, harvest->output, harvest->output_len);
	return 0;
}

static int harvest_noise(const struct noise_source *source, void *bytes, size_t len)
{
	struct harvest harvest = { .output = bytes, .output_len = len };

	platform_library_call(library_start, &harvest);
	for (int round = 0; round < START_UP_WINDOWS + COUNTED_WINDOWS; round++) {
		for (size_t i = 0; i < WINDOW; i++)
			harvest.window[i] = source->sample();

		const char *failed = !passes_repetition_count(&harvest) ? "repetition count"
				     : !passes_adaptive_proportion(harvest.window)
					     ? "adaptive proportion"
				     : !passes_cycle_test(harvest.window) ? "cycle"
									  : NULL;

		if (failed)
			return error_set(
				-EOPNOTSUPP,
				"this machine has no generator, and its timing is too regular "
				"to serve as one (it failed the %s test).",
				failed);
		if (round >= START_UP_WINDOWS)
			platform_library_call(library_absorb, &harvest);
	}
	return platform_library_call(library_generate, &harvest);
}

int entropy_gather(void *bytes, size_t len)
{
	if (platform_entropy(bytes, len))
		return 0;
	table_for_each(noise_sources, source) {
		int rc, attempts = 0;

		do
			rc = harvest_noise(source, bytes, len);
		while (rc && ++attempts < ATTEMPTS);
		return rc;
	}
	return error_set(-EOPNOTSUPP, "neither this CPU nor its firmware offers any.");
}
