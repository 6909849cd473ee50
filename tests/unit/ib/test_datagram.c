/* IPoIB datagrams, and the paths that they take. */
#include <ipxe/memory.h>

#include "ib/far_end.h"

static uint8_t bytes[4096] = { 0x88, 0xb5 };

static uint64_t drops(enum netdev_drop reason)
{
	return far.device->counters.drops[reason];
}

static void broadcast_goes_to_the_group_and_is_not_heard_again(void **state)
{
	(void)state;
	far_link_up();
	assert_int_equal(node_send(&far.device->broadcast, 9), 0);
	rig_run_ms(20);

	const struct far_packet *sent = far_sent(FAR_DATAGRAM, 0);
	assert_int_equal(sent->header.dlid, GROUP_LID);
	assert_int_equal(sent->header.dest_qpn, 0xffffff);
	assert_true(sent->header.has_grh);
	assert_memory_equal(sent->header.grh.dgid, far.device->broadcast.bytes + 4, 16);
	assert_memory_equal(sent->header.grh.sgid, far.device->address.bytes + 4, 16);
	assert_int_equal(sent->header.payload_len, 9);
	assert_memory_equal(sent->payload, "\x88\xb5\0\0\tbody", 9);
	assert_int_equal(far.count[FAR_PATH], 0);
	assert_int_equal(far.delivered, 0);
}

static void broadcast_arrives_with_its_sender(void **state)
{
	(void)state;
	far_link_up();

	struct lab_packet packet = far_datagram(bytes, 100);
	packet.dlid = GROUP_LID;
	packet.dest_qpn = LAB_QPN_MULTICAST;
	packet.has_grh = true;
	memcpy(packet.grh.dgid, far.device->broadcast.bytes + 4, 16);
	memcpy(packet.grh.sgid, head_address.bytes + 4, 16);
	far_send(&packet);
	rig_run_ms(5);
	assert_int_equal(far.delivered, 1);
	assert_true(far.last_delivered.multicast);
	assert_int_equal(far.last_delivered.bytes.len, 96);
	assert_memory_equal(far.last_delivered.from, &head_address, sizeof(head_address));
}

static void largest_mtu_of_the_port_works_both_ways(void **state)
{
	(void)state;
	far.group_mtu = lab_hca_get_config(far.hca)->max_mtu;
	far_link_up();

	size_t len = lab_mtu_bytes(far.group_mtu);
	struct lab_packet packet = far_datagram(bytes, len);
	struct span none = { 0 };
	assert_int_equal(far.device->mtu, len - 4);
	bytes[len - 1] = 0x5a;
	far_send(&packet);
	assert_int_equal(netdev_transmit(far.device, &head_address, TEST_ETHERTYPE, none,
					 span_of(bytes + 4, len - 4)),
			 0);
	rig_run_ms(20);
	assert_int_equal(far.last_delivered.bytes.len, len - 4);
	assert_memory_equal(far.last_delivered.bytes.data, bytes + 4, len - 4);
	assert_memory_equal(far_sent(FAR_DATAGRAM, 0)->payload, bytes, len);
	assert_int_equal(netdev_transmit(far.device, &head_address, TEST_ETHERTYPE, none,
					 span_of(bytes, len - 3)),
			 -EMSGSIZE);
}

static void packets_wait_for_their_path_in_order(void **state)
{
	(void)state;
	far_link_up();
	far.ignore = 2;
	head_address.bytes[0] = 0x80; /* flags are no part of the QPN */
	for (uint8_t mark = 0; mark < 18; mark++)
		assert_int_equal(node_send(&head_address, mark), 0);
	rig_run_ms(100);
	assert_int_equal(far.count[FAR_DATAGRAM], 0);
	rig_run_ms(1000);
	assert_int_equal(far.count[FAR_PATH], 3);
	assert_int_equal(far.count[FAR_DATAGRAM], 16);
	assert_int_equal(drops(DROP_NO_PATH), 2);
	for (int i = 0; i < 16; i++) {
		const struct far_packet *sent = far_sent(FAR_DATAGRAM, i);

		assert_int_equal(sent->payload[4], i + 2);
		assert_int_equal(sent->header.dest_qpn, HEAD_QPN);
		assert_int_equal(sent->header.sl, 3);
		assert_false(sent->header.has_grh);
	}
}

static void unknown_port_costs_few_queries(void **state)
{
	struct link_address nobody = head_address;

	(void)state;
	far_link_up();
	nobody.bytes[13]++;
	for (int i = 0; i < 30; i++) {
		node_send(&nobody, 0);
		rig_run_ms(50);
	}
	assert_int_equal(far.count[FAR_PATH], 2);
	assert_int_equal(drops(DROP_NO_PATH), 30);
}

static void unanswered_lookup_ends(void **state)
{
	(void)state;
	far_link_up();
	far.ignore = 1000;
	node_send(&head_address, 0);
	rig_run_ms(30000);
	assert_int_equal(far.count[FAR_PATH], 6);
	assert_int_equal(drops(DROP_NO_PATH), 1);
	assert_int_equal(far.port->mads.unanswered, 1);
}

static void path_is_looked_up_again_only_when_the_peer_falls_silent(void **state)
{
	(void)state;
	far_link_up();

	struct lab_packet packet = far_datagram(bytes, 8);
	for (int i = 0; i < 30; i++) {
		if (i == 20) {
			assert_int_equal(far.count[FAR_PATH], 1);
			far.head_lid = 50;
		}
		node_send(&head_address, 0);
		rig_run_ms(250);
		if (i < 20)
			far_send(&packet);
		rig_run_ms(250);
	}
	assert_int_equal(far.count[FAR_PATH], 2);
	assert_int_equal(far_sent(FAR_DATAGRAM, -1)->header.dlid, 50);

	for (int i = 0; i < 60; i++) {
		node_send(&head_address, 0);
		rig_run_ms(500);
	}
	assert_int_equal(far.count[FAR_PATH], 4); /* after 6 and 12 s more */
}

static void more_peers_than_entries_all_get_their_packets(void **state)
{
	struct link_address to = head_address;

	(void)state;
	far_link_up();
	for (uint8_t i = 0; i < 40; i++, to.bytes[19]++) {
		node_send(&to, i);
		rig_run_ms(10);
		assert_int_equal(far_sent(FAR_DATAGRAM, i)->header.dlid, HEAD_LID + i * 0x10);
	}
}

static void ring_takes_whole_bursts_with_no_allocation(void **state)
{
	(void)state;
	far_link_up();

	struct lab_packet packet = far_datagram(bytes, 2048);
	assert_true(far.device->rx_slots >= 512);
	host_fail_allocation(0);
	for (int burst = 0; burst < 3; burst++) {
		for (uint32_t i = 0; i < far.device->rx_slots; i++)
			far_send(&packet);
		node_send(&head_address, 0);
		rig_run_ms(20);
	}
	assert_false(host_allocation_may_succeed()); /* the failure was still in store */
	host_fail_allocation(-1);
	assert_int_equal(far.delivered, 3 * far.device->rx_slots);
	assert_int_equal(far.count[FAR_DATAGRAM], 3);
}

static bool echo(struct netdev *device, const struct netdev_packet *packet)
{
	(void)device;
	(void)packet;
	return !node_send(&head_address, 0);
}

static void answers_to_a_batch_share_a_doorbell(void **state)
{
	(void)state;
	far_link_up();
	node_send(&head_address, 0);
	rig_run_ms(20);

	struct lab_packet packet = far_datagram(bytes, 8);
	uint64_t writes = lab_hca_stats(far.hca)->register_writes;
	far.device->divert = echo;
	for (int i = 0; i < 64; i++)
		far_send(&packet);
	rig_run_ms(20);
	assert_int_equal(far.count[FAR_DATAGRAM], 65);
	assert_in_range(lab_hca_stats(far.hca)->register_writes - writes, 2, 4);
}

static void a_run_ends_once_the_readers_room_is_full(void **state)
{
	(void)state;
	far_link_up();

	struct lab_packet packet = far_datagram(bytes, 8);
	for (int i = 0; i < 20; i++)
		far_send(&packet);
	far.device->reader_room = 3 * far.device->mtu - 1;
	pollers_run();
	far.device->reader_room = 0;
	assert_int_equal(far.delivered, 3);
	pollers_run();
	assert_int_equal(far.delivered, 20);
}

static void full_send_queue_is_reported(void **state)
{
	unsigned int sent = 0;

	(void)state;
	far_link_up();
	while (!node_send(&far.device->broadcast, 0))
		sent++;
	assert_int_equal(drops(DROP_TX_FULL), 1);
	rig_run_ms(20);
	assert_int_equal(far.count[FAR_DATAGRAM], sent);
	assert_int_equal(node_send(&far.device->broadcast, 0), 0);
}

static void wrong_keys_and_runts_change_nothing(void **state)
{
	(void)state;
	far_set_pkeys((uint16_t[]){ 0xffff, 0x8002 }, 2);
	far_link_up();

	struct lab_packet good = far_datagram(bytes, 8);
	for (int i = 0; i < 4; i++) {
		/* The second is the port's partition, but not the link's. */
		static const uint16_t pkeys[] = { 0xffff, 0x8002, 0x8009, 0xffff };
		struct lab_packet bad = good;

		bad.qkey += i == 0;
		bad.pkey = pkeys[i];
		bad.payload_len = i == 3 ? 3 : 8;
		far_send(&bad);
	}
	rig_run_ms(20);
	assert_int_equal(far.delivered, 0);
	assert_int_equal(drops(DROP_MALFORMED), 1);
	far_send(&good);
	rig_run_ms(6000);
	assert_int_equal(far.delivered, 1);
	assert_int_equal(far.port->attr.bad_qkeys, 1);
	assert_int_equal(far.count[FAR_JOIN], 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		FAR_TEST(broadcast_goes_to_the_group_and_is_not_heard_again),
		FAR_TEST(broadcast_arrives_with_its_sender),
		FAR_TEST(largest_mtu_of_the_port_works_both_ways),
		FAR_TEST(packets_wait_for_their_path_in_order),
		FAR_TEST(unknown_port_costs_few_queries),
		FAR_TEST(unanswered_lookup_ends),
		FAR_TEST(path_is_looked_up_again_only_when_the_peer_falls_silent),
		FAR_TEST(more_peers_than_entries_all_get_their_packets),
		FAR_TEST(ring_takes_whole_bursts_with_no_allocation),
		FAR_TEST(answers_to_a_batch_share_a_doorbell),
		FAR_TEST(a_run_ends_once_the_readers_room_is_full),
		FAR_TEST(full_send_queue_is_reported),
		FAR_TEST(wrong_keys_and_runts_change_nothing),
	};

	return far_run_on_each_card(tests, ARRAY_SIZE(tests));
}
