/* The "El Torito" Bootable CD-ROM Format Specification 1.0, section 2. */
#include <ipxe/endian.h>
#include <ipxe/error.h>
#include <ipxe/san.h>
#include <ipxe/string.h>

#include "media.h"

#define RECORD_CATALOGUE 0x47
#define ENTRY_BYTES 32

/* The first byte of an entry of the catalogue. */
#define KIND_VALIDATION 0x01
#define KIND_BOOTABLE 0x88
#define KIND_SECTION 0x90
#define KIND_LAST_SECTION 0x91

#define VALIDATION_KEY 0xaa55
#define PLATFORM_X86 0x00
#define PLATFORM_UEFI 0xef
#define MEDIA_MASK 0x0f
#define MEDIA_HARD_DISK 4
#define USUAL_SEGMENT 0x7c0

enum {
	HEADER_PLATFORM = 1,
	IMAGE_MEDIA = 1,
	IMAGE_SEGMENT = 2,
	IMAGE_LENGTH = 6,
	IMAGE_SECTOR = 8,
};

uint32_t el_torito_find_catalogue(const uint8_t *boot_record)
{
	static const char start[] = "\0CD001\1EL TORITO SPECIFICATION";

	return memcmp(boot_record, start, sizeof(start) - 1)
		       ? 0
		       : load_le32(boot_record + RECORD_CATALOGUE);
}

static bool is_valid(const uint8_t *entry)
{
	uint16_t sum = 0;

	for (size_t at = 0; at < ENTRY_BYTES; at += 2)
		sum += load_le16(entry + at);
	return entry[0] == KIND_VALIDATION && !sum &&
	       load_le16(entry + ENTRY_BYTES - 2) == VALIDATION_KEY;
}

int el_torito_choose_image(const uint8_t *catalogue, struct el_torito_image *image)
{
	uint8_t platform = catalogue[HEADER_PLATFORM], emulated = 0;
	bool has_uefi_image = false;

	if (!is_valid(catalogue))
		return error_set(-ENOEXEC, "The CD's boot catalogue is damaged.");
	for (size_t at = ENTRY_BYTES; at < SAN_CD_SECTOR_BYTES; at += ENTRY_BYTES) {
		const uint8_t *entry = catalogue + at;

		if (entry[0] == KIND_SECTION || entry[0] == KIND_LAST_SECTION)
			platform = entry[HEADER_PLATFORM];
		if (entry[0] != KIND_BOOTABLE)
			continue;
		has_uefi_image |= platform == PLATFORM_UEFI;
		if (platform != PLATFORM_X86)
			continue;
		emulated = entry[IMAGE_MEDIA] & MEDIA_MASK;
		*image =
			(struct el_torito_image){ load_le32(entry + IMAGE_SECTOR),
						  load_le16(entry + IMAGE_SEGMENT) ?: USUAL_SEGMENT,
						  load_le16(entry + IMAGE_LENGTH) };
		if (!emulated && image->length)
			return 0;
	}
	if (emulated)
		return error_set(
			-EOPNOTSUPP,
			"The CD boots as an emulated %s, which ibboot does not offer. Load "
			"it with SYSLINUX's memdisk.",
			emulated == MEDIA_HARD_DISK ? "hard disk" : "floppy disk");
	return error_set(-ENOEXEC, "The CD has no boot image for a BIOS%s.",
			 has_uefi_image ? ", only one for UEFI" : "");
}
