/* The files that the commands of this folder are given. */
#pragma once

#include "../shell.h"

/* A loaded image of that name, or else a download. */
int operand_image(const struct call *call, unsigned int index, struct image **image);
/* DER as it is, or the blocks of a PEM file end to end. The caller frees der->data. */
int image_as_der(const struct image *image, struct span *der);
