/* Numbering objects, finding them, and destroying them in a possible order. */
#include "mlx5/card.h"

enum {
	/* A prime that divides no range below, so that stepping by it visits every number. */
	SCATTER = 2750159,
	/* iPXE sends a log_max_qp of 0 by mistake, and cards still let it work. */
	FEWEST_QPS = 8,
};

static const struct {
	const char *name;
	uint32_t first, end;
} kinds[KIND_COUNT] = {
	[KIND_UAR] = { "UAR", FIRST_UAR, 1 << (LOG_BAR_BYTES - LAB_LOG_PAGE) },
	[KIND_PD] = { "PD", 0x10, LAB_MASK24 },
	[KIND_XRC_DOMAIN] = { "XRC domain", 0x20, LAB_MASK24 },
	[KIND_TRANSPORT_DOMAIN] = { "transport domain", 0x10, 0xffff },
	[KIND_COUNTER_SET] = { "counter set", 0x01, 0xff },
	[KIND_KEY] = { "key", 0x30, LAB_MASK24 },
	[KIND_EQ] = { "EQ", 0x10, 0xff },
	[KIND_CQ] = { "CQ", 0x40, LAB_MASK24 },
	[KIND_SRQ] = { "SRQ", 0x50, LAB_MASK24 },
	[KIND_QP] = { "QP", 0x60, LAB_MASK24 },
	[KIND_TIS] = { "TIS", 0x70, LAB_MASK24 },
	[KIND_SQ] = { "SQ", 0x80, LAB_MASK24 },
	[KIND_RQ] = { "RQ", 0x90, LAB_MASK24 },
	[KIND_RQT] = { "RQT", 0xa0, LAB_MASK24 },
	[KIND_TIR] = { "TIR", 0xb0, LAB_MASK24 },
	[KIND_FLOW_TABLE] = { "flow table", 0xc0, LAB_MASK24 },
	[KIND_FLOW_GROUP] = { "flow group", 0xd0, LAB_MASK24 },
	[KIND_FLOW_ENTRY] = { "flow entry", 0xe0, LAB_MASK24 },
};

const char *lab_mlx5_kind_name(enum lab_mlx5_kind kind)
{
	return kinds[kind].name;
}

static struct lab_mlx5_object **link_to(const struct lab_hca *hca, enum lab_mlx5_kind kind,
					uint32_t number)
{
	struct lab_mlx5_object **link =
		&card_of(hca)->session.objects[kind][number % OBJECT_BUCKETS];

	while (*link && (*link)->number != number)
		link = &(*link)->next;
	return link;
}

void *lab_mlx5_find(const struct lab_hca *hca, enum lab_mlx5_kind kind, uint32_t number)
{
	return *link_to(hca, kind, number);
}

void *lab_mlx5_next(const struct lab_hca *hca, enum lab_mlx5_kind kind, const void *object)
{
	const struct lab_mlx5_object *last = object;
	struct lab_mlx5_object *next = last ? last->next : NULL;

	for (uint32_t i = last ? last->number % OBJECT_BUCKETS + 1 : 0; !next && i < OBJECT_BUCKETS;
	     i++)
		next = card_of(hca)->session.objects[kind][i];
	return next;
}

void *lab_mlx5_named(struct lab_hca *hca, const struct lab_mlx5_command *command,
		     enum lab_mlx5_kind kind, uint32_t number, struct lab_mlx5_object *user)
{
	struct lab_mlx5_object *object = lab_mlx5_find(hca, kind, number);
	size_t free_place = 0;

	if (!object)
		lab_hca_break(hca, LAB_RULE_OBJECT_STATE, "%s names %s %#x, which the card lacks.",
			      command->name, kinds[kind].name, number);
	if (!user)
		return object;
	while (user->named[free_place])
		free_place++;
	user->named[free_place] = object;
	return object;
}

static uint32_t most_objects(const struct lab_hca *hca, enum lab_mlx5_kind kind)
{
	uint32_t numbers = kinds[kind].end - kinds[kind].first;

	if (kind != KIND_QP)
		return numbers;
	return lab_least(numbers, lab_most(FEWEST_QPS, 1u << card_of(hca)->function.log_max_qps));
}

static uint32_t pick_number(struct lab_hca *hca, enum lab_mlx5_kind kind)
{
	uint32_t number;

	do {
		/* Two cards differ, so that a peer's number never passes for one's own. */
		uint64_t step = ++card_of(hca)->serials[kind] +
				(hca->config.seed + hca->config.guid) % 9973;

		number = kinds[kind].first + (uint32_t)((step + kind) * SCATTER %
							(kinds[kind].end - kinds[kind].first));
	} while (lab_mlx5_find(hca, kind, number));
	return number;
}

void *lab_mlx5_add(struct lab_hca *hca, struct lab_mlx5_command *command,
		   struct lab_mlx5_object *draft, size_t bytes)
{
	enum lab_mlx5_kind kind = command->type->kind;
	struct lab_mlx5_object *object;

	if (card_of(hca)->session.counts[kind] == most_objects(hca, kind)) {
		free(draft->buffer.pages);
		return NULL;
	}
	object = memcpy(lab_hca_alloc(bytes), draft, bytes);
	object->kind = kind;
	object->number = pick_number(hca, kind);
	*link_to(hca, kind, object->number) = object;
	card_of(hca)->session.counts[kind]++;
	for (size_t i = 0; i < OBJECT_MAX_NAMED && object->named[i]; i++)
		object->named[i]->users++;
	set(command->out, COMMAND_NUMBER, object->number);
	return object;
}

static void discard(struct lab_hca *hca, struct lab_mlx5_object **link,
		    struct lab_mlx5_object *object)
{
	*link = object->next;
	card_of(hca)->session.counts[object->kind]--;
	if (object->release)
		object->release(hca, object);
	free(object->buffer.pages);
	free(object);
}

void lab_mlx5_objects_free(struct lab_hca *hca)
{
	struct lab_mlx5_session *session = &card_of(hca)->session;

	for (unsigned int kind = 0; kind < KIND_COUNT; kind++)
		for (unsigned int i = 0; i < OBJECT_BUCKETS; i++)
			while (session->objects[kind][i])
				discard(hca, &session->objects[kind][i], session->objects[kind][i]);
}

/* For the kinds that are nothing but a number. A UAR is the largest of them. */
uint8_t lab_mlx5_allocate(struct lab_hca *hca, struct lab_mlx5_command *command)
{
	struct lab_mlx5_uar draft = { 0 };

	return lab_mlx5_add(hca, command, &draft.object, sizeof(draft)) ? STATUS_OK : STATUS_LIMIT;
}

uint8_t lab_mlx5_remove(struct lab_hca *hca, const struct lab_mlx5_command *command,
			struct lab_mlx5_object *object)
{
	if (!object)
		return STATUS_BAD_RESOURCE;
	if (object->users) {
		if (!card_of(hca)->firmware.erred)
			lab_hca_break(hca, LAB_RULE_OBJECT_STATE,
				      "%s came while %s %#x was still named by %u others.",
				      command->name, kinds[object->kind].name, object->number,
				      object->users);
		return STATUS_BUSY;
	}
	for (size_t i = 0; i < OBJECT_MAX_NAMED && object->named[i]; i++)
		object->named[i]->users--;
	discard(hca, link_to(hca, object->kind, object->number), object);
	return STATUS_OK;
}

uint8_t lab_mlx5_destroy(struct lab_hca *hca, struct lab_mlx5_command *command)
{
	return lab_mlx5_remove(hca, command,
			       lab_mlx5_named(hca, command, command->type->kind,
					      get(command->in, COMMAND_NUMBER), NULL));
}
