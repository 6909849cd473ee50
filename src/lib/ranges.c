#include <ipxe/ranges.h>
#include <ipxe/string.h>

static uint64_t range_size(struct range range)
{
	return range.end - range.start;
}

static void delete_at(struct ranges *set, size_t index)
{
	set->count--;
	memmove(&set->at[index], &set->at[index + 1], (set->count - index) * sizeof(set->at[0]));
}

/* The range touches none in the set. */
static void insert(struct ranges *set, struct range range)
{
	size_t index = 0;

	if (set->count == RANGES_MAX) {
		size_t smallest = 0;

		for (size_t i = 1; i < set->count; i++)
			if (range_size(set->at[i]) < range_size(set->at[smallest]))
				smallest = i;
		if (range_size(range) <= range_size(set->at[smallest]))
			return;
		delete_at(set, smallest);
	}
	while (index < set->count && set->at[index].start < range.start)
		index++;
	memmove(&set->at[index + 1], &set->at[index], (set->count - index) * sizeof(range));
	set->at[index] = range;
	set->count++;
}

/* Takes out every range that overlaps or touches `span`, and returns their union with it. */
static struct range absorb(struct ranges *set, struct range span)
{
	struct range all = span;

	for (size_t i = set->count; i--;) {
		if (set->at[i].start > span.end || set->at[i].end < span.start)
			continue;
		all.start = MIN(all.start, set->at[i].start);
		all.end = MAX(all.end, set->at[i].end);
		delete_at(set, i);
	}
	return all;
}

static struct range range_of(uint64_t start, uint64_t size)
{
	return (struct range){ start, start + MIN(size, UINT64_MAX - start) };
}

void ranges_add(struct ranges *set, uint64_t start, uint64_t size)
{
	if (size)
		insert(set, absorb(set, range_of(start, size)));
}

void ranges_remove(struct ranges *set, uint64_t start, uint64_t size)
{
	if (!size)
		return;

	struct range hole = range_of(start, size), all = absorb(set, hole);

	if (all.start < hole.start)
		insert(set, (struct range){ all.start, hole.start });
	if (all.end > hole.end)
		insert(set, (struct range){ hole.end, all.end });
}

bool ranges_claim(struct ranges *set, uint64_t start, uint64_t size)
{
	for (size_t i = 0; i < set->count; i++) {
		if (start >= set->at[i].start && start < set->at[i].end &&
		    size <= set->at[i].end - start) {
			ranges_remove(set, start, size);
			return true;
		}
	}
	return false;
}

uint64_t ranges_take_top(struct ranges *set, uint64_t size, uint64_t alignment, uint64_t limit)
{
	for (size_t i = set->count; i--;) {
		uint64_t end = MIN(set->at[i].end, limit);
		uint64_t start = end > size ? align_down(end - size, alignment) : 0;

		if (start && start >= set->at[i].start) {
			ranges_remove(set, start, size);
			return start;
		}
	}
	return 0;
}

struct range ranges_largest(const struct ranges *set)
{
	struct range largest = { 0, 0 };

	for (size_t i = 0; i < set->count; i++)
		if (range_size(set->at[i]) > range_size(largest))
			largest = set->at[i];
	return largest;
}
