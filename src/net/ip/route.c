/* IPv4 addresses, and the choice of a device and a next hop. */
#include <ipxe/dhcp.h>

#include "ip.h"

struct short_text ipv4_text(ipv4_t address)
{
	struct short_text text;

	format(text.text, sizeof(text.text), "%u.%u.%u.%u", address >> 24, address >> 16 & 0xff,
	       address >> 8 & 0xff, address & 0xff);
	return text;
}

bool ipv4_parse(struct span text, ipv4_t *address)
{
	ipv4_t parsed = 0;

	for (int i = 0; i < 4; i++) {
		uint64_t part;

		if ((i && !span_take_prefix(&text, ".")) || !span_take_number(&text, 10, &part) ||
		    part > 255)
			return false;
		parsed = parsed << 8 | part;
	}
	if (text.len)
		return false;
	*address = parsed;
	return true;
}

static ipv4_t classful_netmask(ipv4_t address)
{
	if (address < IPV4(128, 0, 0, 0))
		return IPV4(255, 0, 0, 0);
	return address < IPV4(192, 0, 0, 0) ? IPV4(255, 255, 0, 0) : IPV4(255, 255, 255, 0);
}

void ipv4_configure(struct netdev *device, const struct ipv4_config *config)
{
	device->ipv4 = *config;
	if (config->address && !config->netmask)
		device->ipv4.netmask = classful_netmask(config->address);
	if (device->ops->reconfigure)
		device->ops->reconfigure(device);
}

bool ipv4_is_broadcast(const struct netdev *device, ipv4_t address)
{
	const struct ipv4_config *config = &device->ipv4;

	/* A subnet of one or two addresses has no broadcast address (RFC 3021). */
	return address == IPV4_BROADCAST || (config->address && ~config->netmask > 1 &&
					     address == (config->address | ~config->netmask));
}

/* Returns the netmask of the route that it chose, or -1 if there is none. */
static int64_t match_route(struct netdev *device, ipv4_t to, struct ipv4_path *path)
{
	const struct ipv4_config *config = &device->ipv4;
	int64_t best = -1;

	*path = (struct ipv4_path){ device, config->address, to };
	if (to == IPV4_BROADCAST)
		return IPV4_BROADCAST;
	if (!config->address)
		return -1;
	if (!((to ^ config->address) & config->netmask))
		best = config->netmask;
	for (unsigned int i = 0; i < config->route_count; i++) {
		const struct ipv4_route *route = &config->routes[i];

		if (route->netmask > best && !((to ^ route->network) & route->netmask)) {
			best = route->netmask;
			path->next_hop = route->gateway ? route->gateway : to;
		}
	}
	if (best < 0 && config->gateway) {
		best = 0;
		path->next_hop = config->gateway;
	}
	return best;
}

bool ipv4_path_through(struct netdev *device, ipv4_t to, struct ipv4_path *path)
{
	return match_route(device, to, path) >= 0;
}

void ipv4_reply_path(const struct ipv4_packet *packet, struct ipv4_path *path)
{
	/* With no route, the path leads straight to the sender, who may well be a neighbour. */
	match_route(packet->device, packet->from, path);
}

static int explain_no_route(ipv4_t to)
{
	const char *lease_lost_on = NULL;

	list_for_each(struct netdev, device, &netdevs, link) {
		const struct ipv4_config *config = &device->ipv4;

		if (device->is_open && config->address)
			return error_set(
				-ENETUNREACH, "No route to %s: %s is %s/%s and has no gateway.",
				ipv4_text(to).text, device->name, ipv4_text(config->address).text,
				ipv4_text(config->netmask).text);
		if (device->is_open && device->dhcp && device->dhcp->lease_lost)
			lease_lost_on = device->name;
	}
	if (lease_lost_on)
		return error_set(-ENETUNREACH,
				 "No route to %s: the DHCP lease of %s ended and was not renewed.",
				 ipv4_text(to).text, lease_lost_on);
	return error_set(-ENETUNREACH,
			 "No route to %s: no open network device has an address. Run dhcp first.",
			 ipv4_text(to).text);
}

int ipv4_find_path(ipv4_t to, struct ipv4_path *path)
{
	int64_t best = -1;

	list_for_each(struct netdev, device, &netdevs, link) {
		struct ipv4_path candidate;
		int64_t rank = device->is_open ? match_route(device, to, &candidate) : -1;

		if (rank < 0)
			continue;
		/* Of two ports on one subnet, take one that works, and then the one in use. */
		rank = rank << 2 | device->link_up << 1 | (device == netdev_last_opened());
		if (rank > best) {
			best = rank;
			*path = candidate;
		}
	}
	return best < 0 ? explain_no_route(to) : 0;
}
