/* Kernel and PE headers, and the formats by which a file is identified or found to be short. */
#include <stdlib.h>
#include <string.h>
#include <ipxe/bzimage.h>
#include <ipxe/truncation.h>
#include "platform/host/host.h"
#include "boot/identify.h"

#define KERNEL_HEADER_AT 0x1f1

static void examine(struct span file)
{
	struct bzimage header;

	format_of(file);
	truncation_check(file);
	if (!bzimage_parse(file, &header) && (header.setup.len + header.kernel.len != file.len ||
					      header.init_size < header.kernel.len))
		abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const uint8_t signature[] = { 0x55, 0xaa, 0, 0, 'H', 'd', 'r', 'S' };
	size_t len = KERNEL_HEADER_AT + 16 * size;
	uint8_t *kernel = calloc(1, len);

	host_clock_fake(NULL);
	examine(span_of(data, size));
	/* Again as the header of a kernel, which chance alone would take long to reach. */
	memcpy(kernel + KERNEL_HEADER_AT, data, size);
	if (len >= 0x1fe + sizeof(signature))
		memcpy(kernel + 0x1fe, signature, sizeof(signature));
	examine(span_of(kernel, len));
	free(kernel);
	return 0;
}
