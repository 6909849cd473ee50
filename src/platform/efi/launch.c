/* The image formats of UEFI: Linux with its EFI stub, and any other program. */
#include <ipxe/format.h>
#include <ipxe/memory.h>
#include <ipxe/platform.h>
#include <ipxe/settings.h>
#include <ipxe/string.h>

#include "card.h"
#include "launch.h"
#include "path.h"
#include "port.h"
#include "text.h"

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

static const struct efi_guid volume_guid =
	EFI_GUID_VALUE(0x0f1c7e52, 0x8a43, 0x4d0b, 0x9b6e, 0x52a1d3c8e7f4);

struct launch {
	struct image *image;
	struct pe_header pe;
	enum initrd_method method;
	const char *cmdline;
	efi_handle_t device; /* what the program takes to have been loaded from */
};

static int start_loaded(const struct launch *launch, struct efi_program *program)
{
	int rc = -ENOMEM;

	program->loaded->device = launch->device;
	if (launch->method == INITRD_IN_PLACE) {
		rc = efi_handover(launch->image, program, launch->cmdline);
	} else {
		efi_char_t *options = efi_text_from_utf8(launch->cmdline);

		if (options) {
			rc = efi_program_start(program, span_of(options, efi_text_size(options)));
			mem_free(options);
			return rc;
		}
	}
	efi.boot->unload_image(program->handle);
	return rc;
}

static int load_and_start(const struct launch *launch)
{
	const struct image *image = launch->image;
	struct efi_path *path =
		efi_path_with_file(efi_protocol(launch->device, &efi_path_guid), image->name);
	if (!path)
		return -ENOMEM;

	struct efi_program program = {
		.name = image->name,
		.path = path,
		.bytes = span_of(image->data, image->len),
		.known_unsigned = !launch->pe.is_signed,
	};
	int rc = efi_program_load(&program);
	if (!rc)
		rc = start_loaded(launch, &program);
	mem_free(path);
	return rc;
}

static int run_with_files(const struct launch *launch)
{
	efi_status_t status = efi_volume_install(launch->device, launch->image);
	if (efi_failed(status))
		return efi_error(status, "The images cannot be offered as files");

	int rc = efi_initrd_offer(launch->method == INITRD_LOAD_FILE2 ? launch->image : NULL);
	if (!rc) {
		rc = load_and_start(launch);
		efi_initrd_withdraw();
	}
	efi_volume_uninstall(launch->device);
	return rc;
}

static int run_without_port(struct launch *launch)
{
	/* The address tells this instance from one that started it. */
	const struct {
		struct efi_guid guid;
		efi_handle_t owner;
	} node = { volume_guid, efi.image };
	struct efi_path *path =
		efi_path_with_node(NULL, EFI_NODE_HARDWARE_VENDOR, span_of(&node, sizeof(node)));
	if (!path)
		return -ENOMEM;

	efi_status_t status =
		efi.boot->install_protocols(&launch->device, &efi_path_guid, path, NULL);
	int rc = efi_failed(status) ? efi_error(status, "No handle for %s", launch->image->name)
				    : run_with_files(launch);
	if (efi_failed(status) ||
	    !efi_failed(efi.boot->uninstall_protocol(launch->device, &efi_path_guid, path)))
		mem_free(path);
	return rc;
}

static int parse(struct launch *launch)
{
	int rc = pe_parse(span_of(launch->image->data, launch->image->len), &launch->pe);

	return rc ? error_prefix(rc, "%s cannot run", launch->image->name) : 0;
}

static unsigned int cards_running(void)
{
	unsigned int count = 0;

	list_for_each(struct pci_device, pci, &pci_devices, link)
		count += pci->dev.started;
	return count;
}

static int run_on_ports(struct launch *launch)
{
	unsigned int cards = cards_running();
	struct error result;

	efi_ports_publish(NULL);
	struct efi_port *port = efi_port_of(netdev_last_opened());
	if (port) {
		efi_pxe_install(port);
		launch->device = port->handle;
	}
	error_save(&result, port ? run_with_files(launch) : run_without_port(launch));
	efi_ports_withdraw_all();

	/* A program with a driver of its own took a card. */
	if (cards_running() < cards)
		device_start_all();
	return error_restore(&result);
}

static int run_program(struct image *image)
{
	struct launch launch = { .image = image, .method = INITRD_LOAD_FILE2 };
	int rc = parse(&launch);
	if (rc)
		return rc;

	/* Programs expect their own name first, as a shell gives it. */
	const char *arguments = image->arguments ? image->arguments : "";
	char *cmdline = mem_format("%s%s%s", image->name, *arguments ? " " : "", arguments);
	if (!cmdline)
		return -ENOMEM;
	launch.cmdline = cmdline;
	rc = run_on_ports(&launch);
	mem_free(cmdline);
	return rc;
}

static int choose_method(struct launch *launch, const struct bzimage *header)
{
	const struct image *kernel = launch->image;
	size_t size = initrd_size(kernel);
	void *start;
	size_t room = platform_pages_largest_run(&start);
	bool copy_fits = !size || size + kernel->len + header->init_size <= room;

	launch->method = setting_choice(NULL, &initrd_method_setting);
	if (launch->method != INITRD_AUTO)
		return 0;
	if ((size >= LARGE_INITRD_BYTES || !copy_fits) &&
	    efi_handover_possible(span_of(kernel->data, kernel->len)))
		launch->method = INITRD_IN_PLACE;
	else if (size <= room)
		launch->method = INITRD_LOAD_FILE2;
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
static char *linux_cmdline(const struct launch *launch)
{
	const char *arguments = launch->image->arguments ? launch->image->arguments : "";
	bool opens_file = launch->method == INITRD_FILE ||
			  (launch->method == INITRD_LOAD_FILE2 && !launch->pe.major_version);

	/* In front, because whatever follows "--" is for init. */
	if (opens_file && initrd_size(launch->image) && !names_an_initrd(arguments))
		return mem_format("initrd=" EFI_JOINED_INITRD "%s%s", *arguments ? " " : "",
				  arguments);
	return mem_strdup(arguments);
}

static int run_linux(struct image *image)
{
	struct launch launch = { .image = image };
	struct bzimage header;
	int rc = bzimage_parse(span_of(image->data, image->len), &header);

	if (!rc)
		rc = parse(&launch);
	if (!rc)
		rc = choose_method(&launch, &header);
	if (rc)
		return rc;

	char *cmdline = linux_cmdline(&launch);
	if (!cmdline)
		return -ENOMEM;
	launch.cmdline = cmdline;
	rc = bzimage_check_cmdline(&header, cmdline);
	if (!rc)
		rc = run_without_port(&launch);
	mem_free(cmdline);
	return rc;
}

static const struct image_format linux_format = { IMAGE_LINUX, "bzImage", run_linux };
TABLE_ENTRY(image_formats, linux_format);
static const struct image_format efi_format = { IMAGE_EFI, "EFI", run_program };
TABLE_ENTRY(image_formats, efi_format);
