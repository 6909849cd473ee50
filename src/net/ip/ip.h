/* What the files of this folder offer one another. Nothing here waits. */
#pragma once

#include <ipxe/ipv4_transport.h>

bool netdev_fetch_setting(struct setting_scope *scope, const struct setting *setting,
			  struct setting_value *value);

void arp_receive(struct netdev *device, struct span bytes);
/* Sends an IPv4 packet to a neighbour, or holds it until the neighbour answers. */
int arp_transmit(struct netdev *device, ipv4_t neighbour, struct span head, struct span body);
/* NULL if the address is not known yet; then it is being asked for. */
const struct link_address *arp_resolve(struct netdev *device, ipv4_t neighbour);

void ipv4_receive(struct netdev *device, const struct netdev_packet *frame);
const struct ipv4_protocol *ipv4_find_protocol(uint8_t number);
bool ipv4_is_broadcast(const struct netdev *device, ipv4_t address);
/* Like ipv4_find_path, but through this device, and with no sentence. */
bool ipv4_path_through(struct netdev *device, ipv4_t to, struct ipv4_path *path);

/* Returns true once the datagram is whole, and then points packet->payload at all of it. */
bool ipv4_reassemble(struct ipv4_packet *packet, uint16_t id, size_t offset, bool is_last);

void icmp_port_unreachable(const struct ipv4_packet *packet);
