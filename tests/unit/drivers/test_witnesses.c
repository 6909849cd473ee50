/* Points in which we do as the drivers do that run on real cards, though a model could do without.
 */
#include <ipxe/endian.h>
#include "drivers/support.h"
#include "drivers/infiniband/hcr/card.h"

#define TRANSLATE (1 << 18)

static const struct lab_hca_command *command(const struct rig_card *card, uint64_t index)
{
	const struct lab_hca_command *found = lab_hca_command_log(card->model, index);

	assert_non_null(found);
	return found;
}

static void ports_are_set_before_any_queue_pair_exists(void **state)
{
	struct rig_card *card = active_card(chip(state), "");
	unsigned int ports_set = 0;

	for (uint64_t i = 0; command(card, i)->opcode != OP_RST2INIT; i++)
		ports_set += command(card, i)->opcode == OP_SET_PORT && !command(card, i)->status;
	assert_int_equal(ports_set, 2);
}

static void nothing_old_lies_in_the_mailboxes(void **state)
{
	struct mlx *hca = mlx_of(rig_device(active_card(chip(state), "")));
	const uint8_t *mailboxes = memset(hca->mailboxes.cpu, 0xaa, 2 * PAGE_BYTES);

	mlx_mailbox(hca);
	assert_int_equal(mlx_command(hca, MLX_QUERY_FW, 0), 0);
	for (size_t i = 0; i < 2 * PAGE_BYTES; i++)
		if (i < PAGE_BYTES || i >= PAGE_BYTES + sizeof(struct mlxprm_query_fw_st))
			assert_int_equal(mailboxes[i], 0);
}

static void rings_at_physical_addresses_are_not_translated(void **state)
{
	struct rig_card *card = active_card(chip(state), "");

	assert_false(load_be32(rig_last_command(card, OP_SW2HW_EQ)->mailbox) & TRANSLATE);
	assert_false(load_be32(rig_last_command(card, OP_SW2HW_CQ)->mailbox) & TRANSLATE);
}

static void icm_is_unmapped_in_small_powers_of_two(void **state)
{
	struct rig_card *card = active_card(chip(state), "");
	uint64_t first = stats(card)->commands;
	unsigned int pieces = 0;

	device_remove(&card->pci->dev);
	for (uint64_t i = first; i < stats(card)->commands; i++) {
		uint32_t pages = command(card, i)->in_modifier;

		if (command(card, i)->opcode != OP_UNMAP_ICM)
			continue;
		assert_in_range(pages, 1, 64);
		assert_int_equal(pages & (pages - 1), 0);
		pieces++;
	}
	assert_true(pieces > 2);
}

static void only_our_own_uar_context_is_backed(void **state)
{
	struct rig_card *card = active_card(chip(state), "");
	uint64_t table = load_be64(rig_last_command(card, OP_INIT_HCA)->mailbox + 0x138);
	unsigned int backed = 0;

	for (uint64_t i = 0; command(card, i)->opcode != OP_INIT_HCA; i++) {
		const struct lab_hca_command *map = command(card, i);

		for (size_t n = 0; map->opcode == OP_MAP_ICM && n < map->in_modifier; n++) {
			uint64_t start = load_be64(map->mailbox + 16 * n);
			uint64_t pages = 1UL << (map->mailbox[16 * n + 15] & 0x3f);

			if (start + pages * PAGE_BYTES > table)
				backed += pages;
		}
	}
	assert_int_equal(backed, 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		ON_EACH_CONNECTX(ports_are_set_before_any_queue_pair_exists),
		ON_EACH_FAMILY(nothing_old_lies_in_the_mailboxes),
		ON_CHIP(rings_at_physical_addresses_are_not_translated, TAVOR),
		ON_CHIP(icm_is_unmapped_in_small_powers_of_two, HERMON),
		ON_CHIP(icm_is_unmapped_in_small_powers_of_two, ARBEL),
		ON_CHIP(only_our_own_uar_context_is_backed, ARBEL),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
