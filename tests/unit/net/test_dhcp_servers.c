/* The DHCP client against servers that are late, refuse, compete or work by proxy. */
#include "dhcp_test.h"

#define PXE_MARK "\x3c\x09PXEClient"
/* A list of boot servers for type 0x8001, and a menu of that type and the local disk. */
#define PXE_MENU "\x2b\x14\x08\x07\x80\x01\x01\xc0\0\2\x0a\x09\x08\x80\x01\1a\0\0\1b\xff"
#define BOOT_SERVER_IP IPV4(192, 0, 2, 10)

static struct dhcp_answer proxy_offer, proxy_ack;

static void serve_as_proxy(struct fake_net *on, const struct dhcp_heard *heard)
{
	struct dhcp_answer item = { .type = WIRE_DHCP_ACK,
				    .server = heard->to,
				    .next_server = heard->to,
				    .file = "item.0" };

	if (heard->type == WIRE_DISCOVER)
		dhcp_peer_answer(on, heard, &proxy_offer);
	else if (heard->port == 4011 && dhcp_heard_option(heard, 43).len)
		dhcp_peer_answer(on, heard, &item);
	else if (heard->port == 4011 && proxy_ack.type)
		dhcp_peer_answer(on, heard, &proxy_ack);
}

static void add_proxy(const char *file, struct span options)
{
	dhcp_peer.file = NULL;
	dhcp_peer.also = serve_as_proxy;
	proxy_offer = (struct dhcp_answer){ WIRE_OFFER, PROXY_IP, 0, PROXY_IP, file, options };
	proxy_ack = (struct dhcp_answer){ WIRE_DHCP_ACK, PROXY_IP, 0, PROXY_IP, "4011", {} };
}

NET_TEST(proxydhcp_is_waited_for_only_without_a_boot_file)
{
	dhcp_peer.file = NULL;
	assert_ok(run_dhcp(5000));
	assert_in_range(ms_since(started_at), 2000, 2010);
	assert_boots(HEAD_IP, "");

	dhcp_peer.options = BYTES("\xaf\x03\xb0\x01\x01");
	assert_ok(run_dhcp(5000));
	assert_in_range(ms_since(started_at), 0, 5);
}

NET_TEST(a_deadline_shorter_than_the_wait_for_proxydhcp_still_gets_the_lease)
{
	dhcp_peer.file = NULL;
	assert_ok(run_dhcp(1000));
	assert_int_equal(net->device.ipv4.address, NODE_IP);
}

NET_TEST(a_proxy_offer_with_a_file_ends_the_wait)
{
	add_proxy("proxy.ipxe", BYTES(PXE_MARK));
	assert_ok(run_dhcp(5000));
	assert_in_range(ms_since(started_at), 0, 5);
	assert_boots(PROXY_IP, "proxy.ipxe");
	assert_expands("${filename} ${proxydhcp/next-server} ${proxydhcp/dhcp-server}",
		       "proxy.ipxe 192.0.2.9 192.0.2.9");

	dhcp_peer.file = "lease.ipxe";
	assert_ok(run_dhcp(5000));
	assert_boots(HEAD_IP, "lease.ipxe");
	dhcp_peer.also = NULL;
	assert_ok(run_dhcp(5000));
	assert_expands("${proxydhcp/filename}", "");
}

NET_TEST(a_proxy_without_a_file_is_asked_on_port_4011_under_the_same_identity)
{
	add_proxy(NULL, BYTES(PXE_MARK));
	dhcp_peer.reserved_htype = 1;
	dhcp_peer.reserved_id = BYTES("\x01" MAC);
	assert_ok(run_dhcp(10000));
	assert_boots(PROXY_IP, "4011");
	assert_true(last_heard()->from == NODE_IP && last_heard()->to == PROXY_IP);
	assert_int_equal(load_be32(last_heard()->bytes + 12), NODE_IP);
	assert_option(last_heard(), 61, "\x01" MAC);
}

NET_TEST(the_first_item_of_a_pxe_menu_is_fetched)
{
	add_proxy(NULL, BYTES(PXE_MARK PXE_MENU));
	assert_ok(run_dhcp(5000));
	assert_boots(BOOT_SERVER_IP, "item.0");
	assert_option(last_heard(), 43, "\x47\x04\x80\x01\0\0\xff");

	add_proxy(NULL, BYTES(PXE_MARK));
	proxy_ack.file = NULL;
	proxy_ack.options = BYTES(PXE_MENU);
	assert_ok(run_dhcp(5000));
	assert_boots(BOOT_SERVER_IP, "item.0");

	add_proxy(NULL, BYTES(PXE_MARK "\x2b\x06\x09\x04\0\0\1b"));
	assert_ok(run_dhcp(5000));
	assert_boots(HEAD_IP, "");
	assert_int_equal(last_heard()->port, 67);
}

NET_TEST(a_silent_proxy_is_named_and_the_lease_stands)
{
	add_proxy(NULL, BYTES(PXE_MARK));
	proxy_ack.type = 0;
	assert_ok(run_dhcp(90000));
	assert_in_range(ms_since(started_at), 3500, 6000);
	assert_contains(host_console_text(), "192.0.2.9 does not answer on port 4011");
	assert_int_equal(net->device.ipv4.address, NODE_IP);
}

static void serve_with_priority(struct fake_net *on, const struct dhcp_heard *heard)
{
	struct span chosen = dhcp_heard_option(heard, 54);
	struct dhcp_answer answer = { WIRE_OFFER, PROXY_IP,   POOL_IP,
				      PROXY_IP,	  "priority", BYTES("\xaf\x03\x01\x01\x01") };

	if (heard->type == WIRE_REQUEST)
		answer.type = load_be32(chosen.data) == PROXY_IP ? WIRE_DHCP_ACK : WIRE_NAK;
	on->latency_us += 20000;
	dhcp_peer_answer(on, heard, &answer);
	on->latency_us -= 20000;
}

NET_TEST(a_slower_offer_of_higher_priority_wins_if_we_wait_for_it)
{
	dhcp_peer.also = serve_with_priority;
	assert_ok(run_dhcp(5000));
	assert_boots(HEAD_IP, "boot.ipxe");

	assert_ok(settings_set("net0/dhcp-wait", "100"));
	assert_ok(run_dhcp(5000));
	assert_boots(PROXY_IP, "priority");

	assert_ok(settings_set("net0/dhcp-wait", ""));
	dhcp_peer.options = BYTES("\xaf\x03\x01\x01\xff");
	assert_ok(run_dhcp(5000));
	assert_boots(PROXY_IP, "priority");
}

NET_TEST(silence_is_reported_with_every_identity_tried)
{
	dhcp_peer.silent_until = DEADLINE_NEVER;
	assert_fails(run_dhcp(90000), -ETIMEDOUT,
		     "0 received; identities tried: default, flexboot, ipxe, rfc4390, guid)");
	assert_contains(error_text(-ETIMEDOUT), "f4:52:14:03:00:28:05:81");
	assert_contains(host_console_text(), "no DHCP lease after 40 s");
	assert_in_range(dhcp_peer.count, 35, 60);
	assert_int_equal(net->device.dhcp->sent, dhcp_peer.count);
	task_sleep_ms(10000);
	assert_int_equal(net->device.dhcp->sent, dhcp_peer.count);

	press_ctrl_c_in(100);
	assert_int_equal(run_dhcp(90000), -ECANCELED);
	task_uncancel();
	netdev_set_link(&net->device, false);
	assert_fails(run_dhcp(1000), -ENOLINK, "no cable");
}

NET_TEST(a_late_server_gives_the_reserved_address_whichever_identity_it_hears_first)
{
	for (uint64_t late_ms = 60000; late_ms < 68000; late_ms += 1000) {
		start_afresh();
		dhcp_peer.silent_until = deadline_in_ms(late_ms);
		dhcp_peer.reserved_htype = 1;
		dhcp_peer.reserved_id = BYTES(LONG_ID);
		dhcp_peer.has_pool = true;
		assert_ok(run_dhcp(90000));
		assert_int_equal(net->device.ipv4.address, NODE_IP);
		assert_in_range(ms_since(started_at), late_ms - 1, late_ms + 2600);
	}
}

static struct timer crowd;

static void answer_another_node(struct timer *timer)
{
	struct dhcp_heard stranger = *last_heard();
	struct dhcp_answer offer = { .type = WIRE_OFFER, .server = HEAD_IP, .address = POOL_IP };

	stranger.bytes[4] ^= 0xff; /* the transaction id */
	dhcp_peer_answer(net, &stranger, &offer);
	timer_start_ms(timer, 5);
}

static int run_dhcp_in_a_crowd(void)
{
	int rc;

	crowd.expired = answer_another_node;
	timer_start_ms(&crowd, 5);
	rc = run_dhcp(90000);
	timer_stop(&crowd);
	return rc;
}

NET_TEST(a_server_that_is_busy_with_others_is_asked_less_often)
{
	dhcp_peer.silent_until = DEADLINE_NEVER;
	assert_fails(run_dhcp_in_a_crowd(), -ETIMEDOUT, "default, flexboot, ipxe, rfc4390, guid)");
	assert_in_range(dhcp_peer.count, 10, 18);
}

NET_TEST(a_busy_server_has_longer_to_find_the_reservation)
{
	dhcp_peer.silent_until =
		deadline_in_ms(4000); /* alone, we would be past `default` by then */
	assert_ok(run_dhcp_in_a_crowd());
	assert_int_equal(dhcp_peer.count, 3 + 1);
	for (unsigned int i = 0; i < dhcp_peer.count; i++)
		assert_option(&dhcp_peer.heard[i], 61, LONG_ID);
}

NET_TEST(refusals_are_outlasted_or_quoted)
{
	dhcp_peer.refusals = 2;
	assert_ok(run_dhcp(20000));
	assert_int_equal(net->device.dhcp->refusals, 2);

	dhcp_peer.refusals = 1000;
	assert_fails(run_dhcp(20000), -ECONNREFUSED,
		     "192.0.2.1 offered an address and then refused it (wrong?network)");
	assert_in_range(net->device.dhcp->refusals, 3, 10);
	assert_int_equal(net->device.ipv4.address, NODE_IP); /* the earlier lease */
}

NET_TEST(a_lossy_wire_still_gives_a_lease_and_the_proxy_file)
{
	for (uint64_t seed = 1; seed <= 300; seed++) {
		start_afresh();
		add_proxy(NULL, BYTES(PXE_MARK));
		net->seed = seed;
		net->loss = net->duplication = net->corruption = 50;
		net->jitter_us = 300;
		assert_ok(run_dhcp(90000));
		assert_boots(PROXY_IP, "4011");
	}
}

NET_TEST(a_lease_is_renewed_and_rebound_in_the_background)
{
	dhcp_peer.lease_seconds = 10;
	assert_ok(run_dhcp(100));
	task_sleep_ms(26000);
	assert_int_equal(dhcp_peer.count, 2 + 5);
	assert_true(last_heard()->from == NODE_IP && last_heard()->to == HEAD_IP);
	assert_int_equal(dhcp_heard_option(last_heard(), 54).len, 0);
	assert_int_equal(dhcp_heard_option(last_heard(), 50).len, 0);

	dhcp_peer.ignores_unicast = true;
	for (int i = 0; i < 300; i++) {
		task_sleep_ms(100);
		assert_int_equal(net->device.ipv4.address, NODE_IP);
	}
}

NET_TEST(a_lease_that_ends_takes_the_address_until_the_server_is_back)
{
	struct ipv4_path path;

	dhcp_peer.lease_seconds = 10;
	assert_ok(run_dhcp(100));
	dhcp_peer.silent_until = deadline_in_ms(20000);
	task_sleep_ms(9900);
	assert_ok(ipv4_find_path(HEAD_IP, &path));
	task_sleep_ms(200);
	assert_fails(ipv4_find_path(HEAD_IP, &path), -ENETUNREACH, "lease of net0 ended");
	assert_option(last_heard(), 50, "\xc0\0\2\x64");
	assert_expands("${ip}/${filename}", "/boot.ipxe");
	task_sleep_ms(13000);
	assert_ok(ipv4_find_path(HEAD_IP, &path));

	dhcp_peer.refusals = 1;
	task_sleep_ms(5000);
	assert_int_equal(dhcp_peer.refusals, 0);
	assert_int_equal(dhcp_peer.heard[dhcp_peer.count - 2].type, WIRE_DISCOVER);
	assert_ok(ipv4_find_path(HEAD_IP, &path));
}

NET_TEST(a_closed_device_is_quiet_and_renews_once_it_is_open)
{
	dhcp_peer.lease_seconds = 10;
	assert_ok(run_dhcp(100));
	netdev_close(&net->device);
	task_sleep_ms(6000);
	assert_int_equal(drops(DROP_LINK_DOWN), 0);
	assert_ok(netdev_open(&net->device));
	task_sleep_ms(100);
	assert_int_equal(dhcp_peer.count, 3);
}

static int run_on(void *device)
{
	return dhcp_run(device, deadline_in_ms(20000));
}

NET_TEST(two_devices_ask_side_by_side_and_a_link_may_flap)
{
	struct fake_net *unanswered = fake_net_create(2);
	struct task *tasks[2];

	dhcp_peer.silent_until = deadline_in_ms(5000);
	assert_ok(task_start(&tasks[0], run_on, &unanswered->device, NULL));
	assert_ok(task_start(&tasks[1], run_on, &net->device, NULL));
	task_sleep_ms(4000);
	netdev_set_link(&net->device, false);
	task_sleep_ms(4000);
	netdev_set_link(&net->device, true);
	task_sleep_ms(5);
	assert_true(task_is_finished(tasks[1]));
	assert_ok(task_join(tasks[1]));
	netdev_close(&unanswered->device);
	assert_fails(task_join(tasks[0]), -ENETDOWN, "net1 was closed");
	fake_net_destroy(unanswered);
}

NET_TEST(no_failed_allocation_hangs_or_leaks)
{
	for (long n = 0; n < 12; n++) {
		int rc;

		start_afresh();
		add_proxy(NULL, BYTES(PXE_MARK));
		host_fail_allocation(n);
		rc = run_dhcp(20000);
		assert_int_equal(rc, n < 2 ? -ENOMEM : 0);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		CASE(proxydhcp_is_waited_for_only_without_a_boot_file),
		CASE(a_deadline_shorter_than_the_wait_for_proxydhcp_still_gets_the_lease),
		CASE(a_proxy_offer_with_a_file_ends_the_wait),
		CASE(a_proxy_without_a_file_is_asked_on_port_4011_under_the_same_identity),
		CASE(the_first_item_of_a_pxe_menu_is_fetched),
		CASE(a_silent_proxy_is_named_and_the_lease_stands),
		CASE(a_slower_offer_of_higher_priority_wins_if_we_wait_for_it),
		CASE(silence_is_reported_with_every_identity_tried),
		CASE(a_late_server_gives_the_reserved_address_whichever_identity_it_hears_first),
		CASE(a_server_that_is_busy_with_others_is_asked_less_often),
		CASE(a_busy_server_has_longer_to_find_the_reservation),
		CASE(refusals_are_outlasted_or_quoted),
		CASE(a_lossy_wire_still_gives_a_lease_and_the_proxy_file),
		CASE(a_lease_is_renewed_and_rebound_in_the_background),
		CASE(a_lease_that_ends_takes_the_address_until_the_server_is_back),
		CASE(a_closed_device_is_quiet_and_renews_once_it_is_open),
		CASE(two_devices_ask_side_by_side_and_a_link_may_flap),
		CASE(no_failed_allocation_hangs_or_leaks),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
