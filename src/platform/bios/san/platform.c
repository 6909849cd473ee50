/* What the block layer asks of a BIOS: drives, and a place for the tables that describe them. */
#include <ipxe/error.h>
#include <ipxe/memory.h>
#include <ipxe/string.h>

#include "drive.h"

#define NEXT_FREE_DRIVE 0xff
/* The iBFT's specification has an operating system search from here to 1 MiB, in these steps. */
#define TABLE_SEARCH_START (512 * KIB)
#define TABLE_SEARCH_STEP 16

static int examine(struct drive *drive)
{
	struct san_disk *disk = drive->disk;
	uint8_t sector[SAN_CD_SECTOR_BYTES] = { 0 };
	int rc = 0;

	if (!disk->is_cd)
		rc = san_read(disk, 0, sector, BOOT_SECTOR_BYTES);
	drive->geometry = geometry_guess(sector, disk->sectors);
	if (disk->is_cd && disk->sectors > EL_TORITO_RECORD_SECTOR) {
		rc = san_read(disk, EL_TORITO_RECORD_SECTOR * sizeof(sector), sector,
			      sizeof(sector));
		drive->catalogue_sector = el_torito_find_catalogue(sector);
	}
	return rc;
}

static int hook(struct san_disk *disk)
{
	if (disk->drive < FIRST_HARD_DISK || disk->drive > UINT8_MAX)
		return error_set(
			-EINVAL,
			"A remote disk cannot be drive %#x. Hard disks and CDs are 0x80 to "
			"0xfe, and 0xff is the next free number.",
			disk->drive);

	struct drive *drive = mem_alloc(sizeof(*drive));

	if (!drive)
		return -ENOMEM;
	drive->disk = disk;

	int rc = examine(drive);

	if (rc) {
		mem_free(drive);
		return rc;
	}
	if (disk->drive == NEXT_FREE_DRIVE)
		disk->drive = drives_first_free(drives_local_disks());
	disk->platform_data = drive;
	return 0;
}

/* Interrupts are hooked only while a guest runs, so there is nothing else to undo. */
static int unhook(struct san_disk *disk)
{
	mem_free(disk->platform_data);
	return 0;
}

static int install_table(struct span table)
{
	size_t at = align_up(resident->boot_table_bytes, TABLE_SEARCH_STEP);

	if ((uintptr_t)resident->boot_tables < TABLE_SEARCH_START)
		return error_set(-ENOSPC,
				 "Base memory ends too low for a system to find the %.4s "
				 "there. Use --no-describe.",
				 table.data);
	if (table.len > sizeof(resident->boot_tables) - at)
		return error_set(
			-ENOSPC,
			"The tables that describe the disks need over %zu bytes. Give some "
			"disks --no-describe.",
			sizeof(resident->boot_tables));
	memcpy(resident->boot_tables + at, table.data, table.len);
	resident->boot_table_bytes = at + table.len;
	return 0;
}

static void remove_tables(void)
{
	memset(resident->boot_tables, 0, sizeof(resident->boot_tables));
	resident->boot_table_bytes = 0;
}

static bool stay(void)
{
	return true;
}

static const struct san_platform bios_platform = { .hook = hook,
						   .unhook = unhook,
						   .boot = drives_boot,
						   .install_table = install_table,
						   .remove_tables = remove_tables,
						   .stay = stay };
TABLE_ENTRY(san_platforms, bios_platform);
