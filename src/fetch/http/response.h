/* Parses an HTTP/1.1 response (RFC 9112) from pieces of any size. Does no I/O. */
#pragma once

#include "../attempt.h"

#define HTTP_LINE_BYTES 16384
#define HTTP_HEAD_BYTES (256 * KIB) /* interim responses and trailers count too */

enum http_state {
	HTTP_STATUS,
	HTTP_HEADERS,
	HTTP_BODY, /* the head is complete from here on */
	HTTP_CHUNK_SIZE,
	HTTP_CHUNK_END,
	HTTP_TRAILERS,
	HTTP_DONE,
};

enum http_coding {
	HTTP_CODING_NONE,
	HTTP_CODING_COMPRESSED, /* once, in a format of decompress.h */
	HTTP_CODING_OTHER,
};

/* Zeroed memory is ready for a response. */
struct http_response {
	enum http_state state;
	uint64_t body_left; /* in HTTP_BODY: of this chunk or of the body. May be LENGTH_UNKNOWN */
	size_t head_bytes;
	bool to_head_request; /* for the caller to set: no body follows */

	struct http_head {
		unsigned int status;
		char reason[48];
		bool keep_alive, chunked, ends_at_close;
		enum http_coding coding; /* Content-Encoding */
		bool has_length, has_range;
		uint64_t length;
		uint64_t range_first, range_last, range_total;
		uint64_t date, modified_at, retry_at, retry_after_s; /* 0 if absent */
		char etag[VALIDATOR_BYTES], last_modified[40];
		char location[HTTP_LINE_BYTES];
	} head;

	/* A header stays here until the next line shows that it is not folded. */
	uint8_t line[HTTP_LINE_BYTES];
	size_t line_len;
	bool line_complete;
};

/*
 * Takes from `input` until it runs out, the state is HTTP_BODY or HTTP_DONE, or the head has just
 * ended. In HTTP_BODY the caller takes the bytes itself, and reports them.
 */
int http_response_parse(struct http_response *response, struct span *input);
void http_response_took_body(struct http_response *response, size_t len);
/* The stream has ended. -EPIPE unless that completes the response. */
int http_response_end(struct http_response *response);
