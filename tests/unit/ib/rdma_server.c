#include "ib/rdma_server.h"

#define BODY 24
#define SERVER_QPN 0x777
#define SERVER_PSN 0x123456

struct rdma_server server;
const struct rdma_request usual_request = { .peer_name = "the head",
					    .service = SERVER_SERVICE,
					    .depth = 4,
					    .send_bytes = 256,
					    .receive_bytes = 1024 };

static unsigned int seen_mads, seen_datagrams;

static void count_up(uint8_t *bytes, const uint8_t *end)
{
	for (uint8_t value = 1; bytes < end; value++)
		*bytes++ = value;
}

static void tell(const struct session *session, enum cm_message message, uint16_t reason)
{
	uint8_t mad[LAB_MAD_LEN] = { 1, 7, 2, 3, [17] = message }, *body = mad + BODY;

	store_be32(body, session->id);
	store_be32(body + 4, session->node_id);
	if (message == CM_REP) {
		store_be32(body + 12, SERVER_QPN << 8);
		store_be32(body + 20, SERVER_PSN << 8);
		count_up(body + 36, mad + sizeof(mad));
	} else if (message == CM_REJ) {
		store_be16(body + 10, reason);
		count_up(body + 84, mad + sizeof(mad));
	} else if (message == CM_MRA) {
		body[9] = 23 << 3; /* 34 s */
	} else {
		store_be32(body + 8, session->node_qpn << 8);
	}

	struct lab_packet packet = far_mad_packet(mad);

	far_send(&packet);
}

void server_tells(const struct session *session, enum cm_message message)
{
	tell(session, message, server.reason);
}

enum cm_message node_last_told(void)
{
	return load_be16(far_sent(FAR_CM, -1)->payload + 16);
}

static void take_request(const uint8_t *body)
{
	memcpy(server.request, body, sizeof(server.request));
	server.latest = (struct session){ .id = 0xab00 + ++server.requests,
					  .node_id = load_be32(body),
					  .node_qpn = load_be32(body + 32) >> 8,
					  .psn = load_be32(body + 44) >> 8 };
	far.rc_qpn = server.latest.node_qpn;
	if (server.requests <= server.stale_answers)
		tell(&server.latest, CM_REJ, 10);
	else if (server.answer)
		server_tells(&server.latest, server.answer);
}

static void answer_arp(const uint8_t *question)
{
	uint8_t answer[4 + 56];

	if (load_be16(question) != ETHERTYPE_ARP || load_be32(question + 56) != SERVER_ADDRESS)
		return;
	memcpy(answer, question, 12);
	answer[11] = 2;
	memcpy(answer + 12, &head_address, 20);
	store_be32(answer + 32, SERVER_ADDRESS);
	memcpy(answer + 36, question + 12, 24);

	struct lab_packet packet = far_datagram(answer, sizeof(answer));

	far_send(&packet);
}

static bool serve(struct poller *poller)
{
	bool busy = seen_mads < far.count[FAR_CM] || seen_datagrams < far.count[FAR_DATAGRAM];

	(void)poller;
	while (seen_mads < far.count[FAR_CM]) {
		const uint8_t *mad = far_sent(FAR_CM, (int)seen_mads++)->payload;

		if (load_be16(mad + 16) == CM_REQ)
			take_request(mad + BODY);
	}
	while (seen_datagrams < far.count[FAR_DATAGRAM])
		answer_arp(far_sent(FAR_DATAGRAM, (int)seen_datagrams++)->payload);
	return busy;
}

static struct poller server_poller = { .poll = serve };

int server_setup(void **state)
{
	far_setup(state);
	server = (struct rdma_server){ .answer = CM_REP };
	seen_mads = seen_datagrams = 0;
	poller_add(&server_poller);
	far_activate();
	assert_int_equal(netdev_wait_link(far.device, deadline_in_ms(5000)), 0);
	ipv4_configure(far.device,
		       &(struct ipv4_config){ .address = NODE_ADDRESS, .gateway = SERVER_ADDRESS });
	return 0;
}

int server_teardown(void **state)
{
	poller_remove(&server_poller);
	return far_teardown(state);
}

int node_connects(const struct rdma_request *request, unsigned int patience_ms)
{
	const struct ib_gid *gid = (const struct ib_gid *)(head_address.bytes + 4);
	deadline_t deadline = deadline_in_ms(patience_ms);
	struct rdma_connection *connection = NULL;
	struct rdma_route route;
	int rc = request->ip_port ? rdma_route_to_ipv4(SERVER_ADDRESS, deadline, &route)
				  : rdma_route_to_gid(NULL, gid, 0, deadline, &route);

	if (!rc)
		rc = rdma_connect(&route, request, deadline, &server.node_saw, &connection);
	server.latest.node = connection;
	return rc;
}

struct session session_open(void)
{
	int rc = node_connects(&usual_request, 1000);

	if (rc)
		fail_msg("%s", error_text(rc));
	rig_run_ms(1);
	return server.latest;
}

static struct lab_packet next_packet(struct session *session, uint8_t opcode)
{
	return (struct lab_packet){ .dlid = far.node_lid,
				    .slid = far.head_lid,
				    .opcode = opcode,
				    .pkey = LAB_PKEY_DEFAULT,
				    .dest_qpn = session->node_qpn,
				    .psn = session->psn++ & 0xffffff };
}

static int latest_syndrome(unsigned int answers_before)
{
	return far.count[FAR_RC_ACK] == answers_before ? -1
						       : far_sent(FAR_RC_ACK, -1)->header.syndrome;
}

/* Sends and writes number their first, middle, last and only packets alike. */
static int transfer(struct session *session, uint8_t first_opcode, uint64_t address, uint32_t key,
		    const uint8_t *bytes, size_t len)
{
	unsigned int before = far.count[FAR_RC_ACK];

	for (size_t at = 0; at < len; at += SERVER_MTU) {
		bool last = len - at <= SERVER_MTU;
		unsigned int place = at ? 1 + last : 4 * last;
		struct lab_packet packet = next_packet(session, first_opcode + place);

		packet.ack_request = last;
		packet.address = address;
		packet.rkey = key;
		packet.dma_len = len;
		packet.payload = bytes + at;
		packet.payload_len = MIN(len - at, SERVER_MTU);
		far_send(&packet);
		rig_step();
	}
	rig_run_ms(1);
	return latest_syndrome(before);
}

int server_sends(struct session *session, const void *bytes, size_t len)
{
	return transfer(session, LAB_OP_SEND_FIRST, 0, 0, bytes, len);
}

int server_writes(struct session *session, uint64_t address, uint32_t key, const void *bytes,
		  size_t len)
{
	return transfer(session, LAB_OP_WRITE_FIRST, address, key, bytes, len);
}

int server_reads(struct session *session, uint64_t address, uint32_t key, void *bytes, size_t len)
{
	unsigned int answers = far.count[FAR_RC_ACK], first = far.count[FAR_RC_SEND];
	struct lab_packet packet = next_packet(session, LAB_OP_READ_REQUEST);
	size_t got = 0;

	packet.address = address;
	packet.rkey = key;
	packet.dma_len = len;
	session->psn += (len - 1) / SERVER_MTU;
	far.acknowledge = false; /* the far end takes responses for sends */
	far_send(&packet);
	rig_run_ms(2);
	far.acknowledge = true;
	for (unsigned int i = first; i < far.count[FAR_RC_SEND]; i++) {
		const struct far_packet *response = far_sent(FAR_RC_SEND, (int)i);

		assert_true(got + response->header.payload_len <= len);
		memcpy((uint8_t *)bytes + got, response->payload, response->header.payload_len);
		got += response->header.payload_len;
	}
	return got == len ? LAB_AETH_ACK : latest_syndrome(answers);
}
