/* One try at a download, and what it leaves for the next. */
#pragma once

#include <ipxe/fetch.h>
#include <ipxe/task.h>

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
	uint64_t most_received;		 /* rises only in steps that count as progress */
	uint64_t progress_at;		 /* when most_received last rose */
	bool server_answered;

	/* Results of this try. */
	uint32_t retry_after_s;
	bool ended_by_close;

	/* `received` must get this far by then. Both are 0 before the first byte of a try. */
	uint64_t pace_goal;
	deadline_t pace_deadline;
};

bool fetch_has_link(void); /* on a port that has an address */
