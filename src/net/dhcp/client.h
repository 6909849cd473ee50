/* The DHCP client of one device. Timers and arriving datagrams drive it, so nothing here waits. */
#pragma once

#include <ipxe/udp.h>

#include "message.h"

enum dhcp_phase {
	DHCP_IDLE,
	DHCP_SELECTING,
	DHCP_REQUESTING,
	DHCP_ASKING_PROXY,
	DHCP_BOUND,
	DHCP_RENEWING, /* and rebinding */
};

struct dhcp_client {
	struct dhcp_state state;
	struct netdev *device;
	struct setting_scope scope; /* "net0.dhcp" */
	struct udp_socket socket;   /* open in the phases that expect an answer */
	struct timer timer;
	struct event changed;
	enum dhcp_phase phase;
	unsigned int tries;  /* in this phase */
	bool is_first_lease; /* of this run, so that a boot file is wanted too */
	bool as_xnba;
	uint64_t started_at;
	unsigned int overheard; /* answers to other nodes, in this run */
	uint64_t waiting_since;
	uint32_t wait_ms; /* for an answer, before patience is counted in */

	unsigned int identities; /* a bit for each that may be used */
	unsigned int discoveries;
	enum dhcp_identity identity; /* of the last discovery, then of the offer */
	uint32_t xids[DHCP_IDENTITIES];
	struct span offer, proxy_offer;
	uint64_t first_offer_at;
	deadline_t choose_by; /* leaves time for the request before the run ends */
	ipv4_t offering_server, proxy_server;
	uint16_t boot_item;
	char refusal[256]; /* what the last DHCPNAK said */
	size_t oversize;   /* of a packet of this run that the link could not carry, or 0 */

	deadline_t renew_at, rebind_at, lease_end;
};

static inline struct dhcp_client *dhcp_client_of(const struct netdev *device)
{
	return device->dhcp ? container_of(device->dhcp, struct dhcp_client, state) : NULL;
}

/* client.c. Each file calls only those that are listed after it, and all call exchange.c. */
void dhcp_init(struct dhcp_client *client);

/* exchange.c */
/*
 * By how much to stretch waits. A server that is heard answering many others is busy, not deaf,
 * and asking it again soon would bury it.
 */
unsigned int dhcp_patience(const struct dhcp_client *client);
/* Sets the timer, with jitter and patience. */
void dhcp_await_answer(struct dhcp_client *client, uint32_t ms);
int dhcp_enter(struct dhcp_client *client, enum dhcp_phase phase);
int dhcp_start_selecting(struct dhcp_client *client);
const char *dhcp_user_class(struct dhcp_client *client, char buffer[DHCP_USER_CLASS_BYTES]);
void dhcp_send(struct dhcp_client *client, struct dhcp_request *request, ipv4_t to, uint16_t port);
/* Replaces *kept with a copy of `message`, which may be empty. False if memory ran out. */
bool dhcp_keep(struct span *kept, struct span message);
ipv4_t dhcp_offered_address(struct span message); /* 0 if no host could have it */

/* select.c. Each function that takes a reply returns false if it had no use for it. */
void dhcp_selecting_tick(struct dhcp_client *client);
bool dhcp_take_offer(struct dhcp_client *client, struct span offer, enum dhcp_identity identity,
		     ipv4_t server);

/* lease.c */
void dhcp_bind(struct dhcp_client *client, struct span ack, ipv4_t server);
void dhcp_proxy_tick(struct dhcp_client *client);
bool dhcp_take_proxy_reply(struct dhcp_client *client, struct span reply);
void dhcp_lease_tick(struct dhcp_client *client);
void dhcp_extend_lease(struct dhcp_client *client, struct span ack);
void dhcp_lose_lease(struct dhcp_client *client);

/* settings.c. Publishing makes the client's lease and ProxyDHCP answer those that scripts see. */
void dhcp_publish(struct dhcp_client *client);
void dhcp_withdraw(struct dhcp_client *client);
