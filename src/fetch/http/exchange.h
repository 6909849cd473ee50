/* One request and its response: what downloads and ranges share. */
#pragma once

#include "response.h"

/* Bytes that are read along with framing are copied twice, so read few. */
#define FRAMING_READ_BYTES 512

struct exchange {
	struct attempt *attempt;
	struct fetch_parameters *parameters; /* what redirects have left of them */
	struct url url;
	struct http_connection *connection;
	struct http_response response;
	uint8_t buffer[FRAMING_READ_BYTES];
	struct span unread;
};

/*
 * Asks for attempt->fetch->final_url and follows redirects. `take` gets the last response once its
 * head has been read. `range` holds whole header lines, or none.
 */
int http_exchange(struct attempt *attempt, const char *range,
		  int (*take)(struct exchange *exchange));

int http_read_body(struct exchange *exchange); /* into the attempt's sink */
bool http_needs_decoding(const struct exchange *exchange);
int http_refusal(struct attempt *attempt, const struct http_head *head); /* its status in words */
