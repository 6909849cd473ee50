/* Packets in and out (RFC 4391). Connections use the same framing, and the same code. */
#include <ipxe/string.h>

#include "interface.h"

#define SEND_SLOTS 128
#define BATCH 32

#define GRH_SGID 8
#define GRH_DGID 24
#define MULTICAST_GID_FIRST_BYTE 0xff

int datagrams_open(struct ipoib *ipoib, struct ib_channel *channel, unsigned int receive_slots)
{
	/* A longer packet would stop the QP, so buffers fit the port and not just the group. */
	unsigned int bytes = ib_mtu_bytes(MIN(ipoib->port->attr.max_mtu, IB_MTU_4096));
	struct ib_channel_shape shape = { .send_depth = SEND_SLOTS,
					  .receive_depth = receive_slots,
					  .send_bytes = bytes,
					  .receive_bytes = IB_GRH_BYTES + bytes };

	return ib_channel_open(channel, ipoib->port, IB_QP_UD, &shape);
}

size_t ipoib_write_packet(uint8_t *buffer, const struct outgoing *packet)
{
	uint8_t *payload = buffer + IPOIB_HEADER_BYTES;

	store_be32(buffer, (uint32_t)packet->ethertype << 16);
	if (packet->head.len)
		memcpy(payload, packet->head.data, packet->head.len);
	if (packet->body.len)
		memcpy(payload + packet->head.len, packet->body.data, packet->body.len);
	return IPOIB_HEADER_BYTES + packet->head.len + packet->body.len;
}

int ipoib_send(struct ipoib *ipoib, struct ib_channel *channel, const struct ib_address *to,
	       uint32_t qpn, const struct outgoing *packet)
{
	uint8_t *buffer = ib_channel_send_buffer(channel);

	if (!buffer) {
		netdev_drop(&ipoib->netdev, DROP_TX_FULL);
		return error_plain(-ENOBUFS);
	}

	struct ib_send send = { .len = ipoib_write_packet(buffer, packet),
				.address = to,
				.remote_qpn = qpn,
				.remote_qkey = ipoib->group.qkey };
	int rc = ib_channel_send(channel, &send);
	if (rc)
		netdev_drop(&ipoib->netdev, DROP_TX_ERROR);
	else if (!ipoib->in_batch)
		ib_ring(channel->qp);
	return rc;
}

int ipoib_transmit(struct netdev *device, const struct link_address *to, uint16_t ethertype,
		   struct span head, struct span body)
{
	struct ipoib *ipoib = ipoib_of(device);
	struct outgoing packet = { ethertype, head, body };

	if (address_qpn(to) != IB_QPN_MULTICAST)
		return peer_send(ipoib, to, &packet);
	return ipoib_send(ipoib, &ipoib->datagrams, &ipoib->group.address, IB_QPN_MULTICAST,
			  &packet);
}

bool ipoib_parse(struct span bytes, struct netdev_packet *packet)
{
	struct span header;

	if (!span_take(&bytes, IPOIB_HEADER_BYTES, &header))
		return false;
	packet->ethertype = load_be16(header.data);
	packet->bytes = bytes;
	return true;
}

static void receive(struct ipoib *ipoib, struct connection *connection, struct ib_channel *channel,
		    const struct ib_completion *done, const struct peer *sender)
{
	struct span bytes = ib_channel_received(channel, done), grh = {};
	struct netdev_packet packet = { .ring_slots = channel->qp->receive.depth };
	struct link_address from;

	if (!ipoib->netdev.link_up) { /* the QP may still be in a partition that we have left */
		netdev_drop(&ipoib->netdev, DROP_LINK_DOWN);
		return;
	}
	if ((!connection && !span_take(&bytes, IB_GRH_BYTES, &grh)) ||
	    !ipoib_parse(bytes, &packet)) {
		netdev_drop(&ipoib->netdev, DROP_MALFORMED);
		return;
	}
	if (connection) {
		packet.from = &connection->peer;
	} else {
		/* Cards loop our own broadcasts back. */
		if (done->slid == ipoib->port->attr.lid && done->source_qpn == channel->qp->qpn)
			return;
		packet.checksum_verified = done->checksum_ok;
		packet.multicast = done->has_grh && grh.data[GRH_DGID] == MULTICAST_GID_FIRST_BYTE;
		if (done->has_grh || sender) {
			address_make(&from, done->source_qpn,
				     done->has_grh ? (const struct ib_gid *)(grh.data + GRH_SGID)
						   : &sender->path.address.dgid);
			packet.from = &from;
		}
	}
	netdev_receive(&ipoib->netdev, &packet);
}

/* Answers to a batch may have gone to any queue. */
static void ring_all(struct ipoib *ipoib)
{
	if (ipoib->datagrams.qp)
		ib_ring(ipoib->datagrams.qp);
	for (size_t i = 0; i < IPOIB_CONNECTIONS; i++)
		if (ipoib->connections[i].channel.qp)
			ib_ring(ipoib->connections[i].channel.qp);
}

bool ipoib_drain(struct ipoib *ipoib, struct ib_channel *channel, struct connection *connection)
{
	struct ib_completion batch[BATCH];
	size_t packet_bytes = connection ? channel->receive_bytes : ipoib->netdev.mtu;
	unsigned int most = netdev_batch_size(ipoib->netdev.reader_room, packet_bytes, BATCH);
	unsigned int count = channel->qp ? ib_poll(channel->qp, batch, most) : 0;
	const struct peer *sender = NULL;
	bool received = false;

	if (!count)
		return false;
	ipoib->in_batch = true;
	for (const struct ib_completion *done = batch; done < batch + count; done++) {
		if (done->status != IB_STATUS_OK && done->status != IB_STATUS_FLUSHED)
			netdev_drop(&ipoib->netdev, done->is_send ? DROP_TX_ERROR : DROP_RX_ERROR);
		if (done->status != IB_STATUS_OK || done->is_send)
			continue;

		uint16_t lid = connection ? connection->cm.remote.path.address.dlid : done->slid;
		if (!sender || sender->path.address.dlid != lid)
			sender = peer_heard(ipoib, lid);
		receive(ipoib, connection, channel, done, sender);
		received = true;
	}
	if (received)
		netdev_receive_done(&ipoib->netdev);
	if (received && connection)
		connection->heard_at = time_now_us();
	ipoib->in_batch = false;
	/* The buffers are back before the acknowledgement that reopens the window leaves. */
	ib_channel_refill(channel);
	ring_all(ipoib);
	return true;
}

bool ipoib_poll(struct poller *poller)
{
	struct ipoib *ipoib = container_of(poller, struct ipoib, poller);
	bool busy = ipoib_drain(ipoib, &ipoib->datagrams, NULL);

	/* Joining again replaces the QP. */
	if (ipoib->attached && ipoib->datagrams.qp->attr.state == IB_QP_ERROR)
		link_update(ipoib, IB_CHANGE_STATE);
	table_for_each(connected_modes, mode)
		busy |= mode->poll(ipoib);
	return busy;
}
