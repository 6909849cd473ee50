/* An Ethernet function of a card with a command queue. Its rules are in test_rules.c. */
#include "model/mlx5/pilot.h"

static const uint8_t own_frame[64] = {
	0x00, 0x02, 0xc9, 0xa1, 0xb2, 0xc1, [12] = 0x08, 0x00, 0x45
};

static struct pilot *start(const char *settings, struct pilot_patch patch)
{
	struct pilot *pilot = pilot_reach(pilot_create(LAB_HCA_CONNECTX5, settings), FURNISHED);

	pilot->patch = patch;
	pilot_start_ethernet(pilot);
	assert_no_rule_broken(pilot);
	return pilot;
}

static const uint8_t *offer(struct pilot *pilot, const uint8_t *frame)
{
	pilot_receive(pilot, &pilot->rq, 100);
	lab_link_send(&pilot->cable, frame, sizeof(own_frame));
	return pilot_completion(pilot);
}

static void a_frame_leaves_whole_however_much_is_inline(void **state)
{
	(void)state;
	for (uint32_t inlined = 0; inlined <= 18; inlined += 18) {
		struct pilot *pilot = start("port1=eth", (struct pilot_patch){ 0 });

		for (uint8_t i = 0; i < 100; i++)
			pilot->buffer[i] = i;
		pilot_send_frame(pilot, inlined);
		assert_int_equal(pilot->last_len, 100);
		assert_memory_equal(pilot->last_sent, pilot->buffer, 100);
		assert_no_rule_broken(pilot);
	}
}

static void a_frame_arrives_only_if_an_entry_matches(void **state)
{
	struct pilot *pilot = start("port1=eth", (struct pilot_patch){ 0 });
	uint8_t frame[sizeof(own_frame)];

	(void)state;
	assert_int_equal(lab_get32(offer(pilot, own_frame) + 0x2c), sizeof(own_frame));
	assert_memory_equal(pilot->buffer + LAB_PAGE, own_frame, sizeof(own_frame));
	memcpy(frame, own_frame, sizeof(frame));
	frame[13] = 0x06;
	assert_null(offer(pilot, frame));
}

static void a_tag_is_stripped_unless_the_rq_keeps_it(void **state)
{
	uint8_t frame[sizeof(own_frame)] = { [12] = 0x81, 0x00, 0x00, 0x2a, 0x08, 0x00 };

	(void)state;
	memcpy(frame, own_frame, 6);
	for (uint32_t keeps = 0; keeps <= 1; keeps++) {
		const uint8_t *entry = offer(
			start("port1=eth", (struct pilot_patch){ CREATE_RQ, 0x20, 28, 28, keeps }),
			frame);

		assert_int_equal(lab_bits(entry, 0x1c, 16, 0), keeps ? 0 : 0x1002a);
		assert_int_equal(lab_get32(entry + 0x2c), keeps ? 64 : 60);
	}
}

static void nothing_arrives_without_a_root_a_ready_rq_or_the_port(void **state)
{
	struct pilot *pilot =
		start("port1=eth", (struct pilot_patch){ SET_FLOW_TABLE_ROOT, 0x04, 15, 0, 1 });

	(void)state;
	assert_null(offer(pilot, own_frame));
	assert_null(offer(start("port1=eth", (struct pilot_patch){ MODIFY_RQ, 0x20, 23, 20, 0 }),
			  own_frame));
	pilot = start("port1=eth", (struct pilot_patch){ 0 });
	lab_put64(pilot->in + 0x10, UINT64_C(0x0001020080000000)); /* port 1 down */
	assert_int_equal(pilot_command(pilot, ACCESS_REG, 0, 0x5006), 0);
	assert_null(offer(pilot, own_frame));
}

static void the_vport_lets_in_another_address_only_when_told(void **state)
{
	struct pilot *pilot = start("port1=eth", (struct pilot_patch){ 0 });
	uint8_t frame[sizeof(own_frame)];

	(void)state;
	memcpy(frame, own_frame, sizeof(frame));
	frame[5]++;
	assert_null(offer(pilot, frame));
	lab_put32(pilot->in + 0x0c, 1 << 4);
	pilot->in[0x1f0] = 0x80;
	assert_int_equal(pilot_command(pilot, MODIFY_NIC_VPORT, 0, 0), 0);
	assert_non_null(offer(pilot, frame));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		PILOT_TEST(a_frame_leaves_whole_however_much_is_inline),
		PILOT_TEST(a_frame_arrives_only_if_an_entry_matches),
		PILOT_TEST(a_tag_is_stripped_unless_the_rq_keeps_it),
		PILOT_TEST(nothing_arrives_without_a_root_a_ready_rq_or_the_port),
		PILOT_TEST(the_vport_lets_in_another_address_only_when_told),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
