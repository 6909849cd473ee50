/*
 * Starting a kernel that only a distribution's shim trusts.
 *
 * shim will not start a kernel itself: it wants a boot loader, with a .sbat section. But by the
 * time that it opens that loader's file, it is ready to judge kernels for it. So shim gets a volume
 * on which opening the file runs the kernel, with ibboot in the loader's place. All of shim's
 * checks and revocations stay in force.
 */
#include <ipxe/memory.h>
#include <ipxe/shim.h>
#include <ipxe/shutdown.h>
#include <ipxe/string.h>

#include "../path.h"
#include "../text.h"
#include "../uefi/files.h"
#include "verify.h"

#define NEXT_STAGE u"kernel.efi"

static struct image *shim;

static struct attempt {
	const struct efi_launch *launch;
	bool was_made;
	struct error result;
} * attempt;

static void run_kernel(void)
{
	attempt->was_made = true;
	efi_reclaim_machine();
	error_save(&attempt->result, efi_launch_load_and_start(attempt->launch));
	efi_lend_machine();
}

static bool is_next_stage(const efi_char_t *name)
{
	return efi_text_size(name) == sizeof(NEXT_STAGE) &&
	       memcmp(name, NEXT_STAGE, sizeof(NEXT_STAGE)) == 0;
}

/* shim looks through its directory for certificates first, and complains if it cannot. */
static EFIAPI efi_status_t open_file(struct efi_file *self, struct efi_file **opened,
				     const efi_char_t *name, uint64_t mode, uint64_t attributes)
{
	while (*name == '\\')
		name++;
	if (!*name) {
		*opened = self;
		return EFI_SUCCESS;
	}
	if (!is_next_stage(name) || attempt->was_made)
		return EFI_NOT_FOUND;
	run_kernel();
	/* After "not found" or a refusal, shim would try other programs. */
	return EFI_ABORTED;
}

static EFIAPI efi_status_t close_directory(struct efi_file *self)
{
	return EFI_SUCCESS;
}

static EFIAPI efi_status_t read_directory(struct efi_file *self, size_t *size, void *buffer)
{
	*size = 0;
	return EFI_SUCCESS;
}

static EFIAPI efi_status_t open_volume(struct efi_file_system *self, struct efi_file **root)
{
	static struct efi_file directory = {
		.revision = EFI_FILE_REVISION,
		.open = open_file,
		.close = close_directory,
		.remove = (void *)efi_unsupported,
		.read = read_directory,
		.write = efi_unsupported,
		.get_position = (void *)efi_unsupported,
		.set_position = (void *)efi_unsupported,
		.get_info = (void *)efi_unsupported,
		.set_info = efi_unsupported,
		.flush = efi_unsupported,
	};

	*root = &directory;
	return EFI_SUCCESS;
}

static int start_shim(efi_handle_t device, const struct efi_path *path)
{
	static const efi_char_t options[] = u"shim.efi " NEXT_STAGE;
	struct efi_launch parsed = { .image = shim };
	int rc = efi_launch_parse(&parsed);
	if (rc)
		return rc;

	struct efi_program program = {
		.name = shim->name,
		.path = path,
		.bytes = span_of(shim->data, shim->len),
		.known_unsigned = !parsed.pe.is_signed,
	};
	rc = efi_program_load(&program);
	if (rc)
		return rc;
	program.loaded->device = device;
	rc = efi_program_start(&program, span_of(options, sizeof(options)));
	if (attempt->was_made)
		return error_restore(&attempt->result);
	return rc
		       ?: error_set(-ENOEXEC, "%s asked for no next stage, so it is not a shim.",
				    shim->name);
}

static int start_shim_from_volume(void)
{
	static struct efi_file_system volume = { EFI_FILE_REVISION, open_volume };
	struct efi_own_device device;
	int rc = efi_own_device_add(&device);
	if (rc)
		return rc;

	struct efi_path *path = efi_path_with_file(device.path, "shim.efi");
	rc = -ENOMEM;
	if (path && !efi_failed(efi.boot->install_protocols(&device.handle, &efi_file_system_guid,
							    &volume, NULL))) {
		rc = start_shim(device.handle, path);
		efi.boot->uninstall_protocol(device.handle, &efi_file_system_guid, &volume);
	}
	mem_free(path);
	efi_own_device_remove(&device);
	return rc;
}

static int launch_through_shim(const struct efi_launch *launch, int refusal)
{
	if (!shim || attempt)
		return refusal;
	/* It is off the list of images, so it has not been judged with the kernel. */
	table_for_each(image_judges, judge) {
		int rc = judge->judge(shim, NULL);
		if (rc)
			return rc;
	}

	attempt = &(struct attempt){ .launch = launch };
	int rc = start_shim_from_volume();
	attempt = NULL;
	return rc;
}

static const struct efi_shim efi_shim = { efi_shim_load, launch_through_shim };
TABLE_ENTRY(efi_shims, efi_shim);

static bool needs_shim(struct image *kernel)
{
	if (!efi_secure_boot_is_on())
		return false;
	if (!kernel)
		return true;

	struct efi_path *path = efi_path_with_file(NULL, kernel->name);
	struct efi_program program = { .path = path, .bytes = span_of(kernel->data, kernel->len) };
	bool loads = path && !efi_failed(efi_load_image(&program));

	if (loads)
		efi.boot->unload_image(program.handle);
	mem_free(path);
	return !loads;
}

static void use(struct image *image)
{
	if (image)
		image_hold(image);
	if (shim)
		image_release(shim);
	shim = image;
}

static const struct shim_user user = { needs_shim, use };
TABLE_ENTRY(shim_users, user);

static void forget_shim(enum shutdown_kind kind)
{
	if (kind == SHUTDOWN_EXIT)
		use(NULL);
}
SHUTDOWN_HOOK(forget_shim);
