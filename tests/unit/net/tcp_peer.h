/* A TCP server on the fake net that sends the test pattern, and checks what the node tells it. */
#pragma once

#include "fake_net.h"

#define TCP_PEER_PORT 80

enum {
	WIRE_FIN = 1,
	WIRE_SYN = 2,
	WIRE_RST = 4,
	WIRE_ACK = 16,
};

struct tcp_peer {
	/* For the test to set. */
	uint32_t isn;
	uint64_t length; /* of what it sends, followed by a FIN unless it is 0 */
	bool plain;	 /* neither window scaling nor SACK */
	bool refuses;	 /* answers everything with a reset */
	bool silent;
	uint16_t window;
	uint64_t congestion_window; /* in bytes */

	/* For it to read. */
	uint16_t node_port, node_mss;
	uint32_t node_isn, node_window, largest_window;
	uint64_t acked, received;
	unsigned int segments, acks, retransmissions, timeouts, resets;
	bool node_finished;
	unsigned int block_count;
	uint32_t blocks[4][2]; /* of the last SACK option, as positions in the stream */

	struct fake_net *net;
	uint8_t node_shift;
	uint64_t sent, window_end;
	unsigned int duplicate_acks;
	struct tcp_peer_segment *board; /* one for each segment */
	struct timer timeout;
};

extern struct tcp_peer tcp_peer;

void tcp_peer_start(struct fake_net *net);
void tcp_peer_stop(void);
/* A segment with `len` bytes of the pattern from `position`, as a whole IP packet. */
struct span tcp_peer_packet(uint8_t *buffer, uint8_t flags, uint64_t position, size_t len);
void tcp_peer_send(uint8_t flags, uint64_t position, size_t len);
