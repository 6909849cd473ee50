/* A part of a file from a web server. For features that need fetch/http/range. */
#pragma once

#include <ipxe/sink.h>

/* What tells one version of a file from another. Zeroed memory knows nothing yet. */
struct http_file {
	uint64_t size;
	uint64_t modified_at; /* Last-Modified in Unix seconds, or 0 */
	char etag[200];	      /* as sent, with its quotes; may be empty */
};

struct http_range {
	const char *url;      /* http or https */
	const char *headers;  /* optional, as in struct fetch_parameters */
	uint64_t offset, len; /* `len` is not 0. It is cut to the end of the file */
	uint32_t stall_ms;    /* for the answer, and then for each 64 KiB */

	/* The bytes go to one of these. A sink is only asked to reserve and to commit. */
	void *buffer;
	struct sink *sink;

	/* Filled in if its size is 0. Otherwise the file must still match, before a byte is taken.
	 */
	struct http_file *file;
	/* Optional. Gets the URL after redirects, on success, for the caller to free. */
	char **final_url;
	uint64_t received; /* also after a failure */
};

/*
 * One try, on the kept connection, which is opened again if the server has closed it. Waits.
 * -EOPNOTSUPP: the server ignores ranges. -EILSEQ: the file has changed. -ERANGE: it ends before
 * `offset`. Other codes are those of a download.
 */
int http_get_range(struct http_range *range);
