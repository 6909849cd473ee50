/* Bringing the link up, saying why it is not, and keeping it through the fabric's faults. */
#include <ipxe/dhcp.h>

#include "ib/far_end.h"

static void assert_traffic_flows(void)
{
	static const uint8_t bytes[] = { 0x88, 0xb5, 0, 0, 'x' };
	struct lab_packet packet = far_datagram(bytes, sizeof(bytes));
	unsigned int delivered = far.delivered;

	assert_true(far.device->link_up);
	far_send(&packet);
	assert_int_equal(node_send(&head_address, 42), 0);
	rig_run_ms(20);
	assert_int_equal(far.delivered, delivered + 1);

	const struct far_packet *sent = far_sent(FAR_DATAGRAM, -1);
	assert_true(sent->at_us + 21000 > host_clock_peek());
	assert_int_equal(sent->payload[4], 42);
	assert_int_equal(sent->header.slid, far.node_lid);
	assert_int_equal(sent->header.dlid, far.head_lid);
	assert_int_equal(sent->header.qkey, far.group_qkey);
	assert_int_equal(sent->header.pkey, node_status().pkey);
}

static uint16_t joined_pkey(int n)
{
	return load_be16(far_sent(FAR_JOIN, n)->payload + 56 + 4);
}

static void give_address(void)
{
	ipv4_configure(far.device, &(struct ipv4_config){ .address = IPV4(192, 0, 2, 9) });
}

static void each_missing_piece_has_its_sentence(void **state)
{
	(void)state;
	assert_int_equal(netdev_open(far.device), 0);
	far_plug(false);
	assert_explained(LINK_NO_CABLE, "Check the cable");
	far_plug(true);
	assert_explained(IPOIB_NO_MANAGER, "no subnet manager");

	assert_int_equal(settings_set("net0/pkey", "0x8005"), 0);
	far_activate();
	assert_explained(IPOIB_NO_PARTITION, "not a member of partition 0x8005");
	assert_int_equal(far.count[FAR_JOIN], 0);

	far.ignore = 1000;
	far_set_pkeys((uint16_t[]){ 0xffff, 0x8005 }, 2);
	rig_run_ms(3000);
	assert_explained(IPOIB_JOINING, "no answer from the subnet administrator at LID 1");
	far.ignore = 0;
	rig_run_ms(6000);
	assert_explained(IPOIB_JOIN_REFUSED, "partition 0x8005 (status 0x0600)");

	far.groups[1] = 0x8005;
	assert_int_equal(netdev_wait_link(far.device, deadline_in_ms(6000)), 0);
	assert_int_equal(node_status().stage, LINK_UP);
	assert_traffic_flows();
}

static void join_and_leave_name_the_broadcast_group(void **state)
{
	static const uint8_t mgid[16] = { 0xff, 0x12,	     0x40, 0x1b, 0xff,
					  0xff, [12] = 0xff, 0xff, 0xff, 0xff };

	(void)state;
	far_link_up();
	netdev_close(far.device);
	rig_run_ms(10000);
	for (enum far_kind kind = FAR_JOIN; kind <= FAR_LEAVE; kind++) {
		const struct far_packet *sent = far_sent(kind, 0);

		assert_int_equal(far.count[kind], 1);
		assert_int_equal(sent->payload[2], 2);
		assert_int_equal(load_be64(sent->payload + 48), 0x10083);
		assert_memory_equal(sent->payload + 56, mgid, 16);
		assert_int_equal(load_be64(sent->payload + 56 + 16), 0xfe80ULL << 48);
		assert_int_equal(load_be64(sent->payload + 56 + 24),
				 lab_hca_get_config(far.hca)->guid);
		assert_int_equal(sent->payload[56 + 48], 1);
	}
	assert_int_equal(netdev_wait_link(far.device, deadline_in_ms(100)), 0);
	assert_traffic_flows();
}

static void lost_requests_are_repeated_ever_more_slowly(void **state)
{
	bool all_round = true;

	(void)state;
	far.ignore = 7;
	far_activate();
	assert_int_equal(netdev_wait_link(far.device, deadline_in_ms(30000)), 0);
	assert_int_equal(far.count[FAR_JOIN], 8);
	assert_int_equal(far.port->mads.resent, 7);
	for (int i = 0; i < 7; i++) {
		uint64_t gap_ms =
			(far_sent(FAR_JOIN, i + 1)->at_us - far_sent(FAR_JOIN, i)->at_us) / 1000;
		uint64_t usual_ms = 250U << MIN(i, 4);

		assert_in_range(gap_ms, usual_ms * 3 / 4 - 2, usual_ms * 5 / 4 + 2);
		all_round &= gap_ms + 2 >= usual_ms && gap_ms <= usual_ms + 2;
		assert_memory_equal(far_sent(FAR_JOIN, i)->payload, far_sent(FAR_JOIN, 7)->payload,
				    256);
	}
	assert_false(all_round);
}

static void busy_administrator_is_not_a_refusal(void **state)
{
	(void)state;
	far.status = 1;
	far_activate();
	assert_int_equal(netdev_wait_link(far.device, deadline_in_ms(10000)), -ETIMEDOUT);
	assert_int_equal(node_status().stage, IPOIB_JOINING);
	assert_in_range(far.count[FAR_JOIN], 5, 8);
	far.status = 0;
	assert_int_equal(netdev_wait_link(far.device, deadline_in_ms(6000)), 0);
}

static void group_with_an_impossible_mtu_is_refused(void **state)
{
	(void)state;
	far.group_mtu = 6;
	far_activate();
	assert_int_not_equal(netdev_wait_link(far.device, deadline_in_ms(100)), 0);
	assert_explained(IPOIB_JOIN_REFUSED, "an MTU that this port cannot use");
}

static void limited_member_finds_its_partition(void **state)
{
	(void)state;
	far.groups[1] = 0x8003;
	far_set_pkeys((uint16_t[]){ 0x7fff, 0, 0x0003 }, 3);
	far_link_up();
	assert_int_equal(joined_pkey(0), 0x8003);
	assert_int_equal(far_sent(FAR_JOIN, 0)->header.pkey, 0x7fff);
	assert_int_equal(node_status().pkey, 0x0003);
	assert_traffic_flows();
}

static void partitions_without_a_group_are_passed_over(void **state)
{
	(void)state;
	far.groups[0] = 0x8004;
	far_set_pkeys((uint16_t[]){ 0xffff, 0x0004, 0x8002, 0x8004 }, 4);
	far_link_up();
	assert_int_equal(far.count[FAR_JOIN], 3);
	assert_int_equal(joined_pkey(0), 0xffff);
	assert_int_equal(joined_pkey(1), 0x8002);
	assert_int_equal(node_status().pkey, 0x8004);
	assert_traffic_flows();
}

static void silent_dhcp_moves_on_to_the_next_partition(void **state)
{
	(void)state;
	far.groups[1] = 0x8002;
	far_set_pkeys((uint16_t[]){ 0xffff, 0x8002 }, 2);
	far_link_up();
	far.device->divert = NULL;
	rig_run_ms(15000);
	assert_int_equal(node_status().pkey, 0xffff); /* nobody has asked yet */
	assert_int_not_equal(dhcp_run(far.device, deadline_in_ms(14000)), 0);
	assert_int_equal(far_sent(FAR_DATAGRAM, 0)->header.pkey, 0xffff);
	assert_int_equal(far_sent(FAR_DATAGRAM, -1)->header.pkey, 0x8002);
	assert_int_equal(far.count[FAR_LEAVE], 1);
}

static void setting_moves_a_live_link_to_another_partition(void **state)
{
	(void)state;
	far.groups[1] = 0x8002;
	far_set_pkeys((uint16_t[]){ 0xffff, 0x8002 }, 2);
	far_link_up();
	assert_int_equal(settings_set("net0/pkey", "2"), 0);
	assert_false(far.device->link_up);
	rig_run_ms(20);
	assert_int_equal(node_status().pkey, 0x8002);
	assert_traffic_flows();

	far_set_pkeys((uint16_t[]){ 0x8002, 0xffff }, 2); /* only its index changes */
	assert_traffic_flows();
	far_set_pkeys((uint16_t[]){ 0xffff }, 1);
	assert_explained(IPOIB_NO_PARTITION, "0x8002");
}

static void flapping_link_comes_back_with_its_address(void **state)
{
	(void)state;
	far_link_up();

	struct link_address address = far.device->address;
	for (unsigned int i = 0; i < 3; i++) {
		far_plug(false);
		assert_false(far.device->link_up);
		assert_int_equal(node_send(&head_address, 1), -ENETDOWN);
		far_plug(true);
		far_link_up();
		assert_traffic_flows();
	}
	assert_memory_equal(&far.device->address, &address, sizeof(address));
	assert_int_equal(far.count[FAR_JOIN], 4);
}

static void reregistration_does_not_interrupt_traffic(void **state)
{
	(void)state;
	far_link_up();
	assert_traffic_flows();
	far_set_lids(false); /* an ordinary sweep */
	assert_int_equal(far.count[FAR_JOIN], 1);
	far.ignore = 2;
	far_set_lids(true);
	assert_int_equal(far.count[FAR_JOIN], 2);
	assert_traffic_flows();
	rig_run_ms(1000);
	assert_int_equal(far.count[FAR_JOIN], 3);
	assert_int_equal(far.count[FAR_PATH], 3);
}

static void pending_join_follows_a_failover(void **state)
{
	(void)state;
	far_activate();
	far.manager_lid = 5;
	assert_int_equal(netdev_wait_link(far.device, deadline_in_ms(20000)), -ETIMEDOUT);
	far_set_lids(false);
	if (far.is_mlx5) /* no event tells of a new manager, so the routine query must */
		rig_run_ms(5000);
	assert_true(far.device->link_up);
	assert_int_equal(far_sent(FAR_JOIN, -1)->header.dlid, 5);
}

static void new_lid_and_qkey_are_taken_up_and_announced(void **state)
{
	(void)state;
	far_link_up();
	give_address();
	assert_traffic_flows();
	far.node_lid = 33;
	far_set_lids(false);

	const struct far_packet *arp = far_sent(FAR_DATAGRAM, -1);
	assert_int_equal(load_be16(arp->payload), ETHERTYPE_ARP);
	assert_int_equal(arp->header.slid, 33);
	assert_traffic_flows();

	far.group_qkey = 0x1234;
	far_set_lids(true);
	assert_memory_equal(far_sent(FAR_DATAGRAM, -1)->payload + 12, &far.device->address, 20);
	assert_traffic_flows();
}

static void failed_card_is_reset_until_that_proves_useless(void **state)
{
	(void)state;
	far_link_up();
	give_address();
	for (unsigned int i = 0; i < 5; i++) {
		lab_hca_fatal_error(far.hca);
		rig_run_ms(10000);
		assert_int_equal(far.port->device->restarts, i + 1);
		assert_explained(IPOIB_NO_MANAGER, "no subnet manager");
		far_link_up();
		assert_traffic_flows();
	}
	assert_non_null(strstr(host_console_text(), "Resetting it."));
	lab_hca_fatal_error(far.hca);
	rig_run_ms(10000);
	assert_explained(LINK_CARD_FAILED, "the card ");
}

static void failed_open_leaves_nothing_behind(void **state)
{
	long failures = 0;

	(void)state;
	far_activate();
	for (size_t dma = dma_bytes_in_use();; failures++) {
		host_fail_allocation(failures);
		int rc = netdev_open(far.device);
		host_fail_allocation(-1);
		if (!rc)
			break;
		assert_int_equal(rc, -ENOMEM);
		assert_int_equal(dma_bytes_in_use(), dma);
	}
	assert_true(failures > 2);
	rig_run_ms(20);
	assert_traffic_flows();
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		FAR_TEST(each_missing_piece_has_its_sentence),
		FAR_TEST(join_and_leave_name_the_broadcast_group),
		FAR_TEST(lost_requests_are_repeated_ever_more_slowly),
		FAR_TEST(busy_administrator_is_not_a_refusal),
		FAR_TEST(group_with_an_impossible_mtu_is_refused),
		FAR_TEST(limited_member_finds_its_partition),
		FAR_TEST(partitions_without_a_group_are_passed_over),
		FAR_TEST(silent_dhcp_moves_on_to_the_next_partition),
		FAR_TEST(setting_moves_a_live_link_to_another_partition),
		FAR_TEST(flapping_link_comes_back_with_its_address),
		FAR_TEST(reregistration_does_not_interrupt_traffic),
		FAR_TEST(pending_join_follows_a_failover),
		FAR_TEST(new_lid_and_qkey_are_taken_up_and_announced),
		FAR_TEST(failed_card_is_reset_until_that_proves_useless),
		FAR_TEST(failed_open_leaves_nothing_behind),
	};

	return far_run_on_each_card(tests, ARRAY_SIZE(tests));
}
