/* What UEFI offers the block layer, and the ACPI tables, of which the firmware keeps copies. */
#include <ipxe/memory.h>

#include "drive.h"

/* UEFI 2.10, section 20.2. */
EFI_GUID(acpi_table_guid, 0xffe06bdd, 0x6107, 0x46a6, 0x7bb2, 0x5a9c7ec5275c);
struct acpi_tables {
	efi_status_t(EFIAPI *install)(struct acpi_tables *self, const void *table, size_t len,
				      size_t *key);
	efi_status_t(EFIAPI *uninstall)(struct acpi_tables *self, size_t key);
};

static size_t *keys, key_count;

static int install_table(struct span table)
{
	struct acpi_tables *acpi = efi_find_protocol(&acpi_table_guid);
	size_t *more = mem_realloc(keys, (key_count + 1) * sizeof(*keys));

	if (!more)
		return -ENOMEM;
	keys = more;

	efi_status_t status = acpi ? acpi->install(acpi, table.data, table.len, &keys[key_count])
				   : EFI_UNSUPPORTED;
	if (efi_failed(status))
		return efi_error(status,
				 "The UEFI firmware takes no %.4s, which --no-describe leaves out",
				 table.data);
	key_count++;
	return 0;
}

static void remove_tables(void)
{
	struct acpi_tables *acpi = efi_find_protocol(&acpi_table_guid);

	while (key_count)
		acpi->uninstall(acpi, keys[--key_count]);
	mem_free(keys);
	keys = NULL;
}

/*
 * A ROM's driver stays in memory. An application's drives must go with it, but its tables are left
 * for an installer on the next boot device, which is what scripts that hook and exit are after.
 */
static bool stay(void)
{
	bool is_driver = efi.loaded->code_type != EFI_LOADER_CODE;

	if (!is_driver)
		key_count = 0;
	return is_driver;
}

static const struct san_platform uefi_drives = { .hook = efi_drive_hook,
						 .unhook = efi_drive_unhook,
						 .boot = efi_drive_boot,
						 .boot_local = efi_drive_boot_local,
						 .install_table = install_table,
						 .remove_tables = remove_tables,
						 .stay = stay };
TABLE_ENTRY(san_platforms, uefi_drives);
