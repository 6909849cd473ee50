/* Memory that the CPU and a device share for its whole life. */
#pragma once

#include <ipxe/base.h>
#include <ipxe/cpu.h>

struct device;

struct dma {
	void *cpu;
	uint64_t bus;
	size_t size; /* rounded up to whole pages */
	struct device *device;
	void *platform_data;
};

/* Zeroed and contiguous. The bus address is aligned to `alignment`, and to a page at least. */
int dma_alloc(struct dma *dma, struct device *device, size_t size, size_t alignment);
/* Zeroes the structure. A zeroed one is left alone. */
void dma_free(struct dma *dma);
size_t dma_bytes_in_use(void);

/* Only in the host build, where a test may set it to see memory as a card could. */
extern void (*host_on_write_barrier)(void);

/* The device sees earlier stores before later ones. */
static inline void dma_write_barrier(void)
{
	if (__STDC_HOSTED__ && host_on_write_barrier)
		host_on_write_barrier();
	cpu_store_barrier();
}

/* Later loads see what the device wrote before the thing that was just loaded. */
static inline void dma_read_barrier(void)
{
	cpu_load_barrier();
}
