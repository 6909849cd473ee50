/* What the eHCA's model does for a driver that keeps the rules. */
#include "model/ehca/partition.h"

#define GROUP_HIGH 0xff12401bffff0000
#define GROUP_LOW 0x1234

static int finish(void **state)
{
	(void)state;
	if (part.rule)
		print_error("%s: %s\n", part.rule, part.sentence);
	part_destroy();
	return part.rule ? -1 : 0;
}

/* Takes the next CQE, which must have these, and gives it back. */
static const uint8_t *expect(const struct part_qp *qp, uint8_t operation, uint32_t status)
{
	const uint8_t *cqe = part_poll(&part.cq);

	assert_non_null(cqe);
	assert_int_equal(lab_get32(cqe + 0x3c), status);
	assert_int_equal(lab_get32(cqe + 0x14), qp->number);
	assert_int_equal(lab_get32(cqe + 0x1c), 0x55);
	assert_int_equal(cqe[0x08], operation);
	assert_int_equal(cqe[0x09] & 0x80, operation < 0x20 ? 0x80 : 0);
	part_store(&part.cq, 0x38, 1);
	return cqe;
}

static void post_receive(struct part_qp *qp, uint64_t buffer, uint32_t len)
{
	part_receive(qp, buffer, len);
	part_store(&qp->receive, 0x30, 1);
}

static uint32_t next_notification(void)
{
	MUST(RESET_EVENTS, part.neq.handle, UINT64_MAX);
	return part_notification();
}

static void a_whole_life_leaves_nothing(void **state)
{
	(void)state;
	part_start("");
	assert_true(part.busy_answers > 0);
	assert_true(lab_hca_firmware_running(part.hca));
	assert_true(lab_hca_mapped_pages(part.hca) > 0);
	part_stop();
	assert_int_equal(lab_hca_port_status(part.hca, 1).state, 1);
	assert_int_equal(lab_hca_mapped_pages(part.hca), 0);
	assert_true(lab_hca_check_handover(part.hca));
}

static void the_blocks_describe_the_adapter_and_its_ports(void **state)
{
	const uint8_t *block;
	uint64_t page;

	(void)state;
	part_start("guid=0x1122334455667701 max_cqes=999");
	MUST(QUERY_HCA, page = part_page());
	block = part_at(page);
	assert_int_equal(lab_get32(block + 0x04), 2);
	assert_int_equal(lab_get32(block + 0x88), 999);
	assert_int_equal(lab_get32(block + 0xb0), 0xf0000000);
	assert_int_equal(lab_get32(block + 0xc0), 2);
	assert_int_equal(lab_get32(block + 0xcc), 0x02000020);
	assert_int_equal(lab_get64(block + 0xd0), 0x1122334455667700);
	MUST(MODIFY_PORT, 2, 0x00010800);
	block = part_port(2);
	assert_int_equal(lab_get32(block), 4);
	assert_int_equal(lab_get32(block + 0x0c), part_lid(2));
	assert_int_equal(lab_get32(block + 0x1c), LAB_HEAD_LID);
	assert_int_equal(lab_get32(block + 0x20), 0x00010800);
	assert_int_equal(lab_get64(block + 0x30), LAB_SUBNET_PREFIX);
	assert_int_equal(lab_get16(block + 0x3c), 0xffff);
	assert_int_equal(lab_get64(block + 0x84), 1UL << 31);
	assert_int_equal(lab_get64(block + 0x94), 0x500000004); /* link up, active */
	assert_int_equal(lab_get64(block + 0x9c), 0x200000002); /* DDR, 4X */
	assert_int_equal(lab_get64(block + 0x800), 0x1122334455667702);
}

static void an_old_adapter_reports_zeros_and_needs_no_grh_flag(void **state)
{
	static const uint8_t zeros[16];
	const uint8_t *block;
	struct part_qp qp;

	(void)state;
	part_start("old_firmware=1 hardware_version=0x01000003");
	block = part_port(1);
	assert_int_equal(lab_get32(block), 4);
	assert_int_equal(lab_get64(block + 0x84), 0);
	assert_memory_equal(block + 0x94, zeros, sizeof(zeros));
	qp = part_qp(PART_UD);
	assert_int_equal(MODIFY(&qp, 0x8a40000000000000, [4] = 1, [9] = 2), 0);
	part_enable(&qp);
	assert_int_equal(MODIFY(&qp, IBM_BIT(9), [9] = 3), 0);
}

static void a_port_starts_with_qp1_and_the_partition_gets_it_late(void **state)
{
	(void)state;
	part_open("activate_us=2000000");
	part_run_ms(500);
	assert_int_equal(lab_get32(part_port(1) + 0x98), 1);
	MUST(DEFINE_AQP1, part_qp(PART_UD).send.handle, 1);
	part_run_ms(1500);
	assert_int_equal(lab_get32(part_port(1) + 0x98), 4);
	assert_int_equal(lab_get32(part_port(1)), 3);
	assert_int_equal(part_notification(), 0);
	part_run_ms(2000);
	assert_int_equal(lab_get32(part_port(1)), 4);
	assert_int_equal(part_notification(), 0x30018000);
}

static void notifications_wait_for_reset_events(void **state)
{
	(void)state;
	part_start("");
	part_fault("no-cable=2+100ms");
	part_run_ms(2000);
	assert_int_equal(lab_get32(part_port(2)), 4);
	assert_int_equal(part_notification(), 0x30020000);
	assert_int_equal(part_notification(), 0);
	assert_int_equal(next_notification(), 0x30028000);
}

static void assert_notifies(const char *fault, uint32_t wanted)
{
	uint32_t event;

	part_fault(fault);
	part_run_ms(1000);
	while ((event = next_notification()) != wanted)
		assert_int_not_equal(event, 0);
	while (next_notification())
		;
}

static void the_managers_changes_are_notified(void **state)
{
	(void)state;
	part_start("");
	assert_notifies("reregister", 0x34018000);
	assert_notifies("sm-failover", 0x31010000);
	assert_notifies("lid-change", 0x31028000);
}

static void datagrams_go_round_every_ring(void **state)
{
	struct part_qp from, to;
	uint64_t source, target;

	part_start(*state);
	from = part_ud(1), to = part_ud(2);
	source = part_page(), target = part_page();
	for (uint32_t i = 0; i < 200; i++) {
		const uint8_t *cqe;

		lab_put32(part_at(source), i);
		post_receive(&to, target, 4096);
		part_datagram(&from, part_lid(2), to.number, source, 4 + i)[0x20] = i % 16;
		part_send(&from, 1);
		assert_int_equal(lab_get64(expect(&from, 0x80, 0)), i);
		cqe = expect(&to, 0x01, 0);
		assert_int_equal(lab_get64(cqe), i);
		assert_int_equal(cqe[0x09], 0x80);
		assert_int_equal(lab_get32(cqe + 0x0c), 44 + i);
		assert_int_equal(cqe[0x19], i % 16);
		assert_int_equal(lab_get32(cqe + 0x24), from.number);
		assert_int_equal(lab_get16(cqe + 0x2a), part_lid(1));
		assert_int_equal(lab_get32(part_at(target) + 40), i);
		assert_null(part_poll(&part.cq));
	}
}

static void qp1_is_1_on_the_wire_and_an_armed_cq_raises_one_event(void **state)
{
	const uint8_t *cqe;

	(void)state;
	part_start("");
	part_store(&part.cq, 0x60, IBM_BIT(0));
	post_receive(&part.qp1[1], part_page(), 296);
	part_datagram(&part.qp1[0], part_lid(2), 1, part_page(), 256);
	part_send(&part.qp1[0], 1);
	assert_int_equal(lab_hca_bar_read(part.hca, part.cq.registers + 0x30, 8),
			 part.cq.entries - 2);
	expect(&part.qp1[0], 0x80, 0);
	cqe = expect(&part.qp1[1], 0x01, 0);
	assert_int_equal(lab_get32(cqe + 0x24), 1);
	assert_int_equal(lab_get16(cqe + 0x2e), 0);
	assert_int_equal(lab_get64(part_poll(&part.eq)) & 0xff000000ffffffff, 0xc000000000000077);
	assert_null(part_poll(&part.eq));
}

static bool hears_itself(struct part_qp *qp, uint16_t lid)
{
	uint64_t target = part_page();
	uint8_t *wqe = part_datagram(qp, lid, 0xffffff, part_page(), 8);

	wqe[0x09] = 0;
	wqe[0x21] = 1;
	lab_put64(wqe + 0x38, 0x6UL << 60 | 0xabUL << 51 | 0x1234UL << 32 | 0x1b40);
	memcpy(wqe + 0x48, part_port(1) + 0x800, 8);
	lab_put64(wqe + 0x50, GROUP_HIGH);
	lab_put64(wqe + 0x58, GROUP_LOW);
	if (qp->receive.position == part.cq.position)
		post_receive(qp, target, 100);
	part_send(qp, 1);
	return part_poll(&part.cq);
}

static void a_group_is_heard_by_mgid_and_mlid(void **state)
{
	struct part_qp qp;
	uint64_t target;

	(void)state;
	part_start("max_groups=1");
	qp = part_ud(1);
	post_receive(&qp, target = part_page(), 100);
	MUST(ATTACH, qp.send.handle, 0xc005, GROUP_LOW, GROUP_HIGH);
	assert_int_equal(CALL(ATTACH, qp.send.handle, 0xc006, GROUP_LOW + 1, GROUP_HIGH), -41);
	assert_false(hears_itself(&qp, 0xc004));
	assert_true(hears_itself(&qp, 0xc005));
	assert_int_equal(part_entry(&part.cq, 0)[0x09], 0xa0);
	assert_int_equal(lab_get32(part_at(target)), 0x6ab01234); /* in the wire's format */
	MUST(DETACH, qp.send.handle, 0xc005, GROUP_LOW, GROUP_HIGH);
	assert_false(hears_itself(&qp, 0xc005));
}

static void aim(uint8_t *wqe, uint64_t address, uint32_t key)
{
	lab_put64(wqe + 0x20, address - PART_RAM_BASE + PART_WINDOW);
	lab_put32(wqe + 0x28, key);
}

static void a_connection_sends_writes_and_reads(void **state)
{
	uint64_t source = PART_RAM_BASE + 100, target = PART_RAM_BASE + 0x10001;
	struct part_qp pair[2];

	(void)state;
	part_start("");
	part_connect(pair);
	for (unsigned int i = 0; i < 9000; i++)
		part_at(source)[i] = i % 251;
	post_receive(&pair[1], target, 9000);
	part_message(pair, 0x80, source, 9000);
	aim(part_message(pair, 0x20, source, 9000), target + 10000, part.remote_key);
	aim(part_message(pair, 0x40, target + 20000, 9000), source, part.remote_key);
	part_send(pair, 3);
	part_run_ms(5);
	assert_int_equal(lab_get32(expect(&pair[1], 0x01, 0) + 0x0c), 9000);
	expect(pair, 0x80, 0);
	expect(pair, 0x20, 0);
	expect(pair, 0x40, 0);
	for (uint64_t i = 0; i < 3; i++)
		assert_memory_equal(part_at(target + 10000 * i), part_at(source), 9000);
}

static void large_and_shared_regions_translate(void **state)
{
	uint64_t list, region, source, start = 0x7000000 + 0xfffc;
	struct part_qp pair[2];
	uint32_t key;
	uint8_t *wqe;

	(void)state;
	part_start("");
	part_connect(pair);
	list = part_page(), source = part_page();
	lab_put64(part_at(list), PART_RAM_BASE + 0x30000);
	lab_put64(part_at(list) + 8, PART_RAM_BASE + 0x10000);
	MUST(ALLOC, 5, 0xfffc, 8, 0x01000000UL << 32, PART_PD);
	region = part.r[4];
	MUST(RPAGES, 0x100, region, list, 2);
	MUST(REGISTER_SMR, region, start, PART_ALL_RIGHTS, PART_PD);
	key = part.r[7];
	MUST(QUERY_MR, part.r[4]);
	assert_int_equal(part.r[4], 8);
	assert_int_equal(part.r[5], start);
	assert_int_equal((uint32_t)part.r[9], key);
	lab_put64(part_at(source), 0x1122334455667788);
	wqe = part_message(pair, 0x20, source, 8);
	lab_put64(wqe + 0x20, start);
	lab_put32(wqe + 0x28, key);
	part_send(pair, 1);
	assert_int_equal(lab_get32(part_at(PART_RAM_BASE + 0x3fffc)), 0x11223344);
	assert_int_equal(lab_get32(part_at(PART_RAM_BASE + 0x10000)), 0x55667788);
}

static void assert_stands_at(uint64_t address, const struct part_ring *ring, uint64_t position)
{
	assert_ptr_equal(part_at(address & ~IBM_BIT(0)), part_entry(ring, position));
}

static void nothing_is_flushed_after_an_error(void **state)
{
	struct part_qp pair[2];

	(void)state;
	part_start("");
	part_connect(pair);
	post_receive(pair, part_page(), 100);
	aim(part_message(pair, 0x20, PART_RAM_BASE, 8), PART_RAM_BASE, part.local_key);
	part_message(pair, 0x80, PART_RAM_BASE, 8);
	part_send(pair, 2);
	part_run_ms(50);
	expect(pair, 0x20, 0x80001007);
	assert_null(part_poll(&part.cq));
	assert_int_equal(part_qp_word(pair, 9), 128);
	assert_int_equal(lab_get64(part_poll(&part.eq)),
			 0x85UL << 56 | (uint64_t)pair[1].number << 32 | 0x55);
	MUST(DISABLE, 4, pair->send.handle);
	assert_stands_at(part.r[4], &pair->send, 1);
	assert_stands_at(part.r[5], &pair->receive, 0);
}

static void a_failed_datagram_is_purged_on_the_way_back_to_rts(void **state)
{
	struct part_qp qp;

	(void)state;
	part_start("waive=memory-key");
	qp = part_ud(1);
	for (int i = 0; i < 4; i++)
		part_datagram(&qp, part_lid(2), 0x99, PART_RAM_BASE, 8)[0x6b] ^= i == 1;
	part_send(&qp, 4);
	expect(&qp, 0x80, 0);
	expect(&qp, 0x80, 0x80000004);
	assert_null(part_poll(&part.cq));
	assert_int_equal(part_qp_word(&qp, 9), 8);
	MUST(DISABLE, 2, qp.send.handle);
	assert_stands_at(part.r[4], &qp.send, 1);
	for (int i = 1; i < 4; i++)
		lab_put16(part_entry(&qp.send, i) + 0x0c, 0x0800);
	assert_int_equal(MODIFY(&qp, IBM_BIT(9), [9] = 5), 0);
	part_send(&qp, 2);
	for (int i = 1; i < 4; i++)
		assert_int_equal(lab_get64(expect(&qp, 0x80, 0x80000010)), i);
	part_datagram(&qp, part_lid(2), 0x99, PART_RAM_BASE, 8);
	part_send(&qp, 1);
	assert_int_equal(lab_get64(expect(&qp, 0x80, 0)), 4);
}

static void a_cq_in_error_must_be_forced(void **state)
{
	struct part_qp qp;
	uint64_t block;

	(void)state;
	part_start("waive=cq-overrun");
	part.cq = part_cq(1);
	qp = part_ud(1);
	for (uint64_t i = 0; i <= part.cq.entries; i++) {
		part_datagram(&qp, part_lid(2), 0x99, PART_RAM_BASE, 8);
		part_send(&qp, 1);
	}
	assert_int_equal(part_poll(&part.eq)[0], 0x87);
	part_free_qp(&qp);
	assert_int_equal(CALL(FREE, part.cq.handle), -45);
	MUST(ERROR_DATA, part.cq.handle, block = part_page());
	assert_int_equal(part_at(block)[16], 4);
	MUST(FREE, part.cq.handle, 1);
}

static void long_busy_repeats_and_names_its_time(void **state)
{
	(void)state;
	part_create("long_busy=1 busy_hint=1 busy_repeats=3");
	MUST(QUERY_HCA, part_page());
	assert_int_equal(part.busy_answers, 3);
	assert_int_equal(part.now_ns, 30000000);
	assert_int_equal(lab_hca_stats(part.hca)->commands, 1);
}

static void a_call_can_be_made_to_fail_or_to_hang(void **state)
{
	(void)state;
	part_start("");
	lab_hca_fail_command(part.hca, 1, 9);
	MUST(QUERY_HCA, part_page());
	assert_int_equal(CALL(DISABLE, 1, part.qp1[0].send.handle), -9);
	MUST(FREE, part.qp1[0].send.handle); /* out of order, but it had no choice */
	lab_hca_hang_command(part.hca, 0);
	assert_int_equal(CALL(QUERY_HCA, part_page()), 9900);
	assert_int_equal(CALL(FREE, part.region), 9900);
}

static void a_failed_adapter_says_so_and_lets_go(void **state)
{
	(void)state;
	part_start("");
	lab_hca_fatal_error(part.hca);
	assert_int_equal(part_notification(), 0x32000000);
	assert_int_equal(lab_hca_port_status(part.hca, 1).state, 1);
	assert_int_equal(CALL(QUERY_PORT, 1, part_page()), -1);
	part_stop();
	assert_true(lab_hca_check_handover(part.hca));
}

static void a_qp1_of_an_earlier_system_blocks_the_port(void **state)
{
	(void)state;
	part_open("left_running=1 max_cqs=1");
	assert_int_equal(CALL(DEFINE_AQP1, part_qp(PART_UD).send.handle, 1), -39);
	assert_int_equal(CALL(ALLOC, 2, part.eq.handle, 0, 10), -44);
}

#define TEST(name) cmocka_unit_test_teardown(name, finish)
#define TEST_WITH(name, settings) \
	cmocka_unit_test_prestate_setup_teardown(name, NULL, finish, settings)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_whole_life_leaves_nothing),
		TEST(the_blocks_describe_the_adapter_and_its_ports),
		TEST(an_old_adapter_reports_zeros_and_needs_no_grh_flag),
		TEST(a_port_starts_with_qp1_and_the_partition_gets_it_late),
		TEST(notifications_wait_for_reset_events),
		TEST(the_managers_changes_are_notified),
		TEST_WITH(datagrams_go_round_every_ring, "generous=1"),
		TEST_WITH(datagrams_go_round_every_ring, "generous=0"),
		TEST(qp1_is_1_on_the_wire_and_an_armed_cq_raises_one_event),
		TEST(a_group_is_heard_by_mgid_and_mlid),
		TEST(a_connection_sends_writes_and_reads),
		TEST(large_and_shared_regions_translate),
		TEST(nothing_is_flushed_after_an_error),
		TEST(a_failed_datagram_is_purged_on_the_way_back_to_rts),
		TEST(a_cq_in_error_must_be_forced),
		TEST(long_busy_repeats_and_names_its_time),
		TEST(a_call_can_be_made_to_fail_or_to_hang),
		TEST(a_failed_adapter_says_so_and_lets_go),
		TEST(a_qp1_of_an_earlier_system_blocks_the_port),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
