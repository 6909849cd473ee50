/* A port that one of the firmware's drivers runs, and that we use by its Simple Network Protocol.
 */
#pragma once

#include <ipxe/ethernet.h>
#include <ipxe/pci.h>

#include "../environment.h"
#include "../uefi/network.h"

struct snp_nic {
	struct device dev;
	struct list link;
	struct efi_path *path; /* our copy: the handle changes when its driver is started anew */
	struct ethernet_port port;
	bool is_disguised;
	efi_event_t last_word; /* see halt_nic */
	bool stopped_stack;    /* the firmware's network stack is to be started on it again */

	efi_handle_t handle;	 /* on which we last opened it; NULL if we never have */
	struct snp_link *frames; /* while it is open */
};

#define PCI_CLASS_NETWORK 0x02
#define PCI_CLASS_SERIAL_INFINIBAND 0x0c06

static inline bool snp_is_network_card(const struct pci_device *pci)
{
	return pci->class_code >> 16 == PCI_CLASS_NETWORK ||
	       pci->class_code >> 8 == PCI_CLASS_SERIAL_INFINIBAND;
}

/* find.c */
bool snp_is_usable(efi_handle_t handle, struct efi_handles all);
efi_handle_t snp_handle_at(const struct efi_path *path);      /* or NULL */
struct short_text snp_driver_name(const struct efi_snp *snp); /* empty if it has none */

/* nic.c */
extern const struct device_ops snp_device_ops;

/* frames.c. These call no boot service. `close` leaves the interface in the state that it had. */
efi_status_t snp_link_open(struct efi_snp *snp, struct ethernet_port *port, struct snp_link **link);
void snp_link_close(struct snp_link *link);
uint32_t snp_largest_mtu(const struct efi_snp *snp);
/* As in struct ethernet_ops. */
uint8_t *snp_link_send_buffer(struct snp_link *link);
void snp_link_send(struct snp_link *link, size_t len);
bool snp_link_poll(struct snp_link *link);
