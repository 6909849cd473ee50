/* Devices, routes, ARP, IPv4, ICMP and UDP. */
#include <ipxe/ipv4_transport.h>
#include <ipxe/udp.h>

#include "net_test.h"

static uint8_t buffer[FAKE_MAX_PACKET], data[FAKE_MAX_PACKET];
static struct wire_packet last;
static unsigned int packets;
static enum {
	ECHO_RIGHT,
	ECHO_WRONG,
	ECHO_UNREACHABLE,
	ECHO_NEVER
} echo_style;

static void record(struct fake_net *on, const struct wire_packet *packet)
{
	last = *packet;
	packets++;
	if (packet->protocol != 1 || packet->payload.data[0] != 8 || echo_style == ECHO_NEVER)
		return;
	if (echo_style == ECHO_UNREACHABLE) {
		fake_send_unreachable(on, packet, 1);
		return;
	}
	memcpy(buffer, packet->payload.data, packet->payload.len);
	buffer[0] = 0;
	buffer[packet->payload.len - 1] ^= echo_style == ECHO_WRONG;
	wire_seal(buffer, packet->payload.len, 2, 0, 0, 1);
	fake_send_ip(on, packet->to, packet->from, 1, span_of(buffer, packet->payload.len));
}

static int set_up(void **state)
{
	net_set_up(state);
	net->on_packet = record;
	packets = 0;
	echo_style = ECHO_RIGHT;
	pattern_fill(data, 0, sizeof(data));
	return 0;
}

static int ping_once(ipv4_t to, size_t len)
{
	uint64_t round_trip_us;

	return ping(to, 1, len, deadline_in_ms(3000), &round_trip_us);
}

static struct span udp_to(uint16_t port, size_t len)
{
	return wire_udp(buffer, HEAD_IP, 7, NODE_IP, port, span_of(data, len));
}

static void inject(uint8_t protocol, uint16_t id, uint16_t fragment, struct span payload)
{
	static uint8_t packet[FAKE_MAX_PACKET];

	fake_inject(net, ETHERTYPE_IPV4,
		    wire_ip(packet, HEAD_IP, NODE_IP, protocol, id, fragment, payload));
}

NET_TEST(addresses_parse_strictly)
{
	const char *bad[] = { "",	  "1.2.3",    "1.2.3.4.5", "1.2.3.256",	      "1..2.3",
			      "1.2.3.4 ", "-1.2.3.4", "a.b.c.d",   "1.2.3.4294967297" };
	ipv4_t address = 0;

	assert_true(ipv4_parse(span_of_string("192.0.2.255"), &address));
	assert_int_equal(address, 0xc00002ff);
	assert_string_equal(ipv4_text(address).text, "192.0.2.255");
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		assert_false(ipv4_parse(span_of_string(bad[i]), &address));
}

NET_TEST(checksums_agree_with_a_plain_sum_at_every_length_and_alignment)
{
	static const uint8_t rfc1071[] = { 0x00, 0x01, 0xf2, 0x03, 0xf4, 0xf5, 0xf6, 0xf7 };
	uint8_t copy[700];

	assert_int_equal(checksum_finish(checksum_add(0, span_of(rfc1071, 8))),
			 load_le16("\x22\x0d"));
	for (size_t len = 2; len < 600; len++) {
		uint8_t *bytes = data + len % 8;
		size_t copy_at = len / 8 % 8;

		wire_seal(bytes, len, 0, 0, 0, 1);
		memset(copy, 0xee, sizeof(copy));
		assert_int_equal(checksum_finish(checksum_add(0, span_of(bytes, len))), 0);
		assert_int_equal(
			checksum_finish(checksum_copy(0, copy + copy_at, span_of(bytes, len))), 0);
		assert_memory_equal(copy + copy_at, bytes, len);
		assert_int_equal(copy[copy_at + len], 0xee);
		bytes[len - 1] ^= 0x10;
		assert_int_not_equal(checksum_finish(checksum_add(0, span_of(bytes, len))), 0);
	}
	memset(data, 0xff, sizeof(data)); /* the most carries */
	assert_int_equal(checksum_finish(checksum_add(0, span_of(data, sizeof(data)))), 0);
}

NET_TEST(devices_are_numbered_by_port_until_one_boots)
{
	struct fake_net *third = fake_net_create(3), *second = fake_net_create(2);
	char *text;

	assert_string_equal(second->device.name, "net1");
	assert_ptr_equal(netdev_find("netX"), &net->device);
	assert_ok(netdev_open(&third->device));
	assert_ok(netdev_open(&third->device));
	assert_int_equal(third->opens, 1);
	assert_ptr_equal(netdev_find("netX"), &third->device);

	netdev_make_first(&third->device);
	assert_ptr_equal(netdev_find("net1"), &net->device);
	assert_ok(settings_expand("${net0/mac} ${netX/hwaddr:hexhyp} ${net1/ip} ${ifname}", &text));
	assert_string_equal(text, "f4:52:14:28:05:83 f4-52-14-03-00-28-05-83 192.0.2.100 net0");
	mem_free(text);

	fake_net_destroy(third);
	assert_string_equal(second->device.name, "net1");
	assert_ptr_equal(netdev_last_opened(), &net->device);
	assert_null(netdev_find("net2"));
	assert_contains(error_text(-ENODEV), "no network device \"net2\"");
	fake_net_destroy(second);
}

NET_TEST(a_missing_link_is_explained_by_the_link_layer)
{
	netdev_set_link(&net->device, false);
	assert_fails(netdev_wait_link(&net->device, deadline_in_ms(100)), -ENOLINK, "no cable");
	assert_fails(ping_once(HEAD_IP, 8), -EHOSTUNREACH, "no cable");
	netdev_set_link(&net->device, true);
	assert_ok(ping_once(HEAD_IP, 8));
	assert_int_equal(net->announcements, 1);
}

static ipv4_t next_hop(ipv4_t to)
{
	struct ipv4_path path;

	return ipv4_find_path(to, &path) ? 0 : path.next_hop;
}

NET_TEST(the_longest_route_wins)
{
	assert_int_equal(next_hop(HEAD_IP), HEAD_IP);
	assert_int_equal(next_hop(FAR_IP), ROUTER_IP);
	/* 10/8 by .2, 10.1.128/17 by .3, 203.0.113/24 on the link, and the default by .4. */
	assert_ok(settings_set("net0/121", "08:0a:c0:00:02:02:11:0a:01:80:c0:00:02:03:"
					   "18:cb:00:71:00:00:00:00:00:c0:00:02:04"));
	assert_int_equal(next_hop(IPV4(10, 1, 127, 1)), IPV4(192, 0, 2, 2));
	assert_int_equal(next_hop(IPV4(10, 1, 128, 1)), IPV4(192, 0, 2, 3));
	assert_int_equal(next_hop(IPV4(203, 0, 113, 9)), IPV4(203, 0, 113, 9));
	assert_int_equal(next_hop(FAR_IP), ROUTER_IP);
	assert_ok(settings_set("net0/gateway", ""));
	assert_int_equal(next_hop(FAR_IP), IPV4(192, 0, 2, 4));

	assert_ok(settings_set("net0/121", ""));
	assert_fails(ping_once(FAR_IP, 8), -ENETUNREACH, "net0 is 192.0.2.100/255.255.255.0");
	netdev_close(&net->device);
	assert_fails(ping_once(HEAD_IP, 8), -ENETUNREACH, "Run dhcp first");
}

NET_TEST(of_two_ports_on_a_subnet_the_one_with_a_link_is_used)
{
	struct fake_net *second = fake_net_create(2);
	struct ipv4_path path = {};

	assert_ok(settings_set("net1/ip", "192.0.2.101"));
	assert_ok(netdev_open(&second->device));
	assert_ok(ipv4_find_path(HEAD_IP, &path));
	assert_ptr_equal(path.device, &second->device);
	netdev_set_link(&second->device, false);
	assert_ok(ipv4_find_path(HEAD_IP, &path));
	assert_int_equal(path.source, NODE_IP);
	fake_net_destroy(second);
}

NET_TEST(packets_wait_for_arp)
{
	struct udp_socket socket = {};

	assert_ok(udp_open(&socket));
	for (size_t i = 1; i <= 3; i++)
		assert_ok(udp_send(&socket, FAR_IP, 9, span_of(data, i)));
	task_sleep_ms(10);
	assert_int_equal(packets, 3);
	assert_int_equal(last.udp_body.len, 3);
	assert_int_equal(last.next_hop, ROUTER_IP);
	assert_int_equal(net->arp_requests, 1);

	assert_ok(udp_send(&socket, ABSENT_IP, 9, span_of(data, 1)));
	task_sleep_ms(10000);
	assert_int_equal(drops(DROP_NO_ARP_REPLY), 1);
	assert_int_equal(net->arp_requests, 1 + 5);
	assert_fails(ping_once(ABSENT_IP, 8), -EHOSTUNREACH, "192.0.2.77 does not answer ARP");
	udp_close(&socket);
}

NET_TEST(arp_answers_only_for_our_address_and_learns_the_asker)
{
	fake_inject(net, ETHERTYPE_ARP, wire_arp(buffer, 1, HEAD_IP, 1, NODE_IP + 1));
	fake_inject(net, ETHERTYPE_ARP, wire_arp(buffer, 1, HEAD_IP, 1, NODE_IP));
	assert_ok(ping_once(HEAD_IP, 8));
	assert_int_equal(net->arp_replies, 1);
	assert_int_equal(net->arp_requests, 0);
}

NET_TEST(a_neighbour_that_restarts_is_found_again)
{
	assert_ok(ping_once(HEAD_IP, 8));
	task_sleep_ms(6000);
	assert_ok(ping_once(HEAD_IP, 8));
	assert_int_equal(net->arp_requests, 2);
	assert_int_equal(net->arp_broadcasts, 1);

	net->peer_qpn = 2;
	task_sleep_ms(6000);
	assert_int_equal(ping_once(HEAD_IP, 8), -ETIMEDOUT);
	assert_ok(ping_once(HEAD_IP, 8));
}

NET_TEST(more_neighbours_than_the_cache_holds)
{
	for (ipv4_t host = 1; host < 60; host++)
		assert_ok(ping_once(IPV4(192, 0, 2, host), 8));
	assert_int_equal(net->arp_requests, 59);
}

NET_TEST(ping_says_what_went_wrong)
{
	assert_ok(ping_once(FAR_IP, 0));
	assert_ok(ping_once(HEAD_IP, 65507));
	assert_int_equal(net->fragments_sent, 33);
	assert_fails(ping_once(HEAD_IP, 65508), -EMSGSIZE, "at most 65507");
	echo_style = ECHO_WRONG;
	assert_fails(ping_once(HEAD_IP, 56), -EBADMSG, "other data");
	echo_style = ECHO_UNREACHABLE;
	assert_fails(ping_once(FAR_IP, 56), -EHOSTUNREACH, "198.51.100.7 is unreachable");
	echo_style = ECHO_NEVER;
	assert_fails(ping_once(HEAD_IP, 56), -ETIMEDOUT, "did not answer");
	press_ctrl_c_in(5);
	assert_int_equal(ping_once(HEAD_IP, 56), -ECANCELED);
}

NET_TEST(echo_requests_are_answered_within_the_mtu_setting)
{
	assert_ok(settings_set("net0/mtu", "1500"));
	data[0] = 8;
	data[1] = 0;
	wire_seal(data, 2001, 2, 0, 0, 1);
	inject(1, 1, 0, span_of(data, 2001));
	task_sleep_ms(10);
	assert_int_equal(last.payload.len, 2001);
	assert_int_equal(last.payload.data[0], 0);
	assert_memory_equal(last.payload.data + 4, data + 4, 1997);
	assert_int_equal(net->fragments_sent, 2);
}

NET_TEST(a_closed_port_is_reported_but_not_to_a_broadcast)
{
	fake_send_udp(net, HEAD_IP, 7, IPV4(192, 0, 2, 255), 9, span_of(data, 10));
	fake_send_udp(net, HEAD_IP, 7, NODE_IP + 1, 9, span_of(data, 10));
	fake_send_udp(net, HEAD_IP, 7, NODE_IP, 9, span_of(data, 10));
	task_sleep_ms(10);
	assert_int_equal(packets, 1);
	assert_int_equal(load_be16(last.payload.data), 0x0303);
	assert_int_equal(last.payload.len, 8 + 20 + 8);
	assert_int_equal(drops(DROP_NOT_FOR_US), 2);
	assert_int_equal(drops(DROP_NO_LISTENER), 1);
}

NET_TEST(fragments_in_any_order_give_the_same_datagram)
{
	struct udp_socket socket = { .port = 9, .queue_bytes = 64 * KIB };
	struct udp_datagram datagram;

	assert_ok(udp_open(&socket));
	net->jitter_us = 500;
	net->duplication = 200;
	for (size_t len = 2017; len < 65000; len += 1499) {
		fake_send_udp(net, HEAD_IP, 7, NODE_IP, 9, span_of(data, len));
		task_sleep_ms(1);
		assert_true(udp_take(&socket, &datagram));
		assert_int_equal(datagram.bytes.len, len);
		assert_memory_equal(datagram.bytes.data, data, len);
		while (udp_take(&socket, &datagram))
			assert_memory_equal(datagram.bytes.data, data, len);
	}
	udp_close(&socket);
}

NET_TEST(bad_fragments_are_dropped_and_their_memory_returned)
{
	size_t before = mem_bytes_in_use();

	inject(17, 1, 0x2000, span_of(data, 7));
	inject(17, 1, 0x1fff, span_of(data, 100));
	assert_int_equal(drops(DROP_MALFORMED), 2);
	for (uint16_t id = 0; id < 10; id++)
		inject(17, id, 0x2000, span_of(data, 64));
	task_sleep_ms(3000);
	assert_int_equal(drops(DROP_FRAGMENT), 10);
	assert_int_equal(mem_bytes_in_use(), before);
}

/* Such as syslog's, which DHCP option 7 opens for good. */
NET_TEST(a_socket_that_only_sends_takes_no_memory)
{
	struct udp_socket socket = { .port = 9 };
	size_t before = mem_bytes_in_use();

	assert_ok(udp_open(&socket));
	assert_int_equal(mem_bytes_in_use(), before);
	inject(17, 1, 0, udp_to(9, 0));
	assert_int_equal(drops(DROP_QUEUE_FULL), 1);
	udp_close(&socket);
	udp_close(&socket);
	inject(17, 1, 0, udp_to(9, 0));
	assert_int_equal(drops(DROP_NO_LISTENER), 1);
}

NET_TEST(the_udp_queue_keeps_order_round_its_end)
{
	struct udp_socket socket = { .port = 9, .queue_bytes = 1000 }, other = { .port = 9 };
	size_t lengths[2000] = {}, queued = 0, taken = 0;
	struct udp_datagram datagram;

	assert_ok(udp_open(&socket));
	assert_fails(udp_open(&other), -EADDRINUSE, "port 9 is in use");
	for (size_t i = 0; i < ARRAY_SIZE(lengths); i++) {
		uint64_t full = drops(DROP_QUEUE_FULL);

		lengths[queued] = fake_random(net, 300);
		inject(17, 1, 0, udp_to(9, lengths[queued]));
		queued += drops(DROP_QUEUE_FULL) == full;
		for (size_t n = fake_random(net, 3); n && udp_take(&socket, &datagram); n--) {
			assert_int_equal(datagram.bytes.len, lengths[taken++]);
			assert_true(pattern_matches(datagram.bytes.data, 0, datagram.bytes.len));
		}
	}
	while (udp_take(&socket, &datagram))
		taken++;
	assert_int_equal(taken, queued);
	assert_in_range(queued, 1000, 1999);
	udp_close(&socket);
}

NET_TEST(a_packet_cut_or_changed_at_any_byte_is_refused)
{
	struct udp_socket socket = { .any_port = true, .queue_bytes = 1000 };
	struct udp_datagram datagram;
	uint8_t packet[200], arp[56];
	struct span whole = wire_ip(packet, HEAD_IP, NODE_IP, 17, 1, 0, udp_to(9, 41));

	assert_ok(udp_open(&socket));
	for (size_t len = 0; len < whole.len; len++) {
		fake_inject(net, ETHERTYPE_IPV4, span_of(packet, len));
		packet[len] ^= 4;
		fake_inject(net, ETHERTYPE_IPV4, whole);
		packet[len] ^= 4;
	}
	for (size_t len = 0; len < 8 + 41; len++) {
		inject(17, 1, 0, span_of(udp_to(9, 41).data, len));
		inject(1, 1, 0, span_of(data, len));
		inject(6, 1, 0, span_of(data, len));
	}
	wire_arp(arp, 1, HEAD_IP, 1, NODE_IP);
	for (size_t len = 0; len < sizeof(arp); len++)
		fake_inject(net, ETHERTYPE_ARP, span_of(arp, len));
	task_sleep_ms(10);
	assert_false(udp_take(&socket, &datagram));
	assert_int_equal(net->device.counters.tx_packets, 0);
	assert_int_equal(drops(DROP_MALFORMED) + drops(DROP_CHECKSUM),
			 net->device.counters.rx_packets);

	fake_inject(net, ETHERTYPE_IPV4, whole);
	assert_true(udp_take(&socket, &datagram));
	assert_int_equal(datagram.to_port, 9);
	udp_close(&socket);
}

static bool take_everything(struct netdev *device, const struct netdev_packet *packet)
{
	(void)packet;
	++*(unsigned int *)device->divert_data;
	return true;
}

NET_TEST(an_ethernet_face_takes_the_traffic)
{
	unsigned int diverted = 0;

	net->device.divert = take_everything;
	net->device.divert_data = &diverted;
	fake_inject(net, ETHERTYPE_ARP, wire_arp(buffer, 1, HEAD_IP, 1, NODE_IP));
	assert_int_equal(diverted, 1);
	assert_int_equal(net->device.counters.tx_packets, 0);
}

#define CASE(name) cmocka_unit_test_setup_teardown(name, set_up, net_tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		CASE(addresses_parse_strictly),
		CASE(checksums_agree_with_a_plain_sum_at_every_length_and_alignment),
		CASE(devices_are_numbered_by_port_until_one_boots),
		CASE(a_missing_link_is_explained_by_the_link_layer),
		CASE(the_longest_route_wins),
		CASE(of_two_ports_on_a_subnet_the_one_with_a_link_is_used),
		CASE(packets_wait_for_arp),
		CASE(arp_answers_only_for_our_address_and_learns_the_asker),
		CASE(a_neighbour_that_restarts_is_found_again),
		CASE(more_neighbours_than_the_cache_holds),
		CASE(ping_says_what_went_wrong),
		CASE(echo_requests_are_answered_within_the_mtu_setting),
		CASE(a_closed_port_is_reported_but_not_to_a_broadcast),
		CASE(fragments_in_any_order_give_the_same_datagram),
		CASE(bad_fragments_are_dropped_and_their_memory_returned),
		CASE(a_socket_that_only_sends_takes_no_memory),
		CASE(the_udp_queue_keeps_order_round_its_end),
		CASE(a_packet_cut_or_changed_at_any_byte_is_refused),
		CASE(an_ethernet_face_takes_the_traffic),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
