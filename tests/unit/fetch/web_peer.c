#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <ipxe/endian.h>
#include <ipxe/format.h>
#include "net/tcp_peer.h"
#include "web_peer.h"

#define HEADER_BYTES 20
#define SEGMENT_BYTES 1400

struct web_peer web_peer;

static struct {
	struct fake_net *net;
	void (*other_peer)(struct fake_net *net, const struct wire_packet *packet);
	uint16_t node_port;
	uint32_t sent, received;
	struct timer ticker;
} wire;

static void send_segment(uint8_t flags, struct span data)
{
	uint8_t tcp[HEADER_BYTES + SEGMENT_BYTES] = { [12] = HEADER_BYTES << 2, flags, 0x7f };
	size_t len = HEADER_BYTES + data.len;

	store_be16(tcp, TCP_PEER_PORT);
	store_be16(tcp + 2, wire.node_port);
	store_be32(tcp + 4, wire.sent);
	store_be32(tcp + 8, wire.received);
	wire.sent += data.len + !!(flags & (WIRE_SYN | WIRE_FIN));
	span_take_bytes(&data, tcp + HEADER_BYTES, data.len);
	wire_seal(tcp, len, 16, HEAD_IP, NODE_IP, 6);
	fake_send_ip(wire.net, HEAD_IP, NODE_IP, 6, span_of(tcp, len));
}

void web_peer_send(struct span bytes)
{
	struct span piece;

	while (bytes.len && span_take(&bytes, MIN(bytes.len, SEGMENT_BYTES), &piece))
		send_segment(WIRE_ACK, piece);
}

void web_peer_printf(const char *pattern, ...)
{
	char text[SEGMENT_BYTES];
	va_list values;

	va_start(values, pattern);
	vformat(text, sizeof(text), pattern, values);
	va_end(values);
	web_peer_send(span_of_string(text));
}

void web_peer_close(void)
{
	timer_stop(&wire.ticker);
	send_segment(WIRE_ACK | WIRE_FIN, span_of_string(""));
}

static void tick(struct timer *timer)
{
	timer_start_ms(timer, web_peer.tick_ms);
	web_peer.tick();
}

static void take_request(struct span data)
{
	static const char range_header[] = "Range: bytes=";
	char request[SEGMENT_BYTES];

	snprintf(request, sizeof(request), "%.*s", (int)data.len, data.data);

	const char *range = strstr(request, range_header);

	web_peer.offset = range ? strtoull(range + strlen(range_header), NULL, 10) : 0;
	web_peer.requests++;
	if (web_peer.tick)
		timer_start_ms(&wire.ticker, web_peer.tick_ms);
	web_peer.answer(request);
}

static void take_packet(struct fake_net *net, const struct wire_packet *packet)
{
	struct span data = packet->payload;
	const uint8_t *tcp = data.data;

	if (packet->protocol != 6) {
		if (wire.other_peer)
			wire.other_peer(net, packet);
		return;
	}
	span_take(&data, (tcp[12] >> 4) * 4UL, NULL);
	if (tcp[13] & WIRE_SYN) {
		timer_stop(&wire.ticker);
		wire.node_port = packet->from_port;
		wire.received = load_be32(tcp + 4) + 1;
		send_segment(WIRE_ACK | WIRE_SYN, data);
	} else if (packet->from_port != wire.node_port) {
		return;
	} else if (tcp[13] & (WIRE_RST | WIRE_FIN)) {
		timer_stop(&wire.ticker);
	} else if (data.len && load_be32(tcp + 4) == wire.received) {
		wire.received += data.len;
		send_segment(WIRE_ACK, span_of_string(""));
		take_request(data);
	}
}

void web_peer_start(struct fake_net *net)
{
	web_peer = (struct web_peer){ 0 };
	wire.net = net;
	wire.other_peer = net->on_packet;
	wire.ticker.expired = tick;
	net->on_packet = take_packet;
}

void web_peer_stop(void)
{
	timer_stop(&wire.ticker);
}
