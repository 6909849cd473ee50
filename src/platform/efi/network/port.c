#include <ipxe/endian.h>
#include <ipxe/memory.h>
#include <ipxe/string.h>
#include <ipxe/trust.h>

#include "../card.h"
#include "../path.h"
#include "port.h"

static struct list ports = LIST_INIT(ports);

static struct efi_port *port_at(efi_handle_t handle)
{
	list_for_each(struct efi_port, port, &ports, link)
		if (port->handle == handle)
			return port;
	return NULL;
}

static struct efi_port *port_of(const struct netdev *device)
{
	list_for_each(struct efi_port, port, &ports, link)
		if (device && port->device == device)
			return port;
	return NULL;
}

/*
 * A borrowed port's path starts at a root of its own. Below the firmware's, a loader such as iPXE
 * would walk up to that one, which knows nothing of our VLAN and our lease.
 */
static struct efi_path *path_of(const struct efi_port *port)
{
	static const struct {
		struct efi_path header;
		struct efi_guid guid;
		struct efi_path end;
	} root = {
		{ EFI_NODE_HARDWARE_VENDOR >> 8,
		  EFI_NODE_HARDWARE_VENDOR & 0xff,
		  { sizeof(root.header) + sizeof(root.guid) } },
		EFI_GUID_VALUE(0x93c1f6a7, 0x5e20, 0x4b8d, 0x8f41, 0x7ad2069be35c),
		{ EFI_NODE_END >> 8, EFI_NODE_END & 0xff, { sizeof(root.end) } },
	};
	const struct netdev *device = port->device;
	struct {
		struct efi_mac mac;
		uint8_t interface_type;
	} node = { .interface_type = EFI_INTERFACE_ETHERNET };

	/* Boot entries store the path, so it must not change with the identity that won a lease. */
	memcpy(node.mac.bytes, device->base_mac, MAC_BYTES);
	/* A child needs a path of its own. A VLAN node would have a loader add a second tag. */
	store_be16(node.mac.bytes + MAC_BYTES, device->tag);
	return efi_path_with_node(
		port->borrowed ? &root.header
			       : efi_protocol(efi_card_of(port->pci)->handle, &efi_path_guid),
		EFI_NODE_MAC, span_of(&node, sizeof(node)));
}

static void join_parent(const struct efi_port *port)
{
	void *interface;

	if (port->borrowed)
		efi.boot->open_protocol(port->borrowed, &efi_snp_guid, &interface, efi.image,
					port->handle, EFI_OPEN_BY_CHILD);
	else
		efi_card_adopt(port->pci, port->handle);
}

static void leave_parent(const struct efi_port *port)
{
	if (port->borrowed)
		efi.boot->close_protocol(port->borrowed, &efi_snp_guid, efi.image, port->handle);
	else
		efi_card_disown(port->pci, port->handle);
}

static void publish(struct netdev *device)
{
	struct efi_port *port = mem_alloc(sizeof(*port));
	if (!port)
		return;
	port->device = device;
	port->pci = pci_of(device->parent);
	port->borrowed = efi_borrowed_handle(device->parent);
	port->path = path_of(port);
	if (!port->path || efi_failed(efi_snp_init(port)))
		goto free_port;
	efi_nii_init(&port->nii);
	if (efi_failed(efi.boot->install_protocols(&port->handle, &efi_path_guid, port->path,
						   &efi_nii_guid, &port->nii, &efi_snp_guid,
						   &port->snp, NULL)))
		goto close_event;
	join_parent(port);
	list_append(&ports, &port->link);
	return;

close_event:
	efi.boot->close_event(port->snp.wait_for_packet);
free_port:
	mem_free(port->path);
	mem_free(port);
}

/* One of the firmware's ports that we have not opened is on offer as it is. */
static bool is_held(const struct device *card)
{
	return efi_borrowed_handle(card) || (pci_of(card) && !card->part_of);
}

static void publish_card(const struct pci_device *pci)
{
	/* Whatever used the port would load files that nobody verifies. */
	if (trust_is_stamped())
		return;
	list_for_each(struct netdev, device, &netdevs, link)
		if (is_held(device->parent) && (!pci || pci_of(device->parent) == pci) &&
		    !port_of(device))
			publish(device);
}

static efi_handle_t prepare_for(const struct image *program)
{
	publish_card(NULL);

	struct efi_port *port = port_of(netdev_last_opened());
	if (!port)
		return NULL;
	efi_pxe_install(port, program);
	return port->handle;
}

static bool is_port(efi_handle_t handle)
{
	return port_at(handle);
}

static void disconnect_all(void)
{
	list_for_each(struct efi_port, port, &ports, link)
		efi.boot->disconnect_controller(port->handle, NULL, NULL);
}

static void let_go_of_device(struct efi_port *port)
{
	efi_snp_close_face(port);
	if (port->device && port->opened_for_client)
		netdev_close(port->device);
	port->device = NULL;
}

/* Uninstalling a protocol disconnects its users too, so only our own state is under the lock. */
static bool withdraw(efi_handle_t handle)
{
	struct efi_port *port = port_at(handle);

	efi.boot->disconnect_controller(handle, NULL, NULL);
	efi_tpl_t previous = efi_lock();
	let_go_of_device(port);
	efi_unlock(previous);

	leave_parent(port);
	if (!efi_pxe_uninstall(port) || efi_failed(efi.boot->uninstall_protocols(
						handle, &efi_snp_guid, &port->snp, &efi_nii_guid,
						&port->nii, &efi_path_guid, port->path, NULL))) {
		join_parent(port);
		return false;
	}
	efi.boot->close_event(port->snp.wait_for_packet);

	previous = efi_lock();
	list_remove(&port->link);
	mem_free(port->path);
	mem_free(port);
	efi_unlock(previous);
	return true;
}

static void withdraw_all(void)
{
	list_for_each_safe(struct efi_port, port, &ports, link)
		withdraw(port->handle);
}

static const struct efi_network network = {
	publish_card, prepare_for, is_port, disconnect_all, withdraw, withdraw_all,
};
TABLE_ENTRY(efi_networks, network);

static void device_changed(struct netdev *device, enum netdev_change change)
{
	struct efi_port *port = port_of(device);

	if (port && change == NETDEV_REMOVED) {
		efi_snp_close_face(port);
		port->device = NULL;
	}
}

static const struct netdev_watcher port_watcher = { device_changed };
TABLE_ENTRY(netdev_watchers, port_watcher);
