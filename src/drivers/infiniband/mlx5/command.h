/*
 * Commands. One buffer holds the message: mlx5_prepare gives it out zeroed, and mlx5_run replaces
 * it with the reply. Whatever sends a command, mlx5_take_events included, overwrites it.
 */
#pragma once

#include <ipxe/dma.h>
#include "layouts.h"

#define MLX5_COMMANDS(X)                  \
	X(QUERY_HCA_CAP, 0x100)           \
	X(QUERY_ADAPTER, 0x101)           \
	X(INIT_HCA, 0x102)                \
	X(TEARDOWN_HCA, 0x103)            \
	X(ENABLE_HCA, 0x104)              \
	X(DISABLE_HCA, 0x105)             \
	X(QUERY_PAGES, 0x107)             \
	X(MANAGE_PAGES, 0x108)            \
	X(SET_HCA_CAP, 0x109)             \
	X(QUERY_ISSI, 0x10a)              \
	X(SET_ISSI, 0x10b)                \
	X(CREATE_MKEY, 0x200)             \
	X(DESTROY_MKEY, 0x202)            \
	X(CREATE_EQ, 0x301)               \
	X(DESTROY_EQ, 0x302)              \
	X(CREATE_CQ, 0x400)               \
	X(DESTROY_CQ, 0x401)              \
	X(CREATE_QP, 0x500)               \
	X(DESTROY_QP, 0x501)              \
	X(RST2INIT_QP, 0x502)             \
	X(INIT2RTR_QP, 0x503)             \
	X(RTR2RTS_QP, 0x504)              \
	X(RTS2RTS_QP, 0x505)              \
	X(SQERR2RTS_QP, 0x506)            \
	X(2ERR_QP, 0x507)                 \
	X(2RST_QP, 0x50a)                 \
	X(MAD_IFC, 0x50d)                 \
	X(INIT2INIT_QP, 0x50e)            \
	X(QUERY_HCA_VPORT_CONTEXT, 0x762) \
	X(QUERY_HCA_VPORT_GID, 0x764)     \
	X(QUERY_HCA_VPORT_PKEY, 0x765)    \
	X(ALLOC_PD, 0x800)                \
	X(DEALLOC_PD, 0x801)              \
	X(ALLOC_UAR, 0x802)               \
	X(DEALLOC_UAR, 0x803)             \
	X(ACCESS_REG, 0x805)              \
	X(ATTACH_TO_MCG, 0x806)           \
	X(DETACH_FROM_MCG, 0x807)

#define MLX5_OPCODE(name, code) MLX5_##name = (code),
enum mlx5_opcode {
	MLX5_COMMANDS(MLX5_OPCODE)
};

enum mlx5_register {
	MLX5_REG_PMTU = 0x5003,
	MLX5_REG_PTYS = 0x5004,
	MLX5_REG_PAOS = 0x5006,
	MLX5_REG_PVLC = 0x500f,
	MLX5_REG_NODE_DESCRIPTION = 0x6001,
	MLX5_REG_HOST_ENDIANNESS = 0x7004,
};

#define MLX5_HEADER_BYTES sizeof(struct mlx5_mbox)
#define MLX5_LONGEST_MESSAGE sizeof(struct mlx5_hca_cap_message)
#define MLX5_STATUS_MAD_DISCARDED 0x30

struct mlx5;

struct mlx5_commands {
	struct dma memory; /* the queue's page, then the mailboxes */
	uint8_t log_stride, last_slot;
	uint8_t token;
	uint8_t running; /* how many the card has not answered */
	uint8_t status;	 /* of the latest; not 0 only if firmware itself refused it */
	be32 message[MLX5_LONGEST_MESSAGE / 4];
};

/* Gives the card its command queue. */
int mlx5_open_commands(struct mlx5 *hca);

void *mlx5_prepare(struct mlx5 *hca, enum mlx5_opcode opcode, uint16_t op_mod);
/* Serves requests for pages meanwhile. Yields only while hca->starting. */
int mlx5_run(struct mlx5 *hca, size_t input_bytes, size_t output_bytes);
/* The same where firmware may say no: that gives 0 with the status set, and counts as no fault. */
int mlx5_try(struct mlx5 *hca, size_t input_bytes, size_t output_bytes);

/* `data` names what to read, and is replaced with the register. */
int mlx5_read_register(struct mlx5 *hca, enum mlx5_register id, void *data, size_t bytes);
int mlx5_write_register(struct mlx5 *hca, enum mlx5_register id, const void *data, size_t bytes);
