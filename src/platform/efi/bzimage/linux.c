/* An x86 Linux kernel with its EFI stub, and the ways in which it can get its initrd. */
#include <ipxe/bzimage.h>
#include <ipxe/format.h>
#include <ipxe/memory.h>
#include <ipxe/platform.h>
#include <ipxe/settings.h>
#include <ipxe/string.h>

#include "handover.h"

/* From this size on, an initrd is worth the deprecated entry point that spares its copy. */
#define LARGE_INITRD_BYTES GIB

enum initrd_method {
	INITRD_AUTO,
	INITRD_LOAD_FILE2,
	INITRD_FILE,
	INITRD_IN_PLACE,
};

SETTING(initrd_method_setting, "efi-initrd", SETTING_STRING, "how a UEFI kernel gets its initrd",
	.choices = "auto|loadfile2|file|in-place");

static int choose_method(const struct image *kernel, const struct bzimage *header,
			 enum initrd_method *method)
{
	size_t size = initrd_size(kernel);
	void *start;
	size_t room = platform_pages_largest_run(&start);
	bool copy_fits = !size || size + kernel->len + header->init_size <= room;

	*method = setting_choice(NULL, &initrd_method_setting);
	if (*method != INITRD_AUTO)
		return 0;
	if ((size >= LARGE_INITRD_BYTES || !copy_fits) &&
	    efi_handover_possible(span_of(kernel->data, kernel->len)))
		*method = INITRD_IN_PLACE;
	else if (size <= room)
		*method = INITRD_LOAD_FILE2;
	else
		return error_set(-ENOMEM,
				 "%s has no EFI handover entry, so it must copy its initrd of %s, "
				 "but only %s are free in one piece.",
				 kernel->name, size_text(size).text, size_text(room).text);
	return 0;
}

static bool names_an_initrd(const char *cmdline)
{
	for (const char *at = cmdline; (at = strstr(at, "initrd=")); at++)
		if (at == cmdline || is_space(at[-1]))
			return true;
	return false;
}

/* A stub that knows LoadFile2 says so by an image version of 1 or more. */
static char *linux_cmdline(const struct efi_launch *launch, enum initrd_method method)
{
	const char *arguments = launch->image->arguments ? launch->image->arguments : "";
	bool opens_file =
		method == INITRD_FILE || (method == INITRD_LOAD_FILE2 && !launch->pe.major_version);

	/* In front, because whatever follows "--" is for init. */
	if (opens_file && initrd_size(launch->image) && !names_an_initrd(arguments))
		return mem_format("initrd=" EFI_JOINED_INITRD "%s%s", *arguments ? " " : "",
				  arguments);
	return mem_strdup(arguments);
}

static int run_linux(struct image *image)
{
	struct efi_launch launch = { .image = image };
	enum initrd_method method;
	struct bzimage header;
	int rc = bzimage_parse(span_of(image->data, image->len), &header);

	if (!rc)
		rc = efi_launch_parse(&launch);
	if (!rc)
		rc = choose_method(image, &header, &method);
	if (rc)
		return rc;

	char *cmdline = linux_cmdline(&launch, method);
	if (!cmdline)
		return -ENOMEM;
	launch.cmdline = cmdline;
	launch.offers_initrd = method == INITRD_LOAD_FILE2;
	launch.enter = method == INITRD_IN_PLACE ? efi_handover : NULL;
	rc = bzimage_check_cmdline(&header, cmdline);
	if (!rc)
		rc = efi_launch_run(&launch);
	mem_free(cmdline);
	return rc;
}

static const struct image_format linux_format = { FORMAT_OF_BZIMAGE, .name = "bzImage",
						  .run = run_linux };
TABLE_ENTRY(image_formats, linux_format);
