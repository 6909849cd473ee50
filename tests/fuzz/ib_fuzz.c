#include "ib_fuzz.h"

#include <ipxe/memory.h>

#include "platform/host/host.h"

const struct link_address fuzz_peer = { { 0x80, 0, 0, 0x48, 0xfe, 0x80, [19] = 1 } };

static int firmware_agrees(struct ib_port *port, void *mad, const struct ib_completion *from,
			   const void *grh)
{
	(void)port;
	(void)mad;
	(void)from;
	(void)grh;
	return 0;
}

void ib_fuzz_receive_mad(enum ib_qp_type type, const uint8_t *mad, struct span changes)
{
	uint8_t bytes[IB_GRH_BYTES + IB_MAD_BYTES] = { 0 }, at, bits;
	struct ib_completion from = { .slid = FUZZ_PEER_LID, .source_qpn = 1, .pkey_index = 3 };

	memcpy(bytes + IB_GRH_BYTES, mad, IB_MAD_BYTES);
	while (span_take_u8(&changes, &at) && span_take_u8(&changes, &bits))
		bytes[IB_GRH_BYTES + at] ^= bits;
	fake_card_receive(card.newest[type], from, span_of(bytes, sizeof(bytes)));
}

void ib_fuzz_last_sent(uint8_t mad[IB_MAD_BYTES])
{
	const void *sent = host_ram_for_device(card.sent.bus, IB_MAD_BYTES);

	memset(mad, 0, IB_MAD_BYTES);
	if (sent)
		memcpy(mad, sent, IB_MAD_BYTES);
}

void ib_fuzz_answer_administrator(struct span changes)
{
	uint8_t mad[IB_MAD_BYTES], *record = mad + 56;

	ib_fuzz_last_sent(mad);
	mad[3] = 0x81;
	store_be16(record + 40, FUZZ_PEER_LID);
	record[54] = IB_MTU_2048;
	if (mad[17] == 0x38) {
		store_be16(record + 36, 0xc000);
		record[38] = IB_MTU_2048;
	}
	ib_fuzz_receive_mad(IB_QP_GSI, mad, changes);
}

void ib_fuzz_send_to_peer(struct netdev *device)
{
	netdev_transmit(device, &fuzz_peer, ETHERTYPE_IPV4, span_of_string("head"),
			span_of(NULL, 0));
}

struct netdev *ib_fuzz_begin(void)
{
	static struct ib_device_ops ops;

	host_clock_fake(NULL);
	fake_card_init();
	ops = *card.device.ops;
	ops.process_mad = firmware_agrees;
	card.device.ops = &ops;
	card.device.limits.flags = IB_CAN_QP0 | IB_CAN_RC;
	card.device.limits.queue_depth = 4;
	card.attr.state = IB_PORT_ACTIVE;
	card.attr.sm_lid = 1;
	card.attr.lid = 7;
	ASSERT(!ib_register(&card.device));
	pollers_run();

	struct netdev *device = ipoib_netdev(card.device.ports);
	ASSERT(!settings_set("net0/connected-mode", "on") && !netdev_open(device));
	ib_fuzz_answer_administrator(span_of(NULL, 0));
	ASSERT(device->link_up);
	return device;
}

int ib_fuzz_end(void)
{
	ib_unregister(&card.device);
	ASSERT(!card.objects && !dma_bytes_in_use() && !mem_bytes_in_use());
	return 0;
}

bool ib_fuzz_next(struct span *input, uint8_t *choice, struct span *piece)
{
	uint8_t len;

	host_clock_advance(100000);
	return span_take_u8(input, choice) && span_take_u8(input, &len) &&
	       span_take(input, MIN(len, input->len), piece);
}
