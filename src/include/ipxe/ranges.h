/* A set of free address ranges, for platforms that hand out pages themselves. */
#pragma once

#include <ipxe/base.h>

#define RANGES_MAX 256

struct range {
	uint64_t start, end;
};

/* Zeroed memory is an empty set. When it is full, the smallest range is lost. */
struct ranges {
	size_t count;
	struct range at[RANGES_MAX]; /* sorted; no two touch */
};

void ranges_add(struct ranges *set, uint64_t start, uint64_t size);
void ranges_remove(struct ranges *set, uint64_t start, uint64_t size); /* whatever part is there */
bool ranges_claim(struct ranges *set, uint64_t start, uint64_t size);  /* all of it, or nothing */
/* Takes the highest aligned piece that ends at or below `limit`. Returns 0 if there is none. */
uint64_t ranges_take_top(struct ranges *set, uint64_t size, uint64_t alignment, uint64_t limit);
struct range ranges_largest(const struct ranges *set);
