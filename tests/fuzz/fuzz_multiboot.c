/* Multiboot headers and ELF files. What is accepted must be safe to copy and to jump to. */
#include <stdlib.h>

#include <ipxe/multiboot.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct span file = span_of(data, size);
	struct multiboot_kernel kernel;

	multiboot_probe(file);
	if (multiboot_parse(file, &kernel))
		return 0;
	if (kernel.entry < kernel.start || kernel.entry >= kernel.end || kernel.end > 4 * GIB)
		abort();
	for (size_t i = 0; i < kernel.segment_count; i++) {
		const struct multiboot_segment *segment = &kernel.segments[i];

		if (segment->bytes.data < data || segment->bytes.len > segment->size ||
		    segment->bytes.data - data + segment->bytes.len > size ||
		    segment->address < kernel.start ||
		    (uint64_t)segment->address + segment->size > kernel.end)
			abort();
	}
	return 0;
}
