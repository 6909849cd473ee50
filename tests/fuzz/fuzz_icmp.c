/* ICMP messages, as the answers to a ping. */
#include "net_fuzz.h"

static void answer(struct fake_net *net, const struct wire_packet *request)
{
	uint8_t icmp[FUZZ_MAX_PIECE] = {}, packet[20 + FUZZ_MAX_PIECE];
	struct span piece;

	while (net_fuzz_next(&piece)) {
		memcpy(icmp, piece.data, piece.len);
		/* Where a reply, and where an error, would repeat the request's identifier. */
		memcpy(icmp + (icmp[0] ? 8 + 20 + 4 : 4), request->payload.data + 4, 4);
		wire_seal(icmp, piece.len, 2, 0, 0, 1);
		fake_inject(net, ETHERTYPE_IPV4,
			    wire_ip(packet, HEAD_IP, NODE_IP, 1, 1, 0, span_of(icmp, piece.len)));
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct fake_net *net = net_fuzz_begin(data, size, answer);
	uint64_t round_trip_us;

	ping(HEAD_IP, 1, 2, deadline_in_ms(1000), &round_trip_us);
	return net_fuzz_end(net);
}
