/* Contexts that the driver has handed to the card. Each occupies its entries in ICM. */
#include "hcr/card.h"

static uint32_t index_of(const struct lab_hca *hca, enum lab_table_id id, uint32_t number)
{
	return number & (uint32_t)(card_of(hca)->session.layout.table[id].entries - 1);
}

void *lab_object_find(const struct lab_hca *hca, enum lab_table_id id, uint32_t number)
{
	struct lab_object *object = card_of(hca)->session.objects[id];

	while (object && index_of(hca, id, object->number ^ number))
		object = object->next;
	return object;
}

void *lab_object_named(struct lab_hca *hca, enum lab_table_id id, const struct lab_command *command)
{
	void *object = lab_object_find(hca, id, command->modifier);

	if (!object && !card_of(hca)->firmware.erred)
		lab_hca_break(hca, LAB_RULE_OBJECT_STATE, "%s names %s %#x, which the card lacks.",
			      command->name, lab_table_name(id), command->modifier & LAB_MASK24);
	return object;
}

static bool scribble_entry(struct lab_hca *hca, enum lab_table_id id, uint32_t number,
			   enum lab_direction direction)
{
	const struct lab_table *table = &card_of(hca)->session.layout.table[id];

	return !table->entries ||
	       lab_icm_scribble(hca, table->base + index_of(hca, id, number) * table->entry_bytes,
				table->entry_bytes, direction);
}

static bool scribble_entries(struct lab_hca *hca, enum lab_table_id id, uint32_t number,
			     enum lab_direction direction)
{
	if (id == LAB_TABLE_QP && (!scribble_entry(hca, LAB_TABLE_QP_EXTRA, number, direction) ||
				   !scribble_entry(hca, LAB_TABLE_QP_AUX, number, direction)))
		return false;
	if (id <= LAB_TABLE_EQ && !scribble_entry(hca, LAB_TABLE_QP_CMPT + id, number, direction))
		return false;
	return scribble_entry(hca, id, number, direction);
}

uint8_t lab_object_add(struct lab_hca *hca, enum lab_table_id id, const struct lab_command *command,
		       const struct lab_object *object, size_t size)
{
	const struct lab_table *table = &card_of(hca)->session.layout.table[id];
	uint32_t number = command->modifier & LAB_MASK24;
	struct lab_object *added;

	if (index_of(hca, id, number) < table->reserved)
		return lab_hca_refuse(hca, LAB_STATUS_BAD_RESOURCE, LAB_RULE_RESERVED_OBJECT,
				      "%s names %s %#x, but firmware keeps the first %" PRIu64
				      " of the table's %" PRIu64 ".",
				      command->name, lab_table_name(id), number, table->reserved,
				      table->entries);
	if (lab_object_find(hca, id, number))
		return lab_hca_refuse(hca, LAB_STATUS_BAD_RESOURCE_STATE, LAB_RULE_OBJECT_STATE,
				      "%s names %s %#x, whose entry is in use.", command->name,
				      lab_table_name(id), number);
	if (!scribble_entries(hca, id, number, LAB_WRITE))
		return LAB_STATUS_INTERNAL;
	added = memcpy(lab_hca_alloc(size), object, size);
	added->number = number;
	memcpy(added->context, command->in, sizeof(added->context));
	added->next = card_of(hca)->session.objects[id];
	card_of(hca)->session.objects[id] = added;
	return LAB_STATUS_OK;
}

static void discard(struct lab_hca *hca, enum lab_table_id id, struct lab_object **link)
{
	struct lab_object *object = *link;

	*link = object->next;
	if (id == LAB_TABLE_QP)
		lab_hcr_qp_discard(hca, (struct lab_hcr_qp *)object);
	if (id == LAB_TABLE_SRQ)
		free(((struct lab_srq *)object)->rq.rung);
	free(object);
}

void lab_object_remove(struct lab_hca *hca, enum lab_table_id id, struct lab_object *object)
{
	struct lab_object **link = &card_of(hca)->session.objects[id];

	scribble_entries(hca, id, object->number, LAB_READ);
	while (*link != object)
		link = &(*link)->next;
	discard(hca, id, link);
}

void lab_objects_free(struct lab_hca *hca)
{
	for (enum lab_table_id id = 0; id < LAB_TABLE_COUNT; id++)
		while (card_of(hca)->session.objects[id])
			discard(hca, id, &card_of(hca)->session.objects[id]);
}

/* The upper limit is not checked: iPXE passes ConnectX-3's, and works on it. */
bool lab_object_check_pd(struct lab_hca *hca, uint32_t pd)
{
	return pd >= config_of(hca)->reserved_pds ||
	       lab_hca_break(hca, LAB_RULE_RESERVED_OBJECT,
			     "Protection domain %u is among the %u that firmware keeps.", pd,
			     config_of(hca)->reserved_pds);
}

bool lab_object_check_uar(struct lab_hca *hca, uint32_t page)
{
	uint32_t first = lab_most(chip_of(hca)->eq_uar_pages, config_of(hca)->reserved_uars);

	return (page >= first && page < card_of(hca)->session.layout.uar_pages) ||
	       lab_hca_break(hca, LAB_RULE_UAR_PAGE,
			     "A queue names UAR %u, but must use one from %u up to %u.", page,
			     first, card_of(hca)->session.layout.uar_pages);
}
