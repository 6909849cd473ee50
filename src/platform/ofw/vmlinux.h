/* Linux for 64-bit POWER, as the ELF file that its build makes. Either byte order. */
#pragma once

#include <ipxe/image.h>

/* It runs wherever it is put, and then moves itself to address 0. */
struct vmlinux {
	struct span bytes;
	uint64_t memory_bytes; /* zeros follow the file's bytes */
	uint64_t entry;	       /* an offset into `bytes` */
};

enum image_match vmlinux_probe(struct span file);
int vmlinux_parse(struct span file, struct vmlinux *kernel); /* -EPIPE if it is cut short */
