/* The answers of DHCP and ProxyDHCP servers, and the settings that come of them. */
#include <ipxe/dhcp.h>
#include <ipxe/memory.h>

#include "net_fuzz.h"

/* The first byte of a piece. The rest of it is options. */
enum {
	MESSAGE_TYPE = 0x07,
	WITH_ADDRESS = 0x08,
	FILL_FILE = 0x10,
	MARK_AS_PXE = 0x20,
	ANOTHER_FOLLOWS = 0x40,
	CUT_SHORT = 0x80,
};

static void answer(struct fake_net *net, const struct wire_packet *request)
{
	static const uint8_t mark[] = "\x3c\x09PXEClient";
	uint8_t how = ANOTHER_FOLLOWS;
	struct span piece;

	while (request->protocol == 17 && how & ANOTHER_FOLLOWS && net_fuzz_next(&piece) &&
	       span_take_u8(&piece, &how)) {
		uint8_t reply[300 + FUZZ_MAX_PIECE] = {}, *at = reply + 240;

		memcpy(reply, request->udp_body.data, 240);
		reply[0] = 2;
		store_be32(reply + 16, how & WITH_ADDRESS ? NODE_IP : 0);
		if (how & FILL_FILE)
			memcpy(reply + 108, piece.data, MIN(piece.len, 128));
		if (how & MESSAGE_TYPE)
			at = mempcpy(at, (uint8_t[]){ 53, 1, how & MESSAGE_TYPE }, 3);
		if (how & MARK_AS_PXE)
			at = mempcpy(at, mark, sizeof(mark) - 1);
		at = mempcpy(at, piece.data, piece.len);
		fake_send_udp(net, HEAD_IP, request->to_port, IPV4_BROADCAST, 68,
			      span_of(reply, how & CUT_SHORT ? piece.len : (size_t)(at - reply)));
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct fake_net *net = net_fuzz_begin(data, size, answer);
	struct dhcp_boot boot;
	char *text;

	if (!dhcp_run(&net->device, deadline_in_ms(600))) {
		dhcp_boot_target(&net->device, &boot);
		if (!settings_expand("${filename}${next-server}${hostname}${dns}${mtu}${43.9:hex}",
				     &text))
			mem_free(text);
	}
	return net_fuzz_end(net);
}
