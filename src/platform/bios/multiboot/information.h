#pragma once

#include <ipxe/image.h>

/* An image, and the copy that the kernel gets if the image itself lies above 4 GiB. */
struct module {
	const struct image *image;
	uint8_t *copy;
};

/* At INFORMATION_ADDRESS. That memory may hold the loader's data, which is done with. */
int multiboot_write_information(const struct image *kernel, const struct module *modules,
				size_t count);
