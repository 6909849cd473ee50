/* A peer reaches the bytes that are exposed to it, while they are, and nothing else. */
#include <ipxe/memory.h>

#include "ib/rdma_server.h"
#include "net/infiniband/rdma/connection.h"

#define ARENA_BYTES (256 * KIB)
#define UNTOUCHED 0xee

static uint8_t *arena, pattern[ARENA_BYTES], fetched[ARENA_BYTES];

static int setup(void **state)
{
	uint64_t seed = 1;

	server_setup(state);
	arena = platform_pages_alloc(ARENA_BYTES, ARENA_BYTES, UINT64_MAX);
	memset(arena, UNTOUCHED, ARENA_BYTES);
	for (size_t i = 0; i < ARENA_BYTES; i++)
		pattern[i] = 1 + test_random(&seed, UNTOUCHED - 1);
	return 0;
}

static int teardown(void **state)
{
	platform_pages_free(arena, ARENA_BYTES);
	return server_teardown(state);
}

static size_t bytes_touched(void)
{
	size_t count = 0;

	for (size_t i = 0; i < ARENA_BYTES; i++)
		count += arena[i] != UNTOUCHED;
	return count;
}

static struct rdma_region expose(const struct session *session, void *bytes, size_t len,
				 enum rdma_right right)
{
	struct rdma_region region;
	int rc = rdma_expose(session->node, bytes, len, right, &region);

	if (rc)
		fail_msg("%s", error_text(rc));
	return region;
}

static void round_trip(struct session *session, uint8_t *bytes, size_t len)
{
	struct rdma_region region = expose(session, bytes, len, RDMA_PEER_WRITES);

	assert_acknowledged(server_writes(session, region.address, region.key, pattern, len));
	assert_int_equal(rdma_withdraw(session->node, &region), 0);
	assert_memory_equal(bytes, pattern, len);

	memset(fetched, 0, len);
	region = expose(session, bytes, len, RDMA_PEER_READS);
	assert_acknowledged(server_reads(session, region.address, region.key, fetched, len));
	assert_int_equal(rdma_withdraw(session->node, &region), 0);
	assert_memory_equal(fetched, pattern, len);
}

static void bytes_at_any_alignment_are_written_and_read(void **state)
{
	static const struct {
		size_t offset, len;
	} cases[] = { { 0, 1 },	   { 4095, 1 },	    { 4095, 2 },      { 100, 512 },
		      { 0, 4096 }, { 0, 3 * 4096 }, { 1, 32 * 4096 }, { 0x1234, 200001 } };
	struct session session = session_open();

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		memset(arena, UNTOUCHED, ARENA_BYTES);
		round_trip(&session, arena + cases[i].offset, cases[i].len);
		assert_int_equal(bytes_touched(), cases[i].len);
	}
	rdma_close(session.node);
}

static void memory_that_the_bus_cannot_map_goes_through_a_copy(void **state)
{
	static uint8_t outside_ram[9001];
	struct session session = session_open();
	size_t before = dma_bytes_in_use();

	(void)state;
	memset(outside_ram, 0, sizeof(outside_ram));
	round_trip(&session, outside_ram, sizeof(outside_ram));
	assert_int_equal(dma_bytes_in_use(), before);
	rdma_close(session.node);
}

/* NFS marks its room, to see whether the server wrote what it claims. */
static void a_copy_keeps_the_bytes_that_were_not_written(void **state)
{
	char outside_ram[] = "before";
	struct session session = session_open();
	struct rdma_region region = expose(&session, (uint8_t *)outside_ram, 6, RDMA_PEER_WRITES);

	(void)state;
	assert_acknowledged(server_writes(&session, region.address, region.key, "ig", 2));
	assert_int_equal(rdma_withdraw(session.node, &region), 0);
	assert_string_equal(outside_ram, "igfore");
	rdma_close(session.node);
}

static void a_region_of_six_gib_is_written_in_place(void **state)
{
	const size_t pages = 6 * GIB, len = pages - 7;
	uint8_t *start = platform_pages_alloc(pages, PAGE_BYTES, UINT64_MAX), *bytes = start + 3;
	struct session session = session_open();
	struct rdma_region region = expose(&session, bytes, len, RDMA_PEER_WRITES);

	(void)state;
	for (size_t at = 0; at < len - 3000; at += (len - 3000) / 9) {
		assert_acknowledged(
			server_writes(&session, region.address + at, region.key, pattern, 3000));
		assert_memory_equal(bytes + at, pattern, 3000);
	}
	assert_acknowledged(server_writes(&session, region.address + len - 1, region.key, "z", 1));
	assert_int_equal(bytes[len - 1], 'z');
	assert_int_equal(server_writes(&session, region.address + len, region.key, "z", 1),
			 LAB_AETH_NAK_ACCESS);
	rdma_close(session.node);
	platform_pages_free(start, pages);
}

enum trespass {
	BEFORE_THE_START,
	PAST_THE_END,
	OTHER_LOW_BYTE,
	OTHER_HIGH_BIT,
	BY_BUS_ADDRESS,
	WITH_THE_LOCAL_KEY,
	OTHER_RIGHT,
	OTHER_CONNECTION,
	WITHDRAWN,
	OLD_KEY_ON_NEW_REGION,
	TRESPASSES
};

static void trespass(enum trespass kind, enum rdma_right right)
{
	const size_t len = 5000;
	uint8_t *bytes = arena + 8000;
	struct session owner = session_open(), other = session_open();
	struct session *by = kind == OTHER_CONNECTION ? &other : &owner;
	struct rdma_region region =
		expose(&owner, bytes, len, kind == OTHER_RIGHT ? right ^ 3 : right);
	uint64_t address = region.address + (kind == PAST_THE_END) - (kind == BEFORE_THE_START);
	uint32_t key =
		region.key ^ (kind == OTHER_LOW_BYTE) ^ (uint32_t)(kind == OTHER_HIGH_BIT) << 31;

	if (kind == BY_BUS_ADDRESS || kind == WITH_THE_LOCAL_KEY)
		address = owner.node->regions[0].loan.bus;
	if (kind == WITH_THE_LOCAL_KEY)
		key = owner.node->domain.lkey;
	if (kind == WITHDRAWN || kind == OLD_KEY_ON_NEW_REGION)
		assert_int_equal(rdma_withdraw(owner.node, &region), 0);
	if (kind == OLD_KEY_ON_NEW_REGION)
		address = expose(&owner, bytes, len, right).address;

	memset(fetched, 0, len);
	assert_int_equal(right == RDMA_PEER_WRITES ? server_writes(by, address, key, pattern, len)
						   : server_reads(by, address, key, fetched, len),
			 LAB_AETH_NAK_ACCESS);
	assert_null(memchr(fetched, UNTOUCHED, len));
	assert_fails(rdma_check(by->node), -ECONNRESET, "the card refused what it asked for");
	assert_int_equal(rdma_check((by == &owner ? other : owner).node), 0);
	rdma_close(owner.node);
	rdma_close(other.node);
	assert_int_equal(bytes_touched(), 0);
}

static void a_write_that_was_not_allowed_changes_nothing(void **state)
{
	(void)state;
	for (enum trespass kind = 0; kind < TRESPASSES; kind++)
		trespass(kind, RDMA_PEER_WRITES);
}

static void a_read_that_was_not_allowed_gets_nothing(void **state)
{
	(void)state;
	for (enum trespass kind = 0; kind < TRESPASSES; kind++)
		trespass(kind, RDMA_PEER_READS);
}

static void a_connection_of_ipoib_reaches_no_region(void **state)
{
	struct session owner = session_open();
	struct rdma_region region = expose(&owner, arena, 8192, RDMA_PEER_WRITES);

	(void)state;
	head_address.bytes[0] = 0x80;
	for (uint8_t mark = 0; mark < 2; mark++) {
		assert_int_equal(node_send(&head_address, mark), 0);
		rig_run_ms(20);
	}
	assert_int_equal(node_status().connections, 1);
	assert_int_equal(server.request[35], 0); /* it offers to take no reads */
	assert_true(server_writes(&server.latest, region.address, region.key, pattern, 64) >
		    LAB_AETH_NAK);
	assert_int_equal(bytes_touched(), 0);
	rdma_close(owner.node);
}

static void withdrawing_stops_a_write_that_is_under_way(void **state)
{
	struct session session = session_open();
	struct rdma_region region = expose(&session, arena, 8192, RDMA_PEER_WRITES);
	struct lab_packet packet = { .dlid = far.node_lid,
				     .slid = far.head_lid,
				     .pkey = 0xffff,
				     .opcode = LAB_OP_WRITE_FIRST,
				     .dest_qpn = session.node_qpn,
				     .psn = session.psn,
				     .address = region.address,
				     .rkey = region.key,
				     .dma_len = 2 * SERVER_MTU,
				     .payload = pattern,
				     .payload_len = SERVER_MTU };

	(void)state;
	far_send(&packet);
	rig_run_ms(1);
	assert_int_equal(rdma_withdraw(session.node, &region), 0);
	expose(&session, arena + 8192, 8192, RDMA_PEER_WRITES);
	packet.opcode = LAB_OP_WRITE_LAST;
	packet.psn = (packet.psn + 1) & 0xffffff;
	far_send(&packet);
	rig_run_ms(1);
	assert_int_equal(bytes_touched(), SERVER_MTU);
	rdma_close(session.node);
}

static void as_many_reads_as_were_offered_may_be_under_way(void **state)
{
	struct session session = session_open();
	struct rdma_region region = expose(&session, arena, 8192, RDMA_PEER_READS);
	unsigned int offered = server.request[35];

	(void)state;
	far.acknowledge = false;
	for (unsigned int i = 0; i < offered; i++)
		far_send(&(struct lab_packet){ .dlid = far.node_lid,
					       .slid = far.head_lid,
					       .pkey = 0xffff,
					       .opcode = LAB_OP_READ_REQUEST,
					       .dest_qpn = session.node_qpn,
					       .psn = session.psn++ & 0xffffff,
					       .address = region.address,
					       .rkey = region.key,
					       .dma_len = SERVER_MTU });
	rig_run_ms(2);
	assert_int_equal(far.count[FAR_RC_SEND], offered);
	assert_int_equal(rdma_check(session.node), 0);
	rdma_close(session.node);
}

static void all_regions_live_at_once_and_one_more_is_refused(void **state)
{
	const size_t len = 5000;
	struct session sessions[] = { session_open(), session_open() };
	struct rdma_region regions[RDMA_REGIONS], extra;

	(void)state;
	for (size_t sharers = 1; sharers <= 2; sharers++) {
		memset(arena, UNTOUCHED, ARENA_BYTES);
		for (size_t i = 0; i < RDMA_REGIONS; i++)
			regions[i] = expose(&sessions[i % sharers], arena + i * len, len,
					    RDMA_PEER_WRITES);
		assert_fails(rdma_expose(sessions[0].node, arena, len, RDMA_PEER_READS, &extra),
			     -ENOSPC, "all 32 RDMA regions of the card are in use");
		for (size_t i = RDMA_REGIONS; i--;) {
			struct session *session = &sessions[i % sharers];

			assert_acknowledged(server_writes(session, regions[i].address,
							  regions[i].key, pattern + i * len, len));
			assert_int_equal(rdma_withdraw(session->node, &regions[i]), 0);
		}
		assert_memory_equal(arena, pattern, RDMA_REGIONS * len);
	}
	rdma_close(sessions[0].node);
	rdma_close(sessions[1].node);
}

static void keys_and_addresses_change_and_cost_few_commands(void **state)
{
	const unsigned int rounds = 600; /* a key with eight free bits would repeat by chance */
	struct session session = session_open();
	struct rdma_region last = { 0 };
	uint64_t commands = lab_hca_stats(far.hca)->commands, address_bits = 0;
	uint32_t key_bits = 0;

	(void)state;
	for (unsigned int i = 0; i < rounds; i++) {
		struct rdma_region region = expose(&session, arena, ARENA_BYTES, RDMA_PEER_WRITES);

		assert_int_not_equal(region.key, last.key);
		key_bits |= i ? region.key ^ last.key : 0;
		address_bits |= i ? region.address ^ last.address : 0;
		last = region;
		assert_int_equal(rdma_withdraw(session.node, &region), 0);
	}
	assert_true(__builtin_popcount(key_bits) >= (far.is_mlx5 ? 8 : 23));
	assert_int_equal(__builtin_popcountll(address_bits), 31);
	/* An eHCA's hypervisor is now and then busy, and has the call repeated. */
	assert_in_range(lab_hca_stats(far.hca)->commands - commands, 2 * rounds, 4 * rounds);
	rdma_close(session.node);
}

int main(void)
{
#define TEST(name) cmocka_unit_test_setup_teardown(name, setup, teardown)
	const struct CMUnitTest tests[] = {
		TEST(bytes_at_any_alignment_are_written_and_read),
		TEST(memory_that_the_bus_cannot_map_goes_through_a_copy),
		TEST(a_copy_keeps_the_bytes_that_were_not_written),
		TEST(a_region_of_six_gib_is_written_in_place),
		TEST(a_write_that_was_not_allowed_changes_nothing),
		TEST(a_read_that_was_not_allowed_gets_nothing),
		TEST(a_connection_of_ipoib_reaches_no_region),
		TEST(withdrawing_stops_a_write_that_is_under_way),
		TEST(as_many_reads_as_were_offered_may_be_under_way),
		TEST(all_regions_live_at_once_and_one_more_is_refused),
		TEST(keys_and_addresses_change_and_cost_few_commands),
	};

	host_ram_create(7 * GIB); /* of which only what is touched takes room */
	return far_run_on_each_card_and_ehca(tests, ARRAY_SIZE(tests));
}
