/* Arbel's own layouts. Those that it shares are in hcr/layouts.h and infinihost/layouts.h. */
#pragma once

#include "../prm/prm.h"

PRM_LAYOUT(arbelprm_query_fw_st, 0x100);
PRM_FIELD64(struct arbelprm_query_fw_st, ARBEL_FW_EQ_SET_CI_BASE_ADDR, 0x48);

PRM_LAYOUT(arbelprm_query_dev_lim_st, 0x100);
PRM_FIELD(struct arbelprm_query_dev_lim_st, ARBEL_LIM_LOG2_RSVD_RDBS, 0x2c, 31, 28);

/*
 * INIT_HCA's mailbox, with every field. We set UDP, which checks the port of each address vector,
 * and the three for checksums: CE, SPH and RPH. The others stay zero. Of those, HE gives the host's
 * byte order, which only atomic operations need.
 */
PRM_LAYOUT(arbelprm_init_hca_st, 0x200);
PRM_FIELD(struct arbelprm_init_hca_st, ARBEL_INIT_HCA_CORE_CLOCK, 0x0c, 31, 24);
PRM_FIELD(struct arbelprm_init_hca_st, ARBEL_INIT_TIME_STAMP_GRANULARITY, 0x0c, 23, 16);
PRM_FIELD(struct arbelprm_init_hca_st, ARBEL_INIT_RE, 0x10, 31, 31);
PRM_FIELD(struct arbelprm_init_hca_st, ARBEL_INIT_ROUTER_QP, 0x10, 23, 8);
PRM_FIELD(struct arbelprm_init_hca_st, ARBEL_INIT_WQE_QUOTA_EN, 0x14, 31, 31);
PRM_FIELD(struct arbelprm_init_hca_st, ARBEL_INIT_WQE_QUOTA, 0x14, 30, 16);
PRM_FIELD(struct arbelprm_init_hca_st, ARBEL_INIT_RESPONDER_EXU, 0x14, 11, 8);
PRM_FIELD(struct arbelprm_init_hca_st, ARBEL_INIT_RPH, 0x14, 5, 5);
PRM_FIELD(struct arbelprm_init_hca_st, ARBEL_INIT_SPH, 0x14, 4, 4);
PRM_FIELD(struct arbelprm_init_hca_st, ARBEL_INIT_CE, 0x14, 3, 3);
PRM_FIELD(struct arbelprm_init_hca_st, ARBEL_INIT_HE, 0x14, 1, 1);
PRM_FIELD(struct arbelprm_init_hca_st, ARBEL_INIT_UDP, 0x14, 0, 0);
PRM_PART(struct arbelprm_init_hca_st, ARBEL_INIT_QPC_EEC_CQC_EQC_RDB_PARAMETERS, 0x20, 0x80);
PRM_PART(struct arbelprm_init_hca_st, ARBEL_INIT_MULTICAST_PARAMETERS, 0xc0, 0x20);
PRM_PART(struct arbelprm_init_hca_st, ARBEL_INIT_TPT_PARAMETERS, 0xf0, 0x20);
PRM_PART(struct arbelprm_init_hca_st, ARBEL_INIT_UAR_PARAMETERS, 0x120, 0x20);

/* Its last part. Arbel shares the other three with other families. */
PRM_LAYOUT(arbelprm_uar_params_st, 0x20);
PRM_FIELD64(struct arbelprm_uar_params_st, ARBEL_UAR_BASE_ADDR, 0x00);
PRM_FIELD(struct arbelprm_uar_params_st, ARBEL_UAR_LOG_UAR_ENTRY_SZ, 0x08, 21, 16);
PRM_FIELD(struct arbelprm_uar_params_st, ARBEL_UAR_LOG_MAX_UARS, 0x08, 11, 8);
PRM_FIELD(struct arbelprm_uar_params_st, ARBEL_UAR_PAGE_SZ, 0x08, 7, 0);
PRM_FIELD64(struct arbelprm_uar_params_st, ARBEL_UAR_SCRATCH_BASE_ADDR, 0x10);
PRM_FIELD64(struct arbelprm_uar_params_st, ARBEL_UAR_CONTEXT_BASE_ADDR, 0x18);

PRM_LAYOUT(arbelprm_eqc_st, 0x40);
PRM_FIELD(struct arbelprm_eqc_st, ARBEL_EQC_OWNER, 0x00, 27, 24);
PRM_FIELD(struct arbelprm_eqc_st, ARBEL_EQC_ST, 0x00, 11, 8);
PRM_FIELD64(struct arbelprm_eqc_st, ARBEL_EQC_START_ADDRESS, 0x04);
PRM_FIELD(struct arbelprm_eqc_st, ARBEL_EQC_LOG_EQ_SIZE, 0x0c, 28, 24);
PRM_FIELD(struct arbelprm_eqc_st, ARBEL_EQC_PD, 0x18, 23, 0);
PRM_FIELD(struct arbelprm_eqc_st, ARBEL_EQC_LKEY, 0x1c, 31, 0);

PRM_LAYOUT(arbelprm_completion_queue_context_st, 0x40);
PRM_FIELD64(struct arbelprm_completion_queue_context_st, ARBEL_CQC_START_ADDRESS, 0x04);
PRM_FIELD(struct arbelprm_completion_queue_context_st, ARBEL_CQC_LOG_CQ_SIZE, 0x0c, 28, 24);
PRM_FIELD(struct arbelprm_completion_queue_context_st, ARBEL_CQC_USR_PAGE, 0x0c, 23, 0);
PRM_FIELD(struct arbelprm_completion_queue_context_st, ARBEL_CQC_C_EQN, 0x14, 7, 0);
PRM_FIELD(struct arbelprm_completion_queue_context_st, ARBEL_CQC_PD, 0x18, 23, 0);
PRM_FIELD(struct arbelprm_completion_queue_context_st, ARBEL_CQC_L_KEY, 0x1c, 31, 0);
PRM_FIELD(struct arbelprm_completion_queue_context_st, ARBEL_CQC_CQN, 0x30, 23, 0);
PRM_FIELD(struct arbelprm_completion_queue_context_st, ARBEL_CQC_CQ_CI_DB_RECORD, 0x34, 31, 0);
PRM_FIELD(struct arbelprm_completion_queue_context_st, ARBEL_CQC_CQ_STATE_DB_RECORD, 0x38, 31, 0);

PRM_LAYOUT(arbelprm_queue_pair_ee_context_entry_st, 0xc0);
PRM_FIELD(struct arbelprm_queue_pair_ee_context_entry_st, ARBEL_QPC_SCHED_QUEUE, 0x08, 3, 0);
PRM_FIELD(struct arbelprm_queue_pair_ee_context_entry_st, ARBEL_QPC_SND_WQE_BASE_ADR_L, 0x80, 31,
	  6);
PRM_FIELD(struct arbelprm_queue_pair_ee_context_entry_st, ARBEL_QPC_SND_DB_RECORD_INDEX, 0x84, 31,
	  0);
PRM_FIELD(struct arbelprm_queue_pair_ee_context_entry_st, ARBEL_QPC_RCV_WQE_BASE_ADR_L, 0xa0, 31,
	  6);
PRM_FIELD(struct arbelprm_queue_pair_ee_context_entry_st, ARBEL_QPC_RCV_DB_RECORD_INDEX, 0xa4, 31,
	  0);

/* A doorbell record of any kind. A work queue's counter has 16 bits. */
PRM_LAYOUT(arbelprm_db_record_st, 0x08);
PRM_FIELD(struct arbelprm_db_record_st, ARBEL_RECORD_COUNTER, 0x00, 31, 0);
PRM_FIELD(struct arbelprm_db_record_st, ARBEL_RECORD_NUMBER, 0x04, 31, 8);
PRM_FIELD(struct arbelprm_db_record_st, ARBEL_RECORD_RES, 0x04, 7, 5);

PRM_LAYOUT(arbelprm_send_doorbell_st, 0x08);
PRM_FIELD(struct arbelprm_send_doorbell_st, ARBEL_SEND_DB_WQE_CNT, 0x00, 31, 24);
PRM_FIELD(struct arbelprm_send_doorbell_st, ARBEL_SEND_DB_WQE_COUNTER, 0x00, 23, 8);
PRM_FIELD(struct arbelprm_send_doorbell_st, ARBEL_SEND_DB_NOPCODE, 0x00, 4, 0);
PRM_FIELD(struct arbelprm_send_doorbell_st, ARBEL_SEND_DB_QPN, 0x04, 31, 8);
PRM_FIELD(struct arbelprm_send_doorbell_st, ARBEL_SEND_DB_NDS, 0x04, 5, 0);
