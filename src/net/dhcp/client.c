/* Hands each tick of the timer and each answer to the phase that the DHCP client is in. */
#include <ipxe/random.h>
#include <ipxe/string.h>

#include "client.h"

#define REQUEST_TRIES 4
#define FIRST_REQUEST_RETRY_MS 500
#define PAUSE_AFTER_REFUSAL_MS 1000

static void requesting_tick(struct dhcp_client *client)
{
	struct dhcp_request request = {
		.type = DHCP_REQUEST,
		.identity = client->identity,
		.wanted_address = dhcp_offered_address(client->offer),
		.server = dhcp_number(client->offer, DHCP_SERVER_ID),
	};

	if (client->tries == REQUEST_TRIES) {
		dhcp_start_selecting(client);
		return;
	}
	dhcp_await_answer(client, FIRST_REQUEST_RETRY_MS << client->tries);
	dhcp_send(client, &request, IPV4_BROADCAST, DHCP_SERVER_PORT);
}

/* The crowd is counted when the time is up, since it may have come after our message. */
static bool waits_longer(struct dhcp_client *client)
{
	deadline_t end = client->waiting_since + 1000UL * client->wait_ms * dhcp_patience(client);

	if (deadline_passed(end))
		return false;
	timer_start_at(&client->timer, end);
	return true;
}

static void tick(struct timer *timer)
{
	struct dhcp_client *client = container_of(timer, struct dhcp_client, timer);

	if (waits_longer(client))
		return;
	if (client->phase == DHCP_SELECTING)
		dhcp_selecting_tick(client);
	else if (client->phase == DHCP_REQUESTING)
		requesting_tick(client);
	else if (client->phase == DHCP_ASKING_PROXY)
		dhcp_proxy_tick(client);
	else
		dhcp_lease_tick(client);
}

static void note_refusal(struct dhcp_client *client, struct span nak)
{
	struct span text = dhcp_text(dhcp_find(nak, DHCP_MESSAGE_TEXT));
	size_t len = MIN(text.len, sizeof(client->refusal) - 1);

	client->state.refusals++;
	for (size_t i = 0; i < len; i++)
		client->refusal[i] =
			text.data[i] >= ' ' && text.data[i] <= '~' ? text.data[i] : '?';
	client->refusal[len] = '\0';
}

static bool take_verdict(struct dhcp_client *client, struct span reply, enum dhcp_type type,
			 ipv4_t server)
{
	ipv4_t address = dhcp_offered_address(reply);

	if (type == DHCP_ACK ? !address : type != DHCP_NAK)
		return false;
	if (type == DHCP_NAK)
		note_refusal(client, reply);

	if (client->phase == DHCP_RENEWING) {
		if (type == DHCP_NAK || address != dhcp_offered_address(client->state.ack)) {
			dhcp_lose_lease(client);
		} else {
			client->state.server = server;
			dhcp_extend_lease(client, reply);
			dhcp_enter(client, DHCP_BOUND);
		}
	} else if (type == DHCP_ACK) {
		dhcp_bind(client, reply, server);
	} else {
		dhcp_start_selecting(client);
		timer_start_ms(&client->timer,
			       random_jitter(PAUSE_AFTER_REFUSAL_MS
					     << MIN(client->state.refusals - 1, 2)));
	}
	return true;
}

static bool take_reply(struct dhcp_client *client, const struct udp_datagram *datagram,
		       enum dhcp_identity identity)
{
	struct span reply = datagram->bytes;
	enum dhcp_type type = dhcp_number(reply, DHCP_MESSAGE_TYPE);
	ipv4_t server_id = dhcp_number(reply, DHCP_SERVER_ID);
	ipv4_t server = server_id ? server_id : datagram->from;
	bool is_offer = type == DHCP_OFFER || type == DHCP_BOOTP;

	if (!dhcp_is_reply(reply))
		return false;
	if (client->phase == DHCP_ASKING_PROXY)
		return (datagram->from_port == PXE_SERVER_PORT || !dhcp_offered_address(reply)) &&
		       dhcp_take_proxy_reply(client, reply);
	if (is_offer)
		return client->phase == DHCP_RENEWING ||
		       dhcp_take_offer(client, reply, identity, server);
	if (client->phase == DHCP_SELECTING || identity != client->identity)
		return false;
	/* A request is broadcast, and a server that we did not choose may refuse it. */
	if (client->phase == DHCP_REQUESTING && server_id && server_id != client->offering_server &&
	    dhcp_number(client->offer, DHCP_SERVER_ID))
		return false;
	return take_verdict(client, reply, type, server);
}

/* Every node hears every broadcast answer. Returns DHCP_IDENTITIES for one to another node. */
static enum dhcp_identity addressee(const struct dhcp_client *client, struct span reply)
{
	struct dhcp_identity_bytes bytes;
	enum dhcp_identity identity = 0;

	if (reply.len < sizeof(struct bootp_header))
		return DHCP_IDENTITIES;
	while (client->xids[identity] != load_be32(BOOTP_FIELD(reply, xid))) {
		if (++identity == DHCP_IDENTITIES)
			return identity;
	}
	if (!(client->identities & 1 << identity))
		return DHCP_IDENTITIES;
	dhcp_identity_of(client->device, identity, &bytes);
	if (*BOOTP_FIELD(reply, hlen) == bytes.hlen &&
	    memcmp(BOOTP_FIELD(reply, chaddr), bytes.mac, bytes.hlen) != 0)
		return DHCP_IDENTITIES;
	return identity;
}

static void datagram_arrived(struct udp_socket *socket)
{
	struct dhcp_client *client = container_of(socket, struct dhcp_client, socket);
	struct udp_datagram datagram;

	while (socket->is_open && udp_take(socket, &datagram)) {
		enum dhcp_identity identity = addressee(client, datagram.bytes);

		if (identity == DHCP_IDENTITIES) {
			client->overheard++;
			netdev_drop(client->device, DROP_NOT_FOR_US);
			continue;
		}
		client->state.received++;
		if (!take_reply(client, &datagram, identity))
			netdev_drop(client->device, DROP_DHCP_IGNORED);
	}
}

void dhcp_init(struct dhcp_client *client)
{
	client->timer.expired = tick;
	client->socket = (struct udp_socket){
		.port = DHCP_CLIENT_PORT,
		.device = client->device,
		.queue_bytes =
			DHCP_REPLY_MAX_BYTES, /* one, since each is dealt with as it arrives */
		.arrived = datagram_arrived,
	};
}
