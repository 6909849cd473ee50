/* Under a BIOS no IOMMU is on, so a device sees memory as the CPU does. */
#include <ipxe/dma_loan.h>

bool platform_dma_map(struct dma_loan *loan)
{
	loan->bus = (uintptr_t)loan->bytes;
	return true;
}

bool platform_dma_unmap(struct dma_loan *loan)
{
	(void)loan;
	return true;
}
