/*
 * The pages that hold images. New ones go end to end, upwards from the bottom of the largest free
 * run, so that they can grow and so that the initrds are already one piece when the kernel starts.
 */
#pragma once

#include <ipxe/image.h>
#include <ipxe/sink.h>

extern uint64_t images_created; /* the serial of the latest */

#define IMAGES_MAX 1024

/* Not yet on the list. image_remove frees it. */
int image_create(const char *name, struct image **image);

struct image_writer {
	struct sink sink;
	struct image *image;
};

struct image_writer image_writer_for(struct image *image);
/* Gives back spare pages, and puts the image on the list. */
void image_writer_finish(struct image_writer *writer);
void image_free_pages(struct image *image);
