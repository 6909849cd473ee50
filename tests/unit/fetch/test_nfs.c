/* nfs:// against a scripted server, over both transports, on the fake clock. */
#include <ipxe/fetch.h>
#include <ipxe/settings.h>
#include "fetch/attempt.h"
#include "net/net_test.h"
#include "nfs_wire.h"

#define RAM_BYTES (32 * MIB)
#define FILE_BYTES (700 * KIB + 1)
#define PIECE_BYTES (20 * KIB)
#define AREA_BYTES (8 * PIECE_BYTES)
#define URL "nfs://192.0.2.1/file"

enum {
	GETATTR = 9,
	LOOKUP = 15,
	READ = 25,
	EXCHANGE_ID = 42,
	CREATE_SESSION = 43,
	SEQUENCE = 53
};

static struct {
	struct sink sink;
	uint8_t bytes[10 * MIB];
	size_t len, most_room;
	unsigned int rewinds; /* that lost something */
	int (*judge)(void);
} image;

static struct {
	uint32_t operation, status, word, value;
	unsigned int skipped, times;
	int rc;
} fault;

static int expect(UNUSED struct sink *sink, UNUSED uint64_t total)
{
	return 0;
}

static int reserve(UNUSED struct sink *sink, uint8_t **room, size_t *len)
{
	*room = image.bytes + image.len;
	*len = MIN(sizeof(image.bytes) - image.len, image.most_room);
	return 0;
}

static int commit(UNUSED struct sink *sink, size_t len)
{
	image.len += len;
	for (size_t i = 0; i < RDMA_REGIONS; i++) {
		const uint8_t *start = wire.regions[i].bytes;

		if (!wire.regions[i].len || image.most_room < sizeof(image.bytes))
			continue;
		/* The server may write only to the image, and to none of it that is in use. */
		if (nfs_peer.size > 128 * KIB)
			assert_in_range(start - image.bytes, image.len,
					nfs_peer.size - wire.regions[i].len);
	}
	return image.judge ? image.judge() : 0;
}

static void rewind_image(UNUSED struct sink *sink)
{
	assert_int_equal(wire.exposed, 0);
	image.rewinds += image.len > 0;
	image.len = 0;
}

static int set_up(void **state)
{
	net_set_up(state);
	host_console_capture();
	nfs_wire_start(FILE_BYTES);
	nfs_peer.most_read_bytes = PIECE_BYTES;
	wire.rdma_rc = *state ? 0 : -ECONNREFUSED;
	image.sink = (struct sink){ expect, reserve, commit, rewind_image };
	image.most_room = sizeof(image.bytes);
	image.judge = NULL;
	memset(&fault, 0, sizeof(fault));
	return 0;
}

static int tear_down(void **state)
{
	fetch_hang_up();
	return net_tear_down(state);
}

static int download(const char *url)
{
	struct fetch fetch = { .url = url, .sink = &image.sink };
	size_t free_bytes = host_ram_free_bytes();

	image.len = image.rewinds = 0;
	nfs_peer.bytes_read = 0;

	int rc = fetch_run(&fetch);

	mem_free(fetch.final_url);
	assert_int_equal(wire.open + wire.exposed, 0);
	assert_int_equal(host_ram_free_bytes(), free_bytes);
	if (!rc) {
		assert_int_equal(image.len, nfs_peer.size);
		assert_true(pattern_matches(image.bytes, nfs_peer.version, image.len));
	}
	return rc;
}

static bool fault_is_due(uint32_t operation)
{
	if (operation != fault.operation || !fault.times)
		return false;
	if (fault.skipped)
		return !fault.skipped--;
	return fault.times--;
}

static uint32_t faulty_status(uint32_t operation)
{
	return fault_is_due(operation) ? fault.status : 0;
}

static void fail_with(uint32_t operation, uint32_t status, unsigned int skipped, unsigned int times)
{
	fault = (typeof(fault)){ operation, status, .skipped = skipped, .times = times };
	nfs_peer.status_of = faulty_status;
}

static void tamper_with(uint32_t operation, int (*tamper)(struct wire_reply *),
			unsigned int skipped, unsigned int times)
{
	fault.operation = operation;
	fault.skipped = skipped;
	fault.times = times;
	wire.tamper = tamper;
}

NET_TEST(any_size_arrives_in_any_order_and_the_server_keeps_nothing)
{
	static const size_t sizes[] = { 0, 1, 7, 8, 9, 16 * KIB + 3, PIECE_BYTES, FILE_BYTES };

	for (size_t i = 0; i < 2 * ARRAY_SIZE(sizes); i++) {
		nfs_peer.size = sizes[i / 2];
		wire.newest_first = i % 2;
		assert_ok(download(URL));
		assert_int_equal(nfs_peer.bytes_read, nfs_peer.size);
		assert_false(nfs_peer.has_client);
	}
	assert_int_equal(wire.most_waiting, 8);
	assert_int_equal(wire.exposures,
			 *state ? 2 * (6 + DIV_ROUND_UP(FILE_BYTES, AREA_BYTES)) : 0);
	assert_string_equal(nfs_peer.owner, "ibboot GUID f4:52:14:03:00:28:05:81 192.0.2.100");
}

NET_TEST(a_sink_with_little_room_is_fed_through_a_ring)
{
	nfs_peer.size = 9 * MIB + 5;
	nfs_peer.most_read_bytes = 900 * KIB;
	image.most_room = 128 * KIB;
	wire.newest_first = true;
	assert_ok(download(URL));
}

NET_TEST(the_limits_of_the_server_are_kept)
{
	nfs_peer.short_read_bytes = 3001;
	wire.fragment_bytes = 50;
	assert_ok(download(URL));
	assert_int_equal(nfs_peer.longest_read, PIECE_BYTES);
	assert_int_equal(nfs_peer.bytes_read, FILE_BYTES);

	nfs_peer.most_reply_bytes = 9 * KIB;
	nfs_peer.slots = 3;
	nfs_peer.longest_read = wire.most_waiting = 0;
	assert_ok(download(URL));
	assert_int_equal(nfs_peer.longest_read, 8 * KIB);
	assert_int_equal(wire.most_waiting, 3);

	nfs_peer.wanted_slots = 2;
	wire.credits = 1;
	wire.most_waiting = 0;
	assert_ok(download(URL));
	assert_int_equal(wire.most_waiting, *state ? 1 : 2);
}

NET_TEST(a_resume_may_start_beyond_4_gib)
{
	struct fetch fetch = { .url = URL };
	struct attempt attempt = { image.sink, &fetch, 1000, .received = 5 * GIB,
				   .validator = "nfs 2 0 1400af001" };
	const struct url_scheme *scheme = NULL;
	struct url url;

	image.len = 0;
	nfs_peer.size += 5 * GIB;
	assert_ok(url_parse(URL, &url) ?: scheme_find(url.scheme, &scheme));
	ASSERT(scheme);
	assert_ok(scheme->download(&attempt, &url));
	assert_int_equal(image.len, FILE_BYTES);
	assert_true(pattern_matches(image.bytes, 5 * GIB, FILE_BYTES));
}

NET_TEST(a_busy_server_is_asked_again_in_the_same_session)
{
	static const uint32_t operations[] = { EXCHANGE_ID, CREATE_SESSION, SEQUENCE, LOOKUP,
					       READ };

	for (size_t i = 0; i < ARRAY_SIZE(operations); i++) {
		fail_with(operations[i], i % 2 ? 10013 : 10008, 0, 20);
		assert_ok(download(URL));
		assert_int_equal(fault.times, 0);
		assert_int_equal(nfs_peer.sessions, i + 1);
	}
}

NET_TEST(a_grace_period_of_90_s_is_outlasted_but_not_one_without_end)
{
	uint64_t start = host_clock_peek();

	fail_with(READ, 10013, 0, -1);
	assert_fails(download(URL), -EAGAIN, "is busy, or has only just started. Gave up");
	assert_in_range(ms_since(start), 150000, 300000);
}

static int cut_connection(struct wire_reply *reply)
{
	return fault_is_due(reply->answer.last_operation) ? fault.rc : 0;
}

NET_TEST(a_lost_session_or_connection_costs_a_resume)
{
	fail_with(SEQUENCE, 10052, 22, 1);
	assert_ok(download(URL));
	assert_contains(host_console_text(), "lost our session (error 10052). Trying again");
	assert_in_range(nfs_peer.bytes_read, FILE_BYTES, FILE_BYTES + 2 * AREA_BYTES);
	assert_int_equal(image.rewinds, 0);

	nfs_peer.status_of = NULL;
	fault.rc = *state ? -ECONNRESET : -EPIPE;
	/* The second GETATTR is the check at the end. */
	for (unsigned int skipped = 1; skipped < 40; skipped += 17) {
		tamper_with(skipped == 1 ? GETATTR : READ, cut_connection, skipped, 1);
		assert_ok(download(URL));
		assert_int_equal(fault.times + image.rewinds, 0);
		assert_in_range(nfs_peer.bytes_read, FILE_BYTES, FILE_BYTES + AREA_BYTES);
	}
}

static int change_file(struct wire_reply *reply)
{
	if (!fault_is_due(reply->answer.last_operation))
		return 0;
	nfs_peer.version++;
	nfs_peer.size = fault.value;
	return fault.rc;
}

static int refuse_mixed_bytes(void)
{
	return pattern_matches(image.bytes, nfs_peer.version, image.len) || fault.times ? 0
											: -EBADMSG;
}

NET_TEST(a_file_that_changes_costs_a_fresh_start)
{
	static const uint32_t sizes[] = { FILE_BYTES, 2 * FILE_BYTES, FILE_BYTES / 2 };

	image.most_room = 128 * KIB;
	for (size_t i = 0; i < 3 * ARRAY_SIZE(sizes); i++) {
		nfs_peer.size = FILE_BYTES;
		fault.value = sizes[i / 3];
		fault.rc = i % 3 == 1 ? -ECONNRESET : 0;
		image.judge = i % 3 == 2 ? refuse_mixed_bytes : NULL; /* as a decompressor would */
		tamper_with(READ, change_file, 9, 1);
		assert_ok(download(URL));
		assert_int_equal(image.rewinds, 1);
	}
	image.judge = NULL;
	fault.rc = 0;
	tamper_with(READ, change_file, 0, -1);
	assert_fails(download(URL), -EAGAIN, "The file changed while it was read. Gave up");
}

NET_TEST(each_refusal_has_its_sentence)
{
	static const struct {
		uint32_t operation, status;
		int rc;
		const char *sentence;
	} cases[] = {
		{ LOOKUP, 2, -ENOENT, "has no \"file\" there, or does not export it" },
		{ LOOKUP, 10016, -EACCES, "sec=sys" },
		{ READ, 13, -EACCES, "denies access to \"/file\"" },
		{ READ, 5, -EIO, "error 5 to operation 25" },
		{ READ, 70, -EAGAIN, "The file changed" },
		{ EXCHANGE_ID, 10021, -EOPNOTSUPP, "does not offer NFS 4.1" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		fail_with(cases[i].operation, cases[i].status, 0, -1);
		assert_fails(download(URL), cases[i].rc, cases[i].sentence);
		assert_false(nfs_peer.has_client);
	}
	nfs_peer.status_of = NULL;
	assert_fails(download("nfs://192.0.2.1"), -EINVAL, "a directory");
	assert_fails(download(URL "/more"), -ENOENT, "\"file\" is not a directory");
	assert_ok(download("nfs://192.0.2.1://./%6cink"));
	nfs_peer.link = "/link";
	assert_fails(download("nfs://192.0.2.1/link"), -ELOOP, "\"link\" is in a loop");
}

static int change_word(struct wire_reply *reply)
{
	struct nfs_answer *answer = &reply->answer;

	if (!fault_is_due(answer->last_operation))
		return 0;
	if (fault.value)
		answer->words[fault.word] ^= cpu_to_be32(fault.value);
	else
		answer->count = fault.word, answer->data_len = 0;
	return 0;
}

NET_TEST(a_reply_that_is_cut_or_does_not_fit_its_call_is_refused)
{
	/* The call's id, the session, the sequence, the slot, an operation, and the length. */
	static const uint32_t changes[][2] = { { 0, 1 << 30 }, { 11, 1 }, { 15, 1 },
					       { 16, 1 },      { 20, 1 }, { 25, 1 << 20 } };

	assert_ok(settings_set("download-retries", "0"));
	for (size_t i = 0; i < ARRAY_SIZE(changes) + 26; i++) {
		fault.word = i < 26 ? i : changes[i - 26][0];
		fault.value = i < 26 ? 0 : changes[i - 26][1];
		tamper_with(READ, change_word, 8, 1);
		assert_fails(download(URL), *state ? -EAGAIN : -EPROTO, "malformed reply");
		assert_int_equal(image.len, AREA_BYTES);
	}
	assert_ok(settings_set("download-retries", ""));
}

NET_TEST(a_refusal_of_the_call_itself_is_final)
{
	fault.word = 2;
	fault.value = 1;
	tamper_with(EXCHANGE_ID, change_word, 0, 1);
	assert_fails(download(URL), -EACCES, "refused the node's credentials");
	fault.word = 5;
	fault.value = 2;
	tamper_with(EXCHANGE_ID, change_word, 0, 1);
	assert_fails(download(URL), -EOPNOTSUPP, "does not offer NFS 4.1");
}

static int leave_unwritten(struct wire_reply *reply)
{
	if (!reply->header_count || !fault_is_due(reply->answer.last_operation))
		return 0;
	reply->header[fault.word] ^= cpu_to_be32(fault.value);
	reply->unwritten_from = fault.status;
	reply->unwritten_to = fault.rc;
	return 0;
}

NET_TEST(data_that_was_claimed_but_not_written_is_not_taken)
{
	/* A wrong key, length and address in the echo; then none of it, no middle, and no end. */
	static const uint32_t cases[][4] = {
		{ 7, 1 },
		{ 8, 4 * KIB },
		{ 8, MIB },
		{ 10, 8 },
		{ 0, 0, 0, PIECE_BYTES },
		{ 0, 0, 3 * KIB, 5 * KIB },
		{ 0, 0, PIECE_BYTES - 8, PIECE_BYTES },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		fault = (typeof(fault)){ .word = cases[i][0], .value = cases[i][1] };
		fault.status = cases[i][2];
		fault.rc = cases[i][3];
		host_console_capture();
		tamper_with(READ, leave_unwritten, 7, 1);
		assert_ok(download(URL));
		assert_contains(host_console_text(), "did not write the data that it claims");
		assert_int_equal(wire.tcp_connections, 0);
		assert_true(fault.value || !wire.abandoned);
		wire.abandoned = 0;
	}
	tamper_with(READ, leave_unwritten, 0, -1);
	assert_ok(download(URL));
	assert_contains(host_console_text(), "RDMA keeps failing. Using NFS over TCP.");
}

NET_TEST(tcp_is_announced_once_and_a_silent_server_is_waited_for_once)
{
	uint64_t start = host_clock_peek();

	assert_ok(download(URL) ?: download(URL));
	assert_string_equal(host_console_text(),
			    "192.0.2.1 offers no RDMA on port 20049. Using NFS over TCP.\n");
	assert_in_range(ms_since(start), 0, 100);

	wire.rdma_rc = -ETIMEDOUT;
	assert_ok(download(URL) ?: download(URL));
	assert_in_range(ms_since(start), 5000, 5200);
	assert_int_equal(wire.rdma_tries, 3);
}

NET_TEST(the_port_and_the_user_can_be_chosen)
{
	static const struct {
		const char *url;
		uint16_t rdma_port, tcp_port;
	} cases[] = { { URL, 20049, 2049 },
		      { "nfs://192.0.2.1:2049/file", 20049, 2049 },
		      { "nfs://192.0.2.1:20049/file", 20049, 2049 },
		      { "NFS://192.0.2.1:3000/file", 3000, 3000 } };

	assert_ok(settings_set("uid", "1000") ?: settings_set("gid", "50"));
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		assert_ok(download(cases[i].url));
		assert_int_equal(wire.rdma_port, cases[i].rdma_port);
		assert_int_equal(wire.tcp_port, cases[i].tcp_port);
	}
	assert_int_equal(nfs_peer.uid, 1000);
	assert_int_equal(nfs_peer.gid, 50);
	assert_ok(settings_set("uid", "") ?: settings_set("gid", ""));
}

static int press_ctrl_c(UNUSED struct wire_reply *reply)
{
	if (fault_is_due(0))
		task_cancel(NULL);
	return 0;
}

NET_TEST(ctrl_c_or_lack_of_memory_at_any_moment_leaves_nothing)
{
	unsigned int moment;

	image.most_room = 128 * KIB;
	for (moment = 0; moment < 42; moment++) {
		tamper_with(0, press_ctrl_c, moment, 1);
		assert_int_equal(download("nfs://192.0.2.1/link"), -ECANCELED);
		assert_true(task_uncancel());
		if (*state && moment > 1)
			assert_false(nfs_peer.has_client);
	}
	wire.tamper = NULL;
	for (moment = 0;; moment++) {
		host_fail_allocation(moment);

		int rc = download("nfs://192.0.2.1/link");

		if (!rc && moment > 4)
			break;
		assert_true(!rc || rc == -ENOMEM);
	}
}

int main(void)
{
#define RDMA(name)                                               \
	{                                                        \
#name " by RDMA", name, set_up, tear_down, &wire \
	}
#define TCP(name)                                              \
	{                                                      \
#name " by TCP", name, set_up, tear_down, NULL \
	}
#define BOTH(name) RDMA(name), TCP(name)
	const struct CMUnitTest tests[] = {
		BOTH(any_size_arrives_in_any_order_and_the_server_keeps_nothing),
		BOTH(a_sink_with_little_room_is_fed_through_a_ring),
		BOTH(the_limits_of_the_server_are_kept),
		BOTH(a_resume_may_start_beyond_4_gib),
		BOTH(a_busy_server_is_asked_again_in_the_same_session),
		RDMA(a_grace_period_of_90_s_is_outlasted_but_not_one_without_end),
		BOTH(a_lost_session_or_connection_costs_a_resume),
		BOTH(a_file_that_changes_costs_a_fresh_start),
		BOTH(each_refusal_has_its_sentence),
		BOTH(a_reply_that_is_cut_or_does_not_fit_its_call_is_refused),
		BOTH(a_refusal_of_the_call_itself_is_final),
		RDMA(data_that_was_claimed_but_not_written_is_not_taken),
		TCP(tcp_is_announced_once_and_a_silent_server_is_waited_for_once),
		TCP(the_port_and_the_user_can_be_chosen),
		BOTH(ctrl_c_or_lack_of_memory_at_any_moment_leaves_nothing),
	};

	host_ram_create(RAM_BYTES);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
