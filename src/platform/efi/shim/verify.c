/*
 * Loading a program on the word of a shim that is running. From version 16 on, shim replaces
 * LoadImage and this is not needed. An older one only gives a verdict, so the firmware's own check
 * is waived for the very bytes that shim has passed, while they are loaded.
 */
#include "verify.h"

EFI_GUID(shim_lock_guid, 0x605dab50, 0xe046, 0x4300, 0xabb6, 0x3dd810dd8b23);
struct shim_lock {
	efi_status_t (*verify)(const void *file, uint32_t size); /* not EFIAPI */
};

/* Platform Initialization, volume 2: what LoadImage asks about each file. */
EFI_GUID(security2_guid, 0x94ab2f58, 0x1438, 0x4ef1, 0x9152, 0x18941a3a0e68);
struct security2;
typedef EFIAPI efi_status_t authenticate_fn(const struct security2 *self,
					    const struct efi_path *path, const void *file,
					    size_t size, efi_bool_t boot_policy);
struct security2 {
	authenticate_fn *authenticate;
};

static authenticate_fn *ask_firmware;
static struct span passed;

static EFIAPI efi_status_t authenticate(const struct security2 *self, const struct efi_path *path,
					const void *file, size_t size, efi_bool_t boot_policy)
{
	if (file == passed.data && size == passed.len)
		return EFI_SUCCESS;
	return ask_firmware(self, path, file, size, boot_policy);
}

efi_status_t efi_shim_load(struct efi_program *program)
{
	const struct shim_lock *shim = efi_find_protocol(&shim_lock_guid);
	struct security2 *security = efi_find_protocol(&security2_guid);
	struct span file = program->bytes;

	program->shim_was_asked = shim && file.len;
	if (!program->shim_was_asked || !security || file.len > INT32_MAX ||
	    shim->verify(file.data, file.len) != EFI_SUCCESS)
		return EFI_ACCESS_DENIED;

	passed = file;
	ask_firmware = security->authenticate;
	security->authenticate = authenticate;
	efi_status_t status = efi_load_image(program);
	security->authenticate = ask_firmware;
	return status;
}
