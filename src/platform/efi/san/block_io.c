/* A remote disk as a Block I/O protocol (UEFI 2.10, section 13.9). */
#include <ipxe/console.h>
#include <ipxe/memory.h>

#include "drive.h"

struct drive {
	struct efi_block_io io;
	struct efi_block_media media;
	struct efi_own_device device;
	struct san_disk *disk;
};

bool efi_drives_expect_calls;

static efi_status_t check_request(const struct efi_block_media *media, uint32_t media_id,
				  uint64_t block, size_t len, const void *buffer)
{
	if (efi.exited || !(efi_may_serve() || efi_drives_expect_calls))
		return EFI_DEVICE_ERROR;
	if (media_id != media->id)
		return EFI_MEDIA_CHANGED;
	if (len % media->block_bytes)
		return EFI_BAD_BUFFER_SIZE;
	if (!buffer || block > media->last_block ||
	    len / media->block_bytes > media->last_block + 1 - block)
		return EFI_INVALID_PARAMETER;
	return EFI_SUCCESS;
}

static efi_status_t transfer(struct efi_block_io *io, uint32_t media_id, uint64_t block, size_t len,
			     void *buffer, bool writes)
{
	struct drive *drive = container_of(io, struct drive, io);
	efi_status_t status = check_request(&drive->media, media_id, block, len, buffer);
	uint64_t offset = block * drive->media.block_bytes;

	if (efi_failed(status))
		return status;

	efi_tpl_t previous = efi_lock();

	/* No key may be read at this level. */
	console_own_keyboard(false);
	int rc = writes ? san_write(drive->disk, offset, buffer, len)
			: san_read(drive->disk, offset, buffer, len);
	/* A loader learns no more than that the device has failed. */
	if (rc)
		console_printf("%s\n", error_text(rc));
	console_own_keyboard(!efi_may_serve());
	efi_unlock(previous);
	return rc ? EFI_DEVICE_ERROR : EFI_SUCCESS;
}

static EFIAPI efi_status_t read_blocks(struct efi_block_io *io, uint32_t media_id, uint64_t block,
				       size_t len, void *buffer)
{
	return transfer(io, media_id, block, len, buffer, false);
}

static EFIAPI efi_status_t write_blocks(struct efi_block_io *io, uint32_t media_id, uint64_t block,
					size_t len, void *buffer)
{
	return io->media->read_only ? EFI_WRITE_PROTECTED
				    : transfer(io, media_id, block, len, buffer, true);
}

/* Each write has been flushed, and a broken connection is mended by the next transfer. */
static EFIAPI efi_status_t flush(struct efi_block_io *io)
{
	return EFI_SUCCESS;
}

static EFIAPI efi_status_t reset(struct efi_block_io *io, efi_bool_t thorough)
{
	return EFI_SUCCESS;
}

/*
 * The path is one node of our own. A disk may change ports, and shim would take a path with a URI
 * in it for an HTTP boot.
 */
int efi_drive_hook(struct san_disk *disk)
{
	struct drive *drive = mem_alloc(sizeof(*drive));
	int rc = drive ? efi_own_device_add(&drive->device) : -ENOMEM;

	if (rc)
		goto free_drive;
	drive->disk = disk;
	drive->media = (struct efi_block_media){ .present = true,
						 .read_only = disk->read_only,
						 .block_bytes = disk->sector_bytes,
						 .last_block = disk->sectors - 1,
						 .blocks_per_physical_block = 1 };
	drive->io = (struct efi_block_io){ EFI_BLOCK_IO_REVISION, &drive->media, reset,
					   read_blocks,		  write_blocks,	 flush };

	efi_drives_expect_calls = true;
	efi_status_t status = efi.boot->install_protocols(&drive->device.handle, &efi_block_io_guid,
							  &drive->io, NULL);
	if (!efi_failed(status))
		efi.boot->connect_controller(drive->device.handle, NULL, NULL, true);
	efi_drives_expect_calls = false;
	if (!efi_failed(status)) {
		disk->platform_data = drive;
		return 0;
	}
	efi_own_device_remove(&drive->device);
	rc = efi_error(status, "The UEFI firmware takes no further disk");
free_drive:
	mem_free(drive);
	return rc;
}

int efi_drive_unhook(struct san_disk *disk)
{
	struct drive *drive = disk->platform_data;

	/* A file system may have something left to write. */
	efi_drives_expect_calls = true;
	efi.boot->disconnect_controller(drive->device.handle, NULL, NULL);
	efi_status_t status =
		efi.boot->uninstall_protocol(drive->device.handle, &efi_block_io_guid, &drive->io);
	efi_drives_expect_calls = false;
	if (efi_failed(status))
		return efi_error(status, "A UEFI driver will not let go of drive 0x%02x",
				 disk->drive);
	efi_own_device_remove(&drive->device);
	mem_free(drive);
	return 0;
}

const struct efi_path *efi_drive_path(const struct san_disk *disk)
{
	return ((const struct drive *)disk->platform_data)->device.path;
}
