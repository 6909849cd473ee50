/* The receive flow tables. A table holds groups, and each group's entries share one mask. */
#include "mlx5/card.h"

enum {
	TABLE_TYPE = FIELD(0x10, 31, 24),
	TABLE = FIELD(0x14, 23, 0),
	TYPE_RECEIVE = 0,
	TABLE_FORWARDS_MISSES = FIELD(0x18, 27, 24),
	TABLE_LEVEL = FIELD(0x18, 23, 16),
	TABLE_LOG_SIZE = FIELD(0x18, 7, 0),
	TABLE_MISS = FIELD(0x1c, 23, 0),
	OP_NO_ROOT = 1,

	GROUP = 0x18,
	GROUP_FIRST = 0x1c,
	GROUP_LAST = 0x24,
	GROUP_HAS_MASK = FIELD(0x3c, 7, 0),
	GROUP_MASK = 0x40,

	ENTRY_INDEX = 0x20,
	ENTRY_GROUP = 0x44,
	ENTRY_ACTION = FIELD(0x4c, 15, 0),
	ENTRY_DESTINATIONS = FIELD(0x50, 23, 0),
	ENTRY_VALUE = 0x80,
	ENTRY_DESTINATION_TYPE = FIELD(0x340, 31, 24),
	ENTRY_DESTINATION = FIELD(0x340, 23, 0),
	ACTION_DROP = 2,
	ACTION_FORWARD = 4,
	TO_TABLE = 1,
	TO_TIR = 2,
};

struct table {
	struct lab_mlx5_object object;
	uint32_t level, size;
	uint32_t miss; /* a table's number, or 0 */
};

struct group {
	struct lab_mlx5_object object;
	const struct table *table;
	uint32_t first, last;
	uint8_t mask[MATCH_BYTES];
};

struct entry {
	struct lab_mlx5_object object;
	const struct group *group;
	const struct lab_mlx5_object *destination; /* a table or a TIR; NULL to drop */
	uint32_t index;
	uint8_t value[MATCH_BYTES];
};

static uint8_t refuse(struct lab_hca *hca, const struct lab_mlx5_command *command, const char *what)
{
	return lab_hca_refuse(hca, STATUS_BAD_PARAMETER, LAB_RULE_FLOW_TABLE, "%s has %s.",
			      command->name, what);
}

static struct table *table_named(struct lab_hca *hca, const struct lab_mlx5_command *command,
				 struct lab_mlx5_object *user)
{
	return lab_mlx5_named(hca, command, KIND_FLOW_TABLE, get(command->in, TABLE), user);
}

static uint8_t read_miss(struct lab_hca *hca, const struct lab_mlx5_command *command,
			 struct table *table)
{
	const struct table *next;

	table->miss = 0;
	if (!get(command->in, TABLE_FORWARDS_MISSES))
		return STATUS_OK;
	next = lab_mlx5_named(hca, command, KIND_FLOW_TABLE, get(command->in, TABLE_MISS), NULL);
	if (!next)
		return STATUS_BAD_RESOURCE;
	if (next->level <= table->level)
		return refuse(hca, command, "misses going to a table of no higher level");
	table->miss = next->object.number;
	return STATUS_OK;
}

uint8_t lab_mlx5_create_table(struct lab_hca *hca, struct lab_mlx5_command *command)
{
	struct table table = { .level = get(command->in, TABLE_LEVEL) };
	uint8_t status;

	if (get(command->in, TABLE_TYPE) != TYPE_RECEIVE || table.level > MAX_TABLE_LEVEL ||
	    get(command->in, TABLE_LOG_SIZE) > LOG_MAX_TABLE)
		return lab_mlx5_invalid(hca, command, "a type, level or size that the card lacks");
	table.size = 1u << get(command->in, TABLE_LOG_SIZE);
	status = read_miss(hca, command, &table);
	if (status)
		return status;
	return lab_mlx5_add(hca, command, &table.object, sizeof(table)) ? STATUS_OK : STATUS_LIMIT;
}

uint8_t lab_mlx5_modify_table(struct lab_hca *hca, struct lab_mlx5_command *command)
{
	struct table *table = table_named(hca, command, NULL);

	return table ? read_miss(hca, command, table) : STATUS_BAD_RESOURCE;
}

uint8_t lab_mlx5_set_root(struct lab_hca *hca, struct lab_mlx5_command *command)
{
	if (command->op != OP_NO_ROOT && !table_named(hca, command, NULL))
		return STATUS_BAD_RESOURCE;
	card_of(hca)->session.ethernet.root =
		command->op == OP_NO_ROOT ? 0 : get(command->in, TABLE);
	return STATUS_OK;
}

uint8_t lab_mlx5_create_group(struct lab_hca *hca, struct lab_mlx5_command *command)
{
	struct group group = { .first = lab_get32(command->in + GROUP_FIRST),
			       .last = lab_get32(command->in + GROUP_LAST) };

	group.table = table_named(hca, command, &group.object);
	if (!group.table)
		return STATUS_BAD_RESOURCE;
	if (group.first > group.last || group.last >= group.table->size)
		return refuse(hca, command, "a range beyond its table");
	for (const struct group *other = NULL;
	     (other = lab_mlx5_next(hca, KIND_FLOW_GROUP, other));)
		if (other->table == group.table && other->first <= group.last &&
		    group.first <= other->last)
			return refuse(hca, command, "a range that overlaps another group's");
	if (get(command->in, GROUP_HAS_MASK))
		memcpy(group.mask, command->in + GROUP_MASK, sizeof(group.mask));
	return lab_mlx5_add(hca, command, &group.object, sizeof(group)) ? STATUS_OK : STATUS_LIMIT;
}

uint8_t lab_mlx5_destroy_table_or_group(struct lab_hca *hca, struct lab_mlx5_command *command)
{
	enum lab_mlx5_kind kind = command->type->kind;
	uint32_t number =
		kind == KIND_FLOW_TABLE ? get(command->in, TABLE) : lab_get32(command->in + GROUP);

	return lab_mlx5_remove(hca, command, lab_mlx5_named(hca, command, kind, number, NULL));
}

static struct entry *find_entry(const struct lab_hca *hca, const struct lab_mlx5_command *command)
{
	struct entry *entry = NULL;

	while ((entry = lab_mlx5_next(hca, KIND_FLOW_ENTRY, entry)) &&
	       (entry->group->table->object.number != get(command->in, TABLE) ||
		entry->index != lab_get32(command->in + ENTRY_INDEX)))
		;
	return entry;
}

static bool matches(const struct entry *entry, const uint8_t *headers)
{
	for (size_t i = 0; i < MATCH_BYTES; i++)
		if ((headers[i] & entry->group->mask[i]) != entry->value[i])
			return false;
	return true;
}

static uint8_t read_destination(struct lab_hca *hca, const struct lab_mlx5_command *command,
				struct entry *entry)
{
	const uint8_t *in = command->in;
	uint32_t type = get(in, ENTRY_DESTINATION_TYPE);

	if (get(in, ENTRY_ACTION) == ACTION_DROP)
		return STATUS_OK;
	if (get(in, ENTRY_ACTION) != ACTION_FORWARD || get(in, ENTRY_DESTINATIONS) != 1 ||
	    (type != TO_TABLE && type != TO_TIR))
		return lab_mlx5_invalid(hca, command, "more to do than to drop, or forward once");
	entry->destination =
		lab_mlx5_named(hca, command, type == TO_TABLE ? KIND_FLOW_TABLE : KIND_TIR,
			       get(in, ENTRY_DESTINATION), &entry->object);
	if (!entry->destination)
		return STATUS_BAD_RESOURCE;
	if (type == TO_TABLE &&
	    ((const struct table *)entry->destination)->level <= entry->group->table->level)
		return refuse(hca, command, "a destination table of no higher level");
	return STATUS_OK;
}

uint8_t lab_mlx5_set_entry(struct lab_hca *hca, struct lab_mlx5_command *command)
{
	struct entry entry = { .index = lab_get32(command->in + ENTRY_INDEX) };
	struct entry *old = find_entry(hca, command);
	const struct group *group = lab_mlx5_named(
		hca, command, KIND_FLOW_GROUP, lab_get32(command->in + ENTRY_GROUP), &entry.object);
	uint8_t status;

	if (!group)
		return STATUS_BAD_RESOURCE;
	entry.group = group;
	memcpy(entry.value, command->in + ENTRY_VALUE, sizeof(entry.value));
	if (group->table->object.number != get(command->in, TABLE) || entry.index < group->first ||
	    entry.index > group->last)
		return refuse(hca, command, "an index outside its group");
	if (!matches(&entry, entry.value))
		return refuse(hca, command, "a bit set outside its group's mask");
	status = read_destination(hca, command, &entry);
	if (status)
		return status;
	if (old)
		lab_mlx5_remove(hca, command, &old->object);
	return lab_mlx5_add(hca, command, &entry.object, sizeof(entry)) ? STATUS_OK : STATUS_LIMIT;
}

uint8_t lab_mlx5_delete_entry(struct lab_hca *hca, struct lab_mlx5_command *command)
{
	struct entry *entry = find_entry(hca, command);

	return entry ? lab_mlx5_remove(hca, command, &entry->object)
		     : refuse(hca, command, "an index that holds no entry");
}

static const struct lab_mlx5_object *look_up(const struct lab_hca *hca, const struct table *table,
					     const uint8_t *match)
{
	const struct entry *entry = NULL, *first = NULL;

	while ((entry = lab_mlx5_next(hca, KIND_FLOW_ENTRY, entry)))
		if (entry->group->table == table && (!first || entry->index < first->index) &&
		    matches(entry, match))
			first = entry;
	return first ? first->destination : lab_mlx5_find(hca, KIND_FLOW_TABLE, table->miss);
}

struct lab_mlx5_qp *lab_mlx5_steer(const struct lab_hca *hca, const uint8_t *match)
{
	const struct lab_mlx5_object *next =
		lab_mlx5_find(hca, KIND_FLOW_TABLE, card_of(hca)->session.ethernet.root);

	while (next && next->kind == KIND_FLOW_TABLE)
		next = look_up(hca, (const struct table *)next, match);
	return next ? lab_mlx5_tir_follow(hca, next) : NULL;
}
