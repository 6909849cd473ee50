/* The embedded subnet manager and the switches. */
#include "lab/bench.h"

enum {
	DOWN = 1,
	INIT = 2,
	ACTIVE = 4,
	JOIN = 0x02
};

static bool reaches(struct bench_port *from, uint16_t dlid, struct bench_port *to)
{
	struct lab_packet packet = bench_datagram(from, dlid, "ping", 4);

	bench_send(from, &packet);
	return bench_take(to, &packet) && memcmp(packet.payload, "ping", 4) == 0;
}

static void activates_500_ports_and_routes_between_switches(void **state)
{
	struct bench *bench = *state;
	struct bench_port *ports;

	bench_start(bench, 500);
	bench_run(bench, 0);
	ports = bench->ports;
	for (unsigned int i = 0; i < 500; i++) {
		assert_int_equal(bench_state(&ports[i]), ACTIVE);
		assert_int_equal(lab_get64(ports[i].info + 8), 0xfe80000000000000);
		assert_true(reaches(&ports[499 - i], bench_lid(&ports[i]), &ports[i]));
	}
	assert_int_equal(bench_member(bench, &ports[3], JOIN, 0xffff, NULL), 0);
	assert_int_equal(bench_member(bench, &ports[499], JOIN, 0xffff, NULL), 0);
	assert_true(reaches(&ports[3], 0xc000, &ports[499]));
	assert_int_equal(ports[3].packets.count + ports[498].packets.count, 0);
	assert_int_equal(bench->frames, 1);
}

static void a_deaf_port_holds_up_no_other_and_is_asked_again(void **state)
{
	struct bench *bench = *state;

	bench_start(bench, 2);
	bench->ports[0].deaf = true;
	bench_run(bench, 30000);
	assert_int_equal(bench_state(&bench->ports[0]), INIT);
	assert_int_equal(bench_state(&bench->ports[1]), ACTIVE);
	bench->ports[0].deaf = false;
	bench_run(bench, 200);
	assert_int_equal(bench_state(&bench->ports[0]), ACTIVE);
}

static void a_sweep_notices_an_active_port_that_stopped_answering(void **state)
{
	struct bench *bench = *state;

	bench_start(bench, 1);
	bench_run(bench, 25000);
	assert_int_equal(lab_fabric_stats(bench->fabric)->sm_timeouts, 0);
	bench->ports->deaf = true;
	bench_run(bench, 10000);
	assert_true(lab_fabric_stats(bench->fabric)->sm_timeouts > 0);
}

static void survives_the_loss_of_management_packets(void **state)
{
	struct bench *bench = *state;

	bench_start(bench, 20);
	bench_fault(bench, "mad-loss=30%");
	bench_run(bench, 60000);
	for (unsigned int i = 0; i < 20; i++)
		assert_int_equal(bench_state(&bench->ports[i]), ACTIVE);
	assert_true(lab_fabric_stats(bench->fabric)->fault_lost > 20);
}

static void a_link_that_drops_loses_its_joins_and_keeps_its_lid(void **state)
{
	struct bench *bench = *state;
	uint16_t lid;

	bench_start(bench, 2);
	bench_run(bench, 0);
	lid = bench_lid(bench->ports);
	assert_int_equal(bench_member(bench, bench->ports, JOIN, 0xffff, NULL), 0);
	bench_fault(bench, "no-cable=1@1s+2s");
	bench_run(bench, 999);
	assert_int_equal(lab_fabric_memberships(bench->fabric, BENCH_GUID), 1);
	bench_run(bench, 2000);
	assert_int_equal(bench_state(&bench->ports[0]), DOWN);
	assert_int_equal(bench_state(&bench->ports[1]), ACTIVE);
	bench_run(bench, 1);
	assert_int_equal(bench_state(&bench->ports[0]), ACTIVE);
	assert_int_equal(bench_lid(bench->ports), lid);
	assert_int_equal(lab_fabric_memberships(bench->fabric, BENCH_GUID), 0);
}

static void a_link_flaps(void **state)
{
	struct bench *bench = *state;

	bench_start(bench, 1);
	bench_fault(bench, "flap=100+500ms");
	for (unsigned int turn = 0; turn < 8; turn++) {
		bench_run(bench, 50);
		assert_int_equal(bench_state(bench->ports),
				 turn < 5 && turn % 2 == 0 ? DOWN : ACTIVE);
		bench_run(bench, 50);
	}
}

static void a_late_manager_finds_the_waiting_port(void **state)
{
	struct bench *bench = *state;

	bench_start(bench, 1);
	bench_fault(bench, "no-sm+20s");
	bench_run(bench, 19999);
	assert_int_equal(bench_state(bench->ports), INIT);
	bench_run(bench, 1);
	assert_int_equal(bench_state(bench->ports), ACTIVE);
}

static void a_new_manager_forgets_joins_and_asks_for_them(void **state)
{
	static const char *const faults[] = { "sm-restart", "reregister", "no-sm+1s",
					      "sm-failover" };
	struct bench *bench = *state;

	bench_start(bench, 1);
	bench_run(bench, 0);
	for (unsigned int i = 0; i < 4; i++) {
		assert_int_equal(lab_get16(bench->ports->info + 18), LAB_HEAD_LID);
		assert_int_equal(bench_member(bench, bench->ports, JOIN, 0xffff, NULL), 0);
		bench_fault(bench, faults[i]);
		bench_run(bench, 1000);
		assert_int_equal(bench->ports->reregistrations, i + 1);
		assert_int_equal(lab_fabric_memberships(bench->fabric, BENCH_GUID), 0);
	}
	assert_int_equal(bench_member(bench, bench->ports, JOIN, 0xffff, NULL), 0);
	lab_put16(bench->ports->info + 18, LAB_HEAD_LID);
	assert_int_equal(bench_member(bench, bench->ports, JOIN, 0xffff, NULL), BENCH_NO_ANSWER);
}

static void a_changed_lid_is_routed_and_the_old_one_is_not(void **state)
{
	struct bench *bench = *state;
	uint16_t old;

	bench_start(bench, 2);
	bench_run(bench, 0);
	old = bench_lid(bench->ports);
	bench_fault(bench, "lid-change");
	bench_run(bench, 0);
	assert_false(reaches(&bench->ports[1], old, &bench->ports[0]));
	assert_true(reaches(&bench->ports[1], bench_lid(bench->ports), &bench->ports[0]));
}

static void sets_the_mkey_and_the_partitions(void **state)
{
	struct bench *bench = *state;

	bench->config.partitions[0] = (struct lab_partition){ 0x12, LAB_MEMBER_LIMITED };
	bench->config.partitions[1] = (struct lab_partition){ 0x34, LAB_MEMBER_NONE };
	bench->config.partitions[2] = (struct lab_partition){ 0x56, LAB_MEMBER_FULL };
	bench->config.partition_count = 3;
	bench_start(bench, 1);
	bench_fault(bench, "mkey=0x1234");
	bench_run(bench, 0);
	assert_int_equal(lab_get64(bench->ports->pkeys), 0xffff001280560000);
	assert_int_equal(lab_get64(bench->ports->info), 0x1234);
	assert_int_equal(bench->ports->info[34] >> 6, 2);
}

/* Returns the status of the switch's answer to a one-hop directed route. */
static int ask_switch(struct bench *bench, uint8_t method, uint8_t attribute, uint32_t modifier,
		      uint8_t *data)
{
	uint8_t mad[256] = { 1, 0x81, 1, method, 0, 0, 1, 1, [17] = attribute, [129] = 1 };
	struct lab_packet packet = bench_datagram(bench->ports, 0, mad, sizeof(mad));

	packet.vl = 15;
	packet.slid = packet.dlid = 0xffff;
	packet.dest_qpn = packet.src_qpn = 0;
	lab_put32(mad + 20, modifier);
	lab_put32(mad + 32, 0xffffffff);
	memcpy(mad + 64, data, 64);
	bench_send(bench->ports, &packet);
	bench_run(bench, 0);
	assert_true(bench_take(bench->ports, &packet));
	assert_int_equal(packet.payload[193], 2); /* the port that it came in by */
	memcpy(data, packet.payload + 64, 64);
	return lab_get16(packet.payload + 4) ^ 0x8000;
}

static void an_unmanaged_switch_forwards_nothing_and_checks_what_it_is_told(void **state)
{
	struct bench *bench = *state;
	uint8_t data[64] = { 0 };

	bench->config.embedded_head = false;
	bench_start(bench, 2);
	assert_false(reaches(&bench->ports[0], 2, &bench->ports[1]));
	assert_int_equal(ask_switch(bench, 1, 0x11, 0, data), 0);
	assert_int_equal(lab_get16(data + 2), 0x0208); /* a switch of 8 ports */
	assert_int_equal(ask_switch(bench, 1, 0x12, 0, data), 0);
	assert_true(data[11] & 4);
	assert_int_equal(ask_switch(bench, 2, 0x12, 0, data), 0);
	assert_false(data[11] & 4);
	assert_int_equal(ask_switch(bench, 1, 0x15, 9, data), 0x1c);
	data[32] = ACTIVE; /* without being armed first */
	assert_int_equal(ask_switch(bench, 2, 0x15, 3, data), 0x1c);
	assert_int_equal(data[32] & 0xf, INIT);
	data[32] = 0;
	data[33] = 0x30; /* disabled */
	assert_int_equal(ask_switch(bench, 2, 0x15, 3, data), 0);
	assert_int_equal(bench_state(&bench->ports[1]), DOWN);
	assert_int_equal(ask_switch(bench, 2, 0x19, 128, data), 0x1c);
	assert_int_equal(ask_switch(bench, 2, 0x1b, 1u << 28, data), 0x1c);
	assert_int_equal(ask_switch(bench, 1, 0x77, 0, data), 0x0c);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		BENCH_TEST(activates_500_ports_and_routes_between_switches),
		BENCH_TEST(a_deaf_port_holds_up_no_other_and_is_asked_again),
		BENCH_TEST(a_sweep_notices_an_active_port_that_stopped_answering),
		BENCH_TEST(survives_the_loss_of_management_packets),
		BENCH_TEST(a_link_that_drops_loses_its_joins_and_keeps_its_lid),
		BENCH_TEST(a_link_flaps),
		BENCH_TEST(a_late_manager_finds_the_waiting_port),
		BENCH_TEST(a_new_manager_forgets_joins_and_asks_for_them),
		BENCH_TEST(a_changed_lid_is_routed_and_the_old_one_is_not),
		BENCH_TEST(sets_the_mkey_and_the_partitions),
		BENCH_TEST(an_unmanaged_switch_forwards_nothing_and_checks_what_it_is_told),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
