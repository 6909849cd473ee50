/* Which port gets to boot, where InfiniBand and Ethernet both have a DHCP server. */
#include <ipxe/dhcp.h>
#include "net/dhcp_peer.h"
#include "net/link/ethernet/interface.h"
#include "net/net_test.h"
#include "leftovers.h"

static struct fake_net *ethernet, *infiniband;
static struct timer training;

static void link_has_trained(struct timer *timer)
{
	(void)timer;
	infiniband->uncabled = false;
	netdev_set_link(&infiniband->device, true);
}

static void infiniband_trains_for(uint64_t ms)
{
	infiniband->uncabled = true;
	training.expired = link_has_trained;
	timer_start_ms(&training, ms);
}

static int begin(void **state)
{
	(void)state;
	host_console_capture();
	ethernet = fake_net_create_with_mac(&ethernet_link_type, NULL, 1);
	infiniband = fake_net_create(2);
	dhcp_peer_start(ethernet);
	dhcp_peer_start(infiniband);
	dhcp_peer.file = "boot.ipxe";
	return 0;
}

static int end(void **state)
{
	(void)state;
	timer_stop(&training);
	fake_net_destroy(ethernet);
	fake_net_destroy(infiniband);
	forget_what_scripts_left();
	return mem_bytes_in_use() != 0;
}

static int run(char *command, char *operand)
{
	bool is_answer;

	return command_run((char *[]){ command, operand, NULL }, &is_answer);
}

static void assert_dhcp_chooses(const struct fake_net *winner, const struct fake_net *loser)
{
	assert_ok(run("dhcp", NULL));
	assert_true(winner->device.ipv4.address);
	assert_string_equal(winner->device.name, "net0");
	assert_false(loser->device.is_open);
}

NET_TEST(infiniband_wins_though_its_link_and_its_server_are_slow)
{
	infiniband_trains_for(12000);
	infiniband->latency_us = 200000;
	assert_dhcp_chooses(infiniband, ethernet);
	assert_int_equal(ethernet->device.counters.tx_packets, 0);
	assert_contains(host_console_text(), "net0: the link is up, but InfiniBand comes first");
}

NET_TEST(ethernet_boots_if_infiniband_has_no_cable)
{
	uint64_t start = host_clock_peek();

	infiniband->uncabled = true;
	assert_dhcp_chooses(ethernet, infiniband);
	assert_in_range(ms_since(start), 14900, 15500);
}

NET_TEST(ethernet_gets_a_turn_of_its_own_after_infiniband_has_failed)
{
	uint64_t start = host_clock_peek();

	infiniband->loss = 1000;
	assert_ok(settings_set("boot-timeout", "30"));
	dhcp_peer.silent_until = start + 50000000;
	assert_dhcp_chooses(ethernet, infiniband);
	assert_in_range(ms_since(start), 50000, 60000);
}

NET_TEST(an_uncabled_ethernet_port_does_not_lengthen_the_wait)
{
	uint64_t start = host_clock_peek();

	infiniband->loss = 1000;
	ethernet->uncabled = true;
	assert_fails(run("dhcp", NULL), -ETIMEDOUT, "net1: no DHCP answer");
	assert_in_range(ms_since(start), 90000, 90500);
}

NET_TEST(the_setting_turns_the_order_round)
{
	ethernet->latency_us = 200000;
	assert_ok(settings_set("link-order", "ethernet,infiniband"));
	assert_dhcp_chooses(ethernet, infiniband);
	assert_int_equal(infiniband->device.counters.tx_packets, 0);
}

NET_TEST(with_any_the_quicker_wins)
{
	infiniband->latency_us = 200000;
	assert_ok(settings_set("link-order", "any"));
	assert_dhcp_chooses(ethernet, infiniband);
	assert_int_not_equal(infiniband->device.counters.tx_packets, 0);
}

NET_TEST(a_kind_that_is_ruled_out_is_used_only_by_name)
{
	infiniband->uncabled = true;
	assert_ok(settings_set("link-order", "infiniband"));
	assert_int_not_equal(run("dhcp", NULL), 0);
	assert_int_equal(ethernet->opens, 0);
	assert_ok(settings_set("boot-port", "1"));
	assert_fails(run("dhcp", NULL), -ENODEV, "link-order rules out every port");
	assert_ok(run("dhcp", "net0"));
}

NET_TEST(ifopen_and_iflinkwait_still_mean_infiniband)
{
	netdev_make_first(&infiniband->device);
	infiniband_trains_for(5000);
	assert_ok(run("ifopen", NULL));
	assert_ptr_equal(netdev_find("netX"), &infiniband->device);
	assert_ok(run("iflinkwait", NULL));
	assert_true(infiniband->device.link_up);
}

NET_TEST(another_cards_ethernet_waits_for_a_switch_that_starts_late)
{
	ethernet->device.named_last = true;
	infiniband_trains_for(70000);
	assert_dhcp_chooses(infiniband, ethernet);
	assert_int_equal(ethernet->device.counters.tx_packets, 0);
}

NET_TEST(another_cards_ethernet_boots_once_infiniband_has_given_up)
{
	uint64_t start = host_clock_peek();

	ethernet->device.named_last = true;
	infiniband->uncabled = true;
	assert_dhcp_chooses(ethernet, infiniband);
	assert_in_range(ms_since(start), 90000, 90500);
}

static void assert_ethernet_opens_only_by_name(void)
{
	infiniband_trains_for(30000);
	assert_ok(run("ifopen", NULL));
	assert_ok(run("iflinkwait", NULL));
	assert_true(infiniband->device.link_up);
	assert_int_equal(ethernet->opens, 0);
	assert_ok(run("ifopen", "net0"));
	assert_true(ethernet->device.is_open);
}

NET_TEST(ifopen_and_iflinkwait_do_not_stall_on_a_port_that_opens_slowly)
{
	ethernet->device.named_last = ethernet->device.opens_slowly = true;
	assert_ethernet_opens_only_by_name();
}

NET_TEST(ifopen_and_iflinkwait_leave_out_a_kind_that_is_ruled_out)
{
	assert_ok(settings_set("link-order", "infiniband"));
	assert_ethernet_opens_only_by_name();
}

#define ORDER_TEST(name) cmocka_unit_test_setup_teardown(name, begin, end)

int main(void)
{
	const struct CMUnitTest tests[] = {
		ORDER_TEST(infiniband_wins_though_its_link_and_its_server_are_slow),
		ORDER_TEST(ethernet_boots_if_infiniband_has_no_cable),
		ORDER_TEST(ethernet_gets_a_turn_of_its_own_after_infiniband_has_failed),
		ORDER_TEST(an_uncabled_ethernet_port_does_not_lengthen_the_wait),
		ORDER_TEST(the_setting_turns_the_order_round),
		ORDER_TEST(with_any_the_quicker_wins),
		ORDER_TEST(a_kind_that_is_ruled_out_is_used_only_by_name),
		ORDER_TEST(ifopen_and_iflinkwait_still_mean_infiniband),
		ORDER_TEST(another_cards_ethernet_waits_for_a_switch_that_starts_late),
		ORDER_TEST(another_cards_ethernet_boots_once_infiniband_has_given_up),
		ORDER_TEST(ifopen_and_iflinkwait_do_not_stall_on_a_port_that_opens_slowly),
		ORDER_TEST(ifopen_and_iflinkwait_leave_out_a_kind_that_is_ruled_out),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
