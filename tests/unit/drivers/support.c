#include "drivers/support.h"

#include <stdlib.h>

struct rig_card *active_card(enum lab_hca_kind kind, const char *settings)
{
	struct rig_card *card = rig_add_card(kind, settings);

	rig_start(card);
	for (unsigned int port = 1; port <= rig_device(card)->limits.ports; port++)
		rig_wait_active(rig_port(card, port));
	return card;
}

struct endpoint *endpoint_open(struct ib_port *port, enum ib_qp_type type, unsigned int depth,
			       size_t buffer_bytes)
{
	struct endpoint *end = calloc(1, sizeof(*end));

	assert_int_equal(ib_create_qp(port, type, depth, depth, &end->qp), 0);
	assert_int_equal(end->qp->send.depth, depth);
	assert_int_equal(ib_dma_alloc(port->device, &end->buffers, 2 * depth * buffer_bytes), 0);
	end->buffer_bytes = buffer_bytes;
	if (type == IB_QP_UD)
		assert_int_equal(ib_start_datagram_qp(end->qp, 0, TEST_QKEY), 0);
	return end;
}

static void modify(struct ib_qp *qp, struct ib_qp_attr *attr, enum ib_qp_state state,
		   unsigned int mask)
{
	attr->state = state;
	assert_int_equal(ib_modify_qp(qp, attr, IB_QP_STATE | mask), 0);
}

void endpoint_connect(struct endpoint *own, const struct endpoint *peer, uint8_t rate)
{
	struct ib_qp_attr attr = {
		.address = { .dlid = peer->qp->port->attr.lid, .sl = 5, .rate = rate },
		.path_mtu = IB_MTU_2048,
		.remote_qpn = peer->qp->qpn,
		.receive_psn = 0xfffff0, /* about to wrap */
		.send_psn = 0xfffff0,
		.min_rnr_timer = 12,
		.ack_timeout = 10,
		.retries = 2,
		.rnr_retries = 3,
	};

	modify(own->qp, &attr, IB_QP_INIT, IB_QP_PORT | IB_QP_PKEY_INDEX | IB_QP_ACCESS);
	modify(own->qp, &attr, IB_QP_RTR,
	       IB_QP_ADDRESS | IB_QP_PATH_MTU | IB_QP_REMOTE_QPN | IB_QP_RECEIVE_PSN |
		       IB_QP_RESPONDER_DEPTH | IB_QP_MIN_RNR_TIMER);
	modify(own->qp, &attr, IB_QP_RTS,
	       IB_QP_SEND_PSN | IB_QP_ACK_TIMEOUT | IB_QP_RETRIES | IB_QP_RNR_RETRIES |
		       IB_QP_REQUESTER_DEPTH);
}

void endpoint_close(struct endpoint *end)
{
	ib_destroy_qp(end->qp);
	dma_free(&end->buffers);
	free(end);
}

void endpoint_post_receives(struct endpoint *end, unsigned int count)
{
	while (count--) {
		size_t offset = ib_queue_next_slot(&end->qp->receive) * end->buffer_bytes;

		assert_int_equal(
			ib_post_receive(end->qp, end->buffers.bus + offset, end->buffer_bytes), 0);
	}
}

static size_t next_send_offset(const struct endpoint *end)
{
	return (end->qp->receive.depth + ib_queue_next_slot(&end->qp->send)) * end->buffer_bytes;
}

uint8_t *endpoint_next_send_buffer(const struct endpoint *end)
{
	return (uint8_t *)end->buffers.cpu + next_send_offset(end);
}

void endpoint_post(struct endpoint *end, struct ib_send send)
{
	send.bus = end->buffers.bus + next_send_offset(end);
	send.remote_qkey = TEST_QKEY;
	assert_int_equal(ib_post_send(end->qp, &send), 0);
}

static uint8_t message_byte(unsigned int serial, size_t at)
{
	return (serial * 2654435761U + at * 40503U) >> 13;
}

void endpoint_post_to(struct endpoint *end, const struct ib_address *address, uint32_t qpn,
		      unsigned int serial, size_t len)
{
	uint8_t *bytes = endpoint_next_send_buffer(end);

	for (size_t i = 0; i < len; i++)
		bytes[i] = message_byte(serial, i);
	endpoint_post(end, (struct ib_send){ .len = len, .address = address, .remote_qpn = qpn });
}

void endpoint_poll(struct endpoint *end)
{
	struct ib_completion batch[7];
	unsigned int count;

	while ((count = ib_poll(end->qp, batch, ARRAY_SIZE(batch)))) {
		for (unsigned int i = 0; i < count; i++) {
			if (batch[i].is_send)
				end->last_send = batch[i];
			else
				end->receives[end->received % ENDPOINT_LOG] = batch[i];
			end->sent += batch[i].is_send;
			end->received += !batch[i].is_send;
		}
	}
}

void endpoint_await(struct endpoint *end, unsigned int sent, unsigned int received)
{
	RIG_UNTIL((endpoint_poll(end), end->sent >= sent && end->received >= received), 2000);
}

const struct ib_completion *endpoint_check(const struct endpoint *end, unsigned int index,
					   unsigned int serial, size_t len)
{
	const struct ib_completion *done = &end->receives[index % ENDPOINT_LOG];
	size_t skip = end->qp->type == IB_QP_UD ? IB_GRH_BYTES : 0;
	const uint8_t *bytes = (uint8_t *)end->buffers.cpu + done->slot * end->buffer_bytes + skip;

	assert_true(index < end->received);
	assert_int_equal(done->status, IB_STATUS_OK);
	assert_int_equal(done->len, skip + len);
	for (size_t i = 0; i < len; i++)
		if (bytes[i] != message_byte(serial, i))
			fail_msg("byte %zu of message %u is wrong", i, serial);
	return done;
}

void check_datagram(struct ib_port *from, struct ib_port *to)
{
	struct endpoint *sender = endpoint_open(from, IB_QP_UD, 2, 2088);
	struct endpoint *receiver = endpoint_open(to, IB_QP_UD, 2, 2088);

	endpoint_post_receives(receiver, 1);
	ib_ring(receiver->qp);
	endpoint_post_to(sender, &(struct ib_address){ .dlid = to->attr.lid }, receiver->qp->qpn, 7,
			 2048);
	ib_ring(sender->qp);
	endpoint_await(receiver, 0, 1);
	assert_int_equal(endpoint_check(receiver, 0, 7, 2048)->slid, from->attr.lid);
	endpoint_close(sender);
	endpoint_close(receiver);
}
