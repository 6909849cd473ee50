/* What sets the eHCA apart: late ports, groups by LID, its region, and its kinds of firmware. */
#include <ipxe/ipoib.h>
#include "drivers/ehca/tap.h"
#include "net/infiniband/manager.h"

#define BUFFER_BYTES (IB_GRH_BYTES + 2048)

static void each_kind_of_adapter_carries_datagrams(void **state)
{
	static const char *const kinds[] = {
		"hardware_version=0x01000003 old_firmware=1",
		"hardware_version=0x02000000",
		"hardware_version=0x02000010 long_busy=2",
		"hardware_version=0x02000021 long_busy=5 busy_hint=1",
	};
	struct rig_card *cards[ARRAY_SIZE(kinds)];

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		cards[i] = active_card(LAB_HCA_EHCA, kinds[i]);
		assert_string_equal(rig_device(cards[i])->model, i ? "eHCA2" : "eHCA");
	}
	rig_run_ms(100);
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		check_datagram(rig_port(cards[i], 2),
			       rig_port(cards[(i + 1) % ARRAY_SIZE(kinds)], 1));
	assert_string_equal(ib_rate_text(&rig_port(cards[0], 1)->attr).text, "30 Gb/s (12X SDR)");
	assert_int_equal(rig_device(cards[0])->limits.ack_delay, 12);
}

static void it_talks_to_a_mellanox_card(void **state)
{
	struct rig_card *ibm = active_card(LAB_HCA_EHCA, "");
	struct rig_card *mellanox = active_card(LAB_HCA_HERMON, "");

	(void)state;
	rig_run_ms(100);
	check_datagram(rig_port(ibm, 1), rig_port(mellanox, 2));
	check_datagram(rig_port(mellanox, 1), rig_port(ibm, 2));
}

/* Several laps of the CQs, which overrun unless the repeats are given back too. */
static void a_completion_that_comes_twice_counts_once(void **state)
{
	struct rig_card *card = active_card(LAB_HCA_EHCA, "double_cqes=1 generous=0");
	struct endpoint *from = endpoint_open(rig_port(card, 1), IB_QP_RC, 4, 256);
	struct endpoint *to = endpoint_open(rig_port(card, 2), IB_QP_RC, 4, 256);

	(void)state;
	endpoint_connect(from, to, 0);
	endpoint_connect(to, from, 0);
	endpoint_post_receives(to, 3);
	for (unsigned int i = 0; i < 200; i++) {
		endpoint_post_receives(to, 1);
		ib_ring(to->qp);
		endpoint_post_to(from, NULL, 0, i, 100);
		ib_ring(from->qp);
		endpoint_await(from, i + 1, 0);
		endpoint_await(to, 0, i + 1);
		assert_int_equal(from->sent, i + 1);
		assert_int_equal(to->received, i + 1);
		endpoint_check(to, i, i, 100);
	}
	endpoint_close(from);
	endpoint_close(to);
}

static void no_queue_pair_changes_before_its_port_is_active(void **state)
{
	struct rig_card *card = tapped_card("");
	struct ib_qp *qp;

	(void)state;
	rig_fault("no-sm+3s");
	rig_start(card);
	rig_run_ms(2000);
	assert_int_equal(ib_create_qp(rig_port(card, 1), IB_QP_UD, 1, 1, &qp), 0);
	assert_fails(ib_start_datagram_qp(qp, 0, TEST_QKEY), -ENETDOWN, "until port 1 is active");
	rig_wait_active(rig_port(card, 1));
	assert_int_equal(ib_start_datagram_qp(qp, 0, TEST_QKEY), 0);
	ib_destroy_qp(qp);
}

static void notifications_go_round_their_queue(void **state)
{
	struct rig_card *card = active_tapped_card("link_train_us=1000");
	const struct ehca_ring *ring = &ehca_of(rig_device(card))->notifications.ring;
	struct lab_link *link = lab_hca_link(card->model, 2), *switch_port = link->peer;

	(void)state;
	for (unsigned int after_the_wrap = 0; after_the_wrap < 3; after_the_wrap += ring->odd_lap) {
		lab_link_disconnect(link);
		/* An active port is queried only every few seconds. */
		RIG_UNTIL(rig_port(card, 2)->attr.state == IB_PORT_DOWN, 20);
		lab_link_connect(link, switch_port);
		rig_wait_active(rig_port(card, 2));
	}
	rig_run_ms(10);
	check_datagram(rig_port(card, 1), rig_port(card, 2));
}

static unsigned int changes_heard;

static int add_nothing(struct ib_port *port)
{
	(void)port;
	return 0;
}

static void remove_nothing(struct ib_port *port)
{
	(void)port;
}

static void hear(struct ib_port *port, unsigned int changes)
{
	(void)port;
	changes_heard |= changes;
}

static const struct ib_client listener = { add_nothing, remove_nothing, hear };
TABLE_ENTRY(ib_clients, listener);

static void what_the_manager_sets_is_heard_at_once(void **state)
{
	struct rig_card *card = active_tapped_card("");
	uint16_t lid = rig_port(card, 1)->attr.lid;

	(void)state;
	changes_heard = 0;
	rig_fault("reregister");
	RIG_UNTIL(changes_heard & IB_CHANGE_MANAGER, 1000);
	rig_fault("lid-change");
	RIG_UNTIL(lab_hca_port_status(card->model, 1).lid != lid, 1000);
	RIG_UNTIL(rig_port(card, 1)->attr.lid != lid, 20);
}

static uint64_t attach_arguments[3];

static void note_attach(const uint64_t *asked, uint64_t *registers)
{
	if (asked[0] == H_ATTACH_MCQP && R(3) == H_SUCCESS)
		memcpy(attach_arguments, asked + 3, sizeof(attach_arguments));
}

static void a_group_is_attached_by_both_its_addresses(void **state)
{
	static const struct ib_gid mgid = { { 0xff, 0x12, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13,
					      14, 15 } };
	struct rig_card *card = active_tapped_card("");
	struct endpoint *member = endpoint_open(rig_port(card, 1), IB_QP_UD, 4, BUFFER_BYTES);
	struct endpoint *sender = endpoint_open(rig_port(card, 1), IB_QP_UD, 4, BUFFER_BYTES);
	struct ib_address group = { .dlid = TEST_MLID, .has_grh = true, .dgid = mgid };

	(void)state;
	tap.after = note_attach;
	endpoint_post_receives(member, 4);
	ib_ring(member->qp);
	tap_refuse(H_ATTACH_MCQP, 0, 1, -38);
	assert_fails(ib_attach_multicast(member->qp, &mgid, TEST_MLID), -ENOSPC, "group is full");
	for (unsigned int i = 0; i < 2; i++)
		assert_int_equal(ib_attach_multicast(member->qp, &mgid, TEST_MLID), 0);
	assert_int_equal(attach_arguments[0], TEST_MLID);
	assert_int_equal(attach_arguments[1], 0x08090a0b0c0d0e0f);
	assert_int_equal(attach_arguments[2], 0xff12020304050607);
	for (unsigned int serial = 0; serial < 2; serial++) {
		endpoint_post_to(sender, &group, IB_QPN_MULTICAST, serial, 100);
		ib_ring(sender->qp);
		rig_run_ms(1);
		ib_detach_multicast(member->qp, &mgid);
	}
	endpoint_poll(member);
	assert_int_equal(member->received, 1);
	endpoint_check(member, 0, 0, 100);

	/* Destroying the QP must detach it. */
	assert_int_equal(ib_attach_multicast(member->qp, &mgid, TEST_MLID), 0);
	endpoint_close(member);
	endpoint_close(sender);
	assert_null(rig_device(card)->failure);
}

/* The administrator of the rig never changes an MLID, so this edits its answers. */
static unsigned int poll_and_change_mlid(struct ib_cq *cq, struct ib_completion *into,
					 unsigned int most)
{
	struct ib_channel *channel = &cq->qp->port->manager->channels[IB_QP_GSI];
	unsigned int count = ehca_poll_cq(cq, into, most);

	for (size_t slot = 0; count && cq->qp == channel->qp && slot < cq->qp->receive.depth;
	     slot++) {
		uint8_t *mad = (uint8_t *)channel->buffers.cpu + slot * channel->receive_bytes +
			       IB_GRH_BYTES;

		store_be16(mad + 56 + 36, TEST_MLID);
	}
	return count;
}

static void ipoib_follows_its_group_to_another_lid(void **state)
{
	static struct ib_device_ops ops;
	struct ib_port *port = rig_port(active_tapped_card(""), 1);

	(void)state;
	tap.after = note_attach;
	assert_int_equal(netdev_open(ipoib_netdev(port)), 0);
	RIG_UNTIL(ipoib_netdev(port)->link_up, 5000);
	assert_int_not_equal(attach_arguments[0], TEST_MLID);
	ops = *port->device->ops;
	ops.poll_cq = poll_and_change_mlid;
	port->device->ops = &ops;
	ib_port_must_reregister(port);
	RIG_UNTIL(attach_arguments[0] == TEST_MLID, 5000);
}

static void a_connection_may_have_a_global_route(void **state)
{
	struct rig_card *card = active_tapped_card("");
	struct endpoint *ends[2];

	(void)state;
	for (unsigned int i = 0; i < 2; i++)
		ends[i] = endpoint_open(rig_port(card, i + 1), IB_QP_RC, 2, 8192);
	for (unsigned int i = 0; i < 2; i++) {
		const struct ib_qp *peer = ends[!i]->qp;
		struct ib_qp_attr attr = {
			.address = { .dlid = peer->port->attr.lid,
				     .has_grh = true,
				     .hop_limit = 9,
				     .dgid = peer->port->attr.gid },
			.path_mtu = IB_MTU_1024,
			.remote_qpn = peer->qpn,
			.responder_depth = 16,
			.requester_depth = 16,
			.ack_timeout = 14,
		};

		assert_int_equal(ib_start_qp(ends[i]->qp, &attr), 0);
	}
	endpoint_post_receives(ends[1], 1);
	ib_ring(ends[1]->qp);
	endpoint_post_to(ends[0], NULL, 0, 5, 8000);
	ib_ring(ends[0]->qp);
	endpoint_await(ends[1], 0, 1);
	endpoint_check(ends[1], 0, 5, 8000);
	endpoint_close(ends[0]);
	endpoint_close(ends[1]);
}

static void a_slow_path_gets_a_delay(void **state)
{
	const struct ib_port ddr_12x = {
		.attr = { .state = IB_PORT_ACTIVE, .width = 8, .speed = 2 }
	};

	(void)state;
	assert_int_equal(ehca_packet_delay(&ddr_12x, IB_RATE_FULL), 0);
	assert_int_equal(ehca_packet_delay(&ddr_12x, IB_RATE_100), 0);
	assert_int_equal(ehca_packet_delay(&ddr_12x, IB_RATE_60), 0);
	assert_int_equal(ehca_packet_delay(&ddr_12x, IB_RATE_40), 1);
	assert_int_equal(ehca_packet_delay(&ddr_12x, IB_RATE_10), 5);
	assert_int_equal(ehca_packet_delay(&ddr_12x, IB_RATE_2_5), 23);
}

/* Gives each word of a query's answer a value that tells its offset. */
static void number_the_words(const uint64_t *asked, uint64_t *registers)
{
	if (R(3) != H_SUCCESS || (asked[0] != H_QUERY_HCA && asked[0] != H_QUERY_PORT))
		return;

	uint8_t *block = host_ram_for_device(asked[asked[0] == H_QUERY_HCA ? 2 : 3], PAGE_BYTES);

	for (unsigned int at = 0; at < PAGE_BYTES; at += 4)
		store_be32(block + at, at);
	if (asked[0] == H_QUERY_HCA) {
		store_be32(block + 0xb0, 0xa0000000);
		store_be32(block + 0xc4, 0x00507600);
		store_be32(block + 0xc8, 0x12340000);
		store_be64(block + 0xd8, 0x4004000000000000);
	}
}

static void each_figure_comes_from_its_place(void **state)
{
	struct rig_card *card = active_tapped_card("");
	struct ib_device *device = rig_device(card);
	struct ib_device_attr attr = { 0 };
	struct ib_port_attr port;
	uint16_t pkeys[16];

	(void)state;
	tap.after = number_the_words;
	assert_int_equal(ehca_read_limits(ehca_of(device)), 0);
	assert_int_equal(device->ops->query_device(device, &attr), 0);
	assert_int_equal(device->ops->query_port(rig_port(card, 1), &port), 0);
	assert_int_equal(device->ops->query_pkeys(rig_port(card, 1), pkeys, 16), 0);
	tap.after = NULL;

	const uint64_t figures[][2] = {
		{ device->node_guid, 0xd0000000d4 },
		{ device->limits.queue_depth, 0x8c - 1 },
		{ device->limits.cq_depth, 0x88 - 20 },
		{ attr.vendor_id, 0x5076 },
		{ attr.vendor_part_id, 0x1234 },
		{ attr.hw_ver, 0xcc },
		{ attr.max_mr_size, 0xb4000000b8 },
		{ attr.page_size_cap, 4 * KIB | MIB },
		{ attr.max_qp, 0x44 },
		{ attr.max_cq, 0x48 },
		{ attr.max_mr, 0x50 },
		{ attr.max_mcast_grp, 0x68 },
		{ attr.max_mcast_qp_attach, 0x70 },
		{ attr.max_pd, 0x80 },
		{ attr.max_cqe, 0x88 },
		{ attr.max_qp_wr, 0x8c },
		{ attr.max_qp_rd_atom, 0x98 },
		{ attr.max_qp_init_rd_atom, 0xa4 },
		{ attr.max_sge, 0xa8 },
		{ attr.has_atomics, true },
		{ attr.max_srq, 0x44 },
		{ port.bad_pkeys, 0x04 },
		{ port.lmc, 0x08 },
		{ port.lid, 0x0c },
		{ port.subnet_timeout, 0x10 },
		{ port.bad_qkeys, 0x14 },
		{ port.sm_sl, 0x18 },
		{ port.sm_lid, 0x1c },
		{ port.capabilities, 0x20 },
		{ port.init_type_reply, 0x24 },
		{ port.gids, 0x2c },
		{ load_be64(port.gid.bytes), 0x3000000034 },
		{ load_be64(port.gid.bytes + 8), 0x80000000804 },
		{ port.max_mtu, 0x8c },
		{ port.max_vls, 0x90 },
		{ pkeys[1], 0x3c },
		{ pkeys[15], 0x58 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(figures); i++)
		assert_int_equal(figures[i][0], figures[i][1]);
}

static uint32_t partition_state, link_state;

static void set_states(const uint64_t *asked, uint64_t *registers)
{
	if (asked[0] == H_QUERY_PORT && R(3) == H_SUCCESS) {
		store_be32(host_ram_for_device(asked[3], 4), partition_state);
		store_be32(host_ram_for_device(asked[3] + 0x98, 4), link_state);
	}
}

static void a_port_is_active_only_when_all_agree(void **state)
{
	static const uint8_t cases[][4] = {
		/* the partition's state, the link's, announced, the result */
		{ 4, 4, true, 4 }, { 4, 4, false, 3 }, { 2, 4, true, 2 },
		{ 4, 1, true, 1 }, { 0, 4, true, 1 },
	};
	struct ib_port *port = rig_port(active_tapped_card(""), 1);
	struct ib_port_attr attr;

	(void)state;
	tap.after = set_states;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		partition_state = cases[i][0];
		link_state = cases[i][1];
		ehca_port_is_available(port, cases[i][2]);
		assert_int_equal(ehca_query_port(port, &attr), 0);
		assert_int_equal(attr.state, cases[i][3]);
	}
}

static uint64_t region, region_pages, region_code, smallest_count;

static void note_region(const uint64_t *asked, uint64_t *registers)
{
	if (asked[0] == H_ALLOC_RESOURCE && asked[2] == 5) {
		region = R(4);
		region_pages = 0;
		smallest_count = UINT64_MAX;
	} else if (asked[0] == H_REGISTER_RPAGES && asked[3] == region) {
		region_code = asked[2] >> 8;
		region_pages += asked[5];
		smallest_count = MIN(smallest_count, asked[5]);
	}
}

static void ram_is_registered_in_the_largest_pages_that_fit(void **state)
{
	static const uint64_t cases[][3] = {
		/* bytes of RAM, the code of the page size, pages */
		{ 16 * MIB, 2, 16 },
		{ 4 * MIB + 64 * KIB, 1, 65 },
		{ 4 * MIB + 4 * KIB, 0, 1025 },
		{ HOST_RAM_DEFAULT_MIB * MIB, 3, HOST_RAM_DEFAULT_MIB / 16 },
	};
	struct rig_card *card = tapped_card("");

	(void)state;
	tap.after = note_region;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		host_ram_create(cases[i][0]);
		rig_start(card);
		assert_int_equal(region_code, cases[i][1]);
		assert_int_equal(region_pages, cases[i][2]);
		assert_true(smallest_count > 1);
		rig_wait_active(rig_port(card, 1));
		check_datagram(rig_port(card, 1), rig_port(card, 1));
		device_remove(card->dev);
	}
}

static struct endpoint *open_asker(struct ib_port *port)
{
	struct endpoint *asker = endpoint_open(port, IB_QP_UD, 4, BUFFER_BYTES);

	assert_int_equal(
		ib_modify_qp(asker->qp, &(struct ib_qp_attr){ .qkey = IB_QKEY_GSI }, IB_QP_QKEY),
		0);
	endpoint_post_receives(asker, 4);
	return asker;
}

/* Sends a Get of PortCounters. Returns the answer, or NULL. */
static const uint8_t *ask_qp1(struct endpoint *asker, struct ib_port *port, uint8_t class)
{
	struct ib_address address = { .dlid = port->attr.lid, .sl = 3 };
	uint8_t *request = memset(endpoint_next_send_buffer(asker), 0, IB_MAD_BYTES);
	unsigned int index = asker->received;
	/* Any Q_Key with the top bit set stands for the QP's own. */
	struct ib_send send = { .bus = asker->buffers.bus +
				       (request - (uint8_t *)asker->buffers.cpu),
				.len = IB_MAD_BYTES,
				.address = &address,
				.remote_qpn = 1,
				.remote_qkey = 0x80000000 };

	memcpy(request, (uint8_t[]){ 1, class, 1, 1, [17] = 0x12 }, 18);
	assert_int_equal(ib_post_send(asker->qp, &send), 0);
	ib_ring(asker->qp);
	rig_run_ms(10);
	endpoint_poll(asker);
	if (asker->received == index)
		return NULL;
	return (uint8_t *)asker->buffers.cpu + index * asker->buffer_bytes + IB_GRH_BYTES;
}

static uint32_t performance_qpn;

static void note_agent(const uint64_t *asked, uint64_t *registers)
{
	if (asked[0] == H_DEFINE_AQP1 && asked[3] == 2)
		performance_qpn = R(4);
}

static void requests_for_counters_are_redirected_to_firmware(void **state)
{
	struct rig_card *card = tapped_card("");

	(void)state;
	tap.after = note_agent;
	rig_start(card);
	rig_wait_active(rig_port(card, 1));
	rig_wait_active(rig_port(card, 2));
	rig_run_ms(100);

	struct ib_port *port = rig_port(card, 2);
	struct endpoint *asker = open_asker(rig_port(card, 1));
	const uint8_t *answer = ask_qp1(asker, port, 4);

	assert_non_null(answer);
	assert_int_equal(load_be32(answer), 0x01040181);
	assert_int_equal(load_be16(answer + 4), 2);
	assert_int_equal(load_be16(answer + 16), 1);
	assert_memory_equal(answer + 72, &port->attr.gid, 16);
	assert_int_equal(load_be32(answer + 88), 3 << 20);
	assert_int_equal(load_be16(answer + 92), port->attr.lid);
	assert_int_equal(load_be16(answer + 94), IB_PKEY_DEFAULT);
	assert_int_equal(load_be32(answer + 96), performance_qpn);
	assert_int_equal(load_be32(answer + 100), IB_QKEY_GSI);
	answer = ask_qp1(asker, port, 9);
	assert_non_null(answer);
	assert_int_equal(load_be16(answer + 4), 0xc);
	endpoint_close(asker);
}

static void a_port_comes_back_after_its_qp1_failed(void **state)
{
	struct rig_card *card = active_tapped_card("");
	struct ib_port *port = rig_port(card, 2);
	struct endpoint *asker = open_asker(rig_port(card, 1));
	const struct ehca_qp *qp1 = port->manager->channels[IB_QP_GSI].qp->driver_data;

	(void)state;
	tap_post_event(&ehca_of(port->device)->events, 0x06ULL << 56 | qp1->resource->token);
	RIG_UNTIL(port->attr.state != IB_PORT_ACTIVE, 20);
	rig_wait_active(port);
	rig_run_ms(100);
	assert_non_null(ask_qp1(asker, port, 4));
	assert_int_equal(port->device->restarts, 0);
	endpoint_close(asker);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		RIG_TEST(each_kind_of_adapter_carries_datagrams),
		RIG_TEST(it_talks_to_a_mellanox_card),
		RIG_TEST(a_completion_that_comes_twice_counts_once),
		RIG_TEST(no_queue_pair_changes_before_its_port_is_active),
		RIG_TEST(notifications_go_round_their_queue),
		RIG_TEST(what_the_manager_sets_is_heard_at_once),
		RIG_TEST(a_group_is_attached_by_both_its_addresses),
		RIG_TEST(ipoib_follows_its_group_to_another_lid),
		RIG_TEST(a_connection_may_have_a_global_route),
		cmocka_unit_test(a_slow_path_gets_a_delay),
		RIG_TEST(each_figure_comes_from_its_place),
		RIG_TEST(a_port_is_active_only_when_all_agree),
		RIG_TEST(ram_is_registered_in_the_largest_pages_that_fit),
		RIG_TEST(requests_for_counters_are_redirected_to_firmware),
		RIG_TEST(a_port_comes_back_after_its_qp1_failed),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
