#include <ipxe/tcp.h>

#include "net_test.h"
#include "tcp_peer.h"

static uint8_t buffer[5 * MIB], packet[FAKE_MAX_PACKET];
static struct tcp *tcp;

static int set_up(void **state)
{
	net_set_up(state);
	tcp_peer_start(net);
	return 0;
}

static int tear_down(void **state)
{
	tcp_close(tcp);
	tcp = NULL;
	tcp_peer_stop();
	return net_tear_down(state);
}

static void start_afresh(uint64_t seed)
{
	assert_int_equal(tear_down(NULL), 0);
	set_up(NULL);
	net->seed = seed;
}

static int connect_to_head(void)
{
	return tcp_connect(&tcp, HEAD_IP, TCP_PEER_PORT, deadline_in_ms(15000));
}

/* Reads to the end in pieces of at most `piece` bytes, and stops polling for `pause_us` after each.
 */
static void read_stream(uint64_t total, size_t piece, uint64_t pause_us)
{
	uint64_t position = 0;
	size_t len;

	do {
		assert_ok(tcp_receive(tcp, buffer, piece, &len, deadline_in_ms(15000)));
		assert_true(pattern_matches(buffer, position, len));
		position += len;
		host_clock_advance(pause_us);
	} while (len);
	assert_int_equal(position, total);
}

static void download(uint64_t total, size_t piece, uint64_t pause_us)
{
	tcp_peer.length = total;
	assert_ok(connect_to_head());
	read_stream(total, piece, pause_us);
}

static void inject(uint8_t flags, uint64_t position, size_t len)
{
	fake_inject(net, ETHERTYPE_IPV4, tcp_peer_packet(packet, flags, position, len));
}

NET_TEST(a_download_needs_few_acks_and_no_allocation)
{
	tcp_peer.length = 4 * MIB;
	assert_ok(connect_to_head());
	host_fail_allocation(0);
	read_stream(4 * MIB, sizeof(buffer), 0);
	assert_false(host_allocation_may_succeed()); /* so the failure was still waiting */
	assert_int_equal(tcp_peer.node_mss, 2004);
	assert_int_equal(tcp_peer.retransmissions, 0);
	assert_in_range(tcp_peer.acks, 1, tcp_peer.segments / 50);
}

NET_TEST(packets_that_come_one_at_a_time_need_few_acks_too)
{
	net->gap_us = 20;
	download(8 * MIB, sizeof(buffer), 0);
	assert_in_range(tcp_peer.acks, 1, tcp_peer.segments / 40);
}

NET_TEST(a_sender_with_little_in_flight_is_not_kept_waiting)
{
	uint64_t start = host_clock_peek(), round_trips = 200;

	net->latency_us = 500;
	net->gap_us = 20;
	tcp_peer.congestion_window = 10 * 2004UL;
	download(round_trips * tcp_peer.congestion_window, MIB, 0);
	assert_in_range(ms_since(start), round_trips, round_trips * 3 / 2);
}

NET_TEST(the_window_fits_the_ring_however_slow_the_reader)
{
	net->device.rx_slots = 128;
	download(3 * MIB, 100000, 20000);
	assert_in_range(tcp_peer.largest_window, 100 * 2004, 128 * 2004);
	assert_int_equal(net->overruns, 0);
	assert_int_equal(tcp_peer.retransmissions, 0);
}

NET_TEST(connected_mode_takes_large_segments)
{
	net->connected_mtu = 65520;
	net->card_checksums = true;
	tcp_peer.length = 3 * MIB;
	assert_ok(connect_to_head());
	assert_int_equal(tcp_peer.node_mss, 65480);
	read_stream(3 * MIB, MIB, 0);
	assert_in_range(tcp_peer.largest_window, 12 * 65480, 16 * 65480);
	assert_int_equal(tcp_peer.timeouts, 0);
}

NET_TEST(the_window_closes_when_nobody_reads_and_opens_again)
{
	tcp_peer.length = 5 * MIB;
	assert_ok(connect_to_head());
	task_sleep_ms(100);
	assert_in_range(tcp_peer.acked, 2 * MIB - 4096, 2 * MIB);
	assert_in_range(tcp_peer.node_window, 0, 2003);
	read_stream(5 * MIB, 7777, 0);
	assert_int_equal(tcp_peer.timeouts, 0);
}

NET_TEST(every_byte_is_right_on_a_hostile_wire)
{
	for (uint64_t seed = 1; seed <= 16; seed++) {
		start_afresh(seed);
		net->loss = net->duplication = net->corruption = 50;
		net->jitter_us = 200;
		net->card_checksums = seed & 1;
		tcp_peer.plain = seed & 2;
		net->connected_mtu = seed & 4 ? 65520 : 0;
		download(seed == 16 ? 3 * MIB : 600000, seed & 8 ? 3001 : MIB, 0);
	}
}

NET_TEST(loss_is_repaired_without_timeouts_or_needless_copies)
{
	net->loss = 10;
	download(4 * MIB, MIB, 0);
	assert_int_equal(tcp_peer.timeouts, 0);
	assert_in_range(tcp_peer.retransmissions, 5, tcp_peer.segments / 40);
}

NET_TEST(any_order_of_segments_gives_the_same_bytes)
{
	enum {
		TOTAL = 60000,
		PIECES = 200
	};

	for (uint64_t seed = 1; seed <= 40; seed++) {
		uint32_t order[PIECES];

		start_afresh(seed);
		tcp_peer.isn = -fake_random(net, TOTAL);
		assert_ok(connect_to_head());
		tcp_peer.silent = true;
		for (uint32_t i = 0; i < PIECES; i++) {
			uint32_t other = fake_random(net, i + 1);

			order[i] = i;
			order[i] = order[other];
			order[other] = i;
		}
		for (size_t i = 0; i < PIECES; i++) {
			uint32_t start = order[i] * (TOTAL / PIECES),
				 overlap = fake_random(net, 700);
			uint32_t end = MIN(start + TOTAL / PIECES + overlap, TOTAL);

			inject(WIRE_ACK | (end == TOTAL ? WIRE_FIN : 0), start, end - start);
		}
		read_stream(TOTAL, 1 + seed * 500, 0);
	}
}

static void assert_block(unsigned int index, uint32_t start, uint32_t end)
{
	task_sleep_ms(1);
	assert_in_range(index + 1, 1, tcp_peer.block_count);
	assert_int_equal(tcp_peer.blocks[index][0], start);
	assert_int_equal(tcp_peer.blocks[index][1], end);
}

NET_TEST(sack_reports_the_latest_island_first_and_duplicates_once)
{
	assert_ok(connect_to_head());
	for (uint32_t i = 1; i <= 5; i++)
		inject(WIRE_ACK, i * 200UL, 100);
	assert_block(0, 1000, 1100);
	assert_block(3, 400, 500);
	inject(WIRE_ACK, 300, 100);
	assert_block(0, 200, 500);
	inject(WIRE_ACK, 0, 200);
	assert_block(0, 1000, 1100);
	assert_int_equal(tcp_peer.acked, 500);
	inject(WIRE_ACK, 0, 200);
	assert_block(0, 0, 200);
	inject(WIRE_ACK, 500, 1);
	assert_block(0, 1000, 1100);
}

NET_TEST(more_holes_than_we_track_lose_nothing)
{
	assert_ok(connect_to_head());
	for (uint64_t at = 10; at < 4000; at += 20)
		inject(WIRE_ACK, at, 10);
	for (uint64_t at = 0; at < 4000; at += 10)
		inject(WIRE_ACK | (at == 3990 ? WIRE_FIN : 0), at, 10);
	read_stream(4000, MIB, 0);
}

NET_TEST(a_damaged_or_cut_segment_changes_nothing)
{
	struct span whole;

	assert_ok(connect_to_head());
	inject(WIRE_ACK | WIRE_FIN, 50, 100);
	whole = tcp_peer_packet(buffer, WIRE_ACK, 0, 120);
	for (size_t at = 20; at < whole.len; at++) {
		fake_inject(
			net, ETHERTYPE_IPV4,
			wire_ip(packet, HEAD_IP, NODE_IP, 6, 1, 0, span_of(buffer + 20, at - 20)));
		buffer[at] ^= 0x40;
		fake_inject(net, ETHERTYPE_IPV4, whole);
		buffer[at] ^= 0x40;
	}
	assert_int_equal(drops(DROP_MALFORMED) + drops(DROP_CHECKSUM), 2 * 140);
	inject(WIRE_ACK, 0, 50);
	read_stream(150, MIB, 0);
}

NET_TEST(a_lost_ack_is_repeated_before_the_sender_times_out)
{
	size_t len;

	assert_ok(connect_to_head());
	net->loss = 1000;
	inject(WIRE_ACK, 0, 100);
	net->loss = 0;
	assert_ok(tcp_receive(tcp, buffer, MIB, &len, deadline_in_ms(10)));
	assert_fails(tcp_receive(tcp, buffer, MIB, &len, deadline_in_ms(10)), -ETIMEDOUT,
		     "192.0.2.1 port 80 stopped answering");
	assert_int_equal(tcp_peer.acked, 100);
	inject(WIRE_ACK, 100, 5);
	assert_ok(tcp_receive(tcp, buffer, MIB, &len, deadline_in_ms(10)));
	assert_int_equal(len, 5);
}

NET_TEST(a_restarted_server_is_noticed_and_earlier_data_is_kept)
{
	size_t len;

	assert_ok(connect_to_head());
	inject(WIRE_ACK, 0, 100);
	inject(WIRE_RST, 500, 0); /* in the window, but not exact */
	inject(WIRE_ACK, 100, 100);
	tcp_peer.refuses = true;
	task_sleep_ms(1);
	assert_ok(tcp_receive(tcp, buffer, MIB, &len, deadline_in_ms(1000)));
	assert_int_equal(len, 200);
	assert_fails(tcp_receive(tcp, buffer, MIB, &len, deadline_in_ms(1000)), -ECONNRESET,
		     "reset the connection");
	assert_int_equal(tcp_send(tcp, span_of(buffer, 1), deadline_in_ms(1000)), -ECONNRESET);
}

NET_TEST(sending_survives_loss_and_a_closed_window)
{
	pattern_fill(buffer, 0, 100000);
	tcp_peer.window = 0;
	assert_ok(connect_to_head());
	assert_int_equal(tcp_send(tcp, span_of(buffer, 100), deadline_in_ms(1000)), 0);
	task_sleep_ms(1000);
	assert_int_equal(tcp_peer.received, 0);
	tcp_peer.window = 5000;
	net->loss = 100;
	assert_ok(tcp_send(tcp, span_of(buffer + 100, 99900), deadline_in_ms(60000)));
	task_sleep_ms(20000);
	assert_int_equal(tcp_peer.received, 100000);
}

static void report_unreachable(struct fake_net *on, const struct wire_packet *about)
{
	fake_send_unreachable(on, about, 0);
}

NET_TEST(a_failure_to_connect_names_its_cause)
{
	tcp_peer.refuses = true;
	assert_fails(connect_to_head(), -ECONNREFUSED, "192.0.2.1 port 80 refused");
	tcp_peer.silent = true;
	assert_fails(connect_to_head(), -ETIMEDOUT, "does not answer");
	assert_fails(tcp_connect(&tcp, ABSENT_IP, 80, deadline_in_ms(5000)), -EHOSTUNREACH, "ARP");
	net->on_packet = report_unreachable;
	assert_fails(tcp_connect(&tcp, FAR_IP, 80, deadline_in_ms(5000)), -ENETUNREACH, "router");
	net->on_packet = NULL;
	host_fail_allocation(0);
	assert_int_equal(tcp_connect(&tcp, FAR_IP, 80, deadline_in_ms(5000)), -ENOMEM);
	press_ctrl_c_in(100);
	assert_int_equal(connect_to_head(), -ECANCELED);
}

NET_TEST(trouble_on_our_side_is_named)
{
	size_t len;

	assert_ok(connect_to_head());
	netdev_set_link(&net->device, false);
	assert_fails(tcp_receive(tcp, buffer, 1, &len, deadline_in_ms(500)), -ETIMEDOUT,
		     "no cable");
	netdev_set_link(&net->device, true);
	assert_ok(settings_set("net0/ip", "192.0.2.101"));
	assert_false(tcp_is_idle(tcp));
	assert_fails(tcp_receive(tcp, buffer, 1, &len, deadline_in_ms(500)), -ENOTCONN, "address");

	start_afresh(1);
	assert_ok(connect_to_head());
	netdev_close(&net->device);
	assert_fails(tcp_receive(tcp, buffer, 1, &len, deadline_in_ms(500)), -ENETDOWN, "closed");
}

static void close_and_settle(void)
{
	tcp_close(tcp);
	tcp = NULL;
	task_sleep_ms(10000);
}

NET_TEST(closing_is_polite_unless_data_is_unread_and_leaves_nothing)
{
	size_t heap = mem_bytes_in_use(), ram;
	uint32_t first_isn;
	uint16_t first_port;

	assert_ok(connect_to_head());
	assert_true(tcp_is_idle(tcp));
	close_and_settle();
	assert_true(tcp_peer.node_finished);
	assert_int_equal(tcp_peer.resets, 0);
	ram = host_ram_free_bytes();
	first_isn = tcp_peer.node_isn;
	first_port = tcp_peer.node_port;

	tcp_peer_start(net);
	assert_ok(connect_to_head());
	inject(WIRE_ACK, 0, 10);
	assert_false(tcp_is_idle(tcp));
	close_and_settle();
	assert_int_equal(tcp_peer.resets, 1);
	assert_int_not_equal(tcp_peer.node_isn, first_isn);

	tcp_peer_start(net);
	assert_ok(connect_to_head());
	assert_true(first_port >= 49152 && tcp_peer.node_port >= 49152);
	tcp_peer.silent = true;
	close_and_settle();
	assert_int_equal(mem_bytes_in_use(), heap);
	assert_int_equal(host_ram_free_bytes(), ram);
}

NET_TEST(a_segment_for_no_connection_is_reset)
{
	inject(WIRE_SYN, 0, 0);
	inject(WIRE_ACK, 0, 10);
	inject(WIRE_RST, 0, 0);
	task_sleep_ms(1);
	assert_int_equal(tcp_peer.resets, 2);
}

#define CASE(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		CASE(a_download_needs_few_acks_and_no_allocation),
		CASE(packets_that_come_one_at_a_time_need_few_acks_too),
		CASE(a_sender_with_little_in_flight_is_not_kept_waiting),
		CASE(the_window_fits_the_ring_however_slow_the_reader),
		CASE(connected_mode_takes_large_segments),
		CASE(the_window_closes_when_nobody_reads_and_opens_again),
		CASE(every_byte_is_right_on_a_hostile_wire),
		CASE(loss_is_repaired_without_timeouts_or_needless_copies),
		CASE(any_order_of_segments_gives_the_same_bytes),
		CASE(sack_reports_the_latest_island_first_and_duplicates_once),
		CASE(more_holes_than_we_track_lose_nothing),
		CASE(a_damaged_or_cut_segment_changes_nothing),
		CASE(a_lost_ack_is_repeated_before_the_sender_times_out),
		CASE(a_restarted_server_is_noticed_and_earlier_data_is_kept),
		CASE(sending_survives_loss_and_a_closed_window),
		CASE(a_failure_to_connect_names_its_cause),
		CASE(trouble_on_our_side_is_named),
		CASE(closing_is_polite_unless_data_is_unread_and_leaves_nothing),
		CASE(a_segment_for_no_connection_is_reset),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
