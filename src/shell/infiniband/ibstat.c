/* The state of InfiniBand cards and ports, in the words of Linux's ibstat. */
#include <ipxe/device.h>
#include <ipxe/ipoib.h>
#include "../shell.h"

static void print_port(const struct ib_port *port)
{
	const struct ib_port_attr *attr = &port->attr;
	const struct ib_mad_counters *mads = &port->mads;
	const struct netdev *device = netdev_at(port->device->parent, port->number);

	console_printf("  Port %u (%s):\n", port->number, device ? device->name : "unused");
	if (port->unusable) {
		console_printf("    The port %s.\n", port->unusable);
		return;
	}
	console_printf("    State: %s, physical state: %s\n", ib_state_name(attr),
		       ib_physical_state_name(attr));
	if (device)
		console_printf("    Port GUID: 0x%s\n",
			       hex_text(device->hwaddr, GUID_BYTES, 0).text);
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

static void print_cards(void)
{
	list_for_each(struct ib_device, card, &ib_devices, link) {
		console_printf("CA %s: %s\n  Firmware version: %s\n",
			       card->parent ? card->parent->name : "", card->model,
			       card->firmware_version);
		if (card->node_guid) /* it is read through an InfiniBand port */
			console_printf("  Node GUID: 0x%016llx\n",
				       (unsigned long long)card->node_guid);
		if (*card->board_id)
			console_printf("  Board id: %s\n", card->board_id);
		if (card->restarts)
			console_printf("  Resets: %u\n", card->restarts);
		if (*card->failed_command)
			console_printf("  Last failed command: %s\n", card->failed_command);
		if (card->failure)
			console_printf("  The card %s.\n", card->failure);
		for (unsigned int i = 0; i < card->limits.ports; i++)
			print_port(&card->ports[i]);
	}
}

static int ibstat(const struct call *call)
{
	struct devices ports;
	int rc = call_devices(call, &ports);

	print_cards();
	return rc;
}
COMMAND(ibstat, "ibstat", "", "", 0, 0, "Show the cards and their ports.");

static const struct report_section cards_section = { print_cards };
TABLE_ENTRY(report_sections, cards_section);
