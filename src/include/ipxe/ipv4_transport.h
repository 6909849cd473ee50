/* What IPv4 offers to the protocols that it carries. Nothing here waits. */
#pragma once

#include <ipxe/netdev.h>

#define IPV4_HEADER_BYTES 20
#define IPV4_MAX_PAYLOAD (65535 - IPV4_HEADER_BYTES)
#define IPV4_MAX_TRANSPORT_HEADER 60

enum {
	IP_PROTOCOL_ICMP = 1,
	IP_PROTOCOL_TCP = 6,
	IP_PROTOCOL_UDP = 17,
};

enum ipv4_audience {
	IPV4_TO_US,
	IPV4_TO_ALL,
	IPV4_TO_ANOTHER, /* reaches UDP only: a DHCP server sends to the address that it offers */
};

/* A whole datagram, lent for the length of one call. */
struct ipv4_packet {
	struct netdev *device;
	ipv4_t from, to;
	enum ipv4_audience audience;
	uint8_t protocol;
	bool checksum_verified;
	uint32_t ring_slots;
	struct span header, payload;
};

struct ipv4_protocol {
	uint8_t number;
	void (*receive)(const struct ipv4_packet *packet);
	/* These may be NULL. `sent` is the first 8 bytes of what ICMP reports as lost. */
	void (*receive_done)(void);
	void (*unreachable)(ipv4_t to, const uint8_t *sent, int rc);
};
TABLE_DECLARE(ipv4_protocols, const struct ipv4_protocol);

/* Fragments what is too large for the link, and holds it while ARP runs. */
int ipv4_send(const struct ipv4_path *path, ipv4_t to, uint8_t protocol, struct span header,
	      struct span body);
/* The way back to whoever sent `packet`. */
void ipv4_reply_path(const struct ipv4_packet *packet, struct ipv4_path *path);

/* The largest packets, IP header included, that go out or come in without fragments. */
uint32_t ipv4_send_mtu(const struct netdev *device);
uint32_t ipv4_receive_mtu(const struct ipv4_path *path);

/* A port of the dynamic range (RFC 6335), at random. */
uint16_t ipv4_random_port(void);

/* Copies, and adds what it copied to `sum` in the same pass. */
uint64_t checksum_copy(uint64_t sum, uint8_t *to, struct span from);
