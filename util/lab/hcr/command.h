/* The command register, and the handlers that it dispatches to. */
#ifndef LAB_HCR_COMMAND_H
#define LAB_HCR_COMMAND_H

#include "engine/card.h"

enum lab_command_opcode {
	LAB_CMD_SYS_EN = 0x001,
	LAB_CMD_SYS_DIS = 0x002,
	LAB_CMD_QUERY_DEV_LIM = 0x003,
	LAB_CMD_QUERY_FW = 0x004,
	LAB_CMD_QUERY_DDR = 0x005,
	LAB_CMD_QUERY_ADAPTER = 0x006,
	LAB_CMD_INIT_HCA = 0x007,
	LAB_CMD_CLOSE_HCA = 0x008,
	LAB_CMD_INIT_PORT = 0x009,
	LAB_CMD_CLOSE_PORT = 0x00a,
	LAB_CMD_QUERY_HCA = 0x00b,
	LAB_CMD_SET_PORT = 0x00c,
	LAB_CMD_SW2HW_MPT = 0x00d,
	LAB_CMD_QUERY_MPT = 0x00e,
	LAB_CMD_HW2SW_MPT = 0x00f,
	LAB_CMD_WRITE_MTT = 0x011,
	LAB_CMD_MAP_EQ = 0x012,
	LAB_CMD_SW2HW_EQ = 0x013,
	LAB_CMD_HW2SW_EQ = 0x014,
	LAB_CMD_QUERY_EQ = 0x015,
	LAB_CMD_SW2HW_CQ = 0x016,
	LAB_CMD_HW2SW_CQ = 0x017,
	LAB_CMD_QUERY_CQ = 0x018,
	LAB_CMD_RST2INIT_QP = 0x019,
	LAB_CMD_INIT2RTR_QP = 0x01a,
	LAB_CMD_RTR2RTS_QP = 0x01b,
	LAB_CMD_RTS2RTS_QP = 0x01c,
	LAB_CMD_SQERR2RTS_QP = 0x01d,
	LAB_CMD_2ERR_QP = 0x01e,
	LAB_CMD_RTS2SQD_QP = 0x01f,
	LAB_CMD_SQD2RTS_QP = 0x020,
	LAB_CMD_2RST_QP = 0x021,
	LAB_CMD_QUERY_QP = 0x022,
	LAB_CMD_CONF_SPECIAL_QP = 0x023,
	LAB_CMD_MAD_IFC = 0x024,
	LAB_CMD_READ_MGM = 0x025,
	LAB_CMD_WRITE_MGM = 0x026,
	LAB_CMD_MGID_HASH = 0x027,
	LAB_CMD_MODIFY_CQ = 0x02c,
	LAB_CMD_INIT2INIT_QP = 0x02d,
	LAB_CMD_SYNC_TPT = 0x02f,
	LAB_CMD_DIAG_RPRT = 0x030,
	LAB_CMD_NOP = 0x031,
	LAB_CMD_MOD_STAT_CFG = 0x034,
	LAB_CMD_SW2HW_SRQ = 0x035,
	LAB_CMD_HW2SW_SRQ = 0x036,
	LAB_CMD_QUERY_SRQ = 0x037,
	LAB_CMD_SQD2SQD_QP = 0x038,
	LAB_CMD_ARM_SRQ = 0x040,
	LAB_CMD_QUERY_PORT = 0x043,
	LAB_CMD_SET_VLAN_FLTR = 0x047,
	LAB_CMD_SET_MCAST_FLTR = 0x048,
	LAB_CMD_DUMP_ETH_STATS = 0x049,
	LAB_CMD_SENSE_PORT = 0x04d,
	LAB_CMD_SET_NODE = 0x05a,
	LAB_CMD_RUN_FW = 0xff6,
	LAB_CMD_DISABLE_LAM = 0xff7,
	LAB_CMD_ENABLE_LAM = 0xff8,
	LAB_CMD_UNMAP_ICM = 0xff9,
	LAB_CMD_MAP_ICM = 0xffa,
	LAB_CMD_UNMAP_ICM_AUX = 0xffb,
	LAB_CMD_MAP_ICM_AUX = 0xffc,
	LAB_CMD_SET_ICM_SIZE = 0xffd,
	LAB_CMD_UNMAP_FA = 0xffe,
	LAB_CMD_MAP_FA = 0xfff,
};

/* A chip knows some of these groups of commands. */
enum lab_command_set {
	LAB_SET_COMMON = 1 << 0,
	LAB_SET_CARD_MEMORY = 1 << 1,	  /* firmware runs in the card's memory: SYS_EN */
	LAB_SET_LENT_MEMORY = 1 << 2,	  /* it runs in the host's: MAP_FA, MAP_ICM */
	LAB_SET_ATTACHED_MEMORY = 1 << 3, /* ENABLE_LAM */
	LAB_SET_INIT_IB = 1 << 4,	  /* opening a port describes it */
	LAB_SET_INIT_PORT = 1 << 5,	  /* ports are queried, sensed and described beforehand */
	LAB_SET_TUNING = 1 << 6,	  /* MODIFY_CQ, SET_NODE */
};

enum lab_command_status {
	LAB_STATUS_OK = 0x00,
	LAB_STATUS_INTERNAL = 0x01,
	LAB_STATUS_BAD_OPCODE = 0x02,
	LAB_STATUS_BAD_PARAMETER = 0x03,
	LAB_STATUS_BAD_PHASE = 0x04,
	LAB_STATUS_BAD_RESOURCE = 0x05,
	LAB_STATUS_BUSY = 0x06,
	LAB_STATUS_BAD_RESOURCE_STATE = 0x09,
	LAB_STATUS_BAD_INDEX = 0x0a,
	LAB_STATUS_BAD_QP_STATE = 0x10,
	LAB_STATUS_NO_MEMORY = 0x22,
	LAB_STATUS_MAD_DISCARDED = 0x30,
	LAB_STATUS_BAD_SIZE = 0x40,
};

enum {
	LAB_HCR_BYTES = 0x1c
};

struct lab_hcr {
	uint8_t bytes[LAB_HCR_BYTES];
	bool timed;	 /* a run has seen the command, and set the next member */
	uint64_t finish; /* LAB_NEVER for one that hangs */
};

struct lab_command {
	const char *name;
	uint16_t opcode;
	uint8_t op;	   /* opcode modifier */
	uint32_t modifier; /* input modifier */
	uint64_t in_param, out_param;
	uint8_t in[LAB_PAGE];
};

void lab_hcr_write(struct lab_hca *hca, uint32_t offset, uint32_t value);
void lab_hcr_run(struct lab_hca *hca);

/* Reads the input mailbox to command->in, for a handler whose table row gives no length. */
bool lab_command_fetch(struct lab_hca *hca, struct lab_command *command, uint64_t len);
/* Writes the output mailbox, and returns the command's status. */
uint8_t lab_command_reply(struct lab_hca *hca, struct lab_command *command, const uint8_t *bytes,
			  size_t len);
/* Breaks the rule command-order, or command-parameter, and returns the status for it. */
uint8_t lab_command_misplaced(struct lab_hca *hca, const struct lab_command *command,
			      const char *when);
uint8_t lab_command_invalid(struct lab_hca *hca, const struct lab_command *command,
			    const char *what);

typedef uint8_t lab_handler(struct lab_hca *hca, struct lab_command *command);

/* firmware.c */
lab_handler lab_do_sys_en, lab_do_sys_dis, lab_do_map_fa, lab_do_run_fw, lab_do_unmap_fa;
lab_handler lab_do_set_icm_size, lab_do_map_icm_aux, lab_do_unmap_icm_aux;
lab_handler lab_do_map_icm, lab_do_unmap_icm;
/* tables.c */
lab_handler lab_do_init_hca, lab_do_query_hca, lab_do_close_hca;
/* query.c */
lab_handler lab_do_query_fw, lab_do_query_dev_lim, lab_do_query_ddr, lab_do_query_adapter;
lab_handler lab_do_mod_stat_cfg, lab_do_diag_rprt;
/* region.c */
lab_handler lab_do_sw2hw_mpt, lab_do_query_mpt, lab_do_hw2sw_mpt, lab_do_write_mtt;
/* eq.c, cq.c, srq.c */
lab_handler lab_do_sw2hw_eq, lab_do_query_eq, lab_do_hw2sw_eq, lab_do_map_eq;
lab_handler lab_do_sw2hw_cq, lab_do_query_cq, lab_do_hw2sw_cq, lab_do_modify_cq;
lab_handler lab_do_sw2hw_srq, lab_do_query_srq, lab_do_hw2sw_srq, lab_do_arm_srq;
/* qp.c */
lab_handler lab_do_rst2init_qp, lab_do_modify_qp, lab_do_2err_qp, lab_do_2rst_qp, lab_do_query_qp;
lab_handler lab_do_conf_special_qp;
/* multicast.c */
lab_handler lab_do_read_mgm, lab_do_write_mgm, lab_do_mgid_hash;
/* frames.c. The last is WRITE_MGM with modifier 1, once its mailbox is read. */
lab_handler lab_do_set_mcast_fltr, lab_do_set_vlan_fltr, lab_do_dump_eth_stats;
lab_handler lab_write_default_qps;
/* ports.c */
lab_handler lab_do_init_port, lab_do_close_port, lab_do_set_port, lab_do_query_port;
lab_handler lab_do_sense_port, lab_do_mad_ifc, lab_do_set_node;

#endif
