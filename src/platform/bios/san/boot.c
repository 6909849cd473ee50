/* Loading the boot sector of a disk, or the boot image of a CD, and running it as a guest. */
#include <ipxe/console.h>
#include <ipxe/endian.h>
#include <ipxe/error.h>
#include <ipxe/image.h>
#include <ipxe/string.h>

#include "drive.h"
#include "hooks.h"

#define FIRST_FREE_ADDRESS 0x500 /* after the vectors and the BIOS's data */

static const struct far_pointer boot_sector_entry = { .offset = BOOT_PROGRAM_ADDRESS };

/* Their memory would be lost to the operating system. Scripts are small, and may yet be needed. */
static bool free_images(void)
{
	bool freed = false;

	list_for_each_safe(struct image, image, &images, link) {
		if (!image->running && !script_probe(image_bytes(image))) {
			image_remove(image);
			freed = true;
		}
	}
	return freed;
}

static int run(struct far_pointer entry, unsigned int drive)
{
	bool freed = free_images();

	drives_run_loader(entry, drive);
	return error_set(-ENOEXEC, "The loader of drive %#x gave up.%s", drive,
			 freed ? " The images that were loaded before it are gone." : "");
}

static int load_boot_sector(struct san_disk *disk)
{
	uint8_t *sector = physical(BOOT_PROGRAM_ADDRESS);
	int rc = san_read(disk, 0, sector, disk->sector_bytes);

	if (!rc && load_le16(sector + BOOT_SECTOR_BYTES - 2) != BOOT_SIGNATURE)
		return error_set(-ENOEXEC, "The disk has no boot sector, and is not a CD.");
	return rc;
}

static int load_cd_image(struct drive *drive)
{
	struct san_disk *disk = drive->disk;
	struct el_torito_image *image = &drive->image;
	uint8_t catalogue[SAN_CD_SECTOR_BYTES];

	if (!drive->catalogue_sector)
		return error_set(-ENOEXEC, "The CD is not bootable: it has no El Torito record.");

	int rc = san_read(disk, (uint64_t)drive->catalogue_sector * SAN_CD_SECTOR_BYTES, catalogue,
			  sizeof(catalogue))
			 ?: el_torito_choose_image(catalogue, image);

	if (rc)
		return rc;

	uint32_t address = image->segment * 16;
	size_t len = align_up((size_t)image->length * EL_TORITO_COUNTED_BYTES, SAN_CD_SECTOR_BYTES);

	if (address < FIRST_FREE_ADDRESS || address + len > base_memory_end())
		return error_set(
			-ENOMEM,
			"The CD's boot image of %zu bytes does not fit in base memory at %#x.", len,
			address);
	return san_read(disk, (uint64_t)image->sector * SAN_CD_SECTOR_BYTES, physical(address),
			len);
}

int drives_boot(struct san_disk *disk, const struct san_boot_options *options)
{
	struct drive *drive = disk->platform_data;

	(void)options; /* they choose among files, which a BIOS knows nothing of */
	bios_forget_caller();

	int rc = disk->is_cd ? load_cd_image(drive) : load_boot_sector(disk);

	if (rc)
		return error_prefix(rc, "%s", disk->path->name);
	return run(disk->is_cd ? (struct far_pointer){ .segment = drive->image.segment }
			       : boot_sector_entry,
		   disk->drive);
}

int drives_boot_local(unsigned int drive)
{
	uint8_t routes[UINT8_MAX + 1];

	drives_route(routes, drives_local_disks());
	bios_forget_caller();

	int rc = bios_read_boot_sector(routes[drive] > ROUTE_REMOTE ? routes[drive] : drive, drive,
				       physical(BOOT_PROGRAM_ADDRESS));

	if (rc)
		return rc;
	console_printf("Booting local disk %#x.\n", drive);
	return run(boot_sector_entry, drive);
}
