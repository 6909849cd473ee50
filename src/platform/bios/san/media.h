/* What a BIOS reads from a disk itself: the partition table, and a CD's boot catalogue. */
#pragma once

#include <ipxe/base.h>

#define EL_TORITO_RECORD_SECTOR 17
#define EL_TORITO_COUNTED_BYTES 512 /* the unit of a boot image's length */

struct geometry {
	unsigned int cylinders, heads, sectors; /* none is 0 */
};

/* The geometry that the partition table in these 512 bytes was made for, or the usual one. */
struct geometry geometry_guess(const uint8_t *first_sector, uint64_t disk_sectors);

struct el_torito_image {
	uint32_t sector;
	uint16_t segment, length;
};

/* Each takes one sector of a CD. The first gives the catalogue's sector, or 0 if there is none. */
uint32_t el_torito_find_catalogue(const uint8_t *boot_record);
int el_torito_choose_image(const uint8_t *catalogue, struct el_torito_image *image);
