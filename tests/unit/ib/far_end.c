#include "ib/far_end.h"

#include <stdlib.h>

#define OUTBOX 64
#define SETTLE_MS 20

struct far_end far;
struct link_address head_address;

static enum lab_hca_kind card_kind;
static struct lab_link cable;
static struct far_packet *logs[FAR_KINDS];
static struct far_packet outbox[OUTBOX];
static unsigned int outbox_count;

static void keep(struct far_packet *copy, const struct lab_packet *packet)
{
	copy->header = *packet;
	if (packet->payload_len)
		memcpy(copy->payload, packet->payload, packet->payload_len);
	copy->header.payload = copy->payload;
	copy->at_us = host_clock_peek();
}

void far_send(const struct lab_packet *packet)
{
	uint8_t bytes[LAB_PACKET_MAX];

	lab_link_send(&cable, bytes, lab_packet_build(packet, bytes));
}

/* Answers leave from a poller, so that the card is not entered while it sends. */
static struct far_packet *start_answer(const struct lab_packet *request)
{
	assert_true(outbox_count < OUTBOX);

	struct far_packet *answer = &outbox[outbox_count++];
	keep(answer, request);
	answer->header.dlid = request->slid;
	answer->header.slid = request->dlid;
	answer->header.pkey |= LAB_PKEY_FULL;
	return answer;
}

static bool send_answers(struct poller *poller)
{
	unsigned int count = outbox_count;

	(void)poller;
	for (unsigned int i = 0; i < outbox_count; i++)
		far_send(&outbox[i].header);
	outbox_count = 0;
	return count;
}

static struct poller answerer = { .poll = send_answers };

static uint16_t describe_group(uint8_t *record)
{
	for (size_t i = 0; i < ARRAY_SIZE(far.groups); i++) {
		if (!far.groups[i] || load_be16(record + 4) != far.groups[i])
			continue;
		store_be32(record + 32, far.group_qkey);
		store_be16(record + 36, GROUP_LID);
		record[38] = 0x80 | far.group_mtu;
		record[42] = 0x80 | IB_RATE_10;
		return 0;
	}
	return 0x0600; /* too few components to create it */
}

static uint16_t describe_path(uint8_t *record)
{
	if (memcmp(record + 8, head_address.bytes + 4, 15) != 0)
		return 0x0300; /* no records */
	/* GUIDs just after the head's stand for further nodes. */
	store_be16(record + 40, far.head_lid + (record[23] - head_address.bytes[19]) * 0x10);
	store_be16(record + 42, far.node_lid);
	record[53] = 3;
	record[54] = 0x80 | IB_MTU_2048;
	record[55] = 0x80 | IB_RATE_10;
	record[56] = 0x80 | 16;
	return 0;
}

static void administer(const struct lab_packet *request, enum far_kind kind)
{
	if (request->dlid != far.manager_lid)
		return;
	if (far.ignore) {
		far.ignore--;
		return;
	}

	uint8_t *mad = start_answer(request)->payload;
	uint16_t status = kind == FAR_PATH ? describe_path(mad + 56) : describe_group(mad + 56);
	mad[3] = kind == FAR_LEAVE ? 0x95 : 0x81;
	store_be16(mad + 4, far.status ? far.status : status);
}

static enum far_kind classify(const struct lab_packet *packet)
{
	if (packet->opcode != LAB_OP_UD_SEND)
		return packet->opcode == LAB_OP_ACKNOWLEDGE ? FAR_RC_ACK : FAR_RC_SEND;
	if (packet->dest_qpn != 1)
		return packet->dest_qpn ? FAR_DATAGRAM : FAR_SMP;
	if (packet->payload[1] != 3)
		return packet->payload[1] == 7 ? FAR_CM : FAR_OTHER_MAD;
	if (load_be16(packet->payload + 16) == 0x35)
		return FAR_PATH;
	return packet->payload[3] == 0x15 ? FAR_LEAVE : FAR_JOIN;
}

static void receive(struct lab_link *end, const uint8_t *bytes, size_t len)
{
	struct lab_packet packet;

	(void)end;
	assert_true(lab_packet_parse(&packet, bytes, len));

	enum far_kind kind = classify(&packet);
	keep(&logs[kind][far.count[kind]++ % FAR_LOG], &packet);
	if (kind == FAR_JOIN || kind == FAR_LEAVE || kind == FAR_PATH)
		administer(&packet, kind);
	if (kind == FAR_RC_SEND && far.acknowledge) {
		struct lab_packet *ack = &start_answer(&packet)->header;

		ack->opcode = LAB_OP_ACKNOWLEDGE;
		ack->syndrome = LAB_AETH_NO_CREDITS;
		ack->dest_qpn = far.rc_qpn;
		ack->payload_len = 0;
	}
}

const struct far_packet *far_sent(enum far_kind kind, int n)
{
	unsigned int index = n < 0 ? far.count[kind] + n : (unsigned int)n;

	assert_true(index < far.count[kind]);
	return &logs[kind][index % FAR_LOG];
}

static bool deliver(struct netdev *device, const struct netdev_packet *packet)
{
	static uint8_t bytes[64 * KIB];
	static struct link_address from;

	(void)device;
	if (packet->ethertype != TEST_ETHERTYPE)
		return false;
	far.delivered++;
	far.last_delivered = *packet;
	far.last_delivered.bytes.data = memcpy(bytes, packet->bytes.data, packet->bytes.len);
	if (packet->from)
		far.last_delivered.from = memcpy(&from, packet->from, sizeof(from));
	return true;
}

void far_plug(bool plugged)
{
	lab_link_enable(&cable, plugged);
	rig_run_ms(1000);
}

int far_setup(void **state)
{
	static const struct lab_link_ops ops = { .receive = receive };

	rig_setup(state);
	far = (struct far_end){ .node_lid = NODE_LID,
				.manager_lid = MANAGER_LID,
				.head_lid = HEAD_LID,
				.groups = { 0xffff },
				.group_mtu = IB_MTU_2048,
				.group_qkey = GROUP_QKEY,
				.is_mlx5 = card_kind >= LAB_HCA_CONNECTIB,
				.acknowledge = true };
	head_address = (struct link_address){ { 0, 0, 0, HEAD_QPN, 0xfe, 0x80, [12] = 0x00, 0x02,
						0xc9, 0x03, 0x00, 0xaa, 0xbb, 0x10 } };
	for (size_t i = 0; i < FAR_KINDS; i++)
		logs[i] = logs[i] ? logs[i] : calloc(FAR_LOG, sizeof(*logs[i]));
	outbox_count = 0;
	rig.no_cables = true;

	struct rig_card *card = rig_add_card(card_kind, "");
	rig_start(card);
	far.hca = card->model;
	lab_link_init(&cable, &ops, NULL);
	lab_link_connect(&cable, lab_hca_link(far.hca, 1));
	poller_add(&answerer);
	far.port = rig_port(card, 1);
	far.device = ipoib_netdev(far.port);
	far.device->divert = deliver;
	far_plug(true);
	return 0;
}

int far_teardown(void **state)
{
	poller_remove(&answerer);
	host_fail_allocation(-1);
	return rig_teardown(state);
}

static int run_on_cards_before(enum lab_hca_kind end, const struct CMUnitTest *tests, size_t count)
{
	static const enum lab_hca_kind kinds[] = { LAB_HCA_HERMON,    LAB_HCA_ARBEL,
						   LAB_HCA_TAVOR,     LAB_HCA_CONNECTIB,
						   LAB_HCA_CONNECTX5, LAB_HCA_EHCA };
	int failures = 0;

	for (size_t i = 0; i < ARRAY_SIZE(kinds) && kinds[i] < end; i++) {
		card_kind = kinds[i];
		failures += _cmocka_run_group_tests(lab_hca_kind_name(card_kind), tests, count,
						    NULL, NULL);
	}
	return failures;
}

int far_run_on_each_card(const struct CMUnitTest *tests, size_t count)
{
	return run_on_cards_before(LAB_HCA_EHCA, tests, count);
}

int far_run_on_each_card_and_ehca(const struct CMUnitTest *tests, size_t count)
{
	return run_on_cards_before(LAB_HCA_KIND_COUNT, tests, count);
}

int far_run_on_cards_before_mlx5(const struct CMUnitTest *tests, size_t count)
{
	return run_on_cards_before(LAB_HCA_CONNECTIB, tests, count);
}

struct lab_packet far_mad_packet(const uint8_t *mad)
{
	bool directed = mad[1] == 0x81, smp = directed || mad[1] == 0x01;

	return (struct lab_packet){ .vl = smp ? LAB_VL_MANAGEMENT : 0,
				    .dlid = directed ? LAB_LID_PERMISSIVE : far.node_lid,
				    .slid = directed ? LAB_LID_PERMISSIVE : far.head_lid,
				    .opcode = LAB_OP_UD_SEND,
				    .pkey = LAB_PKEY_DEFAULT,
				    .dest_qpn = !smp,
				    .src_qpn = !smp,
				    .qkey = smp ? 0 : LAB_QKEY_GSI,
				    .payload = mad,
				    .payload_len = LAB_MAD_LEN };
}

const uint8_t *far_exchange(const struct lab_packet *packet, enum far_kind answer_kind)
{
	unsigned int before = far.count[answer_kind];

	far_send(packet);
	rig_run_ms(SETTLE_MS);
	return far.count[answer_kind] == before ? NULL
						: far_sent(answer_kind, (int)before)->payload;
}

/* As it arrives after one hop. */
void far_build_smp(uint8_t *smp, uint8_t method, uint16_t attribute, uint32_t modifier)
{
	static uint64_t transaction;

	memset(smp, 0, LAB_MAD_LEN);
	memcpy(smp, (uint8_t[]){ 1, 0x81, 1, method, 0, 0, 1, 1 }, 8);
	store_be64(smp + 8, ++transaction);
	store_be16(smp + 16, attribute);
	store_be32(smp + 20, modifier);
	store_be64(smp + 24, far.mkey);
	store_be32(smp + 32, 0xffffffff);
	smp[129] = 1;
}

const uint8_t *far_smp(uint8_t method, uint16_t attribute, uint32_t modifier, const void *data)
{
	uint8_t smp[LAB_MAD_LEN];

	far_build_smp(smp, method, attribute, modifier);
	if (data)
		memcpy(smp + 64, data, 64);

	struct lab_packet packet = far_mad_packet(smp);
	return far_exchange(&packet, FAR_SMP);
}

static void set(uint16_t attribute, uint32_t modifier, const uint8_t *data)
{
	const uint8_t *reply = far_smp(2, attribute, modifier, data);

	assert_true(reply && load_be16(reply + 4) == 0x8000);
}

void far_get_port_info(uint8_t info[64])
{
	const uint8_t *reply = far_smp(1, 0x15, 1, NULL);

	if (!reply)
		abort();
	memcpy(info, reply + 64, 64);
	info[32] &= 0xf0;
	info[33] = 0;
	info[51] &= 0x7f;
}

void far_set_pkeys(const uint16_t *pkeys, size_t count)
{
	uint8_t block[64] = { 0 };

	for (size_t i = 0; i < count; i++)
		store_be16(block + 2 * i, pkeys[i]);
	set(0x16, 0, block);
}

void far_set_lids(bool reregister)
{
	uint8_t info[64];

	far_get_port_info(info);
	store_be64(info + 8, 0xfe80ULL << 48);
	store_be16(info + 16, far.node_lid);
	store_be16(info + 18, far.manager_lid);
	info[36] = (info[41] & 0xf) << 4;
	info[51] |= reregister << 7;
	set(0x15, 1, info);
}

void far_activate(void)
{
	uint8_t info[64];

	far_set_lids(false);
	for (int state = IB_PORT_ARMED; state <= IB_PORT_ACTIVE; state++) {
		far_get_port_info(info);
		info[32] |= state;
		set(0x15, 1, info);
	}
}

void far_link_up(void)
{
	far_activate();
	assert_int_equal(netdev_wait_link(far.device, deadline_in_ms(100)), 0);
}

struct lab_packet far_datagram(const uint8_t *bytes, size_t len)
{
	return (struct lab_packet){ .dlid = far.node_lid,
				    .slid = far.head_lid,
				    .opcode = LAB_OP_UD_SEND,
				    .pkey = node_status().pkey | LAB_PKEY_FULL,
				    .dest_qpn = load_be32(far.device->address.bytes) & 0xffffff,
				    .src_qpn = HEAD_QPN,
				    .qkey = far.group_qkey,
				    .payload = bytes,
				    .payload_len = len };
}

int node_send(const struct link_address *to, uint8_t mark)
{
	return netdev_transmit(far.device, to, TEST_ETHERTYPE, span_of(&mark, 1),
			       span_of_string("body"));
}

struct ipoib_status node_status(void)
{
	struct ipoib_status status;

	ipoib_status(far.device, &status);
	return status;
}

void assert_explained(unsigned int stage, const char *words)
{
	const char *text = error_text(far.device->ops->explain_link(far.device));

	assert_contains(text, "net0: ");
	assert_contains(text, words);
	assert_int_equal(node_status().stage, stage);
}
