/*
 * Under a BIOS and Open Firmware a device sees memory as the CPU does. These are weak because UEFI,
 * where an IOMMU may be on, has its own.
 */
#include <ipxe/dma_loan.h>

__attribute__((weak)) bool platform_dma_map(struct dma_loan *loan)
{
	loan->bus = (uintptr_t)loan->bytes;
	return true;
}

__attribute__((weak)) bool platform_dma_unmap(struct dma_loan *loan)
{
	(void)loan;
	return true;
}
