#include "placement.h"

#define ALIGNMENT (64 * KIB) /* the kernel's largest page */
#define CLAIM_CEILING (768 * MIB)

/* Returns 0 if there is no room. */
static uint64_t lowest_fit(const struct ranges *set, uint64_t size, uint64_t floor)
{
	for (size_t i = 0; i < set->count; i++) {
		uint64_t start = align_up(MAX(set->at[i].start, floor), ALIGNMENT);

		if (start < set->at[i].end && size <= set->at[i].end - start)
			return start;
	}
	return 0;
}

/* Linux claims only behind itself, and behind an initrd that starts below the ceiling. */
static bool leaves_spare_room(const struct placement *place, const struct ranges *released)
{
	uint64_t floor = place->kernel + place->kernel_bytes;

	if (place->initrd < CLAIM_CEILING)
		floor = MAX(floor, place->initrd + place->initrd_bytes);

	uint64_t spare = lowest_fit(released, place->spare_bytes, floor);

	return spare && spare + place->spare_bytes <= CLAIM_CEILING;
}

bool placement_find(struct placement *place, const struct ranges *usable,
		    const struct ranges *released)
{
	/* The kernel moves itself to address 0, over any initrd that lies there. */
	const uint64_t floors[] = { place->kernel_bytes, CLAIM_CEILING };
	struct ranges rest = *usable;

	place->initrd = 0;
	place->kernel = lowest_fit(usable, place->kernel_bytes, ALIGNMENT);
	if (!place->kernel || !place->initrd_bytes)
		return place->kernel && leaves_spare_room(place, released);
	ranges_remove(&rest, place->kernel, place->kernel_bytes);
	for (size_t i = 0; i < ARRAY_SIZE(floors); i++) {
		place->initrd = lowest_fit(&rest, place->initrd_bytes, floors[i]);
		if (place->initrd && leaves_spare_room(place, released))
			return true;
	}
	return false;
}
