/*
 * The eHCA has no key for real addresses, so one region maps all DMA memory to itself. It gives
 * no remote rights, and each domain has a twin of it. A peer gets regions of its own.
 */
#include <ipxe/format.h>
#include "ehca.h"

#define ALLOCATE_REGION 5
#define ACCESS_LOCAL_WRITE 0x00800000
#define ACCESS_REMOTE_WRITE 0x00400000
#define ACCESS_REMOTE_READ 0x00200000
#define ACCESS_PAGE_CODE_SHIFT 24
#define PAGES_PER_CALL (PAGE_BYTES / sizeof(be64))

static unsigned int largest_page_code(const struct ehca *hca, uint64_t start, uint64_t size)
{
	unsigned int code = EHCA_PAGE_SIZE_CODES - 1;

	while (code && (!ehca_has_page_size(hca, code) || (start | size) % ehca_page_bytes(code) ||
			size == ehca_page_bytes(code)))
		code--;
	return code;
}

static int register_pages(struct ehca *hca, uint64_t handle, unsigned int code, uint64_t address,
			  uint64_t pages)
{
	be64 *list = hca->block.cpu;
	int rc = 0;

	while (pages && !rc) {
		uint64_t count = MIN(pages, PAGES_PER_CALL), block = ehca_fresh_block(hca);

		/* It is not known whether a count of 1 goes with a list or with the page itself. */
		if (pages - count == 1)
			count--;
		for (uint64_t i = 0; i < count; i++, address += ehca_page_bytes(code))
			list[i] = cpu_to_be64(address);
		pages -= count;

		int64_t status = ehca_try(hca, H_REGISTER_RPAGES,
					  EHCA_ARGUMENTS(code << 8, handle, block, count));

		rc = ehca_check(H_REGISTER_RPAGES, status, pages ? H_PAGE_REGISTERED : H_SUCCESS);
	}
	return rc;
}

/* After a failure the region may be left in the adapter's list. */
int ehca_register_ram(struct ehca *hca)
{
	struct ehca_resource *region;
	uint64_t start, size;

	platform_dma_window(&start, &size);

	unsigned int code = largest_page_code(hca, start, size);
	uint64_t access = ACCESS_LOCAL_WRITE | code << ACCESS_PAGE_CODE_SHIFT;
	int rc = ehca_allocate(hca, EHCA_REGION,
			       EHCA_ARGUMENTS(ALLOCATE_REGION, start, size, access << 32, EHCA_PD),
			       &region);

	if (!rc) {
		hca->ram = region;
		hca->ram_start = start;
		hca->ram_access = access << 32;
		hca->lkey = hca->r[6];
		rc = register_pages(hca, region->handle, code, start, size / ehca_page_bytes(code));
	}
	return rc ? error_prefix(rc, "cannot register %s of memory", size_text(size).text) : 0;
}

static int open_domain(struct ib_domain *domain)
{
	struct ehca *hca = ehca_of(domain->device);
	struct ehca_resource *twin = NULL;

	domain->pd = EHCA_PD + 1 + domain->slot;

	int rc = ehca_allocate(
		hca, EHCA_SHARED_REGION,
		EHCA_ARGUMENTS(hca->ram->handle, hca->ram_start, hca->ram_access, domain->pd),
		&twin);

	domain->lkey = hca->r[6];
	domain->driver_data = twin;
	return rc;
}

static void close_domain(struct ib_domain *domain)
{
	ehca_release(ehca_of(domain->device), domain->driver_data);
}

static uint64_t pages_touched(const struct ib_region *region, unsigned int code)
{
	uint64_t page_bytes = ehca_page_bytes(code);

	return DIV_ROUND_UP(region->loan.bus % page_bytes + region->len, page_bytes);
}

/* Firmware chooses the key. */
static int open_region(struct ib_region *region)
{
	struct ehca *hca = ehca_of(region->domain->device);
	struct ehca_resource *resource;
	unsigned int code = EHCA_PAGE_SIZE_CODES - 1;

	while (code && (!ehca_has_page_size(hca, code) || region->len <= ehca_page_bytes(code)))
		code--;

	uint64_t access = code << ACCESS_PAGE_CODE_SHIFT |
			  (region->loan.device_writes ? ACCESS_LOCAL_WRITE | ACCESS_REMOTE_WRITE
						      : ACCESS_REMOTE_READ);
	int rc = ehca_allocate(hca, EHCA_REGION,
			       EHCA_ARGUMENTS(ALLOCATE_REGION, region->address, region->len,
					      access << 32, region->domain->pd),
			       &resource);

	if (rc)
		return rc;
	region->key = hca->r[7];
	region->driver_data = resource;
	rc = register_pages(hca, resource->handle, code, region->loan.bus & -ehca_page_bytes(code),
			    pages_touched(region, code));
	if (rc)
		ehca_release(hca, resource);
	return rc;
}

static void close_region(struct ib_region *region)
{
	ehca_release(ehca_of(region->domain->device), region->driver_data);
}

const struct ib_region_ops ehca_region_ops = { open_domain, close_domain, open_region,
					       close_region };
