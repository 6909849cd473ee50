/* ibboot.efi: the entry point, and where its start-up script comes from. */
#include <ipxe/console.h>
#include <ipxe/format.h>
#include <ipxe/memory.h>
#include <ipxe/platform.h>

#include "card.h"
#include "path.h"
#include "pe.h"
#include "text.h"
#include "uefi/files.h"

#define SCRIPT_NAME "ibboot.ipxe"
#define SCRIPT_MAX_BYTES (16 * MIB)

extern const uint8_t efi_stamp_slot[], efi_stamp_slot_end[];

/* On the handle of each ibboot.efi that runs. The interface is its build's number. */
EFI_GUID(instance_guid, 0x6d0b5c1e, 0x27f9, 0x4e68, 0xa3d4, 0x1b9c70e5f28a);
static uint32_t build_number;

static bool same_build_is_running(void)
{
	struct efi_handles all = efi_handles_with(&instance_guid);
	bool found = false;

	for (size_t i = 0; i < all.count; i++)
		found |= *(uint32_t *)efi_protocol(all.at[i], &instance_guid) == build_number;
	efi_handles_free(all);
	return found;
}

static int read_whole(struct efi_file *file, struct span *bytes)
{
	uint64_t len;
	efi_status_t status = file->set_position(file, EFI_FILE_END);

	if (!efi_failed(status))
		status = file->get_position(file, &len);
	if (!efi_failed(status))
		status = file->set_position(file, 0);
	if (efi_failed(status))
		return efi_error(status, "Cannot read " SCRIPT_NAME);
	if (len > SCRIPT_MAX_BYTES)
		return error_set(-EFBIG, SCRIPT_NAME " has %s, which is too much for a script.",
				 size_text(len).text);

	size_t got = len;
	uint8_t *data = mem_alloc(len + 1);
	if (!data)
		return -ENOMEM;
	status = file->read(file, &got, data);
	if (efi_failed(status) || got != len) {
		mem_free(data);
		return efi_error(efi_failed(status) ? status : EFI_DEVICE_ERROR,
				 "Cannot read " SCRIPT_NAME);
	}
	*bytes = span_of(data, len);
	return 0;
}

static int read_script_in(struct efi_file *root, struct span directory)
{
	char *path = mem_format("%.*s" SCRIPT_NAME, (int)directory.len, directory.data);
	efi_char_t *name = path ? efi_text_from_utf8(path) : NULL;
	struct efi_file *file;
	int rc = name ? -ENOENT : -ENOMEM;

	if (name && !efi_failed(root->open(root, &file, name, EFI_FILE_MODE_READ, 0))) {
		rc = read_whole(file, &platform.startup_script);
		file->close(file);
	}
	mem_free(name);
	mem_free(path);
	return rc;
}

/* Beside the program, else in the root. */
static int script_from_volume(const char *program)
{
	struct efi_file_system *volume = efi_protocol(efi.loaded->device, &efi_file_system_guid);
	struct efi_file *root;

	if (!volume || efi_failed(volume->open_volume(volume, &root)))
		return 0;

	int rc = read_script_in(root, span_of(program, efi_base_name(program) - program));
	if (rc == -ENOENT)
		rc = read_script_in(root, span_of_string("\\"));
	root->close(root);
	platform.startup_script_name = SCRIPT_NAME;
	return rc == -ENOENT ? 0 : rc;
}

static int script_from_commands(struct span commands)
{
	char *script = mem_format("#!ipxe\n%.*s\n", (int)commands.len, commands.data);

	if (!script)
		return -ENOMEM;
	platform.startup_script = span_of_string(script);
	platform.startup_script_name = "load options";
	return 0;
}

/* Before any card is taken over: iPXE's volume goes when it loses its card. */
static int find_startup_script(void)
{
	char *program = efi_path_file_name(efi.loaded->file_path);
	char *options = efi_text_to_utf8(
		span_of(efi.loaded->options, efi.loaded->options ? efi.loaded->options_size : 0));
	int rc = -ENOMEM;

	if (program && options) {
		struct span commands = efi_commands_in_options(options, efi_base_name(program));

		rc = commands.len ? script_from_commands(commands) : script_from_volume(program);
	}
	mem_free(options);
	mem_free(program);
	return rc;
}

bool efi_boot_option_remove(struct pci_device *pci, efi_handle_t child)
{
	return true;
}

/*
 * After success, a boot manager shows its menu instead of going on to the next boot option. A
 * shell is an application, and the ROMs of iPXE and of ibboot are drivers of a card.
 */
static efi_status_t exit_status(int rc)
{
	efi_handle_t handle = efi.loaded->parent;
	const struct efi_loaded_image *parent = efi_protocol(handle, &efi_loaded_image_guid);
	bool is_boot_manager = !parent || (parent->code_type != EFI_LOADER_CODE &&
					   !efi_protocol(handle, &efi_driver_binding_guid));

	return rc || is_boot_manager ? EFI_ABORTED : EFI_SUCCESS;
}

static efi_status_t run(void)
{
	efi_status_t status = efi_control_init();
	if (efi_failed(status))
		return status;

	status = efi_binding_install();
	if (!efi_failed(status)) {
		efi_card_prefer(efi.loaded->device);
		status = exit_status(efi_run_ibboot());
		efi_binding_uninstall();
		efi_cards_give_back();
	}
	efi_control_finish();
	return status;
}

EFIAPI efi_status_t efi_main(efi_handle_t image, struct efi_system_table *system)
{
	efi_environment_init(image, system);
	efi_console_init();
	platform.stamp = span_of(efi_stamp_slot, efi_stamp_slot_end - efi_stamp_slot);

	build_number = pe_loaded_timestamp(efi.loaded->base);
	if (same_build_is_running()) {
		console_printf("This ibboot.efi is running already, so starting it again would be "
			       "a chainload loop.\nHave the server give ibboot a script or a "
			       "kernel, not ibboot.efi.\n");
		return EFI_ALREADY_STARTED;
	}

	efi_status_t status = EFI_LOAD_ERROR;
	int rc = find_startup_script();
	if (rc) {
		console_printf("ibboot: %s\n", error_text(rc));
	} else {
		efi.boot->install_protocols(&image, &instance_guid, &build_number, NULL);
		status = run();
		efi.boot->uninstall_protocol(image, &instance_guid, &build_number);
	}
	efi_memory_release_all();
	return status;
}
