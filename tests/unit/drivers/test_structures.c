/*
 * The three structures that we hold whole. The layouts are given here as the manuals give them, a
 * width after a width from the lowest bit of each dword up, so an offset cannot agree with itself.
 */
#include "drivers/support.h"
#include "drivers/infiniband/arbel/layouts.h"
#include "drivers/infiniband/hermon/layouts.h"
#include "drivers/infiniband/hcr/queues.h"
#include "drivers/infiniband/infinihost/layouts.h"

static unsigned int next_bit;

static void field(unsigned int declared, unsigned int bits)
{
	unsigned int low = next_bit % 32;

	assert_int_equal(declared >> 10, next_bit / 32 * 4);
	assert_int_equal(declared & 31, low);
	assert_int_equal(declared >> 5 & 31, low + bits - 1);
	next_bit += bits;
}

static void reserved(unsigned int bits)
{
	next_bit += bits;
}

static void part(unsigned int offset, size_t bytes)
{
	assert_int_equal(offset * 8, next_bit);
	next_bit += bytes * 8;
}

/* An address whose lowest bits hold the logarithm of the table's size. */
static void table(unsigned int address, unsigned int log, unsigned int log_bits)
{
	part(address, 4);
	field(log, log_bits);
	reserved(32 - log_bits);
}

static void end(size_t bytes)
{
	unsigned int bits = next_bit;

	next_bit = 0;
	assert_int_equal(bits, bytes * 8);
}

static int begin(void **state)
{
	(void)state;
	next_bit = 0;
	return 0;
}

static void arbel_init_hca_is_whole(void **state)
{
	(void)state;
	reserved(96 + 16);
	field(ARBEL_INIT_TIME_STAMP_GRANULARITY, 8);
	field(ARBEL_INIT_HCA_CORE_CLOCK, 8);
	reserved(8);
	field(ARBEL_INIT_ROUTER_QP, 16);
	reserved(7);
	field(ARBEL_INIT_RE, 1);
	field(ARBEL_INIT_UDP, 1);
	field(ARBEL_INIT_HE, 1);
	reserved(1);
	field(ARBEL_INIT_CE, 1);
	field(ARBEL_INIT_SPH, 1);
	field(ARBEL_INIT_RPH, 1);
	reserved(2);
	field(ARBEL_INIT_RESPONDER_EXU, 4);
	reserved(4);
	field(ARBEL_INIT_WQE_QUOTA, 15);
	field(ARBEL_INIT_WQE_QUOTA_EN, 1);
	reserved(64);
	part(ARBEL_INIT_QPC_EEC_CQC_EQC_RDB_PARAMETERS, sizeof(struct mlxprm_qpcbaseaddr_st));
	reserved(256);
	part(ARBEL_INIT_MULTICAST_PARAMETERS, sizeof(struct mlxprm_multicastparam_st));
	reserved(128);
	part(ARBEL_INIT_TPT_PARAMETERS, sizeof(struct mlxprm_tptparams_st));
	reserved(128);
	part(ARBEL_INIT_UAR_PARAMETERS, sizeof(struct arbelprm_uar_params_st));
	reserved(1536);
	end(sizeof(struct arbelprm_init_hca_st));
	assert_int_equal(sizeof(struct arbelprm_init_hca_st), 512);
}

static void the_parts_of_arbel_init_hca_are_whole(void **state)
{
	(void)state;
	reserved(128);
	table(MLX_BASES_QPC_BASE_ADDR, MLX_BASES_LOG_NUM_OF_QP, 5);
	reserved(64);
	table(INFINIHOST_BASES_EEC_BASE_ADDR, INFINIHOST_BASES_LOG_NUM_OF_EE, 5);
	table(MLX_BASES_SRQC_BASE_ADDR, MLX_BASES_LOG_NUM_OF_SRQ, 5);
	table(MLX_BASES_CQC_BASE_ADDR, MLX_BASES_LOG_NUM_OF_CQ, 5);
	reserved(64);
	part(INFINIHOST_BASES_EQPC_BASE_ADDR, 8);
	reserved(64);
	part(INFINIHOST_BASES_EEEC_BASE_ADDR, 8);
	reserved(64);
	table(MLX_BASES_EQC_BASE_ADDR, MLX_BASES_LOG_NUM_EQ, 4);
	reserved(64);
	part(MLX_BASES_RDB_BASE_ADDR, 8);
	reserved(64);
	end(sizeof(struct mlxprm_qpcbaseaddr_st));

	part(MLX_MC_BASE_ADDR, 8);
	reserved(64);
	field(MLX_MC_LOG_MC_TABLE_ENTRY_SZ, 16);
	reserved(16);
	field(MLX_MC_TABLE_HASH_SZ, 17);
	reserved(15);
	field(MLX_MC_LOG_MC_TABLE_SZ, 5);
	reserved(19);
	field(MLX_MC_HASH_FN, 3);
	reserved(5 + 32);
	end(sizeof(struct mlxprm_multicastparam_st));

	part(MLX_TPT_MPT_BASE_ADR, 8);
	field(MLX_TPT_LOG_MPT_SZ, 6);
	reserved(2);
	field(MLX_TPT_PFTO, 5);
	reserved(19 + 32);
	part(MLX_TPT_MTT_BASE_ADDR, 8);
	reserved(64);
	end(sizeof(struct mlxprm_tptparams_st));

	part(ARBEL_UAR_BASE_ADDR, 8);
	field(ARBEL_UAR_PAGE_SZ, 8);
	field(ARBEL_UAR_LOG_MAX_UARS, 4);
	reserved(4);
	field(ARBEL_UAR_LOG_UAR_ENTRY_SZ, 6);
	reserved(10 + 32);
	part(ARBEL_UAR_SCRATCH_BASE_ADDR, 8);
	part(ARBEL_UAR_CONTEXT_BASE_ADDR, 8);
	end(sizeof(struct arbelprm_uar_params_st));
}

static void hermon_management_control_is_whole(void **state)
{
	(void)state;
	field(HERMON_MLX_OPCODE, 5);
	reserved(26);
	field(HERMON_MLX_OWNER, 1);
	field(HERMON_MLX_DS, 6);
	reserved(26);
	field(HERMON_MLX_FL, 1);
	reserved(1);
	field(HERMON_MLX_C, 2);
	field(HERMON_MLX_ICRC, 1);
	reserved(3);
	field(HERMON_MLX_SL, 4);
	field(HERMON_MLX_MAX_STATRATE, 4);
	field(HERMON_MLX_SLR, 1);
	field(HERMON_MLX_V15, 1);
	reserved(14 + 16);
	field(HERMON_MLX_RLID, 16);
	end(sizeof(struct hermonprm_wqe_segment_ctrl_mlx_st));
}

enum variant {
	TAVOR = 1,
	MEM_FREE = 2,
	BOTH = TAVOR | MEM_FREE,
};

/* The member comes from `bits` bits that end `shift` bits above the low end of byte `last`. */
struct source {
	const char *name;
	size_t member, member_bytes;
	uint8_t last, shift, bits;
	int8_t log_of_zero; /* -1: the field is no logarithm */
	enum variant variant;
};

#define FROM(member, ...)                                                        \
	{                                                                        \
#member, offsetof(struct mthca_dev_lim, member),                 \
			sizeof(((struct mthca_dev_lim *)0)->member), __VA_ARGS__ \
	}
#define LOG(member, last, shift, bits) FROM(member, last, shift, bits, 0, BOTH)
#define PLAIN(member, last, shift, bits) FROM(member, last, shift, bits, -1, BOTH)

static const struct source sources[] = {
	FROM(max_srq_sz, 0x10, 0, 8, 0, MEM_FREE),
	FROM(max_qp_sz, 0x11, 0, 8, 0, MEM_FREE),
	LOG(reserved_qps, 0x12, 0, 4),
	LOG(max_qps, 0x13, 0, 5),
	LOG(reserved_srqs, 0x14, 4, 4),
	LOG(max_srqs, 0x15, 0, 5),
	LOG(reserved_eecs, 0x16, 0, 4),
	LOG(max_eecs, 0x17, 0, 5),
	LOG(max_cq_sz, 0x19, 0, 8),
	LOG(reserved_cqs, 0x1a, 0, 4),
	LOG(max_cqs, 0x1b, 0, 5),
	LOG(max_mpts, 0x1d, 0, 6),
	PLAIN(reserved_eqs, 0x1e, 0, 4),
	LOG(max_eqs, 0x1f, 0, 3),
	LOG(reserved_mtts, 0x20, 4, 4),
	LOG(max_mrw_sz, 0x21, 0, 8),
	LOG(reserved_mrws, 0x22, 0, 4),
	LOG(max_mtt_seg, 0x23, 0, 6),
	FROM(hca.tavor.max_avs, 0x27, 0, 6, 0, TAVOR),
	LOG(max_requester_per_qp, 0x29, 0, 6),
	LOG(max_responder_per_qp, 0x2b, 0, 6),
	LOG(max_rdma_global, 0x2f, 0, 6),
	FROM(hca.arbel.resize_srq, 0x33, 0, 1, -1, MEM_FREE),
	PLAIN(local_ca_ack_delay, 0x35, 0, 5),
	PLAIN(max_mtu, 0x36, 4, 4),
	PLAIN(max_port_width, 0x36, 0, 4),
	PLAIN(max_vl, 0x37, 4, 4),
	PLAIN(num_ports, 0x37, 0, 4),
	LOG(max_gids, 0x3b, 0, 4),
	PLAIN(stat_rate_support, 0x3d, 0, 16),
	LOG(max_pkeys, 0x3f, 0, 4),
	FROM(flags, 0x47, 0, 32, -1, MEM_FREE),
	PLAIN(reserved_uars, 0x48, 4, 4),
	FROM(uar_size, 0x49, 0, 6, 20, BOTH),
	LOG(min_page_sz, 0x4b, 0, 8),
	FROM(max_sg, 0x51, 0, 8, -1, TAVOR),
	FROM(max_desc_sz, 0x53, 0, 16, -1, TAVOR),
	LOG(max_qp_per_mcg, 0x61, 0, 8),
	PLAIN(reserved_mgms, 0x62, 0, 4),
	LOG(max_mcgs, 0x63, 0, 8),
	PLAIN(reserved_pds, 0x64, 4, 4),
	LOG(max_pds, 0x65, 0, 6),
	PLAIN(reserved_rdds, 0x66, 4, 4),
	LOG(max_rdds, 0x67, 0, 6),
	PLAIN(eec_entry_sz, 0x81, 0, 16),
	PLAIN(qpc_entry_sz, 0x83, 0, 16),
	PLAIN(eeec_entry_sz, 0x85, 0, 16),
	PLAIN(eqpc_entry_sz, 0x87, 0, 16),
	PLAIN(eqc_entry_sz, 0x89, 0, 16),
	PLAIN(cqc_entry_sz, 0x8b, 0, 16),
	PLAIN(srq_entry_sz, 0x8d, 0, 16),
	PLAIN(uar_scratch_entry_sz, 0x8f, 0, 16),
	FROM(mpt_entry_sz, 0x93, 0, 16, -1, MEM_FREE),
	FROM(hca.arbel.max_pbl_sz, 0x96, 0, 6, 0, MEM_FREE),
	FROM(hca.arbel.bmme_flags, 0x97, 0, 8, -1, MEM_FREE),
	FROM(hca.arbel.reserved_lkey, 0x9b, 0, 32, -1, MEM_FREE),
	FROM(hca.arbel.lam_required, 0x9f, 0, 1, -1, MEM_FREE),
	FROM(hca.arbel.max_icm_sz, 0xa7, 0, 64, -1, MEM_FREE),
};

static uint64_t parsed_value(const struct mthca_dev_lim *lim, const struct source *source)
{
	const void *at = (const uint8_t *)lim + source->member;

	switch (source->member_bytes) {
	case 1:
		return *(const uint8_t *)at;
	case 2:
		return *(const uint16_t *)at;
	case 4:
		return *(const uint32_t *)at;
	default:
		return *(const uint64_t *)at;
	}
}

static uint64_t expected_value(const struct source *source, unsigned int byte, unsigned int bit)
{
	int place = (source->last - (int)byte) * 8 + (int)bit - source->shift;
	uint64_t value = place >= 0 && place < source->bits ? 1ULL << place : 0;

	if (source->log_of_zero < 0)
		return value;
	value += source->log_of_zero;
	if (source->member_bytes == 8)
		return value < 64 ? 1ULL << value : UINT64_MAX;
	return 1ULL << MIN(value, 31);
}

/* With each bit of the answer set in turn, every member must hear its own bits and no others. */
static void every_limit_comes_from_its_own_bits(void **state)
{
	(void)state;
	assert_int_equal(sizeof(struct mlxprm_query_dev_lim_st), 256);
	for (unsigned int n = 0; n < 2 * 256 * 8; n++) {
		enum variant variant = n % 2 ? TAVOR : MEM_FREE;
		unsigned int byte = n / 16, bit = n / 2 % 8;
		struct mlxprm_query_dev_lim_st reply = { 0 };
		struct mthca_dev_lim lim;

		((uint8_t *)&reply)[byte] = 1 << bit;
		mthca_parse_dev_lim(&reply, variant == MEM_FREE, &lim);
		for (const struct source *s = sources; s < sources + ARRAY_SIZE(sources); s++)
			if (s->variant & variant &&
			    parsed_value(&lim, s) != expected_value(s, byte, bit))
				fail_msg("%s, with bit %u of byte %#x", s->name, bit, byte);
	}
}

static void limits_that_tavor_reads_otherwise(void **state)
{
	union {
		uint8_t bytes[256];
		struct mlxprm_query_dev_lim_st reply;
	} answer = { { [0x10] = 14,
		       16,
		       [0x47] = 0xc1,
		       [0x51] = 60,
		       0x03,
		       0xf0,
		       [0x55] = 30,
		       0x02,
		       0x00,
		       [0x93] = 128 } };
	struct mthca_dev_lim lim;

	(void)state;
	mthca_parse_dev_lim(&answer.reply, false, &lim);
	assert_int_equal(lim.max_srq_sz, 16383);
	assert_int_equal(lim.max_qp_sz, 65535);
	assert_int_equal(lim.flags, 0x41);
	assert_int_equal(lim.max_sg, 60);
	assert_int_equal(lim.max_desc_sz, 1008);
	assert_int_equal(lim.mpt_entry_sz, 64);

	/* The others have limits for receives too, and the smaller counts. */
	mthca_parse_dev_lim(&answer.reply, true, &lim);
	assert_int_equal(lim.max_sg, 30);
	assert_int_equal(lim.max_desc_sz, 512);
	answer.bytes[0x51] = 20;
	answer.bytes[0x52] = 0x01;
	mthca_parse_dev_lim(&answer.reply, true, &lim);
	assert_int_equal(lim.max_sg, 20);
	assert_int_equal(lim.max_desc_sz, 496);
}

/* On a stand-in queue pair, which the card never hears of. */
static void a_management_send_keeps_to_its_paths_rate(void **state)
{
	struct ib_port *port = rig_port(active_card(chip(state), ""), 1);
	static uint8_t ring[4096] __attribute__((aligned(64)));
	struct ib_qp verbs = { .port = port, .type = IB_QP_GSI };
	struct mlx_qp qp = { .verbs = &verbs,
			     .hca = mlx_of(port->device),
			     .memory.cpu = ring,
			     .send = { .log_entries = 2, .log_stride = 7 },
			     .annex_offset = 2048 };
	struct ib_address address = { .dlid = 7, .sl = 3 };
	const struct ib_send send = { .len = IB_MAD_BYTES, .address = &address };

	verbs.driver_data = &qp;
	port->attr.width = 2; /* 4X SDR */
	port->attr.speed = 1;
	port->device->ops->post_send(&verbs, &send);
	assert_int_equal(ring[0x0a], 0x03);
	address.rate = IB_RATE_2_5;
	port->device->ops->post_send(&verbs, &send);
	assert_int_equal(ring[0x0a], chip(state) == LAB_HCA_HERMON ? 0x73 : 0x13);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup(arbel_init_hca_is_whole, begin),
		cmocka_unit_test_setup(the_parts_of_arbel_init_hca_are_whole, begin),
		cmocka_unit_test_setup(hermon_management_control_is_whole, begin),
		cmocka_unit_test(every_limit_comes_from_its_own_bits),
		cmocka_unit_test(limits_that_tavor_reads_otherwise),
		ON_EACH_FAMILY(a_management_send_keeps_to_its_paths_rate),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
