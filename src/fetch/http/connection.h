/* Connections to web servers. The last one is kept for the next request. */
#pragma once

#include "../attempt.h"
#include "stream.h"

struct http_connection {
	struct stream *stream;
	bool reused;

	struct stream plain;
	struct tcp *tcp;
	char host[256];
	uint16_t port;
	bool secure;
};

bool http_is_secure(const struct url *url);
int http_connect(struct http_connection **connection, const struct url *url,
		 struct attempt *attempt);
void http_disconnect(struct http_connection *connection, bool keep);
void http_hang_up(void); /* on the one that is kept */
