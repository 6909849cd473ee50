/* Kernels for POWER. What is accepted must be safe to copy and to jump to. */
#include <stdlib.h>

#include "platform/ofw/vmlinux.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct vmlinux kernel;

	if (vmlinux_parse(span_of(data, size), &kernel))
		return 0;

	size_t offset = kernel.bytes.data - data;

	if (offset > size || kernel.bytes.len > size - offset ||
	    kernel.bytes.len > kernel.memory_bytes || kernel.memory_bytes > GIB ||
	    kernel.entry >= kernel.bytes.len)
		abort();
	return 0;
}
