/* Connected mode, against a head that words its messages as Linux does. */
#include "ib/far_end.h"

enum {
	REQ = 0x10,
	REJ = 0x12,
	REP = 0x13,
	RTU = 0x14,
	DREQ = 0x15,
	DREP = 0x16,
	BODY = 24,
	HEAD_RC_QPN = 0x777,
	HEAD_PSN = 0x123456,
	HEAD_ID = 0xabcd,
};

static uint8_t mad[LAB_MAD_LEN], message[65524] = { 0x88, 0xb5 };
static uint8_t *const body = mad + BODY;

static uint32_t node_qpn(void)
{
	return load_be32(far.device->address.bytes) & 0xffffff;
}

static void link_up_with(const char *connected_mode)
{
	assert_int_equal(settings_set("net0/connected-mode", connected_mode), 0);
	head_address.bytes[0] = 0x80;
	far_link_up();
	ipv4_configure(far.device, &(struct ipv4_config){ .address = IPV4(192, 0, 2, 9) });
}

static void build(uint16_t attribute, uint32_t sender_id, uint32_t receiver_id)
{
	memset(mad, 0, sizeof(mad));
	memcpy(mad, (uint8_t[]){ 1, 7, 2, 3, [15] = 0x77 }, 16);
	store_be16(mad + 16, attribute);
	store_be32(body, sender_id);
	store_be32(body + 4, receiver_id);
}

static void build_request(uint32_t id)
{
	build(REQ, id, 0);
	store_be64(body + 8, 0x1000000000000000 | node_qpn());
	store_be32(body + 32, HEAD_RC_QPN << 8 | 4);
	store_be32(body + 44, HEAD_PSN << 8);
	store_be16(body + 48, 0xffff);
	body[50] = IB_MTU_2048 << 4;
	store_be16(body + 52, far.head_lid);
	store_be16(body + 54, far.node_lid);
	memcpy(body + 56, head_address.bytes + 4, 16);
	memcpy(body + 72, far.device->address.bytes + 4, 16);
	body[95] = 19 << 3;
	store_be32(body + 140, HEAD_QPN);
	store_be32(body + 144, sizeof(message));
}

/* Returns the body of the node's answer, which must be of this kind. */
static const uint8_t *exchange(uint16_t expected)
{
	struct lab_packet packet = far_mad_packet(mad);

	assert_non_null(far_exchange(&packet, FAR_CM));

	const uint8_t *answer = far_sent(FAR_CM, -1)->payload;
	assert_int_equal(load_be16(answer + 16), expected);
	assert_memory_equal(answer + 8, mad + 8, 8);
	assert_int_equal(load_be32(answer + BODY + 4), load_be32(body));
	return answer + BODY;
}

static void send_message(uint32_t qpn, uint32_t *psn, size_t len)
{
	for (size_t at = 0; at < len; at += 2048) {
		bool last = len - at <= 2048;
		struct lab_packet packet = { .dlid = far.node_lid,
					     .slid = far.head_lid,
					     .pkey = 0xffff,
					     .dest_qpn = qpn,
					     .psn = (*psn)++ & 0xffffff,
					     .ack_request = last,
					     .payload = message + at,
					     .payload_len = MIN(len - at, 2048) };

		if (last)
			packet.opcode = at ? LAB_OP_SEND_LAST : LAB_OP_SEND_ONLY;
		else
			packet.opcode = at ? LAB_OP_SEND_MIDDLE : LAB_OP_SEND_FIRST;
		far_send(&packet);
	}
	rig_run_ms(2);
}

/* Returns the body of the request that the node's first packet to the head sets off. */
static const uint8_t *node_opens(void)
{
	for (uint8_t mark = 0; mark < 2; mark++) {
		assert_int_equal(node_send(&head_address, mark), 0);
		rig_run_ms(20);
		assert_int_equal(far_sent(FAR_DATAGRAM, -1)->payload[4], mark);
	}
	assert_int_equal(far.count[FAR_CM], 1);
	assert_int_equal(load_be16(far_sent(FAR_CM, 0)->payload + 16), REQ);
	return far_sent(FAR_CM, 0)->payload + BODY;
}

static void head_accepts(const uint8_t *request)
{
	build(REP, HEAD_ID, load_be32(request));
	store_be32(body + 12, HEAD_RC_QPN << 8);
	store_be32(body + 20, HEAD_PSN << 8);
	store_be32(body + 36, HEAD_QPN);
	store_be32(body + 40, sizeof(message));
	far.rc_qpn = load_be32(request + 32) >> 8;
	exchange(RTU);
}

static void assert_fell_back(void)
{
	const struct far_packet *arp = far_sent(FAR_DATAGRAM, -1);

	assert_false(node_status().connected_mode);
	assert_int_equal(load_be16(arp->payload), ETHERTYPE_ARP);
	assert_int_equal(load_be32(arp->payload + 12), node_qpn()); /* with no flag */
	assert_int_equal(far.device->ops->receive_mtu(far.device, &head_address), 2044);
	node_send(&head_address, 77);
	rig_run_ms(20);
	assert_int_equal(far_sent(FAR_DATAGRAM, -1)->payload[4], 77);
}

static void accepted_connection_carries_the_largest_packets(void **state)
{
	(void)state;
	link_up_with("on");
	assert_int_equal(far.device->address.bytes[0], 0x80);
	assert_int_equal(far.device->ops->receive_mtu(far.device, &head_address), 65520);
	build_request(HEAD_ID);

	const uint8_t *reply = exchange(REP);
	assert_int_equal(load_be32(reply + 36), node_qpn());
	assert_int_equal(load_be32(reply + 40), sizeof(message));
	assert_int_equal(load_be64(reply + 28), far.port->device->node_guid);
	assert_in_range(reply[27] >> 5, 1, 6);
	assert_memory_equal(exchange(REP), reply, 232); /* as if the first was lost */
	assert_int_equal(node_status().connections, 1);

	uint32_t psn = load_be32(reply + 20) >> 8;
	for (unsigned int i = 1; i <= 40; i++) {
		memset(message + 4, (int)i, sizeof(message) - 4);
		send_message(load_be32(reply + 12) >> 8, &psn, sizeof(message));
		assert_int_equal(far.delivered, i);
		assert_int_equal(far.last_delivered.bytes.len, 65520);
		assert_memory_equal(far.last_delivered.bytes.data, message + 4, 65520);
	}
	assert_memory_equal(far.last_delivered.from, &head_address, sizeof(head_address));

	build(DREQ, HEAD_ID, load_be32(reply));
	exchange(DREP);
	assert_int_equal(node_status().connections, 0);
	assert_true(node_status().connected_mode);
	exchange(DREP);
}

static void opened_connection_takes_over_from_datagrams(void **state)
{
	(void)state;
	link_up_with("on");

	const uint8_t *request = node_opens();
	assert_int_equal(load_be64(request + 8), 0x1000000000000000 | HEAD_QPN);
	assert_int_equal(load_be16(request + 52), NODE_LID);
	assert_memory_equal(request + 72, head_address.bytes + 4, 16);
	assert_int_equal(load_be32(request + 140), node_qpn());
	head_accepts(request);
	exchange(RTU); /* as if the first was lost */
	for (uint8_t mark = 0; mark < 200; mark++) {
		assert_int_equal(node_send(&head_address, mark), 0);
		rig_run_ms(2);

		const struct far_packet *sent = far_sent(FAR_RC_SEND, mark);
		assert_int_equal(sent->header.psn, HEAD_PSN + mark);
		assert_int_equal(sent->header.dest_qpn, HEAD_RC_QPN);
		assert_int_equal(sent->payload[4], mark);
	}

	uint32_t psn = load_be32(request + 44) >> 8;
	send_message(far.rc_qpn, &psn, 5000);
	assert_int_equal(far.last_delivered.bytes.len, 4996);
	netdev_close(far.device);
	rig_run_ms(20);
	assert_int_equal(load_be16(far_sent(FAR_CM, -1)->payload + 16), DREQ);
	assert_int_equal(load_be32(far_sent(FAR_CM, -1)->payload + BODY + 8), HEAD_RC_QPN << 8);
}

static void peer_without_the_flag_gets_datagrams(void **state)
{
	(void)state;
	link_up_with("on");
	head_address.bytes[0] = 0;
	for (int i = 0; i < 3; i++) {
		node_send(&head_address, 0);
		rig_run_ms(20);
	}
	assert_int_equal(far.count[FAR_CM], 0);
	assert_int_equal(far.device->ops->receive_mtu(far.device, &head_address), 2044);
}

static void setting_turns_it_off(void **state)
{
	(void)state;
	link_up_with("off");
	assert_int_equal(far.device->address.bytes[0], 0);
	build_request(HEAD_ID);
	exchange(REJ);
	assert_int_equal(settings_set("net0/connected-mode", "on"), 0);
	rig_run_ms(20);
	exchange(REP);
	assert_int_equal(settings_set("net0/connected-mode", "off"), 0);
	rig_run_ms(20);
	assert_fell_back();
}

static void rejection_is_not_asked_for_again(void **state)
{
	(void)state;
	link_up_with("on");
	build(REJ, 0, load_be32(node_opens()));

	struct lab_packet packet = far_mad_packet(mad);
	assert_null(far_exchange(&packet, FAR_CM));
	node_send(&head_address, 5);
	rig_run_ms(20000);
	assert_int_equal(far.count[FAR_CM], 1);
	assert_int_equal(far_sent(FAR_DATAGRAM, -1)->payload[4], 5);
	assert_true(node_status().connected_mode);
}

static void unanswered_request_falls_back(void **state)
{
	(void)state;
	link_up_with("on");
	node_opens();
	rig_run_ms(12000);
	assert_int_equal(far.count[FAR_CM], 5);
	assert_fell_back();
}

static void connection_that_stops_working_falls_back(void **state)
{
	(void)state;
	link_up_with("on");
	head_accepts(node_opens());
	far.acknowledge = false;
	node_send(&head_address, 0);
	rig_run_ms(40000);
	assert_int_equal(node_status().connections, 0);
	assert_int_equal(far.device->counters.drops[DROP_TX_ERROR], 1);
	assert_fell_back();
}

static void lack_of_memory_falls_back(void **state)
{
	(void)state;
	link_up_with("on");
	build_request(HEAD_ID);
	host_fail_allocation(0);
	assert_int_equal(load_be16(exchange(REJ) + 10), 3);
	assert_fell_back();
}

static void unfit_requests_are_rejected(void **state)
{
	static const struct {
		uint8_t at, value, reason;
	} flaws[] = { { 12, 1, 8 },    /* another service */
		      { 43, 2, 5 },    /* unreliable */
		      { 49, 2, 5 },    /* a partition that the message did not come through */
		      { 50, 0x70, 5 }, /* no such MTU */
		      { 52, 0xc0, 5 } /* a multicast LID */ };

	(void)state;
	far_set_pkeys((uint16_t[]){ 0xffff, 0x8002 }, 2);
	link_up_with("on");
	for (size_t i = 0; i < ARRAY_SIZE(flaws); i++) {
		build_request(HEAD_ID);
		body[flaws[i].at] = flaws[i].value;
		assert_int_equal(load_be16(exchange(REJ) + 10), flaws[i].reason);
	}
	build(REP, HEAD_ID, 1234);
	assert_int_equal(load_be16(exchange(REJ) + 10), 6);
	assert_int_equal(node_status().connections, 0);
	assert_true(node_status().connected_mode);
}

static void another_partition_can_neither_open_nor_close(void **state)
{
	(void)state;
	far_set_pkeys((uint16_t[]){ 0xffff, 0x8002 }, 2);
	link_up_with("on");
	build_request(HEAD_ID);

	uint32_t id = load_be32(exchange(REP));
	struct lab_packet packet = far_mad_packet(mad);
	packet.pkey = 0x8002;
	build_request(HEAD_ID + 1);
	store_be16(body + 48, 0x8002);
	assert_non_null(far_exchange(&packet, FAR_CM));
	assert_int_equal(load_be16(far_sent(FAR_CM, -1)->payload + 16), REJ);
	build(DREQ, HEAD_ID, id);
	far_exchange(&packet, FAR_CM);
	assert_int_equal(node_status().connections, 1);
}

static void newcomers_replace_old_connections(void **state)
{
	(void)state;
	link_up_with("on");
	for (uint32_t id = 1; id <= 3; id++) {
		build_request(id);
		exchange(REP);
		assert_int_equal(node_status().connections, 1);
	}
	for (uint32_t id = 1; id <= 8; id++) {
		build_request(100 + id);
		body[71] += id;
		exchange(REP);
		assert_int_equal(node_status().connections, MIN(id + 1, 4));
	}
	far_plug(false);
	assert_int_equal(node_status().connections, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		FAR_TEST(accepted_connection_carries_the_largest_packets),
		FAR_TEST(opened_connection_takes_over_from_datagrams),
		FAR_TEST(peer_without_the_flag_gets_datagrams),
		FAR_TEST(setting_turns_it_off),
		FAR_TEST(rejection_is_not_asked_for_again),
		FAR_TEST(unanswered_request_falls_back),
		FAR_TEST(connection_that_stops_working_falls_back),
		FAR_TEST(lack_of_memory_falls_back),
		FAR_TEST(unfit_requests_are_rejected),
		FAR_TEST(another_partition_can_neither_open_nor_close),
		FAR_TEST(newcomers_replace_old_connections),
	};

	return far_run_on_each_card(tests, ARRAY_SIZE(tests));
}
