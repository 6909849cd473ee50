/* A server at the far end that takes RDMA connections, and writes and reads packet by packet. */
#pragma once

#include <ipxe/rdma.h>

#include "ib/far_end.h"

#define SERVER_ADDRESS IPV4(192, 0, 2, 1)
#define NODE_ADDRESS IPV4(192, 0, 2, 9)
#define SERVER_SERVICE 0x0002c90300aabb00
#define SERVER_MTU 2048

enum cm_message {
	CM_REQ = 0x10,
	CM_MRA,
	CM_REJ,
	CM_REP,
	CM_RTU,
	CM_DREQ,
	CM_DREP,
};

/* The server's side of one connection. */
struct session {
	struct rdma_connection *node;
	uint32_t id, node_id, node_qpn, psn;
};

extern struct rdma_server {
	/* What a test may change. */
	enum cm_message answer; /* to a request; 0 for none */
	uint16_t reason;
	unsigned int stale_answers; /* this many requests are first rejected as stale */

	uint8_t request[232]; /* the body of the latest */
	unsigned int requests;
	struct session latest;
	struct rdma_answer node_saw;
} server;

/* For cmocka. The link is up, and the node has an address. */
int server_setup(void **state);
int server_teardown(void **state);
#define SERVER_TEST(name) cmocka_unit_test_setup_teardown(name, server_setup, server_teardown)

extern const struct rdma_request usual_request;
/* Gives what rdma_connect does. The connection, if any, is in server.latest. */
int node_connects(const struct rdma_request *request, unsigned int patience_ms);
struct session session_open(void);

/* Private data counts up from 1. */
void server_tells(const struct session *session, enum cm_message message);
enum cm_message node_last_told(void);

/* These give the syndrome of the node's answer, or -1 if there was none. */
int server_sends(struct session *session, const void *bytes, size_t len);
int server_writes(struct session *session, uint64_t address, uint32_t key, const void *bytes,
		  size_t len);
int server_reads(struct session *session, uint64_t address, uint32_t key, void *bytes, size_t len);

#define assert_acknowledged(syndrome) assert_in_range(syndrome, LAB_AETH_ACK, LAB_AETH_NO_CREDITS)
