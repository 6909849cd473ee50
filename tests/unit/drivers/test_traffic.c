/* Datagrams and connections, through the switch, between two cards of one kind. */
#include <ipxe/endian.h>
#include "drivers/support.h"

#define DATAGRAM_BUFFER (IB_GRH_BYTES + 2048)

static struct rig_card *cards[2];
static struct endpoint *sender, *receiver;
static struct ib_address destination;

/* The sender is on the last port, so that port numbers and GID indexes count. */
static void open_pair(void **state, const char *settings, enum ib_qp_type type, unsigned int depth,
		      size_t buffer_bytes)
{
	cards[0] = active_card(chip(state), settings);
	cards[1] = active_card(chip(state), settings);
	sender = endpoint_open(rig_port(cards[0], rig_device(cards[0])->limits.ports), type, depth,
			       buffer_bytes);
	receiver = endpoint_open(rig_port(cards[1], 1), type, depth, buffer_bytes);
	destination = (struct ib_address){ .dlid = receiver->qp->port->attr.lid };
	if (type == IB_QP_RC) {
		endpoint_connect(sender, receiver, IB_RATE_FULL);
		endpoint_connect(receiver, sender, IB_RATE_2_5);
	}
}

static void close_pair(void)
{
	endpoint_close(sender);
	endpoint_close(receiver);
}

static size_t length_of(unsigned int serial, size_t longest)
{
	return serial % 97 == 0 ? longest : serial * 131 % longest % 300;
}

static void exchange(unsigned int count, size_t longest)
{
	unsigned int first = sender->sent;

	endpoint_post_receives(receiver, count);
	ib_ring(receiver->qp);
	for (unsigned int n = first; n < first + count; n++)
		endpoint_post_to(sender, &destination, receiver->qp->qpn, n, length_of(n, longest));
	ib_ring(sender->qp);
	endpoint_await(sender, first + count, 0);
	endpoint_await(receiver, 0, first + count);
	assert_int_equal(sender->last_send.status, IB_STATUS_OK);
	for (unsigned int n = first; n < first + count; n++)
		endpoint_check(receiver, n, n, length_of(n, longest));
}

static void rings_wrap_with_batches_of_every_size(void **state)
{
	open_pair(state, "", IB_QP_UD, 16, DATAGRAM_BUFFER);
	for (unsigned int round = 0; round < 64; round++)
		exchange(1 + round % 16, 2048);
	close_pair();
}

/* Doorbell records count in 16 bits, and one doorbell announces at most 255 or 256 requests. */
static void deep_rings_run_past_their_counters(void **state)
{
	open_pair(state, "", IB_QP_UD, 1024, DATAGRAM_BUFFER);
	while (sender->sent < 0x10000 + 1024)
		exchange(1024 - sender->sent % 3, 8);
	close_pair();
}

static void a_batch_takes_one_doorbell(void **state)
{
	open_pair(state, "", IB_QP_UD, 64, DATAGRAM_BUFFER);
	rig_run_ms(100);

	uint64_t writes = stats(cards[0])->register_writes;

	exchange(60, 2048);
	assert_int_equal(stats(cards[0])->register_writes - writes, 1);
	close_pair();
}

static void a_completion_tells_where_the_datagram_came_from(void **state)
{
	open_pair(state, "", IB_QP_UD, 4, DATAGRAM_BUFFER);
	destination.sl = 9;
	exchange(1, 100);
	destination.has_grh = true;
	destination.dgid = receiver->qp->port->attr.gid;
	exchange(1, 100);

	const struct ib_completion *plain = &receiver->receives[0], *routed = plain + 1;
	const uint8_t *grh = (uint8_t *)receiver->buffers.cpu + routed->slot * DATAGRAM_BUFFER;

	assert_int_equal(plain->source_qpn, sender->qp->qpn);
	assert_int_equal(plain->slid, sender->qp->port->attr.lid);
	assert_int_equal(plain->sl, 9);
	assert_false(plain->has_grh);
	assert_false(plain->checksum_ok);
	assert_true(routed->has_grh);
	assert_memory_equal(grh + 8, &sender->qp->port->attr.gid, 16);
	close_pair();
}

static void every_static_rate_is_one_that_the_card_knows(void **state)
{
	open_pair(state, "", IB_QP_UD, 4, DATAGRAM_BUFFER);
	for (destination.rate = 0; destination.rate < 64; destination.rate++)
		exchange(1, 100);
	assert_int_equal(rig.rules_broken, 0);
	close_pair();
}

static void datagrams_of_4096_bytes(void **state)
{
	rig.fabric_config.mtu = 4096;
	open_pair(state, "max_mtu=5", IB_QP_UD, 4, IB_GRH_BYTES + 4096);
	assert_int_equal(sender->qp->port->attr.max_mtu, IB_MTU_4096);
	exchange(2, 4096);
	close_pair();
}

/* Returns whether the receiving card vouched for it. */
static bool send_udp(bool offload, uint16_t ip_sum, uint16_t udp_sum)
{
	static const uint8_t packet[] = {
		0x08, 0,    0,	  0,				     /* IPoIB */
		0x45, 0,    0,	  32,	0,   1,	 0, 0, 64, 17, 0, 0, /* IPv4 */
		192,  0,    2,	  1,	192, 0,	 2, 2,		     /* its addresses */
		0x12, 0x34, 0x56, 0x78, 0,   12, 0, 0, 1,  2,  3, 4  /* UDP */
	};
	uint8_t *bytes = memcpy(endpoint_next_send_buffer(sender), packet, sizeof(packet));
	unsigned int index = receiver->received;

	store_be16(bytes + 14, ip_sum);
	store_be16(bytes + 30, udp_sum);
	endpoint_post_receives(receiver, 1);
	ib_ring(receiver->qp);
	endpoint_post(sender, (struct ib_send){ .len = sizeof(packet),
						.checksum = offload,
						.address = &destination,
						.remote_qpn = receiver->qp->qpn });
	ib_ring(sender->qp);
	endpoint_await(receiver, 0, index + 1);
	return receiver->receives[index].checksum_ok;
}

#define IP_SUM 0xf6c8
#define UDP_SUM 0x0f20

static void the_card_makes_and_checks_sums(void **state)
{
	open_pair(state, "checksum_offload=1", IB_QP_UD, 8, DATAGRAM_BUFFER);
	assert_true(rig_device(cards[0])->limits.flags & IB_CAN_CHECKSUM);
	assert_true(send_udp(true, 0, 0));

	const uint8_t *arrived = (uint8_t *)receiver->buffers.cpu + IB_GRH_BYTES;

	assert_int_equal(load_be16(arrived + 14), IP_SUM);
	assert_int_equal(load_be16(arrived + 30), UDP_SUM);
	assert_true(send_udp(false, IP_SUM, UDP_SUM));
	assert_false(send_udp(false, IP_SUM + 1, UDP_SUM));
	assert_false(send_udp(false, IP_SUM, UDP_SUM + 1));
	close_pair();
}

static void a_card_without_offload_vouches_for_nothing(void **state)
{
	open_pair(state, "checksum_offload=0", IB_QP_UD, 8, DATAGRAM_BUFFER);
	assert_false(rig_device(cards[0])->limits.flags & IB_CAN_CHECKSUM);
	for (unsigned int i = 0; i < 8; i++)
		assert_false(send_udp(false, IP_SUM, UDP_SUM));
	close_pair();
}

static void a_connection_carries_long_messages(void **state)
{
	open_pair(state, "", IB_QP_RC, 8, 65524);
	for (unsigned int round = 0; round < 40; round++)
		exchange(1 + round % 8, 65524);
	close_pair();
}

static enum ib_status status_of_send(size_t len)
{
	endpoint_post_to(sender, NULL, 0, 1, len);
	ib_ring(sender->qp);
	endpoint_await(sender, 1, 0);
	return sender->last_send.status;
}

static void a_peer_that_is_gone_spends_the_retries(void **state)
{
	open_pair(state, "", IB_QP_RC, 4, 4096);
	endpoint_close(receiver);
	assert_int_equal(status_of_send(100), IB_STATUS_RETRIES);
	endpoint_close(sender);
}

static void a_peer_without_buffers_spends_the_rnr_retries(void **state)
{
	open_pair(state, "", IB_QP_RC, 4, 4096);
	assert_int_equal(status_of_send(100), IB_STATUS_RNR_RETRIES);
	close_pair();
}

static void a_message_that_is_too_long_fails_on_both_sides(void **state)
{
	open_pair(state, "", IB_QP_RC, 4, 4096);
	assert_int_equal(ib_post_receive(receiver->qp, receiver->buffers.bus, 100), 0);
	ib_ring(receiver->qp);
	assert_int_equal(status_of_send(200), IB_STATUS_REMOTE);
	endpoint_await(receiver, 0, 1);
	assert_int_equal(receiver->receives[0].status, IB_STATUS_LENGTH);
	close_pair();
}

static void a_queue_pair_in_error_flushes(void **state)
{
	open_pair(state, "", IB_QP_UD, 4, DATAGRAM_BUFFER);
	endpoint_post_receives(receiver, 4);
	ib_ring(receiver->qp);
	assert_int_equal(ib_modify_qp(receiver->qp, &(struct ib_qp_attr){ .state = IB_QP_ERROR },
				      IB_QP_STATE),
			 0);
	endpoint_await(receiver, 0, 1);
	assert_int_equal(receiver->receives[0].status, IB_STATUS_FLUSHED);
	close_pair();
}

static void a_queue_pair_pauses_and_changes_its_key(void **state)
{
	struct ib_qp_attr attr = { .state = IB_QP_SQD, .qkey = TEST_QKEY + 1 };

	open_pair(state, "", IB_QP_UD, 4, DATAGRAM_BUFFER);
	assert_int_equal(ib_modify_qp(sender->qp, &attr, IB_QP_STATE), 0);
	attr.state = IB_QP_RTS;
	assert_int_equal(ib_modify_qp(sender->qp, &attr, IB_QP_STATE), 0);
	exchange(1, 100);
	assert_int_equal(ib_modify_qp(receiver->qp, &attr, IB_QP_QKEY), 0);
	endpoint_post_to(sender, &destination, receiver->qp->qpn, 1, 100);
	ib_ring(sender->qp);
	RIG_UNTIL(stats(cards[1])->drops[LAB_DROP_QKEY] == 1, 100);
	close_pair();
}

static void a_slot_that_is_used_again_starts_afresh(void **state)
{
	uint32_t first_qpn;
	bool qpn_varied = false;

	open_pair(state, "", IB_QP_UD, 4, DATAGRAM_BUFFER);
	first_qpn = receiver->qp->qpn;
	for (unsigned int i = 0; i < 8; i++) {
		struct ib_port *from = sender->qp->port, *to = receiver->qp->port;

		exchange(3, 100);
		close_pair();
		sender = endpoint_open(from, IB_QP_UD, 4, DATAGRAM_BUFFER);
		receiver = endpoint_open(to, IB_QP_UD, 4, DATAGRAM_BUFFER);
		qpn_varied |= receiver->qp->qpn != first_qpn;
	}
	assert_true(qpn_varied);
	close_pair();
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		ON_EACH_CHIP(rings_wrap_with_batches_of_every_size),
		ON_MLX5(rings_wrap_with_batches_of_every_size),
		ON_CHIP(rings_wrap_with_batches_of_every_size, EHCA),
		ON_EACH_FAMILY(deep_rings_run_past_their_counters),
		ON_MLX5(deep_rings_run_past_their_counters),
		ON_EACH_FAMILY(a_batch_takes_one_doorbell),
		ON_MLX5(a_batch_takes_one_doorbell),
		ON_EACH_CHIP(a_completion_tells_where_the_datagram_came_from),
		ON_MLX5(a_completion_tells_where_the_datagram_came_from),
		ON_CHIP(a_completion_tells_where_the_datagram_came_from, EHCA),
		ON_EACH_CHIP(every_static_rate_is_one_that_the_card_knows),
		ON_MLX5(every_static_rate_is_one_that_the_card_knows),
		ON_CHIP(every_static_rate_is_one_that_the_card_knows, EHCA),
		ON_CHIP(datagrams_of_4096_bytes, HERMON),
		ON_MLX5(datagrams_of_4096_bytes),
		ON_CHIP(datagrams_of_4096_bytes, EHCA),
		ON_CHIP(the_card_makes_and_checks_sums, HERMON),
		ON_MLX5(the_card_makes_and_checks_sums),
		ON_CHIP(the_card_makes_and_checks_sums, CONNECTX3),
		ON_CHIP(the_card_makes_and_checks_sums, ARBEL),
		ON_EACH_FAMILY(a_card_without_offload_vouches_for_nothing),
		ON_MLX5(a_card_without_offload_vouches_for_nothing),
		ON_EACH_CHIP(a_connection_carries_long_messages),
		ON_MLX5(a_connection_carries_long_messages),
		ON_CHIP(a_connection_carries_long_messages, EHCA),
		ON_EACH_FAMILY(a_peer_that_is_gone_spends_the_retries),
		ON_MLX5(a_peer_that_is_gone_spends_the_retries),
		ON_CHIP(a_peer_that_is_gone_spends_the_retries, EHCA),
		ON_EACH_FAMILY(a_peer_without_buffers_spends_the_rnr_retries),
		ON_MLX5(a_peer_without_buffers_spends_the_rnr_retries),
		ON_CHIP(a_peer_without_buffers_spends_the_rnr_retries, EHCA),
		ON_EACH_FAMILY(a_message_that_is_too_long_fails_on_both_sides),
		ON_MLX5(a_message_that_is_too_long_fails_on_both_sides),
		ON_CHIP(a_message_that_is_too_long_fails_on_both_sides, EHCA),
		ON_EACH_FAMILY(a_queue_pair_in_error_flushes),
		ON_MLX5(a_queue_pair_in_error_flushes),
		ON_CHIP(a_queue_pair_in_error_flushes, EHCA),
		ON_EACH_FAMILY(a_queue_pair_pauses_and_changes_its_key),
		ON_CHIP(a_queue_pair_pauses_and_changes_its_key, EHCA),
		ON_EACH_FAMILY(a_slot_that_is_used_again_starts_afresh),
		ON_MLX5(a_slot_that_is_used_again_starts_afresh),
		ON_CHIP(a_slot_that_is_used_again_starts_afresh, EHCA),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
