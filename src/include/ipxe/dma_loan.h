/* Ordinary memory that a device reaches for a while, through the bus and its IOMMU. */
#pragma once

#include <ipxe/dma.h>

struct dma_loan {
	/* The lender zeroes it, and fills in these. */
	struct device *device;
	void *bytes;
	size_t len;
	bool device_writes; /* otherwise it reads */

	uint64_t bus; /* of the first byte; the others follow it */
	struct dma copy;
	void *platform_data;
};

/*
 * The device may get a copy, so the CPU leaves the bytes alone until they are taken back. Those
 * that the device could have written but did not are as they were, unless the copy was the
 * machine's firmware's: then they are undefined.
 */
int dma_lend(struct dma_loan *loan);
/* Lends a copy in any case, which starts `offset` bytes into a page and has a spare byte after it.
 */
int dma_lend_copy(struct dma_loan *loan, size_t offset);
/* Once the device is done. Ends the loan even if it fails: what was written may then be lost. */
int dma_take_back(struct dma_loan *loan);

/* The platform supplies these. The first is false unless it mapped all the bytes in one piece. */
bool platform_dma_map(struct dma_loan *loan);
bool platform_dma_unmap(struct dma_loan *loan);
