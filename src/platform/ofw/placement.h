/* Where a kernel and its initrd must lie, for Linux's arch/powerpc/kernel/prom_init.c. */
#pragma once

#include <ipxe/ranges.h>

struct placement {
	uint64_t kernel_bytes, initrd_bytes;
	uint64_t spare_bytes;	 /* what the kernel will claim from the firmware as it starts */
	uint64_t kernel, initrd; /* the results */
};

/* The two go into `usable`. `released` is all that the kernel will find free, but for those two. */
bool placement_find(struct placement *place, const struct ranges *usable,
		    const struct ranges *released);
