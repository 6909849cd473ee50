#include <string.h>
#include <zlib.h>
#include <ipxe/der.h>
#include <ipxe/endian.h>
#include <ipxe/platform.h>
#include <ipxe/stamp.h>
#include <ipxe/wall_clock.h>
#include "stamped_ca.h"

#define YEAR_2030 1893456000
#define ENTRY_HEADER_BYTES 3

void stamp_first_certificate(struct span *input)
{
	static uint8_t slot[STAMP_HEADER_BYTES + ENTRY_HEADER_BYTES + UINT16_MAX];
	uint8_t *entry = slot + STAMP_HEADER_BYTES;
	struct span der;

	wall_clock_set(YEAR_2030);
	platform.stamp = span_of(NULL, 0);
	if (!der_take_whole(input, DER_SEQUENCE, &der, NULL) || der.len > UINT16_MAX)
		return;
	entry[0] = STAMP_CA;
	store_le16(entry + 1, der.len);
	memcpy(entry + ENTRY_HEADER_BYTES, der.data, der.len);
	store_le16(slot + 16, STAMP_VERSION);
	store_le32(slot + 24, ENTRY_HEADER_BYTES + der.len);
	store_le32(slot + 28, crc32(0, entry, ENTRY_HEADER_BYTES + der.len));
	platform.stamp = span_of(slot, STAMP_HEADER_BYTES + ENTRY_HEADER_BYTES + der.len);
}
