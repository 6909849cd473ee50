/* Memory regions. There is no reserved key: all that a WQE names lies in one. */
#include "ehca/calls.h"

enum {
	ACCESS_LOCAL_WRITE = 0x00800000,
	ACCESS_REMOTE_WRITE = 0x00400000,
	ACCESS_REMOTE_READ = 0x00200000,
	ACCESS_ATOMIC = 0x00100000,
	ACCESS_RIGHTS = 0x00f80000,
	PAGE_CODE_SHIFT = 24,
	PAGE_CODES = 4,
	LIST_ENTRIES = LAB_PAGE / sizeof(uint64_t),
};

#define SMALLEST_PAGE UINT32_C(0x80000000)

uint32_t lab_ehca_page_sizes(const struct lab_ehca *card)
{
	return settings(card)->old_firmware ? 0 : settings(card)->page_sizes;
}

static unsigned int page_code(const struct region *region)
{
	return (region->log_page - LAB_LOG_PAGE) / 4;
}

static uint64_t page_offset(const struct region *region, uint64_t address)
{
	return address & ((UINT64_C(1) << region->log_page) - 1);
}

/* Takes the access word and the PD from their registers. */
static enum status read_rights(struct lab_ehca *card, struct region *region, uint64_t word,
			       uint64_t pd)
{
	uint32_t access = word >> 32, code = access >> PAGE_CODE_SHIFT;

	if ((uint32_t)word || pd > UINT32_MAX || (access & LAB_MASK24 & ~ACCESS_RIGHTS))
		return REFUSE(card, H_MEM_ACCESS_PARM, LAB_RULE_CALL_REGISTERS,
			      "A region has reserved bits in its access word %#" PRIx64
			      " or its PD %#" PRIx64 ".",
			      word, pd);
	if (code && (code >= PAGE_CODES || !(lab_ehca_page_sizes(card) & SMALLEST_PAGE >> code)))
		return REFUSE(card, H_MEM_ACCESS_PARM, LAB_RULE_COMMAND_PARAMETER,
			      "The adapter does not offer pages of size code %u.", code);
	if ((access & (ACCESS_REMOTE_WRITE | ACCESS_ATOMIC)) && !(access & ACCESS_LOCAL_WRITE))
		return REFUSE(card, H_MEM_ACCESS_PARM, LAB_RULE_COMMAND_PARAMETER,
			      "A region that a peer may write needs local write too.");
	region->access = access & ACCESS_RIGHTS;
	region->pd = (uint32_t)pd;
	region->log_page = LAB_LOG_PAGE + 4 * code;
	if (lab_ehca_count(card, KIND_REGION) == settings(card)->max_regions)
		return H_NOT_ENOUGH_RESOURCES;
	return H_SUCCESS;
}

static struct region *create(struct lab_ehca *card, struct call *call, struct region wanted)
{
	struct region *region = lab_ehca_create(card, KIND_REGION, sizeof(*region));

	wanted.resource = region->resource;
	*region = wanted;
	region->local_key = region->resource.number << 8 | 0x5a;
	region->remote_key = region->resource.number << 8 | 0xa5;
	call->out[4] = region->resource.handle;
	call->out[6] = region->local_key;
	call->out[7] = region->remote_key;
	return region;
}

enum status lab_ehca_allocate_region(struct lab_ehca *card, struct call *call)
{
	struct region wanted = { .start = call->in[6], .len = call->in[7] };
	enum status status;

	if (!lab_ehca_unused_from(card, call, 10))
		return H_PARAMETER;
	if (!wanted.len || wanted.len > settings(card)->max_region_bytes ||
	    wanted.len - 1 > UINT64_MAX - wanted.start)
		return REFUSE(card, H_MLENGTH_PARM, LAB_RULE_COMMAND_PARAMETER,
			      "A region at %#" PRIx64 " cannot have %" PRIu64 " bytes.",
			      wanted.start, wanted.len);
	status = read_rights(card, &wanted, call->in[8], call->in[9]);
	if (status)
		return status;
	lab_ehca_want_pages(
		create(card, call, wanted)->resource.pages,
		((page_offset(&wanted, wanted.start) + wanted.len - 1) >> wanted.log_page) + 1);
	return H_SUCCESS;
}

enum status lab_ehca_share_region(struct lab_ehca *card, struct call *call)
{
	struct region *original = lab_ehca_named(card, call, 5, KIND_REGION);
	struct region wanted = { .start = call->in[6] };
	enum status status =
		original ? read_rights(card, &wanted, call->in[7], call->in[8]) : H_RH_PARM;

	if (status)
		return status;
	if (page_offset(original, wanted.start) != page_offset(original, original->start))
		return REFUSE(card, H_MEM_PARM, LAB_RULE_COMMAND_PARAMETER,
			      "A shared region must start as far into a page as its original.");
	wanted.len = original->len;
	wanted.log_page = original->log_page;
	wanted.shares = original->shares ?: original;
	wanted.shares->resource.users++;
	create(card, call, wanted);
	return H_SUCCESS;
}

enum status lab_ehca_query_region(struct lab_ehca *card, struct call *call)
{
	const struct region *region = lab_ehca_named(card, call, 5, KIND_REGION);

	if (!region)
		return H_RH_PARM;
	call->out[4] = region->len;
	call->out[5] = region->start;
	call->out[8] = placed(region->access | page_code(region) << PAGE_CODE_SHIFT, 31);
	call->out[9] = placed(region->local_key, 31) | region->remote_key;
	return H_SUCCESS;
}

/* Whether a page is RAM shows when it is used, since one region may cover all of a partition. */
enum status lab_ehca_register_region_pages(struct lab_ehca *card, const struct call *call,
					   struct region *region)
{
	struct pages *pages = region->resource.pages;
	uint64_t count = call->in[8], most = lab_least(LIST_ENTRIES, pages->wanted - pages->count);
	uint8_t itself[sizeof(uint64_t)];
	const uint8_t *list = itself;

	if (call->in[5] != page_code(region) << 8 || !count || count > most)
		return REFUSE(
			card, H_PARAMETER, LAB_RULE_PAGE_LIST,
			"The next pages of this region need %#x in r5 and a count of 1 to %" PRIu64
			", not %#" PRIx64 " and %" PRIu64 ".",
			page_code(region) << 8, most, call->in[5], count);
	lab_put64(itself, call->in[7]);
	if (count == 1)
		lab_hca_break(&card->hca, LAB_RULE_SINGLE_PAGE,
			      "A region was given one page alone. It is not known whether firmware "
			      "then takes the address for the page or for a list.");
	else
		list = lab_ehca_block(card, call, 7, LAB_READ);
	if (!list)
		return H_MEM_PARM;
	for (size_t i = 0; i < count; i++) {
		uint64_t address = lab_get64(list + i * sizeof(address));

		if (page_offset(region, address))
			return REFUSE(card, H_MEM_PARM, LAB_RULE_PAGE_LIST,
				      "Page %#" PRIx64 " of a region is not aligned to its size.",
				      address);
		pages->addresses[pages->count + i] = address;
	}
	pages->count += count;
	return pages->count == pages->wanted ? H_SUCCESS : H_PAGE_REGISTERED;
}

static const char *objection(const struct region *region, const struct lab_segment *segment,
			     uint32_t pd, enum lab_access access)
{
	uint32_t needed = access == LAB_LOCAL_WRITE    ? ACCESS_LOCAL_WRITE
			  : access == LAB_REMOTE_WRITE ? ACCESS_REMOTE_WRITE
			  : access == LAB_REMOTE_READ  ? ACCESS_REMOTE_READ
						       : 0;

	if (!region || !lab_ehca_is_complete(&region->resource))
		return "is that of no region that has its pages";
	if (region->pd != pd)
		return "belongs to another PD";
	if (needed & ~region->access)
		return "gives no right to write";
	if (segment->len > region->len ||
	    segment->address - region->start > region->len - segment->len)
		return "does not cover them";
	return NULL;
}

static const struct region *region_for(struct lab_hca *hca, const struct lab_segment *segment,
				       uint32_t pd, enum lab_access access)
{
	bool local = access == LAB_LOCAL_READ || access == LAB_LOCAL_WRITE;
	const struct region *found = NULL;
	const char *fault;

	for (const struct resource *held = card_of(hca)->resources; held && !found;
	     held = held->next) {
		const struct region *region = (const struct region *)held;

		if (held->kind == KIND_REGION &&
		    segment->key == (local ? region->local_key : region->remote_key))
			found = region;
	}
	fault = objection(found, segment, pd, access);
	if (fault && local)
		lab_hca_break(hca, LAB_RULE_MEMORY_KEY,
			      "A WQE names %u bytes at %#" PRIx64 " by L_Key %#x, which %s.",
			      segment->len, segment->address, segment->key, fault);
	return fault ? NULL : found;
}

bool lab_ehca_allows(struct lab_hca *hca, const struct lab_segment *segment, uint32_t pd,
		     enum lab_access access)
{
	return !segment->len || region_for(hca, segment, pd, access);
}

bool lab_ehca_copy(struct lab_hca *hca, const struct lab_segment *segment, uint32_t pd,
		   enum lab_access access, void *bytes)
{
	const struct region *region = segment->len ? region_for(hca, segment, pd, access) : NULL;
	bool write = access == LAB_LOCAL_WRITE || access == LAB_REMOTE_WRITE;

	if (!region)
		return !segment->len;
	for (size_t done = 0, piece; done < segment->len; done += piece) {
		const struct pages *pages = (region->shares ?: region)->resource.pages;
		uint64_t at = page_offset(region, region->start) + segment->address -
			      region->start + done;

		piece = lab_in_page(at, segment->len - done);
		if (!lab_dma_copy(
			    hca, pages->addresses[at >> region->log_page] + page_offset(region, at),
			    (uint8_t *)bytes + done, piece, write ? LAB_WRITE : LAB_READ))
			return false;
	}
	return true;
}

static void survey_part(struct lab_hca *hca, enum lab_reach reach, const struct region *region,
			uint64_t offset, uint64_t len)
{
	lab_survey_pages(hca, reach, (region->shares ?: region)->resource.pages->addresses,
			 region->log_page, page_offset(region, region->start) + offset, len);
}

void lab_ehca_survey_buffer(struct lab_hca *hca, const struct lab_segment *segment, uint32_t pd)
{
	const struct region *region = region_for(hca, segment, pd, LAB_LOCAL_WRITE);

	if (region)
		survey_part(hca, LAB_REACH_BUFFER, region, segment->address - region->start,
			    segment->len);
}

void lab_ehca_survey_region(struct lab_hca *hca, const struct region *region)
{
	if (region->access & (ACCESS_REMOTE_WRITE | ACCESS_ATOMIC))
		survey_part(hca, LAB_REACH_REMOTE_WRITE, region, 0, region->len);
	if (region->access & ACCESS_REMOTE_READ)
		survey_part(hca, LAB_REACH_REMOTE_READ, region, 0, region->len);
}

unsigned int lab_ehca_count_remote(const struct lab_hca *hca)
{
	const uint32_t remote = ACCESS_REMOTE_WRITE | ACCESS_REMOTE_READ | ACCESS_ATOMIC;
	unsigned int count = 0;

	for (const struct resource *held = card_of(hca)->resources; held; held = held->next)
		count += held->kind == KIND_REGION &&
			 (((const struct region *)held)->access & remote);
	return count;
}
