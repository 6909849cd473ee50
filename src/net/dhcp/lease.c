/* What follows the choice of an address: asking ProxyDHCP for a boot file, and renewals. */
#include <ipxe/net_settings.h>
#include <ipxe/random.h>
#include <ipxe/string.h>

#include "client.h"

#define SECOND_US 1000000ULL
#define INFINITE_LEASE 0xffffffffU
#define MIN_LEASE_SECONDS 2
#define MAX_RENEW_RETRY_US (60 * SECOND_US)
#define PROXY_TRIES 6
#define FIRST_PROXY_RETRY_MS 250

void dhcp_extend_lease(struct dhcp_client *client, struct span ack)
{
	uint32_t seconds = dhcp_number(ack, DHCP_LEASE_TIME);
	uint64_t lease_us = MAX(seconds, MIN_LEASE_SECONDS) * SECOND_US;
	uint64_t renew_us = dhcp_number(ack, DHCP_RENEWAL_TIME) * SECOND_US;
	uint64_t rebind_us = dhcp_number(ack, DHCP_REBINDING_TIME) * SECOND_US;
	uint64_t now = time_now_us();

	if (!seconds || seconds == INFINITE_LEASE) {
		client->renew_at = client->rebind_at = client->lease_end = DEADLINE_NEVER;
		return;
	}
	/* The defaults of RFC 2131 section 4.4.5. */
	if (!rebind_us || rebind_us >= lease_us)
		rebind_us = lease_us / 8 * 7;
	if (!renew_us || renew_us > rebind_us)
		renew_us = MIN(lease_us / 2, rebind_us);
	client->renew_at = now + renew_us;
	client->rebind_at = now + rebind_us;
	client->lease_end = now + lease_us;
}

/* Takes the next step towards a boot file, by what the ProxyDHCP server has said so far. */
static void follow_proxy(struct dhcp_client *client, bool has_asked)
{
	struct span said = client->state.proxy;
	bool asked_for_item = client->boot_item;

	if (!said.len || dhcp_boot_file(client->state.ack).len || dhcp_boot_file(said).len ||
	    asked_for_item) {
		dhcp_enter(client, DHCP_BOUND);
		return;
	}
	client->boot_item = dhcp_default_boot_item(said, &client->proxy_server);
	if (client->boot_item || (!has_asked && !dhcp_find(said, PXE_BOOT_MENU).len))
		dhcp_enter(client, DHCP_ASKING_PROXY);
	else
		dhcp_enter(client, DHCP_BOUND);
}

/* The PXE API hands out the discovery that led to the lease. */
static bool keep_discovery(struct dhcp_client *client)
{
	struct dhcp_request request = { .type = DHCP_DISCOVER, .identity = client->identity };
	char user_class[DHCP_USER_CLASS_BYTES];
	uint8_t buffer[DHCP_REQUEST_BYTES];

	request.xid = client->xids[client->identity];
	request.user_class = dhcp_user_class(client, user_class);
	return dhcp_keep(&client->state.discover, dhcp_build(client->device, &request, buffer));
}

void dhcp_bind(struct dhcp_client *client, struct span ack, ipv4_t server)
{
	struct dhcp_state *state = &client->state;
	struct dhcp_identity_bytes identity;
	bool is_first_lease = client->is_first_lease;

	if (!keep_discovery(client) || !dhcp_keep(&state->ack, ack) ||
	    (is_first_lease && !dhcp_keep(&state->proxy, client->proxy_offer))) {
		dhcp_start_selecting(client);
		timer_start_ms(&client->timer, 1000);
		return;
	}
	state->bound = true;
	state->lease_lost = false;
	state->identity = client->identity;
	state->server = server;
	client->is_first_lease = false;
	client->boot_item = 0;
	dhcp_identity_of(client->device, client->identity, &identity);
	memcpy(client->device->mac, identity.mac, sizeof(identity.mac));
	dhcp_extend_lease(client, state->ack);
	dhcp_publish(client);
	ipv4_apply_settings(client->device);

	if (is_first_lease)
		follow_proxy(client, false);
	else
		dhcp_enter(client, DHCP_BOUND);
}

static void request_as_bound(struct dhcp_client *client, struct dhcp_request *request, ipv4_t to,
			     uint16_t port)
{
	request->type = DHCP_REQUEST;
	request->identity = client->identity;
	request->own_address = dhcp_offered_address(client->state.ack);
	dhcp_send(client, request, to, port);
}

void dhcp_proxy_tick(struct dhcp_client *client)
{
	struct dhcp_request request = { .boot_item = client->boot_item };

	if (client->tries == PROXY_TRIES || client->socket.icmp_error) {
		client->state.silent_proxy = client->proxy_server;
		dhcp_enter(client, DHCP_BOUND);
		return;
	}
	if (!client->boot_item)
		request.server = client->proxy_server;
	dhcp_await_answer(client, FIRST_PROXY_RETRY_MS << MIN(client->tries, 2));
	request_as_bound(client, &request, client->proxy_server, PXE_SERVER_PORT);
}

bool dhcp_take_proxy_reply(struct dhcp_client *client, struct span reply)
{
	enum dhcp_type type = dhcp_number(reply, DHCP_MESSAGE_TYPE);
	bool has_file = dhcp_boot_file(reply).len;

	/* Without a file, it may be a late copy of the answer that led to this request. */
	if (!has_file && (type != DHCP_ACK || client->boot_item))
		return false;
	if (type == DHCP_NAK || !dhcp_keep(&client->state.proxy, reply))
		return false;
	follow_proxy(client, true);
	return true;
}

void dhcp_lose_lease(struct dhcp_client *client)
{
	client->state.bound = false;
	client->state.lease_lost = true;
	ipv4_apply_settings(client->device);
	client->identities = 1 << client->identity;
	client->discoveries = 0;
	client->started_at = time_now_us();
	dhcp_start_selecting(client);
}

void dhcp_lease_tick(struct dhcp_client *client)
{
	struct dhcp_request request = {};
	uint64_t now = time_now_us();
	bool rebinding = now >= client->rebind_at;
	deadline_t limit = rebinding ? client->lease_end : client->rebind_at;

	/* A boot loader on top of us hears the answers, and minds the address itself. */
	if (now < client->renew_at || client->device->divert) {
		timer_start_at(&client->timer, MAX(client->renew_at, now + SECOND_US / 2));
		return;
	}
	if (now >= client->lease_end) {
		dhcp_lose_lease(client);
		return;
	}
	if (client->phase == DHCP_BOUND) {
		client->xids[client->identity] = random_u32();
		client->started_at = now;
		if (dhcp_enter(client, DHCP_RENEWING))
			client->phase = DHCP_BOUND;
	}
	timer_start_at(&client->timer, MIN(limit, now + MIN(SECOND_US << MIN(client->tries, 6),
							    MAX_RENEW_RETRY_US)));
	request_as_bound(client, &request, rebinding ? IPV4_BROADCAST : client->state.server,
			 DHCP_SERVER_PORT);
}
