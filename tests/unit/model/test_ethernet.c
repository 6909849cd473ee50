/* What a ConnectX does to Ethernet frames, and what the switch does to them. */
#include "fabric/fabric.h"
#include "model/jig.h"

enum {
	NO_ICRC = 2,
	CHECKSUMS = 0x30,
	DATAGRAM_LEN = 14 + 20 + 8 + 2,
};

/* A UDP broadcast from 10.0.0.1 to 10.0.0.2, with no checksums. */
static const uint8_t datagram[DATAGRAM_LEN] = {
	0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 2, 0, 0,   0,   0, 1, 0x08, 0x00, /* Ethernet */
	0x45, 0,    0,	  30,	0,    0,    0, 0, 64,  17,  0, 0, 10,	0,
	0,    1,    10,	  0,	0,    2,		    /* IP */
	0,    1,    0,	  2,	0,    10,   0, 0, 'h', 'i', /* UDP */
};

static struct jig_qp open_ethernet(const char *settings)
{
	return jig_open_ethernet(jig_open(LAB_HCA_CONNECTX3, settings));
}

static uint8_t *write_datagram(struct jig_qp *qp, uint32_t flags)
{
	uint8_t *frame = memcpy(jig_alloc(qp->jig, DATAGRAM_LEN, false), datagram, DATAGRAM_LEN);

	return jig_write_send(
		qp,
		(struct jig_send){ .data = frame, .len = DATAGRAM_LEN, .flags = NO_ICRC | flags });
}

static void ring(struct jig_qp *qp)
{
	jig_ring(qp);
	jig_run(qp->jig, JIG_MS);
}

static void a_frame_is_padded_summed_and_tagged_and_comes_back_stripped(void **state)
{
	struct jig_qp qp = open_ethernet("port1=eth");
	struct jig *jig = qp.jig;
	uint8_t *buffer = jig_post_receive(&qp, 1514), *sent = jig->last_bytes;
	struct jig_completion seen;

	(void)state;
	lab_set_bits(write_datagram(&qp, CHECKSUMS), 0x04, 31, 8, 0x600740);
	ring(&qp);
	assert_true(jig_poll(&qp).is_send);
	assert_int_equal(jig->last_len, 60);
	assert_int_equal(lab_get32(sent + 12), 0x81006007);
	assert_int_equal(lab_get16(sent + 18 + 10), 0x66cd);
	assert_int_equal(lab_get16(sent + 18 + 26), 0x836b);

	lab_link_send(&jig->cable, sent, 60);
	seen = jig_poll(&qp);
	assert_int_equal(seen.len, 56);
	assert_true(lab_bit(seen.raw, 0, 29));
	assert_int_equal(lab_get16(seen.raw + 0x0c), 0x6007);
	assert_int_equal(lab_get16(seen.raw + 0x10) & 0x1c00, 0x1800);
	assert_int_equal(lab_get16(seen.raw + 0x1a), 0xffff);
	assert_memory_equal(buffer, datagram, 24);

	jig_post_receive(&qp, 1514);
	sent[18 + 28] ^= 1;
	lab_link_send(&jig->cable, sent, 60);
	assert_int_not_equal(lab_get16(jig_poll(&qp).raw + 0x1a), 0xffff);
	assert_no_rule_broken(jig);
}

static void frames_above_the_mtu_or_for_other_addresses_are_dropped(void **state)
{
	static const uint8_t frame[1515] = { 2, 0, 0, 0, 0, 9 };
	struct jig_qp qp = open_ethernet("port1=eth");
	struct jig *jig = qp.jig;

	(void)state;
	jig_post_receive(&qp, 1514);
	lab_link_send(&jig->cable, frame, 1515);
	assert_int_equal(lab_hca_stats(jig->hca)->drops[LAB_DROP_TOO_LONG], 1);
	lab_put32(jig->box, qp.qpn);
	jig_mail(jig, SET_PORT, 1, 0x101);
	lab_link_send(&jig->cable, frame, 1514);
	assert_false(jig_poll(&qp).present);
	lab_put64(jig->box, UINT64_C(0x8000020000000009));
	jig_mail(jig, SET_PORT, 1, 0x201);
	lab_link_send(&jig->cable, frame, 1514);
	assert_int_equal(jig_poll(&qp).len, 1514);
	assert_no_rule_broken(jig);
}

static void an_ethernet_only_id_makes_an_ethernet_card(void **state)
{
	struct jig *jig = jig_open(LAB_HCA_HERMON, "device_id=0x6368");

	(void)state;
	assert_int_equal(lab_hca_config_read(jig->hca, 0x0a, 2), 0x0200);
	jig_open_ethernet(jig);
	jig_mail(jig, QUERY_PORT, 0, 1);
	assert_int_equal(jig->out[0], 0x82);
	jig_mail(jig, QUERY_PORT, 0, 2);
	assert_int_equal(jig->out[0], 0x02);
}

/* A port of the test's own, on the switch. */
static struct segment {
	struct lab_fabric *fabric;
	struct lab_link link;
	uint8_t last[LAB_FRAME_MAX];
	unsigned int heard_by_head;
} segment;

static void keep(struct lab_link *end, const uint8_t *frame, size_t len)
{
	(void)end;
	memcpy(segment.last, frame, len);
}

static void count(void *context, const uint8_t *header, const uint8_t *payload, size_t len)
{
	(void)context;
	(void)len;
	assert_int_equal(lab_get16(header + 12), 0x0800);
	assert_int_equal(payload[0], 0x45);
	segment.heard_by_head++;
}

static void plug_in(uint16_t vlan, bool lacp, const char *fault)
{
	static const struct lab_link_ops ops = { .receive = keep };
	struct lab_fabric_config config;
	char error[128];

	lab_fabric_config_init(&config);
	config.vlan = vlan;
	config.lacp = lacp;
	segment = (struct segment){
		.fabric = lab_fabric_create(&config, &(struct lab_fabric_hooks){ .frame = count })
	};
	assert_true(!fault || lab_fabric_add_fault(segment.fabric, fault, error, sizeof(error)));
	lab_link_init(&segment.link, &ops, NULL);
	segment.link.ethernet = true;
	lab_link_enable(&segment.link, true);
	assert_true(lab_fabric_attach(segment.fabric, &segment.link, LAB_CABLE_NODE));
	lab_fabric_run(segment.fabric, 0);
}

static int unplug(void **state)
{
	(void)state;
	lab_fabric_destroy(segment.fabric);
	return 0;
}

static bool head_hears(uint16_t vlan)
{
	unsigned int before = segment.heard_by_head;
	uint8_t frame[LAB_FRAME_MIN] = { 0 };

	memcpy(frame, datagram, 12);
	lab_put32(frame + 12, 0x81000000 | vlan);
	memcpy(frame + (vlan ? 16 : 12), datagram + 12, DATAGRAM_LEN - 12);
	lab_link_send(&segment.link, frame, sizeof(frame));
	return segment.heard_by_head > before;
}

static void the_head_serves_on_its_vlan_alone(void **state)
{
	(void)state;
	plug_in(7, false, NULL);
	assert_false(head_hears(0));
	assert_false(head_hears(8));
	assert_true(head_hears(7));
	lab_fabric_send_frame(segment.fabric, datagram, datagram + 14, DATAGRAM_LEN - 14);
	assert_int_equal(lab_get32(segment.last + 12), 0x81000007);
}

static void spanning_tree_holds_a_port_back_after_each_link_up(void **state)
{
	const uint8_t *flags = segment.last + 14 + 3 + 4;

	(void)state;
	plug_in(0, false, "stp=5000");
	lab_fabric_run(segment.fabric, 4999 * JIG_MS);
	assert_int_equal(*flags, 0x0c);
	assert_false(head_hears(0));
	lab_fabric_run(segment.fabric, 5000 * JIG_MS);
	assert_int_equal(*flags, 0x3c);
	assert_true(head_hears(0));
	lab_link_enable(&segment.link, false);
	lab_link_enable(&segment.link, true);
	lab_fabric_run(segment.fabric, 6000 * JIG_MS);
	assert_false(head_hears(0));
}

static void answer_lacp(uint8_t port_error)
{
	uint8_t frame[124];

	memcpy(frame, segment.last, sizeof(frame));
	memcpy(frame + 14 + 24, segment.last + 14 + 4, 15);
	frame[14 + 24 + 13] += port_error;
	frame[14 + 4 + 14] = 0x3c;
	lab_link_send(&segment.link, frame, sizeof(frame));
	lab_fabric_run(segment.fabric, 0);
}

static void a_port_forwards_only_while_lacp_is_answered(void **state)
{
	(void)state;
	plug_in(0, true, NULL);
	assert_false(head_hears(0));
	answer_lacp(1);
	assert_false(head_hears(0));
	answer_lacp(0);
	assert_true(head_hears(0));
	lab_fabric_run(segment.fabric, 90000 * JIG_MS);
	assert_false(head_hears(0));
}

static void frames_are_lost_and_cables_pulled(void **state)
{
	char error[128];

	(void)state;
	plug_in(0, false, "loss=100%+1s");
	assert_false(head_hears(0));
	lab_fabric_run(segment.fabric, 1000 * JIG_MS);
	assert_true(head_hears(0));
	assert_true(lab_fabric_add_fault(segment.fabric, "flap=10", error, sizeof(error)));
	assert_false(lab_link_is_up(&segment.link));
	lab_fabric_run(segment.fabric, 1010 * JIG_MS);
	assert_true(head_hears(0));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		JIG_TEST(a_frame_is_padded_summed_and_tagged_and_comes_back_stripped),
		JIG_TEST(frames_above_the_mtu_or_for_other_addresses_are_dropped),
		JIG_TEST(an_ethernet_only_id_makes_an_ethernet_card),
		cmocka_unit_test_teardown(the_head_serves_on_its_vlan_alone, unplug),
		cmocka_unit_test_teardown(spanning_tree_holds_a_port_back_after_each_link_up,
					  unplug),
		cmocka_unit_test_teardown(a_port_forwards_only_while_lacp_is_answered, unplug),
		cmocka_unit_test_teardown(frames_are_lost_and_cables_pulled, unplug),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
