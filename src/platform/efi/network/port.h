/* A network device as other UEFI programs see it: a child handle of its card. */
#pragma once

#include <ipxe/ethface.h>

#include "../network.h"
#include "../uefi/network.h"

#define EFI_SENT_FRAMES_MAX 64

struct efi_port {
	struct list link;
	struct pci_device *pci;
	efi_handle_t
		borrowed; /* if set, the parent is this port of the firmware's, and not `pci` */
	struct netdev *device; /* NULL once it is gone */
	efi_handle_t handle;
	struct efi_path *path;
	bool opened_for_client;
	deadline_t link_deadline;

	struct efi_nii nii;
	struct efi_snp snp;
	struct efi_snp_mode mode;
	struct ethface *face; /* while the state is "initialized" */
	/* The client's buffers that it has yet to get back, as a ring. */
	void *sent[EFI_SENT_FRAMES_MAX];
	unsigned int sent_count, returned_count;
	bool transmit_interrupt;

	struct efi_pxe_service *pxe; /* or NULL */
};

/* nii.c */
void efi_nii_init(struct efi_nii *nii);

/* snp.c */
efi_status_t efi_snp_init(struct efi_port *port);
void efi_snp_close_face(struct efi_port *port);

/* pxe.c: tells a boot loader of our address, if we have one, and does TFTP for it. */
void efi_pxe_install(struct efi_port *port, const struct image *program);
bool efi_pxe_uninstall(struct efi_port *port);
