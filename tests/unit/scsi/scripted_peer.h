/*
 * A target whose every answer is fixed beforehand. It takes the place of the tcp_ and rdma_ calls.
 * For RDMA the script is in pieces, each after a byte with its length. The first is the answer to
 * the connection: a reason for rejecting it or 0, and then the private data. The others are
 * messages, but one that starts with SCRIPTED_RDMA_WRITE goes into the exposed memory.
 */
#pragma once

#include <ipxe/rdma.h>
#include <ipxe/san.h>

#define SCRIPTED_RDMA_WRITE 0xff
#define SCRIPTED_KEY 0x11223344
#define SCRIPTED_ADDRESS 0x5566778899aabbccUL

struct scripted_peer {
	/* For the test to set. */
	struct span script;
	bool hangs_up; /* at the script's end; otherwise it falls silent */

	/* For it to read. */
	uint8_t sent[16 * KIB]; /* as much as fits */
	size_t sent_len;
	unsigned int open_connections;
	ipv4_t address;
	uint16_t port, pkey;
	uint64_t service;
	uint8_t *exposed; /* or NULL */
	size_t exposed_len;
	enum rdma_right right;
};

extern struct scripted_peer peer;

/* As the block layer would. The path is there even after a failure. */
int scripted_open(const struct san_transport *transport, const char *uri, struct san_path **path);
void scripted_close(struct san_path *path);
/* For a fuzzer: connects, reads, writes and flushes, as far as the script lets it. */
void scripted_visit(const struct san_transport *transport, const char *uri, struct span script);
