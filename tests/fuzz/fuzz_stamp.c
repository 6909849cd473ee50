/* The stamped record: as it comes, and behind a right header, which chance would never make. */
#include <stdlib.h>
#include <zlib.h>
#include <ipxe/endian.h>
#include <ipxe/stamp.h>
#include "shell_fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	uint8_t *slot = calloc(1, STAMP_HEADER_BYTES + size);
	struct span entries;

	stamp_open(span_of(data, size), &entries);
	store_le16(slot + 16, STAMP_VERSION);
	store_le32(slot + 24, size);
	store_le32(slot + 28, crc32(0, data, size));
	memcpy(slot + STAMP_HEADER_BYTES, data, size);
	platform.stamp = span_of(slot, STAMP_HEADER_BYTES + size);
	shell_fuzz_begin(2);
	ibboot_main();
	platform.stamp = span_of(NULL, 0);
	free(slot);
	return shell_fuzz_end();
}
