/* ARP (RFC 826), with link addresses of any length. */
#include <ipxe/endian.h>
#include <ipxe/memory.h>
#include <ipxe/string.h>

#include "ip.h"

#define NEIGHBOURS 16
#define HELD_PACKETS 40 /* the fragments of the largest datagram fit */
#define FIRST_RETRY_MS 125
#define REQUESTS 5 /* about 4 s in all */
/* A neighbour's link address may change when it restarts, so an entry in use is checked. */
#define TRUST_MS 5000

enum {
	ARP_REQUEST = 1,
	ARP_REPLY = 2,
};

/* The sender follows, and then the target: each a link address and an IP address. */
struct arp_header {
	be16 hardware, protocol;
	uint8_t hardware_len, protocol_len;
	be16 operation;
};

struct held_packet {
	size_t len;
	uint8_t bytes[];
};

struct neighbour {
	struct netdev *device; /* NULL: the entry is free */
	ipv4_t address;
	bool resolved;
	struct link_address link_address;
	deadline_t trusted_until;
	uint64_t used_at;
	struct timer retry; /* runs while we are asking */
	unsigned int requests, held_count;
	struct held_packet *held[HELD_PACKETS];
};

static struct neighbour neighbours[NEIGHBOURS];
static struct event resolved;

static void send_arp(struct netdev *device, uint16_t operation, ipv4_t target,
		     const struct link_address *to)
{
	size_t len = device->type->address_len, party_len = len + sizeof(target);
	struct arp_header header = {
		.hardware = cpu_to_be16(device->type->arp_hardware),
		.protocol = cpu_to_be16(ETHERTYPE_IPV4),
		.hardware_len = len,
		.protocol_len = sizeof(target),
		.operation = cpu_to_be16(operation),
	};
	uint8_t parties[2 * (sizeof(*to) + sizeof(target))] = {};

	memcpy(parties, &device->address, len);
	store_be32(parties + len, device->ipv4.address);
	if (operation == ARP_REPLY)
		memcpy(parties + party_len, to, len);
	store_be32(parties + party_len + len, target);
	netdev_transmit(device, to, ETHERTYPE_ARP, span_of(&header, sizeof(header)),
			span_of(parties, 2 * party_len));
}

/* Sends what was held if the neighbour is known, and drops it if not. */
static void stop_asking(struct neighbour *neighbour)
{
	timer_stop(&neighbour->retry);
	neighbour->requests = 0;
	for (unsigned int i = 0; i < neighbour->held_count; i++) {
		struct held_packet *held = neighbour->held[i];

		if (neighbour->resolved)
			netdev_transmit(neighbour->device, &neighbour->link_address, ETHERTYPE_IPV4,
					span_of(held->bytes, held->len), span_of(NULL, 0));
		else
			netdev_drop(neighbour->device, DROP_NO_ARP_REPLY);
		mem_free(held);
	}
	neighbour->held_count = 0;
}

static void forget(struct neighbour *neighbour)
{
	stop_asking(neighbour);
	*neighbour = (struct neighbour){};
}

static void ask(struct timer *timer)
{
	struct neighbour *neighbour = container_of(timer, struct neighbour, retry);
	struct netdev *device = neighbour->device;
	/* A check starts by unicast, which spares the other nodes. */
	bool unicast = neighbour->resolved && !neighbour->requests;

	if (neighbour->requests == REQUESTS) {
		forget(neighbour);
		return;
	}
	send_arp(device, ARP_REQUEST, neighbour->address,
		 unicast ? &neighbour->link_address : &device->broadcast);
	timer_start_ms(timer, FIRST_RETRY_MS << (neighbour->requests++ + unicast));
}

static struct neighbour *find(const struct netdev *device, ipv4_t address)
{
	for (size_t i = 0; i < NEIGHBOURS; i++) {
		if (neighbours[i].device == device && neighbours[i].address == address)
			return &neighbours[i];
	}
	return NULL;
}

static struct neighbour *add(struct netdev *device, ipv4_t address)
{
	struct neighbour *oldest = neighbours;

	for (size_t i = 1; i < NEIGHBOURS; i++) {
		if (neighbours[i].used_at < oldest->used_at)
			oldest = &neighbours[i];
	}
	forget(oldest);
	oldest->device = device;
	oldest->address = address;
	oldest->used_at = time_now_us() + 1; /* later than any free entry, even at time 0 */
	oldest->retry.expired = ask;
	return oldest;
}

static struct neighbour *use(struct netdev *device, ipv4_t address)
{
	struct neighbour *neighbour = find(device, address);
	uint64_t now = time_now_us();

	if (!neighbour)
		neighbour = add(device, address);
	neighbour->used_at = now + 1;
	if (now >= neighbour->trusted_until && !neighbour->requests)
		ask(&neighbour->retry);
	return neighbour;
}

const struct link_address *arp_resolve(struct netdev *device, ipv4_t neighbour)
{
	const struct neighbour *entry;

	ASSERT(device);
	if (ipv4_is_broadcast(device, neighbour))
		return &device->broadcast;
	entry = use(device, neighbour);
	return entry->resolved ? &entry->link_address : NULL;
}

int arp_transmit(struct netdev *device, ipv4_t neighbour, struct span head, struct span body)
{
	const struct link_address *to = arp_resolve(device, neighbour);
	struct held_packet *held;
	struct neighbour *entry;

	if (to)
		return netdev_transmit(device, to, ETHERTYPE_IPV4, head, body);

	entry = find(device, neighbour);
	held = entry->held_count < HELD_PACKETS ? mem_alloc(sizeof(*held) + head.len + body.len)
						: NULL;
	if (!held) {
		netdev_drop(device, DROP_NO_ARP_REPLY);
		return error_plain(-ENOBUFS);
	}
	held->len = head.len + body.len;
	memcpy(held->bytes, head.data, head.len);
	if (body.len)
		memcpy(held->bytes + head.len, body.data, body.len);
	entry->held[entry->held_count++] = held;
	return 0;
}

void arp_receive(struct netdev *device, struct span bytes)
{
	size_t len = device->type->address_len;
	struct link_address sender_link = {};
	struct neighbour *neighbour;
	struct arp_header header;
	ipv4_t sender, target;
	bool for_us;

	if (!span_take_bytes(&bytes, &header, sizeof(header)) ||
	    header.protocol != cpu_to_be16(ETHERTYPE_IPV4) || header.hardware_len != len ||
	    header.protocol_len != sizeof(sender) || !span_take_bytes(&bytes, &sender_link, len) ||
	    !span_take_be32(&bytes, &sender) || !span_take(&bytes, len, NULL) ||
	    !span_take_be32(&bytes, &target)) {
		netdev_drop(device, DROP_MALFORMED);
		return;
	}
	for_us = device->ipv4.address && target == device->ipv4.address;
	/* The fabric may hand our own broadcasts back. */
	if (!memcmp(&sender_link, &device->address, sizeof(device->address)))
		return;

	neighbour = find(device, sender);
	if (!neighbour && for_us && sender)
		neighbour = add(device, sender);
	if (neighbour) {
		neighbour->link_address = sender_link;
		neighbour->resolved = true;
		neighbour->trusted_until = deadline_in_ms(TRUST_MS);
		stop_asking(neighbour);
		event_signal(&resolved);
	}
	if (for_us && header.operation == cpu_to_be16(ARP_REQUEST))
		send_arp(device, ARP_REPLY, sender, &sender_link);
}

int ipv4_reach(ipv4_t to, deadline_t deadline)
{
	for (;;) {
		struct ipv4_path path;
		int rc = ipv4_find_path(to, &path);

		if (rc || arp_resolve(path.device, path.next_hop))
			return rc;
		if (deadline_passed(deadline)) {
			if (!path.device->link_up)
				return error_set(
					-EHOSTUNREACH, "%s",
					error_text(path.device->ops->explain_link(path.device)));
			return error_set(-EHOSTUNREACH,
					 "%s: %s%s does not answer ARP. Check that it is up, and "
					 "on this %s.",
					 path.device->name,
					 path.next_hop == to ? "" : "the gateway ",
					 ipv4_text(path.next_hop).text, path.device->type->segment);
		}
		rc = task_wait(&resolved, MIN(deadline, deadline_in_ms(FIRST_RETRY_MS)));
		if (rc == -ECANCELED)
			return rc;
	}
}

void arp_visit_neighbours(void (*visit)(const struct netdev *device, ipv4_t address,
					const struct link_address *link))
{
	for (const struct neighbour *each = neighbours; each < neighbours + NEIGHBOURS; each++)
		if (each->device)
			visit(each->device, each->address,
			      each->resolved ? &each->link_address : NULL);
}

static void device_changed(struct netdev *device, enum netdev_change change)
{
	for (size_t i = 0; i < NEIGHBOURS; i++) {
		struct neighbour *neighbour = &neighbours[i];

		if (neighbour->device != device)
			continue;
		if (change == NETDEV_LINK_UP)
			neighbour->trusted_until = 0;
		else
			forget(neighbour);
	}
	/* Our link address may be new. Asking for ourselves announces it (RFC 5227 section 3). */
	if (change == NETDEV_LINK_UP && device->ipv4.address)
		send_arp(device, ARP_REQUEST, device->ipv4.address, &device->broadcast);
}

static const struct netdev_watcher arp_watcher = { device_changed };
TABLE_ENTRY(netdev_watchers, arp_watcher);
