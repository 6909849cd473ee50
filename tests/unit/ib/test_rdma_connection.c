/* Making an RDMA connection, its messages, and each way of losing it. */
#include <ipxe/memory.h>

#include "ib/rdma_server.h"

#define STATUS_INTERNAL_ERROR 0x01

static void assert_counts_up(const uint8_t *bytes, size_t len)
{
	for (size_t i = 0; i < len; i++)
		assert_int_equal(bytes[i], i + 1);
}

static void private_data_goes_whole_both_ways(void **state)
{
	struct rdma_request request = usual_request;
	uint8_t data[92];

	(void)state;
	for (size_t i = 0; i < sizeof(data); i++)
		data[i] = i + 1;
	request.private_data = span_of(data, sizeof(data));
	assert_int_equal(node_connects(&request, 1000), 0);
	assert_int_equal(load_be64(server.request + 8), SERVER_SERVICE);
	assert_int_equal(server.request[35],
			 lab_hca_node(far.hca) ? 2 : 4); /* reads that it takes */
	assert_int_equal(server.request[39], 0);	 /* and makes */
	assert_counts_up(server.request + 140, 92);
	assert_counts_up(server.node_saw.private_data, 196);
	rig_run_ms(1);
	assert_int_equal(node_last_told(), CM_RTU);
	rdma_close(server.latest.node);
	rig_run_ms(1);
	assert_int_equal(node_last_told(), CM_DREQ);
}

static void an_address_and_a_port_name_the_service(void **state)
{
	struct rdma_request request = usual_request;
	const uint8_t *header = server.request + 140;
	struct rdma_route route;

	(void)state;
	request.ip_port = 20049;
	request.private_data = span_of_string("rpc");
	assert_int_equal(node_connects(&request, 1000), 0);
	assert_int_equal(load_be64(server.request + 8), 0x01064e51);
	assert_memory_equal(server.request + 72, head_address.bytes + 4, 16);
	assert_int_equal(load_be16(header), 0x0040);
	assert_memory_equal(
		header + 4,
		((uint8_t[]){ [12] = 192, 0, 2, 9, [28] = 192, 0, 2, 1, 'r', 'p', 'c', 0 }), 36);
	rdma_close(server.latest.node);

	assert_fails(rdma_route_to_ipv4(IPV4(198, 51, 100, 1), deadline_in_ms(100), &route),
		     -EOPNOTSUPP, "behind a gateway");
	assert_fails(rdma_route_to_ipv4(IPV4(192, 0, 2, 2), deadline_in_ms(100), &route),
		     -EHOSTUNREACH, "does not answer ARP");
}

static void a_gid_needs_a_port_a_partition_and_a_path(void **state)
{
	struct ib_gid nobody = { { 0xfe, 0x80, [15] = 1 } };
	struct rdma_connection *connection;
	struct rdma_route route;

	(void)state;
	assert_fails(rdma_route_to_gid(&nobody, &nobody, 0, deadline_in_ms(50), &route), -ENODEV,
		     "with the GID fe80:");
	assert_fails(rdma_route_to_gid(NULL, &nobody, 0x8123, deadline_in_ms(50), &route), -ENOLINK,
		     "net0: the port is not in the partition 0x8123");
	assert_int_equal(
		rdma_route_to_gid(&far.port[1].attr.gid, &nobody, 0, deadline_in_ms(50), &route),
		far.port->device->limits.ports > 1 ? -ENOLINK : -ENODEV);
	assert_int_equal(
		rdma_route_to_gid(&far.port->attr.gid, &nobody, 0, deadline_in_ms(50), &route), 0);
	assert_ptr_equal(route.port, far.port);
	assert_fails(rdma_connect(&route, &usual_request, deadline_in_ms(50), &server.node_saw,
				  &connection),
		     -EHOSTUNREACH, "to the head failed: the subnet manager knows no path");
	assert_null(connection);
}

static void silence_names_who_is_silent(void **state)
{
	(void)state;
	server.answer = 0;
	assert_fails(node_connects(&usual_request, 100), -ETIMEDOUT,
		     "the head did not take an RDMA connection in time");
	server.requests = 0;
	assert_fails(node_connects(&usual_request, 60000), -ETIMEDOUT, "it does not answer");
	assert_int_equal(server.requests, 5);
	far.ignore = 100;
	assert_fails(node_connects(&usual_request, 100), -ETIMEDOUT,
		     "the subnet manager does not answer");
}

static void a_rejection_brings_its_reason_and_its_data(void **state)
{
	(void)state;
	server.answer = CM_REJ;
	server.reason = 28;
	assert_fails(node_connects(&usual_request, 1000), -ECONNREFUSED,
		     "the head refused the RDMA connection (reason 28)");
	assert_int_equal(server.node_saw.rejection, RDMA_REJECTED_BY_PEER);
	assert_counts_up(server.node_saw.private_data, 148);
	server.reason = 8;
	assert_fails(node_connects(&usual_request, 1000), -ECONNREFUSED, "nothing listens there");
	assert_int_equal(server.node_saw.rejection, RDMA_REJECTED_SERVICE);
}

static void a_stale_connection_is_asked_for_again_a_few_times(void **state)
{
	(void)state;
	server.stale_answers = 5;
	assert_fails(node_connects(&usual_request, 1000), -ECONNREFUSED, "(reason 10)");
	assert_int_equal(server.requests, 3);
	rdma_close(session_open().node);
	assert_int_equal(server.node_saw.rejection, 0);
}

static void reply_at_last(struct timer *timer)
{
	(void)timer;
	server_tells(&server.latest, CM_REP);
}

static void a_receipt_buys_the_time_that_it_names(void **state)
{
	struct timer timer = { .expired = reply_at_last };

	(void)state;
	server.answer = CM_MRA;
	timer_start_ms(&timer, 30000);
	assert_int_equal(node_connects(&usual_request, 600000), 0);
	assert_int_equal(server.requests, 1);
	rdma_close(server.latest.node);
	assert_fails(node_connects(&usual_request, 600000), -ETIMEDOUT, "it does not answer");
}

static void messages_keep_their_order_round_the_rings(void **state)
{
	struct session session = session_open();
	struct span message;

	(void)state;
	for (uint32_t round = 0; round < 6; round++) {
		for (uint32_t i = 0; i < 9; i++) /* more than the depth, so it has to wait */
			assert_int_equal(rdma_send(session.node,
						   span_of(&(uint32_t){ 9 * round + i }, 4),
						   deadline_in_ms(100)),
					 0);
		for (uint32_t i = 0; i < usual_request.depth; i++)
			assert_acknowledged(
				server_sends(&session, (uint32_t[256]){ round, i }, 1024 - i));
		if (round) /* the one that is held has not been written over */
			assert_memory_equal(message.data, ((uint32_t[]){ round - 1, 3 }), 8);
		for (uint32_t i = 0; i < usual_request.depth; i++) {
			assert_int_equal(rdma_receive(session.node, &message, deadline_in_ms(100)),
					 0);
			assert_int_equal(message.len, 1024 - i);
			assert_memory_equal(message.data, ((uint32_t[]){ round, i }), 8);
		}
	}
	assert_int_equal(far.count[FAR_RC_SEND], 54);
	for (int i = 0; i < 54; i++)
		assert_memory_equal(far_sent(FAR_RC_SEND, i)->payload, &i, 4);
	assert_fails(rdma_receive(session.node, &message, deadline_in_ms(100)), -ETIMEDOUT,
		     "the head did not answer");
	assert_int_equal(rdma_check(session.node), 0);
	task_cancel(NULL);
	assert_int_equal(rdma_receive(session.node, &message, DEADLINE_NEVER), -ECANCELED);
	task_uncancel();
	rdma_close(session.node);
}

/* A connection with a region open, for a test to lose. */
static struct {
	struct session session;
	struct rdma_region region;
	uint8_t *bytes;
} held;

static void hold(void)
{
	held.session = session_open();
	held.bytes = memset(platform_pages_alloc(2 * PAGE_BYTES, PAGE_BYTES, UINT64_MAX), 0,
			    2 * PAGE_BYTES);
	assert_int_equal(rdma_expose(held.session.node, held.bytes, 2 * PAGE_BYTES,
				     RDMA_PEER_WRITES, &held.region),
			 0);
}

static void assert_lost(int rc, const char *words, int withdrawal)
{
	struct rdma_connection *node = held.session.node;
	struct rdma_region another;
	struct span message;

	assert_fails(rdma_receive(node, &message, deadline_in_ms(60000)), rc, words);
	assert_fails(rdma_send(node, span_of_string("x"), deadline_in_ms(10)), rc, words);
	assert_fails(rdma_expose(node, held.bytes, 1, RDMA_PEER_READS, &another), rc, words);
	server_writes(&held.session, held.region.address, held.region.key, "late", 4);
	assert_int_equal(held.bytes[0], 0);
	assert_int_equal(rdma_withdraw(node, &held.region), withdrawal);
	rdma_close(node);
	platform_pages_free(held.bytes, 2 * PAGE_BYTES);
}

/* A boot loader on top of us may keep the CPU for any time, and then call in. */
static void it_outlasts_a_long_time_without_a_poll(void **state)
{
	struct span message;

	(void)state;
	hold();
	host_clock_advance(3600 * 1000000ULL);
	assert_int_equal(rdma_send(held.session.node, span_of_string("x"), deadline_in_ms(10)), 0);
	assert_acknowledged(server_sends(&held.session, "y", 1));
	assert_int_equal(rdma_receive(held.session.node, &message, deadline_in_ms(10)), 0);
	assert_memory_equal(message.data, "y", 1);
	server_tells(&held.session, CM_DREQ);
	host_clock_advance(3600 * 1000000ULL);
	assert_lost(-ECONNRESET, "closed", 0);
}

static void the_last_words_of_a_peer_that_leaves_arrive(void **state)
{
	struct span message;

	(void)state;
	hold();
	assert_acknowledged(server_sends(&held.session, "bye", 3));
	server_tells(&held.session, CM_DREQ);
	rig_run_ms(1);
	assert_int_equal(node_last_told(), CM_DREP);
	assert_int_equal(rdma_receive(held.session.node, &message, 0), 0);
	assert_memory_equal(message.data, "bye", 3);
	assert_lost(-ECONNRESET, "to the head is lost: it was closed at the other end", 0);
}

static void a_peer_that_is_dead_or_wordy_is_given_up(void **state)
{
	(void)state;
	hold();
	far.acknowledge = false;
	assert_int_equal(rdma_send(held.session.node, span_of_string("x"), 0), 0);
	assert_lost(-ETIMEDOUT, "it takes no more messages", 0);
	hold();
	server_sends(&held.session, (uint8_t[1025]){ 0 }, 1025);
	assert_lost(-ECONNRESET, "a message that is too long", 0);
}

static void news_of_the_port_ends_it(void **state)
{
	(void)state;
	hold();
	far.manager_lid = 9;
	far_set_lids(true);
	assert_lost(-ENOLINK, "a subnet manager has set the port up afresh", 0);
	hold();
	far_plug(false);
	assert_lost(-ENOLINK, "the link went down", 0);
}

static void a_card_that_fails_can_be_used_again_after_its_reset(void **state)
{
	(void)state;
	hold();
	lab_hca_fatal_error(far.hca);
	assert_lost(-ENETDOWN, "the card failed", -ENETDOWN);
	if (lab_hca_node(far.hca)) /* nothing resets an eHCA */
		return;
	rig_run_ms(8000);
	far_activate();
	hold();
	assert_acknowledged(
		server_writes(&held.session, held.region.address + 1, held.region.key, "ok", 2));
	assert_memory_equal(held.bytes, "\0ok", 3);
	server_tells(&held.session, CM_DREQ);
	assert_lost(-ECONNRESET, "closed", 0);
}

/* A download tries again at once, and ARP still knows its server. */
static void a_card_is_left_alone_while_it_is_reset(void **state)
{
	struct rdma_request request = usual_request;

	(void)state;
	request.ip_port = 20049;
	assert_int_equal(node_connects(&request, 1000), 0);
	rdma_close(server.latest.node);
	lab_hca_fatal_error(far.hca);
	while (far.port->device->running)
		rig_step();
	for (int ms = 0; ms < 3000 && !far.port->device->running; ms++) {
		assert_fails(node_connects(&request, 10), -ENETDOWN, "by RDMA: the card ");
		rig_run_ms(1);
	}
}

static void it_outlives_its_card(void **state)
{
	(void)state;
	hold();
	device_remove_all();
	assert_int_equal(dma_bytes_in_use(), 0);
	assert_true(lab_hca_check_handover(far.hca));
	assert_lost(-ENETDOWN, "the card was stopped", 0);
}

static void a_halt_takes_every_region_from_the_card(void **state)
{
	uint64_t resets = lab_hca_stats(far.hca)->resets;

	(void)state;
	hold();
	rig.cards[0].dev->ops->halt(rig.cards[0].dev);
	assert_true(lab_hca_check_handover(far.hca));
	assert_int_equal(lab_hca_stats(far.hca)->resets, resets);
	assert_int_equal(lab_hca_remote_regions(far.hca), 0);
	server_writes(&held.session, held.region.address, held.region.key, "late", 4);
	assert_lost(-ENETDOWN, "the card was stopped", -ENETDOWN);
}

/* Connects, has two regions written, of which one needs a copy, and closes. */
static int whole_life(void)
{
	static uint8_t outside_ram[5000];
	struct rdma_region region;
	int rc = node_connects(&usual_request, 1000);
	struct session session = server.latest;

	for (int i = 0; i < 2 && !rc; i++) {
		uint8_t *bytes = memset(i ? outside_ram : held.bytes, 0, sizeof(outside_ram));

		rc = rdma_expose(session.node, bytes, sizeof(outside_ram), RDMA_PEER_WRITES,
				 &region);
		if (rc)
			break;

		struct rdma_region was = region;

		server_writes(&session, was.address, was.key, "in", 2);
		rc = rdma_withdraw(session.node, &region);
		if (rc || i)
			server_writes(&session, was.address + 2, was.key, "late", 4);
		assert_int_equal(bytes[2], 0);
		assert_true(rc || bytes[0] == 'i');
	}
	assert_true(!rc || strlen(error_text(rc)) > 10);
	rdma_close(session.node);
	return rc;
}

/* `arm` makes the nth step fail. Returns how many of the failures the user was told of. */
static unsigned int fail_each(void (*arm)(unsigned int n), unsigned int steps)
{
	struct ib_device *device = far.port->device;
	size_t heap = mem_bytes_in_use();
	unsigned int told = 0;

	for (unsigned int n = 0; n < steps; n++) {
		size_t dma = dma_bytes_in_use();

		arm(n);
		told += whole_life() != 0;
		host_fail_allocation(-1);
		assert_int_equal(device->domains | device->regions, 0);
		if (device->failure || device->restarts) {
			device_remove_all();
			assert_int_equal(dma_bytes_in_use(), 0);
			rig_start(&rig.cards[0]);
			far.port = rig_port(&rig.cards[0], 1);
			device = far.port->device;
			far_plug(true);
			far_activate();
			heap = mem_bytes_in_use();
			continue;
		}
		assert_int_equal(lab_hca_remote_regions(far.hca), 0);
		assert_int_equal(dma_bytes_in_use(), dma);
		assert_int_equal(mem_bytes_in_use(), heap);
	}
	assert_int_equal(whole_life(), 0);
	return told;
}

static void fail_command(unsigned int n)
{
	lab_hca_fail_command(far.hca, n, STATUS_INTERNAL_ERROR);
}

static void fail_allocation(unsigned int n)
{
	host_fail_allocation(n);
}

static void each_command_and_allocation_may_fail(void **state)
{
	uint64_t before = lab_hca_stats(far.hca)->commands;

	(void)state;
	held.bytes = platform_pages_alloc(2 * PAGE_BYTES, PAGE_BYTES, UINT64_MAX);
	assert_int_equal(whole_life(), 0);

	unsigned int commands = lab_hca_stats(far.hca)->commands - before;

	assert_in_range(fail_each(fail_allocation, 20), 5, 19);
	assert_in_range(fail_each(fail_command, commands), 8, commands);
	platform_pages_free(held.bytes, 2 * PAGE_BYTES);
}

static void one_connection_too_many_is_refused(void **state)
{
	struct session sessions[IB_DOMAINS];

	(void)state;
	for (size_t i = 0; i < IB_DOMAINS; i++)
		sessions[i] = session_open();
	assert_fails(node_connects(&usual_request, 1000), -ENOSPC,
		     "all 8 RDMA connections of the card are in use");
	for (size_t i = 0; i < IB_DOMAINS; i++)
		rdma_close(sessions[i].node);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SERVER_TEST(private_data_goes_whole_both_ways),
		SERVER_TEST(an_address_and_a_port_name_the_service),
		SERVER_TEST(a_gid_needs_a_port_a_partition_and_a_path),
		SERVER_TEST(silence_names_who_is_silent),
		SERVER_TEST(a_rejection_brings_its_reason_and_its_data),
		SERVER_TEST(a_stale_connection_is_asked_for_again_a_few_times),
		SERVER_TEST(a_receipt_buys_the_time_that_it_names),
		SERVER_TEST(messages_keep_their_order_round_the_rings),
		SERVER_TEST(it_outlasts_a_long_time_without_a_poll),
		SERVER_TEST(the_last_words_of_a_peer_that_leaves_arrive),
		SERVER_TEST(a_peer_that_is_dead_or_wordy_is_given_up),
		SERVER_TEST(news_of_the_port_ends_it),
		SERVER_TEST(a_card_that_fails_can_be_used_again_after_its_reset),
		SERVER_TEST(a_card_is_left_alone_while_it_is_reset),
		SERVER_TEST(it_outlives_its_card),
		SERVER_TEST(a_halt_takes_every_region_from_the_card),
		SERVER_TEST(each_command_and_allocation_may_fail),
		SERVER_TEST(one_connection_too_many_is_refused),
	};

	return far_run_on_each_card_and_ehca(tests, ARRAY_SIZE(tests));
}
