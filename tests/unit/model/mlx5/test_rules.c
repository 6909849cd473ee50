/* Each rule of the cards with a command queue, broken in each way that a driver is likely to. */
#include "model/mlx5/pilot.h"

#include <stdio.h>

/* A way to break a rule: a patch on a whole life, or a deed at some stage. */
struct misdeed {
	const char *rule, *said, *settings;
	enum pilot_stage stage;
	void (*deed)(struct pilot *pilot);
	struct pilot_patch patch;
};

static void ring_and_expect(struct pilot *pilot, unsigned int status)
{
	pilot_ring(pilot, 0);
	assert_int_equal(pilot_collect(pilot, 0), status);
}

static uint8_t *datagram(struct pilot *pilot)
{
	return pilot_datagram(pilot, &pilot->qp, 100);
}

static void send(struct pilot *pilot, const uint8_t *wqe)
{
	pilot_ring_send(pilot, &pilot->qp, wqe);
}

static void send_with(struct pilot *pilot, size_t offset, uint32_t value)
{
	uint8_t *wqe = datagram(pilot);

	lab_put32(wqe + offset, value);
	send(pilot, wqe);
}

static void give_the_queue_at_once(struct pilot *pilot)
{
	pilot_give_queue(pilot);
}

static void skip_the_second_wait(struct pilot *pilot)
{
	pilot_wait_ready(pilot);
	pilot_give_queue(pilot);
	pilot_pass(pilot, PILOT_MS);
	pilot_command(pilot, ENABLE_HCA, 0, 0);
}

static void give_the_low_dword_first(struct pilot *pilot)
{
	pilot_wait_ready(pilot);
	pilot_write(pilot, 0x14, LAB_PAGE);
}

static void keep_the_sizes_in_the_address(struct pilot *pilot)
{
	pilot_wait_ready(pilot);
	pilot_write(pilot, 0x10, 3);
	pilot_write(pilot, 0x14, pilot_read(pilot, 0x14));
}

static void write_during_a_reset(struct pilot *pilot)
{
	lab_hca_config_write(pilot->hca, 0x68, 2, 0x8000);
	pilot_enable_pci(pilot);
}

static void tear_down_a_strangers_function(struct pilot *pilot)
{
	pilot_command(pilot, TEARDOWN_HCA, 0, 0);
}

static void forget_bus_mastering(struct pilot *pilot)
{
	lab_hca_config_write(pilot->hca, 0x04, 2, 2);
	pilot_command(pilot, ENABLE_HCA, 0, 0);
}

static void cut_the_bar_to_32_bits(struct pilot *pilot)
{
	lab_hca_bar_read(pilot->hca, (uint32_t)PILOT_BAR, 4);
}

static void pack_the_mailboxes(struct pilot *pilot)
{
	uint8_t *slot = pilot_post(pilot, 0, NOP, 0, 0);

	lab_put64(slot + 0x08, lab_get64(slot + 0x08) + 0x240);
	ring_and_expect(pilot, PILOT_UNDELIVERED | 5);
}

static void leave_the_output_chain_unnumbered(struct pilot *pilot)
{
	pilot_post(pilot, 0, NOP, 0, 0);
	pilot_mailbox(pilot, 0, true, 1)[0x23b] = 0;
	ring_and_expect(pilot, PILOT_UNDELIVERED | 3);
}

static void leave_an_old_token(struct pilot *pilot)
{
	pilot_post(pilot, 0, NOP, 0, 0);
	pilot_mailbox(pilot, 0, false, 2)[0x23d]--;
	ring_and_expect(pilot, PILOT_UNDELIVERED | 2);
}

static void shorten_the_input(struct pilot *pilot)
{
	lab_put32(pilot_post(pilot, 0, INIT_HCA, 0, 0) + 0x04, 0x10);
	ring_and_expect(pilot, 0);
}

static void shorten_the_output(struct pilot *pilot)
{
	lab_put32(pilot_post(pilot, 0, QUERY_HCA_CAP, 0, 0) + 0x38, 0x110);
	ring_and_expect(pilot, 0);
}

static void give_no_mailbox(struct pilot *pilot)
{
	uint8_t *slot = pilot_post(pilot, 0, NOP, 0, 0);

	lab_put64(slot + 0x08, 0);
	ring_and_expect(pilot, 0);
}

static void set_a_reserved_bit(struct pilot *pilot)
{
	uint8_t *slot = pilot_post(pilot, 0, NOP, 0, 0);

	slot[1] = 1;
	ring_and_expect(pilot, PILOT_UNDELIVERED | 9);
}

static void forget_the_type(struct pilot *pilot)
{
	uint8_t *slot = pilot_post(pilot, 0, NOP, 0, 0);

	slot[0] = 0;
	ring_and_expect(pilot, PILOT_UNDELIVERED | 0x10);
}

static void leave_no_room_for_the_status(struct pilot *pilot)
{
	uint8_t *slot = pilot_post(pilot, 0, NOP, 0, 0);

	lab_put32(slot + 0x38, 4);
	ring_and_expect(pilot, PILOT_UNDELIVERED | 8);
}

static void reuse_a_slot_after_a_timeout(struct pilot *pilot)
{
	lab_hca_hang_command(pilot->hca, 0);
	pilot_command(pilot, NOP, 0, 0);
	pilot_command(pilot, NOP, 0, 0);
}

static void free_a_mailbox_before_the_reset(struct pilot *pilot)
{
	lab_hca_hang_command(pilot->hca, 0);
	pilot_command(pilot, NOP, 0, 0);
	memset(pilot_mailbox(pilot, 0, true, 0), 0xee, 0x240);
	pilot_reset(pilot);
}

static void ring_twice(struct pilot *pilot)
{
	pilot_post(pilot, 0, NOP, 0, 0);
	pilot_ring(pilot, 0);
	pilot_ring(pilot, 0);
}

static void ask_for_pages(struct pilot *pilot)
{
	pilot_command(pilot, QUERY_PAGES, 1, 0);
}

static void enable(struct pilot *pilot)
{
	pilot_command(pilot, ENABLE_HCA, 0, 0);
}

static void query_capabilities(struct pilot *pilot)
{
	pilot_command(pilot, QUERY_HCA_CAP, 1, 0);
}

static void set_capabilities(struct pilot *pilot)
{
	pilot_command(pilot, SET_HCA_CAP, 0, 0);
}

static void init(struct pilot *pilot)
{
	pilot_command(pilot, INIT_HCA, 0, 0);
}

static void allocate_a_pd(struct pilot *pilot)
{
	pilot_command(pilot, ALLOC_PD, 0, 0);
}

static void disable(struct pilot *pilot)
{
	pilot_command(pilot, DISABLE_HCA, 0, 0);
}

static void make_an_old_srq(struct pilot *pilot)
{
	pilot_command(pilot, CREATE_SRQ, 0, 0);
}

static void write_to_a_lent_page(struct pilot *pilot)
{
	pilot->first_page[LAB_PAGE - 1] = 0;
	pilot_reach(pilot, FINISHED);
}

static void lend_a_page_again(struct pilot *pilot)
{
	pilot->ram_used -= LAB_PAGE;
	pilot_reach(pilot, SUPPLIED);
}

static void lend_page_zero(struct pilot *pilot)
{
	pilot_pages_wanted(pilot, 1);
	lab_put32(pilot->in + 0x0c, 1);
	pilot_command(pilot, MANAGE_PAGES, 1, 0);
}

static void drop_the_sign_of_a_count(struct pilot *pilot)
{
	pilot_give_pages(pilot, (uint32_t)-pilot_pages_wanted(pilot, 3));
}

static void ignore_a_page_event(struct pilot *pilot)
{
	pilot_make_qp(pilot, PILOT_UD);
	pilot_pass(pilot, 31000 * PILOT_MS);
}

static void make_key(struct pilot *pilot, uint32_t mode, uint64_t start)
{
	lab_put32(pilot->in + 0x10, 0xc00 | mode << 8);
	lab_put32(pilot->in + 0x14, 0xffffff00);
	lab_put32(pilot->in + 0x1c, pilot->pd);
	lab_put64(pilot->in + 0x20, start);
	lab_put64(pilot->in + 0x28, 2);
	lab_put32(pilot->in + 0x48, 12);
	lab_put32(pilot->in + 0x60, 1);
	pilot_command(pilot, CREATE_MKEY, 0, 0);
}

static void leave_a_key_no_room_for_pages(struct pilot *pilot)
{
	make_key(pilot, 1, 0);
}

static void wrap_a_key(struct pilot *pilot)
{
	make_key(pilot, 0, UINT64_MAX);
}

static void hand_over(struct pilot *pilot)
{
	lab_hca_check_handover(pilot->hca);
}

static void hand_over_after_a_timeout(struct pilot *pilot)
{
	lab_hca_hang_command(pilot->hca, 0);
	pilot_command(pilot, ENABLE_HCA, 0, 0);
	lab_hca_check_handover(pilot->hca);
}

static void destroy_a_cq_in_use(struct pilot *pilot)
{
	pilot_command(pilot, DESTROY_CQ, 0, pilot->cqn);
}

static void destroy_an_attached_qp(struct pilot *pilot)
{
	pilot->in[0x10] = 0xff;
	pilot_command(pilot, ATTACH_TO_MCG, 0, pilot->qp.number);
	pilot_command(pilot, DESTROY_QP, 0, pilot->qp.number);
}

static void skip_a_state(struct pilot *pilot)
{
	pilot_command(pilot, INIT2RTR, 0, pilot_make_qp(pilot, PILOT_UD).number);
}

static void start_qp1_twice(struct pilot *pilot)
{
	for (int i = 0; i < 2; i++) {
		struct pilot_qp qp = pilot_make_qp(pilot, PILOT_QP1);

		pilot_start_qp(pilot, &qp, 0);
	}
}

static void leave_a_count_in_a_record(struct pilot *pilot)
{
	pilot_describe_qp(pilot, PILOT_UD).record[7] = 1;
	pilot_make(pilot, CREATE_QP);
}

static void never_read_events(struct pilot *pilot)
{
	for (int i = 0; i < PILOT_RING; i++)
		lab_link_enable(&pilot->cable, i % 2);
}

static void report_unwritten_events(struct pilot *pilot)
{
	pilot_write(pilot, pilot->uar * LAB_PAGE + 0x40, pilot->eqn << 24 | 9);
}

static void never_read_completions(struct pilot *pilot)
{
	for (int i = 0; i <= PILOT_RING; i++)
		send(pilot, datagram(pilot));
}

static void ring_before_the_record(struct pilot *pilot)
{
	uint8_t *wqe = datagram(pilot);

	pilot->qp.sent = 0;
	send(pilot, wqe);
}

static void count_wqes_for_blocks(struct pilot *pilot)
{
	uint8_t *wqe = datagram(pilot);

	pilot->qp.sent = 1;
	send(pilot, wqe);
}

static void swap_the_receive_count(struct pilot *pilot)
{
	pilot->qp.record[2] = 1;
	send(pilot, datagram(pilot));
}

static void ring_with_the_first_of_two(struct pilot *pilot)
{
	uint8_t *first = datagram(pilot);

	datagram(pilot);
	send(pilot, first);
}

static void ring_in_reset(struct pilot *pilot)
{
	pilot->qp = pilot_make_qp(pilot, PILOT_UD);
	send(pilot, datagram(pilot));
}

static void ring_in_another_uar(struct pilot *pilot)
{
	pilot->uar = pilot_make(pilot, ALLOC_UAR);
	send(pilot, datagram(pilot));
}

static void guess_the_uar(struct pilot *pilot)
{
	pilot->uar = 4;
	send(pilot, datagram(pilot));
}

static void ring_the_second_dword_first(struct pilot *pilot)
{
	pilot_write(pilot, pilot->uar * LAB_PAGE + 0x804, pilot->qp.number << 8);
}

static void ring_half_a_doorbell(struct pilot *pilot)
{
	pilot_write(pilot, pilot->uar * LAB_PAGE + 0x800, 0x0a);
	pilot_write(pilot, pilot->uar * LAB_PAGE + 0x900, 0x0a);
}

static void count_a_send_with_no_barrier(struct pilot *pilot)
{
	lab_hca_write_barrier(pilot->hca);
	send(pilot, datagram(pilot));
}

static void count_a_receive_with_no_barrier(struct pilot *pilot)
{
	lab_hca_write_barrier(pilot->hca);
	pilot_receive(pilot, &pilot->qp, 140);
	lab_hca_write_barrier(pilot->hca);
}

static void misnumber_a_wqe(struct pilot *pilot)
{
	send_with(pilot, 0x00, 0x0100 | 0x0a);
}

static void read_on_ud(struct pilot *pilot)
{
	send_with(pilot, 0x00, 0x10);
}

static void forget_bit_31(struct pilot *pilot)
{
	send_with(pilot, 0x18, pilot->qp.number);
}

static void send_no_bytes(struct pilot *pilot)
{
	send_with(pilot, 0x40, 0);
}

static void exceed_the_mtu(struct pilot *pilot)
{
	send_with(pilot, 0x40, 2049);
}

static void drop_the_low_byte_of_a_key(struct pilot *pilot)
{
	send_with(pilot, 0x44, pilot->key & ~0xffu);
}

static void end_a_list_with_zeros(struct pilot *pilot)
{
	memset(pilot_receive(pilot, &pilot->qp, 140) + 16, 0, 16);
	send(pilot, datagram(pilot));
}

static void leave_no_room_for_the_grh(struct pilot *pilot)
{
	pilot_receive(pilot, &pilot->qp, 139);
	send(pilot, datagram(pilot));
}

static void connect(struct pilot *pilot)
{
	struct pilot_qp qp = pilot_make_qp(pilot, PILOT_RC);

	pilot_start_qp(pilot, &qp, qp.number);
}

static void connect_at_400(struct pilot *pilot)
{
	pilot->patch = (struct pilot_patch){ INIT2RTR, 0x38, 11, 8, 6 };
	connect(pilot);
}

static void reset_the_chip(struct pilot *pilot)
{
	pilot_write(pilot, 0x14, 7 << 8);
}

static void keep_the_semaphore(struct pilot *pilot)
{
	lab_hca_config_write(pilot->hca, 0xcc, 4, lab_hca_config_read(pilot->hca, 0xc8, 4));
	lab_hca_check_handover(pilot->hca);
}

static void use_the_gateway_unasked(struct pilot *pilot)
{
	lab_hca_config_write(pilot->hca, 0xd0, 4, 0x1fc);
}

static void send_a_frame(struct pilot *pilot)
{
	pilot_start_ethernet(pilot);
	pilot_send_frame(pilot, 2);
}

static const struct misdeed misdeeds[] = {
	{ "initializing", "queue was given before", .stage = POWERED,
	  .deed = give_the_queue_at_once },
	{ "initializing", "has not read 0 since", .stage = POWERED, .deed = skip_the_second_wait },
	{ "register-width", "high dword first", .stage = POWERED,
	  .deed = give_the_low_dword_first },
	{ "register-width", "only its first dword", .stage = ACTIVE, .deed = ring_half_a_doorbell },
	{ "mailbox", "where zeros belong", .stage = POWERED,
	  .deed = keep_the_sizes_in_the_address },
	{ "mailbox", "not aligned to 1024", .stage = ENABLED, .deed = pack_the_mailboxes },
	{ "mailbox", "has block number 0", .stage = ENABLED,
	  .deed = leave_the_output_chain_unnumbered },
	{ "mailbox", "token", .stage = ENABLED, .deed = leave_an_old_token },
	{ "reset-wait", "during a reset", .stage = QUEUED, .deed = write_during_a_reset },
	{ "reset-first", "left running", "left_running=1", .stage = QUEUED,
	  .deed = tear_down_a_strangers_function },
	{ "bus-enable", "bus mastering is off", .stage = QUEUED, .deed = forget_bus_mastering },
	{ "register-address", "not in BAR0", .stage = POWERED, .deed = cut_the_bar_to_32_bits },
	{ "register-address", "No doorbell starts", .stage = ACTIVE,
	  .deed = ring_the_second_dword_first },
	{ "command-length", "16 bytes of input", .stage = SUPPLIED, .deed = shorten_the_input },
	{ "command-length", "272 of output", .stage = BOOTED, .deed = shorten_the_output },
	{ "mailbox-length", "but 0 mailboxes", .stage = ENABLED, .deed = give_no_mailbox },
	{ "slot-format", "reserved bits", .stage = ENABLED, .deed = set_a_reserved_bit },
	{ "slot-format", "type other than 7", .stage = ENABLED, .deed = forget_the_type },
	{ "slot-format", "output length", .stage = ENABLED, .deed = leave_no_room_for_the_status },
	{ "slot-owner", "changed while", .stage = ENABLED, .deed = reuse_a_slot_after_a_timeout },
	{ "slot-owner", "changed while", .stage = ENABLED,
	  .deed = free_a_mailbox_before_the_reset },
	{ "slot-owner", "still had its NOP", .stage = ENABLED, .deed = ring_twice },
	{ "command-order", "before ENABLE_HCA", .stage = QUEUED, .deed = ask_for_pages },
	{ "command-order", "a second time", .stage = ENABLED, .deed = enable },
	{ "command-order", "its boot pages", .stage = ENABLED, .deed = query_capabilities },
	{ "command-order", "after the init pages", .stage = SUPPLIED, .deed = set_capabilities },
	{ "command-order", "its init pages", .stage = BOOTED, .deed = init },
	{ "command-order", "before INIT_HCA", .stage = SUPPLIED, .deed = allocate_a_pd },
	{ "command-order", "before TEARDOWN_HCA", .stage = OPENED, .deed = disable },
	{ "command-order", "taken back", .stage = TORN_DOWN, .deed = disable },
	{ "command-order", "interface step", .stage = OPENED, .deed = make_an_old_srq },
	{ "firmware-memory", "changed while firmware had it", .stage = OPENED,
	  .deed = write_to_a_lent_page },
	{ "lent-pages", "lent twice", .stage = BOOTED, .deed = lend_a_page_again },
	{ "lent-pages", "at 0,", .stage = ENABLED, .deed = lend_page_zero },
	{ "lent-pages", "not aligned", .patch = { MANAGE_PAGES, 0x14, 11, 0, 0x800 } },
	{ "page-count", "had asked for 0", "spare_pages=3", .stage = OPENED,
	  .deed = drop_the_sign_of_a_count },
	{ "page-request", "has waited 30 s", "stall_pages=2", .stage = FURNISHED,
	  .deed = ignore_a_page_event },
	{ "page-request", "no EQ takes", .settings = "stall_pages=2",
	  .patch = { CREATE_EQ, 0x5c, 11, 11, 0 } },
	{ "handover", "holds 26 pages", .stage = TORN_DOWN, .deed = hand_over },
	{ "handover", "holds 0 pages", .stage = ENABLED, .deed = hand_over },
	{ "handover", "still under way", .stage = QUEUED, .deed = hand_over_after_a_timeout },
	{ "object-state", "still named by 2", .stage = ACTIVE, .deed = destroy_a_cq_in_use },
	{ "object-state", "still named by 1", .stage = ACTIVE, .deed = destroy_an_attached_qp },
	{ "object-state", "in state 0", .stage = FURNISHED, .deed = skip_a_state },
	{ "object-state", "already has its QP1", .stage = FURNISHED, .deed = start_qp1_twice },
	{ "object-state", "names PD 0x1,", .patch = { CREATE_MKEY, 0x1c, 23, 0, 1 } },
	{ "object-state", "names EQ 0,", .patch = { CREATE_CQ, 0x24, 31, 0, 0 } },
	{ "object-state", "names QP 0x1,", .patch = { RST2INIT, 0x08, 23, 0, 1 } },
	{ "stale-record", "does not start at zero", .stage = FURNISHED,
	  .deed = leave_a_count_in_a_record },
	{ "eq-overflow", "overflowed", .stage = ACTIVE, .deed = never_read_events },
	{ "eq-overflow", "consumer index 0x9", .stage = ACTIVE, .deed = report_unwritten_events },
	{ "cq-overrun", "overran", .stage = ACTIVE, .deed = never_read_completions },
	{ "doorbell-record", "before its record", .stage = ACTIVE, .deed = ring_before_the_record },
	{ "doorbell-record", "within a WQE", .stage = ACTIVE, .deed = count_wqes_for_blocks },
	{ "doorbell-record", "in a queue of 8", .stage = ACTIVE, .deed = swap_the_receive_count },
	{ "send-doorbell", "last WQE starts with", .stage = ACTIVE,
	  .deed = ring_with_the_first_of_two },
	{ "send-doorbell", "cannot send yet", .stage = FURNISHED, .deed = ring_in_reset },
	{ "uar-page", "but was rung in", .stage = ACTIVE, .deed = ring_in_another_uar },
	{ "uar-page", "not allocated", .stage = ACTIVE, .deed = guess_the_uar },
	{ "write-order", "no barrier", .stage = ACTIVE, .deed = count_a_send_with_no_barrier },
	{ "write-order", "no barrier", .stage = ACTIVE, .deed = count_a_receive_with_no_barrier },
	{ "wqe-format", "another counter", .stage = ACTIVE, .deed = misnumber_a_wqe },
	{ "wqe-format", "opcode that its QP lacks", .stage = ACTIVE, .deed = read_on_ud },
	{ "wqe-format", "without bit 31", .stage = ACTIVE, .deed = forget_bit_31 },
	{ "wqe-format", "2 GiB", .stage = ACTIVE, .deed = send_no_bytes },
	{ "wqe-format", "more bytes than", .stage = ACTIVE, .deed = exceed_the_mtu },
	{ "wqe-format", "ends a list", .stage = ACTIVE, .deed = end_a_list_with_zeros },
	{ "memory-key", "does not exist", .stage = ACTIVE, .deed = drop_the_low_byte_of_a_key },
	{ "memory-key", "lacks the right", .patch = { CREATE_MKEY, 0x10, 13, 11, 0 } },
	{ "command-parameter", "without local write", .patch = { CREATE_MKEY, 0x10, 11, 11, 0 } },
	{ "command-parameter", "octword", .stage = FURNISHED,
	  .deed = leave_a_key_no_room_for_pages },
	{ "command-parameter", "past the last", .stage = FURNISHED, .deed = wrap_a_key },
	{ "command-parameter", "pg_access", .patch = { CREATE_MKEY, 0x0c, 31, 31, 1 } },
	{ "memory-key", "does not cover", .patch = { CREATE_MKEY, 0x1c, 31, 31, 0 } },
	{ "ud-receive-size", "first 40 bytes", .stage = ACTIVE, .deed = leave_no_room_for_the_grh },
	{ "grh-required", "path with no GRH", "grh_required=1", .stage = FURNISHED,
	  .deed = connect },
	{ "grh-required", "has no GRH", .settings = "grh_required=1" },
	{ "static-rate", "rate code 6", .stage = FURNISHED, .deed = connect_at_400 },
	{ "port-protocol", "InfiniBand function", "port1=ib", .stage = FURNISHED,
	  .deed = send_a_frame },
	{ "inline-header", "2 bytes inline", "port1=eth inline_mode=0", .stage = FURNISHED,
	  .deed = send_a_frame },
	{ "inline-header", "2 bytes inline", "port1=eth inline_mode=1", .stage = FURNISHED,
	  .deed = send_a_frame },
	{ "send-doorbell", "cannot send yet", "port1=eth", .stage = FURNISHED, .deed = send_a_frame,
	  .patch = { MODIFY_SQ, 0x20, 23, 20, 0 } },
	{ "object-state", "but found state 0", "port1=eth", .stage = FURNISHED,
	  .deed = send_a_frame, .patch = { MODIFY_SQ, 0x08, 31, 28, 1 } },
	{ "flow-table", "outside its group", "port1=eth", .stage = FURNISHED, .deed = send_a_frame,
	  .patch = { SET_FLOW_TABLE_ENTRY, 0x20, 31, 0, 2 } },
	{ "flow-table", "group's mask", "port1=eth", .stage = FURNISHED, .deed = send_a_frame,
	  .patch = { SET_FLOW_TABLE_ENTRY, 0x88, 0, 0, 1 } },
	{ "flow-table", "no higher level", "port1=eth", .stage = FURNISHED, .deed = send_a_frame,
	  .patch = { CREATE_FLOW_TABLE, 0x18, 23, 16, 1 } },
	{ "flow-table", "beyond its table", "port1=eth", .stage = FURNISHED, .deed = send_a_frame,
	  .patch = { CREATE_FLOW_GROUP, 0x24, 31, 0, 4 } },
	{ "chip-reset", "healthy chip", .stage = QUEUED, .deed = reset_the_chip },
	{ "gateway-semaphore", "still held", .stage = POWERED, .deed = keep_the_semaphore },
	{ "gateway-semaphore", "without its semaphore", .stage = POWERED,
	  .deed = use_the_gateway_unasked },
	{ "dma-address", "not memory that it may touch",
	  .patch = { MANAGE_PAGES, 0x10, 31, 0, 9 } },
	{ "queue-owner", "an owner bit of 1", .patch = { CREATE_EQ, 0x1c, 28, 24, 4 } },
	{ "queue-owner", "opcode 15", .patch = { CREATE_CQ, 0x1c, 28, 24, 4 } },
	{ "port-number", "Port 2 was named", .patch = { RST2INIT, 0x54, 23, 16, 2 } },
	{ "port-protocol", "Ethernet function", .settings = "port1=eth" },
	{ "command-parameter", "another deth_sqpn", .patch = { CREATE_QP, 0x98, 23, 0, 1 } },
	{ "command-parameter", "a deth_sqpn that", "set_deth_sqpn=0",
	  .patch = { CREATE_QP, 0x98, 23, 0, 1 } },
	/* A P_Key index too late, and a connection's timer on a datagram QP. */
	{ "command-parameter", "an option that", .patch = { RTR2RTS, 0x10, 4, 4, 1 } },
	{ "command-parameter", "an option that", .patch = { RTR2RTS, 0x10, 6, 6, 1 } },
	{ "command-parameter", "ts_format", .settings = "real_time_clock=1" },
	{ "command-parameter", "without has_smi", .settings = "has_smi=0" },
	{ "command-parameter", "log_max_qp above", .patch = { SET_HCA_CAP, 0x20, 4, 0, 19 } },
	{ "command-parameter", "not on offer", .settings = "fast_teardown=0",
	  .patch = { TEARDOWN_HCA, 0x08, 15, 0, 2 } },
	{ "command-parameter", "not aligned to its size",
	  .patch = { CREATE_QP, 0x2c, 28, 24, 20 } },
	{ "command-parameter", "offloads that the card", .settings = "checksum_offload=0",
	  .patch = { CREATE_QP, 0x20, 3, 0, 1 } },
};

static struct pilot *commit(const struct misdeed *misdeed, const char *waived)
{
	struct pilot *pilot;
	char settings[128];

	(void)snprintf(settings, sizeof(settings), "%s waive=%s",
		       misdeed->settings ? misdeed->settings : "", waived);
	pilot = pilot_create(LAB_HCA_CONNECTX5, settings);
	pilot->patch = misdeed->patch;
	pilot_reach(pilot, misdeed->deed ? misdeed->stage : FINISHED);
	if (misdeed->deed)
		misdeed->deed(pilot);
	return pilot;
}

static void is_caught_unless_waived(void **state)
{
	const struct misdeed *misdeed = *state;
	const struct pilot *pilot = commit(misdeed, "linux"); /* which waives nothing */

	assert_contains(pilot->sentence, misdeed->said);
	assert_string_equal(pilot->broken, misdeed->rule);
	assert_string_not_equal(commit(misdeed, misdeed->rule)->broken, misdeed->rule);
}

static void a_good_life_breaks_no_rule(void **state)
{
	(void)state;
	for (enum lab_hca_kind kind = LAB_HCA_CONNECTIB; kind <= LAB_HCA_CONNECTX8; kind++) {
		struct pilot *pilot = pilot_reach(pilot_create(kind, ""), FINISHED);

		assert_true(lab_hca_check_handover(pilot->hca));
		assert_no_rule_broken(pilot);
	}
}

static void every_rule_has_a_misdeed(void **state)
{
	const struct lab_hca_model *model = lab_hca_kind_model(LAB_HCA_CONNECTX5);

	(void)state;
	for (unsigned int rule = 0; lab_rule_name(model, rule); rule++) {
		size_t i = 0;

		while (strcmp(misdeeds[i].rule, lab_rule_name(model, rule)) != 0)
			if (++i == LAB_COUNT(misdeeds))
				fail_msg("nothing breaks %s", lab_rule_name(model, rule));
	}
}

/* Under the sanitizers, this also shows that no context can crash the model. */
static void no_wrong_field_is_refused_without_a_named_rule(void **state)
{
	static const uint16_t opcodes[] = { SET_HCA_CAP, CREATE_MKEY, CREATE_EQ, CREATE_CQ,
					    CREATE_QP,	 RST2INIT,    INIT2RTR,	 RTR2RTS };
	unsigned int caught = 0;
	uint64_t seed = 1;

	for (int round = 0; round < 500; round++) {
		struct pilot *pilot = pilot_create(LAB_HCA_CONNECTX5, "");
		int low = 8 * (int)test_random(&seed, 4);

		pilot->patch =
			(struct pilot_patch){ opcodes[test_random(&seed, LAB_COUNT(opcodes))],
					      4 * (2 + test_random(&seed, 0x30)), low + 7, low,
					      test_random(&seed, 256) };
		pilot_reach(pilot, FINISHED);
		caught += *pilot->broken != 0;
		for (uint64_t i = 0; !*pilot->broken && i < lab_hca_stats(pilot->hca)->commands;
		     i++)
			assert_int_equal(lab_hca_command_log(pilot->hca, i)->status, 0);
		pilot_teardown(state);
	}
	assert_true(caught > 20);
}

int main(void)
{
	struct CMUnitTest tests[3 + LAB_COUNT(misdeeds)] = {
		PILOT_TEST(a_good_life_breaks_no_rule),
		PILOT_TEST(every_rule_has_a_misdeed),
		PILOT_TEST(no_wrong_field_is_refused_without_a_named_rule),
	};

	for (size_t i = 0; i < LAB_COUNT(misdeeds); i++)
		tests[3 + i] = (struct CMUnitTest){ misdeeds[i].rule, is_caught_unless_waived, NULL,
						    pilot_teardown, (void *)&misdeeds[i] };
	return cmocka_run_group_tests(tests, NULL, NULL);
}
