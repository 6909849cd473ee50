/* VLANs: on a port's own interface by the boot-vlan setting, and as its children. */
#include <ipxe/memory.h>

#include "interface.h"

#define PRIORITY_MOST 7

static int boot_vlan_changed(struct setting_scope *scope);
SETTING(boot_vlan_setting, "boot-vlan", SETTING_INT16, "VLAN of an Ethernet port; 0 for untagged",
	.changed = boot_vlan_changed);

void vlan_apply_setting(struct interface *own)
{
	uint16_t vlan = setting_number(&own->netdev.scope, &boot_vlan_setting, 0) & VLAN_ID_MASK;

	if (vlan == own->netdev.vlan)
		return;
	/* It is another network, so DHCP and ARP start again. */
	netdev_set_link(&own->netdev, false);
	own->netdev.vlan = vlan;
	own->netdev.ops->reconfigure(&own->netdev); /* the tag may come out of the MTU */
	wire_update_links(own->wire);
}

static int boot_vlan_changed(struct setting_scope *scope)
{
	int64_t vlan = setting_number(scope, &boot_vlan_setting, 0);

	if (vlan < 0 || vlan > VLAN_ID_MOST)
		return error_set(-ERANGE, "boot-vlan takes a VLAN from 1 to %u, or 0 for untagged.",
				 VLAN_ID_MOST);
	list_for_each(struct wire, wire, &wires, link)
		vlan_apply_setting(&wire->own);
	return 0;
}

void vlan_pin_choice(struct netdev *device)
{
	char vlan[sizeof("65535")];

	format(vlan, sizeof(vlan), "%u", device->vlan);
	settings_set(boot_vlan_setting.name, vlan);
}

int vlan_create(struct netdev *trunk, unsigned int tag, unsigned int priority)
{
	if (!tag || tag > VLAN_ID_MOST)
		return error_set(-ERANGE, "a VLAN's tag goes from 1 to %u, so it cannot be %u.",
				 VLAN_ID_MOST, tag);
	if (priority > PRIORITY_MOST)
		return error_set(-ERANGE,
				 "a VLAN's priority goes from 0 to %u, so it cannot be %u.",
				 PRIORITY_MOST, priority);

	struct netdev *existing = netdev_child(trunk, tag);
	struct interface *child = existing ? interface_of(existing) : mem_alloc(sizeof(*child));

	if (!child)
		return -ENOMEM;
	child->priority = priority;
	if (existing)
		return 0;
	child->netdev.trunk = trunk;
	child->netdev.tag = child->netdev.vlan = tag;
	interface_register(child, interface_of(trunk)->wire);
	return 0;
}

void vlan_destroy(struct netdev *device)
{
	netdev_unregister(device);
	list_remove(&interface_of(device)->link);
	mem_free(interface_of(device));
}
