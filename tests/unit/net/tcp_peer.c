#include <stdlib.h>
#include <string.h>

#include <ipxe/endian.h>

#include "platform/host/host.h"
#include "tcp_peer.h"

#define TIMEOUT_MS 200 /* Linux's least */

struct tcp_peer_segment {
	bool sacked;
	uint64_t sent_at;
};

struct tcp_peer tcp_peer;
static struct tcp_peer *const peer = &tcp_peer;

static struct span write_segment(uint8_t *tcp, uint8_t flags, uint64_t position, size_t len)
{
	static const uint8_t syn_options[] = { 2, 4, 0x05, 0xb4, 1, 3, 3, 0, 1, 1, 4, 2 };
	size_t header_len = 20;

	memset(tcp, 0, 20);
	if (flags & WIRE_SYN) {
		header_len += peer->plain ? 4 : sizeof(syn_options);
		memcpy(tcp + 20, syn_options, header_len - 20);
	}
	store_be16(tcp, TCP_PEER_PORT);
	store_be16(tcp + 2, peer->node_port);
	store_be32(tcp + 4, peer->isn + !(flags & WIRE_SYN) + position);
	store_be32(tcp + 8, peer->node_isn + 1 + peer->received + peer->node_finished);
	tcp[12] = header_len << 2;
	tcp[13] = flags;
	store_be16(tcp + 14, peer->window);
	pattern_fill(tcp + header_len, position, len);
	wire_seal(tcp, header_len + len, 16, HEAD_IP, NODE_IP, 6);
	return span_of(tcp, header_len + len);
}

struct span tcp_peer_packet(uint8_t *buffer, uint8_t flags, uint64_t position, size_t len)
{
	return wire_ip(buffer, HEAD_IP, NODE_IP, 6, 1, 0,
		       write_segment(buffer, flags, position, len));
}

void tcp_peer_send(uint8_t flags, uint64_t position, size_t len)
{
	static uint8_t buffer[FAKE_MAX_PACKET];

	fake_send_ip(peer->net, HEAD_IP, NODE_IP, 6, write_segment(buffer, flags, position, len));
}

static uint64_t end_of(uint64_t position)
{
	return MIN(position + peer->node_mss, peer->length);
}

static struct tcp_peer_segment *segment_at(uint64_t position)
{
	return &peer->board[position / peer->node_mss];
}

static void send_data(uint64_t position)
{
	uint64_t end = end_of(position);

	peer->segments++;
	peer->retransmissions += position < peer->sent;
	peer->sent = MAX(peer->sent, end);
	segment_at(position)->sent_at = host_clock_peek();
	tcp_peer_send(WIRE_ACK | (end == peer->length ? WIRE_FIN : 0), position, end - position);
}

static void send_first_unacked(void)
{
	send_data(MIN(peer->acked, peer->length - 1) / peer->node_mss * peer->node_mss);
}

static void time_out(struct timer *timer)
{
	if (peer->silent || peer->refuses)
		return;
	peer->timeouts++;
	send_first_unacked();
	timer_start_ms(timer, TIMEOUT_MS);
}

/* As with RACK: a segment is lost if one beyond it has arrived and it has had its time. */
static void repair_holes(void)
{
	uint64_t patience_us = 2 * (peer->net->latency_us + peer->net->jitter_us), highest = 0;

	for (unsigned int i = 0; i < peer->block_count; i++) {
		ASSERT(peer->blocks[i][0] < peer->blocks[i][1] && peer->blocks[i][1] <= peer->sent);
		for (uint64_t at = peer->blocks[i][0]; at < peer->blocks[i][1]; at = end_of(at))
			segment_at(at)->sacked |= end_of(at) <= peer->blocks[i][1];
		highest = MAX(highest, peer->blocks[i][1]);
	}
	for (uint64_t at = peer->acked; at < highest; at = end_of(at))
		if (!segment_at(at)->sacked &&
		    host_clock_peek() >= segment_at(at)->sent_at + patience_us)
			send_data(at);
}

static void keep_sending(bool progress)
{
	if (peer->acked > peer->length) {
		timer_stop(&peer->timeout);
		return;
	}
	peer->duplicate_acks = progress ? 0 : peer->duplicate_acks + 1;
	if (peer->duplicate_acks == 3 && peer->acked < peer->sent)
		send_first_unacked();
	else
		repair_holes();
	while (peer->sent < peer->length &&
	       end_of(peer->sent) <= MIN(peer->window_end, peer->acked + peer->congestion_window))
		send_data(peer->sent);
	if (progress || !peer->timeout.running)
		timer_start_ms(&peer->timeout, TIMEOUT_MS);
}

static void read_options(const uint8_t *option, const uint8_t *end)
{
	peer->block_count = 0;
	for (; option < end; option += *option == 1 ? 1 : option[1]) {
		if (*option == 2)
			peer->node_mss = load_be16(option + 2);
		if (*option == 3 && !peer->plain)
			peer->node_shift = option[2];
		if (*option != 5)
			continue;
		ASSERT(!peer->plain);
		peer->block_count = option[1] / 8;
		for (size_t i = 0; i < 2UL * peer->block_count; i++)
			peer->blocks[i / 2][i % 2] = load_be32(option + 2 + 4 * i) - peer->isn - 1;
	}
}

static void take_request_bytes(uint32_t position, struct span data, bool fin)
{
	if (position == peer->received && data.len <= peer->window) {
		ASSERT(data.len <= 1460 && pattern_matches(data.data, position, data.len));
		peer->received += data.len;
		peer->node_finished = fin;
	}
	tcp_peer_send(WIRE_ACK, peer->sent, 0);
}

static void take_ack(const uint8_t *tcp)
{
	uint64_t acked = (uint32_t)(load_be32(tcp + 8) - peer->isn - 1), end;
	bool progress = acked > peer->acked;

	peer->acks++;
	peer->node_window = (uint32_t)load_be16(tcp + 14) << peer->node_shift;
	peer->largest_window = MAX(peer->largest_window, peer->node_window);
	end = acked + peer->node_window;
	/* Scaling rounds the edge of the window, which otherwise must never move back. */
	ASSERT(peer->net->jitter_us || end + (1 << peer->node_shift) > peer->window_end);
	peer->window_end = MAX(peer->window_end, end);
	peer->acked = MAX(peer->acked, acked);
	if (peer->length)
		keep_sending(progress);
}

static void take_segment(struct fake_net *net, const struct wire_packet *packet)
{
	const uint8_t *tcp = packet->payload.data;
	size_t header_len = (tcp[12] >> 4) * 4UL;
	uint8_t flags = tcp[13];

	(void)net;
	if (packet->protocol != 6 || peer->silent)
		return;
	if (flags & WIRE_RST) {
		peer->resets++;
		timer_stop(&peer->timeout);
		return;
	}
	read_options(tcp + 20, tcp + header_len);
	if (flags & WIRE_SYN) {
		peer->node_port = packet->from_port;
		peer->node_isn = load_be32(tcp + 4);
		if (!peer->board)
			peer->board =
				calloc(peer->length / peer->node_mss + 1, sizeof(*peer->board));
		tcp_peer_send(WIRE_ACK | (peer->refuses ? WIRE_RST : WIRE_SYN), 0, 0);
	} else if (peer->refuses) {
		tcp_peer_send(WIRE_RST, (uint32_t)(load_be32(tcp + 8) - peer->isn - 1), 0);
	} else {
		if (packet->payload.len > header_len || flags & WIRE_FIN)
			take_request_bytes(
				load_be32(tcp + 4) - peer->node_isn - 1,
				span_of(tcp + header_len, packet->payload.len - header_len),
				flags & WIRE_FIN);
		take_ack(tcp);
	}
}

void tcp_peer_stop(void)
{
	timer_stop(&peer->timeout);
	free(peer->board);
	*peer = (struct tcp_peer){};
}

void tcp_peer_start(struct fake_net *net)
{
	tcp_peer_stop();
	peer->net = net;
	peer->isn = 0xfffff000; /* so that sequence numbers wrap in every test */
	peer->window = 30000;
	peer->congestion_window = GIB;
	peer->timeout.expired = time_out;
	net->on_packet = take_segment;
}
