/* IPv4 addresses, routes, and ping. */
#pragma once

#include <ipxe/format.h>
#include <ipxe/span.h>
#include <ipxe/time.h>

struct link_address;
struct netdev;

typedef uint32_t ipv4_t; /* in the CPU's byte order; 0 is none */

#define IPV4(a, b, c, d) ((ipv4_t)(a) << 24 | (b) << 16 | (c) << 8 | (d))
#define IPV4_BROADCAST 0xffffffffU
#define IPV4_MAX_ROUTES 256 /* more than fit in the DHCP answer that we ask for */

struct short_text ipv4_text(ipv4_t address);
bool ipv4_parse(struct span text, ipv4_t *address); /* four decimal numbers, and nothing else */

struct ipv4_route {
	ipv4_t network, netmask;
	ipv4_t gateway; /* 0: on the link */
};

struct ipv4_config {
	ipv4_t address, netmask;
	ipv4_t gateway; /* the default route */
	uint32_t mtu;	/* a limit from DHCP option 26 on what we send, or 0 */
	unsigned int route_count;
	struct ipv4_route routes[IPV4_MAX_ROUTES]; /* further ones, from option 121 */
};

/* A netmask of 0 stands for that of the address's class. */
void ipv4_configure(struct netdev *device, const struct ipv4_config *config);

struct ipv4_path {
	struct netdev *device;
	ipv4_t source, next_hop;
};

/* The longest match among open devices. Fails with a sentence that says what is missing. */
int ipv4_find_path(ipv4_t to, struct ipv4_path *path);
/* Waits until the next hop towards `to` has answered ARP. */
int ipv4_reach(ipv4_t to, deadline_t deadline);

/* Visits the ARP cache. `link` is NULL while the neighbour has not answered. */
void arp_visit_neighbours(void (*visit)(const struct netdev *device, ipv4_t address,
					const struct link_address *link));

/* Of all ports together, named as in RFC 4293. */
struct ipv4_statistics {
	uint64_t in_receives, in_octets, in_delivers;
	uint64_t in_header_errors, in_address_errors, in_unknown_protocols;
	uint64_t reassembly_required;
	uint64_t out_requests, out_transmits, out_octets;
};
extern struct ipv4_statistics ipv4_statistics;

/* One echo request with `len` bytes of data. Waits for its reply. */
int ping(ipv4_t to, uint16_t sequence, size_t len, deadline_t deadline, uint64_t *round_trip_us);

/* RFC 1071. Sums may be added up, as long as every piece but the last has an even length. */
uint64_t checksum_add(uint64_t sum, struct span bytes);
/* To be stored with store_le16. It is 0 over bytes that include their right checksum. */
uint16_t checksum_finish(uint64_t sum);
/* The sum of the pseudo-header that TCP and UDP put before their `len` bytes. */
uint64_t checksum_pseudo_header(ipv4_t from, ipv4_t to, uint8_t protocol, size_t len);
