/* A queue pair with a preallocated buffer for each slot of its two queues. Nothing here waits. */
#pragma once

#include <ipxe/span.h>
#include <ipxe/verbs.h>

struct ib_channel_shape {
	uint16_t send_depth, receive_depth;
	uint32_t send_bytes, receive_bytes;
};

/* Zeroed memory is a closed channel. */
struct ib_channel {
	const struct ib_domain *domain; /* may be set before it is opened */
	struct ib_qp *qp;
	struct dma buffers; /* those for receiving come first */
	uint32_t send_bytes, receive_bytes;
};

/* Leaves the QP in RESET. */
int ib_channel_open(struct ib_channel *channel, struct ib_port *port, enum ib_qp_type type,
		    const struct ib_channel_shape *shape);
void ib_channel_close(struct ib_channel *channel);

/* Where to write the next packet, or NULL if the send queue is full. */
uint8_t *ib_channel_send_buffer(struct ib_channel *channel);
/* Posts that buffer, and rings no doorbell. Sets send->bus. */
int ib_channel_send(struct ib_channel *channel, struct ib_send *send);

/* What a receive brought, valid until the next refill. */
struct span ib_channel_received(struct ib_channel *channel, const struct ib_completion *done);
/* Posts every free receive buffer, and rings both doorbells. */
void ib_channel_refill(struct ib_channel *channel);
