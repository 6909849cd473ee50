/* Reassembly of IPv4 fragments, which large TFTP blocks arrive in. */
#include <ipxe/memory.h>
#include <ipxe/ranges.h>
#include <ipxe/string.h>

#include "ip.h"

#define ASSEMBLIES 4
/* Short, so that an id which comes round again does not meet old fragments (RFC 4963). */
#define LIFETIME_MS 2000

struct assembly {
	struct netdev *device; /* NULL while it waits to be used again */
	ipv4_t from, to;
	uint16_t id;
	uint8_t protocol;
	size_t total; /* 0 until the last fragment has come */
	struct timer expiry;
	struct ranges filled;
	uint8_t bytes[IPV4_MAX_PAYLOAD];
};

static struct assembly *assemblies[ASSEMBLIES];

static void abandon(struct assembly *assembly)
{
	if (assembly->device)
		netdev_drop(assembly->device, DROP_FRAGMENT);
	assembly->device = NULL;
}

static void release(struct timer *timer)
{
	struct assembly *assembly = container_of(timer, struct assembly, expiry);

	for (size_t i = 0; i < ASSEMBLIES; i++) {
		if (assemblies[i] == assembly)
			assemblies[i] = NULL;
	}
	abandon(assembly);
	timer_stop(timer);
	mem_free(assembly);
}

/* The lowest is taken for a new datagram: an idle one, then a new one, then the oldest. */
static uint64_t cost_of_taking(const struct assembly *assembly)
{
	if (!assembly)
		return 1;
	return assembly->device ? assembly->expiry.deadline : 0;
}

static struct assembly *assembly_for(const struct ipv4_packet *packet, uint16_t id)
{
	struct assembly **cheapest = assemblies, *assembly;

	for (size_t i = 0; i < ASSEMBLIES; i++) {
		assembly = assemblies[i];
		if (assembly && assembly->device == packet->device && assembly->id == id &&
		    assembly->from == packet->from && assembly->to == packet->to &&
		    assembly->protocol == packet->protocol)
			return assembly;
		if (cost_of_taking(assembly) < cost_of_taking(*cheapest))
			cheapest = &assemblies[i];
	}
	if (!*cheapest)
		*cheapest = mem_alloc(sizeof(struct assembly));
	assembly = *cheapest;
	if (!assembly)
		return NULL;
	abandon(assembly);
	assembly->device = packet->device;
	assembly->from = packet->from;
	assembly->to = packet->to;
	assembly->id = id;
	assembly->protocol = packet->protocol;
	assembly->total = 0;
	assembly->filled.count = 0;
	assembly->expiry.expired = release;
	timer_start_ms(&assembly->expiry, LIFETIME_MS);
	return assembly;
}

bool ipv4_reassemble(struct ipv4_packet *packet, uint16_t id, size_t offset, bool is_last)
{
	size_t len = packet->payload.len;
	struct assembly *assembly;
	const struct range *first;

	if (!len || offset + len > IPV4_MAX_PAYLOAD || (!is_last && len % 8)) {
		netdev_drop(packet->device, DROP_MALFORMED);
		return false;
	}
	assembly = assembly_for(packet, id);
	if (!assembly) {
		netdev_drop(packet->device, DROP_FRAGMENT);
		return false;
	}
	memcpy(assembly->bytes + offset, packet->payload.data, len);
	ranges_add(&assembly->filled, offset, len);
	if (is_last)
		assembly->total = offset + len;

	first = &assembly->filled.at[0];
	if (assembly->filled.count != 1 || first->start || first->end != assembly->total)
		return false;
	assembly->device = NULL;
	packet->payload = span_of(assembly->bytes, assembly->total);
	packet->checksum_verified = false; /* a card sees one fragment at a time */
	return true;
}

static void device_changed(struct netdev *device, enum netdev_change change)
{
	for (size_t i = 0; i < ASSEMBLIES && change == NETDEV_CLOSED; i++) {
		if (assemblies[i] && (assemblies[i]->device == device || !assemblies[i]->device))
			release(&assemblies[i]->expiry);
	}
}

static const struct netdev_watcher fragment_watcher = { device_changed };
TABLE_ENTRY(netdev_watchers, fragment_watcher);
