/* What the IP layer knows of its neighbours, and what it has counted. */
#include <ipxe/netdev.h>
#include "../shell.h"

static void print_neighbour(const struct netdev *device, ipv4_t address,
			    const struct link_address *link)
{
	console_printf("%s IP %s is %s %s\n", device->name, ipv4_text(address).text,
		       device->type->script_name ?: device->type->name,
		       link ? hex_text(link, device->type->address_len, ':').text : "(incomplete)");
}

static int nstat(const struct call *call)
{
	(void)call;
	arp_visit_neighbours(print_neighbour);
	return 0;
}
COMMAND(nstat, "nstat", "", "", 0, 0, "Show the ARP cache.");

static int ipstat(const struct call *call)
{
	const struct ipv4_statistics *counts = &ipv4_statistics;
	const struct {
		const char *name;
		uint64_t count;
	} rows[] = {
		{ "InReceives", counts->in_receives },
		{ "InOctets", counts->in_octets },
		{ "InDelivers", counts->in_delivers },
		{ "InHdrErrors", counts->in_header_errors },
		{ "InAddrErrors", counts->in_address_errors },
		{ "InUnknownProtos", counts->in_unknown_protocols },
		{ "ReasmReqds", counts->reassembly_required },
		{ "OutRequests", counts->out_requests },
		{ "OutTransmits", counts->out_transmits },
		{ "OutOctets", counts->out_octets },
	};

	(void)call;
	console_printf("IP version 4:\n");
	for (size_t i = 0; i < ARRAY_SIZE(rows); i++)
		console_printf("  %s:%llu\n", rows[i].name, (unsigned long long)rows[i].count);
	return 0;
}
COMMAND(ipstat, "ipstat", "", "", 0, 0, "Show the IP counters of all ports together.");
