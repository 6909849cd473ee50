/* The functions of INT 13h: the PC/AT's, those of EDD 3.0 (T13 1572D), and El Torito's. */
#include <ipxe/console.h>
#include <ipxe/endian.h>
#include <ipxe/error.h>
#include <ipxe/string.h>

#include "drive.h"

enum function {
	RESET = 0x00,
	LAST_STATUS = 0x01,
	READ = 0x02,
	WRITE = 0x03,
	VERIFY = 0x04,
	PARAMETERS = 0x08,
	INITIALISE = 0x09,
	SEEK = 0x0c,
	ALTERNATE_RESET = 0x0d,
	TEST_READY = 0x10,
	RECALIBRATE = 0x11,
	DISK_TYPE = 0x15,
	CHECK_EXTENSIONS = 0x41,
	EXTENDED_READ = 0x42,
	EXTENDED_WRITE = 0x43,
	EXTENDED_VERIFY = 0x44,
	EXTENDED_SEEK = 0x47,
	EXTENDED_PARAMETERS = 0x48,
	CD_STATUS = 0x4b,
	CD_CATALOGUE = 0x4d,
};

enum status {
	STATUS_SUCCESS = 0x00,
	STATUS_INVALID = 0x01,
	STATUS_WRITE_PROTECTED = 0x03,
	STATUS_READ_ERROR = 0x04, /* also a sector that does not exist */
	STATUS_WRITE_FAULT = 0xcc,
};

#define TYPE_HARD_DISK 3
#define EDD_VERSION 0x30
#define EDD_HAS_ACCESS 0x01
#define EDD_HAS_PARAMETERS 0x04
#define EDD_HAS_64_BIT_ADDRESSES 0x08
#define EDD_WRITE_AND_VERIFY 2
#define EDD_MAX_COUNT 127
#define EDD_LONG_COUNT 0xff
#define EDD_NO_POINTER 0xffffffff
#define EDD_NO_DMA_BOUNDARY 0x01
#define EDD_GEOMETRY_IS_VALID 0x02
#define EDD_MOST_BY_GEOMETRY 15482880

struct address_packet {
	uint8_t size, unused, count, more_unused;
	union {
		struct far_pointer buffer;
		uint32_t buffer_bits;
	};
	uint64_t sector;
	uint64_t long_buffer;
	uint32_t long_count;
} __attribute__((packed));

struct extended_parameters {
	uint16_t size, flags;
	uint32_t cylinders, heads, sectors_per_track;
	uint64_t sectors;
	uint16_t sector_bytes;
	uint32_t ata_table;
} __attribute__((packed));

struct cd_status {
	uint8_t size, media, drive, controller;
	uint32_t image_sector;
	uint16_t device, cache_segment, segment, length;
	uint8_t geometry[3];
} __attribute__((packed));

struct catalogue_packet {
	uint8_t size, count;
	uint32_t buffer;
	uint16_t first;
} __attribute__((packed));

static uint64_t linear(uint16_t segment, uint16_t offset)
{
	return segment * 16UL + offset;
}

/* The loader gets only a number, so print the reason. Once is enough, for it tries many times. */
static enum status status_of(struct drive *drive, int rc, enum status failure)
{
	enum status status = rc ? failure : STATUS_SUCCESS;

	if (rc && status != drive->last_transfer) {
		console_printf("ibboot: %s\n", error_text(rc));
		bios_console_flush();
	}
	drive->last_transfer = status;
	return status;
}

static int verify(struct san_disk *disk, uint64_t sector, uint32_t count)
{
	uint8_t byte;
	int rc = 0;

	while (count-- && !rc)
		rc = san_read(disk, sector++ * disk->sector_bytes, &byte, 1);
	return rc;
}

/* `action` is READ, WRITE, VERIFY or SEEK. */
static enum status transfer(struct drive *drive, enum function action, uint64_t sector,
			    uint32_t count, uint64_t address)
{
	struct san_disk *disk = drive->disk;
	uint64_t offset = sector * disk->sector_bytes, len = (uint64_t)count * disk->sector_bytes;
	void *buffer = guest_memory(address, len);

	if (action == WRITE && disk->read_only)
		return STATUS_WRITE_PROTECTED;
	if (sector >= disk->sectors || (action != SEEK && count > disk->sectors - sector))
		return STATUS_READ_ERROR;
	if (action == SEEK || !count)
		return STATUS_SUCCESS;
	if (action == VERIFY)
		return status_of(drive, verify(disk, sector, count), STATUS_READ_ERROR);
	if (!buffer)
		return STATUS_INVALID;
	if (action == READ)
		return status_of(drive, san_read(disk, offset, buffer, len), STATUS_READ_ERROR);

	int rc = san_write(disk, offset, buffer, len);

	return status_of(drive, rc, rc == -EPERM ? STATUS_WRITE_PROTECTED : STATUS_WRITE_FAULT);
}

/* Callers of the old functions have room for sectors of 512 bytes only. */
static bool has_geometry(const struct drive *drive)
{
	return drive->disk->sector_bytes == BOOT_SECTOR_BYTES;
}

static enum status transfer_by_geometry(struct drive *drive, struct real_frame *call)
{
	const struct geometry *geometry = &drive->geometry;
	unsigned int cylinder = (call->cl & 0xc0) << 2 | call->ch, head = call->dh;
	unsigned int sector = call->ah == SEEK ? 1 : call->cl & 0x3f;
	enum status status = STATUS_INVALID;

	if (has_geometry(drive) && head < geometry->heads && sector &&
	    sector <= geometry->sectors && (call->al || call->ah == SEEK))
		status = transfer(drive, call->ah,
				  (cylinder * geometry->heads + head) * geometry->sectors + sector -
					  1,
				  call->al, linear(call->es, call->bx));
	if (status)
		call->al = 0;
	return status;
}

static enum status transfer_by_packet(struct drive *drive, const struct real_frame *call,
				      struct address_packet *packet)
{
	enum function action = call->ah == EXTENDED_SEEK ? SEEK : call->ah - EXTENDED_READ + READ;
	bool has_long_count = packet->count == EDD_LONG_COUNT;
	bool has_long_buffer = has_long_count || packet->buffer_bits == EDD_NO_POINTER;
	size_t needed = has_long_count	  ? sizeof(*packet)
			: has_long_buffer ? offsetof(struct address_packet, long_count)
					  : offsetof(struct address_packet, long_buffer);
	enum status status = STATUS_INVALID;

	if (packet->size >= needed && (has_long_count || packet->count <= EDD_MAX_COUNT) &&
	    !(action == WRITE && call->al == EDD_WRITE_AND_VERIFY))
		status = transfer(drive, action, packet->sector,
				  has_long_count ? packet->long_count : packet->count,
				  has_long_buffer
					  ? packet->long_buffer
					  : linear(packet->buffer.segment, packet->buffer.offset));
	/* The count comes back as what was done. */
	if (status && has_long_count && packet->size >= needed)
		packet->long_count = 0;
	else if (status)
		packet->count = 0;
	return status;
}

static enum status give_parameters(const struct drive *drive, struct real_frame *call,
				   uint8_t disk_count)
{
	unsigned int last_cylinder = drive->geometry.cylinders - 1;

	if (!has_geometry(drive))
		return STATUS_INVALID;
	call->ch = last_cylinder;
	call->cl = last_cylinder >> 8 << 6 | drive->geometry.sectors;
	call->dh = drive->geometry.heads - 1;
	call->dl = disk_count;
	return STATUS_SUCCESS;
}

static enum status give_extended_parameters(const struct drive *drive,
					    struct extended_parameters *to)
{
	const struct san_disk *disk = drive->disk;
	bool geometry_is_valid = has_geometry(drive) && disk->sectors <= EDD_MOST_BY_GEOMETRY;
	struct extended_parameters all = {
		.size = to->size < sizeof(all) ? offsetof(struct extended_parameters, ata_table)
					       : sizeof(all),
		.flags = EDD_NO_DMA_BOUNDARY | (geometry_is_valid ? EDD_GEOMETRY_IS_VALID : 0),
		.cylinders = drive->geometry.cylinders,
		.heads = drive->geometry.heads,
		.sectors_per_track = drive->geometry.sectors,
		.sectors = disk->sectors,
		.sector_bytes = disk->sector_bytes,
		.ata_table = EDD_NO_POINTER,
	};

	if (to->size < all.size)
		return STATUS_INVALID;
	memcpy(to, &all, all.size);
	return STATUS_SUCCESS;
}

/* There is no emulation, so a request to end it is only a request for the status. */
static enum status give_cd_status(const struct drive *drive, struct cd_status *to)
{
	if (!drive->disk->is_cd)
		return STATUS_INVALID;
	*to = (struct cd_status){ .size = sizeof(*to),
				  .drive = drive->disk->drive,
				  .image_sector = drive->image.sector,
				  .segment = drive->image.segment,
				  .length = drive->image.length };
	return STATUS_SUCCESS;
}

static enum status read_catalogue(struct drive *drive, const struct catalogue_packet *packet)
{
	if (!drive->catalogue_sector)
		return STATUS_INVALID;
	return transfer(drive, READ, (uint64_t)drive->catalogue_sector + packet->first,
			packet->count, packet->buffer);
}

/* A function that succeeds may leave a result in *ah. */
static enum status dispatch(struct drive *drive, struct real_frame *call, uint8_t disk_count,
			    uint8_t *ah)
{
	void *packet =
		guest_memory(linear(call->ds, call->esi), sizeof(struct extended_parameters));
	uint32_t sectors = MIN(drive->disk->sectors, UINT32_MAX);

	if (call->ah > CHECK_EXTENSIONS && !packet)
		return STATUS_INVALID;
	switch (call->ah) {
	case RESET:
	case INITIALISE:
	case ALTERNATE_RESET:
	case TEST_READY:
	case RECALIBRATE:
		return STATUS_SUCCESS;
	case LAST_STATUS:
		return drive->last_status;
	case READ:
	case WRITE:
	case VERIFY:
	case SEEK:
		return transfer_by_geometry(drive, call);
	case PARAMETERS:
		return give_parameters(drive, call, disk_count);
	case DISK_TYPE:
		*ah = TYPE_HARD_DISK;
		call->cx = sectors >> 16;
		call->dx = sectors;
		return STATUS_SUCCESS;
	case CHECK_EXTENSIONS:
		if (call->bx != 0x55aa)
			return STATUS_INVALID;
		*ah = EDD_VERSION;
		call->bx = 0xaa55;
		call->cx = EDD_HAS_ACCESS | EDD_HAS_PARAMETERS | EDD_HAS_64_BIT_ADDRESSES;
		return STATUS_SUCCESS;
	case EXTENDED_READ:
	case EXTENDED_WRITE:
	case EXTENDED_VERIFY:
	case EXTENDED_SEEK:
		return transfer_by_packet(drive, call, packet);
	case EXTENDED_PARAMETERS:
		return give_extended_parameters(drive, packet);
	case CD_STATUS:
		return give_cd_status(drive, packet);
	case CD_CATALOGUE:
		return read_catalogue(drive, packet);
	default:
		return STATUS_INVALID;
	}
}

void int13_serve(struct drive *drive, struct real_frame *call, uint8_t disk_count)
{
	bool is_addressed = call->dl == drive->disk->drive || call->ah == CD_STATUS;
	uint8_t result = 0;
	enum status status =
		is_addressed ? dispatch(drive, call, disk_count, &result) : STATUS_INVALID;

	drive->last_status = status;
	call->ah = status ?: result;
	call->flags = (call->flags & ~FLAG_CARRY) | (status ? FLAG_CARRY : 0);
}
