/* Random bytes that are fit for keys. */
#pragma once

#include <ipxe/base.h>
#include <ipxe/table.h>

/*
 * From the machine's generator, or else from the noise source, which takes some milliseconds.
 * `len` is 32 at most. Never waits.
 */
int entropy_gather(void *bytes, size_t len);

/* A CPU may have one. Each sample must hold a quarter of a bit that nobody can foresee. */
struct noise_source {
	uint32_t (*sample)(void);
};
TABLE_DECLARE(noise_sources, const struct noise_source);
