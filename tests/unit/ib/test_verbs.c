/* The verbs layer over an adapter unlike Mellanox's: no PCI, no QP0, and no firmware for MADs. */
#include <stdlib.h>

#include <ipxe/ipoib.h>
#include <ipxe/memory.h>

#include "platform/host/host.h"
#include "ib/fake_card.h"
#include "unit.h"
#include "wire/packet.h"

static int start(unsigned int failing_call)
{
	fake_card_init();
	card.failing_call = failing_call;
	return ib_register(&card.device);
}

static void assert_nothing_is_left(void)
{
	assert_int_equal(card.objects, 0);
	assert_int_equal(card.open_ports, 0);
	assert_int_equal(dma_bytes_in_use(), 0);
	assert_int_equal(mem_bytes_in_use(), 0);
	assert_true(list_is_empty(&ib_devices) && list_is_empty(&netdevs));
}

static int setup(void **state)
{
	(void)state;
	return start(0);
}

static int teardown(void **state)
{
	(void)state;
	ib_unregister(&card.device);
	assert_nothing_is_left();
	return 0;
}

static struct ib_qp *new_qp(enum ib_qp_type type)
{
	struct ib_qp *qp = NULL;

	if (ib_create_qp(card.device.ports, type, 4, 512, &qp))
		abort();
	return qp;
}

static void failed_registration_leaves_nothing_behind(void **state)
{
	unsigned int n;
	int rc;

	(void)state;
	for (n = 1; (rc = start(n)); n++) {
		assert_string_equal(error_text(rc), "The card refused.");
		assert_nothing_is_left();
	}
	assert_true(n > 6);
	teardown(NULL);
	for (n = 0; host_fail_allocation(n), start(0); n++)
		assert_nothing_is_left();
	host_fail_allocation(-1);
	assert_true(n > 4);
	teardown(NULL);
}

static void state_machine_wants_exactly_the_right_attributes(void **state)
{
	static const unsigned int required[] = {
		[IB_QP_INIT] = IB_QP_PORT | IB_QP_PKEY_INDEX | IB_QP_ACCESS,
		[IB_QP_RTR] = IB_QP_ADDRESS | IB_QP_PATH_MTU | IB_QP_REMOTE_QPN |
			      IB_QP_RECEIVE_PSN | IB_QP_RESPONDER_DEPTH | IB_QP_MIN_RNR_TIMER,
		[IB_QP_RTS] = IB_QP_SEND_PSN | IB_QP_ACK_TIMEOUT | IB_QP_RETRIES |
			      IB_QP_RNR_RETRIES | IB_QP_REQUESTER_DEPTH,
	};
	struct ib_qp *qp = new_qp(IB_QP_RC);

	(void)state;
	for (int to = IB_QP_INIT; to <= IB_QP_RTS; to++) {
		struct ib_qp_attr attr = { .state = to, .path_mtu = IB_MTU_1024, .remote_qpn = to };
		unsigned int mask = IB_QP_STATE | required[to], calls = card.calls;

		for (unsigned int bit = 1; bit <= IB_QP_REQUESTER_DEPTH; bit <<= 1)
			if (mask & bit)
				assert_int_equal(ib_modify_qp(qp, &attr, mask & ~bit), -EINVAL);
		assert_int_equal(ib_modify_qp(qp, &attr, mask | IB_QP_QKEY), -EINVAL);
		attr.state++;
		assert_int_equal(ib_modify_qp(qp, &attr, mask), -EINVAL);
		attr.state--;
		assert_int_equal(card.calls, calls);
		assert_int_equal(ib_modify_qp(qp, &attr, mask), 0);
		assert_int_equal(card.mask, mask);
	}
	assert_int_equal(card.modified.remote_qpn, IB_QP_RTR); /* from the step that named it */
	assert_int_equal(ib_modify_qp(qp, &(struct ib_qp_attr){ .access = 2 }, IB_QP_ACCESS),
			 -EINVAL);
	assert_int_equal(
		ib_modify_qp(qp, &(struct ib_qp_attr){ .state = IB_QP_ERROR }, IB_QP_STATE), 0);
	assert_int_equal(ib_post_send(qp, &(struct ib_send){ 0 }), -ENETDOWN);
	ib_destroy_qp(qp);
}

static void queues_keep_to_the_limits_and_ring_once(void **state)
{
	struct ib_qp *qp = new_qp(IB_QP_UD);
	struct ib_send send = { 0 };
	struct ib_completion done;

	(void)state;
	assert_int_equal(qp->receive.depth, 64);
	assert_int_equal(ib_post_receive(qp, 0, 0), -ENETDOWN);
	assert_int_equal(ib_start_datagram_qp(qp, 4, 1), -EINVAL); /* past the P_Key table */
	assert_int_equal(ib_start_datagram_qp(qp, 3, 1), 0);
	card.rings = 0;
	for (int i = 0; i < 4; i++)
		assert_int_equal(ib_post_send(qp, &send), 0);
	assert_int_equal(ib_post_send(qp, &send), -ENOBUFS);
	ib_ring(qp);
	ib_ring(qp);
	assert_int_equal(card.rings, 1);
	for (unsigned int slot = 0; slot < 4; slot++) {
		assert_int_equal(ib_poll(qp, &done, 1), 1);
		assert_int_equal(done.slot, slot);
	}
	assert_int_equal(ib_queue_room(&qp->send), 4);
	ib_destroy_qp(qp);
}

static void port_event_starts_the_join(void **state)
{
	(void)state;
	assert_int_equal(netdev_open(ipoib_netdev(card.device.ports)), 0);
	task_sleep_ms(10);
	card.attr.state = IB_PORT_ACTIVE;
	card.attr.sm_lid = 9;
	ib_port_changed(card.device.ports);
	task_sleep_ms(2);
	assert_int_equal(card.sent.remote_qpn, 1);

	const uint8_t *mad = host_ram_for_device(card.sent.bus, IB_MAD_BYTES);
	assert_memory_equal(mad + 56, "\xff\x12\x40\x1b\x80\x01", 6);
}

static void receive_mad(enum ib_qp_type type, uint16_t slid, const uint8_t *mad)
{
	uint8_t bytes[IB_GRH_BYTES + IB_MAD_BYTES] = { 0 };

	memcpy(bytes + IB_GRH_BYTES, mad, IB_MAD_BYTES);
	fake_card_receive(card.newest[type], (struct ib_completion){ .slid = slid },
			  span_of(bytes, sizeof(bytes)));
}

static void grant_join(void)
{
	uint8_t mad[IB_MAD_BYTES];

	memcpy(mad, host_ram_for_device(card.sent.bus, sizeof(mad)), sizeof(mad));
	mad[3] = 0x81;
	memcpy(mad + 56 + 36, (uint8_t[]){ 0xc0, 0, IB_MTU_2048 }, 3);
	receive_mad(IB_QP_GSI, 9, mad);
}

static void failed_datagram_qp_is_replaced(void **state)
{
	struct netdev *device = ipoib_netdev(card.device.ports);

	port_event_starts_the_join(state);
	grant_join();
	assert_true(device->link_up);
	fake_card_receive(card.newest[IB_QP_UD],
			  (struct ib_completion){ .status = IB_STATUS_LOCAL }, span_of(NULL, 0));
	assert_false(device->link_up);
	assert_int_equal(device->counters.drops[DROP_RX_ERROR], 1);
	task_sleep_ms(50);
	assert_int_equal(card.device.ports[0].mads.sent, 2);
	grant_join();
	assert_true(device->link_up);
	assert_int_equal(card.newest[IB_QP_UD]->attr.state, IB_QP_RTS);
}

static void answer_in_partition(uint16_t pkey_index)
{
	uint8_t bytes[IB_GRH_BYTES + IB_MAD_BYTES] = { [IB_GRH_BYTES] = 1, 4, 1, 1 };

	fake_card_receive(card.newest[IB_QP_GSI],
			  (struct ib_completion){ .slid = 5, .pkey_index = pkey_index },
			  span_of(bytes, sizeof(bytes)));
}

static void qp1_that_knows_one_pkey_gets_a_sender_for_each_other(void **state)
{
	struct ib_port *port = card.device.ports;

	(void)state;
	fake_card_init();
	card.device.limits.flags = IB_NEEDS_GSI_SENDERS;
	card.device.limits.pkeys = 8;
	assert_int_equal(ib_register(&card.device), 0);
	answer_in_partition(0);
	assert_int_equal(card.newest[IB_QP_GSI]->send.rung, 1);
	assert_null(card.newest[IB_QP_GSI_SENDER]);
	for (unsigned int index = 1; index < 8; index++) { /* more than there are senders */
		answer_in_partition(index);
		answer_in_partition(index);
		assert_int_equal(card.newest[IB_QP_GSI_SENDER]->attr.pkey_index, index);
		assert_int_equal(card.newest[IB_QP_GSI_SENDER]->attr.qkey, IB_QKEY_GSI);
		assert_int_equal(card.newest[IB_QP_GSI_SENDER]->send.rung, 2);
	}
	port->pkeys[7] = 0x8002;
	answer_in_partition(7);
	assert_int_equal(card.newest[IB_QP_GSI_SENDER]->pkey, 0x8002);

	card.failing_call = card.calls + 3;
	answer_in_partition(1);
	answer_in_partition(8); /* beyond the table */
	assert_int_equal(port->mads.dropped, 2);
	answer_in_partition(1);
	assert_int_equal(card.newest[IB_QP_GSI_SENDER]->attr.pkey_index, 1);
	assert_int_equal(card.newest[IB_QP_GSI]->send.rung, 1);
}

/* For a port that must send a GRH with everything. */
static void the_administrator_is_named_by_its_well_known_gid(void **state)
{
	memcpy(card.attr.gid.bytes, "prefix00our GUID", 16);
	port_event_starts_the_join(state);
	assert_memory_equal(&card.sent_to.dgid, "prefix00\x02\0\0\0\0\0\0\x02", 16);
	assert_false(card.sent_to.has_grh);
}

static void only_the_cards_own_traps_are_forwarded(void **state)
{
	static const uint8_t trap[IB_MAD_BYTES] = { 1, 1, 1, 5, [17] = 2, [69] = 144 };

	(void)state;
	fake_card_init();
	card.device.limits.flags = IB_CAN_QP0;
	card.attr.sm_lid = 9;
	assert_int_equal(ib_register(&card.device), 0);
	receive_mad(IB_QP_SMI, 5, trap);
	assert_int_equal(card.device.ports[0].mads.sent, 0);
	receive_mad(IB_QP_SMI, 0, trap);
	assert_int_equal(card.newest[IB_QP_SMI]->send.rung, 1);
	assert_int_equal(card.sent_to.dlid, 9);
	assert_memory_equal(host_ram_for_device(card.sent.bus, sizeof(trap)), trap, sizeof(trap));
}

static void port_that_becomes_usable_gets_its_names(void **state)
{
	struct netdev *device = ipoib_netdev(&card.device.ports[1]);

	(void)state;
	memcpy(card.attr.gid.bytes + 8, "ABCdeFGH", 8);
	assert_int_equal(ib_port_became_usable(&card.device.ports[1]), 0);
	assert_memory_equal(device->hwaddr, "ABCdeFGH", 8);
	assert_memory_equal(device->mac, "ABCFGH", 6);
	assert_int_equal(netdev_open(device), 0);
}

static void ethernet_port_says_so(void **state)
{
	(void)state;
	assert_int_equal(card.open_ports, 1);
	assert_non_null(strstr(error_text(netdev_open(ipoib_netdev(&card.device.ports[1]))),
			       "net1: the port is set to Ethernet."));
}

static void halted_card_is_left_alone(void **state)
{
	(void)state;
	card.attr.state = IB_PORT_ACTIVE;
	card.attr.sm_lid = 9;
	assert_int_equal(netdev_open(ipoib_netdev(card.device.ports)), 0);
	task_sleep_ms(1000);
	ib_halt(&card.device);
	card.calls = card.rings = 0;
	task_sleep_ms(20000);
	assert_int_equal(card.calls + card.rings, 0);
}

static void software_headers_decode_as_built(void **state)
{
	struct ib_address to = { .dlid = 5,
				 .sl = 9,
				 .source_path_bits = 1,
				 .has_grh = true,
				 .traffic_class = 0xab,
				 .flow_label = 0xcdef1,
				 .hop_limit = 7,
				 .dgid = { { 0xfe, [15] = 3 } } };
	struct ib_qp qp = {
		.port = card.device.ports, .type = IB_QP_GSI, .qpn = 1, .attr.qkey = IB_QKEY_GSI
	};
	struct ib_send send = { .len = 254,
				.address = &to,
				.remote_qpn = 0x123456,
				.remote_qkey = 0x80000000,
				.pkey_index = 3 };
	uint8_t bytes[LAB_PACKET_MAX] = { 0 };
	struct lab_packet packet;

	(void)state;
	card.device.ports[0].attr.lid = 0x20;
	assert_int_equal(ib_build_ud_header(&qp, &send, bytes), IB_UD_HEADER_MAX);
	assert_true(lab_packet_parse(&packet, bytes, IB_UD_HEADER_MAX + 256 + 6));
	assert_true(packet.vl == 0 && packet.sl == 9 && packet.dlid == 5 && packet.slid == 0x21);
	assert_true(packet.grh.traffic_class == 0xab && packet.grh.flow_label == 0xcdef1);
	assert_memory_equal(packet.grh.dgid, &to.dgid, 16);
	assert_true(packet.pkey == 0x8001 && packet.dest_qpn == 0x123456 && packet.src_qpn == 1);
	assert_int_equal(packet.qkey, IB_QKEY_GSI);
	assert_int_equal(packet.payload_len, 254);
}

static void rates_read_as_in_ibstat(void **state)
{
	struct ib_port_attr attr = { .state = IB_PORT_ACTIVE, .width = 1, .speed = 1 };

	(void)state;
	assert_string_equal(ib_rate_text(&attr).text, "2.5 Gb/s (1X SDR)");
	attr.width = 2;
	attr.speed = 4;
	assert_string_equal(ib_rate_text(&attr).text, "40 Gb/s (4X QDR)");
	attr.extended_speed = 1;
	assert_string_equal(ib_rate_text(&attr).text, "56 Gb/s (4X FDR)");
	attr.extended_speed = 0x10;
	assert_string_equal(ib_rate_text(&attr).text, "800 Gb/s (4X XDR)");
	attr.width = 0x80;
	assert_string_equal(ib_rate_text(&attr).text, "unknown");
	attr.state = IB_PORT_DOWN;
	assert_string_equal(ib_rate_text(&attr).text, "none");
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, setup, teardown)

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(failed_registration_leaves_nothing_behind),
		TEST(state_machine_wants_exactly_the_right_attributes),
		TEST(queues_keep_to_the_limits_and_ring_once),
		TEST(port_event_starts_the_join),
		TEST(failed_datagram_qp_is_replaced),
		cmocka_unit_test_teardown(only_the_cards_own_traps_are_forwarded, teardown),
		cmocka_unit_test_teardown(qp1_that_knows_one_pkey_gets_a_sender_for_each_other,
					  teardown),
		TEST(the_administrator_is_named_by_its_well_known_gid),
		TEST(port_that_becomes_usable_gets_its_names),
		TEST(ethernet_port_says_so),
		TEST(halted_card_is_left_alone),
		TEST(software_headers_decode_as_built),
		TEST(rates_read_as_in_ibstat),
	};

	host_clock_fake(NULL);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
