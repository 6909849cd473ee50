/* Ports, and the management agents in the card's firmware. */
#include "model/jig.h"

enum {
	GET = 1,
	SET = 2,
	NODE_INFO = 0x11,
	PORT_INFO = 0x15,
	PKEY_TABLE = 0x16,
	SM_INFO = 0x20,
	DATA = 64,
};

static uint8_t port_state(const struct jig *jig)
{
	return lab_hca_port_status(jig->hca, 1).state;
}

static void only_reaching_and_leaving_active_are_events(void **state)
{
	struct jig *jig = jig_open(LAB_HCA_ARBEL, "link_train_us=15000");
	const uint8_t *event;

	(void)state;
	jig_open_port(jig);
	assert_int_equal(port_state(jig), 1);
	jig_run(jig, 10 * JIG_MS);
	assert_int_equal(port_state(jig), 2);
	assert_null(jig_event(jig));
	jig_activate(jig, 7);
	event = jig_event(jig);
	assert_int_equal(lab_get32(event) & 0xff00ff, 0x090004);
	assert_int_equal(lab_bits(event, 0x0c, 29, 28), 1);
	lab_link_disconnect(&jig->cable);
	assert_int_equal(jig_event(jig)[3], 1);
	assert_int_equal(port_state(jig), 1);
}

static void a_port_state_cannot_be_skipped_but_can_be_bounced(void **state)
{
	struct jig *jig = jig_open(LAB_HCA_HERMON, "");

	(void)state;
	jig_open_port(jig);
	jig->box[DATA + 17] = 9;
	jig->box[DATA + 32] = 4;
	assert_int_equal(jig_smp(jig, SET, PORT_INFO, 1), 0x1c);
	assert_int_equal(lab_hca_port_status(jig->hca, 1).lid, 0);
	jig_activate(jig, 7);
	jig->box[DATA + 32] = 1;
	assert_int_equal(jig_smp(jig, SET, PORT_INFO, 1), 0);
	assert_int_equal(port_state(jig), 2); /* OpenSM goes on at once, and relies on it */

	jig_activate(jig, 7);
	jig->box[DATA + 33] = 2 << 4; /* Polling */
	assert_int_equal(jig_smp(jig, SET, PORT_INFO, 1), 0);
	assert_int_equal(port_state(jig), 4); /* so that the answer can leave */
	jig_run(jig, 11 * JIG_MS);
	assert_int_equal(port_state(jig), 1);
	jig_run(jig, 2 * JIG_MS);
	assert_int_equal(port_state(jig), 2);
}

/* One hop of a directed route, straight from the cable. Returns whether it was answered. */
static bool ask_from_the_wire(struct jig *jig, uint8_t method, uint16_t attribute, uint64_t mkey)
{
	uint8_t mad[LAB_MAD_LEN] = { 1, 0x81, 1, method, [6] = 1, 1, [17] = (uint8_t)attribute };
	struct lab_packet packet = { .vl = 15,
				     .dlid = 0xffff,
				     .slid = 0xffff,
				     .opcode = LAB_OP_UD_SEND,
				     .payload = mad,
				     .payload_len = sizeof(mad) };
	unsigned int before = jig->packets;

	lab_put64(mad + 24, mkey);
	lab_put32(mad + 32, UINT32_MAX); /* the whole route is directed */
	jig_inject(jig, &packet);
	assert_int_equal(jig->packets, before);
	jig_run(jig, 1);
	return jig->packets > before;
}

static void firmware_answers_the_wire_until_the_driver_takes_qp0(void **state)
{
	(void)state;
	for (enum lab_hca_kind kind = 0; kind < JIG_KINDS; kind++) {
		struct jig *jig = jig_open(kind, "guid=0x1001");
		struct jig_qp qp0;

		jig_open_port(jig);
		assert_true(ask_from_the_wire(jig, GET, NODE_INFO, 0));
		assert_int_equal(lab_get32(jig->last.payload + 3), 0x81800001);
		assert_int_equal(jig->last.payload[193], 1); /* the return path */
		assert_int_equal(lab_get64(jig->last.payload + DATA + 12), 0x1000);
		assert_int_equal(lab_get64(jig->last.payload + DATA + 20), 0x1001);

		qp0 = jig_ready_qp(jig, JIG_MLX);
		jig_post_receive(&qp0, 296);
		assert_false(ask_from_the_wire(jig, GET, NODE_INFO, 0));
		assert_int_equal(jig_poll(&qp0).len, 296);
		assert_no_rule_broken(jig);
	}
}

static void protect(struct jig *jig, uint8_t level)
{
	lab_put64(jig->box + DATA, 0x5ec2e7);
	jig->box[DATA + 27] = 2; /* a lease of two seconds */
	jig->box[DATA + 34] = (uint8_t)(level << 6);
	assert_int_equal(jig_smp(jig, SET, PORT_INFO, 1), 0);
}

static void the_mkey_guards_until_its_lease_runs_out(void **state)
{
	struct jig *jig = jig_active(LAB_HCA_HERMON, "");

	(void)state;
	protect(jig, 1);
	assert_true(ask_from_the_wire(jig, GET, PORT_INFO, 0));
	assert_int_equal(lab_get64(jig->last.payload + DATA), 0);
	assert_false(ask_from_the_wire(jig, SET, PORT_INFO, 0));
	protect(jig, 2);
	assert_true(ask_from_the_wire(jig, GET, PORT_INFO, 0x5ec2e7));
	assert_false(ask_from_the_wire(jig, GET, PORT_INFO, 0));
	assert_int_equal(lab_hca_stats(jig->hca)->drops[LAB_DROP_MKEY], 2);
	jig_run(jig, 2000 * JIG_MS);
	assert_true(ask_from_the_wire(jig, GET, PORT_INFO, 0));
	assert_int_equal(lab_get64(jig->last.payload + DATA), 0x5ec2e7);
}

static void only_connectx3_announces_management_changes(void **state)
{
	(void)state;
	for (enum lab_hca_kind kind = 0; kind < JIG_KINDS; kind++) {
		struct jig *jig = jig_active(kind, "");
		const uint8_t *event;

		lab_put16(jig->box + DATA + 2, 0x8005);
		assert_int_equal(jig_smp(jig, SET, PKEY_TABLE, 1), 0);
		assert_int_equal(jig_smp(jig, GET, PKEY_TABLE, 1), 0);
		assert_int_equal(lab_get32(jig->out + DATA), 0x8005);
		assert_int_equal(jig_smp(jig, GET, PKEY_TABLE, 4), 0x1c);
		event = jig_event(jig);
		assert_int_equal(event ? lab_get32(event) & 0xff00ff : 0,
				 kind == LAB_HCA_CONNECTX3 ? 0x1d0016 : 0);
	}
}

static uint32_t count_sent(struct jig *jig, uint8_t method)
{
	lab_put32(jig->box, 0x01040100 | method);
	lab_put16(jig->box + 16, 0x12);
	lab_put32(jig->box + DATA, 0x0001ffff);
	assert_int_equal(jig_mail(jig, MAD_IFC, 3, 1), 0);
	return lab_get32(jig->out + DATA + 32);
}

static void port_counters_count_and_clear(void **state)
{
	struct jig *jig = jig_active(LAB_HCA_TAVOR, "");
	struct jig_qp qp = jig_ready_qp(jig, JIG_UD);

	(void)state;
	jig_send(&qp, (struct jig_send){ .data = jig->ram, .len = 100, .dlid = 2 });
	assert_int_equal(count_sent(jig, GET), 1);
	assert_int_equal(lab_get32(jig->out + DATA + 24), (8 + 12 + 8 + 100 + 4) / 4);
	assert_int_equal(count_sent(jig, SET), 0);
}

static void dual_protocol_ports_sense_their_cable(void **state)
{
	struct jig *jig = jig_open(LAB_HCA_CONNECTX3, "port2=vpi-eth");

	(void)state;
	jig_mail(jig, QUERY_PORT, 0, 2);
	assert_int_equal(jig->out[0], 0x13);
	jig_command(jig, SENSE_PORT, 0, 1, 0, 0);
	assert_int_equal(jig->result, 1);
	jig_command(jig, SENSE_PORT, 0, 2, 0, 0);
	assert_int_equal(jig->result, 2);
	lab_link_disconnect(&jig->cable);
	jig_command(jig, SENSE_PORT, 0, 1, 0, 0);
	assert_int_equal(jig->result, 0);
}

static void a_large_mtu_leaves_room_for_four_vls(void **state)
{
	struct jig *jig = jig_open(LAB_HCA_HERMON, "");

	(void)state;
	for (uint32_t vls = 8; vls >= 4; vls /= 2) {
		lab_put32(jig->box, 3 << 21 | 5 << 12 | vls << 4);
		assert_int_equal(jig_mail(jig, SET_PORT, 0, 1), vls == 8 ? 0x40 : 0);
	}
	jig_smp(jig, GET, PORT_INFO, 1);
	assert_int_equal(jig->out[DATA + 41], 5);
	assert_no_rule_broken(jig);
}

static void with_firmware_sma_the_driver_hears_only_the_event(void **state)
{
	struct jig *jig = jig_active(LAB_HCA_CONNECTX3, "firmware_sma=1");
	struct jig_qp qp0 = jig_ready_qp(jig, JIG_MLX);

	(void)state;
	jig_post_receive(&qp0, 512);
	assert_true(ask_from_the_wire(jig, SET, PKEY_TABLE, 0));
	assert_false(jig_poll(&qp0).present);
	assert_int_equal(lab_get32(jig_event(jig)) & 0xff00ff, 0x1d0016);
	assert_true(ask_from_the_wire(jig, SET, PORT_INFO, 0));
	assert_int_equal(lab_get32(jig_event(jig) + 0x0c), 0x6); /* the LID and the prefix */
	assert_false(ask_from_the_wire(jig, GET, SM_INFO, 0));
	assert_true(jig_poll(&qp0).present);
	assert_no_rule_broken(jig);
}

static void a_command_can_fail_on_one_port_alone(void **state)
{
	struct jig *jig =
		jig_open(LAB_HCA_CONNECTX3, "fail_sense_port=2 fail_mad_ifc=2 fail_init_port=2");

	(void)state;
	for (uint32_t port = 1; port <= 2; port++) {
		assert_int_equal(jig_command(jig, SENSE_PORT, 0, port, 0, 0), port == 2);
		assert_int_equal(jig_mail(jig, MAD_IFC, 3, port), port == 2);
		assert_int_equal(jig_mail(jig, SET_PORT, 0, port), 0);
		assert_int_equal(jig_command(jig, INIT_PORT, 0, port, 0, 0), port == 2);
	}
	assert_no_rule_broken(jig);
}

static uint8_t offer_lanes(struct jig *jig, uint32_t mtu, uint32_t lanes)
{
	lab_put32(jig->box, 3 << 21 | mtu << 12 | lanes << 4);
	return jig_mail(jig, SET_PORT, 0, 1);
}

static void the_lanes_depend_on_the_mtu_and_show_in_port_info(void **state)
{
	struct jig *jig = jig_open(LAB_HCA_HERMON, "max_vls=4 max_vls_4k=2");

	(void)state;
	for (uint32_t mtu = 4, lanes = 4; mtu <= 5; mtu++, lanes /= 2) {
		assert_int_equal(offer_lanes(jig, mtu, 2 * lanes), 0x40);
		assert_int_equal(offer_lanes(jig, mtu, lanes), 0);
		assert_int_equal(jig_smp(jig, GET, PORT_INFO, 1), 0);
		assert_int_equal(1 << ((jig->out[DATA + 37] >> 4) - 1), lanes);
		assert_int_equal(lab_hca_port_status(jig->hca, 1).data_vls, lanes);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		JIG_TEST(with_firmware_sma_the_driver_hears_only_the_event),
		JIG_TEST(a_command_can_fail_on_one_port_alone),
		JIG_TEST(the_lanes_depend_on_the_mtu_and_show_in_port_info),
		JIG_TEST(only_reaching_and_leaving_active_are_events),
		JIG_TEST(a_port_state_cannot_be_skipped_but_can_be_bounced),
		JIG_TEST(firmware_answers_the_wire_until_the_driver_takes_qp0),
		JIG_TEST(the_mkey_guards_until_its_lease_runs_out),
		JIG_TEST(only_connectx3_announces_management_changes),
		JIG_TEST(port_counters_count_and_clear),
		JIG_TEST(dual_protocol_ports_sense_their_cable),
		JIG_TEST(a_large_mtu_leaves_room_for_four_vls),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
