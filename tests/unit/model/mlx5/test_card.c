/* What the cards with a command queue do, and how each setting changes that. */
#include "model/mlx5/pilot.h"

static struct pilot *at(enum pilot_stage stage, const char *settings)
{
	return pilot_reach(pilot_create(LAB_HCA_CONNECTX5, settings), stage);
}

static void a_datagram_goes_round(void **state)
{
	struct pilot *pilot = at(ACTIVE, "");
	const uint8_t *entry;

	(void)state;
	for (uint32_t lap = 0; lap < 3 * PILOT_RING; lap++) {
		memset(pilot->buffer, (int)lap, 100);
		pilot_receive(pilot, &pilot->qp, 140);
		pilot_ring_send(pilot, &pilot->qp, pilot_datagram(pilot, &pilot->qp, 100));
		entry = pilot_completion(pilot);
		assert_int_equal(entry[0x3f] >> 4, 0);
		assert_int_equal(lab_get32(entry + 0x38), 0x0a << 24 | pilot->qp.number);
		assert_int_equal(lab_get16(entry + 0x3c), 2 * lap);
		entry = pilot_completion(pilot);
		assert_int_equal(entry[0x3f] >> 4, 2);
		assert_int_equal(lab_get16(entry + 0x16), PILOT_LID);
		assert_int_equal(lab_get32(entry + 0x18) & 0x3fffffff, pilot->qp.number);
		assert_int_equal(lab_get32(entry + 0x2c), 140);
		assert_int_equal(lab_get16(entry + 0x3c), lap);
		assert_memory_equal(pilot->buffer + LAB_PAGE + 40, pilot->buffer, 100);
	}
	assert_null(pilot_completion(pilot));
	assert_no_rule_broken(pilot);
}

static void qp1_has_a_large_number_but_is_1_on_the_wire(void **state)
{
	struct pilot *pilot = at(ACTIVE, "");
	struct pilot_qp qp = pilot_make_qp(pilot, PILOT_QP1);
	uint8_t *wqe = pilot_datagram(pilot, &qp, 256);
	struct lab_packet packet;

	(void)state;
	pilot_start_qp(pilot, &qp, 0);
	lab_put16(wqe + 0x1e, PILOT_LID + 1);
	pilot_ring_send(pilot, &qp, wqe);
	assert_true(qp.number > 0xffff);
	assert_true(lab_packet_parse(&packet, pilot->last_sent, pilot->last_len));
	assert_int_equal(packet.src_qpn, 1);
	assert_no_rule_broken(pilot);
}

static void a_ud_qp_can_send_as_qp1(void **state)
{
	struct pilot *pilot = at(ACTIVE, "");
	struct pilot_qp qp = pilot_describe_qp(pilot, PILOT_UD);
	uint8_t *wqe;

	(void)state;
	lab_put32(pilot->in + 0x18 + 0x80, 1);
	qp.number = pilot_make(pilot, CREATE_QP);
	lab_put32(pilot->in + 0x18 + 0x80, 1);
	pilot_start_qp(pilot, &qp, 0);
	pilot_receive(pilot, &qp, 140);
	wqe = pilot_datagram(pilot, &qp, 100);
	wqe[0x0b] = 0; /* no completion for the send */
	pilot_ring_send(pilot, &qp, wqe);
	assert_int_equal(lab_get24(pilot_completion(pilot) + 0x19), 1);
	assert_no_rule_broken(pilot);
}

static void a_transition_takes_only_the_fields_that_it_names(void **state)
{
	struct pilot *pilot = at(ACTIVE, "");

	(void)state;
	for (uint32_t named = 0; named <= 1; named++) {
		lab_put32(pilot->in + 0x10, named << 5);
		lab_put32(pilot->in + 0x18 + 0xa8, PILOT_QKEY + 1);
		assert_int_equal(pilot_command(pilot, RTS2RTS, 0, pilot->qp.number), 0);
		pilot_receive(pilot, &pilot->qp, 140);
		pilot_ring_send(pilot, &pilot->qp, pilot_datagram(pilot, &pilot->qp, 100));
		assert_int_equal(lab_hca_stats(pilot->hca)->drops[LAB_DROP_QKEY], named);
	}
}

static void the_reserved_key_works_only_where_it_is_allowed(void **state)
{
	(void)state;
	for (uint32_t allowed = 0; allowed <= 1; allowed++) {
		struct pilot *pilot = at(FURNISHED, "");

		pilot_command(pilot, QUERY_SPECIAL_CONTEXTS, 0, 0);
		pilot->key = lab_get32(pilot->out + 0x0c);
		pilot->patch = (struct pilot_patch){ CREATE_QP, 0x20, 4, 4, allowed };
		assert_string_equal(pilot_reach(pilot, EXERCISED)->broken,
				    allowed ? "" : "memory-key");
	}
}

static void a_qp_in_error_flushes_its_receives(void **state)
{
	struct pilot *pilot = at(ACTIVE, "");
	const uint8_t *entry;

	(void)state;
	pilot_receive(pilot, &pilot->qp, 140);
	pilot_command(pilot, TO_ERROR, 0, pilot->qp.number);
	entry = pilot_completion(pilot);
	assert_int_equal(entry[0x3f] >> 4, 14);
	assert_int_equal(entry[0x37], 5);
}

static void firmware_takes_seconds_to_initialise_on_request(void **state)
{
	struct pilot *pilot = at(QUEUED, "slow=1 queue_us=1000000");

	(void)state;
	assert_int_equal(pilot->now, 4000 * PILOT_MS);
}

static void pages_come_back_late_few_at_a_time_and_out_of_order(void **state)
{
	struct pilot *pilot = at(TORN_DOWN, "return_pages=9 return_us=10000");
	unsigned int descents = 0;

	(void)state;
	assert_int_not_equal(pilot->first_page[77], 0);
	assert_int_equal(pilot_take_pages(pilot, 26), 0);
	pilot_pass(pilot, 10 * PILOT_MS);
	assert_int_equal(pilot_take_pages(pilot, 26), 9);
	for (size_t at = 0x18; at < 0x10 + 9 * 8; at += 8)
		descents += lab_get64(pilot->out + at) < lab_get64(pilot->out + at - 8);
	assert_in_range(descents, 1, 7);
	assert_int_equal(lab_hca_mapped_pages(pilot->hca), 17);
	assert_int_equal(lab_hca_mapped_pages(pilot_reach(pilot, FINISHED)->hca), 0);
	assert_no_rule_broken(pilot);
}

static void a_negative_count_offers_that_many_pages_back(void **state)
{
	struct pilot *pilot = at(FURNISHED, "spare_pages=3");

	(void)state;
	assert_int_equal((int32_t)lab_get32(pilot_event_of(pilot, 0x0b) + 0x24), -3);
	assert_int_equal(pilot_pages_wanted(pilot, 3), -3);
	assert_int_equal(pilot_take_pages(pilot, 10), 3);
	assert_int_equal(pilot_pages_wanted(pilot, 3), 0);
	assert_int_equal(pilot_take_pages(pilot, 10), 0);
	assert_int_equal(pilot_pages_wanted(at(OPENED, "regular_pages=4"), 3), 4);
}

static void a_command_stalls_until_its_pages_are_given_or_refused(void **state)
{
	struct pilot *pilot = at(FURNISHED, "stall_pages=5");

	(void)state;
	pilot_make_qp(pilot, PILOT_UD);
	assert_int_equal(lab_get32(pilot_event_of(pilot, 0x0b) + 0x24), 5);
	assert_int_equal(pilot_give_pages(pilot, 4), 0);
	assert_int_equal(pilot_collect(pilot, 0), PILOT_STILL_OWNED);
	assert_int_equal(pilot_give_pages(pilot, 1), 0);
	assert_int_equal(pilot_collect(pilot, 0), 0);

	pilot_make_qp(pilot, PILOT_UD);
	pilot_post(pilot, 1, MANAGE_PAGES, 0, 0);
	pilot_ring(pilot, 1);
	assert_int_equal(pilot_collect(pilot, 0), 0x0f);
	assert_no_rule_broken(pilot);
}

static void capabilities_follow_the_settings(void **state)
{
	static const struct {
		const char *off, *on;
		uint16_t opcode, offset;
		int bit;
	} bits[] = {
		{ "ib_virt=0", "ib_virt=1", QUERY_HCA_CAP, 0x44, 29 },
		{ "port1=ib", "port1=eth", QUERY_HCA_CAP, 0x44, 8 },
		{ "fast_teardown=0", "fast_teardown=1", QUERY_HCA_CAP, 0x2c, 4 },
		{ "force_teardown=0", "force_teardown=1", QUERY_HCA_CAP, 0x30, 15 },
		{ "checksum_offload=0", "checksum_offload=1", QUERY_HCA_CAP, 0x50, 27 },
		{ "set_deth_sqpn=0", "set_deth_sqpn=1", QUERY_HCA_CAP, 0x54, 7 },
		{ "real_time_clock=0", "real_time_clock=1", QUERY_HCA_CAP, 0x98, 30 },
		{ "has_smi=0", "has_smi=1", QUERY_VPORT, 0x30, 30 },
		{ "grh_required=0", "grh_required=1", QUERY_VPORT, 0x30, 28 },
	};

	for (size_t i = 0; i < 2 * LAB_COUNT(bits); i++) {
		struct pilot *pilot = at(OPENED, i % 2 ? bits[i / 2].on : bits[i / 2].off);

		assert_int_equal(pilot_command(pilot, bits[i / 2].opcode, 0, 0), 0);
		assert_int_equal(lab_bit(pilot->out, bits[i / 2].offset, bits[i / 2].bit), i % 2);
		pilot_teardown(state);
	}
	assert_int_equal(pilot_command(at(ENABLED, "interface_step=0"), QUERY_ISSI, 0, 0), 2);
	assert_int_equal(lab_hca_config_read(at(POWERED, "")->hca, 0x0a, 2), 0x0207);
	assert_int_equal(lab_hca_config_read(at(POWERED, "port1=eth")->hca, 0x0a, 2), 0x0200);
}

static void a_fast_or_forced_tear_down_frees_all_pages(void **state)
{
	struct pilot *fast = at(EXERCISED, ""), *forced = at(EXERCISED, "");

	(void)state;
	assert_int_equal(pilot_command(fast, TEARDOWN_HCA, 0, 2), 0);
	assert_int_equal(lab_hca_mapped_pages(fast->hca), 26);
	pilot_write(fast, 0x14, pilot_read(fast, 0x14) | 1 << 8);
	assert_int_equal(pilot_read(fast, 0x14) >> 8 & 7, 1);
	assert_true(lab_hca_check_handover(fast->hca));
	assert_int_equal(pilot_command(forced, TEARDOWN_HCA, 0, 1), 0);
	assert_true(lab_hca_check_handover(forced->hca));
}

static void assert_works_after_a_reset(struct pilot *pilot)
{
	pilot_reset(pilot);
	assert_int_equal(lab_hca_mapped_pages(pilot->hca), 0);
	assert_non_null(pilot_completion(pilot_reach(pilot, EXERCISED)));
	assert_no_rule_broken(pilot);
}

static void a_function_left_running_needs_a_reset(void **state)
{
	struct pilot *pilot = at(QUEUED, "left_running=1");

	(void)state;
	assert_int_equal(pilot_command(pilot, ENABLE_HCA, 0, 0), 9);
	assert_works_after_a_reset(pilot);
	pilot = at(POWERED, "left_nodnic=1");
	assert_int_equal(pilot_read(pilot, 0x14) >> 8 & 7, 2);
	assert_true(lab_hca_firmware_running(pilot->hca));
	assert_works_after_a_reset(pilot);
}

static void a_fatal_error_shows_in_the_health_buffer(void **state)
{
	struct pilot *pilot = at(ACTIVE, "");
	uint32_t counter = pilot_read(pilot, 0x1010);

	(void)state;
	pilot_pass(pilot, 100 * PILOT_MS);
	assert_int_not_equal(pilot_read(pilot, 0x1010), counter);
	assert_int_equal(pilot_read(pilot, 0x23c), 0);
	lab_hca_fatal_error(pilot->hca);
	assert_non_null(pilot_event_of(pilot, 0x08));
	assert_int_equal(pilot_read(pilot, 0x23c) >> 16, 1);
	assert_int_equal(pilot_read(pilot, 0x238) >> 31, 1);
	counter = pilot_read(pilot, 0x1010);
	pilot_pass(pilot, 100 * PILOT_MS);
	assert_int_equal(pilot_read(pilot, 0x1010), counter);
	assert_false(lab_link_is_up(&pilot->cable));
	assert_int_equal(pilot_command(pilot, NOP, 0, 0), PILOT_STILL_OWNED);
	assert_works_after_a_reset(pilot);
}

static void some_fatal_errors_need_the_whole_chip_reset(void **state)
{
	struct pilot *pilot = at(ACTIVE, "needs_chip_reset=1");

	(void)state;
	lab_hca_fatal_error(pilot->hca);
	pilot_reset(pilot);
	assert_int_equal(pilot_read(pilot, 0x238) >> 31, 1);
	pilot_write(pilot, 0x14, 7 << 8);
	assert_int_equal(pilot_read(pilot, 0x14) >> 8 & 7, 1);
	assert_non_null(pilot_completion(pilot_reach(pilot, EXERCISED)));
	assert_no_rule_broken(pilot);
}

static void a_card_may_lack_either_reset_or_run_hot(void **state)
{
	(void)state;
	for (uint32_t odd = 0; odd <= 1; odd++) {
		struct pilot *pilot =
			at(EXERCISED, odd ? "function_reset=0 chip_reset=0 overheated=1" : "");

		assert_int_equal(lab_hca_config_read(pilot->hca, 0x64, 4) >> 28, !odd);
		assert_int_equal(pilot_read(pilot, 0x1fc) >> 30, !odd);
		assert_int_equal(pilot_read(pilot, 0x23c) >> 16, odd ? 0x10 : 0);
		assert_int_equal(pilot_read(pilot, 0x238), 0);
		pilot_reset(pilot);
		assert_int_equal(lab_hca_firmware_running(pilot->hca), odd);
	}
}

static void a_failed_command_has_a_syndrome_and_a_hung_one_blocks_only_its_slot(void **state)
{
	struct pilot *pilot = at(ENABLED, "");

	(void)state;
	lab_hca_fail_command(pilot->hca, 1, 0x0f);
	assert_int_equal(pilot_command(pilot, NOP, 0, 0), 0);
	assert_int_equal(pilot_command(pilot, NOP, 0, 0), 0x0f);
	assert_int_equal(lab_get32(pilot->out + 4), 0x080d5d0f);
	pilot_pages_wanted(pilot, 1);
	lab_hca_hang_command(pilot->hca, 0);
	assert_int_equal(pilot_command(pilot, NOP, 0, 0), PILOT_STILL_OWNED);
	assert_int_equal(pilot_give_pages(pilot, 1), 0);
	assert_works_after_a_reset(pilot);
}

static uint32_t access_speeds(struct pilot *pilot, uint32_t allowed)
{
	lab_put32(pilot->in + 0x10, 1 << 16 | 1);
	lab_put32(pilot->in + 0x10 + 0x1c, allowed);
	assert_int_equal(pilot_command(pilot, ACCESS_REG, !allowed, 0x5004), 0);
	return lab_get16(pilot->out + 0x10 + 0x2a);
}

static void links_train_at_the_speed_of_their_kind_unless_held_back(void **state)
{
	static const uint8_t speeds[] = { 0x10, 0x20, 0x20, 0x40, 0x80, 0x80 };
	struct pilot *pilot;

	(void)state;
	for (size_t i = 0; i < sizeof(speeds); i++) {
		pilot = pilot_reach(pilot_create(LAB_HCA_CONNECTIB + i, ""), ACTIVE);
		assert_int_equal(access_speeds(pilot, 0), speeds[i]);
	}
	pilot = at(ACTIVE, "link_speeds=1");
	pilot_reset(pilot);
	assert_int_equal(access_speeds(pilot_reach(pilot, ACTIVE), 0), 1);
	assert_int_equal(access_speeds(pilot, 0x3f), 1);
	pilot_reset(pilot);
	assert_int_equal(access_speeds(pilot_reach(pilot, ACTIVE), 0), 0x20);
}

static void settings_that_no_card_has_are_refused(void **state)
{
	static const char *const cases[][3] = {
		{ "ib_virt=0", "grh_required=1", "needs ib_virt=1" },
		{ "ports=2", "port2=eth", "a PCI function of its own" },
		{ "spare_pages=1", "regular_pages=1", "cannot have both" },
		{ "ports=1", "log_pkeys=4", "128 P_Keys" },
	};

	(void)state;
	for (size_t i = 0; i < LAB_COUNT(cases); i++) {
		struct lab_hca_config config;
		char error[200];

		lab_hca_config_init(&config, LAB_HCA_CONNECTX4);
		assert_true(lab_hca_config_set(&config, cases[i][0], error, sizeof(error)));
		assert_true(lab_hca_config_set(&config, cases[i][1], error, sizeof(error)));
		assert_false(lab_hca_config_check(&config, error, sizeof(error)));
		assert_contains(error, cases[i][2]);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		PILOT_TEST(a_datagram_goes_round),
		PILOT_TEST(qp1_has_a_large_number_but_is_1_on_the_wire),
		PILOT_TEST(a_ud_qp_can_send_as_qp1),
		PILOT_TEST(a_transition_takes_only_the_fields_that_it_names),
		PILOT_TEST(the_reserved_key_works_only_where_it_is_allowed),
		PILOT_TEST(a_qp_in_error_flushes_its_receives),
		PILOT_TEST(firmware_takes_seconds_to_initialise_on_request),
		PILOT_TEST(pages_come_back_late_few_at_a_time_and_out_of_order),
		PILOT_TEST(a_negative_count_offers_that_many_pages_back),
		PILOT_TEST(a_command_stalls_until_its_pages_are_given_or_refused),
		PILOT_TEST(capabilities_follow_the_settings),
		PILOT_TEST(a_fast_or_forced_tear_down_frees_all_pages),
		PILOT_TEST(a_function_left_running_needs_a_reset),
		PILOT_TEST(a_fatal_error_shows_in_the_health_buffer),
		PILOT_TEST(some_fatal_errors_need_the_whole_chip_reset),
		PILOT_TEST(a_card_may_lack_either_reset_or_run_hot),
		PILOT_TEST(a_failed_command_has_a_syndrome_and_a_hung_one_blocks_only_its_slot),
		PILOT_TEST(links_train_at_the_speed_of_their_kind_unless_held_back),
		PILOT_TEST(settings_that_no_card_has_are_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
