/* Whatever a TFTP server may send. A transfer that ends well has the size that was announced. */
#include <ipxe/tftp.h>

#include "net_fuzz.h"

static void answer(struct fake_net *net, const struct wire_packet *packet)
{
	struct span piece;

	/* A piece of odd length is followed at once by another, as in a window. */
	while (packet->protocol == 17 && net_fuzz_next(&piece)) {
		fake_send_udp(net, HEAD_IP, 3000 + (piece.len == 7), NODE_IP, packet->from_port,
			      piece);
		if (piece.len % 2 == 0)
			break;
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct tftp_request request = {
		.server = HEAD_IP, .path = "file", .block_size = 600, .stall_ms = 100
	};
	struct fake_net *net = net_fuzz_begin(data, size, answer);
	struct tftp *tftp = NULL;
	struct tftp_info info;
	struct span block;
	uint64_t total = 0;

	if (!tftp_open(&tftp, &request, &info)) {
		while (!tftp_read(tftp, &block)) {
			total += block.len;
			ASSERT(block.len <= info.block_size);
			ASSERT(!info.size_known || block.len == info.block_size ||
			       total == info.size);
		}
	}
	tftp_close(tftp);
	return net_fuzz_end(net);
}
