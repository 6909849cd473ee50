/* One try at a download, and what it leaves for the next. */
#pragma once

#include <ipxe/fetch.h>
#include <ipxe/table.h>
#include <ipxe/task.h>
#include <ipxe/url.h>

#define LENGTH_UNKNOWN UINT64_MAX
#define VALIDATOR_BYTES 200

struct attempt {
	struct sink sink; /* the protocol writes here; it counts, and passes on */
	struct fetch *fetch;
	uint32_t stall_ms;
	/* HTTP: asks for only so many first bytes, and succeeds if those come. 0: for all. */
	uint64_t until;

	/* Kept from one try to the next, so that it can resume. */
	uint64_t received;
	uint64_t total;
	char validator[VALIDATOR_BYTES]; /* empty: the file cannot be recognised again */
	uint64_t modified_at;		 /* Last-Modified in Unix seconds, or 0 */
	uint64_t most_received;		 /* rises only in steps that count as progress */
	uint64_t progress_at;		 /* when most_received last rose */
	bool server_answered;
	struct sink *decompressor; /* between us and the fetch's sink, if the bytes come coded */
	ipv4_t address;		   /* that was tried last */
	bool stuck;		   /* the last try got no further than those before it */

	/* Results of this try. */
	uint32_t retry_after_s;
	bool ended_by_close;

	/* `received` must get this far by then. Both are 0 before the first byte of a try. */
	uint64_t pace_goal;
	deadline_t pace_deadline;
};

struct url_scheme {
	const char *name;
	/* One try, resuming if it can. A redirect frees and replaces attempt->fetch->final_url. */
	int (*download)(struct attempt *attempt, const struct url *url);
	void (*hang_up)(void); /* optional: closes what it has kept for the next download */
};
TABLE_DECLARE(url_schemes, const struct url_scheme);

struct attempt attempt_for(struct fetch *fetch);
int attempt_persist(struct attempt *attempt); /* tries, and tries again as the settings say */
int fetch_once(struct fetch *fetch);	      /* one try, which leaves no final_url */

/* Takes charge of the downloads of images, and may bring them by other ways. At most one entry. */
struct image_courier {
	int (*fetch)(struct attempt *attempt);
};
TABLE_DECLARE(image_couriers, const struct image_courier);

/* On failure, the sentence says which image has the scheme, or which ones this image has. */
int scheme_find(struct span name, const struct url_scheme **scheme);

/*
 * Calls `reach` for one address of `host` after another, until one succeeds or fails in a way that
 * another address would not mend.
 */
int attempt_each_address(struct attempt *attempt, const char *host,
			 int (*reach)(void *context, ipv4_t address, uint32_t timeout_ms),
			 void *context);
/* The bytes to come are the file compressed. Holds until the sink is rewound. */
int attempt_decompress(struct attempt *attempt);

bool fetch_has_link(void); /* on a port that has an address */
