/* The card as a device: settings, PCI, resets, timing, faults and interrupts. */
#include "model/jig.h"

static void settings_are_applied_or_refused_with_a_reason(void **state)
{
	static const char *const refusals[][2] = {
		{ "ports", "name=value" },
		{ "port=1", "no setting called \"port\"" },
		{ "ports=3", "from 1 to 2" },
		{ "ports=", "needs a number" },
		{ "ports=-1", "needs a number" },
		{ "ports=1 ", "needs a number" },
		{ "seed=99999999999999999999", "needs a number" },
		{ "qpc_bytes=100", "power of two" },
		{ "port1=token-ring", "ib, eth" },
		{ "slow=yes", "0 or 1" },
		{ "waive=gravity", "No rule" },
	};
	struct lab_hca_config config;
	char error[128];

	(void)state;
	lab_hca_config_init(&config, LAB_HCA_ARBEL);
	for (size_t i = 0; i < LAB_COUNT(refusals); i++) {
		assert_false(lab_hca_config_set(&config, refusals[i][0], error, sizeof(error)));
		assert_contains(error, refusals[i][1]);
	}
	assert_int_equal(config.ports, 2);
	assert_true(lab_hca_config_set(&config, "fw_minor=010", error, sizeof(error)));
	assert_int_equal(config.fw_minor, 10);
	assert_true(lab_hca_config_set(&config, "port2=eth", error, sizeof(error)));
	assert_false(lab_hca_config_check(&config, error, sizeof(error)));
	assert_contains(error, "Ethernet");
	assert_null(lab_hca_create(&config, &(struct lab_hca_host){ 0 }));
}

static void limits_are_reported_as_configured(void **state)
{
	struct jig *jig = jig_create(LAB_HCA_CONNECTX3, "log_reserved_qps=9 qpc_bytes=512 ports=1");

	(void)state;
	jig_run_firmware(jig);
	jig_mail(jig, QUERY_DEV_LIM, 0, 0);
	assert_int_equal(jig->out[0x12], 9);
	assert_int_equal(jig->out[0x18], 28); /* reserved EQs */
	assert_int_equal(jig->out[0x37], 1);
	assert_int_equal(jig->out[0x48] >> 4, 7); /* reserved UARs */
	assert_int_equal(lab_get16(jig->out + 0x82), 512);
	assert_int_equal(jig->out[0x100], 0xa5);

	jig = jig_open(LAB_HCA_SINAI, "");
	jig_mail(jig, QUERY_DEV_LIM, 0, 0);
	assert_int_equal(lab_get32(jig->out + 0x44), 0x00370347); /* as a real card logged */
}

static uint32_t size_bar(struct jig *jig, unsigned int offset)
{
	lab_hca_config_write(jig->hca, offset, 4, UINT32_MAX);
	return lab_hca_config_read(jig->hca, offset, 4);
}

static void bars_have_their_sizes(void **state)
{
	struct jig *jig = jig_create(LAB_HCA_TAVOR, "rom_bytes=0x20000");

	(void)state;
	assert_int_equal(size_bar(jig, 0x00), 0x627815b3);
	assert_int_equal(size_bar(jig, 0x10), 0xfff00004);
	assert_int_equal(size_bar(jig, 0x18), 0xff80000c);
	assert_int_equal(size_bar(jig, 0x20), 0xf800000c);
	assert_int_equal(size_bar(jig, 0x30), 0xfffe0001);
	assert_int_equal(size_bar(jig_create(LAB_HCA_TAVOR, "ddr_hidden=1"), 0x20), 0);
	assert_int_equal(size_bar(jig_create(LAB_HCA_HERMON, ""), 0x20), 0);
}

static void card_memory_starts_as_rubbish_and_keeps_what_is_written(void **state)
{
	struct jig *one = jig_create(LAB_HCA_TAVOR, ""),
		   *other = jig_create(LAB_HCA_TAVOR, "seed=2");

	(void)state;
	assert_int_not_equal(jig_read(one, JIG_BAR4), jig_read(other, JIG_BAR4));
	jig_write(one, JIG_BAR4 + 0x123450, 77);
	assert_int_equal(jig_read(one, JIG_BAR4 + 0x123450), 77);
}

static void a_slow_reset_cures_a_card_left_running(void **state)
{
	(void)state;
	for (enum lab_hca_kind kind = 0; kind < JIG_KINDS; kind++) {
		struct jig *jig = jig_create(kind, "slow=1 left_running=1");

		assert_true(lab_hca_firmware_running(jig->hca));
		jig_write(jig, JIG_BAR0 + JIG_RESET, 1);
		jig_run(jig, 999 * JIG_MS);
		assert_int_equal(lab_hca_config_read(jig->hca, 0, 2), 0xffff);
		jig_run(jig, JIG_MS);
		assert_int_equal(lab_hca_config_read(jig->hca, 0, 2), 0x15b3);
		assert_false(lab_hca_decodes(jig->hca, JIG_BAR0));
		assert_true(lab_hca_check_handover(jig->hca));
		jig_assign_bars(jig);
		jig_run_firmware(jig);
		assert_true(lab_hca_firmware_running(jig->hca));
		assert_true(jig->now >= 4000 * JIG_MS);
		assert_no_rule_broken(jig);
	}
}

static void a_command_completes_only_after_its_time(void **state)
{
	struct jig *jig = jig_create(LAB_HCA_HERMON, "command_us=70");

	(void)state;
	jig_post(jig, QUERY_FW, 0, 0, jig_bus(jig, jig->out));
	assert_int_equal(lab_hca_run(jig->hca, 1000), 71000);
	assert_int_equal(lab_hca_run(jig->hca, 70999), 71000);
	assert_true(jig_is_busy(jig));
	assert_int_equal(jig->out[0], 0xa5);
	assert_int_equal(lab_hca_run(jig->hca, 71000), LAB_NEVER);
	assert_false(jig_is_busy(jig));
	assert_int_equal(lab_get32(jig->out), 8 << 16 | 2);
}

static void faults_strike_the_command_named(void **state)
{
	struct jig *jig = jig_create(LAB_HCA_ARBEL, "");

	(void)state;
	lab_hca_fail_command(jig->hca, 1, 0x0b);
	lab_hca_hang_command(jig->hca, 3);
	jig_run_firmware(jig);
	assert_int_equal(lab_hca_command_log(jig->hca, 1)->opcode, RUN_FW);
	assert_int_equal(lab_hca_command_log(jig->hca, 1)->status, 0x0b);
	assert_null(lab_hca_command_log(jig->hca, 2));
	assert_false(lab_hca_firmware_running(jig->hca));
	assert_int_equal(lab_hca_mapped_pages(jig->hca), 8);
	assert_int_equal(jig_command(jig, NOP, 0, 0x1f, 0, 0), 0);
	assert_int_equal(jig_command(jig, NOP, 0, 0x1f, 0, 0), 0xff);
}

static void a_fatal_error_shows_until_a_reset(void **state)
{
	struct jig *jig = jig_active(LAB_HCA_HERMON, "");

	(void)state;
	assert_int_equal(jig_read(jig, JIG_BAR0 + 0x1f020), 0);
	lab_hca_fatal_error(jig->hca);
	assert_int_not_equal(jig_read(jig, JIG_BAR0 + 0x1f020), 0);
	assert_int_equal(lab_bits(jig->eq, (size_t)32 * jig->events_read, 23, 16), 0x08);
	assert_false(lab_link_is_up(&jig->cable));
	assert_int_equal(jig_command(jig, NOP, 0, 0x1f, 0, 0), 0xff);
	jig_write(jig, JIG_BAR0 + JIG_RESET, 0x01000001);
	jig_run(jig, 2 * JIG_MS);
	jig_assign_bars(jig);
	assert_int_equal(jig_read(jig, JIG_BAR0 + 0x1f020), 0);
	assert_int_equal(lab_hca_mapped_pages(jig->hca), 0);
	assert_no_rule_broken(jig);
}

static uint64_t vector_5(const struct jig *jig)
{
	return JIG_BAR0 + (jig->hermon ? 0x7c000 : 0x82000) + (uint64_t)5 * 16;
}

static void enable_msix(struct jig *jig)
{
	lab_hca_bar_write(jig->hca, vector_5(jig), 8, 0xfee00000);
	lab_hca_bar_write(jig->hca, vector_5(jig) + 8, 4, 0x41);
	lab_hca_config_write(jig->hca, jig->hermon ? 0x9e : 0x86, 2, 0x8000);
}

static void arm_eq(struct jig *jig)
{
	if (jig->hermon)
		jig_write(jig, JIG_BAR2 + (uint64_t)JIG_EQN / 4 * LAB_PAGE + 0x800,
			  1u << 31 | jig->events_read);
	else if (jig->arbel)
		jig_write(jig, JIG_BAR0 + 0x61748, 1 << (JIG_EQN - 32));
	else
		jig_doorbell(jig, 0x28, 2 << 24 | JIG_EQN, 0);
}

static void nop_by_event(struct jig *jig)
{
	jig_post(jig, 1 << 22 | NOP, 0x1f, 0, 0);
	jig_run(jig, JIG_MS);
}

static void an_eq_interrupts_once_for_each_arming(void **state)
{
	(void)state;
	for (enum lab_hca_kind kind = 0; kind < JIG_KINDS; kind++) {
		struct jig *jig = jig_open(kind, "");
		const uint8_t *event;

		enable_msix(jig);
		nop_by_event(jig);
		assert_int_equal(jig->interrupts, 0);
		lab_hca_bar_write(jig->hca, vector_5(jig) + 12, 4, 0); /* unmask */
		assert_int_equal(jig->interrupts, 1);
		assert_int_equal(jig->interrupt_data, 0x41);
		event = jig_event(jig);
		assert_int_equal(event[1], 0x0a);
		assert_int_equal(lab_get16(event + 6), 0x5a5a);

		nop_by_event(jig);
		assert_int_equal(jig->interrupts, 1);
		arm_eq(jig); /* with an event unread */
		assert_int_equal(jig->interrupts, 2);
		assert_non_null(jig_event(jig));
		arm_eq(jig);
		assert_int_equal(jig->interrupts, 2);
		assert_no_rule_broken(jig);
	}
}

static void arm_cq(struct jig_qp *qp, uint32_t sequence)
{
	if (qp->jig->tavor)
		jig_doorbell(qp->jig, 0x20, 2 << 24 | qp->cqn, UINT32_MAX);
	else
		jig_doorbell(qp->jig, 0x20, sequence << 28 | 2 << 24 | qp->cqn, qp->completions);
}

static void an_armed_cq_gives_one_event(void **state)
{
	(void)state;
	for (enum lab_hca_kind kind = 0; kind < JIG_KINDS; kind++) {
		struct jig *jig = jig_active(kind, "");
		struct jig_qp qp = jig_ready_qp(jig, JIG_UD);

		arm_cq(&qp, 1);
		assert_null(jig_event(jig));
		jig_send(&qp, (struct jig_send){ .dlid = 2 });
		jig_send(&qp, (struct jig_send){ .dlid = 2 });
		assert_int_equal(lab_get32(jig_event(jig) + 4), qp.cqn);
		assert_null(jig_event(jig));
		arm_cq(&qp, 2); /* with completions unread */
		assert_non_null(jig_event(jig));
		assert_no_rule_broken(jig);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		JIG_TEST(settings_are_applied_or_refused_with_a_reason),
		JIG_TEST(limits_are_reported_as_configured),
		JIG_TEST(bars_have_their_sizes),
		JIG_TEST(card_memory_starts_as_rubbish_and_keeps_what_is_written),
		JIG_TEST(a_slow_reset_cures_a_card_left_running),
		JIG_TEST(a_command_completes_only_after_its_time),
		JIG_TEST(faults_strike_the_command_named),
		JIG_TEST(a_fatal_error_shows_until_a_reset),
		JIG_TEST(an_eq_interrupts_once_for_each_arming),
		JIG_TEST(an_armed_cq_gives_one_event),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
