/* A fabric with scripted ports in place of cards, on a fake clock. */
#pragma once

#include "unit.h"

#include "fabric/fabric.h"
#include "fabric/queue.h"
#include "wire/bytes.h"
#include "wire/packet.h"

#define BENCH_GUID 0x0002c90300001000ull /* of port 0; each next port has one more */

enum {
	BENCH_QPN = 0x1234
};

/* It answers directed-route SMPs, and keeps every other packet for the test. */
struct bench_port {
	struct lab_link link;
	uint64_t guid;
	uint8_t info[64], pkeys[64];
	unsigned int reregistrations;
	bool deaf;
	struct lab_queue smps, packets;
	struct lab_queued *taken;
};

struct bench {
	struct lab_fabric_config config;
	struct lab_fabric *fabric;
	uint64_t now_ns;
	struct bench_port *ports;
	unsigned int frames;
	uint8_t frame[LAB_PACKET_MAX]; /* the last one from the gateway */
	size_t frame_len;
};

/* Setup and teardown. A test edits the configuration, then calls bench_start(). */
int bench_setup(void **state);
int bench_teardown(void **state);
void bench_start(struct bench *bench, unsigned int ports);
void bench_run(struct bench *bench, unsigned int ms);
void bench_fault(struct bench *bench, const char *spec);

unsigned int bench_state(const struct bench_port *port);
uint16_t bench_lid(const struct bench_port *port);
void bench_put_gid(uint8_t *gid, uint64_t guid);
void bench_put_broadcast_gid(uint8_t *gid, uint16_t pkey);

void bench_send(struct bench_port *port, const struct lab_packet *packet);
/* Returns false if nothing has arrived. The payload lasts until the next call. */
bool bench_take(struct bench_port *port, struct lab_packet *packet);
/* A datagram with the IPoIB Q_Key; a multicast one goes to the default broadcast group. */
struct lab_packet bench_datagram(const struct bench_port *from, uint16_t dlid, const void *payload,
				 size_t len);

enum {
	BENCH_NO_ANSWER = -1
};

/* Asks the administrator. Returns the status, and leaves the answer in the 64-byte record. */
int bench_ask(struct bench *bench, struct bench_port *port, uint8_t method, uint16_t attribute,
	      uint64_t mask, uint8_t *record);
/* Joins (method 0x02) or leaves (0x15) the broadcast group of a partition. */
int bench_member(struct bench *bench, struct bench_port *port, uint8_t method, uint16_t pkey,
		 uint8_t *record);

#define BENCH_TEST(test) cmocka_unit_test_setup_teardown(test, bench_setup, bench_teardown)
