/* Tavor's own layouts. Those that it shares are in hcr/layouts.h and infinihost/layouts.h. */
#pragma once

#include "../prm/prm.h"

PRM_LAYOUT(tavorprm_query_fw_st, 0x100);
PRM_FIELD64(struct tavorprm_query_fw_st, TAVOR_FW_BASE_ADDR, 0x20);

PRM_LAYOUT(tavorprm_query_ddr_st, 0x100);
PRM_FIELD64(struct tavorprm_query_ddr_st, TAVOR_DDR_START_ADR, 0x00);

PRM_LAYOUT(tavorprm_init_hca_st, 0x200);
PRM_FIELD(struct tavorprm_init_hca_st, TAVOR_INIT_UDP, 0x14, 0, 0);
PRM_PART(struct tavorprm_init_hca_st, TAVOR_INIT_QPC_EEC_CQC_EQC_RDB_PARAMETERS, 0x20, 0x80);
PRM_PART(struct tavorprm_init_hca_st, TAVOR_INIT_MULTICAST_PARAMETERS, 0xc0, 0x20);
PRM_PART(struct tavorprm_init_hca_st, TAVOR_INIT_TPT_PARAMETERS, 0xf0, 0x20);
PRM_FIELD64(struct tavorprm_init_hca_st, TAVOR_INIT_UAR_SCRATCH_BASE_ADDR, 0x130);

PRM_LAYOUT(tavorprm_eqc_st, 0x40);
PRM_FIELD(struct tavorprm_eqc_st, TAVOR_EQC_OWNER, 0x00, 27, 24);
PRM_FIELD(struct tavorprm_eqc_st, TAVOR_EQC_TR, 0x00, 18, 18);
PRM_FIELD(struct tavorprm_eqc_st, TAVOR_EQC_ST, 0x00, 9, 8);
PRM_FIELD64(struct tavorprm_eqc_st, TAVOR_EQC_START_ADDRESS, 0x04);
PRM_FIELD(struct tavorprm_eqc_st, TAVOR_EQC_LOG_EQ_SIZE, 0x0c, 28, 24);
PRM_FIELD(struct tavorprm_eqc_st, TAVOR_EQC_USR_PAGE, 0x0c, 23, 0);
PRM_FIELD(struct tavorprm_eqc_st, TAVOR_EQC_PD, 0x10, 23, 0);
PRM_FIELD(struct tavorprm_eqc_st, TAVOR_EQC_LKEY, 0x1c, 31, 0);

PRM_LAYOUT(tavorprm_completion_queue_context_st, 0x40);
PRM_FIELD(struct tavorprm_completion_queue_context_st, TAVOR_CQC_TR, 0x00, 18, 18);
PRM_FIELD64(struct tavorprm_completion_queue_context_st, TAVOR_CQC_START_ADDRESS, 0x04);
PRM_FIELD(struct tavorprm_completion_queue_context_st, TAVOR_CQC_LOG_CQ_SIZE, 0x0c, 28, 24);
PRM_FIELD(struct tavorprm_completion_queue_context_st, TAVOR_CQC_USR_PAGE, 0x0c, 23, 0);
PRM_FIELD(struct tavorprm_completion_queue_context_st, TAVOR_CQC_E_EQN, 0x10, 7, 0);
PRM_FIELD(struct tavorprm_completion_queue_context_st, TAVOR_CQC_C_EQN, 0x14, 7, 0);
PRM_FIELD(struct tavorprm_completion_queue_context_st, TAVOR_CQC_PD, 0x18, 23, 0);
PRM_FIELD(struct tavorprm_completion_queue_context_st, TAVOR_CQC_L_KEY, 0x1c, 31, 0);
PRM_FIELD(struct tavorprm_completion_queue_context_st, TAVOR_CQC_CQN, 0x30, 23, 0);

PRM_LAYOUT(tavorprm_queue_pair_ee_context_entry_st, 0x100);
PRM_FIELD(struct tavorprm_queue_pair_ee_context_entry_st, TAVOR_QPC_SCHED_QUEUE, 0x04, 3, 0);

PRM_LAYOUT(tavorprm_wqe_segment_ud_st, 0x30);
PRM_FIELD(struct tavorprm_wqe_segment_ud_st, TAVOR_UD_L_KEY, 0x04, 31, 0);
PRM_FIELD64(struct tavorprm_wqe_segment_ud_st, TAVOR_UD_AV_ADDRESS, 0x08);

PRM_LAYOUT(tavorprm_send_doorbell_st, 0x08);
PRM_FIELD(struct tavorprm_send_doorbell_st, TAVOR_SEND_DB_NDA, 0x00, 31, 6);
PRM_FIELD(struct tavorprm_send_doorbell_st, TAVOR_SEND_DB_NOPCODE, 0x00, 4, 0);
PRM_FIELD(struct tavorprm_send_doorbell_st, TAVOR_SEND_DB_QPN, 0x04, 31, 8);
PRM_FIELD(struct tavorprm_send_doorbell_st, TAVOR_SEND_DB_NDS, 0x04, 5, 0);

PRM_LAYOUT(tavorprm_receive_doorbell_st, 0x08);
PRM_FIELD(struct tavorprm_receive_doorbell_st, TAVOR_RECEIVE_DB_NDA, 0x00, 31, 6);
PRM_FIELD(struct tavorprm_receive_doorbell_st, TAVOR_RECEIVE_DB_NDS, 0x00, 5, 0);
PRM_FIELD(struct tavorprm_receive_doorbell_st, TAVOR_RECEIVE_DB_QPN, 0x04, 31, 8);
PRM_FIELD(struct tavorprm_receive_doorbell_st, TAVOR_RECEIVE_DB_CREDITS, 0x04, 7,
	  0); /* 0 means 256 */

PRM_LAYOUT(tavorprm_cq_cmd_doorbell_st, 0x08);
PRM_FIELD(struct tavorprm_cq_cmd_doorbell_st, TAVOR_CQ_DB_CQ_CMD, 0x00, 31, 24);
PRM_FIELD(struct tavorprm_cq_cmd_doorbell_st, TAVOR_CQ_DB_CQN, 0x00, 23, 0);

PRM_LAYOUT(tavorprm_eq_cmd_doorbell_st, 0x08);
PRM_FIELD(struct tavorprm_eq_cmd_doorbell_st, TAVOR_EQ_DB_EQ_CMD, 0x00, 31, 24);
PRM_FIELD(struct tavorprm_eq_cmd_doorbell_st, TAVOR_EQ_DB_EQN, 0x00, 5, 0);
