/* The initrd by LoadFile2, which Linux looks for since 5.7 on a device path of its own. */
#include <ipxe/memory.h>

#include "launch.h"
#include "path.h"
#include "uefi/files.h"

static const struct {
	struct efi_path vendor;
	struct efi_guid guid;
	struct efi_path end;
} initrd_path = {
	{ EFI_NODE_MEDIA_VENDOR >> 8, EFI_NODE_MEDIA_VENDOR & 0xff, { 20, 0 } },
	EFI_GUID_VALUE(0x5568e427, 0x68fc, 0x4f3d, 0xac74, 0xca555231cc68),
	{ EFI_NODE_END >> 8, EFI_NODE_END & 0xff, { 4, 0 } },
};

static const struct image *offered_for;
static efi_handle_t our_handle;

/* Whoever started us may offer an initrd still, which is not meant for our kernel. */
static efi_handle_t hidden_handle;
static const struct efi_path *hidden_path;

static EFIAPI efi_status_t load(struct efi_load_file *self, const struct efi_path *path,
				efi_bool_t boot_policy, size_t *size, void *buffer)
{
	if (!size)
		return EFI_INVALID_PARAMETER;
	if (boot_policy)
		return EFI_UNSUPPORTED;

	size_t room = *size;
	*size = initrd_size(offered_for);
	if (!buffer || room < *size)
		return EFI_BUFFER_TOO_SMALL;
	initrd_copy(offered_for, buffer);
	return EFI_SUCCESS;
}

static struct efi_load_file protocol = { load };

static efi_status_t hide_earlier_offer(void)
{
	const struct efi_path *rest = &initrd_path.vendor;
	efi_handle_t handle;

	if (efi_failed(efi.boot->locate_device_path(&efi_load_file2_guid, &rest, &handle)) ||
	    !efi_node_is_end(rest))
		return EFI_SUCCESS;

	hidden_path = efi_protocol(handle, &efi_path_guid);
	efi_status_t status = efi.boot->uninstall_protocol(handle, &efi_path_guid, hidden_path);
	if (!efi_failed(status))
		hidden_handle = handle;
	return status;
}

int efi_initrd_offer(const struct image *kernel)
{
	efi_status_t status = hide_earlier_offer();

	/* Linux takes an empty initrd for a failure. */
	if (!efi_failed(status) && kernel && initrd_size(kernel)) {
		offered_for = kernel;
		status = efi.boot->install_protocols(&our_handle, &efi_path_guid, &initrd_path,
						     &efi_load_file2_guid, &protocol, NULL);
	}
	if (!efi_failed(status))
		return 0;
	efi_initrd_withdraw();
	return efi_error(status, "The initrd cannot be offered to the kernel");
}

void efi_initrd_withdraw(void)
{
	if (our_handle)
		efi.boot->uninstall_protocols(our_handle, &efi_path_guid, &initrd_path,
					      &efi_load_file2_guid, &protocol, NULL);
	if (hidden_handle)
		efi.boot->install_protocols(&hidden_handle, &efi_path_guid, hidden_path, NULL);
	our_handle = hidden_handle = NULL;
}
