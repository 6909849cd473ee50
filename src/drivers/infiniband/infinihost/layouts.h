/* What Tavor and Arbel lay out alike, and Hermon does not. */
#pragma once

#include "../prm/prm.h"

PRM_LAYOUT(infinihostprm_qpcbaseaddr_st, 0x80);
PRM_FIELD64(struct infinihostprm_qpcbaseaddr_st, INFINIHOST_BASES_EEC_BASE_ADDR, 0x20);
PRM_FIELD(struct infinihostprm_qpcbaseaddr_st, INFINIHOST_BASES_LOG_NUM_OF_EE, 0x24, 4, 0);
PRM_FIELD64(struct infinihostprm_qpcbaseaddr_st, INFINIHOST_BASES_EQPC_BASE_ADDR, 0x40);
PRM_FIELD64(struct infinihostprm_qpcbaseaddr_st, INFINIHOST_BASES_EEEC_BASE_ADDR, 0x50);

PRM_LAYOUT(infinihostprm_init_ib_st, 0x100);
PRM_FIELD(struct infinihostprm_init_ib_st, INFINIHOST_INIT_IB_MTU_CAP, 0x00, 15, 12);
PRM_FIELD(struct infinihostprm_init_ib_st, INFINIHOST_INIT_IB_PORT_WIDTH_CAP, 0x00, 11, 8);
PRM_FIELD(struct infinihostprm_init_ib_st, INFINIHOST_INIT_IB_VL_CAP, 0x00, 7, 4);
PRM_FIELD(struct infinihostprm_init_ib_st, INFINIHOST_INIT_IB_MAX_GID, 0x04, 15, 0);
PRM_FIELD(struct infinihostprm_init_ib_st, INFINIHOST_INIT_IB_MAX_PKEY, 0x08, 15, 0);

PRM_LAYOUT(infinihostprm_queue_pair_ee_context_entry_st, 0xc0);
PRM_FIELD(struct infinihostprm_queue_pair_ee_context_entry_st, INFINIHOST_QPC_DE, 0x00, 8, 8);
PRM_PART(struct infinihostprm_queue_pair_ee_context_entry_st, INFINIHOST_QPC_PRIMARY_ADDRESS_PATH,
	 0x20, 0x20);
PRM_FIELD(struct infinihostprm_queue_pair_ee_context_entry_st, INFINIHOST_QPC_PD, 0x64, 23, 0);
PRM_FIELD(struct infinihostprm_queue_pair_ee_context_entry_st, INFINIHOST_QPC_WQE_BASE_ADR_H, 0x68,
	  31, 0);
PRM_FIELD(struct infinihostprm_queue_pair_ee_context_entry_st, INFINIHOST_QPC_WQE_LKEY, 0x6c, 31,
	  0);
PRM_FIELD(struct infinihostprm_queue_pair_ee_context_entry_st, INFINIHOST_QPC_FLIGHT_LIM, 0x70, 27,
	  24);
PRM_FIELD(struct infinihostprm_queue_pair_ee_context_entry_st, INFINIHOST_QPC_SWE, 0x70, 14, 14);
PRM_FIELD(struct infinihostprm_queue_pair_ee_context_entry_st, INFINIHOST_QPC_SSC, 0x70, 3, 3);
PRM_FIELD(struct infinihostprm_queue_pair_ee_context_entry_st, INFINIHOST_QPC_RSC, 0x90, 3, 3);
PRM_FIELD(struct infinihostprm_queue_pair_ee_context_entry_st, INFINIHOST_QPC_RA_BUFF_INDX, 0x98,
	  31, 5);

PRM_LAYOUT(infinihostprm_address_path_st, 0x20);
PRM_FIELD(struct infinihostprm_address_path_st, INFINIHOST_PATH_PORT_NUMBER, 0x00, 25, 24);
PRM_FIELD(struct infinihostprm_address_path_st, INFINIHOST_PATH_PKEY_INDEX, 0x00, 6, 0);
PRM_FIELD(struct infinihostprm_address_path_st, INFINIHOST_PATH_RNR_RETRY, 0x04, 31, 29);
PRM_FIELD(struct infinihostprm_address_path_st, INFINIHOST_PATH_ACK_TIMEOUT, 0x08, 31, 27);

/* The head of every WQE: where the next one lies, and what it is. */
PRM_LAYOUT(infinihostprm_wqe_segment_next_st, 0x08);
PRM_FIELD(struct infinihostprm_wqe_segment_next_st, INFINIHOST_NEXT_NDA_31_6, 0x00, 31, 6);
PRM_FIELD(struct infinihostprm_wqe_segment_next_st, INFINIHOST_NEXT_NOPCODE, 0x00, 4, 0);
PRM_FIELD(struct infinihostprm_wqe_segment_next_st, INFINIHOST_NEXT_DBD, 0x04, 7,
	  7); /* the next WQE has a doorbell of its own; always set on Arbel's sends */
PRM_FIELD(struct infinihostprm_wqe_segment_next_st, INFINIHOST_NEXT_NDS, 0x04, 5, 0);

PRM_LAYOUT(infinihostprm_wqe_segment_ctrl_send_st, 0x08);
PRM_FIELD(struct infinihostprm_wqe_segment_ctrl_send_st, INFINIHOST_SEND_TCP_UDP, 0x00, 5, 5);
PRM_FIELD(struct infinihostprm_wqe_segment_ctrl_send_st, INFINIHOST_SEND_IP, 0x00, 4, 4);
PRM_FIELD(struct infinihostprm_wqe_segment_ctrl_send_st, INFINIHOST_SEND_C, 0x00, 3, 3);
PRM_FIELD(struct infinihostprm_wqe_segment_ctrl_send_st, INFINIHOST_SEND_ALWAYS1, 0x00, 0, 0);

PRM_LAYOUT(infinihostprm_wqe_segment_ctrl_mlx_st, 0x08);
PRM_FIELD(struct infinihostprm_wqe_segment_ctrl_mlx_st, INFINIHOST_MLX_V15, 0x00, 17, 17);
PRM_FIELD(struct infinihostprm_wqe_segment_ctrl_mlx_st, INFINIHOST_MLX_SLR, 0x00, 16, 16);
PRM_FIELD(struct infinihostprm_wqe_segment_ctrl_mlx_st, INFINIHOST_MLX_MAX_STATRATE, 0x00, 15, 12);
PRM_FIELD(struct infinihostprm_wqe_segment_ctrl_mlx_st, INFINIHOST_MLX_SL, 0x00, 11, 8);
PRM_FIELD(struct infinihostprm_wqe_segment_ctrl_mlx_st, INFINIHOST_MLX_C, 0x00, 3, 3);
PRM_FIELD(struct infinihostprm_wqe_segment_ctrl_mlx_st, INFINIHOST_MLX_RLID, 0x04, 31, 16);

PRM_LAYOUT(infinihostprm_completion_queue_entry_st, 0x20);
PRM_FIELD(struct infinihostprm_completion_queue_entry_st, INFINIHOST_CQE_CHECKSUM_15_8, 0x04, 31,
	  24);
PRM_FIELD(struct infinihostprm_completion_queue_entry_st, INFINIHOST_CQE_CHECKSUM_7_0, 0x08, 31,
	  24);
PRM_FIELD(struct infinihostprm_completion_queue_entry_st, INFINIHOST_CQE_RQPN, 0x08, 23, 0);
PRM_FIELD(struct infinihostprm_completion_queue_entry_st, INFINIHOST_CQE_SL, 0x0c, 31, 28);
PRM_FIELD(struct infinihostprm_completion_queue_entry_st, INFINIHOST_CQE_IPOK, 0x0c, 24, 24);
PRM_FIELD(struct infinihostprm_completion_queue_entry_st, INFINIHOST_CQE_G, 0x0c, 23, 23);
PRM_FIELD(struct infinihostprm_completion_queue_entry_st, INFINIHOST_CQE_ML_PATH, 0x0c, 22, 16);
PRM_FIELD(struct infinihostprm_completion_queue_entry_st, INFINIHOST_CQE_RLID, 0x0c, 15, 0);
PRM_FIELD(struct infinihostprm_completion_queue_entry_st, INFINIHOST_CQE_PKEY_INDX, 0x10, 31,
	  16); /* on QP1 */
PRM_FIELD(struct infinihostprm_completion_queue_entry_st, INFINIHOST_CQE_SYNDROME, 0x10, 31,
	  24); /* in an error entry */
PRM_FIELD(struct infinihostprm_completion_queue_entry_st, INFINIHOST_CQE_BYTE_CNT, 0x14, 31, 0);
PRM_FIELD(struct infinihostprm_completion_queue_entry_st, INFINIHOST_CQE_OPCODE, 0x1c, 31, 24);
PRM_FIELD(struct infinihostprm_completion_queue_entry_st, INFINIHOST_CQE_S, 0x1c, 23, 23);
PRM_FIELD(struct infinihostprm_completion_queue_entry_st, INFINIHOST_CQE_OWNER, 0x1c, 7, 7);
