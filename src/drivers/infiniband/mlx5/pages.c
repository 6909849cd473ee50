/*
 * The pages that firmware borrows: tens of megabytes, which it may ask for or offer back at any
 * time. They are cut from large blocks, because an IOMMU is slow to map each by itself.
 */
#include <ipxe/format.h>
#include <ipxe/memory.h>
#include "card.h"

#define BLOCK_PAGES 512
#define FEWEST_BLOCK_PAGES 16
#define PAGES_PER_COMMAND ((MLX5_LONGEST_MESSAGE - MLX5_HEADER_BYTES) / sizeof(uint64_t))
#define RETURN_TIMEOUT_MS 5000 /* without a single page */

enum {
	CANNOT_GIVE,
	GIVE,
	TAKE
};

/* Addresses pass through the message, which the reply overwrites, so the state is kept here. */
enum page_state {
	PAGE_FREE,
	PAGE_OFFERED,
	PAGE_LENT
};

struct block {
	struct list link;
	struct dma memory;
	uint32_t pages, lent;
	uint8_t states[BLOCK_PAGES];
};

static void free_block(struct block *block)
{
	list_remove(&block->link);
	dma_free(&block->memory);
	mem_free(block);
}

void mlx5_free_pages(struct mlx5 *hca)
{
	list_for_each_safe(struct block, block, &hca->page_blocks, link)
		free_block(block);
	hca->pages_lent = 0;
}

static void free_idle_blocks(struct mlx5 *hca)
{
	/* Without its reset, a failed card may still count on what it was last offered. */
	if (hca->halted || hca->failed)
		return;
	list_for_each_safe(struct block, block, &hca->page_blocks, link)
		if (!block->lent)
			free_block(block);
}

static int add_block(struct mlx5 *hca, uint32_t pages)
{
	struct block *block = hca->halted ? NULL : mem_alloc(sizeof(*block));

	if (!block || ib_dma_alloc(&hca->device, &block->memory, pages * PAGE_BYTES)) {
		mem_free(block);
		return -ENOMEM;
	}
	block->pages = pages;
	list_append(&hca->page_blocks, &block->link);
	return 0;
}

/* Makes sure that this many are free. */
static int reserve(struct mlx5 *hca, uint32_t count)
{
	uint32_t spare = 0;

	list_for_each(struct block, block, &hca->page_blocks, link)
		spare += block->pages - block->lent;
	while (spare < count) {
		uint32_t pages = MIN(MAX(count - spare, FEWEST_BLOCK_PAGES), BLOCK_PAGES);

		if (add_block(hca, pages))
			return error_set(-ENOMEM, "Out of memory: the card's firmware needs %s.",
					 size_text((uint64_t)count * PAGE_BYTES).text);
		spare += pages;
	}
	return 0;
}

static void prepare(struct mlx5 *hca, unsigned int what, uint16_t function_id, uint32_t count)
{
	struct mlx5_pages *input = mlx5_prepare(hca, MLX5_MANAGE_PAGES, what);

	prm_set(input, MLX5_PAGES_FUNCTION_ID, function_id);
	prm_set(input, MLX5_PAGES_COUNT, count);
}

static void offer(struct mlx5 *hca, uint32_t count)
{
	uint8_t *address = mlx5_after_header(hca);

	list_for_each(struct block, block, &hca->page_blocks, link) {
		for (uint32_t i = 0; count && i < block->pages; i++) {
			if (block->states[i] != PAGE_FREE)
				continue;
			block->states[i] = PAGE_OFFERED;
			store_be64(address, block->memory.bus + i * PAGE_BYTES);
			address += sizeof(uint64_t);
			count--;
		}
	}
}

static void settle_offer(struct mlx5 *hca, bool accepted)
{
	list_for_each(struct block, block, &hca->page_blocks, link) {
		for (uint32_t i = 0; i < block->pages; i++) {
			if (block->states[i] != PAGE_OFFERED)
				continue;
			block->states[i] = accepted ? PAGE_LENT : PAGE_FREE;
			block->lent += accepted;
			hca->pages_lent += accepted;
		}
	}
}

static int lend(struct mlx5 *hca, uint32_t count)
{
	int rc = reserve(hca, count);

	while (count && !rc) {
		uint32_t batch = MIN(count, PAGES_PER_COMMAND);

		prepare(hca, GIVE, hca->function_id, batch);
		offer(hca, batch);
		rc = mlx5_run(hca, MLX5_HEADER_BYTES + batch * sizeof(uint64_t), MLX5_HEADER_BYTES);
		settle_offer(hca, !rc);
		count -= batch;
	}
	free_idle_blocks(hca);
	return rc;
}

/* False if that page was not lent. */
static bool note_return(struct mlx5 *hca, uint64_t address)
{
	list_for_each(struct block, block, &hca->page_blocks, link) {
		uint64_t index = (address - block->memory.bus) / PAGE_BYTES;

		if (index < block->pages && block->states[index] == PAGE_LENT) {
			block->states[index] = PAGE_FREE;
			block->lent--;
			hca->pages_lent--;
			return true;
		}
	}
	return false;
}

/* One command's worth. Returns how many came, which may be none, or an error. */
static int take(struct mlx5 *hca, uint32_t most)
{
	const struct mlx5_pages *reply = mlx5_reply(hca);
	const uint8_t *addresses = mlx5_after_header(hca);

	most = MIN(most, PAGES_PER_COMMAND);
	prepare(hca, TAKE, hca->function_id, most);

	int rc = mlx5_run(hca, MLX5_HEADER_BYTES, MLX5_HEADER_BYTES + most * sizeof(uint64_t));

	if (rc)
		return rc;

	uint32_t count = prm_get(reply, MLX5_PAGES_RETURNED);

	for (uint32_t i = 0; i < count; i++) {
		if (i == most || !note_return(hca, load_be64(addresses + i * sizeof(uint64_t)))) {
			mlx5_fail(hca, "gave back memory that it had not borrowed");
			return error_set(-EIO, "the card %s.", hca->failed);
		}
	}
	return (int)count;
}

/* It is an offer, so firmware may think better of it. */
static void take_offered(struct mlx5 *hca, uint32_t count)
{
	int taken;

	count = MIN(count, hca->pages_lent);
	while (count && (taken = take(hca, count)) > 0)
		count -= taken;
	free_idle_blocks(hca);
}

int mlx5_lend_wanted_pages(struct mlx5 *hca, enum mlx5_page_stage stage)
{
	const struct mlx5_pages *reply = mlx5_prepare(hca, MLX5_QUERY_PAGES, stage);
	/* Linux never asks for the regular ones, so firmware need not know the question. */
	int rc = (stage == MLX5_PAGES_REGULAR ? mlx5_try : mlx5_run)(hca, sizeof(*reply),
								     sizeof(*reply));

	if (rc || hca->commands.status)
		return rc;

	uint32_t count = prm_get(reply, MLX5_PAGES_COUNT);

	hca->function_id = prm_get(reply, MLX5_PAGES_FUNCTION_ID);
	if ((int32_t)count >= 0)
		return lend(hca, count);
	take_offered(hca, -count);
	return 0;
}

void mlx5_serve_page_request(struct mlx5 *hca, uint16_t function_id, int32_t count)
{
	/* We enable no virtual function, and lend nothing in the name of one. */
	bool is_ours = !function_id || function_id == hca->function_id;

	if (count < 0 && is_ours) {
		take_offered(hca, -(uint32_t)count);
	} else if (count > 0 && (!is_ours || lend(hca, count) == -ENOMEM)) {
		ib_command_failed(&hca->device, "MANAGE_PAGES: no memory for %d more pages", count);
		prepare(hca, CANNOT_GIVE, function_id, 0);
		mlx5_try(hca, MLX5_HEADER_BYTES, MLX5_HEADER_BYTES);
	}
}

void mlx5_take_all_pages(struct mlx5 *hca)
{
	struct ib_wait wait = { time_now_us(), "give back", "its memory", false };

	while (hca->pages_lent && !hca->failed) {
		int taken = take(hca, hca->pages_lent);

		if (taken > 0)
			wait.began_us = time_now_us();
		else if (taken || ib_waited_ms(&hca->device, &wait) > RETURN_TIMEOUT_MS)
			mlx5_fail(hca, "did not give back its memory");
		else
			ib_pause(false);
	}
}
