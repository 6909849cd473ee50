/* Sets of addresses. */
#include "engine/card.h"

/* The first range that ends at the address or beyond it. */
static size_t position(const struct lab_ranges *set, uint64_t address)
{
	size_t low = 0, high = set->count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (set->ranges[middle].end < address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

void lab_ranges_add(struct lab_ranges *set, uint64_t start, uint64_t len)
{
	struct lab_range added = { start, start + lab_least(len, UINT64_MAX - start) };
	size_t first = position(set, start), end = first;

	if (!len)
		return;
	for (; end < set->count && set->ranges[end].start <= added.end; end++) {
		added.start = lab_least(added.start, set->ranges[end].start);
		added.end = lab_most(added.end, set->ranges[end].end);
	}
	if (end == first && set->count == set->room) {
		set->room = 2 * set->room + 16;
		set->ranges = reallocarray(set->ranges, set->room, sizeof(added));
		if (!set->ranges)
			abort();
	}
	if (end != first + 1)
		memmove(set->ranges + first + 1, set->ranges + end,
			(set->count - end) * sizeof(added));
	set->ranges[first] = added;
	set->count = set->count + 1 - (end - first);
}

void lab_ranges_clear(struct lab_ranges *set)
{
	free(set->ranges);
	*set = (struct lab_ranges){ 0 };
}
