/* PCI functions, reached through the firmware's PCI I/O protocol. */
#pragma once

#include <ipxe/pci.h>

#include "environment.h"

/* What pci_device.platform_data points to. */
struct efi_card {
	efi_handle_t handle;
	struct efi_pci_io *io;
	uint64_t original_attributes;
	bool claimed; /* we have the protocol open as its driver */
	bool bound;   /* the firmware started our driver on it: the claim outlasts a boot attempt */
	bool borrowed; /* taken during a boot attempt, to be offered to other drivers afterwards */
	struct efi_boot_option *boot_option;
};

static inline struct efi_card *efi_card_of(const struct pci_device *pci)
{
	return pci->platform_data;
}

/* The function that a handle stands for, added to pci_devices if need be. NULL on failure. */
struct pci_device *efi_card_add(efi_handle_t handle);
struct pci_device *efi_card_find(efi_handle_t handle);
/* Makes the scan begin with the function that `handle` is, or lies below. */
void efi_card_prefer(efi_handle_t handle);

/* Opens the protocol as its driver, which fails while another driver has it. */
efi_status_t efi_card_open(struct pci_device *pci);
void efi_cards_give_back(void);

/* The driver model wants each child handle to have its parent's protocol open. */
void efi_card_adopt(const struct pci_device *pci, efi_handle_t child);
void efi_card_disown(const struct pci_device *pci, efi_handle_t child);

/* binding.c. The application has a binding too, so that what it starts can take a card from it. */
extern struct efi_driver_binding efi_binding;
efi_status_t efi_binding_install(void);
void efi_binding_uninstall(void);
/* Driver and application each supply this. It is true if `child` is not, or no longer, in use. */
bool efi_boot_option_remove(struct pci_device *pci, efi_handle_t child);
