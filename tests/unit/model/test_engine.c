/* The engine under the least front end: no PCI, no commands, no QP0, and one buffer. */
#include "hca/front_end.h"
#include "unit.h"

struct card {
	struct lab_hca hca;
	struct lab_qp qp1;
	uint8_t buffer[512];
	struct lab_completion received;
	uint32_t source_qpn;
};

static struct card *card_of(struct lab_hca *hca)
{
	return (struct card *)hca;
}

static bool copy(struct lab_hca *hca, const struct lab_segment *segment, uint32_t pd,
		 enum lab_access access, void *bytes)
{
	(void)pd;
	assert_int_equal(access, LAB_LOCAL_WRITE);
	memcpy(card_of(hca)->buffer + segment->address, bytes, segment->len);
	return true;
}

static bool take_receive(struct lab_hca *hca, struct lab_qp *qp, struct lab_receive *receive)
{
	(void)hca, (void)qp;
	*receive = (struct lab_receive){
		.id = UINT64_MAX, .capacity = 512, .count = 1, .segments = { { .len = 512 } }
	};
	return true;
}

static enum lab_syndrome send_datagram(struct lab_hca *hca, struct lab_qp *qp,
				       const struct lab_send *send)
{
	const struct lab_datagram to_itself = { .path.dlid = 7,
						.dest_qpn = 1,
						.qkey = LAB_QKEY_GSI };

	return lab_datagram_send(hca, qp, send, &to_itself);
}

static void complete(struct lab_hca *hca, const struct lab_completion *completion)
{
	assert_false(completion->is_send);
	card_of(hca)->received = *completion;
	card_of(hca)->source_qpn = completion->packet->src_qpn;
}

static void port_event(struct lab_hca_port *port, enum lab_port_event event, uint32_t detail)
{
	(void)port, (void)event, (void)detail;
}

static const struct lab_engine_ops ops = {
	.copy = copy,
	.take_receive = take_receive,
	.send_datagram = send_datagram,
	.complete = complete,
	.port_event = port_event,
};

static const struct lab_front_end front_end = {
	.card_bytes = sizeof(struct card),
	.engine_ops = &ops,
	.power_on = lab_engine_reset,
	.power_off = lab_engine_reset,
	.run = lab_engine_run,
};

static void configure(struct lab_hca_config *config)
{
	config->vendor_id = 0x1014;
	config->traits = (struct lab_hca_traits){ .speeds = 7,
						  .extended_speeds = 0xf,
						  .vendor_port_info = true };
	config->fdr10 = true;
}

static const struct lab_hca_model model = { "least", &front_end, configure };

static int bring_up(void **state)
{
	struct lab_hca_config config;
	struct lab_hca *hca;

	lab_hca_config_for(&config, &model);
	hca = lab_hca_create(&config, &(struct lab_hca_host){ 0 });
	assert_non_null(hca);
	hca->port[0].lid = 7;
	lab_hca_port_set_state(hca->port, LAB_HCA_PORT_ACTIVE);
	*state = hca;
	return 0;
}

static int destroy(void **state)
{
	lab_hca_destroy(*state);
	return 0;
}

static void qp1_takes_plain_datagrams_whatever_its_number(void **state)
{
	struct card *card = *state;
	struct lab_send *send = lab_send_create(1, 0);

	assert_false(lab_hca_is_pci(&card->hca));
	card->qp1 = (struct lab_qp){ .number = 0x4321,
				     .wire_number = 1,
				     .state = LAB_QP_RTS,
				     .transport = LAB_TRANSPORT_UD,
				     .qkey = LAB_QKEY_GSI,
				     .port = 1,
				     .mtu = 1,
				     .log_max_message = 8 };
	lab_qp_add(&card->hca, &card->qp1);
	card->hca.port[0].driver_has_qp[1] = true;
	send->opcode = LAB_WQE_SEND;
	send->segments[send->count++] =
		(struct lab_segment){ .len = 4, .inlined = (const uint8_t *)"mad" };
	send->len = 4;
	lab_sq_post(&card->hca, &card->qp1, send);
	lab_hca_run(&card->hca, 0);
	assert_int_equal(card->received.id, UINT64_MAX);
	assert_int_equal(card->received.len, LAB_GRH_LEN + 4);
	assert_int_equal(card->source_qpn, 1);
	assert_string_equal((char *)card->buffer + LAB_GRH_LEN, "mad");
}

static void the_agent_reports_speeds_beyond_qdr(void **state)
{
	struct lab_hca *hca = *state;
	uint8_t info[LAB_MAD_LEN] = { 1, 1, 1, 1, [17] = 0x15 };
	uint8_t vendor[LAB_MAD_LEN] = { 1, 1, 1, 1, [16] = 0xff, 0x90 };

	assert_true(lab_hca_agent_answer(hca->port, info, true));
	assert_int_equal(lab_get32(info + 64 + 20), 0xc000);	 /* both capabilities */
	assert_int_equal(lab_get32(info + 64 + 60), 0x04208f0f); /* NDR is active */
	assert_true(lab_hca_agent_answer(hca->port, vendor, true));
	assert_int_equal(vendor[64 + 15], 1); /* FDR10 */
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup_teardown(qp1_takes_plain_datagrams_whatever_its_number,
						bring_up, destroy),
		cmocka_unit_test_setup_teardown(the_agent_reports_speeds_beyond_qdr, bring_up,
						destroy),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
