/* The port-type setting, for ports that can be InfiniBand or Ethernet. */
#include <ipxe/settings.h>

#include "manager.h"

/* No card restarts: the script that says this may have come through its other port. */
static int port_type_changed(struct setting_scope *scope)
{
	int rc = 0;

	if (scope)
		return error_set(-EINVAL,
				 "port-type holds for every card: set it without a scope.");
	list_for_each(struct ib_device, device, &ib_devices, link)
		for_each_port(device)
			if (!rc && device->ops->apply_port_type)
				rc = device->ops->apply_port_type(port);
	return rc;
}

/* A choice's position has a digit of base IB_PORT_TYPES for each port, the first port lowest. */
SETTING(port_type_setting, "port-type", SETTING_STRING, "protocol of dual-protocol ports",
	.choices = "auto|ib,auto|eth,auto|auto,ib|ib|eth,ib|auto,eth|ib,eth|eth",
	.changed = port_type_changed);

enum ib_port_type ib_chosen_port_type(unsigned int number)
{
	unsigned int choice = setting_choice(NULL, &port_type_setting);

	return (number == 1 ? choice : choice / IB_PORT_TYPES) % IB_PORT_TYPES;
}
