#include <ipxe/dma.h>
#include <ipxe/memory.h>
#include <ipxe/platform.h>

#include "card.h"
#include "network.h"

static efi_handle_t preferred;

uint32_t pci_config_read(struct pci_device *pci, unsigned int offset, unsigned int width)
{
	struct efi_pci_io *io = efi_card_of(pci)->io;
	uint32_t value = 0;

	if (efi_failed(io->config_read(io, log2_floor(width), offset, 1, &value)))
		return UINT32_MAX >> (32 - 8 * width);
	return value;
}

void pci_config_write(struct pci_device *pci, unsigned int offset, unsigned int width,
		      uint32_t value)
{
	struct efi_pci_io *io = efi_card_of(pci)->io;

	io->config_write(io, log2_floor(width), offset, 1, &value);
}

struct pci_device *efi_card_find(efi_handle_t handle)
{
	list_for_each(struct pci_device, pci, &pci_devices, link)
		if (efi_card_of(pci)->handle == handle)
			return pci;
	return NULL;
}

struct pci_device *efi_card_add(efi_handle_t handle)
{
	struct efi_pci_io *io = efi_protocol(handle, &efi_pci_io_guid);
	size_t segment, bus, slot, function;

	if (!io || efi_failed(io->get_location(io, &segment, &bus, &slot, &function)))
		return NULL;

	struct efi_card *card = mem_alloc(sizeof(*card));
	if (!card)
		return NULL;
	*card = (struct efi_card){ .handle = handle, .io = io };

	struct pci_device *pci = pci_add(PCI_LOCATION(segment, bus, slot, function), card);
	if (pci && efi_card_of(pci) == card)
		return pci;
	mem_free(card);
	if (pci) {
		/* The bus driver makes new handles when it is reconnected. */
		efi_card_of(pci)->handle = handle;
		efi_card_of(pci)->io = io;
	}
	return pci;
}

void efi_card_prefer(efi_handle_t handle)
{
	const struct efi_path *path = efi_protocol(handle, &efi_path_guid);

	if (!path || efi_failed(efi.boot->locate_device_path(&efi_pci_io_guid, &path, &preferred)))
		preferred = NULL;
}

void platform_pci_scan(void)
{
	struct efi_handles all = efi_handles_with(&efi_pci_io_guid);

	efi_card_add(preferred);
	for (size_t i = 0; i < all.count; i++)
		efi_card_add(all.at[i]);
	efi_handles_free(all);
}

efi_status_t efi_card_open(struct pci_device *pci)
{
	struct efi_card *card = efi_card_of(pci);
	void *io; /* a refusal may clear it */
	efi_status_t status = efi.boot->open_protocol(card->handle, &efi_pci_io_guid, &io,
						      efi.image, card->handle, EFI_OPEN_BY_DRIVER);

	if (efi_failed(status))
		return status;
	card->io = io;
	card->claimed = true;
	card->io->attributes(card->io, EFI_PCI_ATTRIBUTES_GET, 0, &card->original_attributes);
	return status;
}

static int take_over(struct pci_device *pci)
{
	struct efi_card *card = efi_card_of(pci);

	card->borrowed = true;
	efi.boot->disconnect_controller(card->handle, NULL, NULL);

	efi_status_t status = efi_card_open(pci);
	if (efi_failed(status))
		return efi_error(status, "%s: the UEFI driver that has the card will not let it go",
				 pci->dev.name);
	return 0;
}

int platform_pci_claim(struct pci_device *pci)
{
	struct efi_card *card = efi_card_of(pci);
	int rc = card->claimed ? 0 : take_over(pci);
	if (rc)
		return rc;

	/* Unlike a write to the command register, this lets the firmware open bridges above it. */
	efi_status_t status = card->io->attributes(card->io, EFI_PCI_ATTRIBUTES_ENABLE,
						   EFI_PCI_MEMORY | EFI_PCI_BUS_MASTER, NULL);
	if (efi_failed(status)) {
		platform_pci_release(pci);
		return efi_error(status, "%s: the UEFI firmware cannot enable the card",
				 pci->dev.name);
	}
	/* A card that earlier firmware left running must not reach memory before its reset. */
	pci_disable_dma(pci);
	/* Where this fails, DMA memory comes from below 4 GiB. */
	card->io->attributes(card->io, EFI_PCI_ATTRIBUTES_ENABLE, EFI_PCI_DUAL_ADDRESS_CYCLE, NULL);
	return 0;
}

void platform_pci_release(struct pci_device *pci)
{
	struct efi_card *card = efi_card_of(pci);

	if (!card->claimed || card->bound)
		return;
	card->io->attributes(card->io, EFI_PCI_ATTRIBUTES_SET,
			     card->original_attributes & ~EFI_PCI_BUS_MASTER, NULL);
	efi.boot->close_protocol(card->handle, &efi_pci_io_guid, efi.image, card->handle);
	card->claimed = false;
}

void efi_cards_give_back(void)
{
	table_for_each(efi_lenders, lender)
		lender->give_back();
	list_for_each(struct pci_device, pci, &pci_devices, link) {
		struct efi_card *card = efi_card_of(pci);

		if (card->borrowed) {
			card->borrowed = false;
			efi.boot->connect_controller(card->handle, NULL, NULL, true);
		}
	}
}

void efi_card_adopt(const struct pci_device *pci, efi_handle_t child)
{
	void *interface;

	efi.boot->open_protocol(efi_card_of(pci)->handle, &efi_pci_io_guid, &interface, efi.image,
				child, EFI_OPEN_BY_CHILD);
}

void efi_card_disown(const struct pci_device *pci, efi_handle_t child)
{
	efi.boot->close_protocol(efi_card_of(pci)->handle, &efi_pci_io_guid, efi.image, child);
}

int platform_mmio_map(struct pci_device *pci, unsigned int bar, uint64_t bus_address, uint64_t size,
		      uint64_t *regs)
{
	/* This needs root bridges that translate no addresses. The firmware maps them uncached. */
	*regs = bus_address;
	return 0;
}
