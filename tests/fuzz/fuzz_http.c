/* An HTTP response gives the same result in one piece as byte by byte. */
#include <stdlib.h>
#include <string.h>
#include <ipxe/error.h>
#include "fetch/http/response.h"

struct outcome {
	uint64_t body_hash, body_len, status, state;
	int64_t rc;
};

static struct outcome parse(struct span wire, size_t piece_len)
{
	static struct http_response response;
	struct outcome outcome = { 0 };
	struct span piece = { 0 };
	uint8_t byte;

	memset(&response, 0, sizeof(response));
	while (!outcome.rc && response.state != HTTP_DONE && (piece.len || wire.len)) {
		if (!piece.len)
			span_take(&wire, MIN(piece_len, wire.len), &piece);
		if (response.state != HTTP_BODY) {
			outcome.rc = http_response_parse(&response, &piece);
		} else if (span_take_u8(&piece, &byte)) {
			outcome.body_hash = outcome.body_hash * 31 + byte;
			outcome.body_len++;
			http_response_took_body(&response, 1);
		}
	}
	outcome.status = response.head.status;
	outcome.state = response.state;
	if (strpbrk(response.head.etag, "\r\n") || strpbrk(response.head.location, "\r\n"))
		abort();
	return outcome;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct outcome whole = parse(span_of(data, size), size),
		       split = parse(span_of(data, size), 1);

	if (memcmp(&whole, &split, sizeof(whole)) != 0)
		abort();
	return 0;
}
