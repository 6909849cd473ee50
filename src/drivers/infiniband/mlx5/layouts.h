/*
 * The layouts of the mlx5 family, under the names that Mellanox's interface description gives them.
 * The offsets in a command's layout count its 16-byte header.
 */
#pragma once

#include "../prm/prm.h"

/* The registers at the start of BAR 0. */
PRM_LAYOUT(mlx5_initial_seg, 0x240);
PRM_FIELD(struct mlx5_initial_seg, MLX5_SEG_FW_REV_MINOR, 0x00, 31, 16);
PRM_FIELD(struct mlx5_initial_seg, MLX5_SEG_FW_REV_MAJOR, 0x00, 15, 0);
PRM_FIELD(struct mlx5_initial_seg, MLX5_SEG_CMD_INTERFACE_REV, 0x04, 31, 16);
PRM_FIELD(struct mlx5_initial_seg, MLX5_SEG_FW_REV_SUBMINOR, 0x04, 15, 0);
PRM_FIELD(struct mlx5_initial_seg, MLX5_SEG_CMDQ_ADDR_HIGH, 0x10, 31, 0);
PRM_FIELD(struct mlx5_initial_seg, MLX5_SEG_CMDQ_ADDR_LOW, 0x14, 31, 12);
PRM_FIELD(struct mlx5_initial_seg, MLX5_SEG_NIC_INTERFACE, 0x14, 10, 8);
PRM_FIELD(struct mlx5_initial_seg, MLX5_SEG_LOG_CMDQ_SIZE, 0x14, 7, 4);
PRM_FIELD(struct mlx5_initial_seg, MLX5_SEG_LOG_CMDQ_STRIDE, 0x14, 3, 0);
PRM_FIELD(struct mlx5_initial_seg, MLX5_SEG_COMMAND_DOORBELL, 0x18, 31, 0);
PRM_FIELD(struct mlx5_initial_seg, MLX5_SEG_INITIALIZING, 0x1fc, 31, 31);
PRM_FIELD(struct mlx5_initial_seg, MLX5_SEG_CHIP_RESET_OFFERED, 0x1fc, 30, 30);
PRM_FIELD(struct mlx5_initial_seg, MLX5_SEG_HEALTH_FW_VERSION, 0x230, 31, 0);
PRM_FIELD(struct mlx5_initial_seg, MLX5_SEG_HEALTH_RFR, 0x238, 31, 31);
PRM_FIELD(struct mlx5_initial_seg, MLX5_SEG_HEALTH_SYND, 0x23c, 23, 16);
PRM_FIELD(struct mlx5_initial_seg, MLX5_SEG_HEALTH_EXT_SYND, 0x23c, 15, 0);

PRM_LAYOUT(mlx5_cmd_queue_entry, 0x40);
PRM_FIELD(struct mlx5_cmd_queue_entry, MLX5_SLOT_TYPE, 0x00, 31, 24);
PRM_FIELD(struct mlx5_cmd_queue_entry, MLX5_SLOT_INPUT_LENGTH, 0x04, 31, 0);
PRM_FIELD64(struct mlx5_cmd_queue_entry, MLX5_SLOT_INPUT_MAILBOX, 0x08);
PRM_PART(struct mlx5_cmd_queue_entry, MLX5_SLOT_INPUT, 0x10, 0x10);
PRM_PART(struct mlx5_cmd_queue_entry, MLX5_SLOT_OUTPUT, 0x20, 0x10);
PRM_FIELD64(struct mlx5_cmd_queue_entry, MLX5_SLOT_OUTPUT_MAILBOX, 0x30);
PRM_FIELD(struct mlx5_cmd_queue_entry, MLX5_SLOT_OUTPUT_LENGTH, 0x38, 31, 0);
PRM_FIELD(struct mlx5_cmd_queue_entry, MLX5_SLOT_TOKEN, 0x3c, 31, 24);
PRM_FIELD(struct mlx5_cmd_queue_entry, MLX5_SLOT_SIGNATURE, 0x3c, 23, 16);
PRM_FIELD(struct mlx5_cmd_queue_entry, MLX5_SLOT_STATUS, 0x3c, 7, 1);
PRM_FIELD(struct mlx5_cmd_queue_entry, MLX5_SLOT_OWNERSHIP, 0x3c, 0, 0);

PRM_LAYOUT(mlx5_cmd_if_box, 0x240);
PRM_PART(struct mlx5_cmd_if_box, MLX5_BOX_DATA, 0x00, 0x200);
PRM_FIELD64(struct mlx5_cmd_if_box, MLX5_BOX_NEXT, 0x230);
PRM_FIELD(struct mlx5_cmd_if_box, MLX5_BOX_BLOCK_NUMBER, 0x238, 31, 0);
PRM_FIELD(struct mlx5_cmd_if_box, MLX5_BOX_TOKEN, 0x23c, 23, 16);

/* The header. Every command that makes, changes or frees an object has its number in one place. */
PRM_LAYOUT(mlx5_mbox, 0x10);
PRM_FIELD(struct mlx5_mbox, MLX5_MBOX_OPCODE, 0x00, 31, 16);
PRM_FIELD(struct mlx5_mbox, MLX5_MBOX_OP_MOD, 0x04, 15, 0);
PRM_FIELD(struct mlx5_mbox, MLX5_MBOX_STATUS, 0x00, 31, 24);
PRM_FIELD(struct mlx5_mbox, MLX5_MBOX_SYNDROME, 0x04, 31, 0);
PRM_FIELD(struct mlx5_mbox, MLX5_MBOX_NUMBER, 0x08, 23, 0);

PRM_LAYOUT(mlx5_issi, 0x70);
PRM_FIELD(struct mlx5_issi, MLX5_ISSI_CURRENT, 0x08, 15, 0);
PRM_FIELD(struct mlx5_issi, MLX5_ISSI_SUPPORTED, 0x6c, 31, 0);

/* QUERY_PAGES and MANAGE_PAGES. The addresses follow. */
PRM_LAYOUT(mlx5_pages, 0x10);
PRM_FIELD(struct mlx5_pages, MLX5_PAGES_FUNCTION_ID, 0x08, 15, 0);
PRM_FIELD(struct mlx5_pages, MLX5_PAGES_RETURNED, 0x08, 31, 0);
PRM_FIELD(struct mlx5_pages, MLX5_PAGES_COUNT, 0x0c, 31, 0);

PRM_LAYOUT(mlx5_hca_cap_message, 0x1010);
PRM_PART(struct mlx5_hca_cap_message, MLX5_CAP_GENERAL, 0x10, 0x100);

PRM_LAYOUT(mlx5_cmd_hca_cap, 0x100);
PRM_FIELD(struct mlx5_cmd_hca_cap, MLX5_CAP_LOG_MAX_SRQ_SZ, 0x10, 31, 24);
PRM_FIELD(struct mlx5_cmd_hca_cap, MLX5_CAP_LOG_MAX_QP_SZ, 0x10, 23, 16);
PRM_FIELD(struct mlx5_cmd_hca_cap, MLX5_CAP_LOG_MAX_QP, 0x10, 4, 0);
PRM_FIELD(struct mlx5_cmd_hca_cap, MLX5_CAP_LOG_MAX_SRQ, 0x14, 20, 16);
PRM_FIELD(struct mlx5_cmd_hca_cap, MLX5_CAP_LOG_MAX_CQ_SZ, 0x18, 23, 16);
PRM_FIELD(struct mlx5_cmd_hca_cap, MLX5_CAP_LOG_MAX_CQ, 0x18, 4, 0);
PRM_FIELD(struct mlx5_cmd_hca_cap, MLX5_CAP_LOG_MAX_EQ_SZ, 0x1c, 31, 24);
PRM_FIELD(struct mlx5_cmd_hca_cap, MLX5_CAP_LOG_MAX_MKEY, 0x1c, 21, 16);
PRM_FIELD(struct mlx5_cmd_hca_cap, MLX5_CAP_LOG_MAX_RA_REQ_QP, 0x28, 21, 16);
PRM_FIELD(struct mlx5_cmd_hca_cap, MLX5_CAP_LOG_MAX_RA_RES_QP, 0x28, 5, 0);
PRM_FIELD(struct mlx5_cmd_hca_cap, MLX5_CAP_GID_TABLE_SIZE, 0x2c, 15, 0);
PRM_FIELD(struct mlx5_cmd_hca_cap, MLX5_CAP_PKEY_TABLE_SIZE, 0x30, 15, 0);
PRM_FIELD(struct mlx5_cmd_hca_cap, MLX5_CAP_IB_VIRT, 0x34, 29, 29);
PRM_FIELD(struct mlx5_cmd_hca_cap, MLX5_CAP_LOCAL_CA_ACK_DELAY, 0x34, 20, 16);
PRM_FIELD(struct mlx5_cmd_hca_cap, MLX5_CAP_PORT_TYPE, 0x34, 9, 8);
PRM_FIELD(struct mlx5_cmd_hca_cap, MLX5_CAP_NUM_PORTS, 0x34, 7, 0);
PRM_FIELD(struct mlx5_cmd_hca_cap, MLX5_CAP_LOG_MAX_MSG, 0x38, 28, 24);
PRM_FIELD(struct mlx5_cmd_hca_cap, MLX5_CAP_CQE_VERSION, 0x3c, 3, 0);
PRM_FIELD(struct mlx5_cmd_hca_cap, MLX5_CAP_IPOIB_BASIC_OFFLOADS, 0x40, 27, 27);
PRM_FIELD(struct mlx5_cmd_hca_cap, MLX5_CAP_CMDIF_CHECKSUM, 0x40, 15, 14);
PRM_FIELD(struct mlx5_cmd_hca_cap, MLX5_CAP_ATOMIC, 0x40, 1, 1);
PRM_FIELD(struct mlx5_cmd_hca_cap, MLX5_CAP_BLOCK_LB_MC, 0x44, 23, 23);
PRM_FIELD(struct mlx5_cmd_hca_cap, MLX5_CAP_SET_DETH_SQPN, 0x44, 7, 7);
PRM_FIELD(struct mlx5_cmd_hca_cap, MLX5_CAP_RC, 0x44, 0, 0);
PRM_FIELD(struct mlx5_cmd_hca_cap, MLX5_CAP_LOG_PG_SZ, 0x48, 7, 0);
PRM_FIELD(struct mlx5_cmd_hca_cap, MLX5_CAP_MAX_WQE_SZ_SQ, 0x50, 15, 0);
PRM_FIELD(struct mlx5_cmd_hca_cap, MLX5_CAP_MAX_WQE_SZ_RQ, 0x54, 15, 0);
PRM_FIELD(struct mlx5_cmd_hca_cap, MLX5_CAP_MAX_QP_MCG, 0x5c, 24, 0);
PRM_FIELD(struct mlx5_cmd_hca_cap, MLX5_CAP_LOG_MAX_MCG, 0x60, 7, 0);
PRM_FIELD(struct mlx5_cmd_hca_cap, MLX5_CAP_LOG_MAX_PD, 0x64, 20, 16);
PRM_FIELD(struct mlx5_cmd_hca_cap, MLX5_CAP_SQ_TS_FORMAT, 0x88, 31, 30);
PRM_FIELD(struct mlx5_cmd_hca_cap, MLX5_CAP_LOG_UAR_PAGE_SZ, 0x90, 15, 0);

PRM_LAYOUT(mlx5_query_adapter_out, 0x110);
PRM_FIELD(struct mlx5_query_adapter_out, MLX5_ADAPTER_IEEE_VENDOR_ID, 0x28, 23, 0);
PRM_PART(struct mlx5_query_adapter_out, MLX5_ADAPTER_PSID, 0x100, 0x10);

/* The register's data follows. */
PRM_LAYOUT(mlx5_access_register, 0x10);
PRM_FIELD(struct mlx5_access_register, MLX5_REGISTER_ID, 0x08, 15, 0);

PRM_LAYOUT(mlx5_ptys_reg, 0x40);
PRM_FIELD(struct mlx5_ptys_reg, MLX5_PTYS_LOCAL_PORT, 0x00, 23, 16);
PRM_FIELD(struct mlx5_ptys_reg, MLX5_PTYS_PROTO_MASK, 0x00, 2, 0);
PRM_FIELD(struct mlx5_ptys_reg, MLX5_PTYS_IB_PROTO_CAPABILITY, 0x10, 15, 0);
PRM_FIELD(struct mlx5_ptys_reg, MLX5_PTYS_IB_LINK_WIDTH_ADMIN, 0x1c, 31, 16);
PRM_FIELD(struct mlx5_ptys_reg, MLX5_PTYS_IB_PROTO_ADMIN, 0x1c, 15, 0);
PRM_FIELD(struct mlx5_ptys_reg, MLX5_PTYS_IB_LINK_WIDTH_OPER, 0x28, 31, 16);
PRM_FIELD(struct mlx5_ptys_reg, MLX5_PTYS_IB_PROTO_OPER, 0x28, 15, 0);

PRM_LAYOUT(mlx5_pmtu_reg, 0x10);
PRM_FIELD(struct mlx5_pmtu_reg, MLX5_PMTU_LOCAL_PORT, 0x00, 23, 16);
PRM_FIELD(struct mlx5_pmtu_reg, MLX5_PMTU_MAX_MTU, 0x04, 31, 16);
PRM_FIELD(struct mlx5_pmtu_reg, MLX5_PMTU_OPER_MTU, 0x0c, 31, 16);

PRM_LAYOUT(mlx5_pvlc_reg, 0x10);
PRM_FIELD(struct mlx5_pvlc_reg, MLX5_PVLC_LOCAL_PORT, 0x00, 23, 16);
PRM_FIELD(struct mlx5_pvlc_reg, MLX5_PVLC_VL_HW_CAP, 0x04, 3, 0);

PRM_LAYOUT(mlx5_paos_reg, 0x10);
PRM_FIELD(struct mlx5_paos_reg, MLX5_PAOS_LOCAL_PORT, 0x00, 23, 16);
PRM_FIELD(struct mlx5_paos_reg, MLX5_PAOS_ADMIN_STATUS, 0x00, 11, 8);
PRM_FIELD(struct mlx5_paos_reg, MLX5_PAOS_ASE, 0x04, 31, 31);

PRM_LAYOUT(mlx5_create_mkey_in, 0x110);
PRM_FIELD(struct mlx5_create_mkey_in, MLX5_MKEY_RW, 0x10, 13, 13);
PRM_FIELD(struct mlx5_create_mkey_in, MLX5_MKEY_RR, 0x10, 12, 12);
PRM_FIELD(struct mlx5_create_mkey_in, MLX5_MKEY_LW, 0x10, 11, 11);
PRM_FIELD(struct mlx5_create_mkey_in, MLX5_MKEY_LR, 0x10, 10, 10);
PRM_FIELD(struct mlx5_create_mkey_in, MLX5_MKEY_ACCESS_MODE, 0x10, 9, 8);
PRM_FIELD(struct mlx5_create_mkey_in, MLX5_MKEY_QPN, 0x14, 31, 8);
PRM_FIELD(struct mlx5_create_mkey_in, MLX5_MKEY_VARIANT, 0x14, 7, 0);
PRM_FIELD(struct mlx5_create_mkey_in, MLX5_MKEY_LENGTH64, 0x1c, 31, 31);
PRM_FIELD(struct mlx5_create_mkey_in, MLX5_MKEY_PD, 0x1c, 23, 0);
PRM_FIELD64(struct mlx5_create_mkey_in, MLX5_MKEY_START_ADDR, 0x20);
PRM_FIELD64(struct mlx5_create_mkey_in, MLX5_MKEY_LEN, 0x28);
PRM_FIELD(struct mlx5_create_mkey_in, MLX5_MKEY_OCTWORD_SIZE, 0x44, 31, 0);
PRM_FIELD(struct mlx5_create_mkey_in, MLX5_MKEY_LOG_PAGE_SIZE, 0x48, 4, 0);
/* Of the page addresses that follow this layout, two to an octword. */
PRM_FIELD(struct mlx5_create_mkey_in, MLX5_MKEY_OCTWORD_ACTUAL_SIZE, 0x60, 31, 0);

/* These three are followed by the addresses of the ring's pages. */
PRM_LAYOUT(mlx5_create_eq_in, 0x110);
PRM_FIELD(struct mlx5_create_eq_in, MLX5_EQC_LOG_EQ_SIZE, 0x1c, 28, 24);
PRM_FIELD(struct mlx5_create_eq_in, MLX5_EQC_UAR_PAGE, 0x1c, 23, 0);
PRM_FIELD64(struct mlx5_create_eq_in, MLX5_EQC_EVENT_BITMASK, 0x58);

PRM_LAYOUT(mlx5_create_cq_in, 0x110);
PRM_FIELD(struct mlx5_create_cq_in, MLX5_CQC_LOG_CQ_SIZE, 0x1c, 28, 24);
PRM_FIELD(struct mlx5_create_cq_in, MLX5_CQC_UAR_PAGE, 0x1c, 23, 0);
PRM_FIELD(struct mlx5_create_cq_in, MLX5_CQC_EQN, 0x24, 31, 0);
PRM_FIELD64(struct mlx5_create_cq_in, MLX5_CQC_DBR_ADDR, 0x48);

PRM_LAYOUT(mlx5_qp_in, 0x110);
PRM_FIELD(struct mlx5_qp_in, MLX5_QP_QPN, 0x08, 23, 0);
PRM_FIELD(struct mlx5_qp_in, MLX5_QP_OPT_PARAM_MASK, 0x10, 31, 0);
PRM_PART(struct mlx5_qp_in, MLX5_QP_CONTEXT, 0x18, 0xe8);

PRM_LAYOUT(mlx5_qpc, 0xe8);
PRM_FIELD(struct mlx5_qpc, MLX5_QPC_ST, 0x00, 23, 16);
PRM_FIELD(struct mlx5_qpc, MLX5_QPC_PM_STATE, 0x00, 12, 11);
PRM_FIELD(struct mlx5_qpc, MLX5_QPC_BLOCK_LB_MC, 0x04, 30, 30);
PRM_FIELD(struct mlx5_qpc, MLX5_QPC_PD, 0x04, 23, 0);
PRM_FIELD(struct mlx5_qpc, MLX5_QPC_MTU, 0x08, 31, 29);
PRM_FIELD(struct mlx5_qpc, MLX5_QPC_LOG_MSG_MAX, 0x08, 28, 24);
PRM_FIELD(struct mlx5_qpc, MLX5_QPC_LOG_RQ_SIZE, 0x08, 22, 19);
PRM_FIELD(struct mlx5_qpc, MLX5_QPC_LOG_SQ_SIZE, 0x08, 14, 11);
PRM_FIELD(struct mlx5_qpc, MLX5_QPC_TS_FORMAT, 0x08, 7, 6);
PRM_FIELD(struct mlx5_qpc, MLX5_QPC_ULP_OFFLOAD_MODE, 0x08, 3, 0);
PRM_FIELD(struct mlx5_qpc, MLX5_QPC_UAR_PAGE, 0x0c, 23, 0);
PRM_FIELD(struct mlx5_qpc, MLX5_QPC_USER_INDEX, 0x10, 23, 0);
PRM_FIELD(struct mlx5_qpc, MLX5_QPC_REMOTE_QPN, 0x14, 23, 0);
PRM_PART(struct mlx5_qpc, MLX5_QPC_PRIMARY_PATH, 0x18, 0x2c);
PRM_FIELD(struct mlx5_qpc, MLX5_QPC_LOG_ACK_REQ_FREQ, 0x70, 31, 28);
PRM_FIELD(struct mlx5_qpc, MLX5_QPC_RETRY_COUNT, 0x70, 18, 16);
PRM_FIELD(struct mlx5_qpc, MLX5_QPC_RNR_RETRY, 0x70, 15, 13);
PRM_FIELD(struct mlx5_qpc, MLX5_QPC_NEXT_SEND_PSN, 0x78, 23, 0);
PRM_FIELD(struct mlx5_qpc, MLX5_QPC_CQN_SND, 0x7c, 23, 0);
PRM_FIELD(struct mlx5_qpc, MLX5_QPC_DETH_SQPN, 0x80, 23, 0);
PRM_FIELD(struct mlx5_qpc, MLX5_QPC_LOG_RRA_MAX, 0x90, 23, 21);
PRM_FIELD(struct mlx5_qpc, MLX5_QPC_RRE, 0x90, 15, 15);
PRM_FIELD(struct mlx5_qpc, MLX5_QPC_RWE, 0x90, 14, 14);
PRM_FIELD(struct mlx5_qpc, MLX5_QPC_MIN_RNR_NAK, 0x94, 28, 24);
PRM_FIELD(struct mlx5_qpc, MLX5_QPC_NEXT_RCV_PSN, 0x94, 23, 0);
PRM_FIELD(struct mlx5_qpc, MLX5_QPC_CQN_RCV, 0x9c, 23, 0);
PRM_FIELD64(struct mlx5_qpc, MLX5_QPC_DBR_ADDR, 0xa0);
PRM_FIELD(struct mlx5_qpc, MLX5_QPC_Q_KEY, 0xa8, 31, 0);

PRM_LAYOUT(mlx5_ads, 0x2c);
PRM_FIELD(struct mlx5_ads, MLX5_PATH_PKEY_INDEX, 0x00, 15, 0);
PRM_FIELD(struct mlx5_ads, MLX5_PATH_GRH, 0x04, 23, 23);
PRM_FIELD(struct mlx5_ads, MLX5_PATH_MLID, 0x04, 22, 16);
PRM_FIELD(struct mlx5_ads, MLX5_PATH_RLID, 0x04, 15, 0);
PRM_FIELD(struct mlx5_ads, MLX5_PATH_ACK_TIMEOUT, 0x08, 31, 27);
PRM_FIELD(struct mlx5_ads, MLX5_PATH_HOP_LIMIT, 0x08, 7, 0);
PRM_FIELD(struct mlx5_ads, MLX5_PATH_TCLASS, 0x0c, 27, 20);
PRM_FIELD(struct mlx5_ads, MLX5_PATH_FLOW_LABEL, 0x0c, 19, 0);
PRM_PART(struct mlx5_ads, MLX5_PATH_RGID, 0x10, 0x10);
PRM_FIELD(struct mlx5_ads, MLX5_PATH_SL, 0x24, 27, 24);
PRM_FIELD(struct mlx5_ads, MLX5_PATH_PORT, 0x24, 23, 16);

PRM_LAYOUT(mlx5_mcg_in, 0x20);
PRM_FIELD(struct mlx5_mcg_in, MLX5_MCG_QPN, 0x08, 23, 0);
PRM_PART(struct mlx5_mcg_in, MLX5_MCG_GID, 0x10, 0x10);

PRM_LAYOUT(mlx5_mad_ifc, 0x110);
PRM_FIELD(struct mlx5_mad_ifc, MLX5_MAD_PORT, 0x08, 7, 0);
PRM_PART(struct mlx5_mad_ifc, MLX5_MAD_PACKET, 0x10, 0x100);

/* For the context, a GID or P_Keys. */
PRM_LAYOUT(mlx5_query_vport_in, 0x10);
PRM_FIELD(struct mlx5_query_vport_in, MLX5_VPORT_PORT_NUM, 0x08, 19, 16);
PRM_FIELD(struct mlx5_query_vport_in, MLX5_VPORT_INDEX, 0x0c, 15, 0);

PRM_LAYOUT(mlx5_query_vport_context_out, 0x210);
PRM_FIELD(struct mlx5_query_vport_context_out, MLX5_VPORT_HAS_SMI, 0x30, 30, 30);
PRM_FIELD(struct mlx5_query_vport_context_out, MLX5_VPORT_GRH_REQUIRED, 0x30, 28, 28);
PRM_FIELD(struct mlx5_query_vport_context_out, MLX5_VPORT_PHYSICAL_STATE, 0x30, 15, 12);
PRM_FIELD(struct mlx5_query_vport_context_out, MLX5_VPORT_STATE, 0x30, 3, 0);
PRM_FIELD64(struct mlx5_query_vport_context_out, MLX5_VPORT_SYSTEM_IMAGE_GUID, 0x38);
PRM_FIELD64(struct mlx5_query_vport_context_out, MLX5_VPORT_NODE_GUID, 0x48);
PRM_FIELD(struct mlx5_query_vport_context_out, MLX5_VPORT_CAP_MASK1, 0x50, 31, 0);
PRM_FIELD(struct mlx5_query_vport_context_out, MLX5_VPORT_LID, 0x70, 31, 16);
PRM_FIELD(struct mlx5_query_vport_context_out, MLX5_VPORT_INIT_TYPE_REPLY, 0x70, 11, 8);
PRM_FIELD(struct mlx5_query_vport_context_out, MLX5_VPORT_LMC, 0x70, 7, 5);
PRM_FIELD(struct mlx5_query_vport_context_out, MLX5_VPORT_SUBNET_TIMEOUT, 0x70, 4, 0);
PRM_FIELD(struct mlx5_query_vport_context_out, MLX5_VPORT_SM_LID, 0x74, 31, 16);
PRM_FIELD(struct mlx5_query_vport_context_out, MLX5_VPORT_SM_SL, 0x74, 15, 12);
PRM_FIELD(struct mlx5_query_vport_context_out, MLX5_VPORT_QKEY_VIOLATIONS, 0x78, 31, 16);
PRM_FIELD(struct mlx5_query_vport_context_out, MLX5_VPORT_PKEY_VIOLATIONS, 0x78, 15, 0);

PRM_LAYOUT(mlx5_query_vport_gid_out, 0x20);
PRM_PART(struct mlx5_query_vport_gid_out, MLX5_VPORT_GID, 0x10, 0x10);

PRM_LAYOUT(mlx5_eqe, 0x40);
PRM_FIELD(struct mlx5_eqe, MLX5_EQE_TYPE, 0x00, 23, 16);
PRM_FIELD(struct mlx5_eqe, MLX5_EQE_SUB_TYPE, 0x00, 7, 0);
PRM_PART(struct mlx5_eqe, MLX5_EQE_DATA, 0x20, 0x1c);
PRM_FIELD(struct mlx5_eqe, MLX5_EQE_FUNCTION_ID, 0x20, 15, 0);
PRM_FIELD(struct mlx5_eqe, MLX5_EQE_PAGE_COUNT, 0x24, 31, 0);
PRM_FIELD(struct mlx5_eqe, MLX5_EQE_PORT, 0x28, 31, 28);

PRM_LAYOUT(mlx5_cqe, 0x40);
PRM_FIELD(struct mlx5_cqe, MLX5_CQE_ML_PATH, 0x10, 23, 16);
PRM_FIELD(struct mlx5_cqe, MLX5_CQE_SLID, 0x14, 15, 0);
PRM_FIELD(struct mlx5_cqe, MLX5_CQE_GRH, 0x18, 29, 28);
PRM_FIELD(struct mlx5_cqe, MLX5_CQE_SL, 0x18, 27, 24);
PRM_FIELD(struct mlx5_cqe, MLX5_CQE_SOURCE_QPN, 0x18, 23, 0);
PRM_FIELD(struct mlx5_cqe, MLX5_CQE_L4_OK, 0x1c, 26, 26);
PRM_FIELD(struct mlx5_cqe, MLX5_CQE_L3_OK, 0x1c, 25, 25);
PRM_FIELD(struct mlx5_cqe, MLX5_CQE_PKEY, 0x24, 15, 0);
PRM_FIELD(struct mlx5_cqe, MLX5_CQE_BYTE_COUNT, 0x2c, 31, 0);
PRM_FIELD(struct mlx5_cqe, MLX5_CQE_VENDOR_SYNDROME, 0x34, 15, 8);
PRM_FIELD(struct mlx5_cqe, MLX5_CQE_SYNDROME, 0x34, 7, 0);
PRM_FIELD(struct mlx5_cqe, MLX5_CQE_OPCODE, 0x3c, 7, 4);

/* A CQ's has the first field, and a QP's the others. */
PRM_LAYOUT(mlx5_doorbell_record, 0x8);
PRM_FIELD(struct mlx5_doorbell_record, MLX5_RECORD_CONSUMED, 0x00, 23, 0);
PRM_FIELD(struct mlx5_doorbell_record, MLX5_RECORD_RECEIVES, 0x00, 15, 0);
PRM_FIELD(struct mlx5_doorbell_record, MLX5_RECORD_SEND_BLOCKS, 0x04, 15, 0);

PRM_LAYOUT(mlx5_wqe_ctrl_seg, 0x10);
PRM_FIELD(struct mlx5_wqe_ctrl_seg, MLX5_CTRL_INDEX, 0x00, 23, 8);
PRM_FIELD(struct mlx5_wqe_ctrl_seg, MLX5_CTRL_OPCODE, 0x00, 7, 0);
PRM_FIELD(struct mlx5_wqe_ctrl_seg, MLX5_CTRL_QPN, 0x04, 31, 8);
PRM_FIELD(struct mlx5_wqe_ctrl_seg, MLX5_CTRL_DS, 0x04, 5, 0);
PRM_FIELD(struct mlx5_wqe_ctrl_seg, MLX5_CTRL_CE, 0x08, 3, 2);

PRM_LAYOUT(mlx5_av, 0x30);
PRM_FIELD(struct mlx5_av, MLX5_AV_Q_KEY, 0x00, 31, 0);
PRM_FIELD(struct mlx5_av, MLX5_AV_EXTENDED, 0x08, 31, 31);
PRM_FIELD(struct mlx5_av, MLX5_AV_QPN, 0x08, 23, 0);
PRM_FIELD(struct mlx5_av, MLX5_AV_SL, 0x0c, 27, 24);
PRM_FIELD(struct mlx5_av, MLX5_AV_MLID, 0x0c, 22, 16);
PRM_FIELD(struct mlx5_av, MLX5_AV_RLID, 0x0c, 15, 0);
PRM_FIELD(struct mlx5_av, MLX5_AV_TCLASS, 0x18, 15, 8);
PRM_FIELD(struct mlx5_av, MLX5_AV_HOP_LIMIT, 0x18, 7, 0);
PRM_FIELD(struct mlx5_av, MLX5_AV_GRH, 0x1c, 30, 30);
PRM_FIELD(struct mlx5_av, MLX5_AV_FLOW_LABEL, 0x1c, 19, 0);
PRM_PART(struct mlx5_av, MLX5_AV_RGID, 0x20, 0x10);

/* Sixteen bytes of padding, then an Ethernet segment. */
PRM_LAYOUT(mlx5_wqe_offload_seg, 0x20);
PRM_FIELD(struct mlx5_wqe_offload_seg, MLX5_OFFLOAD_L4_CHECKSUM, 0x14, 31, 31);
PRM_FIELD(struct mlx5_wqe_offload_seg, MLX5_OFFLOAD_L3_CHECKSUM, 0x14, 30, 30);

PRM_LAYOUT(mlx5_wqe_data_seg, 0x10);
PRM_FIELD(struct mlx5_wqe_data_seg, MLX5_DATA_INLINE, 0x00, 31, 31);
PRM_FIELD(struct mlx5_wqe_data_seg, MLX5_DATA_BYTE_COUNT, 0x00, 31, 0);
PRM_FIELD(struct mlx5_wqe_data_seg, MLX5_DATA_LKEY, 0x04, 31, 0);
PRM_FIELD64(struct mlx5_wqe_data_seg, MLX5_DATA_ADDRESS, 0x08);
