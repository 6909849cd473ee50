/* The TCP segments that we receive (RFC 9293 section 3.10.7). We only ever open connections. */
#include <ipxe/string.h>

#include "connection.h"

#define DEFAULT_MSS 536
#define MIN_MSS 64
#define MAX_WINDOW_SHIFT 14

struct segment {
	uint32_t seq, ack;
	uint16_t window;
	uint8_t flags;
	struct span options, data;
	bool landed; /* its data lies where tcp_stream_landing said */
};

static struct tcp *find_connection(ipv4_t peer, uint16_t port, uint16_t peer_port)
{
	list_for_each(struct tcp, tcp, &tcp_connections, link) {
		if (tcp->ends.port == port && tcp->ends.peer_port == peer_port &&
		    tcp->ends.peer == peer && !tcp->error)
			return tcp;
	}
	return NULL;
}

static void refuse(const struct tcp_ends *ends, const struct segment *segment)
{
	uint32_t len =
		segment->data.len + !!(segment->flags & TCP_SYN) + !!(segment->flags & TCP_FIN);

	if (segment->flags & TCP_RST)
		return;
	if (segment->flags & TCP_ACK)
		tcp_send_reset(ends, segment->ack, 0, 0);
	else
		tcp_send_reset(ends, 0, segment->seq + len, TCP_ACK);
}

static void read_syn_options(struct tcp *tcp, struct span options)
{
	uint32_t mss = DEFAULT_MSS;
	uint8_t kind, len;
	struct span value;

	while (span_take_u8(&options, &kind) && kind != TCP_OPTION_END) {
		if (kind == TCP_OPTION_NOP)
			continue;
		if (!span_take_u8(&options, &len) || len < 2 ||
		    !span_take(&options, len - 2, &value))
			break;
		if (kind == TCP_OPTION_MSS && value.len == 2) {
			mss = MAX(load_be16(value.data), MIN_MSS);
		} else if (kind == TCP_OPTION_WINDOW_SCALE && value.len == 1) {
			tcp->peer_shift = MIN(value.data[0], MAX_WINDOW_SHIFT);
			tcp->our_shift = TCP_WINDOW_SHIFT;
		} else if (kind == TCP_OPTION_SACK_PERMITTED) {
			tcp->peer_has_sack = true;
		}
	}
	tcp->send_mss = MIN(tcp->send_mss, mss);
	tcp->segment_bytes = tcp->send_mss;
}

static void note_progress(struct tcp *tcp, uint32_t ack)
{
	tcp->unacked = ack;
	if (seq_before(tcp->send_next, ack))
		tcp->send_next = ack;
	tcp->retransmissions = 0;
	timer_stop(&tcp->retransmit);
	event_signal(&tcp->changed);
}

static void finish_handshake(struct tcp *tcp, const struct segment *segment)
{
	if (!(segment->flags & TCP_ACK))
		return;
	if (segment->ack != tcp->sent_max) {
		refuse(&tcp->ends, segment);
	} else if (segment->flags & TCP_RST) {
		tcp_fail(tcp, -ECONNREFUSED);
	} else if (segment->flags & TCP_SYN) {
		read_syn_options(tcp, segment->options);
		tcp->established = true;
		tcp->round_trip_us = time_now_us() - tcp->sent_at;
		tcp->peer_window = segment->window;
		tcp->stream.read = tcp->stream.next = tcp->window_end = segment->seq + 1;
		note_progress(tcp, segment->ack);
		tcp_send_ack(tcp);
	}
}

static void take_ack(struct tcp *tcp, const struct segment *segment)
{
	uint32_t len = MIN(segment->ack - tcp->unacked, tcp->outgoing_len);

	if (seq_before(segment->ack, tcp->unacked))
		return;
	/* What went into a closed window is lost. */
	if (!tcp->peer_window && segment->window)
		tcp->send_next = segment->ack;
	tcp->peer_window = (uint32_t)segment->window << tcp->peer_shift;
	if (segment->ack == tcp->unacked)
		return;
	tcp->outgoing_len -= len;
	memmove(tcp->outgoing, tcp->outgoing + len, tcp->outgoing_len);
	note_progress(tcp, segment->ack);
}

static void take_data(struct tcp *tcp, const struct segment *segment)
{
	struct tcp_stream *stream = &tcp->stream;
	uint32_t end = segment->seq + segment->data.len, next = stream->next;
	unsigned int islands = stream->island_count;

	if (segment->landed)
		tcp_stream_landed(stream, segment->data.len);
	else if (!seq_before(next, end))
		tcp->duplicate = (struct tcp_range){ segment->seq, end };
	else if (!tcp->peer_finished)
		tcp_stream_store(stream, segment->seq, segment->data);
	tcp->segment_bytes = MAX(tcp->segment_bytes, segment->data.len);
	if (stream->next != next)
		event_signal(&tcp->changed);
	tcp_ack_data(tcp, segment->seq, next, islands);
}

static void take_fin(struct tcp *tcp, const struct segment *segment)
{
	if (segment->flags & TCP_FIN) {
		tcp->ack_due = true;
		tcp->fin_seen = true;
		tcp->fin_seq = segment->seq + segment->data.len;
	}
	if (tcp->fin_seen && tcp->fin_seq == tcp->stream.next && !tcp->peer_finished) {
		tcp->peer_finished = tcp->ack_due = true;
		event_signal(&tcp->changed);
	}
}

static void take_segment(struct tcp *tcp, const struct segment *segment)
{
	uint32_t expected = tcp->stream.next + tcp->peer_finished;
	uint32_t end = segment->seq + segment->data.len;
	bool too_far = (int32_t)(segment->seq - expected) > (int32_t)TCP_RING_BYTES;

	/* RFC 5961: only an exact reset counts. An ACK makes a peer that means it send one. */
	if (segment->flags & TCP_RST) {
		if (segment->seq == expected)
			tcp_fail(tcp, -ECONNRESET);
		else if (segment->seq - expected <= TCP_RING_BYTES)
			tcp->ack_due = true;
		return;
	}
	if ((segment->flags & (TCP_SYN | TCP_ACK)) != TCP_ACK || too_far ||
	    seq_before(tcp->sent_max, segment->ack)) {
		tcp->ack_due = true;
		return;
	}
	if (tcp->orphaned && segment->data.len && seq_before(tcp->stream.next, end)) {
		refuse(&tcp->ends, segment);
		tcp_fail(tcp, -ECONNRESET);
		return;
	}

	take_ack(tcp, segment);
	if (segment->data.len)
		take_data(tcp, segment);
	else if (seq_before(segment->seq, expected))
		tcp->ack_due = true; /* a keep-alive or a window probe */
	take_fin(tcp, segment);

	if (!tcp->orphaned) {
		if (tcp->outgoing_len)
			tcp_output(tcp);
	} else if (tcp->outgoing_len || tcp->unacked != tcp->sent_max) {
		tcp_output(tcp);
	} else {
		/* Our FIN has arrived. If the peer's is still to come, it gets a reset. */
		if (tcp->ack_due)
			tcp_send_ack(tcp);
		tcp_fail(tcp, -ENOTCONN);
	}
}

/* Copies the data to its place in the same pass, if that can do no harm when the sum is wrong. */
static bool check_and_land(struct tcp *tcp, const struct ipv4_packet *packet,
			   struct segment *segment)
{
	struct span data = segment->data;
	uint8_t *landing = NULL;
	uint64_t sum;

	if (tcp && tcp->established && !tcp->orphaned && !tcp->peer_finished && data.len)
		landing = tcp_stream_landing(&tcp->stream, segment->seq, data.len);
	segment->landed = landing;
	if (packet->checksum_verified) {
		if (landing)
			memcpy(landing, data.data, data.len);
		return true;
	}
	sum = checksum_pseudo_header(packet->from, packet->to, IP_PROTOCOL_TCP,
				     packet->payload.len);
	sum = checksum_add(sum, span_of(packet->payload.data, packet->payload.len - data.len));
	return !checksum_finish(landing ? checksum_copy(sum, landing, data)
					: checksum_add(sum, data));
}

static bool parse(struct span bytes, struct tcp_ends *ends, struct segment *segment)
{
	struct tcp_header header;
	size_t header_len;

	if (bytes.len < sizeof(header))
		return false;
	__builtin_memcpy(&header, bytes.data, sizeof(header));
	header_len = (header.header_words >> 4) * 4UL;
	if (header_len < sizeof(header) || header_len > bytes.len)
		return false;
	ends->port = be16_to_cpu(header.to_port);
	ends->peer_port = be16_to_cpu(header.from_port);
	segment->seq = be32_to_cpu(header.seq);
	segment->ack = be32_to_cpu(header.ack);
	segment->window = be16_to_cpu(header.window);
	segment->flags = header.flags;
	segment->options = span_of(bytes.data + sizeof(header), header_len - sizeof(header));
	segment->data = span_of(bytes.data + header_len, bytes.len - header_len);
	return true;
}

static void receive_tcp(const struct ipv4_packet *packet)
{
	struct segment segment;
	struct tcp_ends ends;
	struct tcp *tcp;

	if (!parse(packet->payload, &ends, &segment)) {
		netdev_drop(packet->device, DROP_MALFORMED);
		return;
	}
	ends.peer = packet->from;
	tcp = find_connection(ends.peer, ends.port, ends.peer_port);
	if (tcp && tcp->ends.path.source != packet->to)
		tcp = NULL;

	if (!check_and_land(tcp, packet, &segment)) {
		netdev_drop(packet->device, DROP_CHECKSUM);
	} else if (!tcp) {
		netdev_drop(packet->device, DROP_NO_LISTENER);
		ipv4_reply_path(packet, &ends.path);
		refuse(&ends, &segment);
	} else if (!tcp->established) {
		finish_handshake(tcp, &segment);
	} else {
		if (segment.data.len && packet->ring_slots)
			tcp->ring_slots = packet->ring_slots;
		take_segment(tcp, &segment);
	}
}

static void send_due_acks(void)
{
	list_for_each(struct tcp, tcp, &tcp_connections, link) {
		if (!tcp->error)
			tcp_ack_run(tcp);
	}
}

/* Once a connection stands, a router's complaint may be about a passing fault (RFC 5461). */
static void tcp_unreachable(ipv4_t to, const uint8_t *sent, int rc)
{
	struct tcp *tcp = find_connection(to, load_be16(sent), load_be16(sent + 2));

	if (tcp && !tcp->established && load_be32(sent + 4) == tcp->unacked)
		tcp_fail(tcp, rc);
}

static const struct ipv4_protocol tcp_protocol = {
	.number = IP_PROTOCOL_TCP,
	.receive = receive_tcp,
	.receive_done = send_due_acks,
	.unreachable = tcp_unreachable,
};
TABLE_ENTRY(ipv4_protocols, tcp_protocol);
