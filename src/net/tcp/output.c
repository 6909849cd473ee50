/* The TCP segments that we send (RFC 9293, RFC 7323 and RFC 2018). */
#include "connection.h"

#define SACK_BLOCKS 4 /* all that the option space holds */
#define SYN_TIMEOUT_US 250000
#define MIN_TIMEOUT_US 50000
#define MAX_TIMEOUT_US 2000000
#define ORPHAN_RETRANSMISSIONS 4

struct outgoing_header {
	struct tcp_header fixed;
	be32 options[1 + 2 * SACK_BLOCKS];
};

static void transmit(const struct tcp_ends *ends, struct outgoing_header *header,
		     size_t option_words, struct span data)
{
	struct span head = span_of(header, sizeof(header->fixed) + 4 * option_words);
	uint64_t sum = checksum_pseudo_header(ends->path.source, ends->peer, IP_PROTOCOL_TCP,
					      head.len + data.len);

	header->fixed.from_port = cpu_to_be16(ends->port);
	header->fixed.to_port = cpu_to_be16(ends->peer_port);
	header->fixed.header_words = head.len / 4 << 4;
	header->fixed.checksum =
		cpu_to_le16(checksum_finish(checksum_add(checksum_add(sum, head), data)));
	/* One that cannot leave is as good as lost, and is made up for in the same way. */
	ipv4_send(&ends->path, ends->peer, IP_PROTOCOL_TCP, head, data);
}

void tcp_send_reset(const struct tcp_ends *ends, uint32_t seq, uint32_t ack, uint8_t flags)
{
	struct outgoing_header header = { .fixed = { .seq = cpu_to_be32(seq),
						     .ack = cpu_to_be32(ack),
						     .flags = TCP_RST | flags } };

	transmit(ends, &header, 0, span_of(NULL, 0));
}

/*
 * No more than the card's receive ring holds, with some slots left for other traffic: then nothing
 * is lost however long the reader keeps us from polling.
 */
uint32_t tcp_window(const struct tcp *tcp)
{
	const struct tcp_stream *stream = &tcp->stream;
	uint32_t slots = MAX(tcp->ring_slots - tcp->ring_slots / 8, 2);
	uint32_t free_bytes = stream->ring_bytes - (stream->next - stream->read);
	uint32_t window = MIN((uint64_t)slots * tcp->segment_bytes, free_bytes);

	/* A window never shrinks, and opens by no less than a segment (RFC 9293 section 3.8.6). */
	if (!seq_before(tcp->window_end, stream->next) &&
	    (window < tcp->window_end - stream->next || window < tcp->segment_bytes))
		window = tcp->window_end - stream->next;
	return MIN(window, 0xffffU << tcp->our_shift);
}

static be32 option_word(uint8_t a, uint8_t b, uint16_t rest)
{
	return cpu_to_be32((uint32_t)a << 24 | b << 16 | rest);
}

static void send_syn(struct tcp *tcp)
{
	uint32_t mss = ipv4_receive_mtu(&tcp->ends.path) - TCP_HEADERS_BYTES;
	struct outgoing_header header = {
		.fixed = { .seq = cpu_to_be32(tcp->unacked),
			   .flags = TCP_SYN,
			   .window = cpu_to_be16(tcp_window(tcp)) },
		.options = { option_word(TCP_OPTION_MSS, 4, mss),
			     option_word(TCP_OPTION_NOP, TCP_OPTION_WINDOW_SCALE,
					 3 << 8 | TCP_WINDOW_SHIFT),
			     option_word(TCP_OPTION_NOP, TCP_OPTION_NOP,
					 TCP_OPTION_SACK_PERMITTED << 8 | 2) },
	};

	transmit(&tcp->ends, &header, 3, span_of(NULL, 0));
}

static size_t put_sack_option(struct tcp *tcp, be32 *options)
{
	size_t blocks = 0;

	for (int i = -1; i < (int)tcp->stream.island_count && blocks < SACK_BLOCKS; i++) {
		const struct tcp_range *range = i < 0 ? &tcp->duplicate : &tcp->stream.islands[i];

		if (range->start == range->end)
			continue;
		options[1 + 2 * blocks] = cpu_to_be32(range->start);
		options[2 + 2 * blocks++] = cpu_to_be32(range->end);
	}
	options[0] = option_word(TCP_OPTION_NOP, TCP_OPTION_NOP,
				 TCP_OPTION_SACK << 8 | (2 + 8 * blocks));
	tcp->duplicate.end = tcp->duplicate.start;
	tcp->unreported_islands = 0;
	return blocks ? 1 + 2 * blocks : 0;
}

static void send_segment(struct tcp *tcp, uint32_t seq, uint8_t flags, struct span data)
{
	uint32_t window = tcp_window(tcp);
	struct outgoing_header header = {
		.fixed = { .seq = cpu_to_be32(seq),
			   .ack = cpu_to_be32(tcp->stream.next + tcp->peer_finished),
			   .flags = TCP_ACK | flags,
			   .window = cpu_to_be16(window >> tcp->our_shift) },
	};
	bool with_sack = tcp->peer_has_sack && !data.len;

	tcp->acked = tcp->stream.next;
	tcp->window_end = tcp->acked + window;
	tcp->ack_due = tcp->data_arrived = false;
	timer_stop(&tcp->delayed_ack);
	transmit(&tcp->ends, &header, with_sack ? put_sack_option(tcp, header.options) : 0, data);
}

void tcp_send_ack(struct tcp *tcp)
{
	/* A probe lies beyond a closed window, where the peer would refuse an acknowledgement. */
	send_segment(tcp, tcp->peer_window ? tcp->sent_max : tcp->unacked, 0, span_of(NULL, 0));
}

static void advance(struct tcp *tcp, uint32_t len)
{
	tcp->send_next += len;
	if (seq_before(tcp->sent_max, tcp->send_next))
		tcp->sent_max = tcp->send_next;
}

static void send_data(struct tcp *tcp)
{
	/* After a timeout, one byte probes a closed window. */
	uint32_t window = MAX(tcp->peer_window, tcp->retransmissions ? 1U : 0U);
	uint32_t limit = MIN(tcp->outgoing_len, window), offset;

	while ((offset = tcp->send_next - tcp->unacked) < limit) {
		uint32_t len = MIN(limit - offset, tcp->send_mss);

		send_segment(tcp, tcp->send_next, offset + len == limit ? TCP_PSH : 0,
			     span_of(tcp->outgoing + offset, len));
		advance(tcp, len);
	}
	if (tcp->orphaned && offset == tcp->outgoing_len) {
		send_segment(tcp, tcp->send_next, TCP_FIN, span_of(NULL, 0));
		advance(tcp, 1);
	}
}

void tcp_output(struct tcp *tcp)
{
	uint64_t timeout_us = SYN_TIMEOUT_US;

	if (tcp->established) {
		send_data(tcp);
		timeout_us = MAX(3ULL * tcp->round_trip_us, MIN_TIMEOUT_US);
	} else {
		tcp->sent_at = time_now_us();
		tcp->send_next = tcp->unacked;
		send_syn(tcp);
		advance(tcp, 1);
	}
	if (tcp->retransmit.running || (tcp->unacked == tcp->sent_max && !tcp->outgoing_len))
		return;
	timeout_us = MIN(timeout_us << MIN(tcp->retransmissions, 8), MAX_TIMEOUT_US);
	timer_start_at(&tcp->retransmit, time_now_us() + timeout_us);
}

/* While the connection has an owner, that task's deadlines bound the retransmissions. */
void tcp_retransmit(struct timer *timer)
{
	struct tcp *tcp = container_of(timer, struct tcp, retransmit);

	if (++tcp->retransmissions > ORPHAN_RETRANSMISSIONS && tcp->orphaned) {
		tcp_fail(tcp, -ETIMEDOUT);
		return;
	}
	tcp->send_next = tcp->unacked;
	tcp_output(tcp);
}
