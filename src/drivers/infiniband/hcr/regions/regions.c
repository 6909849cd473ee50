/*
 * Domains, and regions that a peer may reach. A region has a list of pages although they are
 * neighbours: no known driver trusts the bounds of a physical one, and its address would be known.
 */
#include "../card.h"

static int open_domain(struct ib_domain *domain)
{
	struct mlx *hca = mlx_of(domain->device);

	domain->pd = hca->pd + 1 + domain->slot;
	return mlx_open_local_mpt(hca, MLX_MPT_DOMAIN(domain->slot), domain->pd, &domain->lkey);
}

static void close_domain(struct ib_domain *domain)
{
	mlx_close_mpt(mlx_of(domain->device), MLX_MPT_DOMAIN(domain->slot));
}

/* As in Linux, they go straight into ICM. Tavor's memory takes a command, and an even number. */
static int write_pages(struct mlx *hca, const struct ib_region *region, uint32_t offset)
{
	struct mlxprm_write_mtt_st *mailbox = mlx_mailbox(hca);
	uint8_t *entries =
		hca->mtts ? hca->mtts + offset : prm_part(mailbox, MLX_WRITE_MTT_ENTRIES);

	for (uint64_t i = 0; i < region->pages; i++)
		store_be64(entries + i * sizeof(uint64_t),
			   (region->first_page + (i << region->log_page)) | MLX_MTT_PRESENT);
	if (hca->mtts)
		return 0;
	prm_set64(mailbox, MLX_WRITE_MTT_BASE_ADDR, hca->tables[MLX_TABLE_MTT].base + offset);
	return mlx_command(hca, MLX_WRITE_MTT, align_up(region->pages, 2));
}

static int open_region(struct ib_region *region)
{
	struct mlx *hca = mlx_of(region->domain->device);
	uint32_t offset = hca->region_mtts + region->slot * MLX_REGION_MTT_BYTES;
	int rc = write_pages(hca, region, offset);

	if (rc)
		return rc;

	struct mlxprm_mpt_st *mpt = mlx_mailbox(hca);

	prm_put(mpt, MLX_MPT_RW,
		region->loan.device_writes ? prm_bits(MLX_MPT_RW, 1) | prm_bits(MLX_MPT_LW, 1)
					   : prm_bits(MLX_MPT_RR, 1));
	prm_set64(mpt, MLX_MPT_START_ADDRESS, region->address);
	prm_set64(mpt, MLX_MPT_REG_WND_LEN, region->len);
	if (hca->family->names_mtts_by_offset) {
		prm_set64(mpt, MLX_MPT_MTT_ADR, offset);
		prm_set(mpt, MLX_MPT_ENTITY_SIZE, region->log_page);
	} else {
		prm_set64(mpt, MLX_MPT_MTT_ADR, hca->tables[MLX_TABLE_MTT].base + offset);
		prm_set(mpt, MLX_MPT_PAGE_SIZE, region->log_page - log2_floor(PAGE_BYTES));
	}
	return mlx_open_mpt(hca, MLX_MPT_REGION(region->slot), region->domain->pd, region->tag,
			    &region->key);
}

static void close_region(struct ib_region *region)
{
	mlx_close_mpt(mlx_of(region->domain->device), MLX_MPT_REGION(region->slot));
}

static const struct ib_region_ops regions = { open_domain, close_domain, open_region,
					      close_region };
TABLE_ENTRY(mlx_region_ops, regions);
