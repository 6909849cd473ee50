/*
 * Arbel and Hermon keep their firmware's data and their tables in host memory. The tables lie in a
 * virtual space, the ICM, and its page tables in an auxiliary area.
 */
#include "card.h"

#define MAPPINGS_PER_COMMAND (PAGE_BYTES / sizeof(struct mlxprm_virtual_physical_mapping_st))

/* Each block is a power of two, aligned to its size on the bus and in ICM. */
static uint64_t block_bytes(uint64_t bus, uint64_t icm, uint64_t left)
{
	uint64_t limits = bus | icm | MLX_ICM_BLOCK_BYTES | 1UL << log2_floor(left);

	return limits & -limits;
}

/* Only MAP_ICM takes addresses in ICM. Firmware wants the memory zeroed, as dma_alloc leaves it. */
static int give_memory(struct mlx *hca, enum mlx_command command, uint64_t icm, uint64_t bytes)
{
	struct mlxprm_virtual_physical_mapping_st *mappings = mlx_mailbox(hca);
	struct dma *area = &hca->areas[hca->area_count];
	unsigned int count = 0;

	ASSERT(hca->area_count < ARRAY_SIZE(hca->areas));

	int rc = dma_alloc(area, &hca->pci->dev, bytes, block_bytes(0, 0, bytes));

	if (rc)
		return rc;
	hca->area_count++;
	for (uint64_t done = 0; done < bytes && !rc;) {
		struct mlxprm_virtual_physical_mapping_st *mapping = &mappings[count++];
		uint64_t va = command == MLX_MAP_ICM ? icm + done : 0;
		uint64_t block = block_bytes(area->bus + done, va, bytes - done);

		prm_set64(mapping, MLX_MAPPING_VA, va);
		prm_set64(mapping, MLX_MAPPING_PA, area->bus + done);
		prm_set(mapping, MLX_MAPPING_LOG2SIZE, log2_floor(block / PAGE_BYTES));
		done += block;
		if (count == MAPPINGS_PER_COMMAND || done == bytes) {
			rc = mlx_command(hca, command, count);
			mappings = mlx_mailbox(hca);
			count = 0;
		}
	}
	return rc;
}

static int give_pages(struct mlx *hca, enum mlx_command map, uint32_t pages, enum mlx_command unmap)
{
	if (!pages)
		return 0;
	mlx_undo_later(hca, unmap, 0, 0);
	return give_memory(hca, map, 0, pages * PAGE_BYTES);
}

int mlx_run_firmware(struct mlx *hca)
{
	int rc = give_pages(hca, MLX_MAP_FA, hca->firmware_pages, MLX_UNMAP_FA);

	return rc ? rc : mlx_command(hca, MLX_RUN_FW, 0);
}

int mlx_set_icm_size(struct mlx *hca, uint64_t bytes)
{
	if (bytes > hca->dev_lim.hca.arbel.max_icm_sz)
		return error_set(-ENODEV, "the card's firmware (%s) offers too little table space.",
				 hca->device.firmware_version);

	int rc = mlx_command_with(hca, MLX_SET_ICM_SIZE, 0, bytes);

	return rc ? rc : give_pages(hca, MLX_MAP_ICM_AUX, hca->result, MLX_UNMAP_ICM_AUX);
}

int mlx_map_icm(struct mlx *hca, uint64_t start, uint64_t bytes, uint8_t **cpu)
{
	bytes = align_up(bytes, PAGE_BYTES);

	int rc = give_memory(hca, MLX_MAP_ICM, start, bytes);

	if (rc)
		return rc;
	mlx_undo_later(hca, MLX_UNMAP_ICM, bytes / PAGE_BYTES, start);
	if (cpu)
		*cpu = hca->areas[hca->area_count - 1].cpu;
	return 0;
}
