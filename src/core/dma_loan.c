#include <ipxe/device.h>
#include <ipxe/dma_loan.h>
#include <ipxe/string.h>

int dma_lend_copy(struct dma_loan *loan, size_t offset)
{
	int rc = dma_alloc(&loan->copy, loan->device, offset + loan->len + 1, PAGE_BYTES);

	if (rc)
		return rc;
	loan->bus = loan->copy.bus + offset;
	/* Also for a device that writes, so that the lender can tell what it has left alone. */
	memcpy((uint8_t *)loan->copy.cpu + offset, loan->bytes, loan->len);
	return 0;
}

/* A bus may map less than it is asked for, and the pieces need not be neighbours. */
int dma_lend(struct dma_loan *loan)
{
	return platform_dma_map(loan) ? 0 : dma_lend_copy(loan, 0);
}

int dma_take_back(struct dma_loan *loan)
{
	dma_read_barrier();
	if (!loan->copy.cpu)
		return platform_dma_unmap(loan) ? 0 : -EIO;
	if (loan->device_writes)
		memcpy(loan->bytes, (uint8_t *)loan->copy.cpu + (loan->bus - loan->copy.bus),
		       loan->len);
	dma_free(&loan->copy);
	return 0;
}
