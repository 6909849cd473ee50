/* One try at a download, and what it leaves for the next. */
#pragma once

#include <ipxe/fetch.h>

#define LENGTH_UNKNOWN UINT64_MAX
#define VALIDATOR_BYTES 200

struct attempt {
	struct sink sink; /* the protocol writes here; it counts, and passes on */
	struct fetch *fetch;
	uint32_t stall_ms;

	/* Kept from one try to the next, so that it can resume. */
	uint64_t received;
	uint64_t total;
	char validator[VALIDATOR_BYTES]; /* empty: the file cannot be recognised again */
	uint64_t most_received;
	uint64_t progress_at; /* when most_received last rose */
	bool server_answered;

	/* Results of this try. */
	uint32_t retry_after_s;
	bool ended_by_close;
};
