/* IP multicast groups on IPoIB. */
#include <ipxe/memory.h>
#include <ipxe/multicast.h>

#include "ib/far_end.h"

#define MGID "\xff\x12\x40\x1b\xff\xff\0\0\0\0\0\0\x0f\xc0\x07\x01"
#define MEMBER_RECORD 56

static const struct multicast_link *groups;
static struct multicast_member member;
static struct event answered;

static void join(void)
{
	far_link_up();
	member = (struct multicast_member){ far.device, IPV4(239, 192, 7, 1), &answered, 0 };
	groups = *__start_table_multicast_links;
	assert_int_equal(groups->join(&member), 0);
	assert_int_equal(member.status, -EINPROGRESS);
}

/* Sends them all before the node polls. */
static unsigned int arrivals_of(unsigned int count)
{
	static const uint8_t bytes[100] = { 0x88, 0xb5 };
	struct lab_packet packet = far_datagram(bytes, sizeof(bytes));

	packet.dlid = GROUP_LID;
	packet.dest_qpn = LAB_QPN_MULTICAST;
	packet.has_grh = true;
	memcpy(packet.grh.dgid, MGID, 16);
	far.delivered = 0;
	while (count--)
		far_send(&packet);
	rig_run_ms(50);
	return far.delivered;
}

static void packets_come_from_the_join_to_the_leave(void **state)
{
	(void)state;
	join();
	rig_run_ms(20);
	assert_int_equal(member.status, 0);
	assert_memory_equal(far_sent(FAR_JOIN, -1)->payload + MEMBER_RECORD, MGID, 16);
	assert_int_equal(arrivals_of(3), 3);
	groups->leave();
	assert_int_equal(arrivals_of(3), 0);
	assert_memory_equal(far_sent(FAR_LEAVE, -1)->payload + MEMBER_RECORD, MGID, 16);
}

static void a_deeper_ring_holds_a_burst_and_is_given_back(void **state)
{
	(void)state;
	join();

	size_t before = mem_bytes_in_use();

	rig_run_ms(20);
	assert_in_range(arrivals_of(1000), 1, 512);
	groups->deepen(1000);
	assert_int_equal(arrivals_of(1000), 1000);
	groups->leave();
	assert_int_equal(mem_bytes_in_use(), before);
}

static void membership_outlasts_a_lost_link_and_a_manager_that_refuses_at_first(void **state)
{
	(void)state;
	join();
	groups->deepen(1000);
	rig_run_ms(20);
	far_plug(false);
	far_plug(true);
	far_activate();
	rig_run_ms(20);
	assert_int_equal(arrivals_of(1000), 1000);

	far.status = 0x0600;
	far_set_lids(true);
	rig_run_ms(1000);
	far.status = 0;
	rig_run_ms(5000);
	assert_memory_equal(far_sent(FAR_JOIN, -1)->payload + MEMBER_RECORD, MGID, 16);
	assert_int_equal(member.status, 0);
	assert_int_equal(arrivals_of(3), 3);
	groups->leave();
}

static void a_refusal_is_told_and_the_join_is_tried_again(void **state)
{
	(void)state;
	join();
	groups->leave();
	rig_run_ms(20);
	far.status = 0x0600;
	assert_int_equal(groups->join(&member), 0);
	rig_run_ms(20);
	assert_int_equal(member.status, -ECONNREFUSED);
	assert_int_equal(arrivals_of(3), 0);
	far.status = 0;
	rig_run_ms(1000);
	assert_int_equal(member.status, 0);
	assert_int_equal(arrivals_of(3), 3);
	groups->leave();
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		FAR_TEST(packets_come_from_the_join_to_the_leave),
		FAR_TEST(a_deeper_ring_holds_a_burst_and_is_given_back),
		FAR_TEST(membership_outlasts_a_lost_link_and_a_manager_that_refuses_at_first),
		FAR_TEST(a_refusal_is_told_and_the_join_is_tried_again),
	};

	return far_run_on_each_card(tests, ARRAY_SIZE(tests));
}
