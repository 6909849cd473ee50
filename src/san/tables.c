/* The ACPI tables that tell an operating system of its disks (ACPI 6.5, section 5.2.6). */
#include <ipxe/endian.h>
#include <ipxe/string.h>
#include "disk.h"

enum {
	HEADER_LENGTH = 4,
	HEADER_CHECKSUM = 9,
	HEADER_OEM = 10, /* its id, and then its id for the table */
};

int san_install_table(uint8_t *table, size_t len)
{
	static const char oem[14] = "IBBOOTibboot  ";
	uint8_t sum = 0;

	store_le32(table + HEADER_LENGTH, len);
	memcpy(table + HEADER_OEM, oem, sizeof(oem));
	for (size_t i = 0; i < len; i++)
		sum += table[i];
	table[HEADER_CHECKSUM] -= sum;
	return san_platform()->install_table(span_of(table, len));
}

int san_publish_tables(void)
{
	int rc = 0;

	san_platform()->remove_tables();
	table_for_each(san_describers, describer)
		rc = rc ?: describer->describe();
	return rc;
}
