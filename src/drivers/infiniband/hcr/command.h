/*
 * Commands to the card's firmware. One mailbox serves them all, because a wait for one yields only
 * while the card starts, when nobody else has a use for it.
 */
#pragma once

#include <ipxe/base.h>

struct mlx;

/* A command is its opcode, its opcode modifier and the parameters that it takes. */
#define MLX_OP_MODIFIER(value) ((value) << 12)
#define MLX_IN_MAILBOX (1 << 16)
#define MLX_OUT_MAILBOX (1 << 17)
#define MLX_OUT_VALUE (1 << 18) /* arrives in hca->result */
#define MLX_SLOW (1 << 19)	/* firmware boots, or clears the card's memory */

enum mlx_command {
	MLX_SYS_EN = 0x001 | MLX_SLOW,
	MLX_SYS_DIS = 0x002,
	MLX_QUERY_DEV_LIM = 0x003 | MLX_OUT_MAILBOX,
	MLX_QUERY_FW = 0x004 | MLX_OUT_MAILBOX,
	MLX_QUERY_DDR = 0x005 | MLX_OUT_MAILBOX,
	MLX_QUERY_ADAPTER = 0x006 | MLX_OUT_MAILBOX,
	MLX_INIT_HCA = 0x007 | MLX_IN_MAILBOX | MLX_SLOW,
	MLX_CLOSE_HCA = 0x008,
	MLX_INIT_PORT = 0x009,
	MLX_INIT_IB = 0x009 | MLX_IN_MAILBOX,
	MLX_CLOSE_PORT = 0x00a,
	MLX_SET_PORT = 0x00c | MLX_IN_MAILBOX,
	MLX_SW2HW_MPT = 0x00d | MLX_IN_MAILBOX,
	MLX_HW2SW_MPT = 0x00f | MLX_OP_MODIFIER(1), /* no output */
	MLX_WRITE_MTT = 0x011 | MLX_IN_MAILBOX,
	MLX_MAP_EQ = 0x012,
	MLX_SW2HW_EQ = 0x013 | MLX_IN_MAILBOX,
	MLX_HW2SW_EQ = 0x014 | MLX_OUT_MAILBOX,
	MLX_SW2HW_CQ = 0x016 | MLX_IN_MAILBOX,
	MLX_HW2SW_CQ = 0x017 | MLX_OUT_MAILBOX, /* without a mailbox, Arbel crashes the host */
	MLX_RST2INIT_QP = 0x019,
	MLX_INIT2RTR_QP = 0x01a,
	MLX_RTR2RTS_QP = 0x01b,
	MLX_RTS2RTS_QP = 0x01c,
	MLX_SQERR2RTS_QP = 0x01d,
	MLX_2ERR_QP = 0x01e,
	MLX_RTS2SQD_QP = 0x01f,
	MLX_SQD2RTS_QP = 0x020,
	MLX_2RST_QP = 0x021 | MLX_OP_MODIFIER(3), /* from any state, no output */
	MLX_CONF_SPECIAL_QP = 0x023,
	MLX_MAD_IFC = 0x024 | MLX_IN_MAILBOX | MLX_OUT_MAILBOX,
	MLX_WRITE_MGM = 0x026 | MLX_IN_MAILBOX,
	MLX_MGID_HASH = 0x027 | MLX_IN_MAILBOX | MLX_OUT_VALUE,
	MLX_INIT2INIT_QP = 0x02d,
	MLX_SQD2SQD_QP = 0x038,
	MLX_QUERY_PORT = 0x043 | MLX_OUT_MAILBOX,
	MLX_SENSE_PORT = 0x04d | MLX_OUT_VALUE,
	MLX_RUN_FW = 0xff6 | MLX_SLOW,
	MLX_ENABLE_LAM = 0xff8 | MLX_OUT_MAILBOX | MLX_SLOW,
	MLX_UNMAP_ICM = 0xff9,
	MLX_MAP_ICM = 0xffa | MLX_IN_MAILBOX,
	MLX_UNMAP_ICM_AUX = 0xffb,
	MLX_MAP_ICM_AUX = 0xffc | MLX_IN_MAILBOX,
	MLX_SET_ICM_SIZE = 0xffd | MLX_OUT_VALUE,
	MLX_UNMAP_FA = 0xffe,
	MLX_MAP_FA = 0xfff | MLX_IN_MAILBOX,
};

enum mlx_status {
	MLX_STATUS_LIMIT_EXCEEDED = 0x08,
	MLX_STATUS_NO_ATTACHED_MEMORY = 0x22,
	MLX_STATUS_MAD_DISCARDED = 0x30,
	MLX_STATUS_BAD_SIZE = 0x40,
};

static inline bool mlx_status_is_no_room(uint8_t status)
{
	return status == MLX_STATUS_LIMIT_EXCEEDED || status == MLX_STATUS_BAD_SIZE;
}

#define MLX_ICM_BLOCK_BYTES (256 * KIB) /* the most that Linux maps or unmaps in one piece */

/* Zeroes the input mailbox and returns it. The output is at hca->reply until the next command. */
void *mlx_mailbox(struct mlx *hca);

/* -EIO if the card refused it, with hca->status set. One that times out fails the card. */
int mlx_command(struct mlx *hca, unsigned int command, uint32_t modifier);
int mlx_command_with(struct mlx *hca, unsigned int command, uint32_t modifier, uint64_t value);
/* For taking things from the card. If this fails it may still use their memory, so it is failed. */
void mlx_command_or_fail(struct mlx *hca, unsigned int command, uint32_t modifier, uint64_t value);

/* Notes the command that undoes a step of bring-up. The last one noted is issued first. */
void mlx_undo_later(struct mlx *hca, unsigned int command, uint32_t modifier, uint64_t value);
/* Issues `command`, and if it succeeds notes `undo` with the same modifier. */
int mlx_command_undoable(struct mlx *hca, unsigned int command, uint32_t modifier,
			 unsigned int undo);
void mlx_undo_all(struct mlx *hca);

/* After a reset: yields until firmware takes commands. */
int mlx_await_firmware(struct mlx *hca);
