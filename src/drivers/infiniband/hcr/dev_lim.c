#include "dev_lim.h"

#define LOG_MIB 20
#define TAVOR_MPT_ENTRY_BYTES 64

static uint32_t count(unsigned int log)
{
	return 1U << MIN(log, 31);
}

static uint64_t bytes(unsigned int log)
{
	return log < 64 ? 1ULL << log : UINT64_MAX;
}

static void parse_tavor(const struct mlxprm_query_dev_lim_st *reply, struct mthca_dev_lim *lim)
{
	/* Linux leaves one entry of each queue unused on Tavor. */
	lim->max_srq_sz--;
	lim->max_qp_sz--;
	lim->flags &= ~MTHCA_CAN_CHECKSUM;
	lim->mpt_entry_sz = TAVOR_MPT_ENTRY_BYTES;
	lim->hca.tavor.max_avs = count(prm_get(reply, MLX_LIM_LOG_MAX_AV));
}

static void parse_mem_free(const struct mlxprm_query_dev_lim_st *reply, struct mthca_dev_lim *lim)
{
	lim->max_sg = MIN(lim->max_sg, prm_get(reply, MLX_LIM_MAX_SG_RQ));
	lim->max_desc_sz = MIN(lim->max_desc_sz, prm_get(reply, MLX_LIM_MAX_DESC_SZ_RQ));
	lim->mpt_entry_sz = prm_get(reply, MLX_LIM_MPT_ENTRY_SZ);
	lim->hca.arbel.resize_srq = prm_get(reply, MLX_LIM_RSZ_SRQ);
	lim->hca.arbel.max_pbl_sz = count(prm_get(reply, MLX_LIM_LOG_PBL_SZ));
	lim->hca.arbel.bmme_flags = prm_get(reply, MLX_LIM_BMME_FLAGS);
	lim->hca.arbel.reserved_lkey = prm_get(reply, MLX_LIM_RESD_LKEY);
	lim->hca.arbel.lam_required = prm_get(reply, MLX_LIM_LAMR);
	lim->hca.arbel.max_icm_sz = prm_get64(reply, MLX_LIM_MAX_ICM_SIZE);
}

void mthca_parse_dev_lim(const struct mlxprm_query_dev_lim_st *reply, bool is_mem_free,
			 struct mthca_dev_lim *lim)
{
	*lim = (struct mthca_dev_lim){
		.max_srq_sz = count(prm_get(reply, MLX_LIM_LOG_MAX_SRQ_SZ)),
		.max_qp_sz = count(prm_get(reply, MLX_LIM_LOG_MAX_QP_SZ)),
		.reserved_qps = count(prm_get(reply, MLX_LIM_LOG2_RSVD_QPS)),
		.max_qps = count(prm_get(reply, MLX_LIM_LOG_MAX_QP)),
		.reserved_srqs = count(prm_get(reply, MLX_LIM_LOG2_RSVD_SRQS)),
		.max_srqs = count(prm_get(reply, MLX_LIM_LOG_MAX_SRQS)),
		.reserved_eecs = count(prm_get(reply, MLX_LIM_LOG2_RSVD_EES)),
		.max_eecs = count(prm_get(reply, MLX_LIM_LOG_MAX_EE)),
		.max_cq_sz = count(prm_get(reply, MLX_LIM_LOG_MAX_CQ_SZ)),
		.reserved_cqs = count(prm_get(reply, MLX_LIM_LOG2_RSVD_CQS)),
		.max_cqs = count(prm_get(reply, MLX_LIM_LOG_MAX_CQ)),
		.max_mpts = count(prm_get(reply, MLX_LIM_LOG_MAX_MPTS)),
		.reserved_eqs = prm_get(reply, MLX_LIM_NUM_RSVD_EQS),
		.max_eqs = count(prm_get(reply, MLX_LIM_LOG_MAX_EQ)),
		.reserved_mtts = count(prm_get(reply, MLX_LIM_LOG2_RSVD_MTTS)),
		.max_mrw_sz = bytes(prm_get(reply, MLX_LIM_LOG_MAX_MRW_SZ)),
		.reserved_mrws = count(prm_get(reply, MLX_LIM_LOG2_RSVD_MRWS)),
		.max_mtt_seg = count(prm_get(reply, MLX_LIM_LOG_MAX_MTTS)),
		.max_requester_per_qp = count(prm_get(reply, MLX_LIM_LOG_MAX_RA_REQ_QP)),
		.max_responder_per_qp = count(prm_get(reply, MLX_LIM_LOG_MAX_RA_RES_QP)),
		.max_rdma_global = count(prm_get(reply, MLX_LIM_LOG_MAX_RA_RES_GLOBAL)),
		.local_ca_ack_delay = prm_get(reply, MLX_LIM_LOCAL_CA_ACK_DELAY),
		.max_mtu = prm_get(reply, MLX_LIM_MAX_MTU),
		.max_port_width = prm_get(reply, MLX_LIM_MAX_PORT_WIDTH),
		.max_vl = prm_get(reply, MLX_LIM_MAX_VL),
		.num_ports = prm_get(reply, MLX_LIM_NUM_PORTS),
		.max_gids = count(prm_get(reply, MLX_LIM_LOG_MAX_GID)),
		.stat_rate_support = prm_get(reply, MLX_LIM_STAT_RATE_SUPPORT),
		.max_pkeys = count(prm_get(reply, MLX_LIM_LOG_MAX_PKEY)),
		.flags = prm_get(reply, MLX_LIM_FLAGS),
		.reserved_uars = prm_get(reply, MLX_LIM_NUM_RSVD_UARS),
		.uar_size = bytes(prm_get(reply, MLX_LIM_UAR_SZ) + LOG_MIB),
		.min_page_sz = count(prm_get(reply, MLX_LIM_LOG_PG_SZ)),
		.max_sg = prm_get(reply, MLX_LIM_MAX_SG_SQ),
		.max_desc_sz = prm_get(reply, MLX_LIM_MAX_DESC_SZ_SQ),
		.max_qp_per_mcg = count(prm_get(reply, MLX_LIM_LOG_MAX_QP_MCG)),
		.reserved_mgms = prm_get(reply, MLX_LIM_NUM_RSVD_MCGS),
		.max_mcgs = count(prm_get(reply, MLX_LIM_LOG_MAX_MCG)),
		.reserved_pds = prm_get(reply, MLX_LIM_NUM_RSVD_PDS),
		.max_pds = count(prm_get(reply, MLX_LIM_LOG_MAX_PD)),
		.reserved_rdds = prm_get(reply, MLX_LIM_NUM_RSVD_RDDS),
		.max_rdds = count(prm_get(reply, MLX_LIM_LOG_MAX_RDDS)),
		.eec_entry_sz = prm_get(reply, MLX_LIM_EEC_ENTRY_SZ),
		.qpc_entry_sz = prm_get(reply, MLX_LIM_QPC_ENTRY_SZ),
		.eeec_entry_sz = prm_get(reply, MLX_LIM_EEEC_ENTRY_SZ),
		.eqpc_entry_sz = prm_get(reply, MLX_LIM_EQPC_ENTRY_SZ),
		.eqc_entry_sz = prm_get(reply, MLX_LIM_EQC_ENTRY_SZ),
		.cqc_entry_sz = prm_get(reply, MLX_LIM_CQC_ENTRY_SZ),
		.srq_entry_sz = prm_get(reply, MLX_LIM_SRQ_ENTRY_SZ),
		.uar_scratch_entry_sz = prm_get(reply, MLX_LIM_UAR_SCRATCH_ENTRY_SZ),
	};
	if (is_mem_free)
		parse_mem_free(reply, lim);
	else
		parse_tavor(reply, lim);
}
