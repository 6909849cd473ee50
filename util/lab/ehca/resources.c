/* Handles, and what all resources have in common: allocation, pages and freeing. */
#include "ehca/calls.h"

enum {
	TYPE_QP = 1,
	TYPE_CQ = 2,
	TYPE_EQ = 3,
	TYPE_REGION = 5,
	ERROR_DATA_BYTES = 24,
};

const char *lab_ehca_kind_name(enum kind kind)
{
	static const char *const names[] = { "EQ", "NEQ", "CQ", "QP", "Region" };

	return names[kind];
}

unsigned int lab_ehca_count(const struct lab_ehca *card, enum kind kind)
{
	unsigned int count = 0;

	for (const struct resource *held = card->resources; held; held = held->next)
		count += held->kind == kind;
	return count;
}

/* Pages are handed out in turn, so that a store to that of a freed queue finds nothing. */
static uint64_t free_register_page(struct lab_ehca *card)
{
	for (;;) {
		const struct resource *held = card->resources;
		uint64_t address;

		card->last_register_page = card->last_register_page % (REGISTER_PAGES - 1) + 1;
		address = card->node.registers + (uint64_t)card->last_register_page * LAB_PAGE;
		while (held && held->registers != address)
			held = held->next;
		if (!held)
			return address;
	}
}

void *lab_ehca_create(struct lab_ehca *card, enum kind kind, size_t bytes)
{
	struct resource *resource = lab_hca_alloc(bytes);

	/* An odd factor scatters the numbers, and repeats none. QPNs 0, 1 and 0xffffff never come.
	 */
	resource->number = 2 + (++card->serial * 0x2f1b35 & 0x7fffff);
	resource->handle = BIT(0) | (uint64_t)resource->number << 36 | card->serial;
	resource->kind = kind;
	if (kind == KIND_CQ || kind == KIND_QP)
		resource->registers = free_register_page(card);
	resource->next = card->resources;
	card->resources = resource;
	return resource;
}

void lab_ehca_destroy(struct lab_ehca *card, struct resource *resource)
{
	struct resource **link = &card->resources;

	if (resource->kind == KIND_QP)
		lab_ehca_release_qp(card, (struct qp *)resource);
	if (resource->kind == KIND_CQ)
		((struct cq *)resource)->eq->resource.users--;
	if (resource->kind == KIND_REGION && ((struct region *)resource)->shares)
		((struct region *)resource)->shares->resource.users--;
	while (*link != resource)
		link = &(*link)->next;
	*link = resource->next;
	free(resource->pages[0].addresses);
	free(resource->pages[1].addresses);
	free(resource);
}

bool lab_ehca_is_complete(const struct resource *resource)
{
	return resource->pages[0].count == resource->pages[0].wanted &&
	       resource->pages[1].count == resource->pages[1].wanted;
}

struct resource *lab_ehca_handle(struct lab_ehca *card, const struct call *call, unsigned int reg)
{
	for (struct resource *held = card->resources; held; held = held->next)
		if (held->handle == call->in[reg])
			return held;
	lab_hca_break(&card->hca, LAB_RULE_OBJECT_STATE,
		      "%s has %#" PRIx64 " in r%u, which is no live handle.", call->name,
		      call->in[reg], reg);
	return NULL;
}

void *lab_ehca_named(struct lab_ehca *card, const struct call *call, unsigned int reg,
		     enum kind kind)
{
	struct resource *resource = lab_ehca_handle(card, call, reg);

	if (!resource)
		return NULL;
	if (resource->kind != kind)
		return REFUSE(card, NULL, LAB_RULE_OBJECT_STATE,
			      "%s has a handle of kind %s in r%u, where one of kind %s belongs.",
			      call->name, lab_ehca_kind_name(resource->kind), reg,
			      lab_ehca_kind_name(kind));
	if (!lab_ehca_is_complete(resource))
		return REFUSE(card, NULL, LAB_RULE_PAGE_LIST,
			      "%s names %s %#" PRIx64 " before its last page is registered.",
			      call->name, lab_ehca_kind_name(kind), resource->handle);
	return resource;
}

enum status lab_ehca_allocate(struct lab_ehca *card, struct call *call)
{
	uint64_t controls = call->in[5];

	if (call->in[11] || call->in[12])
		return REFUSE(card, H_PARAMETER, LAB_RULE_CALL_REGISTERS,
			      "H_ALLOC_RESOURCE needs 0 in r11 and r12: the model has no SRQs.");
	if (field(controls, 56, 63) == TYPE_QP)
		return lab_ehca_allocate_qp(card, call);
	if (controls == TYPE_CQ)
		return lab_ehca_allocate_cq(card, call);
	if (controls == (BIT(7) | TYPE_EQ) || controls == (BIT(0) | TYPE_EQ))
		return lab_ehca_allocate_eq(card, call);
	if (controls == TYPE_REGION)
		return lab_ehca_allocate_region(card, call);
	return REFUSE(card, H_RT_PARM, LAB_RULE_COMMAND_PARAMETER,
		      "H_ALLOC_RESOURCE knows no resource %#" PRIx64 ".", controls);
}

static bool is_queue_page(const struct lab_ehca *card, uint64_t address)
{
	for (const struct resource *held = card->resources; held; held = held->next)
		for (size_t queue = 0; held->kind != KIND_REGION && queue < 2; queue++)
			for (size_t i = 0; i < held->pages[queue].count; i++)
				if (held->pages[queue].addresses[i] == address)
					return true;
	return false;
}

static enum status register_queue_page(struct lab_ehca *card, const struct call *call,
				       struct resource *resource)
{
	static const uint8_t zeros[LAB_PAGE];
	unsigned int queue = resource->pages[0].count == resource->pages[0].wanted;
	struct pages *pages = &resource->pages[queue];
	const uint8_t *page;

	if (call->in[5] != queue || call->in[8] != 1)
		return REFUSE(card, H_PARAMETER, LAB_RULE_PAGE_LIST,
			      "The next page of this %s needs %u in r5 and a count of 1.",
			      lab_ehca_kind_name(resource->kind), queue);
	page = lab_ehca_block(card, call, 7, LAB_READ);
	if (!page)
		return H_MEM_PARM;
	if (is_queue_page(card, call->in[7]))
		return REFUSE(card, H_MEM_PARM, LAB_RULE_PAGE_LIST,
			      "Page %#" PRIx64 " is already part of a queue.", call->in[7]);
	if (resource->kind != KIND_QP && memcmp(page, zeros, LAB_PAGE) != 0)
		lab_hca_break(&card->hca, LAB_RULE_QUEUE_OWNER,
			      "Page %#" PRIx64 " of a new %s is not zeroed.", call->in[7],
			      lab_ehca_kind_name(resource->kind));
	pages->addresses[pages->count++] = call->in[7];
	return lab_ehca_is_complete(resource) ? H_SUCCESS : H_PAGE_REGISTERED;
}

enum status lab_ehca_register_pages(struct lab_ehca *card, struct call *call)
{
	struct resource *resource = lab_ehca_handle(card, call, 6);

	if (!resource)
		return H_RH_PARM;
	if (lab_ehca_is_complete(resource))
		return REFUSE(card, H_P_COUNTER, LAB_RULE_PAGE_LIST,
			      "%s %#" PRIx64 " already has all its pages.",
			      lab_ehca_kind_name(resource->kind), resource->handle);
	if (resource->kind == KIND_REGION)
		return lab_ehca_register_region_pages(card, call, (struct region *)resource);
	return register_queue_page(card, call, resource);
}

static void out_of_order(struct lab_ehca *card, const struct resource *resource, const char *when)
{
	if (!card->teardown_failed)
		lab_hca_break(&card->hca, LAB_RULE_TEARDOWN_ORDER, "%s %#" PRIx64 " was freed %s.",
			      lab_ehca_kind_name(resource->kind), resource->handle, when);
}

/* Only the unit tests' RAM knows which of its pages the firmware has given up. */
static bool keeps_its_pages(struct lab_ehca *card, const struct resource *resource)
{
	const struct lab_hca_host *host = &card->hca.host;

	for (size_t queue = 0; resource->kind != KIND_REGION && queue < 2; queue++)
		for (size_t i = 0; i < resource->pages[queue].count; i++)
			if (!host->map(host->context, resource->pages[queue].addresses[i], LAB_PAGE,
				       false))
				return false;
	return true;
}

enum status lab_ehca_free(struct lab_ehca *card, struct call *call)
{
	struct resource *resource = lab_ehca_handle(card, call, 5);
	bool forced = resource && resource->kind == KIND_CQ && call->in[6] == 1;

	if (!resource)
		return H_RH_PARM;
	if (!forced && !lab_ehca_unused_from(card, call, 6))
		return H_PARAMETER;
	if (resource->users) {
		out_of_order(card, resource, "while it was in use");
		return H_RESOURCE;
	}
	if (resource->kind == KIND_CQ && ((struct cq *)resource)->overrun && !forced)
		return H_R_STATE;
	if (resource->kind == KIND_QP && !((struct qp *)resource)->retired)
		out_of_order(card, resource, "without H_DISABLE_AND_GETC");
	if (resource->kind == KIND_QP && lab_ehca_detach_all(card, (struct qp *)resource))
		out_of_order(card, resource, "while it was attached to a group");
	if (!keeps_its_pages(card, resource))
		out_of_order(card, resource, "after its pages");
	lab_ehca_destroy(card, resource);
	return H_SUCCESS;
}

enum status lab_ehca_error_data(struct lab_ehca *card, struct call *call)
{
	const struct resource *resource = lab_ehca_handle(card, call, 5);
	uint8_t *block = resource ? lab_ehca_block(card, call, 6, LAB_WRITE) : NULL;

	if (!block)
		return resource ? H_MEM_PARM : H_RH_PARM;
	if (resource->kind != KIND_QP && resource->kind != KIND_CQ)
		return H_R_STATE;
	lab_put64(block, ERROR_DATA_BYTES);
	lab_put64(block + 8, resource->handle);
	lab_put64(block + 16, placed(resource->kind == KIND_QP ? 1 : 4, 7));
	return H_SUCCESS;
}
