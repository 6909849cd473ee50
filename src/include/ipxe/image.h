/* Images: files held in memory, in the order in which they were loaded. */
#pragma once

#include <ipxe/error.h>
#include <ipxe/list.h>
#include <ipxe/span.h>
#include <ipxe/table.h>

struct image {
	struct list link;
	char *name;
	char *url;	 /* absolute, after redirects; NULL if it was not downloaded */
	char *arguments; /* may be NULL */
	uint8_t *data;	 /* page-aligned. It may move whenever an image is loaded or started */
	size_t len;

	size_t lead, capacity; /* it owns these many bytes before `data`, and from it on */
	uint64_t serial;       /* in the order of creation, from 1 */
	unsigned int references;
	bool running;
};

extern struct list images;

struct image_request {
	const char *url;  /* may be relative: to the running script, else to TFTP on next-server */
	const char *name; /* NULL: the last part of the path */
	const char *sha256; /* NULL, or 64 hexadecimal digits */
	uint32_t stall_ms;  /* give up after so long without progress; 0: the default policy */
	bool quiet;
	bool extract; /* inflate gzip or zlib data as it arrives */
};

/* Each adds an image to the list, which owns it. Downloads wait, and show their progress. */
int image_download(const struct image_request *request, struct image **image);
int image_from_bytes(const char *name, struct span bytes, struct image **image);
int image_extract(struct image *packed, const char *name, struct image **image);

struct image *image_find(const char *name);
int image_set_name(struct image *image, const char *name);
int image_set_arguments(struct image *image, const char *arguments);
/* Takes it off the list. Its memory goes once it no longer runs and nobody holds it. */
void image_remove(struct image *image);
void images_remove_all(void);
void image_hold(struct image *image);
void image_release(struct image *image);

enum image_type {
	IMAGE_SCRIPT,
	IMAGE_LINUX, /* a bzImage, with or without an EFI stub */
	IMAGE_EFI,
	IMAGE_PXE_PROGRAM, /* has no signature: small, and nothing else that we know */
};

/* How this platform runs a type. `run` returns only if the image fails or gives control back. */
struct image_format {
	enum image_type type;
	const char *name;
	int (*run)(struct image *image);
};
TABLE_DECLARE(image_formats, const struct image_format);

/* By content. For anything that cannot run here, the sentence says what it is instead. */
int image_identify(const struct image *image, const struct image_format **format);
int image_select(struct image *image); /* identifies it first */
struct image *image_selected(void);
/* Runs it, as the base for relative URLs meanwhile. With `remove`, it is off the list afterwards.
 */
int image_run(struct image *image, bool remove);
struct image *image_running(void); /* the innermost, or NULL */

/*
 * The initrd is every listed image but the kernel, scripts and running images, each on a page
 * boundary. One whose arguments start with a path is wrapped as that file of a cpio archive.
 */
bool initrd_includes(const struct image *kernel, const struct image *image);
int initrd_check(const struct image *kernel); /* image_run has done this for a format */
size_t initrd_size(const struct image *kernel);
void initrd_copy(const struct image *kernel, uint8_t *to);
/*
 * Makes the initrd one piece that ends at or below `limit`, in place where it can. The images stay
 * usable. The piece, which may be empty, is valid until an image is loaded or removed.
 */
int initrd_join(const struct image *kernel, uint64_t limit, struct span *joined);
