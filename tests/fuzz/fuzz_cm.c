/* The connection manager's messages, for connections in both directions. */
#include "net/link/ipoib/interface.h"
#include "ib_fuzz.h"

enum {
	ATTRIBUTE = 0x07, /* above that of a request */
	AFTER_SENDING = 0x10,
	AS_DATA = 0x20,
	TO_ACCEPTED = 0x40,
};

#define REPLY 3

static uint32_t connection_id(bool opened_by_us)
{
	const struct connection *connections = card.device.ports->ipoib->connections;

	for (size_t i = 0; i < IPOIB_CONNECTIONS; i++)
		if (connections[i].channel.qp && connections[i].cm.opened_by_us == opened_by_us)
			return connections[i].cm.id;
	return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct netdev *device = ib_fuzz_begin();
	struct span input = span_of(data, size), piece;
	uint8_t choice;

	ib_fuzz_send_to_peer(device);
	ib_fuzz_answer_administrator(span_of(NULL, 0));
	while (ib_fuzz_next(&input, &choice, &piece)) {
		uint8_t mad[IB_MAD_BYTES] = { 1, 7, 2, 3, [17] = 0x10 + (choice & ATTRIBUTE) },
			*body = mad + 24;

		if (choice & AFTER_SENDING)
			ib_fuzz_send_to_peer(device);
		/* A good request, which also bears the id of a connection. */
		store_be32(body + 4, connection_id(!(choice & TO_ACCEPTED)));
		store_be64(body + 8, 1ULL << 60 | (load_be32(device->address.bytes) & 0xffffff));
		store_be32(body + ((choice & ATTRIBUTE) == REPLY ? 40 : 144), 65524);
		store_be16(body + 48, 0x8001);
		body[50] = IB_MTU_2048 << 4;
		store_be16(body + 52, FUZZ_PEER_LID);
		if (choice & AS_DATA)
			fake_card_receive(card.newest[IB_QP_RC],
					  (struct ib_completion){ .status = choice >> 7 }, piece);
		else
			ib_fuzz_receive_mad(IB_QP_GSI, mad, piece);
	}
	return ib_fuzz_end();
}
