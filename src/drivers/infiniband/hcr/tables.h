/* What a card says that it can hold, and the context tables and memory that it gets for that. */
#pragma once

#include "dev_lim.h"

struct ib_device;
struct ib_device_attr;
struct mlx;

/* A kind of object that lives in a table. */
struct mlx_resource {
	uint32_t reserved; /* firmware's own, at the bottom */
	uint32_t most;
	uint32_t entry_bytes;
};

/* What we make of the card's struct mthca_dev_lim, and of its family's own fields. */
struct mlx_limits {
	struct mlx_resource qp, srq, cq, eq, mpt, mtt, rdb, mcg;
	uint16_t altc_bytes, auxc_bytes, cmpt_bytes; /* only on Hermon */
	uint32_t uars;
	uint8_t log_message_bytes, ports, mtu;
	uint8_t segments; /* of data, in a request of any kind */
	uint16_t gids;
	uint16_t rates; /* bit n: the family's static rate code n works */
	bool checksum, port_sensing, mixed_ports;
};

enum mlx_table_id {
	MLX_TABLE_QP,
	MLX_TABLE_SRQ,
	MLX_TABLE_CQ,
	MLX_TABLE_EQ,
	MLX_TABLE_MPT,
	MLX_TABLE_MTT,
	MLX_TABLE_RDB,
	MLX_TABLE_MCG,
	MLX_TABLE_EQP,
	MLX_TABLE_EE,
	MLX_TABLE_EEE,
	MLX_TABLE_UAR_SCRATCH,
	MLX_TABLE_UAR_CONTEXT,
	MLX_TABLE_ALTC,
	MLX_TABLE_AUXC,
	MLX_TABLE_COUNT
};

struct mlx_table {
	uint64_t base; /* in ICM, or in Tavor's own memory */
	uint8_t log_entries;
	uint8_t log_bytes; /* 0: this family has no such table */
};

/* limits.c. Both leave the answer at hca->reply, for the family's own fields. */
int mlx_query_firmware(struct mlx *hca);
int mlx_query_limits(struct mlx *hca);
/* Picks our object numbers once the limits are whole, and refuses a card that is too small. */
int mlx_apply_limits(struct mlx *hca, uint32_t uar_page);
int mlx_query_device(struct ib_device *device, struct ib_device_attr *attr);

/* tables.c */
void mlx_size_table(struct mlx *hca, enum mlx_table_id id, uint32_t entries, uint32_t entry_bytes);
/* The first entry of the RDB for the incoming reads of the QP in that slot. */
uint32_t mlx_first_rdb(const struct mlx *hca, unsigned int slot);
/* Sizes those that all families have, and places every sized one. Returns their total length. */
uint64_t mlx_place_tables(struct mlx *hca, uint64_t start);
/* Fills in the parts of INIT_HCA that all families share. */
void mlx_describe_tables(const struct mlx *hca, struct mlxprm_qpcbaseaddr_st *bases,
			 struct mlxprm_multicastparam_st *multicast,
			 struct mlxprm_tptparams_st *tpt);

/* icm.c: host memory for the families that have none of their own. */
int mlx_run_firmware(struct mlx *hca);
int mlx_set_icm_size(struct mlx *hca, uint64_t bytes);
/* Backs a range of ICM with zeroed memory. `cpu`, unless NULL, is told where that is. */
int mlx_map_icm(struct mlx *hca, uint64_t start, uint64_t bytes, uint8_t **cpu);
