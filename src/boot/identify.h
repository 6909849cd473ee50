/* Finds a file's entry in the table of image formats. */
#pragma once

#include <ipxe/image.h>

const struct image_format *format_of(struct span file); /* NULL if it matches none */
bool image_stays_out_of_initrd(const struct image *image);
