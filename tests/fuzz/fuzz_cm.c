/* The connection manager's messages, for connections in both directions. */
#include "ib_fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct netdev *device = ib_fuzz_begin();
	struct span input = span_of(data, size), piece;
	uint8_t choice, last[IB_MAD_BYTES];

	ib_fuzz_send_to_peer(device);
	ib_fuzz_answer_administrator(span_of(NULL, 0));
	while (ib_fuzz_next(&input, &choice, &piece)) {
		uint8_t mad[IB_MAD_BYTES] = { 1, 7, 2, 3, [17] = 0x10 + choice % 8 },
			*body = mad + 24;

		if (choice & 0x10)
			ib_fuzz_send_to_peer(device);
		/* A good request, which also bears the id of whatever we sent last. */
		ib_fuzz_last_sent(last);
		memcpy(body + 4, last + 24, 4);
		store_be64(body + 8, 1ULL << 60 | (load_be32(device->address.bytes) & 0xffffff));
		store_be32(body + 40, 65524);
		store_be16(body + 48, 0x8001);
		body[50] = IB_MTU_2048 << 4;
		store_be16(body + 52, FUZZ_PEER_LID);
		if (choice & 0x20)
			fake_card_receive(card.newest[IB_QP_RC],
					  (struct ib_completion){ .status = choice >> 7 }, piece);
		else
			ib_fuzz_receive_mad(IB_QP_GSI, mad, piece);
	}
	return ib_fuzz_end();
}
