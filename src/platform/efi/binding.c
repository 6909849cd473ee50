/* The part of the driver model that the application and the driver share: giving a card up. */
#include <ipxe/platform.h>
#include <ipxe/string.h>
#include <ipxe/version.h>

#include "card.h"
#include "network.h"

static efi_status_t remove_children(struct pci_device *pci, size_t count, efi_handle_t *children)
{
	efi_status_t status = EFI_SUCCESS;

	for (size_t i = 0; i < count; i++) {
		const struct efi_network *network = efi_network_of(children[i]);

		if (!(network ? network->withdraw(children[i])
			      : efi_boot_option_remove(pci, children[i])))
			status = EFI_DEVICE_ERROR;
	}
	return status;
}

static struct device *borrower_of(efi_handle_t controller)
{
	list_for_each(struct device, device, &devices, link)
		if (efi_borrowed_handle(device) == controller)
			return device;
	return NULL;
}

static EFIAPI efi_status_t stop(struct efi_driver_binding *self, efi_handle_t controller,
				size_t child_count, efi_handle_t *children)
{
	struct pci_device *pci = efi_card_find(controller);
	struct device *borrower = borrower_of(controller);

	if ((!pci && !borrower) || !efi_may_serve())
		return EFI_DEVICE_ERROR;
	if (child_count)
		return remove_children(pci, child_count, children);

	efi_tpl_t previous = efi_lock();
	if (borrower) {
		device_remove(borrower);
	} else {
		efi_card_of(pci)->bound = false;
		device_remove(&pci->dev);
		platform_pci_release(pci); /* for a bound card that failed to start */
	}
	efi_unlock(previous);
	return EFI_SUCCESS;
}

static EFIAPI efi_status_t refuse(struct efi_driver_binding *self, efi_handle_t controller,
				  const struct efi_path *remaining)
{
	return EFI_UNSUPPORTED;
}

struct efi_driver_binding efi_binding = {
	.supported = refuse,
	.start = refuse,
	.stop = stop,
	/* The highest version wins. Those below 0x10 are kept for the platform's own drivers. */
	.version = 0x10 +
		   (IBBOOT_VERSION_MAJOR << 16 | IBBOOT_VERSION_MINOR << 8 | IBBOOT_VERSION_PATCH),
};

static EFIAPI efi_status_t driver_name(struct efi_component_name *self, const char *language,
				       const efi_char_t **name)
{
	if (!language || !name)
		return EFI_INVALID_PARAMETER;
	if (strncmp(language, self->languages, strlen(self->languages)) != 0)
		return EFI_UNSUPPORTED;
	*name = u"ibboot " IBBOOT_VERSION " network driver";
	return EFI_SUCCESS;
}

static EFIAPI efi_status_t controller_name(struct efi_component_name *self, efi_handle_t controller,
					   efi_handle_t child, const char *language,
					   const efi_char_t **name)
{
	const struct pci_device *pci = efi_card_find(controller);
	efi_status_t status = driver_name(self, language, name);

	if (efi_failed(status))
		return status;
	if (!pci || !efi_card_of(pci)->claimed || (child && !efi_network_of(child)))
		return EFI_UNSUPPORTED;
	*name = child ? u"Network port" : u"Network adapter";
	return EFI_SUCCESS;
}

static struct efi_component_name component_name = { driver_name, controller_name, "en" };

efi_status_t efi_binding_install(void)
{
	efi_binding.image = efi_binding.handle = efi.image;
	return efi.boot->install_protocols(&efi.image, &efi_driver_binding_guid, &efi_binding,
					   &efi_component_name_guid, &component_name, NULL);
}

void efi_binding_uninstall(void)
{
	efi.boot->uninstall_protocols(efi.image, &efi_driver_binding_guid, &efi_binding,
				      &efi_component_name_guid, &component_name, NULL);
}
