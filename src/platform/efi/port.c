#include <ipxe/memory.h>
#include <ipxe/string.h>

#include "card.h"
#include "path.h"
#include "port.h"

static struct list ports = LIST_INIT(ports);

struct efi_port *efi_port_find(efi_handle_t handle)
{
	list_for_each(struct efi_port, port, &ports, link)
		if (port->handle == handle)
			return port;
	return NULL;
}

struct efi_port *efi_port_of(const struct netdev *device)
{
	list_for_each(struct efi_port, port, &ports, link)
		if (device && port->device == device)
			return port;
	return NULL;
}

static struct efi_path *path_of(const struct netdev *device)
{
	struct {
		struct efi_mac mac;
		uint8_t interface_type;
	} node = { .interface_type = EFI_INTERFACE_ETHERNET };

	/* Boot entries store the path, so it must not change with the identity that won a lease. */
	netdev_mac_of_guid(device->guid, node.mac.bytes);
	return efi_path_with_node(
		efi_protocol(efi_card_of(pci_of(device->parent))->handle, &efi_path_guid),
		EFI_NODE_MAC, span_of(&node, sizeof(node)));
}

static void publish(struct netdev *device)
{
	struct efi_port *port = mem_alloc(sizeof(*port));
	if (!port)
		return;
	port->device = device;
	port->pci = pci_of(device->parent);
	port->path = path_of(device);
	if (!port->path || efi_failed(efi_snp_init(port)))
		goto free_port;
	if (efi_failed(efi.boot->install_protocols(&port->handle, &efi_path_guid, port->path,
						   &efi_snp_guid, &port->snp, NULL)))
		goto close_event;
	efi_card_adopt(port->pci, port->handle);
	list_append(&ports, &port->link);
	return;

close_event:
	efi.boot->close_event(port->snp.wait_for_packet);
free_port:
	mem_free(port->path);
	mem_free(port);
}

void efi_ports_publish(const struct pci_device *pci)
{
	list_for_each(struct netdev, device, &netdevs, link)
		if (pci_of(device->parent) && (!pci || pci_of(device->parent) == pci) &&
		    !efi_port_of(device))
			publish(device);
}

bool efi_port_withdraw(struct efi_port *port)
{
	efi.boot->disconnect_controller(port->handle, NULL, NULL);
	efi_snp_close_face(port);
	if (port->device && port->opened_for_client)
		netdev_close(port->device);
	port->device = NULL;

	efi_card_disown(port->pci, port->handle);
	if (!efi_pxe_uninstall(port) ||
	    efi_failed(efi.boot->uninstall_protocols(port->handle, &efi_snp_guid, &port->snp,
						     &efi_path_guid, port->path, NULL))) {
		efi_card_adopt(port->pci, port->handle);
		return false;
	}
	efi.boot->close_event(port->snp.wait_for_packet);
	list_remove(&port->link);
	mem_free(port->path);
	mem_free(port);
	return true;
}

void efi_ports_withdraw_all(void)
{
	list_for_each_safe(struct efi_port, port, &ports, link)
		efi_port_withdraw(port);
}

void efi_ports_connect(efi_handle_t handle)
{
	if (efi_port_find(handle))
		efi.boot->connect_controller(handle, NULL, NULL, true);
}

void efi_ports_disconnect_all(void)
{
	list_for_each(struct efi_port, port, &ports, link)
		efi.boot->disconnect_controller(port->handle, NULL, NULL);
}

static void device_changed(struct netdev *device, enum netdev_change change)
{
	struct efi_port *port = efi_port_of(device);

	if (port && change == NETDEV_REMOVED) {
		efi_snp_close_face(port);
		port->device = NULL;
	}
}

static const struct netdev_watcher port_watcher = { device_changed };
TABLE_ENTRY(netdev_watchers, port_watcher);
