/* The list of images, and running one. */
#include <ipxe/bzimage.h>
#include <ipxe/fetch.h>
#include <ipxe/memory.h>
#include <ipxe/string.h>
#include "content.h"
#include "storage.h"

struct list images = LIST_INIT(images);
uint64_t images_created;
static struct image *selected, *innermost;

static int replace_text(char **field, const char *text)
{
	char *copy = text ? mem_strdup(text) : NULL;

	if (text && !copy)
		return -ENOMEM;
	mem_free(*field);
	*field = copy;
	return 0;
}

int image_set_name(struct image *image, const char *name)
{
	return replace_text(&image->name, name);
}

int image_set_arguments(struct image *image, const char *arguments)
{
	return replace_text(&image->arguments, arguments);
}

int image_create(const char *name, struct image **image)
{
	unsigned int count = 0;

	list_for_each(struct image, other, &images, link)
		count++;
	if (count >= IMAGES_MAX)
		return error_set(-ENOSPC, "%d images are loaded, which is the limit. Use imgfree.",
				 IMAGES_MAX);

	struct image *created = mem_alloc(sizeof(*created));

	if (!created || image_set_name(created, name)) {
		mem_free(created);
		return -ENOMEM;
	}
	list_init(&created->link);
	created->serial = ++images_created;
	*image = created;
	return 0;
}

/* The newest, so that a script which fetches a name again gets what it just fetched. */
struct image *image_find(const char *name)
{
	struct image *found = NULL;

	list_for_each(struct image, image, &images, link)
		if (!strcmp(image->name, name))
			found = image;
	return found;
}

void image_hold(struct image *image)
{
	image->references++;
}

void image_release(struct image *image)
{
	if (--image->references || !list_is_empty(&image->link))
		return;
	image_free_pages(image);
	mem_free(image->name);
	mem_free(image->url);
	mem_free(image->arguments);
	mem_free(image);
}

void image_remove(struct image *image)
{
	if (selected == image)
		selected = NULL;
	image_hold(image);
	list_remove(&image->link);
	image_release(image);
}

void images_remove_all(void)
{
	list_for_each_safe(struct image, image, &images, link)
		image_remove(image);
}

static const struct image_format *format_for(enum image_type type)
{
	table_for_each(image_formats, format)
		if (format->type == type)
			return format;
	return NULL;
}

static int identify(struct span file, const struct image_format **format)
{
	const char *description = content_description(file);
	struct bzimage kernel;

	*format = NULL;
	if (content_is_script(file)) {
		*format = format_for(IMAGE_SCRIPT);
	} else if (bzimage_has_signature(file)) {
		int rc = bzimage_parse(file, &kernel);

		if (rc)
			return rc;
		*format = format_for(IMAGE_LINUX);
	} else if (content_is_efi(file)) {
		*format = format_for(IMAGE_EFI);
		description = "a UEFI program, and this machine was started by a BIOS";
	} else if (content_may_be_pxe_program(file)) {
		*format = format_for(IMAGE_PXE_PROGRAM);
		description = "probably a PXE program, which needs a BIOS";
	}
	if (*format)
		return 0;
	return error_set(-ENOEXEC, "this is not a bootable image. It is %s.",
			 description ? description
				     : "neither a script, a kernel nor a boot loader");
}

int image_identify(const struct image *image, const struct image_format **format)
{
	int rc = identify(image_bytes(image), format);

	return rc ? error_prefix(rc, "%s", image->name) : 0;
}

int image_select(struct image *image)
{
	const struct image_format *format;
	int rc = image_identify(image, &format);

	if (!rc)
		selected = image;
	return rc;
}

struct image *image_selected(void)
{
	return selected;
}

struct image *image_running(void)
{
	return innermost;
}

int image_run(struct image *image, bool remove)
{
	const struct image_format *format;
	struct image *caller = innermost;
	bool was_running = image->running;
	int rc = image_identify(image, &format);

	image_hold(image);
	if (!rc && format->type != IMAGE_SCRIPT) {
		fetch_hang_up();
		rc = initrd_check(image);
	}
	if (!rc) {
		innermost = image;
		image->running = true;
		rc = format->run(image);
		image->running = was_running;
		innermost = caller;
	}
	if (remove)
		image_remove(image);
	image_release(image);
	return rc;
}
