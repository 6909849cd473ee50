/* Memory keys, which are entries of the MPT. */
#include "card.h"

#define MPT_SOFTWARE_OWNS 0xf
#define LOCAL_KEY_BIT 24 /* keeps an L_Key from being 0x100, which ends a scatter list */

int mlx_open_mpt(struct mlx *hca, unsigned int which, uint32_t pd, uint32_t tag, uint32_t *key)
{
	struct mlxprm_mpt_st *mpt = hca->mailboxes.cpu;
	uint32_t index = hca->limits.mpt.reserved + which;
	/* The bits above the table's size are free, and the card compares them all. */
	uint32_t whole = tag << hca->tables[MLX_TABLE_MPT].log_entries | index;

	if (index >= hca->limits.mpt.most || pd >= hca->dev_lim.max_pds)
		return error_set(-ENOSPC, "the card has no memory key left.");
	*key = hca->family->rotates_keys ? whole << 8 | whole >> 24 : whole;
	prm_set(mpt, MLX_MPT_STATUS, MPT_SOFTWARE_OWNS);
	prm_set(mpt, MLX_MPT_M_IO, 1);
	prm_set(mpt, MLX_MPT_LR, 1);
	prm_set(mpt, MLX_MPT_R_W, 1);
	prm_set(mpt, MLX_MPT_MEM_KEY, whole);
	prm_set(mpt, MLX_MPT_PD, pd);

	int rc = mlx_command(hca, MLX_SW2HW_MPT, index);

	if (!rc)
		hca->held_mpts |= 1ULL << which;
	return rc;
}

int mlx_open_local_mpt(struct mlx *hca, unsigned int which, uint32_t pd, uint32_t *lkey)
{
	struct mlxprm_mpt_st *mpt = mlx_mailbox(hca);

	prm_put(mpt, MLX_MPT_LW, prm_bits(MLX_MPT_LW, 1) | prm_bits(MLX_MPT_PA, 1));
	prm_set64(mpt, MLX_MPT_REG_WND_LEN, UINT64_MAX);
	return mlx_open_mpt(hca, which, pd,
			    1U << LOCAL_KEY_BIT >> hca->tables[MLX_TABLE_MPT].log_entries, lkey);
}

/* As in Linux, no SYNC_TPT follows: that is for entries which software changes where they lie. */
void mlx_close_mpt(struct mlx *hca, unsigned int which)
{
	if (hca->held_mpts >> which & 1)
		mlx_command_or_fail(hca, MLX_HW2SW_MPT, hca->limits.mpt.reserved + which, 0);
	hca->held_mpts &= ~(1ULL << which);
}
