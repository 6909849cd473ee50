/* Asks under one identity after another, and chooses among the offers. */
#include <ipxe/net_settings.h>
#include <ipxe/string.h>

#include "client.h"

/*
 * The first identity gets three tries in 3.5 s, since dnsmasq pings an address for 3 s before it
 * offers it. The first comes again quickly: a switch may not yet forward to a group just joined.
 */
#define FIRST_TRIES 3
#define FIRST_RETRY_MS 500
#define FALLBACK_RETRY_MS 1000
#define STEADY_RETRY_MS 2000

#define PROXY_WAIT_MS 2000
#define BETTER_OFFER_WAIT_MS 1000
#define RETRY_WHILE_WAITING_MS 400

SETTING(dhcp_wait_setting, "dhcp-wait", SETTING_INT32, "milliseconds to collect offers");

static enum dhcp_identity first_identity(const struct dhcp_client *client)
{
	return __builtin_ctz(client->identities);
}

static int priority_of(struct span offer)
{
	return (int8_t)dhcp_number(offer, IPXE_PRIORITY);
}

static bool awaits_proxy(const struct dhcp_client *client)
{
	return client->is_first_lease && !client->proxy_offer.len &&
	       !dhcp_boot_file(client->offer).len &&
	       !dhcp_number(client->offer, IPXE_NO_PROXY_WAIT);
}

static deadline_t time_to_choose(struct dhcp_client *client)
{
	int64_t wait_ms = setting_number(&client->device->scope, &dhcp_wait_setting, 0);
	int64_t least_ms = 0;

	/*
	 * A server that has only just come up may have missed the identity that it has reserved
	 * an address for, and answered a later one from its pool.
	 */
	if (client->identity != first_identity(client) || priority_of(client->offer) < 0)
		least_ms = BETTER_OFFER_WAIT_MS;
	if (awaits_proxy(client))
		least_ms = PROXY_WAIT_MS;
	least_ms *= dhcp_patience(client);
	return MIN(client->first_offer_at + 1000 * MAX(wait_ms, least_ms), client->choose_by);
}

static void discover(struct dhcp_client *client, enum dhcp_identity identity)
{
	struct dhcp_request request = { .type = DHCP_DISCOVER, .identity = identity };

	if (client->state.lease_lost)
		request.wanted_address = dhcp_offered_address(client->state.ack);
	dhcp_send(client, &request, IPV4_BROADCAST, DHCP_SERVER_PORT);
}

static void discover_next(struct dhcp_client *client)
{
	unsigned int count = client->discoveries++;
	uint32_t wait_ms = STEADY_RETRY_MS;

	if (count < FIRST_TRIES) {
		client->identity = first_identity(client);
		wait_ms = FIRST_RETRY_MS << count;
	} else {
		do
			client->identity = (client->identity + 1) % DHCP_IDENTITIES;
		while (!(client->identities & 1 << client->identity));
		if (count < FIRST_TRIES + DHCP_IDENTITIES - 1)
			wait_ms = FALLBACK_RETRY_MS;
	}
	discover(client, client->identity);
	dhcp_await_answer(client, wait_ms);
	event_signal(&client->changed);
}

/* Returns false once the offer is taken. */
static bool keep_waiting(struct dhcp_client *client)
{
	deadline_t choose_at = time_to_choose(client);

	client->wait_ms = 0;
	if (!deadline_passed(choose_at)) {
		uint32_t retry_ms = RETRY_WHILE_WAITING_MS;

		/* A reserved address is worth pressing even a busy server for. */
		if (client->identity == first_identity(client))
			retry_ms *= dhcp_patience(client);
		timer_start_at(&client->timer, MIN(choose_at, deadline_in_ms(retry_ms)));
		return true;
	}
	if (dhcp_number(client->offer, DHCP_MESSAGE_TYPE) == DHCP_BOOTP)
		dhcp_bind(client, client->offer, client->offering_server);
	else
		dhcp_enter(client, DHCP_REQUESTING);
	return false;
}

void dhcp_selecting_tick(struct dhcp_client *client)
{
	if (!client->offer.len)
		discover_next(client);
	else if (keep_waiting(client))
		discover(client, first_identity(client));
}

/* xCAT sends its own build of iPXE to any client but that one, which gets the script. */
static bool should_ask_as_xnba(struct dhcp_client *client, struct span offer)
{
	struct span file = dhcp_boot_file(offer), directory;
	char text[2];

	while (span_take_until(&file, '/', &directory))
		;
	return !client->as_xnba && span_take_prefix(&file, "xnba.") &&
	       !setting_text(&client->device->scope, &user_class_setting, text, sizeof(text), NULL);
}

static int rank(struct span offer, enum dhcp_identity identity)
{
	int has_file = dhcp_boot_file(offer).len != 0;

	return (priority_of(offer) * DHCP_IDENTITIES - (int)identity) * 2 + has_file;
}

bool dhcp_take_offer(struct dhcp_client *client, struct span offer, enum dhcp_identity identity,
		     ipv4_t server)
{
	bool has_address = dhcp_offered_address(offer), is_first = !client->offer.len;

	if (!has_address && !dhcp_is_for_pxe(offer))
		return false;
	if (should_ask_as_xnba(client, offer)) {
		client->as_xnba = true;
		client->discoveries = 0;
		client->identities = 1 << identity;
		dhcp_start_selecting(client);
		return true;
	}
	if (dhcp_is_for_pxe(offer) &&
	    (!client->proxy_offer.len || rank(offer, 0) > rank(client->proxy_offer, 0)) &&
	    dhcp_keep(&client->proxy_offer, offer))
		client->proxy_server = server;

	/* Even a request that is under way gives way to a better offer. */
	if (has_address &&
	    (is_first || rank(offer, identity) > rank(client->offer, client->identity)) &&
	    dhcp_keep(&client->offer, offer)) {
		client->identity = identity;
		client->offering_server = server;
		client->phase = DHCP_SELECTING;
		if (is_first)
			client->first_offer_at = time_now_us();
	}
	if (client->phase == DHCP_SELECTING && client->offer.len && keep_waiting(client) &&
	    is_first && identity != first_identity(client))
		discover(client, first_identity(client));
	return true;
}
