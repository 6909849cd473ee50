/* The multicast table. It lives in context memory, as the driver wrote it. */
#include "hcr/card.h"

enum {
	ENTRY_GID = 0x10,
};

static const struct lab_table *group_table(const struct lab_hca *hca)
{
	return &card_of(hca)->session.layout.table[LAB_TABLE_MULTICAST];
}

/* The real function is unpublished, and drivers must ask. This one changes with the seed. */
static uint32_t hash(const struct lab_hca *hca, const uint8_t *gid)
{
	uint64_t value = hca->config.seed;

	for (size_t i = 0; i < LAB_GID_LEN; i++)
		value = (value + gid[i] + 1) * UINT64_C(0x9e3779b97f4a7c15);
	return (uint32_t)(value >> 40) & (card_of(hca)->session.layout.hash_slots - 1);
}

static bool copy_entry(struct lab_hca *hca, uint32_t index, uint8_t *entry,
		       enum lab_direction direction)
{
	const struct lab_table *table = group_table(hca);

	if (index >= table->entries) {
		lab_hca_break(hca, LAB_RULE_COMMAND_PARAMETER,
			      "Multicast entry %u is beyond the table's %" PRIu64 ".", index,
			      table->entries);
		return false;
	}
	return lab_icm_copy(hca, table->base + index * table->entry_bytes, entry,
			    table->entry_bytes, direction);
}

uint8_t lab_do_mgid_hash(struct lab_hca *hca, struct lab_command *command)
{
	/* Only the low 16 bits are defined. */
	lab_hca_fill_rubbish(hca, &command->out_param, sizeof(command->out_param));
	command->out_param = command->out_param << 16 | hash(hca, command->in);
	return LAB_STATUS_OK;
}

uint8_t lab_do_read_mgm(struct lab_hca *hca, struct lab_command *command)
{
	uint8_t entry[LAB_PAGE];

	if (!copy_entry(hca, command->modifier, entry, LAB_READ))
		return LAB_STATUS_BAD_INDEX;
	return lab_command_reply(hca, command, entry, group_table(hca)->entry_bytes);
}

uint8_t lab_do_write_mgm(struct lab_hca *hca, struct lab_command *command)
{
	if (!lab_command_fetch(hca, command, group_table(hca)->entry_bytes))
		return LAB_STATUS_BAD_PARAMETER;
	if (command->op == 1)
		return lab_write_default_qps(hca, command);
	return copy_entry(hca, command->modifier, command->in, LAB_WRITE) ? LAB_STATUS_OK
									  : LAB_STATUS_BAD_INDEX;
}

static bool find_group(struct lab_hca *hca, const uint8_t *gid, uint8_t *entry)
{
	uint32_t index = hash(hca, gid);

	/* A chain that is longer than the table has a loop. */
	for (uint64_t steps = 0; steps < group_table(hca)->entries; steps++) {
		if (!copy_entry(hca, index, entry, LAB_READ))
			return false;
		if (!memcmp(entry + ENTRY_GID, gid, LAB_GID_LEN))
			return true;
		index = lab_bits(entry, 0x00, 31, 6);
		if (!index)
			break;
	}
	return false;
}

size_t lab_hcr_list_group(struct lab_hca *hca, const uint8_t *gid, struct lab_group_member *members)
{
	uint8_t entry[LAB_PAGE];

	if (!find_group(hca, gid, entry))
		return 0;
	return formats_of(hca)->list_members(hca, entry, group_table(hca)->entry_bytes, members);
}
