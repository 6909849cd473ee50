/* The card's multicast table. A card loops a multicast back to its other members on the port. */
#include <ipxe/endian.h>
#include "drivers/support.h"

#define CHAIN 4

static struct rig_card *card;
static struct endpoint *sender, *members[2];

static void open_all(void **state)
{
	card = active_card(chip(state), "");
	sender = endpoint_open(rig_port(card, 1), IB_QP_UD, 2, 2088);
	for (size_t i = 0; i < ARRAY_SIZE(members); i++) {
		members[i] = endpoint_open(rig_port(card, 1), IB_QP_UD, 256, 2088);
		endpoint_post_receives(members[i], 256);
		ib_ring(members[i]->qp);
	}
}

static void close_all(void)
{
	endpoint_close(sender);
	endpoint_close(members[0]);
	endpoint_close(members[1]);
}

static struct ib_gid group_number(uint32_t number)
{
	struct ib_gid mgid = { { 0xff, 0x12, 0x60, 0x1b, 0xff, 0xff } };

	store_be32(mgid.bytes + 12, number);
	return mgid;
}

/* Bit n: members[n] got it. */
static unsigned int who_hears(const struct ib_gid *mgid)
{
	struct ib_address address = { .dlid = TEST_MLID, .has_grh = true, .dgid = *mgid };
	unsigned int heard = 0;

	endpoint_post_to(sender, &address, IB_QPN_MULTICAST, 1, 64);
	ib_ring(sender->qp);
	endpoint_await(sender, sender->sent + 1, 0);
	rig_run_ms(1);
	for (size_t i = 0; i < ARRAY_SIZE(members); i++) {
		unsigned int before = members[i]->received;

		endpoint_poll(members[i]);
		assert_in_range(members[i]->received - before, 0, 1);
		heard |= (members[i]->received - before) << i;
	}
	return heard;
}

static void members_come_and_go(void **state)
{
	struct ib_gid mgid = group_number(1), other = group_number(2);

	open_all(state);
	assert_int_equal(who_hears(&mgid), 0);
	assert_int_equal(ib_attach_multicast(members[0]->qp, &mgid, TEST_MLID), 0);
	assert_int_equal(ib_attach_multicast(members[0]->qp, &mgid, TEST_MLID), 0);
	assert_int_equal(who_hears(&mgid), 1);
	assert_int_equal(ib_attach_multicast(members[1]->qp, &mgid, TEST_MLID), 0);
	ib_detach_multicast(members[1]->qp, &other);
	assert_int_equal(who_hears(&mgid), 3);
	assert_int_equal(who_hears(&other), 0);
	ib_detach_multicast(members[0]->qp, &mgid);
	assert_int_equal(who_hears(&mgid), 2);
	ib_detach_multicast(members[1]->qp, &mgid);
	assert_int_equal(who_hears(&mgid), 0);
	close_all();
}

/* The hash function is the card's secret, so ask it. */
static void find_colliding_groups(struct ib_gid groups[CHAIN])
{
	uint16_t wanted = 0;

	for (uint32_t number = 0, found = 0; found < CHAIN; number++) {
		assert_true(number < 20000);
		groups[found] = group_number(number);
		assert_int_equal(ib_attach_multicast(sender->qp, &groups[found], TEST_MLID), 0);

		uint16_t hash = rig_last_command(card, OP_MGID_HASH)->out_param;

		ib_detach_multicast(sender->qp, &groups[found]);
		if (!found)
			wanted = hash;
		found += hash == wanted;
	}
}

static void colliding_groups_stay_apart(void **state)
{
	/* Each step joins or leaves one. Heads, middles and tails all come and go. */
	static const uint8_t steps[] = { 0, 1, 2, 3, 1, 0, 1, 0, 3, 2, 3, 1, 0, 2, 3, 2 };
	struct ib_gid groups[CHAIN];
	bool joined[CHAIN] = { 0 };

	open_all(state);
	find_colliding_groups(groups);
	for (size_t i = 0; i < ARRAY_SIZE(steps); i++) {
		unsigned int which = steps[i];

		if (joined[which])
			ib_detach_multicast(members[which % 2]->qp, &groups[which]);
		else
			assert_int_equal(ib_attach_multicast(members[which % 2]->qp, &groups[which],
							     TEST_MLID),
					 0);
		joined[which] = !joined[which];
		for (unsigned int group = 0; group < CHAIN; group++)
			assert_int_equal(who_hears(&groups[group]), joined[group] << group % 2);
	}
	close_all();
}

static void a_full_table_refuses_and_a_destroyed_member_leaves(void **state)
{
	struct ib_gid mgid;
	unsigned int count = 0;
	int rc;

	open_all(state);
	do {
		mgid = group_number(count);
		rc = ib_attach_multicast(members[0]->qp, &mgid, TEST_MLID);
	} while (!rc && ++count < 100);
	assert_int_equal(rc, -ENOSPC);
	assert_contains(error_text(rc), "no room for another multicast group");
	assert_in_range(count, 10, rig_device(card)->limits.multicast_groups);

	endpoint_close(members[0]);
	members[0] = endpoint_open(rig_port(card, 1), IB_QP_UD, 2, 2088);
	assert_int_equal(ib_attach_multicast(members[1]->qp, &mgid, TEST_MLID), 0);
	assert_int_equal(who_hears(&mgid), 2);
	close_all();
}

static void a_group_takes_no_more_members_than_the_card_allows(void **state)
{
	struct ib_port *port = rig_port(active_card(chip(state), "log_max_qps_per_mcg=0"), 1);
	struct endpoint *first = endpoint_open(port, IB_QP_UD, 2, 2088);
	struct endpoint *second = endpoint_open(port, IB_QP_UD, 2, 2088);
	struct ib_gid mgid = group_number(1);

	assert_int_equal(ib_attach_multicast(first->qp, &mgid, TEST_MLID), 0);
	assert_int_equal(ib_attach_multicast(second->qp, &mgid, TEST_MLID), -ENOSPC);
	assert_contains(error_text(-ENOSPC), "no room for another member");
	endpoint_close(first);
	assert_int_equal(ib_attach_multicast(second->qp, &mgid, TEST_MLID), 0);
	endpoint_close(second);
}

static void a_refused_attach_changes_nothing(void **state)
{
	struct ib_gid mgid = group_number(1);

	open_all(state);
	for (unsigned int n = 0; n < 2; n++) {
		lab_hca_fail_command(card->model, n, 0x01);
		assert_int_equal(ib_attach_multicast(members[0]->qp, &mgid, TEST_MLID), -EIO);
	}
	assert_int_equal(ib_attach_multicast(members[1]->qp, &mgid, TEST_MLID), 0);
	assert_int_equal(who_hears(&mgid), 2);
	close_all();
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		ON_EACH_CHIP(members_come_and_go),
		ON_MLX5(members_come_and_go),
		ON_EACH_FAMILY(colliding_groups_stay_apart),
		ON_EACH_FAMILY(a_full_table_refuses_and_a_destroyed_member_leaves),
		ON_EACH_FAMILY(a_group_takes_no_more_members_than_the_card_allows),
		ON_EACH_FAMILY(a_refused_attach_changes_nothing),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
