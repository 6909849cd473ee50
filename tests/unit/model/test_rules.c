/* Each rule is broken in at least one way, and must be caught by its name. */
#include <stdio.h>

#include "model/jig.h"

enum {
	FLASH_SEMAPHORE = 0xf03fc
};

struct misdeed {
	const char *rule;
	const char *said; /* part of the sentence */
	const char *settings;
	/* Either something to do to a new card, or one wrong field in an otherwise good life. */
	void (*commit)(struct jig *jig);
	struct jig_patch patch;
	enum lab_hca_kind kind;
};

static void open_hca(struct jig *jig)
{
	jig_run_firmware(jig);
	jig_lend_icm(jig);
	jig_init_hca(jig);
	jig_add_key_and_eq(jig);
}

static struct jig_qp start(struct jig *jig, enum jig_transport transport)
{
	open_hca(jig);
	jig_open_port(jig);
	jig_activate(jig, 1);
	return jig_ready_qp(jig, transport);
}

static struct jig_send to_self(struct jig_qp *qp)
{
	return (struct jig_send){
		.data = qp->jig->ram, .len = 100, .dlid = 1, .dest_qpn = qp->qpn
	};
}

static void live_a_life(struct jig *jig)
{
	struct jig_qp qp = start(jig, JIG_UD);

	jig->barriers = true;
	jig_post_receive(&qp, 140);
	jig_send(&qp, to_self(&qp));
	jig_ready_qp(jig, JIG_RC);
	jig_command(jig, TO_RESET, 3, qp.qpn, 0, 0);
	jig_mail(jig, HW2SW_CQ, 0, qp.cqn);
	jig_stop(jig);
	lab_hca_check_handover(jig->hca);
}

static void create_qp0_first(struct jig *jig)
{
	open_hca(jig);
	jig_create_qp(jig, JIG_MLX);
}

static void ready_a_qp_first(struct jig *jig)
{
	open_hca(jig);
	jig_ready_qp(jig, JIG_UD);
}

static void start_qp0(struct jig *jig)
{
	start(jig, JIG_MLX);
}

static void reset_holding_the_flash(struct jig *jig, uint32_t value)
{
	assert_int_equal(jig_read(jig, JIG_BAR0 + FLASH_SEMAPHORE), 0);
	jig_write(jig, JIG_BAR0 + JIG_RESET, value);
	jig_run(jig, 2 * JIG_MS);
	jig_assign_bars(jig);
	lab_hca_check_handover(jig->hca);
}

static void mix_two_ways_to_reset(struct jig *jig)
{
	reset_holding_the_flash(jig, 0x01000001);
	assert_int_not_equal(jig_read(jig, JIG_BAR0 + FLASH_SEMAPHORE), 0); /* so Linux gives up */
}

static void erase_the_separator(struct jig *jig)
{
	start(jig, JIG_UD);
	memset(jig->icm + JIG_RECORDS + (size_t)8 * JIG_SEPARATOR, 0, 8);
	jig_create_qp(jig, JIG_UD);
}

static struct jig_qp send_in_good_order(struct jig *jig)
{
	struct jig_qp qp = start(jig, JIG_UD);

	jig->barriers = true;
	jig_send(&qp, to_self(&qp));
	jig_send(&qp, to_self(&qp));
	assert_no_rule_broken(jig);
	return qp;
}

static void leave_out_the_barrier(struct jig *jig)
{
	struct jig_qp qp = send_in_good_order(jig);

	jig->barriers = false;
	jig_send(&qp, to_self(&qp));
}

static void finish_a_wqe_too_late(struct jig *jig)
{
	struct jig_qp qp = send_in_good_order(jig);
	uint8_t *wqe = jig_write_send(&qp, to_self(&qp));

	lab_hca_write_barrier(jig->hca);
	wqe[0x0f]++;
	jig_ring(&qp);
}

static void restore_too_soon(struct jig *jig)
{
	jig_write(jig, JIG_BAR0 + JIG_RESET, 1);
	jig_run(jig, JIG_MS / 2);
	jig_assign_bars(jig);
}

static void forget_to_restore(struct jig *jig)
{
	jig_write(jig, JIG_BAR0 + JIG_RESET, 1);
	jig_run(jig, 2 * JIG_MS);
	jig_is_busy(jig);
}

static void reset_like_connectx3(struct jig *jig)
{
	jig_write(jig, JIG_BAR0 + JIG_RESET, 0x01000001);
}

static void forget_bus_mastering(struct jig *jig)
{
	lab_hca_config_write(jig->hca, 0x04, 2, 0x0002);
	jig_mail(jig, QUERY_FW, 0, 0);
}

static void write_to_nothing(struct jig *jig)
{
	jig_write(jig, JIG_BAR0 + 0x1000, 0);
}

static void write_half_a_register(struct jig *jig)
{
	lab_hca_bar_write(jig->hca, JIG_BAR0 + JIG_HCR + 0x14, 2, 0);
}

static void ring_backwards(struct jig *jig)
{
	jig_write(jig, JIG_BAR2 + LAB_PAGE + 0x14, 0);
}

static void post_while_busy(struct jig *jig)
{
	jig_post(jig, NOP, 0x1f, 0, 0);
	jig_post(jig, NOP, 0x1f, 0, 0);
}

static void keep_the_toggle(struct jig *jig)
{
	jig->toggle = 1;
	jig_post(jig, NOP, 0x1f, 0, 0);
}

static void misalign_a_mailbox(struct jig *jig)
{
	jig_command(jig, QUERY_FW, 0, 0, 0, JIG_RAM + 256);
}

static void mail_to_nowhere(struct jig *jig)
{
	jig_command(jig, QUERY_FW, 0, 0, 0, 2 * JIG_RAM);
}

static void stop_twice(struct jig *jig)
{
	live_a_life(jig);
	jig_command(jig, UNMAP_FA, 0, 0, 0, 0);
}

static void keep_ownership(struct jig *jig)
{
	assert_int_equal(jig_read(jig, JIG_BAR0 + 0x8069c), 0);
	lab_hca_check_handover(jig->hca);
}

static void hand_over_running(struct jig *jig)
{
	jig_run_firmware(jig);
	lab_hca_check_handover(jig->hca);
}

static void hand_over_mapped(struct jig *jig)
{
	jig_lend(jig, MAP_FA, 0, jig_alloc(jig, LAB_PAGE, true), 0);
	lab_hca_check_handover(jig->hca);
}

static void lend_dirty_icm(struct jig *jig)
{
	jig->icm = jig_alloc(jig, (size_t)64 * LAB_PAGE, true);
	jig->icm[LAB_PAGE + 77] = 1;
	open_hca(jig);
}

static void unmap_a_live_table(struct jig *jig)
{
	open_hca(jig);
	jig_command(jig, UNMAP_ICM, 0, 1, jig->tables, 0);
}

static void lend_twice(struct jig *jig)
{
	jig_lend(jig, MAP_FA, 0, jig->out, 0);
	jig_lend(jig, MAP_FA, 0, jig->out, 0);
}

static void reuse_the_firmware_area(struct jig *jig)
{
	open_hca(jig);
	memset(jig->area, 0, LAB_PAGE);
	jig_stop(jig);
}

static void clear_reserved_entries(struct jig *jig)
{
	open_hca(jig);
	memset(jig->icm, 0, 256);
	jig_stop(jig);
}

static void overwrite_tavors_firmware(struct jig *jig)
{
	jig_write(jig, JIG_BAR4 + lab_hca_bar_size(jig->hca, 4) - 4, 0);
}

static void store_an_mtt_beside_firmwares(struct jig *jig)
{
	jig->patch = (struct jig_patch){ SW2HW_EQ, 0x1c, 31, 0, 4 * 8 };
	jig_run_firmware(jig);
	jig_lend_icm(jig);
	jig_init_hca(jig);
	lab_put64(jig->icm + (size_t)5 * JIG_TABLE_BYTES + 32, (JIG_RAM + LAB_PAGE) | 1);
	jig_add_key_and_eq(jig);
}

static void lose_a_page(struct jig *jig)
{
	struct jig_qp qp = start(jig, JIG_UD);

	lab_put64(jig->icm + (size_t)5 * JIG_TABLE_BYTES + jig_mtt(jig, qp.sq), 0);
	jig_send(&qp, to_self(&qp));
}

static void free_a_cq_in_use(struct jig *jig)
{
	jig_mail(jig, HW2SW_CQ, 0, start(jig, JIG_UD).cqn);
}

static void skip_a_state(struct jig *jig)
{
	open_hca(jig);
	jig_mail(jig, RTR2RTS, 0, jig_create_qp(jig, JIG_UD).qpn);
}

static void free_a_cq_blindly(struct jig *jig)
{
	struct jig_qp qp = start(jig, JIG_UD);

	jig_command(jig, TO_RESET, 3, qp.qpn, 0, 0);
	jig_command(jig, HW2SW_CQ, 1, qp.cqn, 0, 0);
}

static void poll_flat_out(struct jig *jig)
{
	lab_link_enable(&jig->cable, false);
	open_hca(jig);
	jig_open_port(jig);
	for (int i = 0; i < 1000; i++)
		jig_smp(jig, 1, 0x15, 1);
}

static void send_with(struct jig *jig, uint32_t offset, uint32_t value)
{
	struct jig_qp qp = start(jig, JIG_UD);

	lab_put32(jig_write_send(&qp, to_self(&qp)) + offset, value);
	jig_ring(&qp);
	jig_run(jig, JIG_MS);
}

static void leave_the_gid_zero(struct jig *jig)
{
	send_with(jig, 0x2c, 0);
}

static void ask_for_rate_3(struct jig *jig)
{
	send_with(jig, 0x18, 3 << 8);
}

static void drop_always1(struct jig *jig)
{
	send_with(jig, 0x08, 0x8);
}

static void exceed_the_mtu(struct jig *jig)
{
	send_with(jig, 0x40, 2049);
}

static void use_a_stale_key(struct jig *jig)
{
	send_with(jig, 0x44, 0x00000243);
}

static void inline_across_blocks(struct jig *jig)
{
	struct jig_qp qp = start(jig, JIG_RC);
	uint8_t *wqe = jig_write_send(&qp, to_self(&qp));

	lab_put32(wqe + 0x04, 5);
	lab_put32(wqe + 0x10, 1u << 31 | 45);
	jig_ring(&qp);
}

static void ring_before_the_record(struct jig *jig)
{
	struct jig_qp qp = start(jig, JIG_UD);

	jig_write_send(&qp, to_self(&qp));
	lab_put32(qp.sq_record, 0);
	jig_ring(&qp);
}

static void ring_in_an_eq_page(struct jig *jig)
{
	struct jig_qp qp = start(jig, JIG_UD);

	jig->uar = 1;
	jig_send(&qp, to_self(&qp));
}

static void ring_an_eq_in_a_queue_page(struct jig *jig)
{
	jig_write(jig, JIG_BAR2 + (uint64_t)128 * LAB_PAGE + 0x800, 0);
}

static void ring_too_early(struct jig *jig)
{
	struct jig_qp qp;

	open_hca(jig);
	qp = jig_create_qp(jig, JIG_UD);
	jig_send(&qp, to_self(&qp));
}

static void forget_the_link(struct jig *jig)
{
	struct jig_qp qp = start(jig, JIG_UD);
	uint8_t *first = jig_write_send(&qp, to_self(&qp));

	jig_ring(&qp);
	jig_write_send(&qp, to_self(&qp));
	lab_put32(first + 4, 0);
	jig_ring(&qp);
}

static void ignore_events(struct jig *jig)
{
	open_hca(jig);
	for (int i = 0; i <= JIG_EQ_SIZE; i++) {
		jig_post(jig, 1 << 22 | NOP, 0x1f, 0, 0);
		jig_run(jig, JIG_MS);
	}
}

static void report_little_endian(struct jig *jig)
{
	start(jig, JIG_UD);
	lab_hca_bar_write(jig->hca, JIG_BAR0 + 0x72000 + (uint64_t)8 * JIG_EQN, 4, 1);
}

/* Exactly as many as there are entries: one too many before Hermon. */
static void fill_the_cq(struct jig *jig)
{
	struct jig_qp qp = start(jig, JIG_UD);

	for (int i = 0; i < JIG_CQ_SIZE + jig->hermon; i++) {
		assert_no_rule_broken(jig);
		jig_send(&qp, to_self(&qp));
	}
}

static void keep_a_cqe(struct jig *jig)
{
	struct jig_qp qp = start(jig, JIG_UD);

	qp.cq[0x1f] = 0;
	jig_send(&qp, to_self(&qp));
}

static void post_into_the_headroom(struct jig *jig)
{
	struct jig_qp qp = start(jig, JIG_RC);

	for (int i = 0; i < 64 - 17 + 1; i++) {
		assert_no_rule_broken(jig);
		jig_write_send(&qp, to_self(&qp));
		jig_ring(&qp);
	}
}

static void leave_a_block_unstamped(struct jig *jig)
{
	struct jig_qp qp = start(jig, JIG_UD);

	lab_put32(qp.sq + 128 + 64, 64);
	jig_send(&qp, to_self(&qp));
	jig_send(&qp, to_self(&qp));
}

static void break_the_key_pattern(struct jig *jig)
{
	jig->patch = (struct jig_patch){ INIT_HCA, 0x0c, 0, 0, 1 };
	open_hca(jig);
	lab_put32(jig->box, 0xf00);
	lab_put32(jig->box + 0x08, 8);
	jig_mail(jig, SW2HW_MPT, 0, 8);
}

static void start_a_page_list_in_mid_segment(struct jig *jig)
{
	open_hca(jig);
	lab_put32(jig->box, 0xd00);
	lab_put32(jig->box + 0x08, 8);
	lab_put64(jig->box + 0x2c, jig->tables + UINT64_C(5) * JIG_TABLE_BYTES + 0x1010);
	jig_mail(jig, SW2HW_MPT, 0, 8);
}

static void misalign_a_large_page(struct jig *jig)
{
	jig->patch = (struct jig_patch){ SW2HW_CQ, 0x18, 29, 24, 9 }; /* 2 MiB */
	start(jig, JIG_UD);
}

static void forget_the_grh(struct jig *jig)
{
	struct jig_qp qp = start(jig, JIG_UD);
	struct lab_packet packet = jig_datagram(&qp, 2048);

	jig_post_receive(&qp, 2087);
	jig_inject(jig, &packet);
}

static void open_like_arbel(struct jig *jig)
{
	open_hca(jig);
	jig_mail(jig, INIT_PORT, 0, 1);
}

static void open_port_2(struct jig *jig)
{
	open_hca(jig);
	assert_int_equal(jig_mail(jig, INIT_PORT, 0, 2), 0x03);
}

static void give_the_port_guid(struct jig *jig)
{
	struct jig_qp qp = start(jig, JIG_MLX);
	uint8_t mad[LAB_MAD_LEN] = { 1, 1, 1, 0x81, [17] = 0x11, [64 + 3] = 2 };
	struct lab_packet packet = {
		.dlid = 9, .opcode = LAB_OP_UD_SEND, .payload = mad, .payload_len = sizeof(mad)
	};
	uint8_t *bytes = jig_alloc(jig, LAB_PACKET_MAX, false);
	struct jig_send send = { .data = bytes, .dlid = 9, .flags = 1 << 17 };

	for (uint64_t offset = 0; offset < 2; offset++) {
		assert_no_rule_broken(jig);
		lab_put64(mad + 64 + 12, lab_hca_get_config(jig->hca)->guid - 1 + offset);
		send.len = (uint32_t)lab_packet_build(&packet, bytes) - LAB_VCRC_LEN;
		jig_send(&qp, send);
	}
}

static void trust_query_fw(struct jig *jig)
{
	jig_mail(jig, QUERY_FW, 0, 0);
	jig_read(jig, lab_get64(jig->out + 0x30));
}

#define ON(chip, more) .kind = LAB_HCA_##chip, .settings = more
#define HERMON ON(HERMON, "")
#define ARBEL ON(ARBEL, "")
#define TAVOR ON(TAVOR, "")
#define BY(function) .commit = function
#define WITH(...) .commit = live_a_life, .patch = { __VA_ARGS__ }

static struct jig_qp start_ethernet(struct jig *jig)
{
	open_hca(jig);
	return jig_open_ethernet(jig);
}

static void use_ethernet(struct jig *jig)
{
	start_ethernet(jig);
}

static void send_frame(struct jig *jig, uint32_t len, uint32_t flags)
{
	struct jig_qp qp = start_ethernet(jig);

	jig_send(&qp, (struct jig_send){
			      .data = jig_alloc(jig, len, true), .len = len, .flags = flags });
}

static void send_a_frame_with_an_icrc(struct jig *jig)
{
	send_frame(jig, 60, 0);
}

static void forget_that_the_mtu_counts_the_fcs(struct jig *jig)
{
	send_frame(jig, 1515, 2);
}

static void send_a_bare_header(struct jig *jig)
{
	send_frame(jig, 14, 2);
}

static void receive_a_frame_in_1513_bytes(struct jig *jig)
{
	static const uint8_t frame[LAB_FRAME_MIN] = { 2 };
	struct jig_qp qp = start_ethernet(jig);

	jig_post_receive(&qp, 1513);
	lab_link_send(&jig->cable, frame, sizeof(frame));
}

static void ready_a_ud_qp_on_ethernet(struct jig *jig)
{
	start_ethernet(jig);
	jig_ready_qp(jig, JIG_UD);
}

static void make_an_open_port_infiniband(struct jig *jig)
{
	start_ethernet(jig);
	jig_mail(jig, SET_PORT, 0, 1);
}

static void send_an_unknown_form(struct jig *jig)
{
	start_ethernet(jig);
	jig_mail(jig, SET_PORT, 1, 0x901);
}

static void open_ethernet_with_no_mtu(struct jig *jig)
{
	open_hca(jig);
	jig_mail(jig, SET_PORT, 1, 1);
	jig_command(jig, INIT_PORT, 0, 1, 0, 0);
}

static void filter_an_infiniband_port(struct jig *jig)
{
	start(jig, JIG_UD);
	jig_command(jig, SET_MCAST_FLTR, 1, 1, 0, 0);
}

static void sense_a_port(struct jig *jig)
{
	open_hca(jig);
	jig_command(jig, SENSE_PORT, 0, 1, 0, 0);
}

#define ETHERNET ON(CONNECTX3, "port1=vpi-eth port2=eth")

static const struct misdeed misdeeds[] = {
	{ "reset-wait", "is lost", ARBEL, BY(restore_too_soon) },
	{ "reset-first", "MAP_FA came before", ON(HERMON, "left_running=1"), BY(live_a_life) },
	{ "reset-value", "0x01000001", ARBEL, BY(reset_like_connectx3) },
	{ "bus-enable", "decoding off", HERMON, BY(forget_to_restore) },
	{ "bus-enable", "bus mastering", HERMON, BY(forget_bus_mastering) },
	{ "register-address", "0x1000", TAVOR, BY(write_to_nothing) },
	{ "register-width", "2 bytes", HERMON, BY(write_half_a_register) },
	{ "register-width", "in order", ARBEL, BY(ring_backwards) },
	{ "hcr-busy", "NOP", TAVOR, BY(post_while_busy) },
	{ "hcr-toggle", "toggle", HERMON, BY(keep_the_toggle) },
	{ "mailbox", "QUERY_FW", ARBEL, BY(misalign_a_mailbox) },
	{ "command-order", "stopped", HERMON, BY(jig_init_hca) },
	{ "command-order", "no firmware left", HERMON, BY(stop_twice) },
	{ "command-order", "whole firmware area", ARBEL, WITH(MAP_FA, 0x0c, 5, 0, 2) },
	{ "command-parameter", "version", HERMON, WITH(INIT_HCA, 0x00, 31, 24, 0) },
	{ "command-parameter", "mem_key", ARBEL, WITH(SW2HW_MPT, 0x08, 7, 0, 3) },
	{ "command-parameter", "MTU", HERMON, WITH(INIT2RTR, 0x10, 31, 29, 0) },
	{ "dma-address", "0x200000000", HERMON, BY(mail_to_nowhere) },
	{ "ownership", "ownership word", HERMON, BY(keep_ownership) },
	{ "handover", "still runs", TAVOR, BY(hand_over_running) },
	{ "handover", "1 pages", ARBEL, BY(hand_over_mapped) },
	{ "icm-zeroed", "zeroed", ARBEL, BY(lend_dirty_icm) },
	{ "icm-alignment", "MAP_FA", HERMON, WITH(MAP_FA, 0x0c, 12, 12, 1) },
	{ "icm-alignment", "CQ table", ARBEL, WITH(INIT_HCA, 0x54, 11, 8, 1) },
	{ "icm-backing", "QP table", HERMON, BY(unmap_a_live_table) },
	{ "icm-backing", "has none", HERMON, WITH(SW2HW_CQ, 0x1c, 31, 0, 0x100000) },
	{ "icm-layout", "already holds", HERMON, BY(lend_twice) },
	{ "icm-layout", "QP and CQ tables overlap", ARBEL, WITH(INIT_HCA, 0x54, 31, 5, 0) },
	{ "icm-layout", "outside", TAVOR, WITH(INIT_HCA, 0x50, 31, 0, 0) },
	{ "firmware-memory", "overwritten", HERMON, BY(reuse_the_firmware_area) },
	{ "firmware-memory", "overwritten", ARBEL, BY(clear_reserved_entries) },
	{ "firmware-memory", "firmware lives", TAVOR, BY(overwrite_tavors_firmware) },
	{ "reserved-object", "CQ 0x2", ON(ARBEL, "log_reserved_cqs=2"), BY(live_a_life) },
	{ "reserved-object", "MTT", ON(HERMON, "log_reserved_mtts=5"), BY(live_a_life) },
	{ "reserved-object", "domain 3", HERMON, WITH(SW2HW_MPT, 0x0c, 23, 0, 3) },
	{ "mtt-cache-line", "cache line", ON(HERMON, "log_reserved_mtts=2"),
	  BY(store_an_mtt_beside_firmwares) },
	{ "object-state", "still used", HERMON, BY(free_a_cq_in_use) },
	{ "object-state", "RTR2RTS", TAVOR, BY(skip_a_state) },
	{ "cq-out-mailbox", "crash", ARBEL, BY(free_a_cq_blindly) },
	{ "av-gid", "needs 2", ARBEL, BY(leave_the_gid_zero) },
	{ "port-polling", "500 times", HERMON, BY(poll_flat_out) },
	{ "doorbell-record", "low three bits", HERMON, WITH(SW2HW_CQ, 0x3c, 2, 2, 1) },
	{ "doorbell-record", "receive queue", HERMON, WITH(RST2INIT, 0xac, 0, 0, 1) },
	{ "doorbell-record", "kind 4", ARBEL, WITH(RST2INIT, 0xac, 31, 0, 300) },
	{ "doorbell-record", "still said 0", ARBEL, BY(ring_before_the_record) },
	{ "uar-page", "UAR 127", HERMON, WITH(SW2HW_CQ, 0x0c, 23, 0, 127) },
	{ "uar-page", "rung in 1", HERMON, BY(ring_in_an_eq_page) },
	{ "uar-page", "no EQ doorbells", HERMON, BY(ring_an_eq_in_a_queue_page) },
	{ "uar-page", "EQ 32", ON(HERMON, "reserved_uars=9"), BY(live_a_life) },
	{ "send-doorbell", "not ready", HERMON, BY(ring_too_early) },
	{ "send-doorbell", "WQE before", ARBEL, BY(forget_the_link) },
	{ "send-doorbell", "WQE before", TAVOR, BY(forget_the_link) },
	{ "eq-overflow", "0 of its 8", HERMON, BY(ignore_events) },
	{ "eq-overflow", "big-endian", ARBEL, BY(report_little_endian) },
	{ "cq-overrun", "holds 32", HERMON, BY(fill_the_cq) },
	{ "cq-overrun", "holds 31", ARBEL, BY(fill_the_cq) },
	{ "cq-overrun", "holds 31", TAVOR, BY(fill_the_cq) },
	{ "queue-owner", "owner bit", ARBEL, BY(keep_a_cqe) },
	{ "sq-headroom", "16 send WQEs", HERMON, WITH(RST2INIT, 0x10, 14, 11, 4) },
	{ "sq-headroom", "more than 47", HERMON, BY(post_into_the_headroom) },
	{ "sq-stamp", "WQE 1", HERMON, BY(leave_a_block_unstamped) },
	{ "inline-boundary", "64-byte", HERMON, BY(inline_across_blocks) },
	{ "wqe-format", "always1", ARBEL, BY(drop_always1) },
	{ "wqe-format", "mtu", HERMON, BY(exceed_the_mtu) },
	{ "memory-key", "no region", HERMON, BY(use_a_stale_key) },
	{ "memory-key", "does not allow", ARBEL, WITH(SW2HW_MPT, 0x00, 14, 11, 0) },
	{ "command-parameter", "without local write", ARBEL, WITH(SW2HW_MPT, 0x00, 11, 11, 0) },
	{ "command-parameter", "past the last", TAVOR, WITH(SW2HW_MPT, 0x14, 31, 0, 2) },
	{ "command-parameter", "does not offer", HERMON, WITH(SW2HW_MPT, 0x0c, 27, 27, 1) },
	{ "command-parameter", "bits 3 and 23", ON(SINAI, ""), BY(break_the_key_pattern) },
	{ "command-parameter", "segment of 64", TAVOR, BY(start_a_page_list_in_mid_segment) },
	{ "memory-key", "not aligned to its size", HERMON, BY(misalign_a_large_page) },
	{ "memory-key", "protection domain", ARBEL, WITH(SW2HW_CQ, 0x18, 23, 0, 9) },
	{ "memory-key", "outside", ARBEL, WITH(SW2HW_MPT, 0x18, 31, 0, 0) },
	{ "memory-key", "not marked present", HERMON, BY(lose_a_page) },
	{ "ud-receive-size", "2087", ARBEL, BY(forget_the_grh) },
	{ "static-rate", "code 3", HERMON, BY(ask_for_rate_3) },
	{ "static-rate", "0x3", ON(ARBEL, "rate_mask=0"), BY(ask_for_rate_3) },
	{ "port-parameters", "SET_PORT", HERMON, BY(open_like_arbel) },
	{ "port-parameters", "protocol", ON(CONNECTX3, "port1=eth"), BY(live_a_life) },
	{ "node-identity", "0002c90300a1b2c1", HERMON, BY(give_the_port_guid) },
	{ "rdb-address", "0x20", ARBEL, WITH(INIT2RTR, 0xa0, 31, 0, 0x20) },
	{ "rdb-address", "incoming reads", HERMON, WITH(INIT_HCA, 0x94, 31, 0, 0) },
	{ "port-number", "has 1", ON(SINAI, ""), BY(open_port_2) },
	{ "firmware-address", "QUERY_FW", ARBEL, BY(trust_query_fw) },
	{ "ownership", "flash semaphore", HERMON, BY(mix_two_ways_to_reset) },
	{ "port-order", "RST2INIT", HERMON, BY(create_qp0_first) },
	{ "port-order", "INIT2RTR", HERMON, BY(ready_a_qp_first) },
	{ "data-lanes", "1 of its 4", ARBEL, WITH(INIT_PORT, 0x00, 7, 4, 1) },
	{ "data-lanes", "2 of its 8", HERMON, WITH(SET_PORT, 0x00, 21, 4, 1 << 17 | 2) },
	{ "mailbox-stale", "0xfff", HERMON, WITH(INIT_HCA, 0xffc, 7, 0, 1) },
	{ "ring-translation", "no page list", TAVOR, WITH(SW2HW_CQ, 0x00, 18, 18, 1) },
	{ "schedule-queue", "for data", HERMON, WITH(INIT2RTR, 0x40, 31, 24, 0x3f) },
	{ "schedule-queue", "of QP0", HERMON, BY(start_qp0),
	  .patch = { INIT2RTR, 0x40, 31, 24, 0x83 } },
	{ "ethernet-qp", "neither special", HERMON, BY(use_ethernet) },
	{ "ethernet-qp", "mtu 7", ETHERNET, BY(use_ethernet),
	  .patch = { INIT2RTR, 0x10, 31, 29, 4 } },
	{ "ethernet-qp", "its port is not", ETHERNET, BY(ready_a_ud_qp_on_ethernet) },
	{ "frame-size", "counts them all", ETHERNET, BY(forget_that_the_mtu_counts_the_fcs) },
	{ "frame-size", "fewer than 17", ETHERNET, BY(send_a_bare_header) },
	{ "frame-size", "admits frames of 1514", ETHERNET, BY(receive_a_frame_in_1513_bytes) },
	{ "steering", "multicast table", ETHERNET, BY(use_ethernet),
	  .patch = { INIT_HCA, 0xd8, 27, 27, 1 } },
	{ "steering", "of that port", ETHERNET, BY(receive_a_frame_in_1513_bytes),
	  .patch = { INIT2RTR, 0x40, 30, 30, 1 } },
	{ "wqe-format", "no s bit", ETHERNET, BY(send_a_frame_with_an_icrc) },
	{ "send-doorbell", "no send queue", ETHERNET, BY(send_a_bare_header),
	  .patch = { RST2INIT, 0x10, 14, 11, 0 } },
	{ "port-parameters", "both pause", ETHERNET, BY(use_ethernet),
	  .patch = { SET_PORT, 0x08, 23, 16, 8 } },
	{ "port-parameters", "out of range", ETHERNET, BY(use_ethernet),
	  .patch = { SET_PORT, 0x04, 15, 0, 9627 } },
	{ "port-parameters", "a form", ETHERNET, BY(send_an_unknown_form) },
	{ "port-parameters", "an mtu.", ETHERNET, BY(open_ethernet_with_no_mtu) },
	{ "port-parameters", "while it is open", ETHERNET, BY(make_an_open_port_infiniband) },
	{ "port-parameters", "has not made", HERMON, BY(filter_an_infiniband_port) },
	{ "port-parameters", "dpdp", ON(HERMON, "device_id=0x6750"), BY(sense_a_port) },
	{ "record-separator", "share a page", ARBEL, BY(erase_the_separator) },
	{ "write-order", "no barrier", HERMON, BY(leave_out_the_barrier) },
	{ "write-order", "no barrier", ARBEL, BY(leave_out_the_barrier) },
	{ "write-order", "written after", HERMON, BY(finish_a_wqe_too_late) },
	{ "write-order", "written after", ARBEL, BY(finish_a_wqe_too_late) },
};

static struct jig *commit(const struct misdeed *misdeed, const char *more_settings)
{
	char settings[128];
	struct jig *jig;

	(void)snprintf(settings, sizeof(settings), "%s %s", misdeed->settings, more_settings);
	jig = jig_create(misdeed->kind, settings);
	jig->patch = misdeed->patch;
	misdeed->commit(jig);
	return jig;
}

static void is_caught_unless_waived(void **state)
{
	const struct misdeed *misdeed = *state;
	struct jig *jig = commit(misdeed, "");
	char waiver[64];

	if (strcmp(jig->broken, misdeed->rule) != 0)
		fail_msg("broke \"%s\": %s", jig->broken, jig->sentence);
	assert_contains(jig->sentence, misdeed->said);
	(void)snprintf(waiver, sizeof(waiver), "waive=%s", misdeed->rule);
	assert_string_not_equal(commit(misdeed, waiver)->broken, misdeed->rule);
}

static void a_good_life_breaks_no_rule(void **state)
{
	(void)state;
	for (enum lab_hca_kind kind = 0; kind < JIG_KINDS; kind++) {
		struct jig *jig = jig_create(kind, "");

		live_a_life(jig);
		assert_no_rule_broken(jig);
		for (uint64_t i = 0; i < lab_hca_stats(jig->hca)->commands; i++)
			assert_int_equal(lab_hca_command_log(jig->hca, i)->status, 0);
		assert_int_equal(lab_hca_mapped_pages(jig->hca), 0);
	}
}

static void every_rule_has_a_misdeed(void **state)
{
	const struct lab_hca_model *model = lab_hca_kind_model(LAB_HCA_HERMON);

	(void)state;
	for (unsigned int rule = 0; lab_rule_name(model, rule); rule++) {
		bool found = false;

		for (size_t i = 0; i < LAB_COUNT(misdeeds); i++)
			found |= !strcmp(misdeeds[i].rule, lab_rule_name(model, rule));
		if (!found)
			fail_msg("no test breaks %s", lab_rule_name(model, rule));
	}
}

/* The sanitizers watch the model meanwhile. */
static void no_wrong_field_is_refused_without_a_named_rule(void **state)
{
	static const enum jig_opcode opcodes[] = { MAP_ICM,  INIT_HCA, SW2HW_MPT, SW2HW_EQ,
						   SW2HW_CQ, RST2INIT, INIT2RTR,  RTR2RTS };
	unsigned int caught = 0;
	uint64_t seed = 1;

	for (int round = 0; round < 1000; round++) {
		struct jig *jig = jig_create(round % JIG_KINDS, "");
		enum jig_opcode opcode = opcodes[test_random(&seed, LAB_COUNT(opcodes))];
		uint32_t dwords = opcode == INIT_HCA			    ? 0x50
				  : opcode >= RST2INIT && opcode <= RTR2RTS ? 0x38
									    : 0x10;
		int low = 8 * (int)test_random(&seed, 4);

		jig->patch = (struct jig_patch){ opcode, 4 * test_random(&seed, dwords), low + 7,
						 low, test_random(&seed, 256) };
		live_a_life(jig);
		caught += *jig->broken != 0;
		for (uint64_t i = 0; !*jig->broken && i < lab_hca_stats(jig->hca)->commands; i++)
			assert_int_equal(lab_hca_command_log(jig->hca, i)->status, 0);
		jig_teardown(state);
	}
	assert_true(caught > 100);
}

/* Linux lends this one page as it finds it. */
static void arbels_eq_table_need_not_be_zeroed(void **state)
{
	struct jig *jig = jig_create(LAB_HCA_ARBEL, "");

	(void)state;
	jig->icm = jig_alloc(jig, (size_t)64 * LAB_PAGE, true);
	jig->icm[3 * JIG_TABLE_BYTES + 77] = 1;
	live_a_life(jig);
	assert_no_rule_broken(jig);
}

/* Linux never releases it. */
static void a_plain_reset_frees_the_flash_semaphore(void **state)
{
	struct jig *jig = jig_create(LAB_HCA_HERMON, "");

	(void)state;
	reset_holding_the_flash(jig, 1);
	assert_no_rule_broken(jig);
}

int main(void)
{
	struct CMUnitTest tests[5 + LAB_COUNT(misdeeds)] = {
		JIG_TEST(a_good_life_breaks_no_rule),
		JIG_TEST(every_rule_has_a_misdeed),
		JIG_TEST(no_wrong_field_is_refused_without_a_named_rule),
		JIG_TEST(a_plain_reset_frees_the_flash_semaphore),
		JIG_TEST(arbels_eq_table_need_not_be_zeroed),
	};

	for (size_t i = 0; i < LAB_COUNT(misdeeds); i++)
		tests[5 + i] = (struct CMUnitTest){ misdeeds[i].rule, is_caught_unless_waived, NULL,
						    jig_teardown, (void *)&misdeeds[i] };
	return cmocka_run_group_tests(tests, NULL, NULL);
}
