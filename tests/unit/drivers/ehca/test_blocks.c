/* The two blocks that the hypervisor and the driver share: every member's place and size. */
#include "drivers/infiniband/ehca/layouts.h"
#include "unit.h"

struct member {
	const char *name;
	size_t offset, bytes, wanted_offset, wanted_bytes;
};

#define MEMBER(type, name, offset, bytes)                                                     \
	{                                                                                     \
#name, offsetof(struct type, name), sizeof(((struct type *)0)->name), offset, \
			bytes                                                                 \
	}
#define QP(...) MEMBER(hcp_modify_qp_control_block, __VA_ARGS__)
#define PORT(...) MEMBER(hipz_query_port, __VA_ARGS__)

static void check_members(const struct member *members, size_t count, size_t whole_bytes)
{
	size_t covered = 0;

	for (const struct member *member = members; member < members + count; member++) {
		if (member->offset != member->wanted_offset ||
		    member->bytes != member->wanted_bytes)
			fail_msg("%s has %zu bytes at %#zx", member->name, member->bytes,
				 member->offset);
		assert_int_equal(member->offset, covered);
		covered += member->bytes;
	}
	assert_int_equal(covered, whole_bytes);
}

static void the_qp_block_is_whole(void **state)
{
	static const struct member members[] = {
		QP(qkey, 0x000, 4),
		QP(rdd, 0x004, 4),
		QP(send_psn, 0x008, 4),
		QP(receive_psn, 0x00c, 4),
		QP(prim_phys_port, 0x010, 4),
		QP(alt_phys_port, 0x014, 4),
		QP(prim_p_key_idx, 0x018, 4),
		QP(alt_p_key_idx, 0x01c, 4),
		QP(rdma_atomic_ctrl, 0x020, 4),
		QP(qp_state, 0x024, 4),
		QP(reserved_10, 0x028, 4),
		QP(rdma_nr_atomic_resp_res, 0x02c, 4),
		QP(path_migration_state, 0x030, 4),
		QP(rdma_atomic_outst_dest_qp, 0x034, 4),
		QP(dest_qp_nr, 0x038, 4),
		QP(min_rnr_nak_timer_field, 0x03c, 4),
		QP(service_level, 0x040, 4),
		QP(send_grh_flag, 0x044, 4),
		QP(retry_count, 0x048, 4),
		QP(timeout, 0x04c, 4),
		QP(path_mtu, 0x050, 4),
		QP(max_static_rate, 0x054, 4),
		QP(dlid, 0x058, 4),
		QP(rnr_retry_count, 0x05c, 4),
		QP(source_path_bits, 0x060, 4),
		QP(traffic_class, 0x064, 4),
		QP(hop_limit, 0x068, 4),
		QP(source_gid_idx, 0x06c, 4),
		QP(flow_label, 0x070, 4),
		QP(reserved_29, 0x074, 4),
		QP(dest_gid, 0x078, 16),
		QP(service_level_al, 0x088, 4),
		QP(send_grh_flag_al, 0x08c, 4),
		QP(retry_count_al, 0x090, 4),
		QP(timeout_al, 0x094, 4),
		QP(max_static_rate_al, 0x098, 4),
		QP(dlid_al, 0x09c, 4),
		QP(rnr_retry_count_al, 0x0a0, 4),
		QP(source_path_bits_al, 0x0a4, 4),
		QP(traffic_class_al, 0x0a8, 4),
		QP(hop_limit_al, 0x0ac, 4),
		QP(source_gid_idx_al, 0x0b0, 4),
		QP(flow_label_al, 0x0b4, 4),
		QP(reserved_46, 0x0b8, 4),
		QP(reserved_47, 0x0bc, 4),
		QP(dest_gid_al, 0x0c0, 16),
		QP(max_nr_outst_send_wr, 0x0d0, 4),
		QP(max_nr_outst_recv_wr, 0x0d4, 4),
		QP(disable_ete_credit_check, 0x0d8, 4),
		QP(qp_number, 0x0dc, 4),
		QP(send_queue_handle, 0x0e0, 8),
		QP(recv_queue_handle, 0x0e8, 8),
		QP(actual_nr_sges_in_sq_wqe, 0x0f0, 4),
		QP(actual_nr_sges_in_rq_wqe, 0x0f4, 4),
		QP(qp_enable, 0x0f8, 4),
		QP(curr_srq_limit, 0x0fc, 4),
		QP(qp_aff_asyn_ev_log_reg, 0x100, 8),
		QP(shared_rq_hndl, 0x108, 8),
		QP(trigg_doorbell_qp_hndl, 0x110, 8),
		QP(reserved_70_127, 0x118, 232),
	};

	(void)state;
	assert_int_equal(sizeof(struct hcp_modify_qp_control_block), 512);
	check_members(members, ARRAY_SIZE(members), 512);
}

static void the_port_block_is_whole(void **state)
{
	static const struct member members[] = {
		PORT(state, 0x000, 4),
		PORT(bad_pkey_cntr, 0x004, 4),
		PORT(lmc, 0x008, 4),
		PORT(lid, 0x00c, 4),
		PORT(subnet_timeout, 0x010, 4),
		PORT(qkey_viol_cntr, 0x014, 4),
		PORT(sm_sl, 0x018, 4),
		PORT(sm_lid, 0x01c, 4),
		PORT(capability_mask, 0x020, 4),
		PORT(init_type_reply, 0x024, 4),
		PORT(pkey_tbl_len, 0x028, 4),
		PORT(gid_tbl_len, 0x02c, 4),
		PORT(gid_prefix, 0x030, 8),
		PORT(port_nr, 0x038, 4),
		PORT(pkey_entries, 0x03c, 32),
		PORT(reserved1, 0x05c, 32),
		PORT(trent_size, 0x07c, 4),
		PORT(trbuf_size, 0x080, 4),
		PORT(max_msg_sz, 0x084, 8),
		PORT(max_mtu, 0x08c, 4),
		PORT(vl_cap, 0x090, 4),
		PORT(phys_pstate, 0x094, 4),
		PORT(phys_state, 0x098, 4),
		PORT(phys_speed, 0x09c, 4),
		PORT(phys_width, 0x0a0, 4),
		PORT(reserved2, 0x0a4, 1884),
		PORT(guid_entries, 0x800, 2040),
	};

	(void)state;
	assert_int_equal(sizeof(struct hipz_query_port), 4088);
	check_members(members, ARRAY_SIZE(members), 4088);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_qp_block_is_whole),
		cmocka_unit_test(the_port_block_is_whole),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
