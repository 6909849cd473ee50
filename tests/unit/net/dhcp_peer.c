#include <string.h>

#include <ipxe/endian.h>

#include "platform/host/host.h"
#include "dhcp_peer.h"

struct dhcp_peer dhcp_peer;
static struct dhcp_peer *const peer = &dhcp_peer;

struct span dhcp_heard_option(const struct dhcp_heard *heard, uint8_t code)
{
	for (const uint8_t *at = heard->bytes + 240; *at != 255; at += 2 + at[1]) {
		ASSERT(at + 2 + at[1] < heard->bytes + heard->len);
		if (*at == code)
			return span_of(at + 2, at[1]);
	}
	return span_of(NULL, 0);
}

static uint8_t *put_word(uint8_t *at, uint8_t code, uint32_t value)
{
	at[0] = code;
	at[1] = 4;
	store_be32(at + 2, value);
	return at + 6;
}

struct span dhcp_peer_write(uint8_t *buffer, const struct dhcp_heard *heard,
			    const struct dhcp_answer *answer)
{
	uint8_t *at = buffer + 240;

	memcpy(buffer, heard->bytes, 240);
	buffer[0] = 2;
	store_be32(buffer + 16, answer->address);
	store_be32(buffer + 20, answer->next_server);
	if (answer->file)
		memcpy(buffer + 108, answer->file, strnlen(answer->file, 128));
	if (answer->type) {
		*at++ = 53;
		*at++ = 1;
		*at++ = answer->type;
		at = put_word(at, 54, answer->server);
		if (answer->address)
			at = put_word(at, 51, peer->lease_seconds);
	}
	if (answer->options.len)
		memcpy(at, answer->options.data, answer->options.len);
	at += answer->options.len;
	*at++ = 255;
	return span_of(buffer, at - buffer);
}

void dhcp_peer_answer(struct fake_net *net, const struct dhcp_heard *heard,
		      const struct dhcp_answer *answer)
{
	ipv4_t to = peer->unicast && answer->address ? answer->address : IPV4_BROADCAST;
	uint8_t buffer[2000];

	fake_send_udp(net, answer->server, heard->port, heard->from ? heard->from : to, 68,
		      dhcp_peer_write(buffer, heard, answer));
}

static ipv4_t address_for(const struct dhcp_heard *heard)
{
	struct span id = dhcp_heard_option(heard, 61), reserved = peer->reserved_id;

	if (!reserved.len || (heard->bytes[1] == peer->reserved_htype && id.len == reserved.len &&
			      !memcmp(id.data, reserved.data, id.len)))
		return NODE_IP;
	return peer->has_pool ? POOL_IP : 0;
}

static void serve(struct fake_net *net, const struct dhcp_heard *heard)
{
	struct span chosen = dhcp_heard_option(heard, 54);
	struct dhcp_answer answer = {
		.type = heard->type == WIRE_DISCOVER ? WIRE_OFFER : WIRE_DHCP_ACK,
		.server = HEAD_IP,
		.address = address_for(heard),
		.next_server = HEAD_IP,
		.file = peer->file,
		.options = peer->options,
	};

	if (!answer.address || host_clock_peek() < peer->silent_until || heard->port != 67 ||
	    (chosen.len && load_be32(chosen.data) != HEAD_IP) ||
	    (peer->ignores_unicast && heard->to != IPV4_BROADCAST))
		return;
	if (peer->bootp)
		answer.type = 0;
	if (heard->type == WIRE_REQUEST && peer->refusals) {
		peer->refusals--;
		answer = (struct dhcp_answer){ .type = WIRE_NAK,
					       .server = HEAD_IP,
					       .options = BYTES("\x38\x0ewrong\nnetwork\0") };
	}
	dhcp_peer_answer(net, heard, &answer);
}

static void hear(struct fake_net *net, const struct wire_packet *packet)
{
	struct dhcp_heard *heard = &peer->heard[MIN(peer->count, ARRAY_SIZE(peer->heard) - 1)];
	struct span message = packet->udp_body, type;

	if (packet->protocol != 17)
		return;
	ASSERT(packet->from_port == 68 && message.len >= 300 &&
	       message.len <= sizeof(heard->bytes));
	ASSERT(message.data[0] == 1 && load_be32(message.data + 236) == 0x63825363);
	*heard = (struct dhcp_heard){
		.len = message.len, .from = packet->from, .to = packet->to, .port = packet->to_port
	};
	memcpy(heard->bytes, message.data, message.len);
	type = dhcp_heard_option(heard, 53);
	ASSERT(type.len == 1);
	heard->type = type.data[0];
	peer->count++;
	serve(net, heard);
	if (peer->also)
		peer->also(net, heard);
}

void dhcp_peer_start(struct fake_net *net)
{
	*peer = (struct dhcp_peer){ .lease_seconds = 3600, .file = "boot.ipxe" };
	net->on_packet = hear;
}
