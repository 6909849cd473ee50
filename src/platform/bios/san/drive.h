/* Remote disks as a BIOS's drives. */
#pragma once

#include <ipxe/san.h>

#include "../guest.h"
#include "media.h"

#define FIRST_HARD_DISK 0x80

/* The platform_data of a disk. */
struct drive {
	struct san_disk *disk;
	struct geometry geometry;
	uint32_t catalogue_sector;	    /* of a CD; 0 if it has none */
	struct el_torito_image image;	    /* zeroes unless it was booted */
	uint8_t last_status, last_transfer; /* of any call, and of one that reached the disk */
};

/* int13.c. Serves one call, and prints why the disk failed if it did. */
void int13_serve(struct drive *drive, struct real_frame *call, uint8_t disk_count);

/* numbers.c. Fills in the 256 routes of hooks.h. Returns how many hard disks there seem to be. */
uint8_t drives_route(uint8_t *routes, unsigned int local_disks);
unsigned int drives_first_free(unsigned int local_disks);

/* service.c */
unsigned int drives_local_disks(void); /* while no guest runs */
void drives_serve(struct real_frame *caller);
/* Returns once the loader has given up. */
void drives_run_loader(struct far_pointer entry, unsigned int drive);

/* boot.c. Each returns only with a failure. */
int drives_boot(struct san_disk *disk, const struct san_boot_options *options);
int drives_boot_local(unsigned int drive);
