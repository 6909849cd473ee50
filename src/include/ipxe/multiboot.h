/* Kernels that follow the Multiboot Specification, version 0.6.96. */
#pragma once

#include <ipxe/image.h>

#define MULTIBOOT_MAX_SEGMENTS 16

struct multiboot_segment {
	struct span bytes; /* in the file. Zeros follow, up to `size` */
	uint32_t address, size;
};

struct multiboot_kernel {
	struct multiboot_segment segments[MULTIBOOT_MAX_SEGMENTS];
	size_t segment_count;
	uint64_t start, end; /* around all segments, and not beyond 4 GiB */
	uint32_t entry;	     /* within one of them */
};

/* It looks inside gzip data too, since Xen is shipped so. */
enum image_match multiboot_probe(struct span file);
bool multiboot_is_packed(struct span file);
int multiboot_parse(struct span file, struct multiboot_kernel *kernel); /* once it is unpacked */
