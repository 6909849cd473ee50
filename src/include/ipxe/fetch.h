/* Downloads by URL, with retries. For tasks. */
#pragma once

#include <ipxe/sink.h>
#include <ipxe/table.h>

/* What a script has added to a request. Only HTTP has a use for it. */
struct fetch_parameters {
	const char *method; /* in capitals; NULL: POST if there is a form, else GET */
	char *headers;	    /* whole lines, each with its CR LF; may be NULL */
	char *form;	    /* URL-encoded; may be NULL */
};

/* Knows the lists that a URL can name by ending in ##params or ##params=NAME. */
struct parameter_source {
	/* Hands over the list and forgets it. The caller frees the headers and the form. */
	void (*claim)(const char *name, struct fetch_parameters *parameters);
};
TABLE_DECLARE(parameter_sources, const struct parameter_source);

struct fetch {
	const char *url; /* absolute */
	struct sink *sink;
	struct fetch_parameters parameters;
	uint32_t stall_ms; /* give up after so long without progress; 0: the default policy */
	/* Optional. Judges a body that only the closing of its connection ended; -EPIPE retries. */
	int (*check_whole)(struct fetch *fetch);
	/* Set for an image, which may then come by another way than its URL's. */
	const char *image_name;
	bool quiet;	    /* about that way, unless something goes wrong */
	const char *sha256; /* that the caller will check, in hexadecimal; or NULL */

	char *final_url; /* after redirects. Set on success, for the caller to free */
};

int fetch_run(struct fetch *fetch);
bool fetch_may_pass(int rc); /* the failure is of a kind that a later try may be spared */
/* Asks for the URL once, and hangs up at the first byte of content. */
int fetch_probe(const char *url, uint32_t timeout_ms);
/* Closes the connection that is kept for the next download, as any shutdown does. */
void fetch_hang_up(void);
