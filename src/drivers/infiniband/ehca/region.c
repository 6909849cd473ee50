/*
 * The eHCA has no key for real addresses, so one region maps all DMA memory to itself. It gives
 * no remote rights.
 */
#include <ipxe/format.h>
#include "ehca.h"

#define ALLOCATE_REGION 5
#define ACCESS_LOCAL_WRITE 0x00800000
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
	uint64_t access = ACCESS_LOCAL_WRITE | code << 24;
	int rc = ehca_allocate(hca, EHCA_REGION,
			       EHCA_ARGUMENTS(ALLOCATE_REGION, start, size, access << 32, EHCA_PD),
			       &region);

	if (!rc) {
		hca->lkey = hca->r[6];
		rc = register_pages(hca, region->handle, code, start, size / ehca_page_bytes(code));
	}
	return rc ? error_prefix(rc, "cannot register %s of memory", size_text(size).text) : 0;
}
