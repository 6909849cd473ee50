/* IPv4 headers, fragments and UDP. */
#include <ipxe/udp.h>

#include "net_fuzz.h"

enum {
	MEND_ADDRESSES = 1,
	MEND_LENGTHS = 2,
	TAKE_DATAGRAMS = 4,
};

static void mend(uint8_t *packet, size_t len, uint8_t how)
{
	size_t header_len;

	if (how & MEND_LENGTHS) {
		packet[0] = 0x45;
		packet[9] = 17;
		store_be16(packet + 2, len);
		store_be16(packet + 24, len - 20);
		store_be16(packet + 26, 0);
	}
	if (how & MEND_ADDRESSES) {
		store_be32(packet + 12, HEAD_IP);
		store_be32(packet + 16, NODE_IP);
	}
	header_len = (packet[0] & 0xf) * 4UL;
	wire_seal(packet, header_len, 10, 0, 0, 1);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct fake_net *net = net_fuzz_begin(data, size, NULL);
	struct udp_socket socket = { .port = 9, .any_port = size % 2, .queue_bytes = 1500 };
	struct udp_datagram datagram;
	struct span piece;
	int rc = udp_open(&socket);

	ASSERT(!rc);
	while (net_fuzz_next(&piece)) {
		uint8_t packet[FUZZ_MAX_PIECE] = {}, how;

		if (!span_take_u8(&piece, &how))
			continue;
		memcpy(packet, piece.data, piece.len);
		mend(packet, piece.len, how);
		fake_inject(net, ETHERTYPE_IPV4, span_of(packet, piece.len));
		if (how & TAKE_DATAGRAMS && udp_take(&socket, &datagram))
			ASSERT(datagram.bytes.data >= socket.queue &&
			       datagram.bytes.data + datagram.bytes.len <=
				       socket.queue + socket.queue_bytes);
	}
	udp_close(&socket);
	return net_fuzz_end(net);
}
