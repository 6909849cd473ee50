/*
 * A partition table gives each partition's first and last sector twice: as a number, and by
 * cylinder, head and sector. Old boot code uses the latter, so the two must agree.
 */
#include <ipxe/endian.h>

#include "media.h"

#define TABLE_OFFSET 446
#define TABLE_END 510
#define ENTRY_BYTES 16
#define MAX_CYLINDERS 1024
#define MAX_HEADS 255 /* DOS cannot count 256 */
#define MAX_SECTORS 63

enum {
	ENTRY_FIRST_CHS = 1,
	ENTRY_TYPE = 4,
	ENTRY_LAST_CHS = 5,
	ENTRY_START = 8,
	ENTRY_LENGTH = 12,
};

struct place {
	unsigned int cylinder, head, sector;
};

static struct place place_at(const uint8_t *bytes)
{
	return (struct place){ (bytes[1] & 0xc0) << 2 | bytes[2], bytes[0], bytes[1] & 0x3f };
}

/* The last cylinder stands for all that lies beyond it. */
static bool is_beyond(struct place place)
{
	return place.cylinder == MAX_CYLINDERS - 1;
}

static bool agrees(struct geometry with, struct place place, uint32_t number)
{
	return is_beyond(place) ||
	       (place.head < with.heads && place.sector <= with.sectors &&
		(place.cylinder * with.heads + place.head) * with.sectors + place.sector - 1 ==
			number);
}

static bool fits(struct geometry geometry, const uint8_t *sector)
{
	for (const uint8_t *entry = sector + TABLE_OFFSET; entry < sector + TABLE_END;
	     entry += ENTRY_BYTES) {
		uint32_t first = load_le32(entry + ENTRY_START);
		uint32_t last = first + load_le32(entry + ENTRY_LENGTH) - 1;

		if (entry[ENTRY_TYPE] &&
		    !(agrees(geometry, place_at(entry + ENTRY_FIRST_CHS), first) &&
		      agrees(geometry, place_at(entry + ENTRY_LAST_CHS), last)))
			return false;
	}
	return true;
}

static struct geometry find_heads_and_sectors(const uint8_t *sector)
{
	struct geometry tried = { 0 };

	/* An end that lies beyond is written as the last head and sector. */
	for (size_t at = TABLE_OFFSET; at < TABLE_END; at += ENTRY_BYTES) {
		struct place end = place_at(sector + at + ENTRY_LAST_CHS);

		tried = (struct geometry){ .heads = end.head + 1, .sectors = end.sector };
		if (sector[at + ENTRY_TYPE] && is_beyond(end) && tried.heads <= MAX_HEADS &&
		    tried.sectors && fits(tried, sector))
			return tried;
	}
	for (tried.sectors = MAX_SECTORS; tried.sectors; tried.sectors--)
		for (tried.heads = MAX_HEADS; tried.heads; tried.heads--)
			if (fits(tried, sector))
				return tried;
	return (struct geometry){ .heads = MAX_HEADS, .sectors = MAX_SECTORS };
}

struct geometry geometry_guess(const uint8_t *first_sector, uint64_t disk_sectors)
{
	struct geometry geometry = find_heads_and_sectors(first_sector);
	uint64_t cylinders = disk_sectors / geometry.heads / geometry.sectors;

	geometry.cylinders = MAX(MIN(cylinders, MAX_CYLINDERS), 1);
	return geometry;
}
