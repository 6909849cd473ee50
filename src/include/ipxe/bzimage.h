/* The setup header of an x86 Linux kernel (Documentation/x86/boot.rst). */
#pragma once

#include <ipxe/span.h>

struct bzimage {
	uint16_t version;   /* of the boot protocol, 2.02 or later */
	struct span setup;  /* the real-mode part, boot sector included */
	struct span kernel; /* the protected-mode part */
	bool loads_high, relocatable;
	bool initrd_above_4g;
	uint64_t initrd_limit; /* the first address that the initrd must not use, unless above 4 GiB
				*/
	uint64_t preferred_address;
	uint32_t alignment;
	uint32_t init_size;   /* memory that it needs where it runs; kernel.len at least */
	uint32_t cmdline_max; /* without the terminator */
};

bool bzimage_has_signature(struct span file);
/* Refuses a file that is shorter than its header says. */
int bzimage_parse(struct span file, struct bzimage *header);
int bzimage_check_cmdline(const struct bzimage *header, const char *cmdline);
