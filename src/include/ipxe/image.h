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
	bool trusted; /* verified, stamped, or extracted from one that was */
};

static inline struct span image_bytes(const struct image *image)
{
	return span_of(image->data, image->len);
}

extern struct list images;

struct image_request {
	const char *url;  /* may be relative: to the running script, else to TFTP on next-server */
	const char *name; /* NULL: the last part of the path */
	const char *sha256; /* NULL, or 64 hexadecimal digits */
	uint32_t stall_ms;  /* give up after so long without progress; 0: the default policy */
	bool quiet;
	bool extract; /* decompress it as it arrives */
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

/* How well a file matches a format. The best match decides what the file is. */
enum image_match {
	IMAGE_MATCH_NONE,
	IMAGE_MATCH_GUESS,     /* the format has no signature */
	IMAGE_MATCH_CONTAINER, /* such as PE or ELF, which may hold something more particular */
	IMAGE_MATCH_EXACT,
};

/*
 * A kind of file that can be booted. An entry without `run` only recognises it, so that the user
 * can be told what it is. Of two entries that match equally well, one that can run it wins.
 */
struct image_format {
	const char *name;		 /* for imgstat. Without `run`, it completes "It is ..." */
	int (*run)(struct image *image); /* returns only if it fails or gives control back */
	/* Both must stand any bytes. */
	enum image_match (*probe)(struct span file);
	int (*check)(struct span file); /* optional; -EPIPE if the file is cut short */
	bool is_script;			/* it runs within ibboot, and is given no other image */
	bool is_linux;			/* its arguments are Linux's command line */
	bool stays_out_of_initrd;	/* of another kernel, unless it is given a path */
	const char *offered_as; /* without `run`: the "format:" of a feature that would run it */
};
TABLE_DECLARE(image_formats, const struct image_format);

/* The probes of src/boot/formats, for the entries of those who can run such a file. */
enum image_match script_probe(struct span file);
enum image_match bzimage_probe(struct span file);
int bzimage_check(struct span file);
enum image_match pe_probe(struct span file);
enum image_match pxe_program_probe(struct span file);

/* Each starts an entry: { FORMAT_OF_PE, .name = "EFI", .run = run_program }. */
#define FORMAT_OF_SCRIPT .probe = script_probe, .is_script = true, .stays_out_of_initrd = true
#define FORMAT_OF_BZIMAGE                                                 \
	.probe = bzimage_probe, .check = bzimage_check, .is_linux = true, \
	.stays_out_of_initrd = true
#define FORMAT_OF_PE .probe = pe_probe
#define FORMAT_OF_PXE_PROGRAM .probe = pxe_program_probe

/*
 * Asked before an image runs: about that image and, unless it is a script, about every other that
 * is listed and not running, since it may be handed any of them. An error stops the run.
 */
struct image_judge {
	/* `format` is NULL for those others. The sentence names the image. */
	int (*judge)(const struct image *image, const struct image_format *format);
};
TABLE_DECLARE(image_judges, const struct image_judge);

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
