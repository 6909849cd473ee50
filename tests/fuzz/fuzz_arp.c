/* ARP packets, while datagrams wait for a neighbour. */
#include <ipxe/udp.h>

#include "net_fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct fake_net *net = net_fuzz_begin(data, size, NULL);
	struct udp_socket socket = {};
	struct span piece;
	int rc = udp_open(&socket);

	ASSERT(!rc);
	while (net_fuzz_next(&piece)) {
		uint8_t packet[FUZZ_MAX_PIECE];

		udp_send(&socket, ABSENT_IP, 9, piece);
		fake_inject(net, ETHERTYPE_ARP, piece);
		/* Again as changes to a right packet, which reach further. */
		wire_arp(packet, 1, ABSENT_IP, 1, NODE_IP);
		for (size_t i = 0; i < MIN(piece.len, 56); i++)
			packet[55 - i] ^= piece.data[i];
		fake_inject(net, ETHERTYPE_ARP, span_of(packet, 56));
	}
	udp_close(&socket);
	return net_fuzz_end(net);
}
