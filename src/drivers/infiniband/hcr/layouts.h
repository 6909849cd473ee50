/*
 * What Tavor, Arbel and Hermon lay out alike. Where the families share only part of a structure,
 * the rest is in each one's own layouts.h, under the same name with the family's prefix.
 */
#pragma once

#include "../prm/prm.h"

PRM_LAYOUT(mlxprm_hca_command_register_st, 0x1c);
PRM_FIELD64(struct mlxprm_hca_command_register_st, MLX_HCR_IN_PARAM, 0x00);
PRM_FIELD(struct mlxprm_hca_command_register_st, MLX_HCR_INPUT_MODIFIER, 0x08, 31, 0);
PRM_FIELD64(struct mlxprm_hca_command_register_st, MLX_HCR_OUT_PARAM, 0x0c);
PRM_FIELD(struct mlxprm_hca_command_register_st, MLX_HCR_TOKEN, 0x14, 31, 16);
PRM_FIELD(struct mlxprm_hca_command_register_st, MLX_HCR_STATUS, 0x18, 31, 24);
PRM_FIELD(struct mlxprm_hca_command_register_st, MLX_HCR_GO, 0x18, 23, 23);
PRM_FIELD(struct mlxprm_hca_command_register_st, MLX_HCR_T, 0x18, 21,
	  21); /* reserved before Hermon */
PRM_FIELD(struct mlxprm_hca_command_register_st, MLX_HCR_OPCODE_MODIFIER, 0x18, 15, 12);
PRM_FIELD(struct mlxprm_hca_command_register_st, MLX_HCR_OPCODE, 0x18, 11, 0);

PRM_LAYOUT(mlxprm_query_fw_st, 0x100);
PRM_FIELD(struct mlxprm_query_fw_st, MLX_FW_PAGES, 0x00, 31, 16); /* reserved on Tavor */
PRM_FIELD(struct mlxprm_query_fw_st, MLX_FW_REV_MAJOR, 0x00, 15, 0);
PRM_FIELD(struct mlxprm_query_fw_st, MLX_FW_REV_SUBMINOR, 0x04, 31, 16);
PRM_FIELD(struct mlxprm_query_fw_st, MLX_FW_REV_MINOR, 0x04, 15, 0);
PRM_FIELD(struct mlxprm_query_fw_st, MLX_FW_CMD_INTERFACE_REV, 0x08, 15, 0);
PRM_FIELD64(struct mlxprm_query_fw_st, MLX_FW_ERROR_BUF_START, 0x30);
PRM_FIELD(struct mlxprm_query_fw_st, MLX_FW_ERROR_BUF_SIZE, 0x38, 31, 0); /* in dwords */

/* dev_lim.h says which fields each family has. */
PRM_LAYOUT(mlxprm_query_dev_lim_st, 0x100);
PRM_FIELD(struct mlxprm_query_dev_lim_st, MLX_LIM_LOG_MAX_SRQ_SZ, 0x10, 31, 24);
PRM_FIELD(struct mlxprm_query_dev_lim_st, MLX_LIM_LOG_MAX_QP_SZ, 0x10, 23, 16);
PRM_FIELD(struct mlxprm_query_dev_lim_st, MLX_LIM_LOG2_RSVD_QPS, 0x10, 11, 8);
PRM_FIELD(struct mlxprm_query_dev_lim_st, MLX_LIM_LOG_MAX_QP, 0x10, 4, 0);
PRM_FIELD(struct mlxprm_query_dev_lim_st, MLX_LIM_LOG2_RSVD_SRQS, 0x14, 31, 28);
PRM_FIELD(struct mlxprm_query_dev_lim_st, MLX_LIM_LOG_MAX_SRQS, 0x14, 20, 16);
PRM_FIELD(struct mlxprm_query_dev_lim_st, MLX_LIM_LOG2_RSVD_EES, 0x14, 11, 8);
PRM_FIELD(struct mlxprm_query_dev_lim_st, MLX_LIM_LOG_MAX_EE, 0x14, 4, 0);
PRM_FIELD(struct mlxprm_query_dev_lim_st, MLX_LIM_LOG_MAX_CQ_SZ, 0x18, 23, 16);
PRM_FIELD(struct mlxprm_query_dev_lim_st, MLX_LIM_LOG2_RSVD_CQS, 0x18, 11, 8);
PRM_FIELD(struct mlxprm_query_dev_lim_st, MLX_LIM_LOG_MAX_CQ, 0x18, 4, 0);
PRM_FIELD(struct mlxprm_query_dev_lim_st, MLX_LIM_LOG_MAX_MPTS, 0x1c, 21, 16);
PRM_FIELD(struct mlxprm_query_dev_lim_st, MLX_LIM_NUM_RSVD_EQS, 0x1c, 11, 8);
PRM_FIELD(struct mlxprm_query_dev_lim_st, MLX_LIM_LOG_MAX_EQ, 0x1c, 2, 0);
PRM_FIELD(struct mlxprm_query_dev_lim_st, MLX_LIM_LOG2_RSVD_MTTS, 0x20, 31, 28);
PRM_FIELD(struct mlxprm_query_dev_lim_st, MLX_LIM_LOG_MAX_MRW_SZ, 0x20, 23, 16);
PRM_FIELD(struct mlxprm_query_dev_lim_st, MLX_LIM_LOG2_RSVD_MRWS, 0x20, 11, 8);
PRM_FIELD(struct mlxprm_query_dev_lim_st, MLX_LIM_LOG_MAX_MTTS, 0x20, 5, 0);
PRM_FIELD(struct mlxprm_query_dev_lim_st, MLX_LIM_LOG_MAX_AV, 0x24, 5, 0);
PRM_FIELD(struct mlxprm_query_dev_lim_st, MLX_LIM_LOG_MAX_RA_REQ_QP, 0x28, 21, 16);
PRM_FIELD(struct mlxprm_query_dev_lim_st, MLX_LIM_LOG_MAX_RA_RES_QP, 0x28, 5, 0);
PRM_FIELD(struct mlxprm_query_dev_lim_st, MLX_LIM_LOG_MAX_RA_RES_GLOBAL, 0x2c, 5, 0);
PRM_FIELD(struct mlxprm_query_dev_lim_st, MLX_LIM_RSZ_SRQ, 0x30, 0, 0);
PRM_FIELD(struct mlxprm_query_dev_lim_st, MLX_LIM_LOCAL_CA_ACK_DELAY, 0x34, 20, 16);
PRM_FIELD(struct mlxprm_query_dev_lim_st, MLX_LIM_MAX_MTU, 0x34, 15, 12);
PRM_FIELD(struct mlxprm_query_dev_lim_st, MLX_LIM_MAX_PORT_WIDTH, 0x34, 11, 8);
PRM_FIELD(struct mlxprm_query_dev_lim_st, MLX_LIM_MAX_VL, 0x34, 7, 4);
PRM_FIELD(struct mlxprm_query_dev_lim_st, MLX_LIM_NUM_PORTS, 0x34, 3, 0);
PRM_FIELD(struct mlxprm_query_dev_lim_st, MLX_LIM_LOG_MAX_GID, 0x38, 3, 0);
PRM_FIELD(struct mlxprm_query_dev_lim_st, MLX_LIM_STAT_RATE_SUPPORT, 0x3c, 31, 16);
PRM_FIELD(struct mlxprm_query_dev_lim_st, MLX_LIM_LOG_MAX_PKEY, 0x3c, 3, 0);
PRM_FIELD(struct mlxprm_query_dev_lim_st, MLX_LIM_FLAGS, 0x44, 31, 0);
PRM_FIELD(struct mlxprm_query_dev_lim_st, MLX_LIM_NUM_RSVD_UARS, 0x48, 31, 28);
PRM_FIELD(struct mlxprm_query_dev_lim_st, MLX_LIM_UAR_SZ, 0x48, 21, 16); /* log2 of MiB */
PRM_FIELD(struct mlxprm_query_dev_lim_st, MLX_LIM_LOG_PG_SZ, 0x48, 7, 0);
PRM_FIELD(struct mlxprm_query_dev_lim_st, MLX_LIM_MAX_SG_SQ, 0x50, 23, 16);
PRM_FIELD(struct mlxprm_query_dev_lim_st, MLX_LIM_MAX_DESC_SZ_SQ, 0x50, 15, 0);
PRM_FIELD(struct mlxprm_query_dev_lim_st, MLX_LIM_MAX_SG_RQ, 0x54, 23, 16);
PRM_FIELD(struct mlxprm_query_dev_lim_st, MLX_LIM_MAX_DESC_SZ_RQ, 0x54, 15, 0);
PRM_FIELD(struct mlxprm_query_dev_lim_st, MLX_LIM_LOG_MAX_QP_MCG, 0x60, 23, 16);
PRM_FIELD(struct mlxprm_query_dev_lim_st, MLX_LIM_NUM_RSVD_MCGS, 0x60, 11, 8);
PRM_FIELD(struct mlxprm_query_dev_lim_st, MLX_LIM_LOG_MAX_MCG, 0x60, 7, 0);
PRM_FIELD(struct mlxprm_query_dev_lim_st, MLX_LIM_NUM_RSVD_PDS, 0x64, 31, 28);
PRM_FIELD(struct mlxprm_query_dev_lim_st, MLX_LIM_LOG_MAX_PD, 0x64, 21, 16);
PRM_FIELD(struct mlxprm_query_dev_lim_st, MLX_LIM_NUM_RSVD_RDDS, 0x64, 15, 12);
PRM_FIELD(struct mlxprm_query_dev_lim_st, MLX_LIM_LOG_MAX_RDDS, 0x64, 5, 0);
PRM_FIELD(struct mlxprm_query_dev_lim_st, MLX_LIM_EEC_ENTRY_SZ, 0x80, 31, 16);
PRM_FIELD(struct mlxprm_query_dev_lim_st, MLX_LIM_QPC_ENTRY_SZ, 0x80, 15, 0);
PRM_FIELD(struct mlxprm_query_dev_lim_st, MLX_LIM_EEEC_ENTRY_SZ, 0x84, 31, 16);
PRM_FIELD(struct mlxprm_query_dev_lim_st, MLX_LIM_EQPC_ENTRY_SZ, 0x84, 15, 0);
PRM_FIELD(struct mlxprm_query_dev_lim_st, MLX_LIM_EQC_ENTRY_SZ, 0x88, 31, 16);
PRM_FIELD(struct mlxprm_query_dev_lim_st, MLX_LIM_CQC_ENTRY_SZ, 0x88, 15, 0);
PRM_FIELD(struct mlxprm_query_dev_lim_st, MLX_LIM_SRQ_ENTRY_SZ, 0x8c, 31, 16);
PRM_FIELD(struct mlxprm_query_dev_lim_st, MLX_LIM_UAR_SCRATCH_ENTRY_SZ, 0x8c, 15, 0);
PRM_FIELD(struct mlxprm_query_dev_lim_st, MLX_LIM_MTT_ENTRY_SZ, 0x90, 31, 16);
PRM_FIELD(struct mlxprm_query_dev_lim_st, MLX_LIM_MPT_ENTRY_SZ, 0x90, 15, 0);
PRM_FIELD(struct mlxprm_query_dev_lim_st, MLX_LIM_LOG_PBL_SZ, 0x94, 13, 8);
PRM_FIELD(struct mlxprm_query_dev_lim_st, MLX_LIM_BMME_FLAGS, 0x94, 7, 0);
PRM_FIELD(struct mlxprm_query_dev_lim_st, MLX_LIM_RESD_LKEY, 0x98, 31, 0);
PRM_FIELD(struct mlxprm_query_dev_lim_st, MLX_LIM_LAMR, 0x9c, 0, 0);
PRM_FIELD64(struct mlxprm_query_dev_lim_st, MLX_LIM_MAX_ICM_SIZE, 0xa0);

PRM_LAYOUT(mlxprm_query_adapter_st, 0x100);
PRM_FIELD(struct mlxprm_query_adapter_st, MLX_ADAPTER_FIRST_SIGNATURE, 0x20, 31, 16);
PRM_PART(struct mlxprm_query_adapter_st, MLX_ADAPTER_TOPSPIN_ID, 0x40, 32);
PRM_PART(struct mlxprm_query_adapter_st, MLX_ADAPTER_PSID, 0xf0, 16);
PRM_FIELD(struct mlxprm_query_adapter_st, MLX_ADAPTER_LAST_SIGNATURE, 0xfc, 15, 0);

PRM_LAYOUT(mlxprm_virtual_physical_mapping_st, 0x10);
PRM_FIELD64(struct mlxprm_virtual_physical_mapping_st, MLX_MAPPING_VA, 0x00);
PRM_FIELD64(struct mlxprm_virtual_physical_mapping_st, MLX_MAPPING_PA, 0x08);
PRM_FIELD(struct mlxprm_virtual_physical_mapping_st, MLX_MAPPING_LOG2SIZE, 0x0c, 5,
	  0); /* in pages */

/* Three parts of INIT_HCA. */
PRM_LAYOUT(mlxprm_qpcbaseaddr_st, 0x80);
PRM_FIELD64(struct mlxprm_qpcbaseaddr_st, MLX_BASES_QPC_BASE_ADDR, 0x10);
PRM_FIELD(struct mlxprm_qpcbaseaddr_st, MLX_BASES_LOG_NUM_OF_QP, 0x14, 4, 0);
PRM_FIELD64(struct mlxprm_qpcbaseaddr_st, MLX_BASES_SRQC_BASE_ADDR, 0x28);
PRM_FIELD(struct mlxprm_qpcbaseaddr_st, MLX_BASES_LOG_NUM_OF_SRQ, 0x2c, 4, 0);
PRM_FIELD64(struct mlxprm_qpcbaseaddr_st, MLX_BASES_CQC_BASE_ADDR, 0x30);
PRM_FIELD(struct mlxprm_qpcbaseaddr_st, MLX_BASES_LOG_NUM_OF_CQ, 0x34, 4, 0);
PRM_FIELD64(struct mlxprm_qpcbaseaddr_st, MLX_BASES_EQC_BASE_ADDR, 0x60);
PRM_FIELD(struct mlxprm_qpcbaseaddr_st, MLX_BASES_LOG_NUM_EQ, 0x64, 3, 0);
PRM_FIELD64(struct mlxprm_qpcbaseaddr_st, MLX_BASES_RDB_BASE_ADDR, 0x70);

PRM_LAYOUT(mlxprm_multicastparam_st, 0x20);
PRM_FIELD64(struct mlxprm_multicastparam_st, MLX_MC_BASE_ADDR, 0x00);
PRM_FIELD(struct mlxprm_multicastparam_st, MLX_MC_LOG_MC_TABLE_ENTRY_SZ, 0x10, 15,
	  0); /* Hermon has five bits */
PRM_FIELD(struct mlxprm_multicastparam_st, MLX_MC_TABLE_HASH_SZ, 0x14, 16,
	  0); /* Hermon takes its logarithm */
PRM_FIELD(struct mlxprm_multicastparam_st, MLX_MC_HASH_FN, 0x18, 26, 24);
PRM_FIELD(struct mlxprm_multicastparam_st, MLX_MC_LOG_MC_TABLE_SZ, 0x18, 4, 0);

PRM_LAYOUT(mlxprm_tptparams_st, 0x20);
PRM_FIELD64(struct mlxprm_tptparams_st, MLX_TPT_MPT_BASE_ADR, 0x00);
PRM_FIELD(struct mlxprm_tptparams_st, MLX_TPT_PFTO, 0x08, 12, 8);
PRM_FIELD(struct mlxprm_tptparams_st, MLX_TPT_LOG_MPT_SZ, 0x08, 5, 0);
PRM_FIELD64(struct mlxprm_tptparams_st, MLX_TPT_MTT_BASE_ADDR, 0x10);
PRM_FIELD64(struct mlxprm_tptparams_st, MLX_TPT_CMPT_BASE_ADR, 0x18); /* Hermon only */

PRM_LAYOUT(mlxprm_mpt_st, 0x40);
PRM_FIELD(struct mlxprm_mpt_st, MLX_MPT_STATUS, 0x00, 31, 28);
PRM_FIELD(struct mlxprm_mpt_st, MLX_MPT_M_IO, 0x00, 17, 17); /* host memory, not the card's */
PRM_FIELD(struct mlxprm_mpt_st, MLX_MPT_RW, 0x00, 13, 13);
PRM_FIELD(struct mlxprm_mpt_st, MLX_MPT_RR, 0x00, 12, 12);
PRM_FIELD(struct mlxprm_mpt_st, MLX_MPT_LW, 0x00, 11, 11);
PRM_FIELD(struct mlxprm_mpt_st, MLX_MPT_LR, 0x00, 10, 10);
PRM_FIELD(struct mlxprm_mpt_st, MLX_MPT_PA, 0x00, 9, 9);
PRM_FIELD(struct mlxprm_mpt_st, MLX_MPT_R_W, 0x00, 8, 8);
PRM_FIELD(struct mlxprm_mpt_st, MLX_MPT_PAGE_SIZE, 0x04, 4, 0); /* before Hermon: 4 KiB << n */
PRM_FIELD(struct mlxprm_mpt_st, MLX_MPT_MEM_KEY, 0x08, 31, 0);
PRM_FIELD(struct mlxprm_mpt_st, MLX_MPT_PD, 0x0c, 23, 0);
PRM_FIELD64(struct mlxprm_mpt_st, MLX_MPT_START_ADDRESS, 0x10);
PRM_FIELD64(struct mlxprm_mpt_st, MLX_MPT_REG_WND_LEN, 0x18);
PRM_FIELD64(struct mlxprm_mpt_st, MLX_MPT_MTT_ADR, 0x2c);
PRM_FIELD(struct mlxprm_mpt_st, MLX_MPT_ENTITY_SIZE, 0x38, 20, 0); /* Hermon: a page is 1 << n */

PRM_LAYOUT(mlxprm_write_mtt_st, 0x18);
PRM_FIELD64(struct mlxprm_write_mtt_st, MLX_WRITE_MTT_BASE_ADDR, 0x00);
PRM_PART(struct mlxprm_write_mtt_st, MLX_WRITE_MTT_ENTRIES, 0x10, 8); /* the first of them */

PRM_LAYOUT(mlxprm_event_queue_entry_st, 0x20);
PRM_FIELD(struct mlxprm_event_queue_entry_st, MLX_EQE_EVENT_TYPE, 0x00, 23, 16);
PRM_FIELD(struct mlxprm_event_queue_entry_st, MLX_EQE_EVENT_SUB_TYPE, 0x00, 7, 0);
/* These two are of ConnectX-3's port management event. */
PRM_FIELD(struct mlxprm_event_queue_entry_st, MLX_EQE_MANAGED_PORT, 0x04, 7, 0);
PRM_FIELD(struct mlxprm_event_queue_entry_st, MLX_EQE_REREGISTER, 0x0c, 3, 3);
PRM_FIELD(struct mlxprm_event_queue_entry_st, MLX_EQE_PORT, 0x0c, 29, 28); /* of a port event */
PRM_FIELD(struct mlxprm_event_queue_entry_st, MLX_EQE_OWNER, 0x1c, 7, 7);

/* The mailbox of a QP transition. The QP's context starts at 0x08. */
PRM_LAYOUT(mlxprm_qp_ee_state_transitions_st, 0x200);
PRM_FIELD(struct mlxprm_qp_ee_state_transitions_st, MLX_TRANSITION_OPT_PARAM_MASK, 0x00, 31, 0);
PRM_PART(struct mlxprm_qp_ee_state_transitions_st, MLX_TRANSITION_QPC_EEC_DATA, 0x08, 0xf8);

PRM_LAYOUT(mlxprm_queue_pair_ee_context_entry_st, 0xc0);
PRM_FIELD(struct mlxprm_queue_pair_ee_context_entry_st, MLX_QPC_STATE, 0x00, 31, 28);
PRM_FIELD(struct mlxprm_queue_pair_ee_context_entry_st, MLX_QPC_ST, 0x00, 18, 16);
PRM_FIELD(struct mlxprm_queue_pair_ee_context_entry_st, MLX_QPC_PM_STATE, 0x00, 12, 11);
PRM_FIELD(struct mlxprm_queue_pair_ee_context_entry_st, MLX_QPC_MTU, 0x08, 31, 29);
PRM_FIELD(struct mlxprm_queue_pair_ee_context_entry_st, MLX_QPC_MSG_MAX, 0x08, 28, 24);
/* These four are reserved on Tavor. A stride is 16 << n bytes. */
PRM_FIELD(struct mlxprm_queue_pair_ee_context_entry_st, MLX_QPC_LOG_RQ_SIZE, 0x08, 22, 19);
PRM_FIELD(struct mlxprm_queue_pair_ee_context_entry_st, MLX_QPC_LOG_RQ_STRIDE, 0x08, 18, 16);
PRM_FIELD(struct mlxprm_queue_pair_ee_context_entry_st, MLX_QPC_LOG_SQ_SIZE, 0x08, 14, 11);
PRM_FIELD(struct mlxprm_queue_pair_ee_context_entry_st, MLX_QPC_LOG_SQ_STRIDE, 0x08, 10, 8);
PRM_FIELD(struct mlxprm_queue_pair_ee_context_entry_st, MLX_QPC_USR_PAGE, 0x0c, 23, 0);
PRM_FIELD(struct mlxprm_queue_pair_ee_context_entry_st, MLX_QPC_LOCAL_QPN_EEN, 0x10, 23, 0);
PRM_FIELD(struct mlxprm_queue_pair_ee_context_entry_st, MLX_QPC_REMOTE_QPN_EEN, 0x14, 23, 0);
PRM_FIELD(struct mlxprm_queue_pair_ee_context_entry_st, MLX_QPC_ACK_REQ_FREQ, 0x70, 31, 28);
PRM_FIELD(struct mlxprm_queue_pair_ee_context_entry_st, MLX_QPC_RETRY_COUNT, 0x70, 18, 16);
PRM_FIELD(struct mlxprm_queue_pair_ee_context_entry_st, MLX_QPC_NEXT_SEND_PSN, 0x78, 23, 0);
PRM_FIELD(struct mlxprm_queue_pair_ee_context_entry_st, MLX_QPC_CQN_SND, 0x7c, 23, 0);
PRM_FIELD(struct mlxprm_queue_pair_ee_context_entry_st, MLX_QPC_RRA_MAX, 0x90, 23, 21);
PRM_FIELD(struct mlxprm_queue_pair_ee_context_entry_st, MLX_QPC_RRE, 0x90, 15, 15);
PRM_FIELD(struct mlxprm_queue_pair_ee_context_entry_st, MLX_QPC_RWE, 0x90, 14, 14);
PRM_FIELD(struct mlxprm_queue_pair_ee_context_entry_st, MLX_QPC_MIN_RNR_NAK, 0x94, 28, 24);
PRM_FIELD(struct mlxprm_queue_pair_ee_context_entry_st, MLX_QPC_NEXT_RCV_PSN, 0x94, 23, 0);
PRM_FIELD(struct mlxprm_queue_pair_ee_context_entry_st, MLX_QPC_CQN_RCV, 0x9c, 23, 0);
PRM_FIELD(struct mlxprm_queue_pair_ee_context_entry_st, MLX_QPC_Q_KEY, 0xa8, 31, 0);

/* An address vector. The path in a QP's context is laid out like it, from the second dword on. */
PRM_LAYOUT(mlxprm_ud_address_vector_st, 0x20);
PRM_FIELD(struct mlxprm_ud_address_vector_st, MLX_AV_PORT_NUMBER, 0x00, 25, 24);
PRM_FIELD(struct mlxprm_ud_address_vector_st, MLX_AV_PD, 0x00, 23, 0);
PRM_FIELD(struct mlxprm_ud_address_vector_st, MLX_AV_G, 0x04, 23, 23);
PRM_FIELD(struct mlxprm_ud_address_vector_st, MLX_AV_MY_LID_PATH_BITS, 0x04, 22, 16);
PRM_FIELD(struct mlxprm_ud_address_vector_st, MLX_AV_RLID, 0x04, 15, 0);
PRM_FIELD(struct mlxprm_ud_address_vector_st, MLX_AV_MGID_INDEX, 0x08, 21, 16);
PRM_FIELD(struct mlxprm_ud_address_vector_st, MLX_AV_MSG, 0x08, 13, 12); /* reserved on Hermon */
PRM_FIELD(struct mlxprm_ud_address_vector_st, MLX_AV_MAX_STAT_RATE, 0x08, 11,
	  8); /* three bits before Hermon */
PRM_FIELD(struct mlxprm_ud_address_vector_st, MLX_AV_HOP_LIMIT, 0x08, 7, 0);
PRM_FIELD(struct mlxprm_ud_address_vector_st, MLX_AV_SL, 0x0c, 31, 28);
PRM_FIELD(struct mlxprm_ud_address_vector_st, MLX_AV_TCLASS, 0x0c, 27, 20);
PRM_FIELD(struct mlxprm_ud_address_vector_st, MLX_AV_FLOW_LABEL, 0x0c, 19, 0);
PRM_PART(struct mlxprm_ud_address_vector_st, MLX_AV_RGID, 0x10, 16);
PRM_FIELD(struct mlxprm_ud_address_vector_st, MLX_AV_RGID_31_0, 0x1c, 31, 0);

PRM_LAYOUT(mlxprm_wqe_segment_ud_st, 0x30);
PRM_PART(struct mlxprm_wqe_segment_ud_st, MLX_UD_UD_ADDRESS_VECTOR, 0x00,
	 0x20); /* Tavor points to it instead */
PRM_FIELD(struct mlxprm_wqe_segment_ud_st, MLX_UD_DESTINATION_QP, 0x20, 23, 0);
PRM_FIELD(struct mlxprm_wqe_segment_ud_st, MLX_UD_Q_KEY, 0x24, 31, 0);

PRM_LAYOUT(mlxprm_wqe_segment_data_ptr_st, 0x10);
PRM_FIELD(struct mlxprm_wqe_segment_data_ptr_st, MLX_DATA_INLINE, 0x00, 31,
	  31); /* the bytes follow this dword, in place of the rest */
PRM_FIELD(struct mlxprm_wqe_segment_data_ptr_st, MLX_DATA_BYTE_COUNT, 0x00, 30, 0);
PRM_FIELD(struct mlxprm_wqe_segment_data_ptr_st, MLX_DATA_L_KEY, 0x04, 31, 0);
PRM_FIELD64(struct mlxprm_wqe_segment_data_ptr_st, MLX_DATA_LOCAL_ADDRESS, 0x08);

PRM_LAYOUT(mlxprm_mgm_entry_st, 0x100);
PRM_FIELD(struct mlxprm_mgm_entry_st, MLX_MGM_NEXT_GID_INDEX, 0x00, 31, 6);
PRM_FIELD(struct mlxprm_mgm_entry_st, MLX_MGM_MEMBERS_COUNT, 0x04, 23, 0); /* Hermon only */
PRM_PART(struct mlxprm_mgm_entry_st, MLX_MGM_MGID, 0x10, 16);
PRM_PART(struct mlxprm_mgm_entry_st, MLX_MGM_QPS, 0x20, 0xe0);

/* Arbel's manual has the details one dword earlier. Linux has them here on every family. */
PRM_LAYOUT(mlxprm_mad_ifc_st, 0x200);
PRM_PART(struct mlxprm_mad_ifc_st, MLX_MAD_REQUEST_MAD_PACKET, 0x00, 256);
PRM_FIELD(struct mlxprm_mad_ifc_st, MLX_MAD_MY_QPN, 0x100, 23, 0);
PRM_FIELD(struct mlxprm_mad_ifc_st, MLX_MAD_RQPN, 0x108, 23, 0);
PRM_FIELD(struct mlxprm_mad_ifc_st, MLX_MAD_SL, 0x10c, 31, 28);
PRM_FIELD(struct mlxprm_mad_ifc_st, MLX_MAD_G, 0x10c, 23, 23);
PRM_FIELD(struct mlxprm_mad_ifc_st, MLX_MAD_ML_PATH, 0x10c, 22, 16);
PRM_FIELD(struct mlxprm_mad_ifc_st, MLX_MAD_RLID, 0x10c, 15, 0); /* reserved on Hermon */
PRM_FIELD(struct mlxprm_mad_ifc_st, MLX_MAD_PKEY_INDX, 0x110, 15, 0);
PRM_PART(struct mlxprm_mad_ifc_st, MLX_MAD_GRH, 0x140, 40);
