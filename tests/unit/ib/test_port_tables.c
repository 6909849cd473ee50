/* What follows when the subnet manager rewrites a port's tables of P_Keys and of lanes. */
#include "ib/far_end.h"

/* A card may go on using the key that stood there when the queue pair was made. */
static void a_new_pkey_at_the_same_index_gets_a_new_queue_pair(void **state)
{
	(void)state;
	far_link_up();
	assert_int_equal(node_status().pkey, 0xffff);

	uint64_t before = lab_hca_stats(far.hca)->commands;
	unsigned int started = 0, rst2init = far.is_mlx5 ? 0x502 : 0x019;

	far_set_pkeys((uint16_t[]){ 0x7fff }, 1);
	rig_run_ms(100);
	assert_int_equal(node_status().pkey, 0x7fff);
	assert_true(far.device->link_up);
	for (uint64_t i = before; i < lab_hca_stats(far.hca)->commands; i++)
		started += lab_hca_command_log(far.hca, i)->opcode == rst2init;
	assert_int_equal(started, 1);
}

/* As in Linux: ConnectX to ConnectX-3 are told the lane, and no other card is. */
static void qp1_names_the_lane_of_its_service_level(void **state)
{
	bool is_told = strstr(far.port->device->model, "ConnectX") && !far.is_mlx5;
	uint8_t table[64] = { 0x01, 0xf3 }, header[IB_UD_HEADER_MAX];
	static const uint8_t lanes[] = { 0, 1, 0, 3 };
	const struct ib_qp qp = { .port = far.port, .type = IB_QP_GSI };

	(void)state;
	far_activate();
	assert_non_null(far_smp(2, 0x17, 0, table));
	rig_run_ms(1);
	for (size_t sl = 0; sl < ARRAY_SIZE(lanes); sl++) {
		ib_build_ud_header(&qp,
				   &(struct ib_send){ .address = &(struct ib_address){ .sl = sl } },
				   header);
		assert_int_equal(header[0] >> 4, is_told ? lanes[sl] : 0);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		FAR_TEST(a_new_pkey_at_the_same_index_gets_a_new_queue_pair),
		FAR_TEST(qp1_names_the_lane_of_its_service_level),
	};

	return far_run_on_each_card(tests, ARRAY_SIZE(tests));
}
