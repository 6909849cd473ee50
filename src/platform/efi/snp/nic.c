/* One port: taking it from the firmware's network stack, and silencing it for the OS. */
#include <ipxe/string.h>

#include "nic.h"

static struct snp_nic *nic_of_port(struct ethernet_port *port)
{
	return container_of(port, struct snp_nic, port);
}

static struct snp_nic *nic_of(struct device *device)
{
	return container_of(device, struct snp_nic, dev);
}

static efi_status_t claim(struct snp_nic *nic, void **snp, enum efi_open_mode mode)
{
	return efi.boot->open_protocol(nic->handle, &efi_snp_guid, snp, efi.image, nic->handle,
				       mode);
}

static void release(struct snp_nic *nic)
{
	efi.boot->close_protocol(nic->handle, &efi_snp_guid, efi.image, nic->handle);
}

/*
 * An exclusive open stops the drivers on top of this one protocol, which would take our packets,
 * and no others on the handle. We then keep it as an ordinary driver, so that a program that we
 * start can do the same to us.
 */
static efi_status_t take(struct snp_nic *nic, void **snp)
{
	efi_status_t status = claim(nic, snp, EFI_OPEN_BY_DRIVER);

	if (status != EFI_ACCESS_DENIED)
		return status;
	nic->stopped_stack = true;
	status = claim(nic, snp, EFI_OPEN_BY_DRIVER | EFI_OPEN_EXCLUSIVE);
	if (efi_failed(status))
		return status;
	release(nic);
	return claim(nic, snp, EFI_OPEN_BY_DRIVER);
}

static int open_port(struct ethernet_port *port)
{
	struct snp_nic *nic = nic_of_port(port);
	void *snp;

	nic->handle = snp_handle_at(nic->path);
	if (!nic->handle)
		return error_set(-ENODEV, "its UEFI driver has been stopped.");

	efi_status_t status = take(nic, &snp);
	if (efi_failed(status))
		return efi_error(status, "another UEFI program has the port, and keeps it");
	status = snp_link_open(snp, port, &nic->frames);
	if (efi_failed(status)) {
		release(nic);
		return efi_error(status, "its UEFI driver cannot start the port");
	}
	return 0;
}

static void close_port(struct ethernet_port *port)
{
	struct snp_nic *nic = nic_of_port(port);

	snp_link_close(nic->frames);
	nic->frames = NULL;
	release(nic);
}

static uint8_t *send_buffer(struct ethernet_port *port)
{
	return snp_link_send_buffer(nic_of_port(port)->frames);
}

static int send_frame(struct ethernet_port *port, size_t len)
{
	snp_link_send(nic_of_port(port)->frames, len);
	return 0;
}

static bool poll_port(struct ethernet_port *port)
{
	return snp_link_poll(nic_of_port(port)->frames);
}

static const struct ethernet_ops port_ops = { open_port, close_port, send_buffer, send_frame,
					      poll_port };

/* The function of a USB adapter is the host controller, which is not ours to stop. */
static EFIAPI void forbid_dma(efi_event_t event, void *context)
{
	struct pci_device *pci = pci_of(context);

	if (pci && snp_is_network_card(pci))
		pci_disable_dma(pci);
}

static int start_nic(struct device *device)
{
	struct snp_nic *nic = nic_of(device);
	const struct efi_snp *snp = efi_protocol(snp_handle_at(nic->path), &efi_snp_guid);

	if (!snp)
		return error_set(-ENODEV, "%s: its UEFI driver has been stopped.", device->name);

	const struct efi_snp_mode *mode = snp->mode;
	if (mode->address_size != MAC_BYTES || mode->header_size != ETHERNET_HEADER_BYTES)
		return error_set(-ENODEV,
				 "%s: its UEFI driver has addresses of %u bytes and headers of %u. "
				 "ibboot can use only one that carries Ethernet frames.",
				 device->name, mode->address_size, mode->header_size);

	struct short_text name = snp_driver_name(snp);
	format(nic->port.card.text, sizeof(nic->port.card.text), "run by UEFI's %s",
	       *name.text ? name.text : "driver");
	memcpy(nic->port.mac, mode->address.bytes, MAC_BYTES);
	nic->port.ops = &port_ops;
	nic->port.parent = device;
	nic->port.largest_mtu = snp_largest_mtu(snp);
	/* EDK2's own stack takes the tag out of the MTU, so its drivers need not leave room. */
	nic->port.lacks_tag_room =
		mode->mtu < ETHERNET_HEADER_BYTES + ETHERNET_TAG_BYTES + ETHERNET_MTU;

	efi_status_t status = efi.boot->create_event(EFI_EVENT_NOTIFY_SIGNAL, EFI_TPL_CALLBACK,
						     forbid_dma, device, &nic->last_word);
	if (efi_failed(status))
		return efi_error(status, "%s: the UEFI firmware gives no event", device->name);

	int rc = ethernet_register(&nic->port);
	if (rc) {
		efi.boot->close_event(nic->last_word);
		return rc;
	}
	nic->port.netdev->opens_slowly = true; /* Initialize may wait seconds for a cable */
	nic->port.netdev->is_disguised = nic->is_disguised;
	return 0;
}

static void remove_nic(struct device *device)
{
	ethernet_unregister(&nic_of(device)->port);
	efi.boot->close_event(nic_of(device)->last_word);
}

/*
 * Within ExitBootServices we may not call the driver, which could free memory. It is to stop the
 * card from an event of its own, and may need DMA for that. An event signalled now runs after all
 * of those, and covers for a driver that forgets.
 */
static void halt_nic(struct device *device)
{
	struct snp_nic *nic = nic_of(device);

	if (!nic->handle)
		return;
	if (efi.exited)
		efi.boot->signal_event(nic->last_word);
	else
		forbid_dma(NULL, device);
}

const struct device_ops snp_device_ops = { .start = start_nic,
					   .remove = remove_nic,
					   .halt = halt_nic };
