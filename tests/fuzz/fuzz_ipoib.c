/* IPoIB datagrams, and the Ethernet face's translations in both directions. */
#include <ipxe/ethface.h>

#include "ib_fuzz.h"

#define DHCP_BYTES 280

/* `changes` go at the end, where the options are. */
static size_t build_dhcp(uint8_t *ip, bool reply, struct span changes)
{
	size_t len = DHCP_BYTES - 12 + changes.len;

	memcpy(ip, (uint8_t[]){ 0x45, 0, len >> 8, len, [9] = 17 }, 10);
	store_le16(ip + 10, checksum_finish(checksum_add(0, span_of(ip, 20))));
	store_be32(ip + 20, 67 << 16 | 67);
	store_be16(ip + 24, len - 20);
	memcpy(ip + 28, (uint8_t[]){ 1 + reply, 1, 6 }, 3);
	store_be32(ip + 264, 0x63825363);
	memcpy(ip + 268, changes.data, changes.len);
	return len;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct netdev *device = ib_fuzz_begin();
	struct span input = span_of(data, size), piece, frame;
	struct ethface *face;
	uint8_t choice;

	ASSERT(!ethface_open(device, &face));
	while (ib_fuzz_next(&input, &choice, &piece)) {
		bool inward = choice & 1, arp = choice & 2, raw = choice & 4;
		size_t header_len = inward ? IB_GRH_BYTES + 4 : ETHERNET_HEADER_BYTES,
		       len = piece.len;
		uint8_t packet[1024] = { choice >> 7 }, *payload = packet + header_len;
		struct ib_completion from = { .slid = FUZZ_PEER_LID, .has_grh = choice & 8 };

		store_be16(payload - (inward ? 4 : 2), arp ? ETHERTYPE_ARP : ETHERTYPE_IPV4);
		if (choice & 0x10)
			len = build_dhcp(payload, inward, piece);
		else
			memcpy(payload, piece.data, len);
		if (arp && choice & 0x20)
			memcpy(payload + 2, (uint8_t[]){ 8, 0, inward ? 20 : 6, 4 }, 4);
		frame = raw ? piece : span_of(packet, header_len + len);
		if (inward)
			fake_card_receive(card.newest[IB_QP_UD], from, frame);
		else
			ethface_transmit(face, frame);
		if (choice & 0x40 && ethface_peek(face, &frame)) { /* back to its sender */
			ASSERT(frame.len >= 60 && frame.len <= ETHERNET_FRAME_MAX);
			memcpy(packet, frame.data, MIN(frame.len, sizeof(packet)));
			memcpy(packet, frame.data + 6, 6);
			ethface_pop(face);
			ethface_transmit(face, span_of(packet, MIN(frame.len, sizeof(packet))));
		}
	}
	ethface_close(face);
	return ib_fuzz_end();
}
