/* A sink that shows a download's progress and hashes it on its way to another sink. */
#pragma once

#include <ipxe/sha256.h>
#include <ipxe/sink.h>
#include <ipxe/time.h>

struct meter {
	struct sink sink;
	struct sink *target;
	const char *name;
	uint64_t started_us, received, total;
	struct timer refresh;
	uint8_t *room;
	bool hashing;
	struct sha256 hash;
};

/* With `name` NULL it shows nothing. */
void meter_start(struct meter *meter, struct sink *target, const char *name, bool hashing);
void meter_stop(struct meter *meter);
void meter_print_summary(const struct meter *meter, const char *url);
