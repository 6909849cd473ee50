/* The list of images, and running one. */
#include <ipxe/memory.h>
#include <ipxe/shutdown.h>
#include <ipxe/string.h>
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

static int consult_judges(const struct image *image, const struct image_format *format)
{
	table_for_each(image_judges, judge) {
		int rc = judge->judge(image, format);

		if (rc)
			return rc;
	}
	return 0;
}

static int prepare_hand_over(const struct image *image)
{
	list_for_each(struct image, other, &images, link) {
		int rc = other == image || other->running ? 0 : consult_judges(other, NULL);

		if (rc)
			return rc;
	}
	shutdown_prepare(SHUTDOWN_HAND_OVER);
	return initrd_check(image);
}

int image_run(struct image *image, bool remove)
{
	const struct image_format *format;
	struct image *caller = innermost;
	bool was_running = image->running;
	int rc = image_identify(image, &format) ?: consult_judges(image, format);

	image_hold(image);
	if (!rc && !format->is_script)
		rc = prepare_hand_over(image);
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
