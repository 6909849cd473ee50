/* Joins the loaded images into the one initrd that a kernel takes. */
#include <ipxe/format.h>
#include <ipxe/platform.h>
#include <ipxe/string.h>
#include "cpio.h"
#include "identify.h"
#include "storage.h"

/* "PATH [mode=OCTAL] [mkdir=LEVELS]", as iPXE reads an initrd's arguments. */
struct wrapping {
	struct span path; /* empty: the image goes in as it is */
	uint64_t mode, parents;
};

static bool parse_wrapping(const struct image *image, struct wrapping *wrapping)
{
	struct span words = span_of_string(image->arguments ? image->arguments : "");
	bool valid = true;

	*wrapping = (struct wrapping){ .path = span_take_field(&words, ' '), .mode = 0644 };
	while (words.len) {
		struct span word = span_take_field(&words, ' ');

		if (span_equals(word, "mkdir=-1"))
			wrapping->parents = UINT64_MAX;
		else if (span_take_prefix(&word, "mkdir="))
			valid &= span_take_number(&word, 10, &wrapping->parents) && !word.len;
		else if (span_take_prefix(&word, "mode="))
			valid &= span_take_number(&word, 8, &wrapping->mode) && !word.len &&
				 wrapping->mode <= 07777;
	}
	return valid;
}

/* Returns their length. With `to` NULL it only measures. */
static size_t put_headers(const struct image *image, uint8_t *to)
{
	struct wrapping wrapping;
	size_t len = 0, parents = 0;

	parse_wrapping(image, &wrapping);

	struct span path = wrapping.path;

	if (!path.len)
		return 0;
	for (size_t i = 1; i < path.len; i++)
		parents += path.data[i] == '/';
	/* Only as many as were asked for: a directory would replace a link such as /bin. */
	for (size_t i = 1; i < path.len; i++)
		if (path.data[i] == '/' && parents-- <= wrapping.parents)
			len += cpio_put_header(to ? to + len : NULL, span_of(path.data, i),
					       CPIO_DIRECTORY | 0755, 0);
	return len +
	       cpio_put_header(to ? to + len : NULL, path, CPIO_FILE | wrapping.mode, image->len);
}

/* Headers end where the data begins, on a page boundary. Linux skips the zeros before them. */
static size_t lead_of(const struct image *image)
{
	return align_up(put_headers(image, NULL), PAGE_BYTES);
}

static size_t footprint_of(const struct image *image)
{
	return lead_of(image) + align_up(image->len, PAGE_BYTES);
}

static void put_lead(const struct image *image, uint8_t *data)
{
	memset(data - lead_of(image), 0, lead_of(image));
	put_headers(image, data - put_headers(image, NULL));
}

bool initrd_includes(const struct image *kernel, const struct image *image)
{
	bool has_path = image->arguments && image->arguments[0] == '/';

	return image != kernel && !image->running &&
	       (has_path || !image_stays_out_of_initrd(image)) && footprint_of(image);
}

static struct image *part_beside(const struct image *kernel, const struct list *link, bool after)
{
	while ((link = after ? link->next : link->prev) != &images) {
		struct image *image = container_of(link, struct image, link);

		if (initrd_includes(kernel, image))
			return image;
	}
	return NULL;
}

#define for_each_part(part, kernel, forwards)                                        \
	for (struct image * (part) = part_beside(kernel, &images, forwards); (part); \
	     (part) = part_beside(kernel, &(part)->link, forwards))

int initrd_check(const struct image *kernel)
{
	for_each_part(part, kernel, true) {
		struct wrapping wrapping;

		if (!parse_wrapping(part, &wrapping))
			return error_set(-EINVAL,
					 "%s: mode= takes an octal mode, and mkdir= a number.",
					 part->name);
		if (wrapping.path.len && part->len > UINT32_MAX)
			return error_set(-EFBIG, "%s: a file in an initrd must be under 4 GiB.",
					 part->name);
	}
	return 0;
}

size_t initrd_size(const struct image *kernel)
{
	size_t size = 0;

	for_each_part(part, kernel, true)
		size = align_up(size, PAGE_BYTES) + lead_of(part) + part->len;
	return size;
}

void initrd_copy(const struct image *kernel, uint8_t *to)
{
	size_t size = 0;

	for_each_part(part, kernel, true) {
		memset(to + size, 0, -size % PAGE_BYTES);
		size = align_up(size, PAGE_BYTES) + lead_of(part);
		put_lead(part, to + size);
		if (part->len)
			memcpy(to + size, part->data, part->len);
		size += part->len;
	}
}

/*
 * Makes the parts own every page from the first of them to the last, and `size` bytes at least, by
 * giving each the gap behind it. Returns the start, or NULL if something else stands in the way.
 */
static uint8_t *claim_stretch(const struct image *kernel, size_t size, uint64_t limit,
			      uint8_t **end)
{
	struct image *previous = NULL;
	uint8_t *start = NULL;

	for (struct image *part = part_beside(kernel, &images, true);;
	     part = part_beside(kernel, &part->link, true)) {
		if (part && !part->lead && !part->capacity)
			continue;
		if (!previous && !part)
			return NULL;
		if (!previous) {
			*end = start = part->data - part->lead;
			if ((uintptr_t)start + size > limit)
				return NULL;
		}

		uint8_t *next = part ? part->data - part->lead : MAX(start + size, *end);

		if (next < *end || (next > *end && !platform_pages_claim(*end, next - *end)))
			return NULL;
		if (previous)
			previous->capacity += next - *end;
		*end = part ? part->data + part->capacity : next;
		if (!part)
			return start;
		previous = part;
	}
}

static void slide(struct image *part, uint8_t *to)
{
	if (part->len)
		memmove(to, part->data, part->len);
	part->data = to;
}

/* Those that go down move in rising order and the others in falling order, so none is overrun. */
static void close_ranks(const struct image *kernel, uint8_t *start)
{
	uint8_t *at = start;

	for_each_part(part, kernel, true) {
		if (!part->len || at + lead_of(part) < part->data)
			slide(part, at + lead_of(part));
		at += footprint_of(part);
	}
	for_each_part(part, kernel, false) {
		at -= footprint_of(part);
		if (at + lead_of(part) > part->data)
			slide(part, at + lead_of(part));
	}
}

static void gather(const struct image *kernel, uint8_t *start)
{
	for_each_part(part, kernel, true) {
		struct image before = *part;

		slide(part, start + lead_of(part));
		image_free_pages(&before);
		start += footprint_of(part);
	}
}

int initrd_join(const struct image *kernel, uint64_t limit, struct span *joined)
{
	size_t len = initrd_size(kernel), size = align_up(len, PAGE_BYTES);
	uint8_t *end = NULL, *start = claim_stretch(kernel, size, limit, &end);

	if (start) {
		close_ranks(kernel, start);
		if (end > start + size)
			platform_pages_free(start + size, end - start - size);
	} else if (size) {
		start = platform_pages_alloc(size, PAGE_BYTES, limit);
		if (!start)
			return error_set(-ENOMEM,
					 "Out of memory: the initrd needs %s in one piece, where "
					 "this kernel "
					 "can reach it.",
					 size_text(len).text);
		gather(kernel, start);
	}
	for_each_part(part, kernel, true) {
		part->lead = lead_of(part);
		part->capacity = align_up(part->len, PAGE_BYTES);
		put_lead(part, part->data);
		memset(part->data + part->len, 0, part->capacity - part->len);
	}
	*joined = span_of(start, len);
	return 0;
}
