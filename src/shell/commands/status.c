/* Commands that show the state of cards, ports and routes, in words known from Linux. */
#include <ipxe/dhcp.h>
#include <ipxe/ipoib.h>
#include <ipxe/pci.h>
#include "../shell.h"

static void print_port(const struct ib_port *port)
{
	const struct ib_port_attr *attr = &port->attr;
	const struct ib_mad_counters *mads = &port->mads;
	const struct netdev *device = ipoib_netdev(port);

	console_printf("  Port %u (%s):\n", port->number, device ? device->name : "unused");
	if (port->unusable) {
		console_printf("    The port %s.\n", port->unusable);
		return;
	}
	console_printf("    State: %s, physical state: %s\n", ib_state_name(attr),
		       ib_physical_state_name(attr));
	if (device)
		console_printf("    Port GUID: 0x%s\n",
			       hex_text(device->guid, sizeof(device->guid), 0).text);
	if (attr->state <= IB_PORT_DOWN)
		return;
	console_printf("    Rate: %s, MTU: %u\n"
		       "    GID: %s\n"
		       "    Base lid: %u, LMC: %u, SM lid: %u\n"
		       "    P_Keys:",
		       ib_rate_text(attr).text, 128 << attr->active_mtu,
		       ib_gid_text(&attr->gid).text, attr->lid, attr->lmc, attr->sm_lid);
	for (unsigned int i = 0; i < port->pkey_count; i++)
		if (port->pkeys[i] & ~IB_PKEY_FULL)
			console_printf(" 0x%04x%s", port->pkeys[i],
				       port->pkeys[i] & IB_PKEY_FULL ? "" : " (limited)");
	console_printf("\n    Violations: %u P_Key, %u Q_Key\n"
		       "    MADs: %u received, %u sent, %u dropped, %u resent, %u unanswered\n",
		       attr->bad_pkeys, attr->bad_qkeys, mads->received, mads->sent, mads->dropped,
		       mads->resent, mads->unanswered);
}

static int ibstat(const struct call *call)
{
	struct devices devices;
	int rc = call_devices(call, &devices);

	list_for_each(struct ib_device, card, &ib_devices, link) {
		console_printf("CA %s: %s\n  Firmware version: %s\n  Node GUID: 0x%016llx\n",
			       card->parent ? card->parent->name : "", card->model,
			       card->firmware_version, (unsigned long long)card->node_guid);
		if (card->failure)
			console_printf("  The card %s.\n", card->failure);
		for (unsigned int i = 0; i < card->limits.ports; i++)
			print_port(&card->ports[i]);
	}
	return rc;
}
COMMAND(ibstat, "ibstat", "", "", 0, 0, "Show the cards and their ports.");

static void print_link(struct netdev *device)
{
	struct ipoib_status status;

	ipoib_status(device, &status);
	if (!device->link_up) {
		if (device->is_open)
			console_printf("  %s\n", error_text(device->ops->explain_link(device)));
		return;
	}
	console_printf("  link/infiniband %s\n  mtu %u, P_Key 0x%04x, Q_Key 0x%x, ",
		       hex_text(&device->address, sizeof(device->address), ':').text, device->mtu,
		       status.pkey, status.group.qkey);
	if (status.connected_mode)
		console_printf("connected mode, connections: %u\n", status.connections);
	else
		console_printf("datagram mode\n");
}

static void print_device(struct netdev *device)
{
	const struct netdev_counters *counters = &device->counters;

	console_printf("%s: %s, link %s, port %u of %s\n  mac %s, GUID %s\n", device->name,
		       device->is_open ? "open" : "closed", device->link_up ? "up" : "down",
		       device->port, device->parent ? device->parent->name : "its card",
		       hex_text(device->mac, sizeof(device->mac), ':').text,
		       hex_text(device->guid, sizeof(device->guid), ':').text);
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
