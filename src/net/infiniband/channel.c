/* Queue pairs with their buffers. */
#include <ipxe/ib_channel.h>

#define CACHE_LINE_BYTES 64

int ib_channel_open(struct ib_channel *channel, struct ib_port *port, enum ib_qp_type type,
		    const struct ib_channel_shape *shape)
{
	int rc = ib_create_qp_in(channel->domain, port, type, shape->send_depth,
				 shape->receive_depth, &channel->qp);
	if (rc)
		return rc;
	channel->send_bytes = align_up(shape->send_bytes, CACHE_LINE_BYTES);
	channel->receive_bytes = align_up(shape->receive_bytes, CACHE_LINE_BYTES);
	rc = ib_dma_alloc(port->device, &channel->buffers,
			  (size_t)channel->qp->send.depth * channel->send_bytes +
				  (size_t)channel->qp->receive.depth * channel->receive_bytes);
	if (rc)
		ib_channel_close(channel);
	return rc;
}

void ib_channel_close(struct ib_channel *channel)
{
	ib_destroy_qp(channel->qp);
	channel->qp = NULL;
	dma_free(&channel->buffers);
}

static size_t next_send_offset(const struct ib_channel *channel)
{
	return (size_t)channel->qp->receive.depth * channel->receive_bytes +
	       (size_t)ib_queue_next_slot(&channel->qp->send) * channel->send_bytes;
}

uint8_t *ib_channel_send_buffer(struct ib_channel *channel)
{
	if (!channel->qp || !ib_queue_room(&channel->qp->send))
		return NULL;
	return (uint8_t *)channel->buffers.cpu + next_send_offset(channel);
}

int ib_channel_send(struct ib_channel *channel, struct ib_send *send)
{
	send->bus = channel->buffers.bus + next_send_offset(channel);
	return ib_post_send(channel->qp, send);
}

struct span ib_channel_received(struct ib_channel *channel, const struct ib_completion *done)
{
	const uint8_t *buffers = channel->buffers.cpu;

	return span_of(buffers + (size_t)done->slot * channel->receive_bytes,
		       MIN(done->len, channel->receive_bytes));
}

void ib_channel_refill(struct ib_channel *channel)
{
	struct ib_qp *qp = channel->qp;
	uint64_t offset;

	do
		offset = (uint64_t)ib_queue_next_slot(&qp->receive) * channel->receive_bytes;
	while (!ib_post_receive(qp, channel->buffers.bus + offset, channel->receive_bytes));
	ib_ring(qp);
}
