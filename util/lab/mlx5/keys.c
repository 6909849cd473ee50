/* Memory keys: windows on physical memory, or regions with a list of pages. */
#include "mlx5/card.h"

enum {
	FLAGS = 0x10, /* the rights are those of enum lab_access */
	IS_FREE = FIELD(0x10, 30, 30),
	MODE_HIGH = FIELD(0x10, 28, 26),
	MODE = FIELD(0x10, 9, 8),
	BOUND_QP = FIELD(0x14, 31, 8),
	VARIANT = FIELD(0x14, 7, 0),
	WHOLE_SPACE = FIELD(0x1c, 31, 31),
	PD = FIELD(0x1c, 23, 0),
	START = 0x20,
	LENGTH = 0x28,
	LOG_PAGE_SIZE = FIELD(0x48, 4, 0),
	PAGE_PAIRS = 0x60,

	MODE_PHYSICAL = 0,
	MODE_PAGES = 1,

	RESERVED_KEY_OUT = 0x0c,
	RESERVED_KEY = 0x700,
};

struct key {
	struct lab_mlx5_object object;
	uint8_t variant;
	uint32_t pd, rights;
	bool free, whole_space;
	uint64_t start, length;
};

static bool read_pages(struct lab_hca *hca, const struct lab_mlx5_command *command, struct key *key)
{
	struct lab_mlx5_buffer *buffer = &key->object.buffer;

	buffer->log_page = get(command->in, LOG_PAGE_SIZE);
	if (buffer->log_page < LAB_LOG_PAGE || key->whole_space)
		return !lab_mlx5_invalid(hca, command, "pages below 4 KiB, or pages and length64");
	buffer->offset = key->start % (UINT64_C(1) << buffer->log_page);
	if (key->length > ((uint64_t)lab_get32(command->in + PAGE_PAIRS) * 2 << buffer->log_page) -
				  buffer->offset)
		return !lab_mlx5_invalid(hca, command, "too few pairs of pages for its length");
	return lab_mlx5_buffer_read(hca, command, COMMAND_PAGE_LIST, key->length, buffer);
}

uint8_t lab_mlx5_create_mkey(struct lab_hca *hca, struct lab_mlx5_command *command)
{
	const uint8_t *in = command->in;
	struct key key = { .variant = (uint8_t)get(in, VARIANT),
			   .pd = get(in, PD),
			   .rights = lab_get32(in + FLAGS),
			   .free = get(in, IS_FREE),
			   .whole_space = get(in, WHOLE_SPACE),
			   .start = lab_get64(in + START),
			   .length = lab_get64(in + LENGTH) };

	if (get(in, BOUND_QP) != LAB_MASK24)
		return lab_mlx5_invalid(hca, command, "a qpn other than 0xffffff");
	if (!key.free && (get(in, MODE_HIGH) || get(in, MODE) > MODE_PAGES))
		return lab_mlx5_invalid(hca, command, "an access mode that is not modelled");
	if (!lab_mlx5_named(hca, command, KIND_PD, key.pd, &key.object))
		return STATUS_BAD_RESOURCE;
	if (!key.free && get(in, MODE) != MODE_PHYSICAL && !read_pages(hca, command, &key))
		return STATUS_BAD_PARAMETER;
	return lab_mlx5_add(hca, command, &key.object, sizeof(key)) ? STATUS_OK : STATUS_LIMIT;
}

uint8_t lab_mlx5_query_special_contexts(struct lab_hca *hca, struct lab_mlx5_command *command)
{
	(void)hca;
	lab_put32(command->out + RESERVED_KEY_OUT, RESERVED_KEY);
	return STATUS_OK;
}

static const char *objection(const struct key *key, const struct lab_segment *segment, uint32_t pd,
			     enum lab_access access)
{
	uint64_t offset;

	if (!key || key->free || key->variant != (uint8_t)segment->key)
		return "does not exist";
	if (key->pd != (pd & LAB_MASK24))
		return "belongs to another protection domain";
	if (!(key->rights & access))
		return "lacks the right";
	offset = segment->address - key->start;
	if (!key->whole_space && (offset > key->length || segment->len > key->length - offset))
		return "does not cover the bytes";
	return NULL;
}

static const struct key *admit(struct lab_hca *hca, const struct lab_segment *segment, uint32_t pd,
			       enum lab_access access)
{
	static const struct key all_memory;
	bool local = access == LAB_LOCAL_READ || access == LAB_LOCAL_WRITE;
	const struct key *key = lab_mlx5_find(hca, KIND_KEY, segment->key >> 8);
	const char *fault = objection(key, segment, pd, access);

	/* IBA 9.7.4.1.5: a remote access of no bytes needs no key. */
	if (local ? segment->key == RESERVED_KEY && (pd & PD_WITH_RESERVED_KEY) : !segment->len)
		return &all_memory;
	if (fault && local)
		lab_hca_break(hca, LAB_RULE_MEMORY_KEY,
			      "L_Key %#x, named to %s %u bytes at %#" PRIx64 ", %s.", segment->key,
			      access == LAB_LOCAL_READ ? "read" : "write", segment->len,
			      segment->address, fault);
	return fault ? NULL : key;
}

bool lab_mlx5_key_allows(struct lab_hca *hca, const struct lab_segment *segment, uint32_t pd,
			 enum lab_access access)
{
	return admit(hca, segment, pd, access);
}

bool lab_mlx5_key_copy(struct lab_hca *hca, const struct lab_segment *segment, uint32_t pd,
		       enum lab_access access, void *bytes)
{
	enum lab_direction direction =
		access == LAB_LOCAL_READ || access == LAB_REMOTE_READ ? LAB_READ : LAB_WRITE;
	const struct key *key = admit(hca, segment, pd, access);

	if (!key)
		return false;
	if (!key->object.buffer.pages)
		return lab_dma_copy(hca, segment->address, bytes, segment->len, direction);
	return lab_mlx5_buffer_copy(hca, &key->object.buffer, segment->address - key->start, bytes,
				    segment->len, direction);
}
