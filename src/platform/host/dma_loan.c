/* A card sees the node's RAM at other addresses than we do, and neither our heap nor our stack. */
#include <ipxe/dma_loan.h>
#include "host.h"

bool platform_dma_map(struct dma_loan *loan)
{
	uintptr_t ram = (uintptr_t)host_ram_for_device(HOST_RAM_BUS_BASE, 0);

	loan->bus = HOST_RAM_BUS_BASE + ((uintptr_t)loan->bytes - ram);
	return host_ram_for_device(loan->bus, loan->len);
}

bool platform_dma_unmap(struct dma_loan *loan)
{
	(void)loan;
	return true;
}
