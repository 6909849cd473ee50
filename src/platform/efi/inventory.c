/* What UEFI knows of the machine's RAM and its ACPI tables. */
#include <ipxe/memory.h>
#include <ipxe/platform.h>
#include <ipxe/string.h>

#include "environment.h"

EFI_GUID(efi_acpi2_guid, 0x8868e871, 0xe4f1, 0x11d3, 0xbc22, 0x0080c73c8881);

#define SPARE_DESCRIPTORS 8 /* allocating room for the map adds to it */

uint64_t platform_ram_bytes(void)
{
	size_t size = 0, stride = 0, key;
	uint64_t pages = 0;
	uint32_t version;

	efi.boot->get_memory_map(&size, NULL, &key, &stride, &version);
	size += SPARE_DESCRIPTORS * MAX(stride, 2 * sizeof(struct efi_memory_descriptor));

	uint8_t *map = mem_alloc(size);

	if (!map || efi_failed(efi.boot->get_memory_map(&size, map, &key, &stride, &version)))
		size = 0;
	for (size_t at = 0; at < size; at += stride) {
		const struct efi_memory_descriptor *entry = (const void *)(map + at);

		if (entry->type == EFI_CONVENTIONAL_MEMORY ||
		    (entry->type >= EFI_LOADER_CODE && entry->type <= EFI_BOOT_SERVICES_DATA))
			pages += entry->pages;
	}
	mem_free(map);
	return pages * PAGE_BYTES;
}

const uint8_t *platform_acpi_rsdp(void)
{
	for (size_t i = 0; i < efi.system->table_count; i++)
		if (!memcmp(&efi.system->tables[i].guid, &efi_acpi2_guid, sizeof(efi_acpi2_guid)))
			return efi.system->tables[i].table;
	return NULL;
}

struct span platform_map_table(uint64_t address, size_t len)
{
	return span_of((const void *)(uintptr_t)address, len); /* UEFI maps all memory one to one */
}
