/* The embedded subnet administrator. */
#include "lab/bench.h"

enum {
	GET = 0x01,
	JOIN = 0x02,
	LEAVE = 0x15,
	PATH = 0x35,
	MEMBER = 0x38,
	BUSY = 0x001,
	INVALID = 0x200,
	NO_RECORDS = 0x300,
	INVALID_GID = 0x500,
	TOO_FEW_COMPONENTS = 0x600,
};

static struct bench_port *start(struct bench *bench)
{
	bench_start(bench, 2);
	bench_run(bench, 0);
	return bench->ports;
}

static int ask_path(struct bench *bench, uint64_t guid, uint16_t pkey, uint8_t *record)
{
	memset(record, 0, 64);
	bench_put_gid(record + 8, guid);
	bench_put_gid(record + 24, BENCH_GUID);
	lab_put16(record + 50, pkey);
	return bench_ask(bench, bench->ports, GET, PATH, pkey ? 0x200c : 0xc, record);
}

static void a_join_describes_the_group_and_a_leave_ends_it(void **state)
{
	struct bench *bench = *state;
	struct bench_port *port;
	uint8_t record[64];

	bench->config.mtu = 4096;
	bench->config.qkey = 0x77;
	port = start(bench);
	assert_int_equal(bench_member(bench, port, LEAVE, 0xffff, NULL), INVALID);
	assert_int_equal(bench_member(bench, port, JOIN, 0xffff, record), 0);
	assert_int_equal(lab_get64(record + 32), 0x00000077c0008500); /* Q_Key, MLID, MTU */
	assert_int_equal(lab_get16(record + 40), 0xffff);
	assert_int_equal(record[48], 0x21);
	assert_int_equal(lab_fabric_memberships(bench->fabric, BENCH_GUID), 1);
	assert_int_equal(bench_member(bench, port, LEAVE, 0xffff, NULL), 0);
	assert_int_equal(lab_fabric_memberships(bench->fabric, BENCH_GUID), 0);
}

static void rates_follow_the_links_and_a_slow_port_cannot_join_a_fast_group(void **state)
{
	static const struct {
		uint8_t speed, extended_speed, rate;
	} links[] = { { 1, 0, 3 },  { 2, 0, 6 },  { 4, 0, 7 }, { 4, 1, 12 },
		      { 4, 2, 16 }, { 4, 4, 17 }, { 4, 8, 21 } };
	struct bench *bench = *state;
	uint8_t record[64];

	bench->config.group_speed = lab_speed_of_gbps(100);
	bench_start(bench, 7);
	for (size_t i = 0; i < 7; i++) {
		uint8_t *info = bench->ports[6 - i].info;

		lab_put32(info + 20, lab_get32(info + 20) | 1 << 14);
		info[35] = links[i].speed << 4;
		info[62] = links[i].extended_speed << 4;
	}
	bench_run(bench, 0);
	for (size_t i = 0; i < 7; i++) {
		assert_int_equal(ask_path(bench, BENCH_GUID + 6 - i, 0, record), 0);
		assert_int_equal(record[55], 0x80 | links[i].rate);
		assert_int_equal(bench_member(bench, &bench->ports[6 - i], JOIN, 0xffff, record),
				 links[i].extended_speed >= 2 ? 0 : INVALID);
	}
	assert_int_equal(record[42], 0x80 | 16);
}

static void a_wrong_join_is_refused(void **state)
{
	static const struct {
		unsigned int offset, value, mask, status;
	} cases[] = {
		{ 48, 0x01, 0x00003, TOO_FEW_COMPONENTS }, /* no join state */
		{ 48, 0x00, 0x10003, INVALID },
		{ 31, 0x01, 0x10003, INVALID_GID },	  /* for another port */
		{ 4, 0x7f, 0x10003, TOO_FEW_COMPONENTS }, /* the MGID lacks the full-member bit */
		{ 35, 0x01, 0x10007, INVALID },		  /* Q_Key */
		{ 41, 0x01, 0x10083, INVALID },		  /* P_Key */
		{ 38, 0x85, 0x10033, INVALID },		  /* an MTU of exactly 4096 */
		{ 38, 0x45, 0x10033, 0 },		  /* below 4096 */
	};
	struct bench *bench = *state;
	struct bench_port *port = start(bench);

	for (size_t i = 0; i < sizeof(cases) / sizeof(*cases); i++) {
		uint8_t record[64] = { [48] = 1 };

		assert_int_equal(lab_fabric_memberships(bench->fabric, BENCH_GUID), 0);
		bench_put_broadcast_gid(record, 0xffff);
		bench_put_gid(record + 16, BENCH_GUID);
		record[cases[i].offset] = cases[i].value;
		assert_int_equal(bench_ask(bench, port, JOIN, MEMBER, cases[i].mask, record),
				 cases[i].status);
	}
}

static void a_port_with_a_small_mtu_cannot_join(void **state)
{
	struct bench *bench = *state;

	bench->config.mtu = 4096;
	bench_start(bench, 1);
	bench->ports->info[41] = 4;
	bench_run(bench, 0);
	assert_int_equal(bench_member(bench, bench->ports, JOIN, 0xffff, NULL), INVALID);
}

static void a_group_made_by_a_node_ends_with_its_last_member(void **state)
{
	struct bench *bench = *state;
	struct bench_port *port = start(bench);
	uint8_t record[64] = { 0xff, 0x12, [15] = 9, [40] = 0xff, 0xff, [48] = 1 };

	bench_put_gid(record + 16, BENCH_GUID);
	assert_int_equal(bench_ask(bench, port, JOIN, MEMBER, 0x130c7, record), 0);
	assert_int_equal(lab_get16(record + 36), 0xc001);
	assert_int_equal(bench_ask(bench, port, LEAVE, MEMBER, 0x10003, record), 0);
	assert_int_equal(bench_ask(bench, port, GET, MEMBER, 1, record), NO_RECORDS);
}

static void paths_and_groups_follow_the_partitions(void **state)
{
	struct bench *bench = *state;
	struct bench_port *ports;
	uint8_t record[64];

	bench->config.partitions[0] = (struct lab_partition){ 0x12, LAB_MEMBER_LIMITED };
	bench->config.partitions[1] = (struct lab_partition){ 0x34, LAB_MEMBER_NONE };
	bench->config.partition_count = 2;
	ports = start(bench);
	assert_int_equal(ask_path(bench, ports[1].guid, 0, record), 0);
	assert_int_equal(lab_get16(record + 40), bench_lid(&ports[1]));
	assert_int_equal(lab_get16(record + 42), bench_lid(&ports[0]));
	assert_int_equal(ask_path(bench, ports[1].guid, 0x8012, record), NO_RECORDS);
	assert_int_equal(ask_path(bench, LAB_HEAD_GUID, 0x8012, record), 0);
	assert_int_equal(lab_get16(record + 40), LAB_HEAD_LID);
	assert_int_equal(ask_path(bench, LAB_HEAD_GUID, 0x8034, record), NO_RECORDS);
	assert_int_equal(ask_path(bench, 0x4242, 0, record), NO_RECORDS);
	assert_int_equal(bench_member(bench, ports, JOIN, 0x8012, NULL), 0);
	assert_int_equal(bench_member(bench, ports, JOIN, 0x8034, NULL), INVALID);
}

static void each_fault_acts_while_it_lasts(void **state)
{
	static const struct {
		const char *spec;
		int join, path;
	} cases[] = {
		{ "join-refused+1s", INVALID, 0 },
		{ "no-group+1s", TOO_FEW_COMPONENTS, 0 },
		{ "no-group=0x7fff+1s", TOO_FEW_COMPONENTS, 0 },
		{ "no-group=0x12+1s", 0, 0 },
		{ "no-path+1s", 0, NO_RECORDS },
		{ "sa-busy=100%+1s", BUSY, BUSY },
		{ "sa-silent+1s", BENCH_NO_ANSWER, BENCH_NO_ANSWER },
		{ "sa-limit=1+1s", 0, BENCH_NO_ANSWER },
	};
	struct bench *bench = *state;
	struct bench_port *port = start(bench);
	uint8_t record[64];

	for (size_t i = 0; i < sizeof(cases) / sizeof(*cases); i++) {
		bench_fault(bench, cases[i].spec);
		assert_int_equal(bench_member(bench, port, JOIN, 0xffff, NULL), cases[i].join);
		assert_int_equal(ask_path(bench, LAB_HEAD_GUID, 0, record), cases[i].path);
		bench_run(bench, 1000);
		assert_int_equal(bench_member(bench, port, JOIN, 0xffff, NULL), 0);
		assert_int_equal(ask_path(bench, LAB_HEAD_GUID, 0, record), 0);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		BENCH_TEST(a_join_describes_the_group_and_a_leave_ends_it),
		BENCH_TEST(rates_follow_the_links_and_a_slow_port_cannot_join_a_fast_group),
		BENCH_TEST(a_wrong_join_is_refused),
		BENCH_TEST(a_port_with_a_small_mtu_cannot_join),
		BENCH_TEST(a_group_made_by_a_node_ends_with_its_last_member),
		BENCH_TEST(paths_and_groups_follow_the_partitions),
		BENCH_TEST(each_fault_acts_while_it_lasts),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
