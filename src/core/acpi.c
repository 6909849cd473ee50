/* Finds ACPI tables (ACPI 6.5, sections 5.2.5 to 5.2.8). */
#include <ipxe/acpi.h>
#include <ipxe/endian.h>
#include <ipxe/platform.h>
#include <ipxe/string.h>

#define MAX_TABLE_BYTES (16 * MIB)
#define RSDP_REVISION 15
#define RSDP_RSDT 16
#define RSDP_XSDT 24 /* from revision 2 on */

struct span acpi_table_at(uint64_t address)
{
	struct span header =
		address ? platform_map_table(address, ACPI_HEADER_BYTES) : span_of(NULL, 0);
	uint32_t len = header.len ? load_le32(header.data + 4) : 0;

	if (len < ACPI_HEADER_BYTES || len > MAX_TABLE_BYTES)
		return span_of(NULL, 0);
	return platform_map_table(address, len);
}

static struct span search(uint64_t root_address, size_t entry_bytes, const char *signature,
			  unsigned int instance)
{
	struct span root = acpi_table_at(root_address);

	for (size_t at = ACPI_HEADER_BYTES; at + entry_bytes <= root.len; at += entry_bytes) {
		struct span table = acpi_table_at(entry_bytes == 8 ? load_le64(root.data + at)
								   : load_le32(root.data + at));

		if (table.len && !memcmp(table.data, signature, 4) && !instance--)
			return table;
	}
	return span_of(NULL, 0);
}

struct span acpi_table(const char *signature, unsigned int instance)
{
	const uint8_t *rsdp = platform_acpi_rsdp();
	struct span table = { 0 };

	/* A BIOS may have both roots, and old ones get only the first right. */
	if (rsdp)
		table = search(load_le32(rsdp + RSDP_RSDT), 4, signature, instance);
	if (rsdp && !table.len && rsdp[RSDP_REVISION] >= 2)
		table = search(load_le64(rsdp + RSDP_XSDT), 8, signature, instance);
	return table;
}
