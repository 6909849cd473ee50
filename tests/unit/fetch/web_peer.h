/* A web server at HEAD_IP on a fake net without loss. It serves one connection at a time. */
#pragma once

#include "net/fake_net.h"

struct web_peer {
	/* For the test to set. `tick` runs every `tick_ms` after a request, while the node stays.
	 */
	void (*answer)(const char *request);
	void (*tick)(void);
	uint64_t tick_ms;

	unsigned int requests;
	uint64_t offset; /* that the last request asked for */
};

extern struct web_peer web_peer;

/* Packets other than TCP still go to the peer that was started before. */
void web_peer_start(struct fake_net *net);
void web_peer_stop(void);
void web_peer_send(struct span bytes);
void web_peer_printf(const char *pattern, ...) PRINTF_LIKE(1, 2);
void web_peer_close(void);
