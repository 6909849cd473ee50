/* Our side of the Simple Network Protocol, on drivers with habits that OVMF's and iPXE's lack. */
#include <ipxe/memory.h>

#include "platform/efi/snp/nic.h"
#include "platform/host/host.h"
#include "unit.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

#define SECOND 1000000UL
#define PLAIN_FILTERS (EFI_SNP_UNICAST | EFI_SNP_BROADCAST)

static struct driver {
	struct efi_snp_mode mode;
	bool has_cable, looks_only_at_start, keeps_frames, returns_other_address, cannot_start;
	uint32_t refused_filters;
	unsigned int room, initializations, frames_waiting;
	efi_status_t next_refusal;

	uint8_t *held[64]; /* read only when they are given back, as by DMA */
	unsigned int held_count, sent_count;
	uint8_t sent[100]; /* each frame's number */
} driver;

static struct ethernet_port port;
static struct snp_link *frames;

static efi_status_t step(enum efi_snp_state from, enum efi_snp_state to)
{
	assert_int_equal(driver.mode.state, from);
	driver.mode.state = to;
	return EFI_SUCCESS;
}

static EFIAPI efi_status_t start(struct efi_snp *self)
{
	return step(EFI_SNP_STOPPED, EFI_SNP_STARTED);
}

static EFIAPI efi_status_t stop(struct efi_snp *self)
{
	return step(EFI_SNP_STARTED, EFI_SNP_STOPPED);
}

static EFIAPI efi_status_t initialize(struct efi_snp *self, size_t extra_rx, size_t extra_tx)
{
	if (driver.cannot_start)
		return EFI_DEVICE_ERROR;
	driver.initializations++;
	driver.mode.media_present = driver.has_cable;
	return step(EFI_SNP_STARTED, EFI_SNP_INITIALIZED);
}

static EFIAPI efi_status_t shut_down(struct efi_snp *self)
{
	driver.held_count = driver.mode.filters = 0;
	return step(EFI_SNP_INITIALIZED, EFI_SNP_STARTED);
}

static EFIAPI efi_status_t receive_filters(struct efi_snp *self, uint32_t enable, uint32_t disable,
					   efi_bool_t reset, size_t count,
					   const struct efi_mac *groups)
{
	assert_int_equal((enable | disable) & ~driver.mode.filters_possible, 0);
	assert_true(reset ? disable & EFI_SNP_MULTICAST : count && groups);
	if (enable & driver.refused_filters)
		return EFI_UNSUPPORTED;
	driver.mode.filters = (driver.mode.filters | enable) & ~disable;
	return EFI_SUCCESS;
}

/* The newest first, as a driver that keeps them on a stack does. */
static EFIAPI efi_status_t get_status(struct efi_snp *self, uint32_t *interrupts, void **buffer)
{
	assert_int_equal(driver.mode.state, EFI_SNP_INITIALIZED);
	if (!driver.looks_only_at_start)
		driver.mode.media_present = driver.has_cable;
	*buffer = NULL;
	if (driver.held_count && !driver.keeps_frames) {
		uint8_t *frame = driver.held[--driver.held_count];

		driver.sent[driver.sent_count++] = *frame;
		*buffer = driver.returns_other_address ? (void *)&driver : frame;
	}
	return EFI_SUCCESS;
}

static EFIAPI efi_status_t transmit(struct efi_snp *self, size_t header_size, size_t size,
				    void *frame, const struct efi_mac *from,
				    const struct efi_mac *to, const uint16_t *ethertype)
{
	efi_status_t refusal = driver.next_refusal;

	driver.next_refusal = EFI_SUCCESS;
	assert_true(driver.mode.queues_transmits || !driver.held_count);
	if (refusal || driver.held_count == driver.room)
		return refusal ?: EFI_NOT_READY;
	driver.held[driver.held_count++] = frame;
	return EFI_SUCCESS;
}

static EFIAPI efi_status_t receive(struct efi_snp *self, size_t *header_size, size_t *size,
				   void *frame, struct efi_mac *from, struct efi_mac *to,
				   uint16_t *ethertype)
{
	if (!driver.frames_waiting)
		return EFI_NOT_READY;
	driver.frames_waiting--;
	memset(frame, 0xff, *size);
	*size = ETHERNET_FRAME_LEAST;
	return EFI_SUCCESS;
}

static struct efi_snp snp = {
	.start = start,
	.stop = stop,
	.initialize = initialize,
	.shutdown = shut_down,
	.receive_filters = receive_filters,
	.get_status = get_status,
	.transmit = transmit,
	.receive = receive,
	.mode = &driver.mode,
};

static int open_port(struct ethernet_port *self)
{
	return efi_failed(snp_link_open(&snp, self, &frames)) ? -EIO : 0;
}

static void close_port(struct ethernet_port *self)
{
	snp_link_close(frames);
}

static bool poll_port(struct ethernet_port *self)
{
	return snp_link_poll(frames);
}

static int set_up(void **state)
{
	static const struct ethernet_ops ops = { .open = open_port,
						 .close = close_port,
						 .poll = poll_port };

	host_clock_fake(NULL);
	driver = (struct driver){
		.mode = { .mtu = ETHERNET_MTU,
			  .filters_possible = EFI_SNP_MULTICAST | PLAIN_FILTERS |
					      EFI_SNP_ALL_MULTICAST | EFI_SNP_PROMISCUOUS,
			  .queues_transmits = true,
			  .media_detectable = true },
		.has_cable = true,
		.room = ARRAY_SIZE(driver.held),
	};
	port = (struct ethernet_port){ .ops = &ops, .mac = { 2 }, .largest_mtu = ETHERNET_MTU };
	return ethernet_register(&port);
}

static int tear_down(void **state)
{
	ethernet_unregister(&port);
	return mem_bytes_in_use() != 0;
}

static void run_for(unsigned int seconds)
{
	for (unsigned int i = 0; i <= 50 * seconds; i++) {
		pollers_run();
		host_clock_advance(SECOND / 50);
	}
}

static void open_it(void)
{
	assert_int_equal(netdev_open(port.netdev), 0);
	pollers_run();
}

static bool send_number(uint8_t number)
{
	uint8_t *buffer = snp_link_send_buffer(frames);

	if (buffer) {
		memset(buffer, number, ETHERNET_HEADER_BYTES + ETHERNET_TAG_BYTES + ETHERNET_MTU);
		snp_link_send(frames, ETHERNET_FRAME_LEAST);
	}
	return buffer;
}

static void assert_burst_leaves_whole(void)
{
	open_it();
	for (unsigned int i = 0; i < ARRAY_SIZE(driver.sent); i++) {
		if (i % 40 == 30)
			run_for(1);
		while (!send_number(i))
			pollers_run();
	}
	run_for(1);
	assert_int_equal(driver.sent_count, ARRAY_SIZE(driver.sent));
	for (unsigned int i = 0; i < ARRAY_SIZE(driver.sent); i++)
		assert_non_null(memchr(driver.sent, i, sizeof(driver.sent)));
	assert_int_equal(driver.initializations, 1);
}

static void buffers_may_come_back_in_any_order(void **state)
{
	assert_burst_leaves_whole();
}

static void a_frame_waits_while_the_driver_is_not_ready(void **state)
{
	driver.room = 3;
	assert_burst_leaves_whole();
}

static void a_driver_may_take_one_frame_and_return_another_address(void **state)
{
	driver.mode.queues_transmits = false;
	driver.returns_other_address = true;
	assert_burst_leaves_whole();
}

static void a_driver_with_a_queue_may_return_other_addresses_too(void **state)
{
	driver.returns_other_address = true;
	assert_burst_leaves_whole();
}

static void a_refused_frame_is_counted_and_holds_up_no_other(void **state)
{
	open_it();
	for (unsigned int i = 0; i < 4; i++) {
		driver.next_refusal = i % 2 ? EFI_SUCCESS : EFI_DEVICE_ERROR;
		assert_true(send_number(i));
	}
	run_for(5);
	assert_int_equal(port.netdev->counters.drops[DROP_TX_ERROR], 2);
	assert_int_equal(driver.sent_count, 2);
	assert_int_equal(driver.initializations, 1);
}

static void a_driver_that_keeps_our_frames_is_started_anew(void **state)
{
	open_it();
	driver.keeps_frames = true;
	while (send_number(0))
		;
	run_for(4);
	assert_int_equal(driver.initializations, 2);
	assert_int_equal(driver.mode.filters, PLAIN_FILTERS | EFI_SNP_ALL_MULTICAST);
	assert_true(send_number(1));

	driver.cannot_start = true;
	run_for(4);
	assert_false(port.netdev->link_up);
	assert_contains(error_text(port.netdev->ops->explain_link(port.netdev)),
			"its UEFI driver cannot start it again");
}

static void the_link_follows_the_cable_and_a_pulled_one_restarts_nothing(void **state)
{
	open_it();
	assert_true(port.netdev->link_up);
	driver.frames_waiting = 1;
	driver.keeps_frames = true;
	send_number(0);
	driver.has_cable = false;
	run_for(30);
	assert_false(port.netdev->link_up);
	driver.has_cable = true;
	driver.keeps_frames = false;
	run_for(5);
	assert_true(port.netdev->link_up);
	assert_int_equal(driver.initializations, 1);
}

static void open_before_the_link_has_trained(void)
{
	driver.looks_only_at_start = true;
	driver.has_cable = false;
	open_it();
	driver.has_cable = true;
	run_for(8);
	assert_false(port.netdev->link_up);
}

static void a_driver_that_looks_for_the_cable_once_is_asked_again(void **state)
{
	open_before_the_link_has_trained();
	run_for(3);
	assert_true(port.netdev->link_up);
}

static void a_frame_proves_a_link_that_the_driver_never_reported(void **state)
{
	open_before_the_link_has_trained();
	driver.frames_waiting = 1;
	run_for(1);
	assert_true(port.netdev->link_up);
	run_for(20);
	assert_int_equal(driver.initializations, 1);
}

static void a_driver_that_cannot_tell_has_a_link(void **state)
{
	driver.mode.media_detectable = driver.has_cable = false;
	open_it();
	assert_true(port.netdev->link_up);
}

static void refused_filters_give_way_to_others(void **state)
{
	driver.refused_filters = EFI_SNP_ALL_MULTICAST;
	open_it();
	assert_int_equal(driver.mode.filters, PLAIN_FILTERS | EFI_SNP_PROMISCUOUS);
	netdev_close(port.netdev);
	driver.refused_filters |= EFI_SNP_PROMISCUOUS;
	open_it();
	assert_int_equal(driver.mode.filters, PLAIN_FILTERS);
	netdev_close(port.netdev);
	driver.refused_filters |= EFI_SNP_BROADCAST;
	open_it();
	assert_int_equal(driver.mode.filters, EFI_SNP_UNICAST);
}

static void the_interface_is_left_as_it_was_found_and_holds_no_buffer(void **state)
{
	for (enum efi_snp_state found = EFI_SNP_STOPPED; found <= EFI_SNP_INITIALIZED; found++) {
		for (int keeps_frames = 0; keeps_frames <= 1; keeps_frames++) {
			uint32_t filters = found == EFI_SNP_INITIALIZED ? EFI_SNP_UNICAST : 0;

			driver.mode.state = found;
			driver.mode.filters = filters;
			driver.keeps_frames = keeps_frames;
			open_it();
			send_number(0);
			netdev_close(port.netdev);
			assert_int_equal(driver.mode.state, found);
			assert_int_equal(driver.mode.filters, filters);
			assert_int_equal(driver.held_count, 0);
		}
	}
}

static void a_failed_start_is_undone(void **state)
{
	driver.cannot_start = true;
	assert_int_equal(netdev_open(port.netdev), -EIO);
	assert_int_equal(driver.mode.state, EFI_SNP_STOPPED);
}

static void the_mtu_fits_whether_or_not_the_driver_counts_the_header(void **state)
{
	static const uint32_t cases[][2] = {
		{ 0, 1500 }, { 1500, 1500 }, { 1514, 1500 }, { 9014, 8996 }, { UINT32_MAX, 9216 }
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		driver.mode.mtu = cases[i][0];
		assert_int_equal(snp_largest_mtu(&snp), cases[i][1]);
	}
}

#define SNP_TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		SNP_TEST(buffers_may_come_back_in_any_order),
		SNP_TEST(a_frame_waits_while_the_driver_is_not_ready),
		SNP_TEST(a_driver_may_take_one_frame_and_return_another_address),
		SNP_TEST(a_driver_with_a_queue_may_return_other_addresses_too),
		SNP_TEST(a_refused_frame_is_counted_and_holds_up_no_other),
		SNP_TEST(a_driver_that_keeps_our_frames_is_started_anew),
		SNP_TEST(the_link_follows_the_cable_and_a_pulled_one_restarts_nothing),
		SNP_TEST(a_driver_that_looks_for_the_cable_once_is_asked_again),
		SNP_TEST(a_frame_proves_a_link_that_the_driver_never_reported),
		SNP_TEST(a_driver_that_cannot_tell_has_a_link),
		SNP_TEST(refused_filters_give_way_to_others),
		SNP_TEST(the_interface_is_left_as_it_was_found_and_holds_no_buffer),
		SNP_TEST(a_failed_start_is_undone),
		SNP_TEST(the_mtu_fits_whether_or_not_the_driver_counts_the_header),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
