#include "environment.h"

struct efi_environment efi;

void efi_environment_init(efi_handle_t image, struct efi_system_table *system)
{
	efi.image = image;
	efi.system = system;
	efi.boot = system->boot;
	efi.loaded = efi_protocol(image, &efi_loaded_image_guid);
}

/* A client may shut us down from an event above our level, and RaiseTPL must never go down. */
efi_tpl_t efi_lock(void)
{
	efi_tpl_t current = efi.boot->raise_tpl(EFI_TPL_NOTIFY);

	efi.boot->restore_tpl(current);
	return efi.boot->raise_tpl(MAX(current, (efi_tpl_t)EFI_TPL_CALLBACK));
}

void *efi_protocol(efi_handle_t handle, const struct efi_guid *guid)
{
	void *interface;

	if (!handle || efi_failed(efi.boot->handle_protocol(handle, guid, &interface)))
		return NULL;
	return interface;
}

void *efi_find_protocol(const struct efi_guid *guid)
{
	void *interface;

	return efi_failed(efi.boot->locate_protocol(guid, NULL, &interface)) ? NULL : interface;
}

struct efi_handles efi_handles_with(const struct efi_guid *guid)
{
	struct efi_handles found;

	if (efi_failed(efi.boot->locate_handle_buffer(EFI_LOCATE_BY_PROTOCOL, guid, NULL,
						      &found.count, &found.at)))
		return (struct efi_handles){ 0 };
	return found;
}

void efi_handles_free(struct efi_handles handles)
{
	if (handles.at)
		efi.boot->free_pool(handles.at);
}

const char *efi_status_text(efi_status_t status)
{
	/* Appendix D, from code 1 on. */
	static const char *const texts[] = {
		"load error",		"invalid parameter",  "unsupported",
		"bad buffer size",	"buffer too small",   "not ready",
		"device error",		"write protected",    "out of resources",
		"volume corrupted",	"volume full",	      "no media",
		"media changed",	"not found",	      "access denied",
		"no response",		"no mapping",	      "timeout",
		"not started",		"already started",    "aborted",
		"ICMP error",		"TFTP error",	      "protocol error",
		"incompatible version", "security violation",
	};
	uint64_t index = status - EFI_LOAD_ERROR;

	return index < ARRAY_SIZE(texts) ? texts[index] : "unknown status";
}

int efi_status_code(efi_status_t status)
{
	switch (status) {
	case EFI_OUT_OF_RESOURCES:
		return -ENOMEM;
	case EFI_NOT_FOUND:
		return -ENOENT;
	case EFI_ACCESS_DENIED:
	case EFI_SECURITY_VIOLATION:
		return -EACCES;
	case EFI_LOAD_ERROR:
	case EFI_UNSUPPORTED:
		return -ENOEXEC;
	default:
		return -EIO;
	}
}

EFIAPI efi_status_t efi_unsupported(void)
{
	return EFI_UNSUPPORTED;
}
