/* DMA through a PCI I/O protocol that translates addresses, as one behind an IOMMU does. */
#include <stdlib.h>

#include <ipxe/dma.h>
#include <ipxe/memory.h>

#include "platform/efi/card.h"
#include "unit.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

/* src/platform/efi/dma.c, under the names that its build.mk gives it here. */
int efi_dma_alloc(struct dma *dma, size_t alignment);
void efi_dma_free(struct dma *dma);

#define WINDOW 0x7700003000ULL

static struct {
	uint8_t *buffer;
	size_t size;
	bool mapped;
	enum {
		MAP_ALL,
		MAP_PART,
		MAP_NONE
	} behaviour;
} iommu;

static EFIAPI efi_status_t allocate_buffer(struct efi_pci_io *self, enum efi_placement placement,
					   enum efi_memory_type type, size_t pages, void **host,
					   uint64_t attributes)
{
	iommu.size = pages * PAGE_BYTES;
	*host = iommu.buffer = aligned_alloc(PAGE_BYTES, iommu.size);
	return EFI_SUCCESS;
}

static EFIAPI efi_status_t free_buffer(struct efi_pci_io *self, size_t pages, void *host)
{
	assert_false(iommu.mapped);
	assert_ptr_equal(host, iommu.buffer);
	assert_int_equal(pages * PAGE_BYTES, iommu.size);
	free(host);
	iommu.buffer = NULL;
	return EFI_SUCCESS;
}

static EFIAPI efi_status_t map(struct efi_pci_io *self, uint32_t operation, void *host,
			       size_t *size, uint64_t *bus, void **mapping)
{
	assert_int_equal(operation, 2); /* a common buffer */
	assert_ptr_equal(host, iommu.buffer);
	assert_int_equal(*size, iommu.size);
	if (iommu.behaviour == MAP_NONE)
		return EFI_OUT_OF_RESOURCES;
	if (iommu.behaviour == MAP_PART)
		*size -= PAGE_BYTES;
	iommu.mapped = true;
	*bus = WINDOW;
	*mapping = &iommu;
	return EFI_SUCCESS;
}

static EFIAPI efi_status_t unmap(struct efi_pci_io *self, void *mapping)
{
	assert_ptr_equal(mapping, &iommu);
	iommu.mapped = false;
	return EFI_SUCCESS;
}

static struct efi_pci_io io = {
	.allocate_buffer = allocate_buffer,
	.free_buffer = free_buffer,
	.map = map,
	.unmap = unmap,
};
static struct efi_card card = { .io = &io };
static struct pci_device pci = { .dev.ops = &pci_device_ops, .platform_data = &card };

static void the_bus_address_is_the_mapped_one_and_aligned(void **state)
{
	iommu.behaviour = MAP_ALL;
	for (size_t alignment = 64; alignment <= MIB; alignment *= 2) {
		struct dma dma = { .device = &pci.dev, .size = 3 * PAGE_BYTES };

		assert_int_equal(efi_dma_alloc(&dma, alignment), 0);
		assert_int_equal(dma.bus % alignment, 0);
		assert_in_range(dma.bus, WINDOW, WINDOW + iommu.size - dma.size);
		assert_ptr_equal(dma.cpu, iommu.buffer + (dma.bus - WINDOW));
		efi_dma_free(&dma);
		assert_null(iommu.buffer);
	}
	assert_int_equal(mem_bytes_in_use(), 0);
}

static void a_mapping_that_is_refused_or_short_leaves_nothing(void **state)
{
	for (iommu.behaviour = MAP_PART; iommu.behaviour <= MAP_NONE; iommu.behaviour++) {
		struct dma dma = { .device = &pci.dev, .size = 2 * PAGE_BYTES };

		assert_int_equal(efi_dma_alloc(&dma, PAGE_BYTES), -ENOMEM);
		assert_null(iommu.buffer);
		assert_int_equal(mem_bytes_in_use(), 0);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_bus_address_is_the_mapped_one_and_aligned),
		cmocka_unit_test(a_mapping_that_is_refused_or_short_leaves_nothing),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
