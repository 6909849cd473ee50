/* A DHCP server at HEAD_IP and a ProxyDHCP server at PROXY_IP, on the fake net. */
#pragma once

#include "fake_net.h"

#define PROXY_IP IPV4(192, 0, 2, 9)
#define POOL_IP IPV4(192, 0, 2, 150)
#define BYTES(literal) span_of(literal, sizeof(literal) - 1)

enum {
	WIRE_DISCOVER = 1,
	WIRE_OFFER = 2,
	WIRE_REQUEST = 3,
	WIRE_DHCP_ACK = 5,
	WIRE_NAK = 6,
};

struct dhcp_answer {
	uint8_t type; /* 0: BOOTP */
	ipv4_t server, address, next_server;
	const char *file;
	struct span options;
};

struct dhcp_heard {
	uint8_t bytes[1024];
	size_t len;
	uint8_t type;
	ipv4_t from, to;
	uint16_t port;
};

struct dhcp_peer {
	/* For the test to set. */
	uint64_t silent_until;
	struct span reserved_id; /* with `reserved_htype`, who gets NODE_IP; empty: anyone */
	uint8_t reserved_htype;
	bool has_pool; /* others get POOL_IP */
	bool bootp, unicast, ignores_unicast;
	unsigned int refusals; /* how many more requests it refuses */
	uint32_t lease_seconds;
	const char *file;
	struct span options;
	/* Runs after the server, for each message. */
	void (*also)(struct fake_net *net, const struct dhcp_heard *heard);

	/* For it to read. */
	unsigned int count;
	struct dhcp_heard heard[64]; /* the last entry is overwritten */
};

extern struct dhcp_peer dhcp_peer;

void dhcp_peer_start(struct fake_net *net);
struct span dhcp_heard_option(const struct dhcp_heard *heard, uint8_t code);
struct span dhcp_peer_write(uint8_t *buffer, const struct dhcp_heard *heard,
			    const struct dhcp_answer *answer);
void dhcp_peer_answer(struct fake_net *net, const struct dhcp_heard *heard,
		      const struct dhcp_answer *answer);
