/* Segments with any header, whose data is right for its place: so must be all that is read. */
#include <ipxe/tcp.h>

#include "net/tcp_peer.h"
#include "net_fuzz.h"

#define HEADER_AT 20 /* in an IP packet */

static uint8_t packet[FAKE_MAX_PACKET];

/* The first piece is the options of the SYN. */
static void answer_syn(struct fake_net *net, const struct wire_packet *syn)
{
	uint8_t *tcp = packet + HEADER_AT;
	struct span options;
	size_t len;

	net->on_packet = NULL;
	if (!net_fuzz_next(&options))
		return;
	tcp_peer.node_port = syn->from_port;
	tcp_peer.node_isn = load_be32(syn->payload.data + 4);
	tcp_peer_packet(packet, WIRE_SYN | WIRE_ACK, 0, 0);
	len = 20 + MIN(options.len, 40) / 4 * 4;
	memcpy(tcp + 20, options.data, len - 20);
	tcp[12] = len << 2;
	wire_seal(tcp, len, 16, HEAD_IP, NODE_IP, 6);
	fake_send_ip(net, HEAD_IP, NODE_IP, 6, span_of(tcp, len));
}

struct step {
	uint8_t flags, action;
	int8_t ack_offset;
	uint8_t len, len_shift, position_shift;
	int16_t position; /* from what has been read */
	be16 window;
};

enum {
	ACTION_READ = 1,
	ACTION_SEND = 2,
	ACTION_DAMAGE = 4,
	ACTION_CLOSE = 0xff,
};

static void inject(struct fake_net *net, const struct step *step, uint64_t read)
{
	uint64_t position = read + (int64_t)step->position * (1 << step->position_shift % 9);
	size_t len = step->len << step->len_shift % 5;
	uint8_t *tcp = packet + HEADER_AT;
	struct span whole =
		tcp_peer_packet(packet, (step->flags & ~WIRE_SYN) ^ WIRE_ACK, position, len);

	tcp[13] |= step->flags & WIRE_SYN;
	store_be32(tcp + 8, load_be32(tcp + 8) + step->ack_offset);
	store_le16(tcp + 14, step->window);
	wire_seal(tcp, 20 + len, 16, HEAD_IP, NODE_IP, 6);
	if (step->action & ACTION_DAMAGE)
		packet[whole.len - 1] ^= 1;
	fake_inject(net, ETHERTYPE_IPV4, whole);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct fake_net *net = net_fuzz_begin(data, size, NULL);
	struct tcp *tcp = NULL;
	struct span piece;
	struct step step;
	uint64_t read = 0;

	tcp_peer_start(net);
	net->on_packet = answer_syn;
	tcp_connect(&tcp, HEAD_IP, TCP_PEER_PORT, deadline_in_ms(10));
	while (net_fuzz_next(&piece)) {
		while (span_take_bytes(&piece, &step, sizeof(step))) {
			uint8_t buffer[300];
			size_t len;

			inject(net, &step, read);
			if (step.action == ACTION_CLOSE) {
				tcp_close(tcp);
				tcp = NULL;
			}
			if (tcp && step.action & ACTION_SEND)
				tcp_send(tcp, span_of(packet, step.len), 0);
			if (tcp && step.action & ACTION_READ &&
			    !tcp_receive(tcp, buffer, sizeof(buffer), &len, 0)) {
				ASSERT(pattern_matches(buffer, read, len));
				read += len;
			}
		}
	}
	tcp_close(tcp);
	tcp_peer_stop();
	return net_fuzz_end(net);
}
