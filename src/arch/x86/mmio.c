/* Register accesses. The CPU keeps stores in order, so only the compiler needs a barrier. */
#include <ipxe/pci.h>

uint32_t mmio_read_raw32(mmio_t address)
{
	uint32_t value;

	__asm__ volatile("movl (%1), %0" : "=r"(value) : "r"(address) : "memory");
	return value;
}

void mmio_write_raw32(mmio_t address, uint32_t value)
{
	__asm__ volatile("movl %0, (%1)" : : "r"(value), "r"(address) : "memory");
}

void mmio_write_raw64(mmio_t address, uint64_t value)
{
	__asm__ volatile("movq %0, (%1)" : : "r"(value), "r"(address) : "memory");
}
