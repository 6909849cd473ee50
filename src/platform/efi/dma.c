/* DMA memory from the PCI I/O protocol, which also opens an IOMMU for it. */
#include <ipxe/dma.h>
#include <ipxe/memory.h>
#include <ipxe/platform.h>

#include "card.h"

struct common_buffer {
	void *host, *mapping;
	size_t size;
	uint64_t bus;
};

static bool buffer_get(struct efi_pci_io *io, struct common_buffer *buffer, size_t size)
{
	size_t mapped = size;

	buffer->size = size;
	if (efi_failed(io->allocate_buffer(io, EFI_ALLOCATE_ANYWHERE, EFI_BOOT_SERVICES_DATA,
					   size / PAGE_BYTES, &buffer->host, 0)))
		return false;
	if (!efi_failed(io->map(io, EFI_PCI_MAP_COMMON_BUFFER, buffer->host, &mapped, &buffer->bus,
				&buffer->mapping))) {
		if (mapped == size)
			return true;
		io->unmap(io, buffer->mapping);
	}
	io->free_buffer(io, size / PAGE_BYTES, buffer->host);
	return false;
}

int platform_dma_alloc(struct dma *dma, size_t alignment)
{
	struct common_buffer *buffer = mem_alloc(sizeof(*buffer));
	if (!buffer)
		return -ENOMEM;

	/* The protocol knows no alignment but a page's, and takes a buffer back only whole. */
	alignment = MAX(alignment, PAGE_BYTES);
	if (!buffer_get(efi_card_of(pci_of(dma->device))->io, buffer,
			dma->size + alignment - PAGE_BYTES)) {
		mem_free(buffer);
		return -ENOMEM;
	}
	dma->bus = align_up(buffer->bus, alignment);
	dma->cpu = (uint8_t *)buffer->host + (dma->bus - buffer->bus);
	dma->platform_data = buffer;
	return 0;
}

void platform_dma_free(struct dma *dma)
{
	struct efi_pci_io *io = efi_card_of(pci_of(dma->device))->io;
	struct common_buffer *buffer = dma->platform_data;

	io->unmap(io, buffer->mapping);
	io->free_buffer(io, buffer->size / PAGE_BYTES, buffer->host);
	mem_free(buffer);
}
