/* Connected transports between two cards: segmentation, retries, RDMA and their errors. */
#include "model/jig.h"

enum {
	MESSAGE = 5000, /* five packets */
	WRITE = 0x08,
	WRITE_IMMEDIATE = 0x09,
	READ = 0x10,
	COMPARE_SWAP = 0x11,
	FETCH_ADD = 0x12,
};

struct pair {
	struct jig *near, *far;
	struct jig_qp ours, theirs;
	uint8_t *data, *blank; /* a pattern in near's memory, and zeros in far's */
};

/* The far card is of the next kind, so that each format meets another. */
static struct pair connect_with(enum lab_hca_kind kind, enum jig_transport transport,
				struct jig_patch far_patch)
{
	struct pair pair = { .near = jig_active(kind, "") };
	uint64_t seed = kind;

	pair.far = jig_add_peer(pair.near, (kind + 1) % JIG_KINDS);
	pair.far->patch = far_patch;
	pair.ours = jig_ready_qp(pair.near, transport);
	pair.theirs = jig_ready_qp(pair.far, transport);
	pair.data = jig_alloc(pair.near, MESSAGE, true);
	pair.blank = jig_alloc(pair.far, MESSAGE, true);
	for (size_t i = 0; i < MESSAGE; i++)
		pair.data[i] = (uint8_t)test_random(&seed, 256);
	return pair;
}

static struct pair connect(enum lab_hca_kind kind)
{
	return connect_with(kind, JIG_RC, (struct jig_patch){ 0 });
}

static void send_message(struct pair *pair)
{
	jig_send(&pair->ours, (struct jig_send){ .data = pair->data, .len = MESSAGE });
}

static void assert_completes(struct jig_qp *qp, uint8_t syndrome)
{
	struct jig_completion seen = jig_poll(qp);

	assert_true(seen.present);
	assert_int_equal(seen.syndrome, syndrome);
	assert_false(jig_poll(qp).present);
	assert_no_rule_broken(qp->jig);
}

static void a_message_is_cut_to_the_mtu_and_acknowledged_once(void **state)
{
	static const uint8_t opcodes[] = { 0x00, 0x01, 0x01, 0x01, 0x02 };

	(void)state;
	for (enum lab_hca_kind kind = 0; kind < JIG_KINDS; kind++) {
		struct pair pair = connect(kind);
		uint8_t *buffer = jig_post_receive(&pair.theirs, MESSAGE);

		send_message(&pair);
		assert_int_equal(pair.near->packets, sizeof(opcodes));
		assert_memory_equal(pair.near->opcodes, opcodes, sizeof(opcodes));
		assert_int_equal(pair.far->packets, 1);
		assert_int_equal(pair.far->last.psn, 1);
		assert_int_equal(pair.far->last.msn, 1);
		assert_completes(&pair.ours, 0);
		assert_int_equal(jig_poll(&pair.theirs).len, MESSAGE);
		assert_memory_equal(buffer, pair.data, MESSAGE);
		assert_int_equal(lab_hca_run(pair.near->hca, pair.near->now), LAB_NEVER);
	}
}

static void any_lost_packet_is_made_good_exactly_once(void **state)
{
	for (unsigned int lost = 1; lost <= 6; lost++) {
		struct pair pair = connect(lost % JIG_KINDS);
		uint8_t *buffer = jig_post_receive(&pair.theirs, MESSAGE);

		jig_post_receive(&pair.theirs, MESSAGE);
		pair.near->lose = lost % 6;
		pair.far->lose = lost == 6; /* the ACK */
		send_message(&pair);
		jig_run(pair.near, 10 * JIG_MS);
		assert_true(pair.near->packets > 5);
		assert_completes(&pair.ours, 0);
		assert_completes(&pair.theirs, 0);
		assert_memory_equal(buffer, pair.data, MESSAGE);
		jig_teardown(state);
	}
}

static void a_silent_peer_uses_up_the_retries(void **state)
{
	struct pair pair = connect(LAB_HCA_ARBEL);

	(void)state;
	pair.near->peer = NULL;
	send_message(&pair);
	jig_run(pair.near, 3 * JIG_MS);
	assert_false(jig_poll(&pair.ours).present);
	jig_run(pair.near, 10 * JIG_MS);
	assert_int_equal(pair.near->packets, 3 * 5);
	assert_completes(&pair.ours, 0x15);
	jig_mail(pair.near, QUERY_QP, 0, pair.ours.qpn);
	assert_int_equal(pair.near->out[8] >> 4, 6);
}

static void a_receiver_that_is_not_ready_is_waited_for_but_not_for_ever(void **state)
{
	(void)state;
	for (enum lab_hca_kind kind = 0; kind < JIG_KINDS; kind++) {
		struct pair pair = connect(kind);

		send_message(&pair);
		assert_int_equal(pair.far->last.syndrome, 0x20 | 12);
		jig_post_receive(&pair.theirs, MESSAGE);
		jig_run(pair.near, JIG_MS / 2);
		assert_false(jig_poll(&pair.ours).present);
		jig_run(pair.near, JIG_MS / 10);
		assert_completes(&pair.ours, 0);

		pair.far->packets = 0;
		send_message(&pair);
		jig_run(pair.near, 10 * JIG_MS);
		assert_int_equal(pair.far->packets, 1 + 3);
		assert_completes(&pair.ours, 0x16);
	}
}

static void a_message_that_does_not_fit_fails_at_both_ends(void **state)
{
	struct pair pair = connect(LAB_HCA_HERMON);

	(void)state;
	jig_post_receive(&pair.theirs, MESSAGE - 1);
	send_message(&pair);
	assert_completes(&pair.theirs, 0x01);
	assert_completes(&pair.ours, 0x12);
}

static void rdma_writes_and_reads_back_despite_loss(void **state)
{
	(void)state;
	for (enum lab_hca_kind kind = 0; kind < JIG_KINDS; kind++) {
		struct pair pair = connect(kind);
		uint8_t *copy = jig_alloc(pair.near, MESSAGE, true);
		struct jig_completion seen;

		jig_post_receive(&pair.theirs, 1);
		jig_send(&pair.ours, (struct jig_send){ .opcode = WRITE_IMMEDIATE,
							.data = pair.data,
							.len = MESSAGE,
							.remote = pair.blank,
							.immediate = 77 });
		assert_completes(&pair.ours, 0);
		seen = jig_poll(&pair.theirs);
		assert_int_equal(seen.immediate, 77);
		assert_int_equal(seen.len, MESSAGE);

		pair.far->lose = 1 + kind;
		jig_send(&pair.ours, (struct jig_send){ .opcode = READ,
							.data = copy,
							.len = MESSAGE,
							.remote = pair.blank });
		jig_run(pair.near, 10 * JIG_MS);
		assert_completes(&pair.ours, 0);
		assert_memory_equal(copy, pair.data, MESSAGE);
	}
}

static void remote_access_needs_the_right_in_both_qp_and_key(void **state)
{
	static const uint8_t zeros[MESSAGE];

	(void)state;
	for (int wrong_key = 0; wrong_key < 2; wrong_key++) {
		struct pair pair =
			connect_with(LAB_HCA_ARBEL, JIG_RC,
				     (struct jig_patch){ RST2INIT, 0x98, 14, 14, wrong_key });

		pair.far->key ^= wrong_key;
		jig_send(&pair.ours, (struct jig_send){ .opcode = WRITE,
							.data = pair.data,
							.len = MESSAGE,
							.remote = pair.blank });
		assert_completes(&pair.ours, wrong_key ? 0x13 : 0x12);
		assert_memory_equal(pair.blank, zeros, MESSAGE);
		assert_int_equal(jig_event(pair.far)[1], wrong_key ? 0x11 : 0x10);
		assert_no_rule_broken(pair.far);
	}
}

static void an_atomic_operation_happens_once_though_its_answer_is_lost(void **state)
{
	struct pair pair = connect(LAB_HCA_HERMON);
	uint64_t *counter = (uint64_t *)pair.blank, *before = (uint64_t *)pair.data;
	struct jig_send atomic = { .opcode = FETCH_ADD,
				   .data = pair.data,
				   .len = 8,
				   .remote = pair.blank,
				   .swap_add = 5,
				   .compare = 45 };

	(void)state;
	*counter = 40;
	pair.far->lose = 1;
	jig_send(&pair.ours, atomic);
	jig_run(pair.near, 10 * JIG_MS);
	assert_completes(&pair.ours, 0);
	assert_int_equal(*before, 40);
	assert_int_equal(*counter, 45);
	atomic.opcode = COMPARE_SWAP;
	jig_send(&pair.ours, atomic);
	assert_int_equal(*counter, 5);
	atomic.swap_add = 6;
	jig_send(&pair.ours, atomic);
	assert_int_equal(*counter, 5);
}

static void uc_loses_a_damaged_message_and_delivers_the_next(void **state)
{
	struct pair pair = connect_with(LAB_HCA_TAVOR, JIG_UC, (struct jig_patch){ 0 });
	uint8_t *buffer = jig_post_receive(&pair.theirs, MESSAGE);

	(void)state;
	pair.near->lose = 3;
	send_message(&pair);
	assert_completes(&pair.ours, 0);
	assert_false(jig_poll(&pair.theirs).present);
	send_message(&pair);
	assert_completes(&pair.theirs, 0);
	assert_memory_equal(buffer, pair.data, MESSAGE);
	assert_int_equal(pair.far->packets, 0);
}

static void a_drained_queue_holds_new_sends(void **state)
{
	struct pair pair = connect(LAB_HCA_HERMON);

	(void)state;
	jig_post_receive(&pair.theirs, MESSAGE);
	assert_int_equal(jig_command(pair.near, RTS2SQD, 0, 1u << 31 | pair.ours.qpn, 0, 0), 0);
	assert_int_equal(jig_event(pair.near)[1], 0x03);
	send_message(&pair);
	assert_int_equal(pair.near->packets, 0);
	jig_mail(pair.near, SQD2RTS, 0, pair.ours.qpn);
	assert_completes(&pair.ours, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		JIG_TEST(a_message_is_cut_to_the_mtu_and_acknowledged_once),
		JIG_TEST(any_lost_packet_is_made_good_exactly_once),
		JIG_TEST(a_silent_peer_uses_up_the_retries),
		JIG_TEST(a_receiver_that_is_not_ready_is_waited_for_but_not_for_ever),
		JIG_TEST(a_message_that_does_not_fit_fails_at_both_ends),
		JIG_TEST(rdma_writes_and_reads_back_despite_loss),
		JIG_TEST(remote_access_needs_the_right_in_both_qp_and_key),
		JIG_TEST(an_atomic_operation_happens_once_though_its_answer_is_lost),
		JIG_TEST(uc_loses_a_damaged_message_and_delivers_the_next),
		JIG_TEST(a_drained_queue_holds_new_sends),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
