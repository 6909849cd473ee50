/*
 * A receiver's patience and its answers, on the fake clock. The sender here spells out its own
 * offsets; the tests that boot use Debian's.
 */
#include <ipxe/image.h>
#include "boot/storage.h"
#include "fetch/catalogue/receiver.h"
#include "net/net_test.h"

#define GROUP IPV4(239, 192, 7, 1)
#define SENDER_ID 0x42865f0e
#define BLOCK_BYTES 512
#define BLOCKS 8195 /* so sections of 2732, 2732 and 2731 */
#define FILE_BYTES (BLOCKS * BLOCK_BYTES - 100)
#define BLOCKS_PER_MS 8
#define ONE_NODE 0x18 /* as the sender codes them */
#define TWO_NODES 0x30
#define THOUSAND_NODES 0x1b

enum {
	ANNOUNCE = 1,
	REGISTER,
	FILEINFO = 7,
	FILEINFO_ACK,
	FILESEG,
	DONE,
	COMPLETE = 12,
	ABORT = 19
};

static struct receiver receiver;
static struct image_writer writer;
static struct {
	uint32_t session;
	uint8_t nodes;
	unsigned int next_block, passes, loses_each; /* block of that number, in every pass */
	unsigned int answers[ABORT + 1];
	struct timer timer;
} sender;
static unsigned int members;

static int join(struct multicast_member *member)
{
	members++;
	member->status = 0;
	return 0;
}

static void deepen(unsigned int packets)
{
	assert_in_range(packets, 6 * BLOCKS_PER_MS, BLOCKS);
}

static void leave(void)
{
	members--;
}

static const struct multicast_link any_link = { join, deepen, leave };
TABLE_ENTRY(multicast_links, any_link);

static void send_message(uint8_t *bytes, uint8_t type, size_t head_len, size_t len)
{
	bytes[0] = 0x40;
	bytes[1] = bytes[16] = type;
	store_be32(bytes + 4, SENDER_ID);
	store_be32(bytes + 8, sender.session);
	bytes[14] = sender.nodes;
	bytes[17] = (head_len - 16) / 4;
	fake_send_udp(net, HEAD_IP, 5000, GROUP, 1044, span_of(bytes, len));
}

static void send_control(uint8_t type)
{
	uint8_t bytes[48] = { [19] = 1, [22] = BLOCK_BYTES >> 8 };

	store_be64(bytes + 24, FILE_BYTES);
	store_be32(bytes + 44, NODE_IP);
	send_message(bytes, type, 44, sizeof(bytes));
}

static void send_block(unsigned int block)
{
	uint8_t bytes[24 + BLOCK_BYTES] = { [19] = 1 };
	size_t offset = (size_t)block * BLOCK_BYTES, len = MIN(BLOCK_BYTES, FILE_BYTES - offset);

	store_be16(bytes + 20, block / 2732);
	store_be16(bytes + 22, block % 2732);
	pattern_fill(bytes + 24, offset, len);
	send_message(bytes, FILESEG, 24, 24 + len);
}

static void send_passes(struct timer *timer)
{
	for (unsigned int i = 0; i < BLOCKS_PER_MS; i++) {
		if (!sender.loses_each || (sender.next_block + 1) % sender.loses_each)
			send_block(sender.next_block);
		if (++sender.next_block == BLOCKS) {
			send_control(DONE);
			sender.next_block = 0;
			sender.passes++;
			break;
		}
	}
	timer_start_ms(timer, 1);
}

static void only_announce(struct timer *timer)
{
	send_control(ANNOUNCE);
	timer_start_ms(timer, 60);
}

static void count_answer(struct fake_net *from, const struct wire_packet *packet)
{
	(void)from;
	assert_true(packet->to == HEAD_IP && packet->to_port == 5000);
	assert_int_equal(load_be32(packet->udp_body.data + 4), NODE_IP);
	assert_int_equal(load_be32(packet->udp_body.data + 8), sender.session);
	sender.answers[packet->udp_body.data[1]]++;
}

static int set_up(void **state)
{
	struct catalogue_entry entry = { .key.size = FILE_BYTES,
					 .group = GROUP,
					 .port = 1044,
					 .block_bytes = BLOCK_BYTES,
					 .rate_kbps = 8 * BLOCK_BYTES * BLOCKS_PER_MS,
					 .sender = SENDER_ID };
	struct image *image;

	net_set_up(state);
	net->on_packet = count_answer;
	sender = (typeof(sender)){ .session = 7, .nodes = TWO_NODES };
	assert_ok(image_create("file", &image));
	writer = image_writer_for(image);
	return receiver_open(&receiver, &entry, &net->device);
}

static int tear_down(void **state)
{
	timer_stop(&sender.timer);
	receiver_close(&receiver);
	task_sleep_ms(10);
	image_remove(writer.image);
	return members || net_tear_down(state);
}

static int fill_from(void (*send)(struct timer *timer))
{
	sender.timer.expired = send;
	timer_start_ms(&sender.timer, 1);
	return receiver_fill(&receiver, &writer.sink);
}

static void hear(uint8_t type, uint8_t nodes)
{
	sender.nodes = nodes;
	send_control(type);
	assert_ok(task_sleep_ms(10));
}

NET_TEST(a_late_node_leaves_where_it_came_in)
{
	sender.next_block = 3000;
	assert_ok(fill_from(send_passes));
	assert_int_equal(receiver.missing, 0);
	assert_int_equal(sender.passes, 1);
	assert_in_range(sender.next_block, 3000, 3000 + 2 * BLOCKS_PER_MS);
	assert_true(pattern_matches(receiver.window.start, 0, FILE_BYTES));
}

NET_TEST(blocks_are_passed_on_while_they_come)
{
	assert_ok(fill_from(send_passes));
	assert_in_range(writer.image->len, FILE_BYTES - 64 * KIB, FILE_BYTES);
}

NET_TEST(a_few_holes_are_not_worth_another_pass)
{
	sender.loses_each = 200;
	assert_ok(fill_from(send_passes));
	assert_int_equal(receiver.missing, BLOCKS / 200);
	assert_true(sender.passes == 1 && sender.next_block < 2 * BLOCKS_PER_MS);
	assert_int_equal(writer.image->len, 199 * BLOCK_BYTES);
}

NET_TEST(in_a_crowd_they_are_but_not_for_ever)
{
	sender.loses_each = 200;
	sender.nodes = THOUSAND_NODES;
	assert_fails(fill_from(send_passes), -ETIMEDOUT, "Too little");
	assert_in_range(sender.passes, 8, 30);
}

NET_TEST(a_sender_that_only_announces_is_given_up)
{
	assert_fails(fill_from(only_announce), -ETIMEDOUT, "firewall");
	assert_true(sender.answers[REGISTER] > 1);
}

NET_TEST(a_node_that_does_well_by_unicast_says_nothing)
{
	hear(ANNOUNCE, 0);
	hear(FILEINFO, ONE_NODE);
	receiver_leave(&receiver);
	hear(DONE, ONE_NODE);
	assert_memory_equal(sender.answers, (unsigned int[ABORT + 1]){}, sizeof(sender.answers));
	assert_int_equal(receiver.others, 1);
}

NET_TEST(a_slow_node_declines_the_file_until_another_has_registered)
{
	receiver.wanted = true;
	hear(ANNOUNCE, 0);
	hear(FILEINFO, ONE_NODE);
	assert_true(sender.answers[COMPLETE] == 1 && !sender.answers[FILEINFO_ACK]);
	assert_int_equal(receiver.others, 0);

	sender.session++;
	hear(ANNOUNCE, 0);
	hear(FILEINFO, TWO_NODES);
	hear(DONE, TWO_NODES);
	receiver_leave(&receiver);
	assert_ok(task_sleep_ms(10));
	assert_int_equal(receiver.others, 1);
	assert_true(sender.answers[REGISTER] == 2 && sender.answers[FILEINFO_ACK] == 1);
	assert_true(sender.answers[COMPLETE] == 2 && sender.answers[ABORT] == 1);
}

#define CASE(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		CASE(a_late_node_leaves_where_it_came_in),
		CASE(blocks_are_passed_on_while_they_come),
		CASE(a_few_holes_are_not_worth_another_pass),
		CASE(in_a_crowd_they_are_but_not_for_ever),
		CASE(a_sender_that_only_announces_is_given_up),
		CASE(a_node_that_does_well_by_unicast_says_nothing),
		CASE(a_slow_node_declines_the_file_until_another_has_registered),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
