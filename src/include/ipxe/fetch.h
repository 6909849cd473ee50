/* Downloads by URL, with retries. For tasks. */
#pragma once

#include <ipxe/sink.h>

struct fetch {
	const char *url; /* absolute */
	struct sink *sink;
	uint32_t stall_ms; /* give up after so long without progress; 0: the default policy */
	/* Optional. Judges a body that only the closing of its connection ended; -EPIPE retries. */
	int (*check_whole)(struct fetch *fetch);

	char *final_url; /* after redirects. Set on success, for the caller to free */
};

int fetch_run(struct fetch *fetch);
/* Asks for the URL once, and hangs up at the first byte of content. */
int fetch_probe(const char *url, uint32_t timeout_ms);
/* Closes the connection that is kept for the next download, as any shutdown does. */
void fetch_hang_up(void);
