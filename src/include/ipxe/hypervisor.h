/*
 * What a POWER partition's firmware supplies to drivers of adapters that are on no bus: the device
 * tree names them, and hypervisor calls drive them. Only src/platform/ofw and src/platform/host
 * have these functions. None of them yields.
 *
 * Such an adapter has no IOMMU. It takes the partition's real addresses, so platform_dma_alloc
 * gives one as dma->bus.
 */
#pragma once

#include <ipxe/base.h>

#define HYPERCALL_VALUES 9

/*
 * `sc 1` with `number` in r3 and `values` in r4 to r12. Puts r4 to r12 back into `values` and
 * returns r3. The hypervisor sees all earlier stores. Repeating a busy call is up to the caller.
 */
int64_t platform_hypercall(uint64_t number, uint64_t values[HYPERCALL_VALUES]);

/*
 * One cache-inhibited store of a 64-bit register, in a page whose address a hypercall gave. The
 * adapter sees all earlier stores first. Returns 0, or the status with which the hypervisor
 * refused.
 */
int64_t platform_adapter_store(uint64_t real_address, uint64_t value);

struct adapter_node {
	uint64_t handle;   /* 0 if the property is missing or is not 8 bytes long */
	char location[80]; /* "ibm,loc-code", or empty */
};

/*
 * Finds the device tree's node number `index`, from 0, of those that have `compatible` in their
 * property of that name. False if there are no more.
 */
bool platform_find_adapter(const char *compatible, const char *handle_property, unsigned int index,
			   struct adapter_node *node);

/*
 * One run of real addresses, all of them the partition's RAM, that holds whatever
 * platform_dma_alloc may give. Whole pages; multiples of 16 MiB save a driver many calls.
 */
void platform_dma_window(uint64_t *start, uint64_t *size);
