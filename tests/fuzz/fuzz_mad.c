/* Management datagrams: requests to the agents, and the administrator's answers. */
#include "ib_fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const uint8_t smp[IB_MAD_BYTES] = { 1, 0x81, 1,		 2,	      0,   0,
						   1, 1,    [17] = 0x15, [34] = 0xff, 0xff };
	static const uint8_t counters[IB_MAD_BYTES] = { 1, 4, 1, 1, [17] = 0x12 };
	struct netdev *device = ib_fuzz_begin();
	struct span input = span_of(data, size), piece;
	uint8_t choice;

	while (ib_fuzz_next(&input, &choice, &piece)) {
		switch (choice % 6) {
		case 0:
			ib_fuzz_receive_mad(IB_QP_SMI, smp, piece);
			break;
		case 1:
			ib_fuzz_receive_mad(IB_QP_GSI, counters, piece);
			break;
		case 2:
			fake_card_receive(card.newest[choice >> 7], (struct ib_completion){ 0 },
					  piece);
			break;
		case 3:
			ib_fuzz_send_to_peer(device);
			break;
		case 4:
			card.attr.lid++;
			ib_port_changed(card.device.ports);
			pollers_run();
			break;
		default:
			ib_fuzz_answer_administrator(piece);
		}
	}
	return ib_fuzz_end();
}
