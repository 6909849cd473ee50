/* The card's context tables. Each has 2^n entries, fills whole pages and is aligned to its size. */
#include "queues.h"

#define LOG_LARGEST_TABLE 48
/* The smallest EQ table that Linux uses. */
#define FEWEST_EQS 32

void mlx_size_table(struct mlx *hca, enum mlx_table_id id, uint32_t entries, uint32_t entry_bytes)
{
	struct mlx_table *table = &hca->tables[id];

	table->log_entries = log2_ceil(entries);
	table->log_bytes = log2_ceil(MAX((uint64_t)entry_bytes << table->log_entries, PAGE_BYTES));
}

/* As in Linux, they go by the QP's number and are aligned to their count. */
uint32_t mlx_first_rdb(const struct mlx *hca, unsigned int slot)
{
	uint32_t depth = hca->device.limits.read_depth;

	return MAX(hca->first_qpn * depth, hca->limits.rdb.reserved) + slot * depth;
}

uint64_t mlx_place_tables(struct mlx *hca, uint64_t start)
{
	const struct mlx_limits *limits = &hca->limits;
	uint64_t next = start;

	mlx_size_table(hca, MLX_TABLE_SRQ, limits->srq.reserved, limits->srq.entry_bytes);
	mlx_size_table(hca, MLX_TABLE_CQ, limits->cq.reserved + hca->queue_slots,
		       limits->cq.entry_bytes);
	mlx_size_table(hca, MLX_TABLE_MPT, MIN(limits->mpt.reserved + MLX_MPTS, limits->mpt.most),
		       limits->mpt.entry_bytes);
	/* Room for the incoming reads of each QP. */
	mlx_size_table(hca, MLX_TABLE_RDB, mlx_first_rdb(hca, hca->queue_slots),
		       limits->rdb.entry_bytes);
	/* The pages of regions follow the MTTs that the family has asked for. */
	hca->region_mtts = 1U << hca->tables[MLX_TABLE_MTT].log_bytes;
	mlx_size_table(hca, MLX_TABLE_MTT, hca->region_mtts + IB_REGIONS * MLX_REGION_MTT_BYTES, 1);

	/* Largest first, which leaves no gaps. */
	for (unsigned int log = LOG_LARGEST_TABLE; log; log--) {
		for (unsigned int id = 0; id < MLX_TABLE_COUNT; id++) {
			if (hca->tables[id].log_bytes == log) {
				hca->tables[id].base = align_up(next, 1UL << log);
				next = hca->tables[id].base + (1UL << log);
			}
		}
	}
	return next - start;
}

void mlx_describe_tables(const struct mlx *hca, struct mlxprm_qpcbaseaddr_st *bases,
			 struct mlxprm_multicastparam_st *multicast,
			 struct mlxprm_tptparams_st *tpt)
{
	const struct mlx_table *tables = hca->tables;
	unsigned int eqs = MIN(MAX(hca->eq.number + 1, FEWEST_EQS), hca->limits.eq.most);

	prm_set64(bases, MLX_BASES_QPC_BASE_ADDR, tables[MLX_TABLE_QP].base);
	prm_set(bases, MLX_BASES_LOG_NUM_OF_QP, tables[MLX_TABLE_QP].log_entries);
	prm_set64(bases, MLX_BASES_SRQC_BASE_ADDR, tables[MLX_TABLE_SRQ].base);
	prm_set(bases, MLX_BASES_LOG_NUM_OF_SRQ, tables[MLX_TABLE_SRQ].log_entries);
	prm_set64(bases, MLX_BASES_CQC_BASE_ADDR, tables[MLX_TABLE_CQ].base);
	prm_set(bases, MLX_BASES_LOG_NUM_OF_CQ, tables[MLX_TABLE_CQ].log_entries);
	prm_set64(bases, MLX_BASES_EQC_BASE_ADDR, tables[MLX_TABLE_EQ].base);
	prm_set(bases, MLX_BASES_LOG_NUM_EQ, log2_ceil(eqs));
	prm_set64(bases, MLX_BASES_RDB_BASE_ADDR, tables[MLX_TABLE_RDB].base);

	prm_set64(multicast, MLX_MC_BASE_ADDR, tables[MLX_TABLE_MCG].base);
	prm_set(multicast, MLX_MC_LOG_MC_TABLE_ENTRY_SZ,
		log2_floor(sizeof(struct mlxprm_mgm_entry_st)));
	prm_set(multicast, MLX_MC_TABLE_HASH_SZ, mlx_multicast_buckets(hca));
	prm_set(multicast, MLX_MC_LOG_MC_TABLE_SZ, tables[MLX_TABLE_MCG].log_entries);

	prm_set64(tpt, MLX_TPT_MPT_BASE_ADR, tables[MLX_TABLE_MPT].base);
	prm_set(tpt, MLX_TPT_LOG_MPT_SZ, tables[MLX_TABLE_MPT].log_entries);
	prm_set64(tpt, MLX_TPT_MTT_BASE_ADDR, tables[MLX_TABLE_MTT].base);
}
