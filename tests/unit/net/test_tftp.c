#include <ipxe/fetch.h>
#include <ipxe/tftp.h>

#include "net_test.h"

#define SERVER_TIMEOUT_MS 1000

static struct server {
	uint64_t length;
	int64_t size_error; /* added to the length that it announces */
	uint16_t max_block; /* 0: it knows no options */
	uint16_t max_window;
	const char *refused_option;
	uint16_t error; /* for every request, unless 0 */
	bool wraps_to_1, exceeds_request, ignores_repeats, closed, announces_no_size;
	uint64_t dies_after;		     /* blocks */
	uint64_t first_transfer_fails_after; /* blocks, unless 0 */

	unsigned int requests, acks, blocks_sent, errors;
	uint16_t port, node_port, block_size, window;
	uint64_t acked;
	bool started, done;
	struct timer timeout;
} server;

static struct {
	struct sink sink;
	uint64_t expected, position, limit;
	uint8_t room[5000];
} file;

static void send_to_node(const void *bytes, size_t len)
{
	fake_send_udp(net, HEAD_IP, server.port, NODE_IP, server.node_port, span_of(bytes, len));
}

static uint16_t number_of(uint64_t block)
{
	return server.wraps_to_1 && block ? (block - 1) % 65535 + 1 : block;
}

static void send_window(struct timer *timeout)
{
	static uint8_t packet[FAKE_MAX_PACKET] = { 0, 3 };

	for (uint64_t block = server.acked + 1; block <= server.acked + server.window; block++) {
		uint64_t position = (block - 1) * server.block_size;
		size_t len = MIN(server.length - position, server.block_size);

		if (position > server.length || block > server.dies_after)
			break;
		store_be16(packet + 2, number_of(block));
		pattern_fill(packet + 4, position, len);
		send_to_node(packet, 4 + len);
		server.blocks_sent++;
	}
	timer_start_ms(timeout, SERVER_TIMEOUT_MS);
}

static void send_error(uint16_t code)
{
	uint8_t packet[] = "\0\5\0\0no\033way";

	packet[3] = code;
	send_to_node(packet, sizeof(packet));
}

static size_t grant(char *reply, const char *name, uint64_t value)
{
	return format(reply, 40, "%s%c%llu", name, 0, (unsigned long long)value) + 1;
}

static void take_request(const char *text, const char *end)
{
	char reply[200] = { 0, 6 };
	size_t len = 2;

	assert_memory_equal(text, "dir/file\0octet", 15);
	server.port = 3000 + ++server.requests;
	server.block_size = 512;
	server.window = 1;
	server.acked = 0;
	server.started = false;
	timer_stop(&server.timeout);
	for (text += 15; text < end && server.max_block; text += strlen(text) + 1) {
		const char *name = text;
		unsigned long value = strtoul(text += strlen(text) + 1, NULL, 10);

		if (server.refused_option && !strcmp(name, server.refused_option)) {
			send_error(8);
			return;
		}
		if (!strcmp(name, "blksize")) {
			server.block_size = MIN(value, server.max_block) + server.exceeds_request;
			len += grant(reply + len, "BlkSize", server.block_size);
		} else if (!strcmp(name, "tsize") && !server.announces_no_size) {
			len += grant(reply + len, name, server.length + server.size_error);
		} else if (!strcmp(name, "windowsize") && server.max_window) {
			server.window = MIN(value, server.max_window);
			len += grant(reply + len, name, server.window);
		}
	}
	if (server.error)
		send_error(server.error);
	else if (len > 2)
		send_to_node(reply, len);
	else
		send_window(&server.timeout);
}

static void take_ack(uint16_t number)
{
	server.acks++;
	for (uint64_t block = server.acked; block <= server.acked + server.window; block++) {
		if (number_of(block) != number)
			continue;
		if (block == server.acked && server.started && server.ignores_repeats)
			return;
		server.started = true;
		server.acked = block;
		if (server.first_transfer_fails_after &&
		    block >= server.first_transfer_fails_after) {
			server.first_transfer_fails_after = 0;
			server.started = false;
			timer_stop(&server.timeout);
			send_error(0);
			return;
		}
		server.done = block * server.block_size > server.length;
		if (server.done)
			timer_stop(&server.timeout);
		else
			send_window(&server.timeout);
		return;
	}
}

static void serve(struct fake_net *on, const struct wire_packet *packet)
{
	const uint8_t *body = packet->udp_body.data;

	if (packet->protocol != 17)
		return;
	if (server.closed) {
		fake_send_unreachable(on, packet, 3);
	} else if (packet->to_port == 69) {
		/* A repeat of a request that it has begun to serve changes nothing. */
		if (server.started && packet->from_port == server.node_port)
			return;
		server.node_port = packet->from_port;
		take_request((const char *)body + 2, (const char *)body + packet->udp_body.len);
	} else if (body[1] == 5) {
		server.errors++;
		if (packet->to_port != server.port)
			fake_send_unreachable(on, packet, 3);
	} else if (packet->to_port == server.port) {
		take_ack(load_be16(body + 2));
	}
}

static int expect(struct sink *sink, uint64_t total)
{
	(void)sink;
	file.expected = total;
	return total > file.limit ? error_set(-ENOMEM, "too large") : 0;
}

static int reserve(struct sink *sink, uint8_t **room, size_t *len)
{
	(void)sink;
	*room = file.room;
	*len = sizeof(file.room);
	return 0;
}

static int commit(struct sink *sink, size_t len)
{
	(void)sink;
	assert_true(pattern_matches(file.room, file.position, len));
	file.position += len;
	return 0;
}

static void rewind_file(struct sink *sink)
{
	(void)sink;
	file.position = 0;
}

static int set_up(void **state)
{
	net_set_up(state);
	net->on_packet = serve;
	server = (struct server){ .max_block = 65464,
				  .max_window = 64,
				  .dies_after = UINT64_MAX,
				  .timeout.expired = send_window };
	file.sink = (struct sink){ expect, reserve, commit, rewind_file };
	file.limit = UINT64_MAX;
	return 0;
}

static int tear_down(void **state)
{
	timer_stop(&server.timeout);
	return net_tear_down(state);
}

static void start_afresh(void)
{
	assert_int_equal(tear_down(NULL), 0);
	set_up(NULL);
}

static struct tftp_request request = { .server = HEAD_IP, .path = "dir/file" };

static int download(uint64_t length)
{
	int rc;

	server.length = length;
	file.position = file.expected = 0;
	rc = tftp_download(&request, &file.sink);
	if (!rc)
		assert_int_equal(file.position, length);
	task_sleep_ms(1);
	timer_stop(&server.timeout);
	server.started = false;
	return rc;
}

NET_TEST(large_blocks_come_in_windows_that_fit_the_ring)
{
	assert_ok(download(3 * MIB));
	assert_int_equal(file.expected, 3 * MIB);
	assert_int_equal(server.block_size, 8 * 2024 - 12);
	assert_int_equal(server.window, 32);
	assert_int_equal(server.blocks_sent, 195);
	assert_int_equal(server.acks, 1 + 7);
	assert_true(server.done && !server.errors);

	net->device.rx_slots = 64;
	assert_ok(download(MIB));
	assert_int_equal(net->overruns, 0);
	assert_int_equal(drops(DROP_QUEUE_FULL), 0);
}

NET_TEST(every_length_near_a_block_or_a_window_is_right)
{
	const uint64_t lengths[] = { 0, 1, 511, 512, 513, 1024, 2047, 2048, 2049 };

	for (size_t i = 0; i < 2 * ARRAY_SIZE(lengths); i++) {
		server.max_block = i % 2 ? 512 : 0;
		server.max_window = 4;
		assert_ok(download(lengths[i / 2]));
		assert_true(server.done);
	}
}

NET_TEST(refused_or_broken_options_lead_to_plainer_ones)
{
	server.refused_option = "windowsize";
	assert_ok(download(10000));
	assert_int_equal(server.block_size, 1432);
	server.refused_option = "tsize";
	assert_ok(download(10000));
	assert_int_equal(server.block_size, 512);
	server.refused_option = NULL;
	server.exceeds_request = true;
	assert_ok(download(10000));
	assert_int_equal(server.block_size, 512);
	assert_int_equal(server.errors, 2);
}

NET_TEST(a_path_that_drops_fragments_gets_small_blocks)
{
	net->drop_fragments = true;
	assert_ok(download(100000));
	assert_int_equal(server.block_size, 1432);
}

NET_TEST(block_numbers_wrap_to_0_or_to_1)
{
	for (unsigned int i = 0; i < 4; i++) {
		server.max_block = 8;
		server.max_window = i & 1 ? 16 : 1;
		server.wraps_to_1 = i & 2;
		assert_ok(download(66000 * 8 + 3));
	}
}

NET_TEST(every_byte_is_right_on_a_hostile_wire)
{
	for (uint64_t seed = 1; seed <= 16; seed++) {
		start_afresh();
		net->seed = seed;
		net->loss = net->duplication = 50;
		net->corruption = 20;
		net->jitter_us = 100;
		server.max_window = seed & 1 ? 64 : 0;
		server.max_block = seed & 2 ? 65464 : 1468;
		server.ignores_repeats = seed & 4;
		server.announces_no_size = seed & 8;
		assert_ok(download(200000));
	}
}

NET_TEST(duplicates_do_not_multiply)
{
	net->duplication = 300;
	server.max_block = 1000;
	assert_ok(download(500000));
	assert_int_equal(server.blocks_sent, 501);
}

NET_TEST(a_file_that_differs_from_its_announced_size_is_refused)
{
	server.size_error = 1;
	assert_fails(download(50000), -EBADMSG, "announced 50001 bytes but sent fewer");
	server.size_error = -20000;
	assert_fails(download(50000), -EBADMSG, "sent more");
	assert_in_range(file.position, 0, 30000);
}

NET_TEST(each_failure_names_its_cause)
{
	char long_path[600] = {};
	uint64_t start;

	server.error = 1;
	assert_fails(download(1), -ENOENT, "192.0.2.1 has no such file (\"no?way\")");
	server.error = 2;
	assert_fails(download(1), -EACCES, "error 2");
	assert_int_equal(server.requests, 2);
	server.error = 0;

	file.limit = 1000;
	assert_fails(download(MIB), -ENOMEM, "too large");
	assert_int_equal(server.errors, 1);
	file.limit = UINT64_MAX;

	server.dies_after = 3;
	start = host_clock_peek();
	assert_fails(download(MIB), -ETIMEDOUT, "stopped sending");
	assert_in_range(ms_since(start), 15000, 15100);
	press_ctrl_c_in(100);
	assert_int_equal(download(MIB), -ECANCELED);
	task_uncancel();

	server.closed = true;
	assert_fails(download(1), -ECONNREFUSED, "Check that the server runs");
	net->on_packet = NULL;
	assert_fails(download(1), -ETIMEDOUT, "does not answer");
	request.path = memset(long_path, 'x', sizeof(long_path) - 1);
	assert_fails(download(1), -EINVAL, "too long");
	request.path = "dir/file";
}

NET_TEST(a_server_that_has_gone_is_noticed_at_once)
{
	struct tftp_info info;
	struct span block;
	struct tftp *tftp;

	server.length = MIB;
	assert_ok(tftp_open(&tftp, &request, &info));
	server.closed = true;
	assert_fails(tftp_read(tftp, &block), -ECONNREFUSED, "stopped sending");
	tftp_close(tftp);
}

NET_TEST(blocks_can_be_read_one_by_one_and_strangers_are_turned_away)
{
	struct tftp_request limited = request;
	struct tftp_info info;
	struct span block;
	struct tftp *tftp;

	limited.block_size = 1000;
	server.max_window = 0;
	server.length = 1500;
	assert_ok(tftp_open(&tftp, &limited, &info));
	assert_true(info.block_size == 1000 && info.size_known && info.size == 1500);
	fake_send_udp(net, HEAD_IP, 4444, NODE_IP, server.node_port, span_of("\0\3\0\1bad", 7));
	for (size_t len = 0; len < 4; len++)
		send_to_node("\0\3\0\1", len);
	for (size_t i = 0; i < 2; i++) {
		assert_ok(tftp_read(tftp, &block));
		assert_int_equal(block.len, 1000 - 500 * i);
		assert_true(pattern_matches(block.data, 1000 * i, block.len));
	}
	assert_int_equal(tftp_read(tftp, &block), -ENODATA);
	tftp_close(tftp);
	assert_int_equal(server.errors, 1);
}

NET_TEST(an_error_in_mid_transfer_is_tried_again)
{
	struct fetch fetch = { .url = "tftp://192.0.2.1/dir/file", .sink = &file.sink };

	server.length = 2 * MIB;
	server.first_transfer_fails_after = 40;
	assert_ok(fetch_run(&fetch));
	assert_int_equal(server.requests, 2);
	assert_int_equal(file.position, 2 * MIB);
	mem_free(fetch.final_url);
}

#define CASE(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		CASE(large_blocks_come_in_windows_that_fit_the_ring),
		CASE(every_length_near_a_block_or_a_window_is_right),
		CASE(refused_or_broken_options_lead_to_plainer_ones),
		CASE(a_path_that_drops_fragments_gets_small_blocks),
		CASE(block_numbers_wrap_to_0_or_to_1),
		CASE(every_byte_is_right_on_a_hostile_wire),
		CASE(duplicates_do_not_multiply),
		CASE(a_file_that_differs_from_its_announced_size_is_refused),
		CASE(an_error_in_mid_transfer_is_tried_again),
		CASE(each_failure_names_its_cause),
		CASE(a_server_that_has_gone_is_noticed_at_once),
		CASE(blocks_can_be_read_one_by_one_and_strangers_are_turned_away),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
