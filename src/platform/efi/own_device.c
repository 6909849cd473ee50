#include <ipxe/memory.h>
#include <ipxe/string.h>

#include "launch.h"
#include "path.h"

EFI_GUID(own_device_guid, 0x0f1c7e52, 0x8a43, 0x4d0b, 0x9b6e, 0x52a1d3c8e7f4);

int efi_own_device_add(struct efi_own_device *device)
{
	/* The address tells this device from any other, also of an ibboot that started us. */
	const struct {
		struct efi_guid guid;
		const void *address;
	} node = { own_device_guid, device };

	device->handle = NULL;
	device->path =
		efi_path_with_node(NULL, EFI_NODE_HARDWARE_VENDOR, span_of(&node, sizeof(node)));
	if (!device->path)
		return -ENOMEM;

	efi_status_t status =
		efi.boot->install_protocols(&device->handle, &efi_path_guid, device->path, NULL);
	if (!efi_failed(status))
		return 0;
	mem_free(device->path);
	return efi_error(status, "The UEFI firmware gives no handle to load a program from");
}

void efi_own_device_remove(struct efi_own_device *device)
{
	if (!efi_failed(efi.boot->uninstall_protocol(device->handle, &efi_path_guid, device->path)))
		mem_free(device->path);
}

bool efi_is_on_own_device(const struct efi_path *path)
{
	return path && efi_node_kind(path) == EFI_NODE_HARDWARE_VENDOR &&
	       !memcmp(efi_node_data(path).data, &own_device_guid, sizeof(own_device_guid));
}
