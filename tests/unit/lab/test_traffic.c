/* The gateway, and what faults do to data. */
#include "lab/bench.h"

static const uint8_t broadcast_ip[14] = { 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, [12] = 0x08 };

static struct bench_port *start(struct bench *bench)
{
	bench_start(bench, 2);
	bench_run(bench, 0);
	assert_int_equal(bench_member(bench, bench->ports, 0x02, 0xffff, NULL), 0);
	return bench->ports;
}

static void arp_is_translated_both_ways_and_opens_unicast(void **state)
{
	struct bench *bench = *state;
	struct bench_port *port = start(bench);
	uint8_t request[60] = { 0x08, 0x06, 0, 0, 0, 32, 0x08, 0, 20, 4, 0, 1 };
	uint8_t header[14] = { [12] = 0x08, 0x06 }, reply[28] = { 0, 1, 0x08, 0, 6, 4, 0, 2 };
	struct lab_packet packet = bench_datagram(port, 0xc000, request, sizeof(request));

	lab_put32(request + 12, 0x80000000 | BENCH_QPN); /* with the flag for connected mode */
	bench_put_gid(request + 16, BENCH_GUID);
	lab_put32(request + 32, 0xc0000264);
	lab_put32(request + 56, 0xc0000201);
	bench_send(port, &packet);
	assert_int_equal(bench->frame_len, 14 + 28);
	assert_memory_equal(bench->frame + 12, "\x08\x06\0\1\x08\0\6\4\0\1", 10);
	assert_int_equal(lab_get32(bench->frame + 28), 0xc0000264);
	assert_int_equal(lab_get32(bench->frame + 38), 0xc0000201);

	memcpy(header, bench->frame + 22, 6);
	lab_put32(reply + 14, 0xc0000201);
	lab_put32(reply + 24, 0xc0000264);
	lab_fabric_send_frame(bench->fabric, header, reply, sizeof(reply));
	assert_true(bench_take(port, &packet));
	assert_int_equal(packet.dest_qpn, BENCH_QPN);
	assert_int_equal(packet.payload_len, 60);
	assert_memory_equal(packet.payload, "\x08\x06\0\0\0\x20\x08\0\x14\4\0\2", 12);
	assert_int_equal(lab_get32(packet.payload + 12), LAB_HEAD_QPN);
	assert_int_equal(lab_get64(packet.payload + 24), LAB_HEAD_GUID);
	assert_int_equal(lab_get32(packet.payload + 32), 0xc0000201);
	assert_memory_equal(packet.payload + 36, request + 12, 24);
}

/* Kea does this with a request from a node that has no address, and so has sent no ARP. */
static void an_answer_to_the_source_of_a_broadcast_reaches_its_sender(void **state)
{
	struct bench *bench = *state;
	struct bench_port *ports = start(bench);
	uint8_t request[8] = { 0x08 }, header[14] = { [12] = 0x08 };
	struct lab_packet packet = bench_datagram(ports, 0xc000, request, sizeof(request));

	bench_send(ports, &packet);
	assert_int_equal(bench->frames, 1);
	memcpy(header, bench->frame + 6, 6);
	assert_int_equal(header[0] & 1, 0);
	lab_fabric_send_frame(bench->fabric, header, (const uint8_t *)"offer!!", 8);
	assert_true(bench_take(ports, &packet));
	assert_int_equal(packet.dlid, bench_lid(ports));
	assert_int_equal(packet.dest_qpn, BENCH_QPN);
	assert_string_equal((const char *)packet.payload + 4, "offer!!");
}

static void ip_crosses_unchanged_up_to_the_mtu_and_only_to_members(void **state)
{
	struct bench *bench = *state;
	struct bench_port *ports = start(bench);
	uint8_t bytes[2049] = { 0x08 };
	struct lab_packet packet = bench_datagram(ports, LAB_HEAD_LID, bytes, 2048);

	for (size_t i = 4; i < sizeof(bytes); i++)
		bytes[i] = i * 7;
	bench_send(ports, &packet);
	assert_int_equal(bench->frame_len, 14 + 2044);
	assert_memory_equal(bench->frame, lab_head_ethernet_address, 6);
	assert_memory_equal(bench->frame + 14, bytes + 4, 2044);

	lab_fabric_send_frame(bench->fabric, broadcast_ip, bytes + 4, 2045);
	lab_fabric_send_frame(bench->fabric, broadcast_ip, bytes + 4, 2044);
	assert_true(bench_take(ports, &packet));
	assert_int_equal(packet.payload_len, 2048);
	assert_memory_equal(packet.payload, bytes, 2048);
	assert_int_equal(ports[0].packets.count + ports[1].packets.count, 0);
}

static void the_gateway_drops_what_a_card_would(void **state)
{
	struct bench *bench = *state;
	struct bench_port *port = start(bench);
	uint8_t bytes[2049] = { 0x08 };

	for (unsigned int flaw = 0; flaw < 6; flaw++) {
		struct lab_packet packet =
			bench_datagram(port, flaw == 0 ? 0xc000 : LAB_HEAD_LID, bytes, 64);

		packet.has_grh = false;
		packet.qkey += flaw == 1;
		packet.pkey -= flaw == 2;
		packet.dest_qpn += flaw == 3;
		if (flaw >= 4)
			packet.payload_len = flaw == 4 ? 3 : 2049;
		bench_send(port, &packet);
	}
	assert_int_equal(bench->frames, 0);
	assert_int_equal(lab_fabric_stats(bench->fabric)->gateway_dropped, 6);
}

/* To 239.192.7.1, whose Ethernet address lacks the bits that tell it from 239.64.7.1. */
static void send_to_group(struct bench *bench)
{
	static const uint8_t header[14] = { 0x01, 0x00, 0x5e, 0x40, 7, 1, [12] = 0x08 };
	static const uint8_t ip[100] = { 0x45, [16] = 239, 192, 7, 1 };

	lab_fabric_send_frame(bench->fabric, header, ip, sizeof(ip));
	bench_run(bench, 0);
}

static const uint8_t group_gid[16] = { 0xff, 0x12, 0x40, 0x1b, 0xff, 0xff, [12] = 15, 192, 7, 1 };

static int ask_for_group(struct bench *bench, struct bench_port *port, uint8_t method)
{
	uint8_t record[64] = { [48] = 1 };

	memcpy(record, group_gid, sizeof(group_gid));
	bench_put_gid(record + 16, port->guid);
	return bench_ask(bench, port, method, 0x38, 0x10003, record);
}

static void the_head_makes_an_ip_group_and_only_members_hear_it(void **state)
{
	struct bench *bench = *state;
	struct bench_port *ports, *far;
	struct lab_packet packet;

	bench->config.cables = 200; /* so that there are several switches */
	bench_start(bench, 200);
	bench_run(bench, 0);
	ports = bench->ports;
	far = &ports[199];
	assert_int_equal(ask_for_group(bench, far, 0x02), 0x600);
	send_to_group(bench);
	assert_int_equal(ask_for_group(bench, far, 0x02), 0);
	assert_int_equal(bench_member(bench, ports, 0x02, 0xffff, NULL), 0);
	send_to_group(bench);
	assert_true(bench_take(far, &packet));
	assert_memory_equal(packet.grh.dgid, group_gid, sizeof(group_gid));
	assert_int_equal(packet.dest_qpn, 0xffffff);
	assert_int_equal(packet.qkey, 0x0b1b);
	assert_int_equal(packet.payload_len, 104);
	assert_int_equal(ask_for_group(bench, far, 0x15), 0);
	send_to_group(bench);
	assert_int_equal(ports->packets.count + far->packets.count, 0);
	assert_int_equal(ask_for_group(bench, ports, 0x02), 0);

	lab_fabric_send_frame(bench->fabric, broadcast_ip, group_gid, sizeof(group_gid));
	assert_int_equal(lab_fabric_stats(bench->fabric)->head_multicast_bytes_out, 300);
	assert_int_equal(lab_fabric_stats(bench->fabric)->head_bytes_out, 316);
}

static void an_ip_group_can_be_refused_and_is_forgotten_by_a_new_manager(void **state)
{
	struct bench *bench = *state;
	struct bench_port *ports = start(bench);

	send_to_group(bench);
	bench_fault(bench, "multicast-refused+1s");
	assert_int_equal(ask_for_group(bench, ports, 0x02), 0x200);
	assert_int_equal(bench_member(bench, &ports[1], 0x02, 0xffff, NULL), 0);
	bench_run(bench, 1000);
	assert_int_equal(ask_for_group(bench, ports, 0x02), 0);

	bench_fault(bench, "sm-restart");
	bench_run(bench, 0);
	assert_int_equal(ask_for_group(bench, &ports[1], 0x02), 0x600);
	send_to_group(bench);
	assert_int_equal(ask_for_group(bench, &ports[1], 0x02), 0);
	send_to_group(bench);
	assert_int_equal(ports[0].packets.count, 0);
	assert_int_equal(ports[1].packets.count, 1);
}

struct tally {
	unsigned int arrived, damaged, late;
};

/* Broadcasts 1000 numbered packets, each holding its number twice. */
static struct tally send_through(struct bench *bench, const char *fault)
{
	struct tally tally = { 0 };
	struct lab_packet packet;
	uint32_t highest = 0;

	lab_fabric_clear_faults(bench->fabric);
	bench_fault(bench, fault);
	for (uint32_t number = 0; number < 1000; number++) {
		uint8_t bytes[8];

		lab_put64(bytes, number * 0x100000001ull);
		lab_fabric_send_frame(bench->fabric, broadcast_ip, bytes, sizeof(bytes));
		bench_run(bench, 0);
	}
	bench_run(bench, 10);
	while (bench_take(bench->ports, &packet)) {
		uint32_t number = lab_get32(packet.payload + 4);

		tally.arrived++;
		if (number != lab_get32(packet.payload + 8) || packet.qkey != 0x0b1b ||
		    packet.pkey != 0xffff)
			tally.damaged++;
		else if (number < highest)
			tally.late++;
		else
			highest = number;
	}
	return tally;
}

static void faults_strike_at_their_rate(void **state)
{
	struct bench *bench = *state;
	struct tally tally;

	start(bench);
	assert_in_range(send_through(bench, "loss=10%").arrived, 860, 940);
	assert_in_range(send_through(bench, "duplicate=10").arrived, 1060, 1140);
	assert_in_range(send_through(bench, "corrupt=10%").damaged, 60, 140);
	assert_int_equal(send_through(bench, "wrong-pkey").damaged, 1000);
	assert_int_equal(send_through(bench, "wrong-qkey").damaged, 1000);
	assert_int_equal(send_through(bench, "mad-loss=100%").arrived, 1000);
	/* Each packet carries 12 bytes, and the 512th reaches the mark. */
	assert_int_equal(send_through(bench, "loss=100%@6KiB").arrived, 512);
	tally = send_through(bench, "reorder=10%");
	assert_int_equal(tally.arrived, 1000);
	assert_in_range(tally.late, 50, 140);
}

static void a_bad_fault_is_explained(void **state)
{
	static const char *const cases[][2] = {
		{ "", "no fault has that name" },
		{ "los=5", "no fault has that name" },
		{ "loss", "needs a percentage" },
		{ "loss=101%", "needs a percentage" },
		{ "loss=-1", "needs a percentage" },
		{ "no-sm=1", "takes no value" },
		{ "flap=0", "whole number" },
		{ "no-cable@5", "a start is written" },
		{ "no-cable+5MiB", "a length is written" },
		{ "no-cable+1s@1s", "the form is" },
		{ "lid-change+1s", "happens once" },
		{ "no-sm", "needs the embedded head" },
	};
	struct bench *bench = *state;
	char error[200];

	bench->config.embedded_head = false;
	bench_start(bench, 1);
	for (size_t i = 0; i < sizeof(cases) / sizeof(*cases); i++) {
		assert_false(
			lab_fabric_add_fault(bench->fabric, cases[i][0], error, sizeof(error)));
		assert_contains(error, cases[i][1]);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		BENCH_TEST(arp_is_translated_both_ways_and_opens_unicast),
		BENCH_TEST(an_answer_to_the_source_of_a_broadcast_reaches_its_sender),
		BENCH_TEST(ip_crosses_unchanged_up_to_the_mtu_and_only_to_members),
		BENCH_TEST(the_gateway_drops_what_a_card_would),
		BENCH_TEST(the_head_makes_an_ip_group_and_only_members_hear_it),
		BENCH_TEST(an_ip_group_can_be_refused_and_is_forgotten_by_a_new_manager),
		BENCH_TEST(faults_strike_at_their_rate),
		BENCH_TEST(a_bad_fault_is_explained),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
