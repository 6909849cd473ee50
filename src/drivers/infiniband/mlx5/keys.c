/* Protection domains and memory keys. */
#include <ipxe/memory.h>
#include "card.h"

#define KEY_FOR_ANY_QP 0xffffff
#define LOCAL_VARIANT 0x1b /* not 0, or the L_Key might be 0x100, which ends a scatter list */
#define ACCESS_MODE_PAGES 1

/* Firmware chooses all of a key but its low byte, the variant. */
static struct mlx5_create_mkey_in *prepare_key(struct mlx5 *hca, uint32_t pd, uint8_t variant)
{
	struct mlx5_create_mkey_in *input = mlx5_prepare(hca, MLX5_CREATE_MKEY, 0);

	prm_set(input, MLX5_MKEY_LR, 1);
	prm_set(input, MLX5_MKEY_QPN, KEY_FOR_ANY_QP);
	prm_set(input, MLX5_MKEY_VARIANT, variant);
	prm_set(input, MLX5_MKEY_PD, pd);
	return input;
}

/* Its key covers all memory, by physical address, and gives no rights to any peer. */
int mlx5_open_domain(struct mlx5 *hca, struct mlx5_domain *domain)
{
	mlx5_prepare(hca, MLX5_ALLOC_PD, 0);

	int rc = mlx5_create(hca, MLX5_HEADER_BYTES, &domain->pd, MLX5_DEALLOC_PD);

	if (rc)
		return rc;

	struct mlx5_create_mkey_in *input = prepare_key(hca, domain->pd.number, LOCAL_VARIANT);

	prm_set(input, MLX5_MKEY_LW, 1);
	prm_set(input, MLX5_MKEY_LENGTH64, 1);
	rc = mlx5_create(hca, sizeof(*input), &domain->key, MLX5_DESTROY_MKEY);
	domain->lkey = domain->key.number << 8 | LOCAL_VARIANT;
	return rc;
}

static void close_domain(struct ib_domain *verbs)
{
	struct mlx5_domain *domain = verbs->driver_data;

	mlx5_release(mlx5_of(verbs->device), &domain->key);
	mlx5_release(mlx5_of(verbs->device), &domain->pd);
	mem_free(domain);
}

static int open_domain(struct ib_domain *verbs)
{
	struct mlx5_domain *domain = mem_alloc(sizeof(*domain));

	if (!domain)
		return -ENOMEM;

	int rc = mlx5_open_domain(mlx5_of(verbs->device), domain);

	verbs->driver_data = domain;
	verbs->pd = domain->pd.number;
	verbs->lkey = domain->lkey;
	if (rc)
		close_domain(verbs);
	return rc;
}

static int open_region(struct ib_region *region)
{
	struct mlx5 *hca = mlx5_of(region->domain->device);
	struct mlx5_object *key = &hca->regions[region->slot];
	struct mlx5_create_mkey_in *input = prepare_key(hca, region->domain->pd, region->tag);
	uint8_t *pages = (uint8_t *)(input + 1);
	uint32_t octwords = DIV_ROUND_UP(region->pages, 2);

	prm_set(input, MLX5_MKEY_RW, region->loan.device_writes);
	prm_set(input, MLX5_MKEY_LW, region->loan.device_writes);
	prm_set(input, MLX5_MKEY_RR, !region->loan.device_writes);
	prm_set(input, MLX5_MKEY_ACCESS_MODE, ACCESS_MODE_PAGES);
	prm_set64(input, MLX5_MKEY_START_ADDR, region->address);
	prm_set64(input, MLX5_MKEY_LEN, region->len);
	prm_set(input, MLX5_MKEY_OCTWORD_SIZE, octwords);
	prm_set(input, MLX5_MKEY_LOG_PAGE_SIZE, region->log_page);
	prm_set(input, MLX5_MKEY_OCTWORD_ACTUAL_SIZE, octwords);
	for (uint64_t i = 0; i < region->pages; i++)
		store_be64(pages + i * sizeof(uint64_t),
			   region->first_page + (i << region->log_page));

	int rc = mlx5_create(hca, sizeof(*input) + 2 * sizeof(uint64_t) * octwords, key,
			     MLX5_DESTROY_MKEY);

	region->key = key->number << 8 | (uint8_t)region->tag;
	return rc;
}

static void close_region(struct ib_region *region)
{
	struct mlx5 *hca = mlx5_of(region->domain->device);

	mlx5_release(hca, &hca->regions[region->slot]);
}

const struct ib_region_ops mlx5_region_ops = { open_domain, close_domain, open_region,
					       close_region };
