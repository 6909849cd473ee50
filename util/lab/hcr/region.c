/* Memory keys and page lists (MPT and MTT), and the queue buffers that rest on them. */
#include "hcr/card.h"

enum {
	MTT_BYTES = 8,
	MTT_PRESENT = 1,
	CACHE_LINE = 64,
	MTT_SEGMENT_BYTES = 64, /* Tavor's smallest */
	LOG_LARGEST_PAGE = 31,
};

struct region {
	struct lab_object object;
	uint32_t key, pd, rights;
	uint64_t start, last; /* last is the offset of the final byte */
	bool empty;
	struct lab_buffer pages; /* physical, or paged */
};

static uint64_t reserved_mtts_end(const struct lab_hca *hca)
{
	const struct lab_table *table = &card_of(hca)->session.layout.table[LAB_TABLE_MTT];

	return table->base + table->reserved * table->entry_bytes;
}

static uint64_t mtt_address(const struct lab_hca *hca, uint64_t named)
{
	return (named & ~(uint64_t)(MTT_BYTES - 1)) +
	       (formats_of(hca)->mtts_by_offset
			? card_of(hca)->session.layout.table[LAB_TABLE_MTT].base
			: 0);
}

static bool check_mtt_place(struct lab_hca *hca, uint64_t address)
{
	enum lab_table_id id = lab_table_at(hca, address);

	if (id == LAB_TABLE_MTT)
		return lab_hca_break(hca, LAB_RULE_RESERVED_OBJECT,
				     "The MTT at %#" PRIx64 " is one that firmware keeps.",
				     address);
	if (id != LAB_TABLE_COUNT || address < reserved_mtts_end(hca))
		return lab_hca_break(hca, LAB_RULE_ICM_LAYOUT,
				     "An MTT is named at %#" PRIx64 ", outside its table (%s).",
				     address, lab_table_name(id));
	return true;
}

/* A bit for an entry that shares its cache line with firmware's entries, and otherwise 0. */
static uint8_t shared_line_bit(const struct lab_hca *hca, uint64_t address)
{
	if (address / CACHE_LINE != (reserved_mtts_end(hca) - 1) / CACHE_LINE)
		return 0;
	return (uint8_t)(1 << address % CACHE_LINE / MTT_BYTES);
}

static bool check_pages(struct lab_hca *hca, const struct lab_buffer *pages, uint64_t len)
{
	uint64_t last_page = (pages->start + len - 1) >> pages->log_page;

	if (!check_mtt_place(hca, pages->mtt) ||
	    !check_mtt_place(hca, pages->mtt + last_page * MTT_BYTES))
		return false;
	if (shared_line_bit(hca, pages->mtt) & ~card_of(hca)->session.mtts_by_command)
		lab_hca_break(hca, LAB_RULE_MTT_CACHE_LINE,
			      "The driver stored the MTT at %#" PRIx64
			      " itself, in a cache line that firmware writes too.",
			      pages->mtt);
	return true;
}

uint8_t lab_do_write_mtt(struct lab_hca *hca, struct lab_command *command)
{
	const size_t header = 16;
	uint64_t address;

	if (!command->modifier || (formats_of(hca)->mtts_in_pairs && command->modifier % 2))
		return lab_command_invalid(hca, command,
					   "no entries, or an odd number before Hermon");
	if (!lab_command_fetch(hca, command, header + (uint64_t)command->modifier * MTT_BYTES))
		return LAB_STATUS_BAD_PARAMETER;
	address = mtt_address(hca, lab_get64(command->in));
	for (size_t i = 0; i < command->modifier; i++, address += MTT_BYTES) {
		if (!check_mtt_place(hca, address) ||
		    !lab_icm_copy(hca, address, command->in + header + i * MTT_BYTES, MTT_BYTES,
				  LAB_WRITE))
			return LAB_STATUS_BAD_PARAMETER;
		card_of(hca)->session.mtts_by_command |= shared_line_bit(hca, address);
	}
	return LAB_STATUS_OK;
}

static void read_region(const struct lab_hca *hca, const uint8_t *mpt, struct region *region)
{
	uint64_t len = lab_get64(mpt + 0x18);

	region->rights = lab_get32(mpt);
	region->key = lab_get32(mpt + 0x08);
	region->pd = lab_bits(mpt, 0x0c, 23, 0);
	region->start = lab_get64(mpt + 0x10);
	region->last = len - 1;
	region->empty = !len && !(formats_of(hca)->has_len64 && lab_bit(mpt, 0x28, 22));
	region->pages.start = region->start;
	if (lab_bit(mpt, 0x00, 9))
		return;
	region->pages.kind = LAB_BUFFER_PAGED;
	region->pages.mtt = mtt_address(hca, lab_get64(mpt + 0x2c));
	region->pages.log_page = lab_field_get(mpt, formats_of(hca)->region_log_page);
	region->pages.start &= (UINT64_C(1) << region->pages.log_page) - 1;
}

/* With this flag of INIT_HCA, Linux copies bit 3 of every key of a Sinai to bit 23. */
static bool breaks_key_pattern(const struct lab_hca *hca, uint32_t key)
{
	return config_of(hca)->has_key_pattern &&
	       lab_bit(card_of(hca)->session.init_hca, 0x0c, 0) && ((key >> 3 ^ key >> 23) & 1);
}

static const char *fault_in_region(const struct lab_hca *hca, const struct lab_command *command,
				   const struct region *region)
{
	const uint8_t *mpt = command->in;
	uint64_t entries = card_of(hca)->session.layout.table[LAB_TABLE_MPT].entries;

	if (!lab_bit(mpt, 0x00, 8))
		return "a memory window, which is not modelled";
	if (lab_bit(mpt, 0x04, 7) || lab_bits(mpt, 0x0c, 27, 26) ||
	    (formats_of(hca)->has_len64 && (lab_bit(mpt, 0x28, 21) || lab_bit(mpt, 0x28, 23))))
		return "a bound, fast, zero-based or block region, which the card does not offer";
	if ((region->key & (entries - 1)) != command->modifier)
		return "a mem_key that selects another entry";
	if (breaks_key_pattern(hca, region->key))
		return "a mem_key whose bits 3 and 23 differ, though INIT_HCA promised otherwise";
	if (!lab_rights_agree(region->rights))
		return "remote write or atomic rights without local write";
	if (!region->empty && region->last > UINT64_MAX - region->start)
		return "a region that runs past the last address";
	if (region->pages.kind == LAB_BUFFER_PHYSICAL)
		return NULL;
	if (region->pages.log_page < LAB_LOG_PAGE || region->pages.log_page > LOG_LARGEST_PAGE)
		return "pages smaller than 4 KiB, or larger than 2 GiB";
	if (chip_of(hca)->runs_in_card_memory && region->pages.mtt % MTT_SEGMENT_BYTES)
		return "a page list that does not start a segment of 64 bytes";
	return NULL;
}

uint8_t lab_do_sw2hw_mpt(struct lab_hca *hca, struct lab_command *command)
{
	struct region region = { 0 };
	const char *fault;
	bool paged;

	read_region(hca, command->in, &region);
	paged = region.pages.kind == LAB_BUFFER_PAGED;
	fault = fault_in_region(hca, command, &region);
	if (fault)
		return lab_command_invalid(hca, command, fault);
	if (!lab_object_check_pd(hca, region.pd) ||
	    (paged && !region.empty && !check_pages(hca, &region.pages, region.last + 1)))
		return LAB_STATUS_BAD_PARAMETER;
	return lab_object_add(hca, LAB_TABLE_MPT, command, &region.object, sizeof(region));
}

uint8_t lab_do_query_mpt(struct lab_hca *hca, struct lab_command *command)
{
	struct lab_object *object = lab_object_named(hca, LAB_TABLE_MPT, command);

	if (!object)
		return LAB_STATUS_BAD_RESOURCE_STATE;
	return lab_command_reply(hca, command, object->context, sizeof(object->context));
}

uint8_t lab_do_hw2sw_mpt(struct lab_hca *hca, struct lab_command *command)
{
	const struct lab_table *table = &card_of(hca)->session.layout.table[LAB_TABLE_MPT];
	struct lab_object *object = lab_object_named(hca, LAB_TABLE_MPT, command), was;

	if (!object)
		return LAB_STATUS_BAD_RESOURCE_STATE;
	was = *object;
	lab_object_remove(hca, LAB_TABLE_MPT, object);
	/* Linux re-registers a region by editing the entry where it lies. */
	lab_icm_copy(hca, table->base + was.number * table->entry_bytes, was.context,
		     sizeof(was.context), LAB_WRITE);
	/* iPXE asks Hermon for the context and gives it nowhere to go. */
	if ((command->op & 1) || (!formats_of(hca)->always_returns_contexts && !command->out_param))
		return LAB_STATUS_OK;
	return lab_command_reply(hca, command, was.context, sizeof(was.context));
}

static bool translate(struct lab_hca *hca, const struct lab_buffer *pages, uint64_t offset,
		      uint64_t *bus)
{
	uint64_t place = pages->start + offset, page_mask = (UINT64_C(1) << pages->log_page) - 1;
	uint64_t mtt = pages->mtt + (place >> pages->log_page) * MTT_BYTES;
	uint8_t entry[MTT_BYTES];

	*bus = place;
	if (pages->kind == LAB_BUFFER_PHYSICAL)
		return true;
	if (!lab_icm_copy(hca, mtt, entry, sizeof(entry), LAB_READ))
		return false;
	*bus = lab_get64(entry) & ~(uint64_t)(LAB_PAGE - 1);
	if (*bus & page_mask)
		return lab_hca_break(hca, LAB_RULE_MEMORY_KEY,
				     "The MTT at %#" PRIx64
				     " names a page that is not aligned to its size.",
				     mtt);
	*bus += place & page_mask;
	return (entry[MTT_BYTES - 1] & MTT_PRESENT) ||
	       lab_hca_break(hca, LAB_RULE_MEMORY_KEY,
			     "The MTT at %#" PRIx64 " is in use, but not marked present.", mtt);
}

static bool copy_pages(struct lab_hca *hca, const struct lab_buffer *pages, uint64_t offset,
		       uint8_t *bytes, size_t len, enum lab_direction direction)
{
	for (size_t done = 0, piece; done < len; done += piece) {
		uint64_t bus;

		piece = lab_in_page(pages->start + offset + done, len - done);
		if (!translate(hca, pages, offset + done, &bus) ||
		    !lab_dma_copy(hca, bus, bytes + done, piece, direction))
			return false;
	}
	return true;
}

static const struct region *find_region(const struct lab_hca *hca, uint32_t lkey)
{
	unsigned int rotation = chip_of(hca)->key_rotation;
	uint32_t key = lkey >> rotation | lkey << (-rotation & 31);
	const struct region *region = lab_object_find(hca, LAB_TABLE_MPT, key);

	return region && region->key == key ? region : NULL;
}

bool lab_region_is_physical(const struct lab_hca *hca, uint32_t key)
{
	const struct region *region = find_region(hca, key);

	return region && region->pages.kind == LAB_BUFFER_PHYSICAL;
}

static const struct region *open_region(struct lab_hca *hca, const struct lab_segment *segment,
					uint32_t pd, enum lab_access access)
{
	const struct region *region = find_region(hca, segment->key);
	const char *fault;

	if (!region)
		fault = "no region has that key";
	else if (region->pd != pd)
		fault = "the region is in another protection domain";
	else if (!(region->rights & access))
		fault = "the region does not allow it";
	else if (region->empty || segment->address < region->start ||
		 segment->address - region->start > region->last ||
		 segment->len - 1 > region->last - (segment->address - region->start))
		fault = "that is outside the region";
	else
		return region;
	if (access == LAB_LOCAL_READ || access == LAB_LOCAL_WRITE)
		lab_hca_break(hca, LAB_RULE_MEMORY_KEY,
			      "The card was to %s %u bytes at %#" PRIx64 " with L_Key %#x, but %s.",
			      access == LAB_LOCAL_READ ? "read" : "write", segment->len,
			      segment->address, segment->key, fault);
	return NULL;
}

bool lab_region_allows(struct lab_hca *hca, const struct lab_segment *segment, uint32_t pd,
		       enum lab_access access)
{
	return !segment->len || open_region(hca, segment, pd, access);
}

bool lab_region_copy(struct lab_hca *hca, const struct lab_segment *segment, uint32_t pd,
		     enum lab_access access, void *bytes)
{
	bool reads = access == LAB_LOCAL_READ || access == LAB_REMOTE_READ;
	const struct region *region;

	if (!segment->len)
		return true;
	region = open_region(hca, segment, pd, access);
	return region && copy_pages(hca, &region->pages, segment->address - region->start, bytes,
				    segment->len, reads ? LAB_READ : LAB_WRITE);
}

static enum lab_access local_access(enum lab_direction direction)
{
	return direction == LAB_WRITE ? LAB_LOCAL_WRITE : LAB_LOCAL_READ;
}

bool lab_buffer_check(struct lab_hca *hca, const struct lab_buffer *buffer, uint64_t len,
		      enum lab_direction direction)
{
	struct lab_segment whole = { buffer->start, buffer->key, (uint32_t)len, NULL };

	if (buffer->kind == LAB_BUFFER_KEYED)
		return lab_region_allows(hca, &whole, buffer->pd, local_access(direction));
	return buffer->kind == LAB_BUFFER_PHYSICAL || check_pages(hca, buffer, len);
}

bool lab_buffer_copy(struct lab_hca *hca, const struct lab_buffer *buffer, uint64_t offset,
		     void *bytes, size_t len, enum lab_direction direction)
{
	struct lab_segment part = { buffer->start + offset, buffer->key, (uint32_t)len, NULL };

	if (buffer->kind == LAB_BUFFER_KEYED)
		return lab_region_copy(hca, &part, buffer->pd, local_access(direction), bytes);
	return copy_pages(hca, buffer, offset, bytes, len, direction);
}

static void survey_pages(struct lab_hca *hca, enum lab_reach reach, const struct lab_buffer *pages,
			 uint64_t offset, uint64_t len)
{
	uint64_t page_bytes = UINT64_C(1) << pages->log_page, bus;

	for (uint64_t piece; len; offset += piece, len -= piece) {
		piece = pages->kind == LAB_BUFFER_PHYSICAL
				? len
				: lab_least(len, page_bytes - (pages->start + offset) % page_bytes);
		if (translate(hca, pages, offset, &bus))
			lab_survey_note(hca, reach, bus, piece);
	}
}

static void survey_keyed(struct lab_hca *hca, enum lab_reach reach,
			 const struct lab_segment *segment, uint32_t pd)
{
	const struct region *region = open_region(hca, segment, pd, LAB_LOCAL_WRITE);

	if (region)
		survey_pages(hca, reach, &region->pages, segment->address - region->start,
			     segment->len);
}

void lab_region_survey_buffer(struct lab_hca *hca, const struct lab_segment *segment, uint32_t pd)
{
	survey_keyed(hca, LAB_REACH_BUFFER, segment, pd);
}

void lab_buffer_survey(struct lab_hca *hca, enum lab_reach reach, const struct lab_buffer *buffer,
		       uint64_t len)
{
	struct lab_segment whole = { buffer->start, buffer->key, (uint32_t)len, NULL };

	if (buffer->kind == LAB_BUFFER_KEYED)
		survey_keyed(hca, reach, &whole, buffer->pd);
	else
		survey_pages(hca, reach, buffer, 0, len);
}

static const struct region *next_region(const struct lab_hca *hca, const struct region *region)
{
	return (const struct region *)(region ? region->object.next
					      : card_of(hca)->session.objects[LAB_TABLE_MPT]);
}

void lab_regions_survey(struct lab_hca *hca)
{
	for (const struct region *region = NULL; (region = next_region(hca, region));) {
		uint64_t len = region->empty ? 0 : lab_most(region->last, region->last + 1);

		if (region->rights & LAB_REMOTE_CHANGE)
			survey_pages(hca, LAB_REACH_REMOTE_WRITE, &region->pages, 0, len);
		if (region->rights & LAB_REMOTE_READ)
			survey_pages(hca, LAB_REACH_REMOTE_READ, &region->pages, 0, len);
	}
}

unsigned int lab_regions_count_remote(const struct lab_hca *hca)
{
	unsigned int count = 0;

	for (const struct region *region = NULL; (region = next_region(hca, region));)
		count += !!(region->rights & LAB_REMOTE_ANY);
	return count;
}
