/*
 * Stands in for TCP and the RDMA connection, and leads both to nfs_peer. One file of a program
 * includes it, and build.mk has the linker put these functions in the place of the real ones.
 */
#pragma once

#include <stdlib.h>
#include <string.h>
#include <ipxe/endian.h>
#include <ipxe/rdma.h>
#include <ipxe/task.h>
#include "net/fake_net.h"
#include "nfs_peer.h"

#define WIRE_CALLS 8
#define WIRE_ADDRESS 0x1ffffff00 /* of every region */

/* A reply on its way. Over RDMA, `header` goes before it. */
struct wire_reply {
	struct nfs_answer answer;
	be32 header[13];
	size_t header_count;
	uint32_t unwritten_from, unwritten_to; /* a part of the data that never comes */
};

static struct nfs_wire {
	/* For the test to set. */
	int rdma_rc; /* of connecting */
	uint32_t credits, fragment_bytes;
	bool newest_first;
	int (*tamper)(struct wire_reply *reply); /* what it returns fails the wait for that reply */

	/* For it to read. */
	unsigned int rdma_tries, tcp_connections, open, most_waiting, exposed, exposures;
	unsigned int abandoned; /* calls that were waiting when the client hung up */
	uint16_t rdma_port, tcp_port;
	struct {
		uint8_t *bytes;
		size_t len;
	} regions[RDMA_REGIONS];

	struct {
		uint8_t bytes[1400];
		size_t len;
	} calls[WIRE_CALLS];
	unsigned int waiting, granted;
	struct wire_reply reply;
	uint8_t *received;
	struct span unread;
} wire;

static inline void nfs_wire_start(uint64_t file_bytes)
{
	wire = (struct nfs_wire){ .credits = 64, .fragment_bytes = 2 * MIB };
	nfs_peer_start(file_bytes);
}

static inline int wire_open(void *connection)
{
	*(void **)connection = &wire;
	ASSERT(!wire.open++);
	wire.waiting = wire.unread.len = 0;
	wire.granted = 1;
	return 0;
}

static inline void wire_close(void)
{
	ASSERT(wire.open--);
	wire.abandoned += wire.waiting;
	free(wire.received);
	wire.received = NULL;
}

static inline int wire_take_call(struct span call)
{
	ASSERT(wire.waiting < WIRE_CALLS && call.len <= KIB);
	memcpy(wire.calls[wire.waiting].bytes, call.data, call.len);
	wire.calls[wire.waiting++].len = call.len;
	wire.most_waiting = MAX(wire.most_waiting, wire.waiting);
	return 0;
}

/* Answers one of the calls that wait. *chunk is the call's write chunk, or stays NULL. */
static inline int wire_answer(bool by_rdma, deadline_t deadline, uint8_t **chunk)
{
	struct wire_reply *reply = &wire.reply;
	int rc = wire.waiting ? task_yield() : task_wait(NULL, deadline);

	if (rc)
		return rc;

	unsigned int which = wire.newest_first ? wire.waiting - 1 : 0;
	const uint8_t *call = wire.calls[which].bytes;
	size_t skip = !by_rdma ? 4 : load_be32(call + 20) ? 52 : 28;

	nfs_peer_answer(span_of(call + skip, wire.calls[which].len - skip), &reply->answer);
	reply->header_count = by_rdma ? skip / 4 : 0;
	reply->unwritten_from = reply->unwritten_to = 0;
	memcpy(reply->header, call, skip);
	reply->header[2] = cpu_to_be32(wire.granted = wire.credits);
	if (skip == 52) {
		uint32_t key = load_be32(call + 28) - 100;
		uint64_t offset = load_be64(call + 36) - WIRE_ADDRESS, len = load_be32(call + 32);

		ASSERT(key < RDMA_REGIONS && offset < wire.regions[key].len);
		ASSERT(offset + len <= wire.regions[key].len && reply->answer.data_len <= len);
		*chunk = wire.regions[key].bytes + offset;
		reply->header[8] = cpu_to_be32(reply->answer.data_len);
	}
	memmove(&wire.calls[which], &wire.calls[which + 1],
		(--wire.waiting - which) * sizeof(wire.calls[0]));
	return wire.tamper ? wire.tamper(reply) : 0;
}

/* Of exactly that size, so that the sanitizer sees any overrun. */
static inline uint8_t *wire_buffer(size_t len)
{
	free(wire.received);
	wire.received = calloc(1, len ?: 1);
	wire.unread = span_of(wire.received, len);
	return wire.received;
}

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker's names */
#define WRAP(type, name, ...)            \
	type __wrap_##name(__VA_ARGS__); \
	type __wrap_##name(__VA_ARGS__)
#define UNUSED __attribute__((unused))

WRAP(int, rdma_route_to_ipv4, UNUSED ipv4_t to, UNUSED deadline_t deadline, UNUSED void *route)
{
	return 0;
}

WRAP(int, rdma_connect, UNUSED void *route, const struct rdma_request *request, deadline_t deadline,
     struct rdma_answer *answer, void *connection)
{
	wire.rdma_tries++;
	wire.rdma_port = request->ip_port;
	answer->rejection = wire.rdma_rc == -ECONNREFUSED ? RDMA_REJECTED_SERVICE : 0;
	if (wire.rdma_rc == -ETIMEDOUT)
		return task_wait(NULL, deadline);
	return wire.rdma_rc ?: wire_open(connection);
}

WRAP(void, rdma_close, UNUSED void *connection)
{
	memset(wire.regions, 0, sizeof(wire.regions));
	wire.exposed = 0;
	wire_close();
}

WRAP(int, rdma_expose, UNUSED void *connection, void *bytes, size_t len, enum rdma_right right,
     struct rdma_region *region)
{
	uint8_t handle = 0;

	while (wire.regions[handle].len)
		handle++;
	ASSERT(len && right == RDMA_PEER_WRITES && ++wire.exposed <= 2);
	wire.exposures++;
	wire.regions[handle].bytes = bytes;
	wire.regions[handle].len = len;
	*region = (struct rdma_region){ WIRE_ADDRESS, handle + 100, handle + 1 };
	return 0;
}

WRAP(int, rdma_withdraw, UNUSED void *connection, struct rdma_region *region)
{
	ASSERT(region->key && wire.exposed--);
	wire.regions[region->handle - 1].len = 0;
	*region = (struct rdma_region){ 0 };
	return 0;
}

WRAP(int, rdma_send, UNUSED void *connection, struct span message, UNUSED deadline_t deadline)
{
	ASSERT(wire.waiting < wire.granted || wire.tamper);
	return wire_take_call(message);
}

WRAP(int, rdma_receive, UNUSED void *connection, struct span *message, deadline_t deadline)
{
	const struct wire_reply *reply = &wire.reply;
	const struct nfs_answer *answer = &reply->answer;
	uint8_t *chunk = NULL;
	int rc = wire_answer(true, deadline, &chunk);

	if (rc)
		return rc;
	if (chunk) {
		pattern_fill(chunk, answer->data_offset, reply->unwritten_from);
		pattern_fill(chunk + reply->unwritten_to, answer->data_offset + reply->unwritten_to,
			     answer->data_len - reply->unwritten_to);
	}

	uint8_t *bytes = wire_buffer(4 * (reply->header_count + answer->count));

	memcpy(bytes, reply->header, 4 * reply->header_count);
	memcpy(bytes + 4 * reply->header_count, answer->words, 4 * answer->count);
	*message = wire.unread;
	return 0;
}

WRAP(int, tcp_connect_reserved, void *connection, UNUSED ipv4_t to, uint16_t port,
     UNUSED deadline_t deadline)
{
	if (port == 111)
		return -ECONNREFUSED;
	wire.tcp_connections++;
	wire.tcp_port = port;
	return wire_open(connection);
}

WRAP(void, tcp_close, UNUSED void *connection)
{
	wire_close();
}

WRAP(int, tcp_send, UNUSED void *connection, struct span bytes, UNUSED deadline_t deadline)
{
	ASSERT(load_be32(bytes.data) == 0x80000000 + bytes.len - 4);
	return wire_take_call(bytes);
}

static inline void wire_make_record(const struct nfs_answer *answer)
{
	size_t len = 4 * answer->count + align_up(answer->data_len, 4);
	uint8_t *whole = calloc(1, len + 1);
	uint8_t *to = wire_buffer(len + 4 * (len / wire.fragment_bytes + 1));

	memcpy(whole, answer->words, 4 * answer->count);
	pattern_fill(whole + 4 * answer->count, answer->data_offset, answer->data_len);
	for (size_t at = 0; at <= len; at += wire.fragment_bytes) {
		size_t piece = MIN(len - at, wire.fragment_bytes);

		store_be32(to, piece | (piece < wire.fragment_bytes ? 0x80000000 : 0));
		memcpy(to + 4, whole + at, piece);
		to += 4 + piece;
	}
	free(whole);
}

WRAP(int, tcp_receive, UNUSED void *connection, void *buffer, size_t size, size_t *len,
     deadline_t deadline)
{
	uint8_t *chunk;

	*len = 0;
	if (!wire.unread.len) {
		int rc = wire_answer(false, deadline, &chunk);

		if (rc)
			return rc == -EPIPE ? 0 : rc;
		wire_make_record(&wire.reply.answer);
	}
	*len = MIN(MIN(size, wire.unread.len), 30000);
	span_take_bytes(&wire.unread, buffer, *len);
	return 0;
}
/* NOLINTEND(bugprone-reserved-identifier) */
