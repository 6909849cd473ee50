/* Our ports as other UEFI programs see them. The folder network supplies this, and is optional. */
#pragma once

#include <ipxe/image.h>
#include <ipxe/pci.h>

#include "environment.h"

/* All but `publish` disconnect drivers, so call them without efi_lock. */
struct efi_network {
	/* Gives each port of a card, or of all cards for NULL, a handle. One that fails is left
	 * out. */
	void (*publish)(const struct pci_device *pci);
	/* Publishes all, and returns the handle that `program` is to come from, or NULL. */
	efi_handle_t (*prepare_for)(const struct image *program);
	bool (*is_port)(efi_handle_t handle);
	/* Stops the firmware's network drivers. They poll from timer events. */
	void (*disconnect_all)(void);
	/* False if a client would not let go. The port then stays, and fails every call. */
	bool (*withdraw)(efi_handle_t port);
	void (*withdraw_all)(void);
};
TABLE_DECLARE(efi_networks, const struct efi_network);

/* The network that `handle` is a port of, or NULL. */
static inline const struct efi_network *efi_network_of(efi_handle_t handle)
{
	table_for_each(efi_networks, network)
		if (network->is_port(handle))
			return network;
	return NULL;
}

/* The other way round: the firmware's ports that we use. The optional folder snp supplies this. */
struct efi_lender {
	/* The handle whose Simple Network Protocol we hold for that device, or NULL. */
	efi_handle_t (*handle_of)(const struct device *device);
	void (*give_back)(void); /* connects drivers, so call it without efi_lock */
};
TABLE_DECLARE(efi_lenders, const struct efi_lender);

static inline efi_handle_t efi_borrowed_handle(const struct device *device)
{
	table_for_each(efi_lenders, lender)
		return lender->handle_of(device);
	return NULL;
}
