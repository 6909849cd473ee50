/* Whatever the hypervisor answers, the driver says so in bounded time and gives everything back. */
#include <limits.h>
#include <ipxe/ipoib.h>
#include <ipxe/memory.h>
#include "drivers/ehca/tap.h"

static void assert_nothing_left(struct rig_card *card, size_t heap)
{
	assert_int_equal(tap.held, 0);
	assert_true(lab_hca_check_handover(card->model));
	assert_int_equal(dma_bytes_in_use(), 0);
	assert_int_equal(mem_bytes_in_use(), heap);
	assert_true(list_is_empty(&ib_devices));
}

static struct netdev *joined(struct rig_card *card)
{
	struct netdev *device = ipoib_netdev(rig_port(card, 1));

	assert_int_equal(netdev_open(device), 0);
	RIG_UNTIL(device->link_up, 60000);
	return device;
}

static void a_failure_at_each_call_of_the_start(void **state)
{
	struct rig_card *card = tapped_card("");
	size_t heap = mem_bytes_in_use();
	unsigned int lost_ports = 0;

	(void)state;
	rig_start(card);

	unsigned int calls = tap.calls;

	device_remove(card->dev);
	assert_true(calls > 20);
	for (unsigned int n = 0; n < calls; n++) {
		tap_refuse(0, n, 1, H_HARDWARE);

		int rc = device_start(card->dev);

		if (rc) {
			assert_fails(rc, -EIO, "hardware fault (status -1)");
			assert_contains(error_text(rc), "lhca0 (eHCA");
			assert_contains(error_text(rc), card->adapter.node.location);
		} else {
			const char *first = rig_port(card, 1)->unusable;
			const char *second = rig_port(card, 2)->unusable;

			assert_true(!first != !second);
			assert_contains(first ?: second ?: "", "hardware fault (status -1)");
			device_remove(card->dev);
			lost_ports++;
		}
		assert_nothing_left(card, heap);
	}
	assert_in_range(lost_ports, 10, calls - 5);
}

/* From a port that waits for the subnet manager, through QP1, to the broadcast group. */
static void a_failure_at_each_call_up_to_the_join_only_delays(void **state)
{
	struct rig_card *card = tapped_card("ports=1");
	size_t heap = mem_bytes_in_use();
	unsigned int n = 0;

	(void)state;
	do {
		rig_start(card);
		tap_refuse(0, n++, 1, H_HARDWARE);

		struct netdev *device = ipoib_netdev(rig_port(card, 1));
		int rc = netdev_open(device);

		if (rc)
			assert_fails(rc, -EIO, "hardware fault");
		joined(card);
		tap.call = H_QUERY_HCA; /* which spares the removal */
		device_remove(card->dev);
		assert_nothing_left(card, heap);
	} while (!tap.to_refuse);
	assert_true(n > 20);
}

static void a_failure_at_each_call_of_the_removal(void **state)
{
	struct rig_card *card = tapped_card("ports=1");
	size_t heap = mem_bytes_in_use();
	unsigned int n = 0;

	(void)state;
	do {
		rig_start(card);
		joined(card);
		tap_refuse(0, n++, 1, H_HARDWARE);
		device_remove(card->dev);
		assert_nothing_left(card, heap);
	} while (!tap.to_refuse);
	assert_true(n > 10);
}

static void a_failure_at_each_allocation(void **state)
{
	struct rig_card *card = tapped_card("");
	size_t heap = mem_bytes_in_use();
	long n = 0;
	int rc;

	(void)state;
	while (host_fail_allocation(n++), (rc = device_start(card->dev))) {
		assert_fails(rc, -ENOMEM, "memory");
		assert_nothing_left(card, heap);
	}
	assert_true(n > 10);
}

static void a_halt_gives_all_back_and_frees_nothing(void **state)
{
	struct rig_card *card = active_tapped_card("");

	(void)state;
	joined(card);

	size_t heap = mem_bytes_in_use(), dma = dma_bytes_in_use();

	card->dev->ops->halt(card->dev);
	assert_int_equal(tap.held, 0);
	assert_true(lab_hca_check_handover(card->model));
	assert_int_equal(mem_bytes_in_use(), heap);
	assert_int_equal(dma_bytes_in_use(), dma);

	unsigned int calls = tap.calls;

	rig_run_ms(6000);
	device_remove(card->dev);
	assert_int_equal(tap.calls, calls);
}

static void each_busy_answer_is_waited_out(void **state)
{
	static const struct {
		int64_t status;
		uint64_t us;
	} hints[] = { { 1, 0 },		{ 9900, 1000 },	   { 9901, 10000 },
		      { 9902, 100000 }, { 9903, 1000000 }, { 9904, 10000000 } };
	struct rig_card *card = tapped_card("");

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(hints); i++) {
		uint64_t began = host_clock_peek();

		tap_refuse(H_ALLOC_RESOURCE, 0, 2, hints[i].status);
		rig_start(card);
		assert_in_range(host_clock_peek() - began, 2 * hints[i].us,
				3 * hints[i].us + 100000);
		device_remove(card->dev);
	}
	assert_contains(host_console_text(),
			"lhca0: waiting for the card to finish H_ALLOC_RESOURCE");
}

static void a_hypervisor_that_stays_busy_is_given_up(void **state)
{
	struct rig_card *card = tapped_card("");
	size_t heap = mem_bytes_in_use();

	(void)state;
	for (int64_t status = 9903; status <= 9905; status++) {
		uint64_t began = host_clock_peek();

		tap_refuse(H_REGISTER_RPAGES, 1, UINT_MAX, status);
		assert_fails(device_start(card->dev), -ETIMEDOUT,
			     "H_REGISTER_RPAGES: busy for too long");
		assert_true(host_clock_peek() - began < 31000000);
		assert_nothing_left(card, heap);
	}
}

static void press_ctrl_c(struct timer *timer)
{
	(void)timer;
	task_cancel(NULL);
}

static void ctrl_c_ends_a_busy_first_start(void **state)
{
	static const enum ehca_call calls[] = { H_QUERY_HCA, H_ALLOC_RESOURCE, H_REGISTER_RPAGES };
	static struct timer timer = { .expired = press_ctrl_c };
	struct rig_card *card = tapped_card("");
	size_t heap = mem_bytes_in_use();

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(calls); i++) {
		uint64_t began = host_clock_peek();

		tap_refuse(calls[i], i, UINT_MAX, 9904);
		timer_start_ms(&timer, 100);

		int rc = device_start(card->dev);

		assert_true(task_uncancel());
		assert_int_equal(rc, -ECANCELED);
		assert_true(host_clock_peek() - began < 1000000);
		assert_nothing_left(card, heap);
	}
	tap.to_refuse = 0;
	rig_start(card);
	joined(card);
}

static void pages_that_firmware_keeps_are_not_used_again(void **state)
{
	struct rig_card *card = active_tapped_card("");
	size_t free_ram = host_ram_free_bytes();

	(void)state;
	tap_refuse(0, 0, UINT_MAX, 9901);

	uint64_t began = host_clock_peek();

	device_remove(card->dev);
	assert_true(host_clock_peek() - began < 35000000);
	assert_contains(host_console_text(), "lhca0: the hypervisor did not take back our queues");
	assert_int_equal(host_ram_free_bytes(), free_ram);

	tap_refuse(H_FREE_RESOURCE, 0, UINT_MAX, H_HARDWARE);
	assert_fails(device_start(card->dev), -EIO, "still holds our earlier queues");
	tap.to_refuse = 0;
	rig_start(card);
	joined(card);
}

static void assert_restarts(struct rig_card *card, const char *message)
{
	RIG_UNTIL(rig_device(card)->restarts == 1, 40000);
	assert_contains(host_console_text(), message);
	joined(card);
}

static void a_malfunction_starts_the_adapter_afresh(void **state)
{
	struct rig_card *card = active_tapped_card("");

	(void)state;
	joined(card);
	tap_post_event(&ehca_of(rig_device(card))->notifications, 0x32ULL << 56);
	assert_restarts(card, "card reported a fatal error");
}

static void an_adapter_that_stays_dead_is_named_and_given_back(void **state)
{
	struct rig_card *card = active_tapped_card("");

	(void)state;
	joined(card);
	lab_hca_fatal_error(card->model);
	RIG_UNTIL(rig_device(card)->restarts, 1000);
	assert_contains(host_console_text(), "hardware fault (status -1). If the adapter does not "
					     "come back, restart the partition.");
	assert_int_equal(tap.held, 0);
}

static void a_call_that_is_given_up_starts_the_adapter_afresh(void **state)
{
	struct rig_card *card = active_tapped_card("");

	(void)state;
	tap_refuse(H_QUERY_PORT, 0, 1, 9905);
	assert_restarts(card, "card stopped answering hypervisor calls");
}

static bool refuse_store(struct host_adapter *adapter, uint64_t address, uint64_t value)
{
	(void)adapter, (void)address, (void)value;
	return false;
}

static void a_refused_doorbell_is_named(void **state)
{
	struct rig_card *card = tapped_card("");

	(void)state;
	card->adapter.store = refuse_store;
	rig_start(card);
	RIG_UNTIL(rig_device(card)->restarts, 20000);
	assert_contains(host_console_text(), "doorbells that the hypervisor does not let us ring");
}

static void each_obstacle_to_a_start_is_named(void **state)
{
	struct rig_card *card = tapped_card("");

	(void)state;
	tap_refuse(H_DEFINE_AQP1, 0, 2, -39);
	assert_fails(device_start(card->dev), -EIO, "left the port open; restart the partition");
	tap_refuse(H_QUERY_HCA, 0, 1, -10);
	assert_fails(device_start(card->dev), -EIO, "this partition may not use the adapter");
	tap_refuse(H_ALLOC_RESOURCE, 2, 1, -44);
	assert_fails(device_start(card->dev), -ENOSPC, "of memory: the hypervisor refused");
	tap_refuse(H_REGISTER_RPAGES, 0, 1, 0);
	assert_fails(device_start(card->dev), -EIO, "it expects no more pages");
	container_of(card->dev, struct ehca, parent)->node.handle = 0;
	assert_fails(device_start(card->dev), -ENODEV, "has no ibm,hca-handle");
}

static unsigned int spoilt_register;
static uint64_t spoilt_value;

static void spoil_qp(const uint64_t *asked, uint64_t *registers)
{
	if (asked[0] == H_ALLOC_RESOURCE && (asked[2] & 0xff) == 1)
		R(spoilt_register) = spoilt_value;
}

static void sizes_that_cannot_be_right_are_refused(void **state)
{
	static const uint64_t answers[][2] = {
		{ 6, 0x0000000100000001 }, /* one request */
		{ 7, 0x0000000000000000 }, /* no segments */
		{ 7, 0x0005000500000000 }, /* entries that straddle pages */
		{ 8, 0x0000000000000000 }, /* no pages */
		{ 8, 0xffffffffffffffff },
	};
	struct rig_card *card = tapped_card("");
	size_t heap = mem_bytes_in_use();

	(void)state;
	tap.after = spoil_qp;
	for (size_t i = 0; i < ARRAY_SIZE(answers); i++) {
		spoilt_register = answers[i][0];
		spoilt_value = answers[i][1];
		assert_fails(device_start(card->dev), -EIO, " pages");
		assert_nothing_left(card, heap);
	}
}

/* No completion tells of such an error. */
static void an_error_event_flushes_the_queue_pair_that_it_names(void **state)
{
	struct rig_card *card = active_tapped_card("");
	struct endpoint *ends[3];

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(ends); i++) {
		ends[i] = endpoint_open(rig_port(card, 1), IB_QP_UD, 16, 256);
		endpoint_post_receives(ends[i], 16);
		ib_ring(ends[i]->qp);
	}

	const struct ehca_queue *events = &ehca_of(rig_device(card))->events;
	const struct ehca_qp *qp = ends[0]->qp->driver_data;
	const struct ehca_queue *cq = ends[1]->qp->cq->driver_data;

	tap_post_event(events, 0x05ULL << 56 | qp->resource->token);
	endpoint_await(ends[0], 0, 16);
	tap_post_event(events, 0x08ULL << 56 | cq->resource->token);
	endpoint_await(ends[1], 0, 16);
	for (size_t i = 0; i < ARRAY_SIZE(ends); i++) {
		endpoint_poll(ends[i]);
		assert_int_equal(ends[i]->received, i < 2 ? 16 : 0);
		assert_int_equal(ends[i]->qp->attr.state, i < 2 ? IB_QP_ERROR : IB_QP_RTS);
		endpoint_close(ends[i]);
	}
}

static unsigned int forced_frees;

static void count_forced_frees(const uint64_t *asked, uint64_t *registers)
{
	forced_frees += asked[0] == H_FREE_RESOURCE && asked[3] == 1 && R(3) == H_SUCCESS;
}

static void a_completion_queue_in_error_is_freed_by_force(void **state)
{
	struct rig_card *card = active_tapped_card("");
	int held = tap.held;
	struct endpoint *end = endpoint_open(rig_port(card, 1), IB_QP_UD, 1, 256);

	(void)state;
	tap.after = count_forced_frees;
	tap_refuse(H_FREE_RESOURCE, 1, 1, -45);
	endpoint_close(end);
	assert_int_equal(forced_frees, 1);
	assert_int_equal(tap.held, held);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		RIG_TEST(a_failure_at_each_call_of_the_start),
		RIG_TEST(a_failure_at_each_call_up_to_the_join_only_delays),
		RIG_TEST(a_failure_at_each_call_of_the_removal),
		RIG_TEST(a_failure_at_each_allocation),
		RIG_TEST(a_halt_gives_all_back_and_frees_nothing),
		RIG_TEST(each_busy_answer_is_waited_out),
		RIG_TEST(a_hypervisor_that_stays_busy_is_given_up),
		RIG_TEST(ctrl_c_ends_a_busy_first_start),
		RIG_TEST(pages_that_firmware_keeps_are_not_used_again),
		RIG_TEST(a_malfunction_starts_the_adapter_afresh),
		RIG_TEST(an_adapter_that_stays_dead_is_named_and_given_back),
		RIG_TEST(a_call_that_is_given_up_starts_the_adapter_afresh),
		RIG_TEST(a_refused_doorbell_is_named),
		RIG_TEST(each_obstacle_to_a_start_is_named),
		RIG_TEST(sizes_that_cannot_be_right_are_refused),
		RIG_TEST(an_error_event_flushes_the_queue_pair_that_it_names),
		RIG_TEST(a_completion_queue_in_error_is_freed_by_force),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
