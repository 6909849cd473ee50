/* The settings of a network device, and the IPv4 configuration that follows from them. */
#include <ipxe/endian.h>
#include <ipxe/net_settings.h>
#include <ipxe/pci.h>
#include <ipxe/string.h>

#include "ip.h"

#define BUS_TYPE_PCI 1

static int reconfigure(struct setting_scope *scope)
{
	(void)scope;
	list_for_each(struct netdev, device, &netdevs, link)
		ipv4_apply_settings(device);
	return 0;
}

static int routes_changed(struct setting_scope *scope)
{
	struct setting_value value;
	bool is_stored =
		setting_fetch(scope, &static_routes_setting, &value) && value.origin == scope;

	return (is_stored ? ipv4_check_routes(value.bytes) : 0) ?: reconfigure(scope);
}

SETTING(ip_setting, "ip", SETTING_IPV4, "IPv4 address", .option = 50, .changed = reconfigure);
SETTING(netmask_setting, "netmask", SETTING_IPV4, "subnet mask", .option = 1,
	.changed = reconfigure);
SETTING(gateway_setting, "gateway", SETTING_IPV4, "default gateway", .option = 3,
	.changed = reconfigure);
SETTING(static_routes_setting, "static-routes", SETTING_HEX, "classless routes", .option = 121,
	.changed = routes_changed);
SETTING(mtu_setting, "mtu", SETTING_INT16, "MTU, as far as the link allows", .option = 26,
	.changed = reconfigure);
SETTING(mac_setting, "mac", SETTING_HEX, "6-byte address in DHCP", .changed = reconfigure);
SETTING(hwaddr_setting, "hwaddr", SETTING_HEX, "permanent address of the port");
SETTING(ifname_setting, "ifname", SETTING_STRING, "device name");
SETTING(busid_setting, "busid", SETTING_HEX, "bus type and PCI id");
SETTING(busloc_setting, "busloc", SETTING_UINT32, "PCI location");
SETTING(bustype_setting, "bustype", SETTING_STRING, "bus type");
SETTING(chip_setting, "chip", SETTING_STRING, "chip name");

static struct span pci_value(const struct pci_device *pci, const struct setting *setting,
			     uint8_t *room)
{
	if (setting == &busid_setting) {
		room[0] = BUS_TYPE_PCI;
		store_be16(room + 1, pci->vendor);
		store_be16(room + 3, pci->device);
		return span_of(room, 5);
	}
	if (setting == &busloc_setting) {
		store_be32(room, pci->location);
		return span_of(room, 4);
	}
	if (setting == &bustype_setting)
		return span_of_string("PCI");
	if (setting == &chip_setting && pci->id)
		return span_of_string(pci->id->name);
	return span_of(NULL, 0);
}

bool netdev_fetch_setting(struct setting_scope *scope, const struct setting *setting,
			  struct setting_value *value)
{
	const struct netdev *device = container_of(scope, struct netdev, scope);

	/* These two are not declared, so that a script may have variables of their names. */
	if (!strcmp(setting->name, "machyp")) { /* of xCAT's xNBA */
		bool found = setting_fetch(scope, &mac_setting, value);

		value->type = SETTING_HEXHYP;
		return found;
	}
	if (!strcmp(setting->name, "linktype"))
		value->bytes = span_of_string(device->type->script_name ?: device->type->name);
	else if (setting == &mac_setting)
		value->bytes = span_of(device->mac, sizeof(device->mac));
	else if (setting == &hwaddr_setting)
		value->bytes = span_of(device->hwaddr, device->type->hwaddr_len);
	else if (setting == &ifname_setting)
		value->bytes = span_of_string(device->name);
	else if (pci_of(device->parent))
		value->bytes = pci_value(pci_of(device->parent), setting, value->room);
	else
		return false;
	return value->bytes.len;
}

bool netdev_stored_mac(const struct netdev *device, uint8_t mac[MAC_BYTES])
{
	struct setting_value value;

	/* Unless a script has stored one, the setting is the device's own field. */
	return setting_fetch((struct setting_scope *)&device->scope, &mac_setting, &value) &&
	       value.bytes.data != device->mac && value.bytes.len == MAC_BYTES &&
	       span_take_bytes(&value.bytes, mac, MAC_BYTES);
}

ipv4_t setting_ipv4(struct setting_scope *scope, const struct setting *setting)
{
	struct setting_value value;
	ipv4_t address = 0;

	if (setting_fetch(scope, setting, &value))
		span_take_be32(&value.bytes, &address);
	return address;
}

/* RFC 3442: the prefix length, as many bytes of the network as it covers, and the gateway. */
static bool take_route(struct span *routes, struct ipv4_route *route)
{
	uint8_t network[4] = {}, prefix;

	if (!span_take_u8(routes, &prefix) || prefix > 32 ||
	    !span_take_bytes(routes, network, DIV_ROUND_UP(prefix, 8)) ||
	    !span_take_be32(routes, &route->gateway))
		return false;
	route->netmask = ~(UINT64_C(0xffffffff) >> prefix);
	route->network = load_be32(network) & route->netmask;
	return true;
}

int ipv4_check_routes(struct span routes)
{
	struct ipv4_route route;

	for (unsigned int number = 1; routes.len; number++) {
		if (!take_route(&routes, &route))
			return error_set(-EINVAL, "route %u is malformed.", number);
		if (number > IPV4_MAX_ROUTES)
			return error_set(-E2BIG, "there are more than %u routes.", IPV4_MAX_ROUTES);
	}
	return 0;
}

void ipv4_apply_settings(struct netdev *device)
{
	struct setting_scope *scope = &device->scope;
	struct ipv4_config config = {
		.address = setting_ipv4(scope, &ip_setting),
		.netmask = setting_ipv4(scope, &netmask_setting),
		.gateway = setting_ipv4(scope, &gateway_setting),
		.mtu = (uint16_t)setting_number(scope, &mtu_setting, 0),
	};
	struct setting_value value;
	struct ipv4_route route;
	bool gateway_is_static =
		setting_fetch(scope, &gateway_setting, &value) && value.origin == scope;

	if (!setting_fetch(scope, &static_routes_setting, &value))
		value.bytes.len = 0;
	while (take_route(&value.bytes, &route)) {
		if (!route.netmask && route.gateway) {
			if (!gateway_is_static)
				config.gateway = route.gateway;
		} else if (config.route_count < IPV4_MAX_ROUTES) {
			config.routes[config.route_count++] = route;
		}
	}
	ipv4_configure(device, &config);
}
