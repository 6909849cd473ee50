/* Children of a port: a VLAN on Ethernet, and a partition on InfiniBand. */
#include <ipxe/netdev.h>
#include "../shell.h"

static int vcreate(const struct call *call)
{
	struct devices devices;
	int rc = call_devices(call, &devices);

	if (rc)
		return rc;

	struct netdev *trunk = devices.at[0];

	if (trunk->trunk || !trunk->ops->create_child)
		return error_set(-EOPNOTSUPP, "%s cannot have children. Name a port, such as net0.",
				 trunk->name);
	if (!call_option(call, 't'))
		return error_set(-EINVAL, "--tag must give the %s.", trunk->type->segment);
	return trunk->ops->create_child(trunk, call_number(call, 't', 0),
					call_number(call, 'p', 0));
}
COMMAND(vcreate, "vcreate", "tag=N priority=N", "PORT", 1, 1,
	"Make PORT-N, for a VLAN or a partition.");

static int vdestroy(const struct call *call)
{
	struct devices devices;
	int rc = call_devices(call, &devices);

	if (rc)
		return rc;

	struct netdev *child = devices.at[0];

	if (!child->trunk)
		return error_set(-EINVAL, "%s is a port, and was not made by vcreate.",
				 child->name);
	child->ops->destroy_child(child);
	return 0;
}
COMMAND(vdestroy, "vdestroy", "", "CHILD", 1, 1, "Remove what vcreate made.");
