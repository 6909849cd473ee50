/* What the BIOS says of the machine: its SMBIOS and ACPI tables, and its RAM. */
#include <ipxe/endian.h>
#include <ipxe/platform.h>
#include <ipxe/string.h>

#include "bios.h"

#define RSDP_V1_BYTES 20

uint8_t byte_sum(const void *bytes, size_t len)
{
	uint8_t sum = 0;

	for (size_t i = 0; i < len; i++)
		sum += ((const uint8_t *)bytes)[i];
	return sum;
}

/* Finds a signed structure on a 16-byte boundary. Its length is at `length_at`, or is an RSDP's. */
static const uint8_t *find_anchor(uint32_t start, uint32_t end, const char *signature,
				  size_t length_at)
{
	for (uint32_t at = start; at < end; at += 16) {
		const uint8_t *anchor = physical(at);

		if (load_le32(anchor) == load_le32(signature) &&
		    !memcmp(anchor, signature, strlen(signature)) &&
		    !byte_sum(anchor, length_at ? anchor[length_at] : RSDP_V1_BYTES))
			return anchor;
	}
	return NULL;
}

struct span platform_map_table(uint64_t address, size_t len)
{
	if (!address || (address + len > 4 * GIB && !paging_map(address, len, true)))
		return span_of(NULL, 0);
	return span_of(physical(address), len);
}

/* DSP0134, 5.2. */
void smbios_find(void)
{
	const uint8_t *anchor = find_anchor(0xf0000, MIB, "_SM3_", 6);

	if (anchor) {
		platform.smbios =
			platform_map_table(load_le64(anchor + 0x10), load_le32(anchor + 0x0c));
		platform.smbios_version = load_be16(anchor + 7);
		return;
	}
	anchor = find_anchor(0xf0000, MIB, "_SM_", 5);
	if (anchor) {
		platform.smbios =
			platform_map_table(load_le32(anchor + 0x18), load_le16(anchor + 0x16));
		platform.smbios_version = load_be16(anchor + 6);
	}
}

const uint8_t *platform_acpi_rsdp(void)
{
	uint32_t ebda = load_le16(physical(BDA_EBDA_SEGMENT)) * 16;

	return find_anchor(ebda, ebda + KIB, "RSD PTR ", 0)
		       ?: find_anchor(0xe0000, MIB, "RSD PTR ", 0);
}

uint64_t platform_ram_bytes(void)
{
	uint64_t bytes = 0;

	for (size_t i = 0; i < bios_memory_map.count; i++)
		if (bios_memory_map.entries[i].type == E820_RAM)
			bytes += bios_memory_map.entries[i].size;
	return bytes;
}
