/* LoadImage and StartImage, with their failures in words. */
#include <ipxe/memory.h>

#include "launch.h"
#include "network.h"
#include "text.h"

efi_status_t efi_load_image(struct efi_program *program)
{
	program->handle = NULL;
	efi_status_t status =
		efi.boot->load_image(false, efi.image, program->path, program->bytes.data,
				     program->bytes.len, &program->handle);

	/*
	 * With this status the firmware keeps the image in memory, though it cannot be started.
	 * shim's LoadImage leaves a stale handle instead.
	 */
	program->loaded = efi_protocol(program->handle, &efi_loaded_image_guid);
	if (status == EFI_SECURITY_VIOLATION && program->loaded)
		efi.boot->unload_image(program->handle);
	return status;
}

static int explain_refusal(const struct efi_program *program)
{
	const char *advice =
		"Sign it with a key that is in the firmware's db, or turn Secure Boot off";

	if (program->shim_was_asked && !program->known_unsigned)
		advice = "It was changed after it was signed, or shim does not know its key or has "
			 "revoked it";
	else if (!program->known_unsigned)
		advice = "It was changed after it was signed, or its key is not in the firmware's "
			 "db. A distribution's kernel needs the shim command";
	return error_set(-EACCES, "Secure Boot refused %s: %s. %s.", program->name,
			 program->known_unsigned ? "it is not signed"
						 : "this machine does not trust its signature",
			 advice);
}

int efi_program_load(struct efi_program *program)
{
	efi_status_t status = efi_load_image(program);

	table_for_each(efi_shims, shim)
		if (efi_status_code(status) == -EACCES)
			status = shim->load(program);
	if (!efi_failed(status))
		return 0;
	if (efi_status_code(status) == -EACCES && efi_secure_boot_is_on())
		return explain_refusal(program);
	return efi_error(status, "The UEFI firmware cannot load %s", program->name);
}

int efi_program_start(struct efi_program *program, struct span options)
{
	efi_char_t *exit_data = NULL;
	size_t exit_size = 0;
	int rc = 0;

	program->loaded->options = (void *)options.data;
	program->loaded->options_size = options.len;
	efi_lend_machine();
	/* The firmware's network drivers may run only while we are in the background. */
	if (efi_network_of(program->loaded->device))
		efi.boot->connect_controller(program->loaded->device, NULL, NULL, true);
	efi_status_t status = efi.boot->start_image(program->handle, &exit_size, &exit_data);
	table_for_each(efi_networks, network)
		network->disconnect_all();
	efi_reclaim_machine();

	if (efi_failed(status)) {
		char *reason = exit_data ? efi_text_to_utf8(span_of(exit_data, exit_size)) : NULL;

		rc = error_set(efi_status_code(status), "%s ended with an error: %s.",
			       program->name, reason && *reason ? reason : efi_status_text(status));
		mem_free(reason);
	}
	if (exit_data)
		efi.boot->free_pool(exit_data);
	return rc;
}
