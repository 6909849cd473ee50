/*
 * What we hold of the adapter. Nothing resets it, so whatever is not given back would stay in the
 * next system's way, and could go on writing to RAM.
 */
#include <ipxe/memory.h>
#include "ehca.h"

#define TOKEN_MASK ((1 << 25) - 1) /* Linux kept below this */
#define QUEUE_PAGES_MAX 0x10000	   /* far beyond what the deepest queue takes */
#define FREE_TRIES 3
#define DISABLE_BEFORE_FREEING 1
#define FORCE 1

uint32_t ehca_new_token(struct ehca *hca)
{
	hca->last_token = hca->last_token % TOKEN_MASK + 1;
	return hca->last_token;
}

int ehca_allocate(struct ehca *hca, enum ehca_kind kind, const uint64_t *arguments,
		  struct ehca_resource **resource)
{
	struct ehca_resource *made = mem_alloc(sizeof(*made));

	if (!made)
		return -ENOMEM;

	enum ehca_call call = kind == EHCA_SHARED_REGION ? H_REGISTER_SMR : H_ALLOC_RESOURCE;
	int rc = ehca_check(call, ehca_try(hca, call, arguments), H_SUCCESS);

	if (rc) {
		mem_free(made);
		return rc;
	}
	made->kind = kind;
	made->handle = hca->r[4];
	list_init(&made->groups);
	list_append(&hca->resources, &made->link);
	*resource = made;
	return 0;
}

int ehca_give_pages(struct ehca *hca, struct ehca_resource *resource, uint32_t first_pages,
		    uint32_t second_pages)
{
	uint64_t pages = (uint64_t)first_pages + second_pages;

	if (pages > QUEUE_PAGES_MAX)
		return error_set(-EIO, "the hypervisor wants %llu pages for one queue.",
				 (unsigned long long)pages);

	int rc = dma_alloc(&resource->pages, &hca->parent, pages * PAGE_BYTES, PAGE_BYTES);

	for (uint64_t i = 0; i < pages && !rc; i++) {
		int64_t status = ehca_try(hca, H_REGISTER_RPAGES,
					  EHCA_ARGUMENTS(i >= first_pages, resource->handle,
							 resource->pages.bus + i * PAGE_BYTES, 1));

		rc = ehca_check(H_REGISTER_RPAGES, status,
				i + 1 < pages ? H_PAGE_REGISTERED : H_SUCCESS);
	}
	return rc;
}

int ehca_create_queue(struct ehca *hca, enum ehca_kind kind, const uint64_t *arguments,
		      uint32_t entry_bytes, uint32_t entries, struct ehca_queue *queue)
{
	int rc = ehca_allocate(hca, kind, arguments, &queue->resource);

	if (rc)
		return rc;

	uint32_t granted = hca->r[7], pages = hca->r[8];

	if (kind == EHCA_CQ)
		queue->resource->registers = hca->r[9];
	if (MIN(granted, pages * PAGE_BYTES / entry_bytes) < entries)
		rc = error_set(-EIO,
			       "the hypervisor gave a queue of %u entries in %u pages for %u.",
			       granted, pages, entries);
	else
		rc = ehca_give_pages(hca, queue->resource, pages, 0);
	if (rc)
		ehca_release(hca, queue->resource);
	else
		queue->ring = ehca_ring_of(queue->resource->pages.cpu, pages, entry_bytes);
	return rc;
}

/* Only IBM can read the rest of the record. */
void ehca_log_error_data(struct ehca *hca, const struct ehca_resource *resource)
{
	const be64 *record = hca->block.cpu;

	if (!record ||
	    ehca_try(hca, H_ERROR_DATA, EHCA_ARGUMENTS(resource->handle, ehca_fresh_block(hca))))
		return;
	ib_command_failed(&hca->device, "%s %#llx failed: error data %#llx",
			  resource->kind == EHCA_CQ ? "CQ" : "QP",
			  (unsigned long long)resource->handle,
			  (unsigned long long)be64_to_cpu(record[2]));
}

static int64_t insist(struct ehca *hca, enum ehca_call call, const uint64_t *arguments)
{
	int64_t status = ehca_try(hca, call, arguments);

	for (unsigned int i = 1; i < FREE_TRIES && status != H_SUCCESS && status != H_R_STATE; i++)
		status = ehca_try(hca, call, arguments);
	return status;
}

/* Only the last step decides: it is tried even if those before it failed. */
static bool give_back(struct ehca *hca, struct ehca_resource *resource)
{
	if (resource->given_back)
		return true;
	list_for_each(struct ehca_group, group, &resource->groups, link)
		for (unsigned int i = 0; i < FREE_TRIES && group->attached; i++)
			ehca_detach_group(hca, resource, group);
	if (resource->kind == EHCA_QP)
		insist(hca, H_DISABLE_AND_GETC,
		       EHCA_ARGUMENTS(DISABLE_BEFORE_FREEING, resource->handle));

	int64_t status = insist(hca, H_FREE_RESOURCE, EHCA_ARGUMENTS(resource->handle));

	if (status == H_R_STATE && resource->kind == EHCA_CQ) {
		ehca_log_error_data(hca, resource);
		status = insist(hca, H_FREE_RESOURCE, EHCA_ARGUMENTS(resource->handle, FORCE));
	}
	resource->given_back = status == H_SUCCESS;
	hca->is_stuck |= !resource->given_back;
	return resource->given_back;
}

void ehca_drop(struct ehca_resource *resource)
{
	list_for_each_safe(struct ehca_group, group, &resource->groups, link)
		mem_free(group);
	dma_free(&resource->pages);
	list_remove(&resource->link);
	mem_free(resource);
}

void ehca_release(struct ehca *hca, struct ehca_resource *resource)
{
	if (give_back(hca, resource))
		ehca_drop(resource);
	else
		ib_device_failed(&hca->device, resource->kind == EHCA_REGION
						       ? "would not let go of memory"
						       : "would not let go of a queue");
}

/* Each kind is in use until those after it are gone. */
bool ehca_give_back_all(struct ehca *hca)
{
	hca->is_stuck = false;
	for (int kind = EHCA_QP; kind >= EHCA_EQ; kind--)
		list_for_each(struct ehca_resource, resource, &hca->resources, link)
			if ((int)resource->kind == kind)
				give_back(hca, resource);
	return !hca->is_stuck;
}

bool ehca_release_all(struct ehca *hca)
{
	if (!ehca_give_back_all(hca))
		return false;
	list_for_each_safe(struct ehca_resource, resource, &hca->resources, link)
		ehca_drop(resource);
	return true;
}
