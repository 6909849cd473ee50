/* Each misdeed breaks one rule of the eHCA, on an adapter whose ports are up. */
#include "model/ehca/partition.h"

static struct part_qp qp, pair[2];

#define MISDEED(name) static void name(void)

static uint8_t *datagram(void)
{
	qp = part_ud(1);
	return part_datagram(&qp, part_lid(2), 0x99, part_page(), 100);
}

static void take_to_init(void)
{
	qp = part_qp(PART_UD);
	assert_int_equal(MODIFY(&qp, 0x8a40000000000000, [4] = 1, [9] = 2), 0);
}

static uint64_t bare_cq(void)
{
	MUST(ALLOC, 2, part.eq.handle, 0, 100);
	return part.r[4];
}

static uint64_t bare_region(uint64_t bytes, uint64_t page_code)
{
	MUST(ALLOC, 5, 0, bytes, page_code << 56, PART_PD);
	return part.r[4];
}

static void call_until_busy(void)
{
	uint64_t block = part_page();

	for (int i = 0; i < 7; i++)
		if (CALL_ONCE(QUERY_HCA, block) == 9900)
			return;
	fail();
}

static void allocate_qp(uint64_t controls, uint64_t sizes, int64_t status)
{
	assert_int_equal(
		CALL(ALLOC, controls, part.cq.handle, part.cq.handle, part.eq.handle, 0, sizes),
		status);
}

/* Calls */

MISDEED(another_adapter)
{
	uint64_t registers[LAB_HYPERCALL_REGISTERS] = { QUERY_HCA, 1, part_page() };

	lab_hca_hypercall(part.hca, registers);
	assert_int_equal(registers[0], -17);
}

MISDEED(unknown_call)
{
	assert_int_equal(CALL(0x194, part.qp1[0].send.handle, 1), -2);
}

MISDEED(unused_argument)
{
	assert_int_equal(CALL(QUERY_PORT, 1, part_page(), 0, 0, 0, 1), -4);
}

MISDEED(reserved_control)
{
	allocate_qp(PART_UD | IBM_BIT(40), 0x0009000903030000, -4);
}

MISDEED(freed_handle)
{
	qp = part_ud(1);
	part_free_qp(&qp);
	assert_int_equal(CALL(QUERY_QP, qp.send.handle, part_page()), -18);
}

MISDEED(notification_queue_as_eq)
{
	assert_int_equal(CALL(ALLOC, 2, part.neq.handle, 0, 10), -21);
}

MISDEED(disable_with_swapped_arguments)
{
	assert_int_equal(CALL(DISABLE, part.qp1[0].send.handle, 1), -18);
}

MISDEED(repeat_at_once)
{
	call_until_busy();
	CALL_ONCE(QUERY_HCA, PART_RAM_BASE + PART_RAM_BYTES - 4096 * part.pages_used);
}

MISDEED(repeat_with_another_block)
{
	call_until_busy();
	part_run_ms(1);
	MUST(QUERY_HCA, part_page());
	part_stop();
	assert_null(part.rule);
	assert_false(lab_hca_check_handover(part.hca));
}

MISDEED(third_port)
{
	assert_int_equal(CALL(QUERY_PORT, 3, part_page()), -31);
}

MISDEED(datagram_qp_without_room_for_the_vector)
{
	allocate_qp(PART_UD, 0x0009000901010000, -4);
}

MISDEED(halves_of_the_mgid_in_order)
{
	qp = part_ud(1);
	assert_int_equal(CALL(ATTACH, qp.send.handle, 0xc000, 0xff12401bffff0000, 0xffffffff), -32);
}

MISDEED(attach_without_the_mlid)
{
	qp = part_ud(1);
	assert_int_equal(CALL(ATTACH, qp.send.handle, 0, 0xffffffff, 0xff12401bffff0000), -32);
}

/* Pages */

MISDEED(unaligned_block)
{
	assert_int_equal(CALL(QUERY_HCA, part_page() + 64), -28);
}

MISDEED(block_outside_ram)
{
	assert_int_equal(CALL(QUERY_HCA, PART_RAM_BASE + PART_RAM_BYTES), -28);
}

MISDEED(dirty_cq_page)
{
	uint64_t page = part_page();

	part_at(page)[4095] = 1;
	CALL(RPAGES, 0, bare_cq(), page, 1);
}

MISDEED(one_page_too_many)
{
	assert_int_equal(CALL(RPAGES, 0, part.cq.handle, part_page(), 1), -40);
}

MISDEED(page_of_another_queue)
{
	assert_int_equal(CALL(RPAGES, 0, bare_cq(), part.cq.first_page, 1), -28);
}

MISDEED(receive_pages_first)
{
	allocate_qp(PART_UD, 0x0009000903030000, 0);
	assert_int_equal(CALL(RPAGES, 1, part.r[4], part_page(), 1), -4);
}

MISDEED(cq_used_before_its_last_page)
{
	part.cq.handle = bare_cq();
	allocate_qp(PART_UD, 0x0009000903030000, -20);
}

MISDEED(region_page_alone)
{
	CALL(RPAGES, 0, bare_region(4096, 0), part_page(), 1);
}

MISDEED(large_page_unaligned)
{
	uint64_t list = part_page();

	lab_put64(part_at(list) + 8, PART_RAM_BASE + 4096);
	assert_int_equal(CALL(RPAGES, 0x100, bare_region(1 << 17, 1), list, 2), -28);
}

/* States */

MISDEED(second_qp1)
{
	assert_int_equal(CALL(DEFINE_AQP1, part_qp(PART_UD).send.handle, 1), -39);
}

MISDEED(qp1_not_in_reset)
{
	qp = part_ud(1);
	part_free_qp(&part.qp1[1]);
	assert_int_equal(CALL(DEFINE_AQP1, qp.send.handle, 2), -45);
}

MISDEED(qp1_changed_before_its_port_is_available)
{
	part_free_qp(&part.qp1[0]);
	qp = part_qp(PART_UD);
	MUST(DEFINE_AQP1, qp.send.handle, 1);
	assert_int_equal(MODIFY(&qp, 0x8240000000000000, [9] = 2), -45);
}

MISDEED(qp_on_a_port_without_qp1)
{
	part_free_qp(&part.qp1[1]);
	qp = part_qp(PART_UD);
	assert_int_equal(MODIFY(&qp, 0x8a40000000000000, [4] = 2, [9] = 2), -45);
}

MISDEED(step_left_out)
{
	take_to_init();
	assert_int_equal(MODIFY(&qp, 0x2040000000000000, [9] = 5), -45);
}

MISDEED(qp1_names_its_port)
{
	assert_int_equal(MODIFY(&part.qp1[0], IBM_BIT(9), [9] = 1), 0);
	assert_int_equal(MODIFY(&part.qp1[0], 0x8a40000000000000, [4] = 1, [9] = 2), -37);
}

MISDEED(no_grh_flag_on_ehca2)
{
	take_to_init();
	part_enable(&qp);
	assert_int_equal(MODIFY(&qp, IBM_BIT(9), [9] = 3), -37);
}

MISDEED(dgid_without_a_grh)
{
	qp = part_qp(PART_RC);
	assert_int_equal(MODIFY(&qp, 0x0ac0000000000000, [4] = 1, [8] = 3, 2), 0);
	assert_int_equal(MODIFY(&qp, 0x1053ce8000000000 | IBM_BIT(30), [9] = 3), -30);
}

MISDEED(seventeenth_pkey)
{
	qp = part_qp(PART_UD);
	assert_int_equal(MODIFY(&qp, 0x8a40000000000000, [4] = 1, [6] = 16, [9] = 2), -30);
}

MISDEED(rtr_before_enabling)
{
	take_to_init();
	assert_int_equal(MODIFY(&qp, IBM_BIT(9) | IBM_BIT(17), [9] = 3, [17] = 1), -45);
}

/* Doorbells and CQs */

MISDEED(receive_before_enabling)
{
	take_to_init();
	part_receive(&qp, part_page(), 100);
	part_store(&qp.receive, 0x30, 1);
}

MISDEED(send_in_init)
{
	take_to_init();
	part_enable(&qp);
	part_send(&qp, 1);
}

MISDEED(narrow_store)
{
	lab_hca_bar_write(part.hca, part.qp1[0].send.registers + 0x24, 4, 0);
}

MISDEED(cq_register_on_a_qp)
{
	part_store(&part.qp1[0].send, 0x38, 0);
}

MISDEED(page_of_a_freed_qp)
{
	qp = part_ud(1);
	part_free_qp(&qp);
	part_ud(1);
	part_store(&qp.send, 0x20, 0);
}

MISDEED(every_slot_filled)
{
	qp = part_ud(1);
	part_store(&qp.receive, 0x30, qp.receive.pages * 4096 / qp.receive.entry_bytes - 1);
	assert_null(part.rule);
	part_store(&qp.receive, 0x30, 1);
}

MISDEED(cqe_returned_twice)
{
	datagram();
	part_send(&qp, 1);
	part_store(&part.cq, 0x38, 1);
	assert_null(part.rule);
	part_store(&part.cq, 0x38, 1);
}

MISDEED(cqes_never_returned)
{
	uint64_t buffer = part_page();

	qp = part_ud(1);
	for (uint64_t i = 0; i <= part.cq.entries; i++) {
		assert_null(part.rule);
		part_datagram(&qp, part_lid(2), 0x99, buffer, 100);
		part_send(&qp, 1);
	}
}

/* WQEs */

#define BAD_DATAGRAM(name, offset, value)     \
	MISDEED(name)                         \
	{                                     \
		datagram()[offset] = (value); \
		part_send(&qp, 1);            \
	}

BAD_DATAGRAM(too_many_segments, 0x0d, 11)
BAD_DATAGRAM(qpn_not_shifted, 0x13, 0x99)
BAD_DATAGRAM(datagram_to_qp0, 0x12, 0)
BAD_DATAGRAM(pkey_index_off_qp1, 0x0b, 1)
BAD_DATAGRAM(qkey_of_the_context, 0x18, 0x80)
BAD_DATAGRAM(wrong_mtu_code, 0x2b, 4)
BAD_DATAGRAM(empty_grh, 0x21, 1)
BAD_DATAGRAM(multicast_without_a_grh, 0x22, 0xc0)
BAD_DATAGRAM(read_on_ud, 0x08, 0x40)
BAD_DATAGRAM(longer_than_the_mtu, 0x6e, 0x10)
BAD_DATAGRAM(real_address, 0x60, 0)
BAD_DATAGRAM(unknown_key, 0x6b, 0)

MISDEED(send_without_its_total)
{
	part_connect(pair);
	lab_put64(part_message(pair, 0x80, part_page(), 100) + 0x30, 0);
	part_send(pair, 1);
}

MISDEED(region_of_another_pd)
{
	part_region(PART_ALL_RIGHTS, PART_PD + 1);
	part.local_key = part.r[6];
	datagram();
	part_send(&qp, 1);
}

MISDEED(receive_without_local_write)
{
	part_region(0, PART_PD);
	part.local_key = part.r[6];
	part_receive(&part.qp1[0], part_page(), 296);
	part_store(&part.qp1[0].receive, 0x30, 1);
}

MISDEED(no_room_for_the_grh)
{
	part_receive(&part.qp1[1], part_page(), 256);
	part_store(&part.qp1[1].receive, 0x30, 1);
	part_datagram(&part.qp1[0], part_lid(2), 1, part_page(), 256);
	part_send(&part.qp1[0], 1);
}

/* Teardown */

MISDEED(freed_without_disabling)
{
	CALL(FREE, part.qp1[0].send.handle);
}

MISDEED(freed_while_attached)
{
	qp = part_ud(1);
	MUST(ATTACH, qp.send.handle, 0xc000, 0xffffffff, 0xff12401bffff0000);
	part_free_qp(&qp);
}

MISDEED(cq_freed_before_its_qp)
{
	assert_int_equal(CALL(FREE, part.cq.handle), -16);
}

MISDEED(pages_freed_before_their_queue)
{
	part.withdrawn_page = part.neq.first_page;
	CALL(FREE, part.neq.handle);
}

MISDEED(region_left_behind)
{
	part_region(0, PART_PD);
	part_stop();
	assert_false(lab_hca_check_handover(part.hca));
}

static const struct misdeed {
	const char *name;
	void (*commit)(void);
	const char *rule, *words;
} misdeeds[] = {
#define BREAKS(name, rule, words)        \
	{                                \
#name, name, rule, words \
	}
	BREAKS(another_adapter, "call-registers", "adapter's handle"),
	BREAKS(unknown_call, "call-registers", "no call 0x194"),
	BREAKS(unused_argument, "call-registers", "in r10"),
	BREAKS(reserved_control, "call-registers", "reserved bits"),
	BREAKS(freed_handle, "object-state", "no live handle"),
	BREAKS(notification_queue_as_eq, "object-state", "kind NEQ"),
	BREAKS(disable_with_swapped_arguments, "object-state", "0x1 in r6"),
	BREAKS(repeat_at_once, "long-busy", "1000 us before"),
	BREAKS(repeat_with_another_block, "long-busy", "never repeated"),
	BREAKS(third_port, "port-number", "Port 3"),
	BREAKS(datagram_qp_without_room_for_the_vector, "command-parameter", "two on UD"),
	BREAKS(halves_of_the_mgid_in_order, "command-parameter", "(0xffffffff) is in r8"),
	BREAKS(attach_without_the_mlid, "command-parameter", "MLID (not 0)"),
	BREAKS(unaligned_block, "mailbox", "start of a page"),
	BREAKS(block_outside_ram, "dma-address", "4096 bytes"),
	BREAKS(dirty_cq_page, "queue-owner", "not zeroed"),
	BREAKS(one_page_too_many, "page-list", "all its pages"),
	BREAKS(page_of_another_queue, "page-list", "already part"),
	BREAKS(receive_pages_first, "page-list", "needs 0 in r5"),
	BREAKS(cq_used_before_its_last_page, "page-list", "before its last page"),
	BREAKS(region_page_alone, "single-page", "alone"),
	BREAKS(large_page_unaligned, "page-list", "aligned to its size"),
	BREAKS(second_qp1, "qp1-definition", "already"),
	BREAKS(qp1_not_in_reset, "qp1-definition", "in RESET"),
	BREAKS(qp1_changed_before_its_port_is_available, "port-active", "port 1"),
	BREAKS(qp_on_a_port_without_qp1, "port-active", "port 2"),
	BREAKS(step_left_out, "object-state", "from INIT to RTS"),
	BREAKS(qp1_names_its_port, "qp-mask", "mask 0x8240000000000000"),
	BREAKS(no_grh_flag_on_ehca2, "qp-mask", "mask 0x0040400000000000"),
	BREAKS(dgid_without_a_grh, "qp-mask", "mask 0x1053ce8000000000"),
	BREAKS(seventeenth_pkey, "command-parameter", "Word 6"),
	BREAKS(rtr_before_enabling, "qp-enable", "RTR"),
	BREAKS(receive_before_enabling, "qp-enable", "doorbell"),
	BREAKS(send_in_init, "send-doorbell", "before RTS"),
	BREAKS(narrow_store, "register-width", "4 bytes"),
	BREAKS(cq_register_on_a_qp, "register-address", "at 0x38"),
	BREAKS(page_of_a_freed_qp, "register-address", "no live queue"),
	BREAKS(every_slot_filled, "ring-full", "1 receives"),
	BREAKS(cqe_returned_twice, "cq-credit", "only 0"),
	BREAKS(cqes_never_returned, "cq-overrun", "is free"),
	BREAKS(too_many_segments, "wqe-format", "more segments"),
	BREAKS(qpn_not_shifted, "wqe-format", "offset 0x13"),
	BREAKS(datagram_to_qp0, "wqe-format", "QP0"),
	BREAKS(pkey_index_off_qp1, "wqe-format", "offset 0xb"),
	BREAKS(qkey_of_the_context, "wqe-format", "top bit"),
	BREAKS(wrong_mtu_code, "wqe-format", "MTU code"),
	BREAKS(empty_grh, "wqe-format", "wrong version"),
	BREAKS(multicast_without_a_grh, "wqe-format", "no GRH"),
	BREAKS(read_on_ud, "wqe-format", "operation"),
	BREAKS(longer_than_the_mtu, "wqe-format", "more bytes"),
	BREAKS(real_address, "memory-key", "does not cover"),
	BREAKS(unknown_key, "memory-key", "no region"),
	BREAKS(send_without_its_total, "wqe-format", "total length"),
	BREAKS(region_of_another_pd, "memory-key", "another PD"),
	BREAKS(receive_without_local_write, "memory-key", "no right"),
	BREAKS(no_room_for_the_grh, "ud-receive-size", "40 bytes"),
	BREAKS(freed_without_disabling, "teardown-order", "H_DISABLE_AND_GETC"),
	BREAKS(freed_while_attached, "teardown-order", "attached"),
	BREAKS(cq_freed_before_its_qp, "teardown-order", "in use"),
	BREAKS(pages_freed_before_their_queue, "teardown-order", "after its pages"),
	BREAKS(region_left_behind, "handover", "Region"),
};

#define MISDEEDS (sizeof(misdeeds) / sizeof(*misdeeds))

static void breaks_its_rule(void **state)
{
	const struct misdeed *misdeed = *state;

	part_start("");
	assert_null(part.rule);
	misdeed->commit();
	assert_contains(part.sentence, misdeed->words);
	assert_string_equal(part.rule, misdeed->rule);
	part_destroy();
}

static void each_rule_of_its_own_has_a_misdeed(void **state)
{
	const struct lab_hca_model *model = lab_hca_kind_model(LAB_HCA_EHCA);

	(void)state;
	assert_non_null(lab_rule_name(model, LAB_RULE_FIRST_OWN));
	for (unsigned int rule = LAB_RULE_FIRST_OWN; lab_rule_name(model, rule); rule++) {
		size_t i = 0;

		while (i < MISDEEDS && strcmp(misdeeds[i].rule, lab_rule_name(model, rule)) != 0)
			i++;
		if (i == MISDEEDS)
			fail_msg("nothing breaks %s", lab_rule_name(model, rule));
	}
}

int main(void)
{
	struct CMUnitTest tests[MISDEEDS + 1] = { cmocka_unit_test(
		each_rule_of_its_own_has_a_misdeed) };

	for (size_t i = 0; i < MISDEEDS; i++)
		tests[i + 1] = (struct CMUnitTest){ .name = misdeeds[i].name,
						    .test_func = breaks_its_rule,
						    .initial_state = (void *)&misdeeds[i] };
	return cmocka_run_group_tests(tests, NULL, NULL);
}
