/* The PCI I/O protocol opens an IOMMU for one direction, or puts a buffer of its own in between. */
#include <ipxe/dma_loan.h>

#include "card.h"

enum {
	BUS_MASTER_READ,
	BUS_MASTER_WRITE,
};

bool platform_dma_map(struct dma_loan *loan)
{
	struct efi_pci_io *io = efi_card_of(pci_of(loan->device))->io;
	size_t mapped = loan->len;

	if (efi_failed(io->map(io, loan->device_writes ? BUS_MASTER_WRITE : BUS_MASTER_READ,
			       loan->bytes, &mapped, &loan->bus, &loan->platform_data)))
		return false;
	if (mapped < loan->len)
		io->unmap(io, loan->platform_data);
	return mapped >= loan->len;
}

bool platform_dma_unmap(struct dma_loan *loan)
{
	struct efi_pci_io *io = efi_card_of(pci_of(loan->device))->io;
	efi_status_t(EFIAPI * flush)(struct efi_pci_io *) = io->flush;
	/* A bridge may still hold writes that the device has posted. */
	bool flushed = !loan->device_writes || !efi_failed(flush(io));

	return !efi_failed(io->unmap(io, loan->platform_data)) && flushed;
}
