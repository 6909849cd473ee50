/* Commands that load, name and run images. */
#include <ipxe/format.h>
#include <ipxe/trust.h>
#include <ipxe/url.h>
#include "../shell.h"

#define DOWNLOAD_OPTIONS "name=NAME timeout=MS quiet sha256=HEX"

static int download(const struct call *call, bool extract, const char *name, struct image **image)
{
	struct image_request request = {
		.url = call->operands[0],
		.name = name,
		.sha256 = call_option(call, 's'),
		.stall_ms = call_number(call, 't', 0),
		.quiet = call_option(call, 'q'),
		.extract = extract,
	};

	return image_download(&request, image);
}

/* Gives NULL if the operand is to be downloaded. */
static int find_loaded(const struct call *call, struct image **image)
{
	*image = call->count ? image_find(call->operands[0]) : image_selected();
	/* A script that names its own file means the one on the server. */
	if (*image && (*image)->running)
		*image = NULL;
	if (!*image && !call->count)
		return error_set(-ENOENT,
				 "no image is selected. Load one with kernel, or name one.");
	if (*image && call_option(call, 's'))
		return error_set(-EINVAL, "--sha256 checks a download, but %s is already loaded.",
				 (*image)->name);
	return 0;
}

static int take_arguments(const struct call *call, struct image *image)
{
	char *arguments = call_join(call, 1);
	int rc = arguments ? image_set_arguments(image, call->count > 1 ? arguments : NULL)
			   : -ENOMEM;

	mem_free(arguments);
	return rc;
}

/* A loaded image or a download. Without new arguments it keeps its old ones. */
static int acquire(const struct call *call, struct image **image)
{
	const char *name = call_option(call, 'n');
	int rc = find_loaded(call, image);

	if (!rc && !*image)
		rc = download(call, false, name, image);
	else if (!rc && name)
		rc = image_set_name(*image, name);
	return !rc && call->count > 1 ? take_arguments(call, *image) : rc;
}

static int imgfetch(const struct call *call)
{
	struct image *image;

	return download(call, false, call_option(call, 'n'), &image) ?: take_arguments(call, image);
}
COMMAND(imgfetch, "initrd imgfetch module", DOWNLOAD_OPTIONS, "URL [ARGUMENT...]", 1, ANY_NUMBER,
	"Download an image.");

static int imgselect(const struct call *call)
{
	struct image *image;

	return acquire(call, &image) ?: image_select(image);
}
COMMAND(imgselect, "kernel imgload imgselect", DOWNLOAD_OPTIONS, "URL|IMAGE [ARGUMENT...]", 1,
	ANY_NUMBER, "Choose what boot will run.");

static int imgargs(const struct call *call)
{
	struct image *image;

	return acquire(call, &image) ?: take_arguments(call, image);
}
COMMAND(imgargs, "imgargs", DOWNLOAD_OPTIONS, "URL|IMAGE [ARGUMENT...]", 1, ANY_NUMBER,
	"Replace an image's arguments.");

int shell_run_image(struct image *image, bool remove)
{
	const struct image_format *format;

	table_for_each(image_launchers, launcher)
		if (!image_identify(image, &format) && format->is_linux)
			return launcher->run(image, remove);
	return image_run(image, remove);
}

static int imgexec(const struct call *call)
{
	const struct image_format *format;
	bool remove = call_option(call, 'a');
	struct image *image;
	int rc = acquire(call, &image);

	if (rc)
		return rc;
	if (!call_option(call, 'r') || !current_level->script || image_identify(image, &format))
		return shell_run_image(image, remove);
	script_replace(image, remove);
	return 0;
}
COMMAND(imgexec, "boot chain imgexec", DOWNLOAD_OPTIONS " autofree replace",
	"[URL|IMAGE [ARGUMENT...]]", 0, ANY_NUMBER, "Run a kernel, a script or a boot program.");

static int imgextract(const struct call *call)
{
	const char *name = call_option(call, 'n');
	bool keep = call_option(call, 'k');
	struct image *packed, *image;
	int rc = find_loaded(call, &packed);

	if (!rc && !packed && !keep) /* as it arrives, so that memory never holds both */
		return download(call, true, name, &image);
	if (!rc && !packed)
		rc = download(call, false, NULL, &packed);
	if (rc)
		return rc;
	image_hold(packed);
	rc = image_extract(packed, name, &image);
	if (!keep)
		image_remove(packed);
	image_release(packed);
	return rc;
}
COMMAND(imgextract, "imgextract", DOWNLOAD_OPTIONS " keep", "URL|IMAGE", 1, 1,
	"Decompress data into an image.");

static int imgset(const struct call *call)
{
	struct call of_image = *call;
	struct image *image;
	int rc;

	of_image.operands++;
	of_image.count--;
	rc = acquire(&of_image, &image);
	if (rc)
		return rc;
	/* Its bytes could become a command, or a kernel's arguments. */
	if (trust_is_required() && !image->trusted)
		rc = error_set(-EACCES, "%s is not verified.", image->name);
	else
		rc = settings_set_bytes(call->operands[0], image_bytes(image));
	if (!call_option(call, 'k'))
		image_remove(image);
	return rc;
}
COMMAND(imgset, "imgset", "timeout=MS quiet sha256=HEX keep", "SETTING URL|IMAGE", 2, 2,
	"Store a file's contents in a setting.");

static int no_such_image(const char *name)
{
	char *shown = url_without_password(name);

	error_store(-ENOENT, "there is no image \"%.100s\".", shown ?: "");
	mem_free(shown);
	return -ENOENT;
}

static int for_each_image(const struct call *call, void (*action)(struct image *image))
{
	list_for_each_safe(struct image, image, &images, link)
		if (!call->count && !image->running)
			action(image);
	for (unsigned int i = 0; i < call->count; i++) {
		struct image *image = image_find(call->operands[i]);

		if (!image)
			return no_such_image(call->operands[i]);
		action(image);
	}
	return 0;
}

static int imgfree(const struct call *call)
{
	return for_each_image(call, image_remove);
}
COMMAND(imgfree, "imgfree", "", "[IMAGE...]", 0, ANY_NUMBER, "Drop images, or all of them.");

static void print_image(struct image *image)
{
	const struct image_format *format;

	console_printf("%s : %zu bytes", image->name, image->len);
	if (!image_identify(image, &format))
		console_printf(" [%s]", format->name);
	if (image->trusted)
		console_printf(" [TRUSTED]");
	if (image == image_selected())
		console_printf(" [SELECTED]");
	if (image->arguments)
		console_printf(" \"%s\"", image->arguments);
	console_printf("\n");
}

static int imgstat(const struct call *call)
{
	return for_each_image(call, print_image);
}
COMMAND(imgstat, "imgstat", "", "[IMAGE...]", 0, ANY_NUMBER, "List the loaded images.");
