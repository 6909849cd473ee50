/*
 * A network device whose wire ends in the test, on the fake clock. The far side shares no code with
 * the stack: it has its own checksum and spells out its own offsets.
 */
#pragma once

#include <ipxe/netdev.h>

#define NODE_IP IPV4(192, 0, 2, 100)
#define HEAD_IP IPV4(192, 0, 2, 1)
#define ROUTER_IP IPV4(192, 0, 2, 254)
#define ABSENT_IP IPV4(192, 0, 2, 77) /* the one address for which nobody answers ARP */
#define FAR_IP IPV4(198, 51, 100, 7)
#define FAKE_MAX_PACKET 65536

/* A whole datagram from the node. Its checksums were right. */
struct wire_packet {
	ipv4_t from, to, next_hop;
	uint8_t protocol;
	struct span payload;
	uint16_t from_port, to_port; /* for UDP and TCP */
	struct span udp_body;
};

struct fake_net {
	struct netdev device;

	/* For the test to set. Chances are in thousandths; loss applies in both directions. */
	void (*on_packet)(struct fake_net *net, const struct wire_packet *packet);
	unsigned int loss, duplication, corruption;
	uint64_t latency_us, jitter_us;
	uint64_t gap_us;	/* between packets in one direction, at least */
	uint32_t connected_mtu; /* 0: datagram mode */
	bool card_checksums, drop_fragments, uncabled;
	uint8_t peer_qpn; /* what is sent to an earlier one is lost */
	uint64_t seed;

	/* For it to read. */
	unsigned int arp_requests, arp_replies, arp_broadcasts, announcements;
	unsigned int fragments_sent; /* by the node */
	unsigned int overruns;	     /* packets that found the ring full */
	unsigned int opens, closes;

	size_t address_len;
	struct list to_node, to_peer;
	struct timer delivery;
	uint16_t ip_id;
	uint8_t assembly[FAKE_MAX_PACKET];
};

/* Registered and closed, with GUID f4:52:14:03:00:28:05:80 plus the port number. */
struct fake_net *fake_net_create(unsigned int port);
/* The same, but open, with NODE_IP/24 and ROUTER_IP as its gateway. */
struct fake_net *fake_net_create_configured(void);
/* On a link with 6-byte addresses. Its own is 02:48:00:00:00 and the port number. */
struct fake_net *fake_net_create_with_mac(const struct link_type *type, struct device *parent,
					  unsigned int port);
void fake_net_destroy(struct fake_net *net);
uint32_t fake_random(struct fake_net *net, uint32_t bound);

/* These write a packet, and return it. */
struct span wire_ip(uint8_t *to_buffer, ipv4_t from, ipv4_t to, uint8_t protocol, uint16_t id,
		    uint16_t fragment, struct span payload);
struct span wire_udp(uint8_t *to_buffer, ipv4_t from, uint16_t from_port, ipv4_t to,
		     uint16_t to_port, struct span body);
struct span wire_arp(uint8_t *to_buffer, uint16_t operation, ipv4_t sender, uint8_t qpn,
		     ipv4_t target);
/* Fills in the checksum at `offset`. For ICMP there is no pseudo-header. */
void wire_seal(uint8_t *payload, size_t len, size_t offset, ipv4_t from, ipv4_t to,
	       uint8_t protocol);

/* Over the wire, with its delays and faults, in fragments if need be. */
void fake_send_ip(struct fake_net *net, ipv4_t from, ipv4_t to, uint8_t protocol,
		  struct span payload);
void fake_send_udp(struct fake_net *net, ipv4_t from, uint16_t from_port, ipv4_t to,
		   uint16_t to_port, struct span body);
void fake_send_unreachable(struct fake_net *net, const struct wire_packet *about, uint8_t code);
/* At once, from a heap block of exactly its size, so that a sanitizer sees any overrun. */
void fake_inject(struct fake_net *net, uint16_t ethertype, struct span bytes);

/* Bytes that depend on their position, with no short period. */
static inline uint8_t pattern_byte(uint64_t position)
{
	return (position * 0x9e3779b97f4a7c15 >> 56) ^ position;
}

void pattern_fill(uint8_t *to, uint64_t position, size_t len);
bool pattern_matches(const uint8_t *bytes, uint64_t position, size_t len);
