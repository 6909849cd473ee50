/* Offsets are spelled out from the specification, not shared with the code under test. */
#include "lab/bench.h"

#include <stdlib.h>

unsigned int bench_state(const struct bench_port *port)
{
	return port->info[32] & 0xf;
}

uint16_t bench_lid(const struct bench_port *port)
{
	return lab_get16(port->info + 16);
}

void bench_put_gid(uint8_t *gid, uint64_t guid)
{
	lab_put64(gid, 0xfe80000000000000);
	lab_put64(gid + 8, guid);
}

void bench_put_broadcast_gid(uint8_t *gid, uint16_t pkey)
{
	lab_put64(gid, 0xff12401b00000000 | (uint64_t)pkey << 16);
	lab_put64(gid + 8, 0xffffffff);
}

void bench_send(struct bench_port *port, const struct lab_packet *packet)
{
	uint8_t bytes[LAB_PACKET_MAX];

	lab_link_send(&port->link, bytes, lab_packet_build(packet, bytes));
}

bool bench_take(struct bench_port *port, struct lab_packet *packet)
{
	free(port->taken);
	port->taken = lab_queue_take(&port->packets);
	return port->taken && lab_packet_parse(packet, port->taken->bytes, port->taken->len);
}

static void receive(struct lab_link *end, const uint8_t *bytes, size_t len)
{
	struct bench_port *port = end->owner;
	struct lab_packet packet;
	bool is_request;

	assert_true(lab_packet_parse(&packet, bytes, len));
	is_request = packet.vl == 15 && packet.payload[1] == 0x81 && !(packet.payload[4] & 0x80);
	if (!port->deaf)
		lab_queue_put(is_request ? &port->smps : &port->packets, 0, bytes, len);
}

static void changed(struct lab_link *end)
{
	struct bench_port *port = end->owner;

	port->info[32] = lab_link_is_up(end) ? 2 : 1;
}

static uint8_t set_port_info(struct bench_port *port, const uint8_t *data)
{
	unsigned int state = data[32] & 0xf;

	if (state && state != bench_state(port) + 1)
		return 0x1c;
	memcpy(port->info, data, 20);
	port->info[34] = data[34];
	port->reregistrations += data[51] >> 7;
	if (state)
		port->info[32] = state;
	return 0;
}

static void answer_smp(struct bench_port *port, const struct lab_queued *queued)
{
	struct lab_packet packet;
	uint8_t mad[256], *data = mad + 64;

	assert_true(lab_packet_parse(&packet, queued->bytes, queued->len));
	memcpy(mad, packet.payload, sizeof(mad));
	assert_int_equal(mad[6], mad[7]);
	if (mad[17] == 0x11) {
		data[2] = data[3] = data[36] = 1;
		lab_put64(data + 20, port->guid);
	} else if (mad[17] == 0x15) {
		mad[5] = mad[3] == 2 ? set_port_info(port, data) : 0;
		memcpy(data, port->info, 64);
	} else if (mad[17] == 0x16 && mad[3] == 2) {
		memcpy(port->pkeys, data, 64);
	}
	mad[3] = 0x81;
	mad[4] = 0x80;
	mad[192 + mad[6]] = 1;
	packet.payload = mad;
	bench_send(port, &packet);
}

static bool answer_all(struct bench *bench)
{
	bool any = false;

	for (unsigned int i = 0; i < bench->config.cables; i++) {
		struct lab_queued *queued;

		while ((queued = lab_queue_take(&bench->ports[i].smps))) {
			answer_smp(&bench->ports[i], queued);
			free(queued);
			any = true;
		}
	}
	return any;
}

void bench_run(struct bench *bench, unsigned int ms)
{
	uint64_t end_ns = bench->now_ns + ms * 1000000ull;

	for (;;) {
		uint64_t next_ns = lab_fabric_run(bench->fabric, bench->now_ns);

		assert_true(next_ns > bench->now_ns);
		if (answer_all(bench))
			continue;
		if (bench->now_ns == end_ns)
			return;
		bench->now_ns = next_ns < end_ns ? next_ns : end_ns;
	}
}

static void keep_frame(void *context, const uint8_t *header, const uint8_t *payload, size_t len)
{
	struct bench *bench = context;

	memcpy(bench->frame, header, 14);
	memcpy(bench->frame + 14, payload, len);
	bench->frame_len = 14 + len;
	bench->frames++;
}

void bench_start(struct bench *bench, unsigned int ports)
{
	static const struct lab_link_ops ops = { receive, changed };
	struct lab_fabric_hooks hooks = { .context = bench, .frame = keep_frame };

	bench->config.cables = ports;
	bench->fabric = lab_fabric_create(&bench->config, &hooks);
	assert_non_null(bench->fabric);
	bench->ports = calloc(ports, sizeof(*bench->ports));
	for (unsigned int i = 0; i < ports; i++) {
		struct bench_port *port = &bench->ports[i];

		port->guid = BENCH_GUID + i;
		port->info[32] = 1;
		port->info[41] = 5;
		lab_link_init(&port->link, &ops, port);
		lab_link_enable(&port->link, true);
		assert_true(lab_fabric_attach(bench->fabric, &port->link, LAB_CABLE_NODE));
	}
}

void bench_fault(struct bench *bench, const char *spec)
{
	char error[200] = "";

	lab_fabric_add_fault(bench->fabric, spec, error, sizeof(error));
	assert_string_equal(error, "");
}

int bench_setup(void **state)
{
	struct bench *bench = calloc(1, sizeof(*bench));

	lab_fabric_config_init(&bench->config);
	*state = bench;
	return 0;
}

int bench_teardown(void **state)
{
	struct bench *bench = *state;

	lab_fabric_destroy(bench->fabric);
	for (unsigned int i = 0; bench->ports && i < bench->config.cables; i++) {
		lab_queue_clear(&bench->ports[i].smps);
		lab_queue_clear(&bench->ports[i].packets);
		free(bench->ports[i].taken);
	}
	free(bench->ports);
	free(bench);
	return 0;
}

struct lab_packet bench_datagram(const struct bench_port *from, uint16_t dlid, const void *payload,
				 size_t len)
{
	struct lab_packet packet = { .slid = bench_lid(from),
				     .dlid = dlid,
				     .opcode = LAB_OP_UD_SEND,
				     .pkey = lab_get16(from->pkeys),
				     .dest_qpn = dlid == LAB_HEAD_LID ? LAB_HEAD_QPN : BENCH_QPN,
				     .src_qpn = BENCH_QPN,
				     .qkey = 0x0b1b,
				     .payload = payload,
				     .payload_len = len };

	if (dlid >= 0xc000) {
		packet.has_grh = true;
		packet.dest_qpn = 0xffffff;
		bench_put_broadcast_gid(packet.grh.dgid, 0xffff);
	}
	return packet;
}

int bench_ask(struct bench *bench, struct bench_port *port, uint8_t method, uint16_t attribute,
	      uint64_t mask, uint8_t *record)
{
	uint8_t mad[256] = { 1, 3, 2, method, [15] = 77 };
	struct lab_packet packet = bench_datagram(port, lab_get16(port->info + 18), mad, 256);

	packet.dest_qpn = packet.src_qpn = 1;
	packet.qkey = 0x80010000;
	lab_put16(mad + 16, attribute);
	lab_put64(mad + 48, mask);
	memcpy(mad + 56, record, 64);
	bench_send(port, &packet);
	bench_run(bench, 0);
	if (!bench_take(port, &packet))
		return BENCH_NO_ANSWER;
	assert_int_equal(packet.dest_qpn, 1);
	assert_int_equal(packet.payload[3], method == 0x15 ? 0x95 : method == 0x12 ? 0x92 : 0x81);
	assert_int_equal(lab_get64(packet.payload + 8), 77);
	memcpy(record, packet.payload + 56, 64);
	return lab_get16(packet.payload + 4);
}

int bench_member(struct bench *bench, struct bench_port *port, uint8_t method, uint16_t pkey,
		 uint8_t *record)
{
	uint8_t unwanted[64];

	record = record ? record : unwanted;
	memset(record, 0, 64);
	bench_put_broadcast_gid(record, pkey);
	bench_put_gid(record + 16, port->guid);
	record[48] = 1;
	return bench_ask(bench, port, method, 0x38, 0x10003, record);
}
