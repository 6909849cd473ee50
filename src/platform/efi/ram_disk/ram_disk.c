/*
 * A FAT file system in a file, as UEFI's HTTP boot takes it: the firmware makes it a RAM disk, and
 * its loader is started as from a stick. The disk is gone once an OS has the machine.
 */
#include <ipxe/endian.h>
#include <ipxe/memory.h>
#include <ipxe/string.h>

#include "../launch.h"
#include "../path.h"
#include "../uefi/files.h"

/* Offsets in the boot sector. */
enum {
	SECTOR_BYTES = 11,
	SECTOR_COUNT_16 = 19,
	SECTOR_COUNT_32 = 32,
	FAT16_TYPE = 54,
	FAT32_TYPE = 82,
	SIGNATURE = 510,
	BOOT_SECTOR_BYTES = 512,
};
#define BOOT_SIGNATURE 0xaa55

/* UEFI 2.10, sections 13.17 and 10.3.5.9. */
EFI_GUID(ram_disk_guid, 0xab38a0df, 0x6873, 0x44a9, 0x87e6, 0xd4eb56148449);
EFI_GUID(virtual_disk_guid, 0x77ab535a, 0x45fc, 0x624b, 0x5560, 0xf7b281d1f96e);
struct ram_disks {
	efi_status_t(EFIAPI *add)(uint64_t start, uint64_t size, const struct efi_guid *kind,
				  const struct efi_path *parent, struct efi_path **path);
	efi_status_t(EFIAPI *remove)(const struct efi_path *path);
};

static enum image_match probe(struct span file)
{
	if (file.len >= BOOT_SECTOR_BYTES && load_le16(file.data + SIGNATURE) == BOOT_SIGNATURE &&
	    (!memcmp(file.data + FAT16_TYPE, "FAT", 3) ||
	     !memcmp(file.data + FAT32_TYPE, "FAT", 3)))
		return IMAGE_MATCH_CONTAINER;
	return IMAGE_MATCH_NONE;
}

static int check(struct span file)
{
	uint64_t sectors =
		load_le16(file.data + SECTOR_COUNT_16) ?: load_le32(file.data + SECTOR_COUNT_32);
	unsigned long long size = sectors * load_le16(file.data + SECTOR_BYTES);

	if (size > file.len)
		return error_set(-EPIPE, "it is cut short: %zu bytes of %llu.", file.len, size);
	return 0;
}

/* mformat writes a partition table that lists the whole disk, so the volume may be a child. */
static const struct efi_path *volume_on(const struct efi_path *disk)
{
	struct efi_handles volumes = efi_handles_with(&efi_file_system_guid);
	const struct efi_path *found = NULL;

	for (size_t i = 0; i < volumes.count && !found; i++) {
		const struct efi_path *path = efi_protocol(volumes.at[i], &efi_path_guid);

		if (path && efi_path_starts_with(path, disk))
			found = path;
	}
	efi_handles_free(volumes);
	return found;
}

static int start_loader(const struct image *image, const struct efi_path *disk)
{
	const struct efi_path *volume = volume_on(disk);
	if (!volume)
		return error_set(-ENOEXEC, "The UEFI firmware cannot read the file system in %s.",
				 image->name);

	struct efi_path *path = efi_path_with_file(volume, EFI_REMOVABLE_LOADER);
	struct efi_program program = { .name = EFI_REMOVABLE_LOADER, .path = path };
	int rc = path ? efi_program_load(&program) : -ENOMEM;

	mem_free(path);
	if (!rc)
		rc = efi_program_start(&program, span_of(NULL, 0));
	return rc ? error_prefix(rc, "%s", image->name) : 0;
}

static int run_disk(struct image *image)
{
	const struct ram_disks *disks = efi_find_protocol(&ram_disk_guid);
	struct efi_path *path;

	if (!disks)
		return error_set(-EOPNOTSUPP,
				 "%s is a disk image, but this UEFI firmware has no RAM disks. "
				 "Turning on its HTTP boot may add them.",
				 image->name);

	efi_status_t status =
		disks->add((uintptr_t)image->data, image->len, &virtual_disk_guid, NULL, &path);
	if (efi_failed(status))
		return efi_error(status, "The UEFI firmware cannot make %s a RAM disk",
				 image->name);

	/* No other image is the initrd of a kernel on this disk. */
	int rc = efi_initrd_offer(NULL);
	if (!rc) {
		rc = start_loader(image, path);
		efi_initrd_withdraw();
	}
	/* The path is the driver's own, which frees it here. */
	disks->remove(path);
	return rc;
}

static const struct image_format disk_format = {
	.probe = probe,
	.check = check,
	.name = "FAT",
	.run = run_disk,
};
TABLE_ENTRY(image_formats, disk_format);
