/* Drive numbers. A local disk whose number a remote one takes moves behind the other local ones. */
#include <ipxe/string.h>

#include "drive.h"
#include "hooks.h"

#define DRIVE_NUMBERS 256
#define FIRST_UNCOUNTED 0xa0 /* BIOSes number CDs from about here, apart from the hard disks */
#define ANY_CD 0x7f	     /* for function 4Bh */

static unsigned int first_unrouted(const uint8_t *routes, unsigned int drive)
{
	while (drive < DRIVE_NUMBERS - 1 && routes[drive])
		drive++;
	return drive;
}

uint8_t drives_route(uint8_t *routes, unsigned int local_disks)
{
	unsigned int local_end = MIN(FIRST_HARD_DISK + local_disks, FIRST_UNCOUNTED);
	unsigned int end = FIRST_UNCOUNTED;

	memset(routes, ROUTE_UNTOUCHED, DRIVE_NUMBERS);
	for (unsigned int drive = FIRST_HARD_DISK; drive < local_end; drive++)
		routes[drive] = drive;
	list_for_each(struct san_disk, disk, &san_disks, link) {
		routes[disk->drive] = ROUTE_REMOTE;
		if (disk->is_cd)
			routes[ANY_CD] = ROUTE_REMOTE;
	}
	list_for_each(struct san_disk, disk, &san_disks, link)
		if (disk->drive < local_end)
			routes[first_unrouted(routes, local_end)] = disk->drive;
	while (end > FIRST_HARD_DISK && !routes[end - 1])
		end--;
	return end - FIRST_HARD_DISK;
}

unsigned int drives_first_free(unsigned int local_disks)
{
	uint8_t routes[DRIVE_NUMBERS];

	drives_route(routes, local_disks);
	return first_unrouted(routes, FIRST_HARD_DISK);
}
