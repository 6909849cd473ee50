/* The subnet and performance management agents, seen from the wire. */
#include "ib/far_end.h"

enum {
	GET = 1,
	SET = 2,
	NODE_DESCRIPTION = 0x10,
	NODE_INFO = 0x11,
	PORT_INFO = 0x15,
};

static const uint8_t *exchange(const uint8_t *mad, enum far_kind kind)
{
	struct lab_packet packet = far_mad_packet(mad);

	return far_exchange(&packet, kind);
}

static void directed_request_returns_along_its_path(void **state)
{
	uint8_t smp[LAB_MAD_LEN];

	(void)state;
	far_build_smp(smp, GET, NODE_INFO, 0);
	smp[6] = smp[7] = 3;
	memcpy(smp + 128, (uint8_t[]){ 0, 1, 9, 4 }, 4);
	memcpy(smp + 192, (uint8_t[]){ 0, 5, 6, 0 }, 4);
	assert_non_null(exchange(smp, FAR_SMP));

	const struct far_packet *reply = far_sent(FAR_SMP, -1);
	assert_memory_equal(reply->payload, ((uint8_t[]){ 1, 0x81, 1, 0x81, 0x80, 0, 3, 3 }), 8);
	assert_memory_equal(reply->payload + 8, smp + 8, 8);
	assert_memory_equal(reply->payload + 128, smp + 128, 64);
	assert_memory_equal(reply->payload + 192, ((uint8_t[]){ 0, 5, 6, 1 }), 4);
	assert_int_equal(load_be64(reply->payload + 64 + 12), far.port->device->node_guid);
	assert_int_equal(far.port->device->node_guid, lab_hca_get_config(far.hca)->guid - 1);
	assert_int_equal(reply->header.vl, 15);
	assert_int_equal(reply->header.dlid, 0xffff);
	assert_int_equal(reply->header.slid, 0xffff);
}

static void route_that_does_not_end_here_is_dropped(void **state)
{
	/* Status, hop pointer, hop count and the high byte of the route's DLID. */
	static const uint8_t routes[][4] = { { 0, 0, 1, 0xff },	   { 0, 1, 2, 0xff },
					     { 0, 3, 1, 0xff },	   { 0, 64, 64, 0xff },
					     { 0x80, 1, 1, 0xff }, { 0, 1, 1, 0 } };
	uint8_t smp[LAB_MAD_LEN];

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(routes); i++) {
		far_build_smp(smp, GET, NODE_INFO, 0);
		smp[4] = routes[i][0];
		smp[6] = routes[i][1];
		smp[7] = routes[i][2];
		smp[34] = routes[i][3];
		assert_null(exchange(smp, FAR_SMP));
	}
	assert_int_equal(far.port->mads.dropped, ARRAY_SIZE(routes));
}

static void lid_routed_description_names_the_firmware(void **state)
{
	uint8_t smp[LAB_MAD_LEN] = { 1, 0x01, 1, GET, [17] = NODE_DESCRIPTION };

	(void)state;
	far_activate();
	assert_non_null(exchange(smp, FAR_SMP));

	const struct far_packet *reply = far_sent(FAR_SMP, -1);
	assert_int_equal(load_be16(reply->payload + 4), 0);
	assert_memory_equal(reply->payload + 64, "ibboot ", 7);
	assert_non_null(strstr((const char *)reply->payload + 64, far.port->device->model));
	assert_int_equal(reply->header.dlid, HEAD_LID);
	assert_int_equal(reply->header.slid, NODE_LID);
}

static void counters_are_answered_in_the_askers_partition(void **state)
{
	uint8_t mad[LAB_MAD_LEN] = { 1, 0x04, 1, GET, [17] = 0x12, [65] = 1 };
	struct lab_packet packet = far_mad_packet(mad);

	(void)state;
	far_set_pkeys((uint16_t[]){ 0x7fff, 0x8001 }, 2);
	far_activate();
	packet.pkey = 0x8001;
	packet.src_qpn = 1;
	packet.sl = 5;
	assert_non_null(far_exchange(&packet, FAR_OTHER_MAD));

	const struct far_packet *reply = far_sent(FAR_OTHER_MAD, -1);
	assert_int_equal(reply->payload[3], 0x81);
	assert_int_equal(load_be16(reply->payload + 4), 0);
	/* Without `set_deth_sqpn`, an mlx5 card has only the first P_Key for QP1, under Linux too.
	 */
	assert_int_equal(reply->header.pkey,
			 far.is_mlx5 && !(far.port->device->limits.flags & IB_NEEDS_GSI_SENDERS)
				 ? 0x7fff
				 : 0x8001);
	assert_int_equal(reply->header.sl, 5);
	assert_int_equal(reply->header.qkey, LAB_QKEY_GSI);
}

static void what_nobody_handles_is_refused_by_status(void **state)
{
	uint8_t mad[LAB_MAD_LEN] = { 1, 0x32, 1, GET, [17] = 1 };

	(void)state;
	far_activate();
	assert_non_null(far_smp(GET, 0x20, 0, NULL)); /* SMInfo */
	assert_int_equal(load_be16(far_sent(FAR_SMP, -1)->payload + 4), 0x800c);
	assert_non_null(exchange(mad, FAR_OTHER_MAD));
	assert_int_equal(load_be16(far_sent(FAR_OTHER_MAD, -1)->payload + 4), 0x000c);
	mad[3] = 0x81; /* never answer an answer */
	assert_null(exchange(mad, FAR_OTHER_MAD));
}

static void subnet_class_through_qp1_changes_nothing(void **state)
{
	uint8_t smp[LAB_MAD_LEN] = { 1, 0x04, 1, SET, [17] = PORT_INFO, [23] = 1 };
	struct lab_packet packet = far_mad_packet(smp);

	(void)state;
	far_activate();
	far_get_port_info(smp + 64);
	store_be16(smp + 64 + 16, 99);
	smp[1] = 0x01;
	assert_null(far_exchange(&packet, FAR_SMP));
	assert_int_equal(lab_hca_port_status(far.hca, 1).lid, NODE_LID);
}

static void mkey_is_honoured(void **state)
{
	uint8_t info[64];

	(void)state;
	far_link_up();
	far_get_port_info(info);
	store_be64(info, 0x1122334455667788);
	info[34] |= 2 << 6; /* protect against reading too */
	assert_non_null(far_smp(SET, PORT_INFO, 1, info));

	unsigned int joins = far.count[FAR_JOIN];
	store_be16(info + 16, 99);
	info[51] |= 0x80;
	far.mkey = 1;
	assert_null(far_smp(SET, PORT_INFO, 1, info));
	assert_null(far_smp(GET, NODE_DESCRIPTION, 0, NULL));
	rig_run_ms(6000);
	assert_int_equal(far.port->attr.lid, NODE_LID);
	assert_int_equal(far.count[FAR_JOIN], joins);

	far.mkey = 0x1122334455667788;
	assert_non_null(far_smp(SET, PORT_INFO, 1, info));
	assert_int_equal(far.port->attr.lid, 99);
}

static void agent_outlives_packets_of_the_wrong_size(void **state)
{
	uint8_t mad[1024] = { 1, 0x04, 1, GET, [17] = 0x01 };
	struct lab_packet packet = far_mad_packet(mad);

	(void)state;
	far_activate();
	packet.payload_len = 100;
	assert_null(far_exchange(&packet, FAR_OTHER_MAD));
	packet.payload_len = sizeof(mad);
	assert_null(far_exchange(&packet, FAR_OTHER_MAD));
	for (int i = 0; i < 100; i++) /* around both rings */
		assert_non_null(exchange(mad, FAR_OTHER_MAD));
}

static void port_without_a_link_is_polled_seldom(void **state)
{
	(void)state;
	far_plug(false);

	uint64_t before = lab_hca_stats(far.hca)->commands;
	rig_run_ms(10000);
	assert_in_range(lab_hca_stats(far.hca)->commands - before, 10,
			21 * (far.is_mlx5 ? 5 : far.port->device->limits.ports));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		FAR_TEST(directed_request_returns_along_its_path),
		FAR_TEST(lid_routed_description_names_the_firmware),
		FAR_TEST(counters_are_answered_in_the_askers_partition),
		FAR_TEST(what_nobody_handles_is_refused_by_status),
		FAR_TEST(subnet_class_through_qp1_changes_nothing),
		FAR_TEST(mkey_is_honoured),
		FAR_TEST(agent_outlives_packets_of_the_wrong_size),
		FAR_TEST(port_without_a_link_is_polled_seldom),
	};
	const struct CMUnitTest of_routes[] = { FAR_TEST(route_that_does_not_end_here_is_dropped) };

	return far_run_on_each_card(tests, ARRAY_SIZE(tests)) +
	       far_run_on_cards_before_mlx5(of_routes, ARRAY_SIZE(of_routes));
}
