#include <ipxe/format.h>
#include <ipxe/platform.h>
#include <ipxe/string.h>
#include "identify.h"
#include "storage.h"

#define GROWTH_BYTES (8 * MIB)

void image_free_pages(struct image *image)
{
	if (image->lead + image->capacity)
		platform_pages_free(image->data - image->lead, image->lead + image->capacity);
	image->data = NULL;
	image->lead = image->capacity = 0;
}

static void move_to(struct image *image, uint8_t *pages, size_t capacity)
{
	if (image->len)
		memcpy(pages, image->data, image->len);
	image_free_pages(image);
	image->data = pages;
	image->capacity = capacity;
}

static uint8_t *end_of_last_initrd(void)
{
	uint8_t *end = NULL;

	list_for_each(struct image, image, &images, link)
		if (image->capacity && !image_stays_out_of_initrd(image))
			end = image->data + image->capacity;
	return end;
}

/* `exact` is false while the image may grow further, and so needs the most room behind it. */
static bool grow(struct image *image, size_t capacity, bool exact)
{
	if (image->capacity &&
	    platform_pages_claim(image->data + image->capacity, capacity - image->capacity)) {
		image->capacity = capacity;
		return true;
	}

	void *place = exact ? end_of_last_initrd() : NULL;

	if (!place || !platform_pages_claim(place, capacity))
		if (platform_pages_largest_run(&place) < capacity ||
		    !platform_pages_claim(place, capacity))
			return false;
	move_to(image, place, capacity);
	return true;
}

static struct image *image_of(struct sink *sink)
{
	return container_of(sink, struct image_writer, sink)->image;
}

static int writer_expect(struct sink *sink, uint64_t total)
{
	struct image *image = image_of(sink);
	void *start;

	if (total <= image->capacity ||
	    (total < SIZE_MAX / 2 && grow(image, align_up(total, PAGE_BYTES), true)))
		return 0;
	return error_set(-ENOMEM,
			 "Out of memory: the file has %s, but only %s are free in one piece.",
			 size_text(total).text, size_text(platform_pages_largest_run(&start)).text);
}

static int writer_reserve(struct sink *sink, uint8_t **room, size_t *len)
{
	struct image *image = image_of(sink);

	for (size_t step = GROWTH_BYTES; image->len == image->capacity; step /= 2) {
		if (step < PAGE_BYTES)
			return error_set(-ENOMEM, "Out of memory: the file goes on after %s.",
					 size_text(image->len).text);
		grow(image, image->capacity + step, false);
	}
	*room = image->data + image->len;
	*len = image->capacity - image->len;
	return 0;
}

static int writer_commit(struct sink *sink, size_t len)
{
	image_of(sink)->len += len;
	return 0;
}

static void writer_rewind(struct sink *sink)
{
	image_of(sink)->len = 0;
	image_free_pages(image_of(sink));
}

struct image_writer image_writer_for(struct image *image)
{
	return (struct image_writer){
		.sink = { writer_expect, writer_reserve, writer_commit, writer_rewind },
		.image = image,
	};
}

void image_writer_finish(struct image_writer *writer)
{
	struct image *image = writer->image;
	size_t needed = align_up(image->len, PAGE_BYTES);

	if (needed < image->capacity)
		platform_pages_free(image->data + needed, image->capacity - needed);
	image->capacity = needed;

	/* Programs are small. Left here, they would stand between the initrds. */
	uint8_t *aside = image_stays_out_of_initrd(image)
				 ? platform_pages_alloc(needed, PAGE_BYTES, UINT64_MAX)
				 : NULL;

	if (aside)
		move_to(image, aside, needed);
	list_append(&images, &image->link);
}
