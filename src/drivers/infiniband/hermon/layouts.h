/* Hermon's own layouts. Those that it shares are in hcr/layouts.h. */
#pragma once

#include "../prm/prm.h"

PRM_LAYOUT(hermonprm_query_fw_st, 0x100);
PRM_FIELD(struct hermonprm_query_fw_st, HERMON_FW_ERROR_BUF_BAR, 0x3c, 31,
	  30); /* half the BAR's index */

PRM_LAYOUT(hermonprm_query_dev_cap_st, 0x100);
PRM_FIELD(struct hermonprm_query_dev_cap_st, HERMON_CAP_NUM_RSVD_EQS, 0x18, 31, 24);
PRM_FIELD(struct hermonprm_query_dev_cap_st, HERMON_CAP_LOG2_RSVD_EQS, 0x1c, 11, 8);
PRM_FIELD(struct hermonprm_query_dev_cap_st, HERMON_CAP_LOG_MAX_EQ, 0x1c, 3, 0);
PRM_FIELD(struct hermonprm_query_dev_cap_st, HERMON_CAP_LOG_MAX_MSG, 0x38, 28, 24);
PRM_FIELD(struct hermonprm_query_dev_cap_st, HERMON_CAP_PORT_MANAGEMENT_EVENT, 0x40, 27, 27);
PRM_FIELD(struct hermonprm_query_dev_cap_st, HERMON_CAP_SENSE_SUPPORT, 0x40, 23,
	  23); /* ConnectX-3 */
PRM_FIELD(struct hermonprm_query_dev_cap_st, HERMON_CAP_DPDP, 0x44, 12,
	  12); /* the ports may differ in type */
PRM_FIELD(struct hermonprm_query_dev_cap_st, HERMON_CAP_RDMARDC_ENTRY_SZ, 0x80, 31, 16);
PRM_FIELD(struct hermonprm_query_dev_cap_st, HERMON_CAP_AUX_ENTRY_SZ, 0x84, 31, 16);
PRM_FIELD(struct hermonprm_query_dev_cap_st, HERMON_CAP_ALTC_ENTRY_SZ, 0x84, 15, 0);
PRM_FIELD(struct hermonprm_query_dev_cap_st, HERMON_CAP_C_MPT_ENTRY_SZ, 0x8c, 15, 0);

PRM_LAYOUT(hermonprm_init_hca_st, 0x200);
PRM_FIELD(struct hermonprm_init_hca_st, HERMON_INIT_VERSION, 0x00, 31, 24);
PRM_FIELD(struct hermonprm_init_hca_st, HERMON_INIT_CE, 0x14, 3, 3);
PRM_FIELD(struct hermonprm_init_hca_st, HERMON_INIT_UDP, 0x14, 0, 0);
PRM_PART(struct hermonprm_init_hca_st, HERMON_INIT_QPC_EEC_CQC_EQC_RDB_PARAMETERS, 0x20, 0x80);
PRM_FIELD64(struct hermonprm_init_hca_st, HERMON_INIT_ALTC_BASE_ADDR, 0x60);
PRM_FIELD64(struct hermonprm_init_hca_st, HERMON_INIT_AUXC_BASE_ADDR, 0x70);
PRM_FIELD(struct hermonprm_init_hca_st, HERMON_INIT_LOG_NUM_RD, 0x94, 2, 0); /* for each QP */
PRM_PART(struct hermonprm_init_hca_st, HERMON_INIT_MULTICAST_PARAMETERS, 0xc0, 0x20);
PRM_PART(struct hermonprm_init_hca_st, HERMON_INIT_TPT_PARAMETERS, 0xf0, 0x20);
PRM_FIELD(struct hermonprm_init_hca_st, HERMON_INIT_LOG_MAX_UARS, 0x128, 11, 8);

PRM_LAYOUT(hermonprm_query_port_cap_st, 0x40);
PRM_FIELD(struct hermonprm_query_port_cap_st, HERMON_PORT_ETH_SUGGESTED, 0x00, 27, 27);
PRM_FIELD(struct hermonprm_query_port_cap_st, HERMON_PORT_ETH, 0x00, 25, 25);
PRM_FIELD(struct hermonprm_query_port_cap_st, HERMON_PORT_IB, 0x00, 24, 24);
PRM_FIELD(struct hermonprm_query_port_cap_st, HERMON_PORT_IB_MTU, 0x00, 19, 16);
PRM_FIELD(struct hermonprm_query_port_cap_st, HERMON_PORT_ETH_MTU, 0x00, 15, 0);
PRM_FIELD(struct hermonprm_query_port_cap_st, HERMON_PORT_LOG_MAX_PKEY, 0x04, 3, 0);
PRM_PART(struct hermonprm_query_port_cap_st, HERMON_PORT_MAC, 0x10, 8); /* in the last six bytes */

PRM_LAYOUT(hermonprm_set_port_ib_st, 0x74);
PRM_FIELD(struct hermonprm_set_port_ib_st, HERMON_SET_PORT_MMC, 0x00, 22, 22); /* apply mtu_cap */
PRM_FIELD(struct hermonprm_set_port_ib_st, HERMON_SET_PORT_MVC, 0x00, 21, 21); /* apply vl_cap */
PRM_FIELD(struct hermonprm_set_port_ib_st, HERMON_SET_PORT_MTU_CAP, 0x00, 15, 12);
PRM_FIELD(struct hermonprm_set_port_ib_st, HERMON_SET_PORT_VL_CAP, 0x00, 7, 4);
PRM_FIELD(struct hermonprm_set_port_ib_st, HERMON_SET_PORT_CAPABILITY_MASK, 0x04, 31, 0);

/* Queues name their memory by the offset of an MTT entry, and the size of its page. */
PRM_LAYOUT(hermonprm_eqc_st, 0x40);
PRM_FIELD(struct hermonprm_eqc_st, HERMON_EQC_ST, 0x00, 11, 8);
PRM_FIELD(struct hermonprm_eqc_st, HERMON_EQC_LOG_EQ_SIZE, 0x0c, 28, 24);
PRM_FIELD64(struct hermonprm_eqc_st, HERMON_EQC_MTT_BASE_ADDR, 0x18);

PRM_LAYOUT(hermonprm_completion_queue_context_st, 0x40);
PRM_FIELD(struct hermonprm_completion_queue_context_st, HERMON_CQC_LOG_CQ_SIZE, 0x0c, 28, 24);
PRM_FIELD(struct hermonprm_completion_queue_context_st, HERMON_CQC_USR_PAGE, 0x0c, 23, 0);
PRM_FIELD(struct hermonprm_completion_queue_context_st, HERMON_CQC_C_EQN, 0x14, 7, 0);
PRM_FIELD64(struct hermonprm_completion_queue_context_st, HERMON_CQC_MTT_BASE_ADDR, 0x18);
PRM_FIELD(struct hermonprm_completion_queue_context_st, HERMON_CQC_LOG2_PAGE_SIZE, 0x18, 29, 24);
PRM_FIELD64(struct hermonprm_completion_queue_context_st, HERMON_CQC_DB_RECORD_ADDR, 0x38);

PRM_LAYOUT(hermonprm_queue_pair_ee_context_entry_st, 0xf8);
PRM_FIELD(struct hermonprm_queue_pair_ee_context_entry_st, HERMON_QPC_PD, 0x04, 23, 0);
PRM_PART(struct hermonprm_queue_pair_ee_context_entry_st, HERMON_QPC_PRIMARY_ADDRESS_PATH, 0x18,
	 0x2c);
PRM_FIELD(struct hermonprm_queue_pair_ee_context_entry_st, HERMON_QPC_RNR_RETRY, 0x70, 15, 13);
PRM_FIELD64(struct hermonprm_queue_pair_ee_context_entry_st, HERMON_QPC_DB_RECORD_ADDR, 0xa0);
PRM_FIELD64(struct hermonprm_queue_pair_ee_context_entry_st, HERMON_QPC_MTT_BASE_ADDR, 0xc8);
PRM_FIELD(struct hermonprm_queue_pair_ee_context_entry_st, HERMON_QPC_LOG2_PAGE_SIZE, 0xc8, 29, 24);

PRM_LAYOUT(hermonprm_address_path_st, 0x2c);
PRM_FIELD(struct hermonprm_address_path_st, HERMON_PATH_PKEY_INDEX, 0x00, 6, 0);
PRM_FIELD(struct hermonprm_address_path_st, HERMON_PATH_ACK_TIMEOUT, 0x08, 31, 27);
PRM_FIELD(struct hermonprm_address_path_st, HERMON_PATH_SCHED_QUEUE, 0x20, 31, 24);

PRM_LAYOUT(hermonprm_wqe_segment_ctrl_send_st, 0x10);
PRM_FIELD(struct hermonprm_wqe_segment_ctrl_send_st, HERMON_SEND_OWNER, 0x00, 31, 31);
PRM_FIELD(struct hermonprm_wqe_segment_ctrl_send_st, HERMON_SEND_OPCODE, 0x00, 4, 0);
PRM_FIELD(struct hermonprm_wqe_segment_ctrl_send_st, HERMON_SEND_DS, 0x04, 5, 0);
PRM_FIELD(struct hermonprm_wqe_segment_ctrl_send_st, HERMON_SEND_TCP_UDP, 0x08, 5, 5);
PRM_FIELD(struct hermonprm_wqe_segment_ctrl_send_st, HERMON_SEND_IP, 0x08, 4, 4);
PRM_FIELD(struct hermonprm_wqe_segment_ctrl_send_st, HERMON_SEND_C, 0x08, 3, 2);
PRM_FIELD(struct hermonprm_wqe_segment_ctrl_send_st, HERMON_SEND_S, 0x08, 1,
	  1); /* Ethernet: no ICRC */

/*
 * The control segment of a send on QP0 or QP1, with every field. FL forces a loopback, SLR keeps
 * the SLID of our header, V15 sends on VL 15, and ICRC leaves the packet's last dword as it is.
 */
PRM_LAYOUT(hermonprm_wqe_segment_ctrl_mlx_st, 0x10);
PRM_FIELD(struct hermonprm_wqe_segment_ctrl_mlx_st, HERMON_MLX_OWNER, 0x00, 31, 31);
PRM_FIELD(struct hermonprm_wqe_segment_ctrl_mlx_st, HERMON_MLX_OPCODE, 0x00, 4, 0);
PRM_FIELD(struct hermonprm_wqe_segment_ctrl_mlx_st, HERMON_MLX_DS, 0x04, 5, 0);
PRM_FIELD(struct hermonprm_wqe_segment_ctrl_mlx_st, HERMON_MLX_V15, 0x08, 17, 17);
PRM_FIELD(struct hermonprm_wqe_segment_ctrl_mlx_st, HERMON_MLX_SLR, 0x08, 16, 16);
PRM_FIELD(struct hermonprm_wqe_segment_ctrl_mlx_st, HERMON_MLX_MAX_STATRATE, 0x08, 15, 12);
PRM_FIELD(struct hermonprm_wqe_segment_ctrl_mlx_st, HERMON_MLX_SL, 0x08, 11, 8);
PRM_FIELD(struct hermonprm_wqe_segment_ctrl_mlx_st, HERMON_MLX_ICRC, 0x08, 4, 4);
PRM_FIELD(struct hermonprm_wqe_segment_ctrl_mlx_st, HERMON_MLX_C, 0x08, 3, 2);
PRM_FIELD(struct hermonprm_wqe_segment_ctrl_mlx_st, HERMON_MLX_FL, 0x08, 0, 0);
PRM_FIELD(struct hermonprm_wqe_segment_ctrl_mlx_st, HERMON_MLX_RLID, 0x0c, 31, 16);

PRM_LAYOUT(hermonprm_completion_queue_entry_st, 0x20);
PRM_FIELD(struct hermonprm_completion_queue_entry_st, HERMON_CQE_PKEY_INDEX, 0x04, 6,
	  0); /* on QP1 */
PRM_FIELD(struct hermonprm_completion_queue_entry_st, HERMON_CQE_G, 0x08, 31, 31);
PRM_FIELD(struct hermonprm_completion_queue_entry_st, HERMON_CQE_ML_PATH, 0x08, 30, 24);
PRM_FIELD(struct hermonprm_completion_queue_entry_st, HERMON_CQE_RQPN, 0x08, 23, 0);
PRM_FIELD(struct hermonprm_completion_queue_entry_st, HERMON_CQE_SL, 0x0c, 31, 28);
PRM_FIELD(struct hermonprm_completion_queue_entry_st, HERMON_CQE_SLID, 0x0c, 15, 0);
PRM_FIELD(struct hermonprm_completion_queue_entry_st, HERMON_CQE_IPOK, 0x10, 28, 28);
PRM_FIELD(struct hermonprm_completion_queue_entry_st, HERMON_CQE_UDP, 0x10, 27, 27);
PRM_FIELD(struct hermonprm_completion_queue_entry_st, HERMON_CQE_TCP, 0x10, 26, 26);
PRM_FIELD(struct hermonprm_completion_queue_entry_st, HERMON_CQE_L4_OK, 0x10, 2, 2);
PRM_FIELD(struct hermonprm_completion_queue_entry_st, HERMON_CQE_BYTE_CNT, 0x14, 31, 0);
PRM_FIELD(struct hermonprm_completion_queue_entry_st, HERMON_CQE_CHECKSUM, 0x18, 15, 0);
PRM_FIELD(struct hermonprm_completion_queue_entry_st, HERMON_CQE_SYNDROME, 0x18, 7,
	  0); /* in an error entry */
PRM_FIELD(struct hermonprm_completion_queue_entry_st, HERMON_CQE_OWNER, 0x1c, 7, 7);
PRM_FIELD(struct hermonprm_completion_queue_entry_st, HERMON_CQE_S_R, 0x1c, 6, 6);
PRM_FIELD(struct hermonprm_completion_queue_entry_st, HERMON_CQE_OPCODE, 0x1c, 4, 0);

/* Both kinds of doorbell record start with a counter. */
PRM_LAYOUT(hermonprm_cq_db_record_st, 0x08);
PRM_FIELD(struct hermonprm_cq_db_record_st, HERMON_CQ_RECORD_UPDATE_CI, 0x00, 23, 0);

PRM_LAYOUT(hermonprm_qp_db_record_st, 0x04);
PRM_FIELD(struct hermonprm_qp_db_record_st, HERMON_QP_RECORD_COUNTER, 0x00, 15, 0);

PRM_LAYOUT(hermonprm_send_db_register_st, 0x04);
PRM_FIELD(struct hermonprm_send_db_register_st, HERMON_SEND_DB_QN, 0x00, 31, 8);

PRM_LAYOUT(hermonprm_event_db_register_st, 0x04);
PRM_FIELD(struct hermonprm_event_db_register_st, HERMON_EVENT_DB_CI, 0x00, 23, 0);
