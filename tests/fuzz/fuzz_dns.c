/* DNS replies, and the search list that DHCP brings. */
#include <ipxe/dns.h>
#include <ipxe/net_settings.h>

#include "net_fuzz.h"

/* A piece is the response code, the count of answers, and what follows the question. */
static void answer(struct fake_net *net, const struct wire_packet *query)
{
	uint8_t reply[300 + FUZZ_MAX_PIECE];
	size_t len = query->udp_body.len;
	struct span piece;

	if (query->protocol != 17 || !net_fuzz_next(&piece))
		return;
	memcpy(reply, query->udp_body.data, len);
	reply[2] |= 0x80;
	span_take_u8(&piece, &reply[3]);
	span_take_u8(&piece, &reply[7]);
	if (reply[3] & 0x80)
		len = 2; /* all but the id comes from the input */
	memcpy(reply + len, piece.data, piece.len);
	fake_send_udp(net, HEAD_IP, 53, NODE_IP, query->from_port, span_of(reply, len + piece.len));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct fake_net *net = net_fuzz_begin(data, size, answer);
	struct span search_list;
	ipv4_t address;

	settings_set("net0/dns", "192.0.2.1");
	if (net_fuzz_next(&search_list))
		setting_store(&net->device.scope, &dnssl_setting, search_list);
	dns_resolve("boot", &address, deadline_in_ms(100));
	return net_fuzz_end(net);
}
