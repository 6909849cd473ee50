/* Running an image as a UEFI program, with the files and the network that it expects. */
#include <ipxe/console.h>
#include <ipxe/format.h>
#include <ipxe/memory.h>

#include "card.h"
#include "launch.h"
#include "network.h"
#include "path.h"
#include "text.h"

static int start_loaded(const struct efi_launch *launch, struct efi_program *program)
{
	int rc = -ENOMEM;

	program->loaded->device = launch->device;
	if (launch->enter) {
		rc = launch->enter(launch, program);
	} else if (!launch->cmdline) {
		return efi_program_start(program, span_of(NULL, 0));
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

int efi_launch_load_and_start(const struct efi_launch *launch)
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
	else if (rc == -EACCES)
		table_for_each(efi_shims, shim)
			rc = shim->launch(launch, rc);
	mem_free(path);
	return rc;
}

static int run_with_files(const struct efi_launch *launch)
{
	efi_status_t status = efi_volume_install(launch->device, launch->image);
	if (efi_failed(status))
		return efi_error(status, "The images cannot be offered as files");

	int rc = efi_initrd_offer(launch->offers_initrd ? launch->image : NULL);
	if (!rc) {
		rc = efi_launch_load_and_start(launch);
		efi_initrd_withdraw();
	}
	efi_volume_uninstall(launch->device);
	return rc;
}

static int run_without_port(struct efi_launch *launch)
{
	struct efi_own_device device;
	int rc = efi_own_device_add(&device);
	if (rc)
		return rc;

	launch->device = device.handle;
	rc = run_with_files(launch);
	efi_own_device_remove(&device);
	return rc;
}

int efi_launch_run(struct efi_launch *launch)
{
	return launch->device ? run_with_files(launch) : run_without_port(launch);
}

int efi_launch_parse(struct efi_launch *launch)
{
	int rc = pe_parse(span_of(launch->image->data, launch->image->len), &launch->pe);

	return rc ? error_prefix(rc, "%s cannot run", launch->image->name) : 0;
}

static int run_on_ports(struct efi_launch *launch)
{
	unsigned int cards = device_count_running();
	struct error result;

	table_for_each(efi_networks, network)
		launch->device = network->prepare_for(launch->image);
	error_save(&result, efi_launch_run(launch));
	table_for_each(efi_networks, network)
		network->withdraw_all();

	/* A program with a driver of its own took a card. */
	if (device_count_running() < cards)
		device_start_all();
	return error_restore(&result);
}

/*
 * A unified kernel image holds Linux, and as a rule its command line and its initrd. Its stub takes
 * any load options for the command line, and fails if an initrd is on offer beside its own.
 */
static int run_unified_kernel(struct efi_launch *launch)
{
	const struct image *image = launch->image;

	launch->cmdline = image->arguments && *image->arguments ? image->arguments : NULL;
	launch->offers_initrd = !pe_has_section(&launch->pe, ".initrd");
	if (!launch->offers_initrd && initrd_size(image))
		console_printf("%s has an initrd of its own, so it gets no other.\n", image->name);
	if (launch->cmdline && pe_has_section(&launch->pe, ".cmdline") && efi_secure_boot_is_on())
		console_printf("Under Secure Boot, %s keeps its own command line.\n", image->name);
	return efi_launch_run(launch);
}

static int run_program(struct image *image)
{
	struct efi_launch launch = { .image = image, .offers_initrd = true };
	int rc = efi_launch_parse(&launch);
	if (rc)
		return rc;
	if (pe_has_section(&launch.pe, ".linux"))
		return run_unified_kernel(&launch);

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

static const struct image_format efi_format = { FORMAT_OF_PE, .name = "EFI", .run = run_program };
TABLE_ENTRY(image_formats, efi_format);
