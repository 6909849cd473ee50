/* Memory keys: windows on physical memory, or regions with a list of pages. */
#include "mlx5/card.h"

enum {
	RIGHTS_IN_PAGES = FIELD(0x0c, 31, 31),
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
	ROOM_FOR_PAIRS = 0x44,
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
	if (lab_get32(command->in + PAGE_PAIRS) > lab_get32(command->in + ROOM_FOR_PAIRS))
		return !lab_mlx5_invalid(hca, command, "more pages than translations_octword_size");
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
	if (get(in, RIGHTS_IN_PAGES))
		return lab_mlx5_invalid(hca, command, "pg_access, which the card does not offer");
	if (!lab_rights_agree(key.rights))
		return lab_mlx5_invalid(hca, command,
					"remote write or atomic rights without local write");
	if (!key.whole_space && key.length && key.length - 1 > UINT64_MAX - key.start)
		return lab_mlx5_invalid(hca, command, "a region that runs past the last address");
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

static void survey_key(struct lab_hca *hca, enum lab_reach reach, const struct key *key,
		       uint64_t address, uint64_t len)
{
	const struct lab_mlx5_buffer *buffer = &key->object.buffer;

	if (buffer->pages)
		lab_survey_pages(hca, reach, buffer->pages, buffer->log_page,
				 buffer->offset + (address - key->start), len);
	else
		lab_survey_note(hca, reach, address, len);
}

void lab_mlx5_key_survey_buffer(struct lab_hca *hca, const struct lab_segment *segment, uint32_t pd)
{
	const struct key *key = admit(hca, segment, pd, LAB_LOCAL_WRITE);

	if (key)
		survey_key(hca, LAB_REACH_BUFFER, key, segment->address, segment->len);
}

void lab_mlx5_keys_survey(struct lab_hca *hca)
{
	for (const struct key *key = NULL; (key = lab_mlx5_next(hca, KIND_KEY, key));) {
		uint64_t start = key->whole_space ? 0 : key->start;
		uint64_t len = key->whole_space ? UINT64_MAX : key->length;

		if (!key->free && (key->rights & LAB_REMOTE_CHANGE))
			survey_key(hca, LAB_REACH_REMOTE_WRITE, key, start, len);
		if (!key->free && (key->rights & LAB_REMOTE_READ))
			survey_key(hca, LAB_REACH_REMOTE_READ, key, start, len);
	}
}

unsigned int lab_mlx5_keys_count_remote(const struct lab_hca *hca)
{
	unsigned int count = 0;

	for (const struct key *key = NULL; (key = lab_mlx5_next(hca, KIND_KEY, key));)
		count += !key->free && (key->rights & LAB_REMOTE_ANY);
	return count;
}
