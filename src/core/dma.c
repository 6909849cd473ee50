#include <ipxe/device.h>
#include <ipxe/dma.h>
#include <ipxe/format.h>
#include <ipxe/string.h>

static size_t bytes_in_use;

int dma_alloc(struct dma *dma, struct device *device, size_t size, size_t alignment)
{
	*dma = (struct dma){ .device = device, .size = align_up(MAX(size, 1), PAGE_BYTES) };
	if (dma->size < size || device->ops->dma_alloc(dma, MAX(alignment, PAGE_BYTES))) {
		*dma = (struct dma){ 0 };
		return error_set(-ENOMEM, "Out of memory: the card needs %s more.",
				 size_text(size).text);
	}
	memset(dma->cpu, 0, dma->size);
	bytes_in_use += dma->size;
	return 0;
}

void dma_free(struct dma *dma)
{
	if (!dma->cpu)
		return;
	bytes_in_use -= dma->size;
	dma->device->ops->dma_free(dma);
	*dma = (struct dma){ 0 };
}

size_t dma_bytes_in_use(void)
{
	return bytes_in_use;
}
