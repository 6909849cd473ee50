/* Which port an RDMA connection leaves by, and the GID and partition that it goes to. */
#include <ipxe/ipoib.h>
#include <ipxe/rdma.h>
#include <ipxe/string.h>

#include "../../ip/ip.h"
#include "../manager.h"

#define GID_AT 4  /* in an IPoIB address */
#define GUID_AT 8 /* in a GID */
#define RECHECK_MS 10

static bool can_do_rdma(const struct ib_port *port)
{
	return !port->unusable && port->device->region_ops &&
	       port->device->limits.flags & IB_CAN_RC;
}

/* The port that a device of IPoIB, or a child of it, runs on. NULL for any other kind. */
static struct ib_port *port_of(const struct netdev *netdev)
{
	list_for_each(struct ib_device, device, &ib_devices, link)
		for_each_port(device)
			if (netdev && ipoib_netdev(port) == (netdev->trunk ?: netdev))
				return port;
	return NULL;
}

static uint16_t partition_of(struct netdev *netdev)
{
	struct ipoib_status status = { 0 };

	if (netdev)
		ipoib_status(netdev, &status);
	return status.pkey ?: IB_PKEY_DEFAULT;
}

static int find_direct_path(ipv4_t address, struct ipv4_path *path, struct ib_port **port)
{
	int rc = ipv4_find_path(address, path);

	if (rc)
		return rc;
	*port = port_of(path->device);
	if (!*port || !can_do_rdma(*port))
		return error_set(-EOPNOTSUPP, "%s cannot do RDMA.", path->device->name);
	if (path->next_hop != address)
		return error_set(-EOPNOTSUPP, "%s is behind a gateway, which RDMA cannot cross.",
				 ipv4_text(address).text);
	return 0;
}

int rdma_route_to_ipv4(ipv4_t address, deadline_t deadline, struct rdma_route *route)
{
	struct ipv4_path path;
	/* The route may change during the wait. */
	int rc = find_direct_path(address, &path, &route->port)
			 ?: ipv4_reach(address, deadline)
			 ?: find_direct_path(address, &path, &route->port);

	if (rc)
		return rc;

	const struct link_address *neighbour = arp_resolve(path.device, address);

	if (!neighbour)
		return error_plain(-EHOSTUNREACH);
	memcpy(&route->gid, neighbour->bytes + GID_AT, sizeof(route->gid));
	route->pkey = partition_of(path.device);
	route->source = path.source;
	route->destination = address;
	return 0;
}

/* How near a port is to being of use, in rising order. */
enum fitness {
	UNFIT,
	INACTIVE,
	OUTSIDE_PARTITION,
	READY,
};

static enum fitness fitness_of(const struct rdma_route *route, const struct ib_gid *source)
{
	const struct ib_port *port = route->port;

	if (!can_do_rdma(port) ||
	    (source &&
	     memcmp(source->bytes + GUID_AT, port->attr.gid.bytes + GUID_AT, GUID_BYTES) != 0))
		return UNFIT;
	if (port->device->failure || port->attr.state != IB_PORT_ACTIVE)
		return INACTIVE;
	return ib_find_pkey(port, route->pkey) < 0 ? OUTSIDE_PARTITION : READY;
}

static enum fitness choose_port(const struct ib_gid *source, uint16_t pkey,
				struct rdma_route *route)
{
	struct netdev *opened = netdev_last_opened();
	const struct ib_port *preferred = port_of(opened);
	enum fitness best = UNFIT;

	list_for_each(struct ib_device, device, &ib_devices, link)
		for_each_port(device) {
			struct rdma_route trial = {
				.port = port,
				.gid = route->gid,
				.pkey = pkey
						?: partition_of(port == preferred
									? opened
									: ipoib_netdev(port)),
			};
			enum fitness fitness = fitness_of(&trial, source);

			if (fitness > best || (fitness == best && port == preferred)) {
				best = fitness;
				*route = trial;
			}
		}
	return best;
}

int rdma_route_to_gid(const struct ib_gid *source, const struct ib_gid *gid, uint16_t pkey,
		      deadline_t deadline, struct rdma_route *route)
{
	enum fitness fitness;

	*route = (struct rdma_route){ .gid = *gid };
	while ((fitness = choose_port(source, pkey, route)) != READY) {
		if (fitness == UNFIT)
			return error_set(-ENODEV, "No InfiniBand port%s%s can do RDMA.",
					 source ? " with the GID " : "",
					 source ? ib_gid_text(source).text : "");
		if (deadline_passed(deadline))
			break;

		int rc = task_sleep_ms(RECHECK_MS);

		if (rc)
			return rc;
	}
	if (fitness == READY)
		return 0;

	struct netdev *netdev = ipoib_netdev(route->port);

	if (fitness == INACTIVE)
		return error_set(-ENOLINK, "%s", error_text(netdev->ops->explain_link(netdev)));
	return error_set(-ENOLINK,
			 "%s: the port is not in the partition 0x%04x. Check the subnet manager's "
			 "partitions.",
			 netdev->name, route->pkey);
}
