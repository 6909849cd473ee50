/* Commands that show the state of ports and routes, in words known from Linux. */
#include <ipxe/device.h>
#include <ipxe/dhcp.h>
#include "../shell.h"

static void print_link(struct netdev *device)
{
	if (device->link_up && device->ops->print_link)
		device->ops->print_link(device);
	else if (device->link_up)
		console_printf("  link %s\n  mtu %u\n",
			       hex_text(&device->address, device->type->address_len, ':').text,
			       device->mtu);
	else if (device->is_open)
		console_printf("  %s\n", error_text(device->ops->explain_link(device)));
}

static void print_device(struct netdev *device)
{
	const struct netdev_counters *counters = &device->counters;

	console_printf("%s: %s, link %s, port %u of %s\n  mac %s, %s\n", device->name,
		       device->is_open ? "open" : "closed", device->link_up ? "up" : "down",
		       device->port, device->parent ? device->parent->name : "its card",
		       hex_text(device->mac, sizeof(device->mac), ':').text,
		       netdev_hwaddr_text(device).text);
	print_link(device);
	if (device->ipv4.address)
		console_printf("  inet %s/%s\n", ipv4_text(device->ipv4.address).text,
			       ipv4_text(device->ipv4.netmask).text);
	if (device->dhcp)
		console_printf("  DHCP: %u sent, %u received, %s\n", device->dhcp->sent,
			       device->dhcp->received, device->dhcp->bound ? "bound" : "no lease");
	console_printf("  RX: %llu packets, %s; TX: %llu packets, %s\n",
		       (unsigned long long)counters->rx_packets, size_text(counters->rx_bytes).text,
		       (unsigned long long)counters->tx_packets,
		       size_text(counters->tx_bytes).text);
	for (enum netdev_drop reason = 0; reason < DROP_REASONS; reason++)
		if (counters->drops[reason])
			console_printf("  dropped %llu: %s\n",
				       (unsigned long long)counters->drops[reason],
				       netdev_drop_name(reason));
}

static int ifstat(const struct call *call)
{
	struct devices devices;
	int rc = call_devices(call, &devices);

	for (size_t i = 0; !rc && i < devices.count; i++)
		print_device(devices.at[i]);
	return rc;
}
COMMAND(ifstat, "ifstat", "", "[PORT...]", 0, ANY_NUMBER, "Show addresses, counters and drops.");

static void print_route(const struct netdev *device, struct ipv4_route route)
{
	if (route.netmask)
		console_printf("%s/%u", ipv4_text(route.network & route.netmask).text,
			       32 - __builtin_ctz(route.netmask));
	else
		console_printf("default");
	if (route.gateway)
		console_printf(" via %s", ipv4_text(route.gateway).text);
	console_printf(" dev %s src %s%s\n", device->name, ipv4_text(device->ipv4.address).text,
		       device->link_up ? "" : " linkdown");
}

static int list_routes(const struct call *call)
{
	(void)call;
	list_for_each(struct netdev, device, &netdevs, link) {
		const struct ipv4_config *ipv4 = &device->ipv4;

		if (!ipv4->address)
			continue;
		if (ipv4->gateway)
			print_route(device, (struct ipv4_route){ .gateway = ipv4->gateway });
		print_route(device, (struct ipv4_route){ ipv4->address, ipv4->netmask, 0 });
		for (unsigned int i = 0; i < ipv4->route_count; i++)
			print_route(device, ipv4->routes[i]);
	}
	return 0;
}
COMMAND(list_routes, "route", "", "", 0, 0, "Show the routes.");

static void print_ports_and_routes(void)
{
	list_for_each(struct netdev, device, &netdevs, link)
		print_device(device);
	list_routes(NULL);
}

static const struct report_section network_section = { print_ports_and_routes };
TABLE_ENTRY(report_sections, network_section);
