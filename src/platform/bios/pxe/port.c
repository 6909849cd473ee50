/*
 * The port under the PXE API. Shutting UNDI down is the last thing that a boot loader does before
 * it starts a kernel, so the cards must stop then. But iPXE does the same and then starts UNDI
 * again, so we keep what it takes to bring the port back.
 */
#include <ipxe/autoboot.h>
#include <ipxe/console.h>
#include <ipxe/ethface.h>
#include <ipxe/pci.h>
#include <ipxe/net_settings.h>
#include <ipxe/string.h>

#include "pxe.h"

struct pxe_port pxe_port;
static struct ethface *face;

int pxe_port_choose(void)
{
	struct netdev *device = netdev_last_opened();

	if (!device)
		return error_set(-ENETDOWN,
				 "A PXE program needs an open port. Run dhcp or ifopen first.");
	pxe_port = (struct pxe_port){ .pci = pci_of(device->parent),
				      .number = device->port,
				      .ipv4 = device->ipv4,
				      .device = device };
	memcpy(pxe_port.mac, device->mac, sizeof(pxe_port.mac));
	return 0;
}

void pxe_port_stop(void)
{
	pxe_port_close();
	if (pxe_port.device)
		netdev_pin_choices(pxe_port.device);
	device_remove_all();
	pxe_port.device = NULL;
	pxe_port.was_stopped = true;
}

static int restart(void)
{
	int rc = device_start(&pxe_port.pci->dev);

	if (rc)
		return rc;
	list_for_each(struct netdev, device, &netdevs, link) {
		if (pci_of(device->parent) != pxe_port.pci || device->port != pxe_port.number)
			continue;
		/* A program's own frames bear this address, so the port must listen to it. */
		if (device->ops->transmit_frame)
			setting_store(&device->scope, &mac_setting,
				      span_of(pxe_port.mac, MAC_BYTES));
		memcpy(device->mac, pxe_port.mac, sizeof(device->mac));
		rc = netdev_wait_link(device, autoboot_default_deadline());
		if (rc)
			return rc;
		ipv4_configure(device, &pxe_port.ipv4);
		pxe_port.device = device;
		return 0;
	}
	return error_set(-ENODEV, "%s: port %u is gone.", pxe_port.pci->dev.name, pxe_port.number);
}

bool pxe_succeeded(int rc)
{
	if (rc) {
		console_printf("ibboot: %s\n", error_text(rc));
		bios_console_flush();
	}
	return !rc;
}

static void close_face(void)
{
	ethface_close(face);
	face = NULL;
}

bool pxe_use_own_stack(void)
{
	close_face();
	return pxe_port.device || pxe_succeeded(restart());
}

struct ethface *pxe_use_ethernet_face(void)
{
	if (!face && pxe_use_own_stack() && !pxe_succeeded(ethface_open(pxe_port.device, &face)))
		face = NULL;
	return face;
}

void pxe_close_services(void)
{
	table_for_each(pxe_services, service)
		service->close();
}

void pxe_port_close(void)
{
	close_face();
	pxe_close_services();
}
