/*
 * The gateway between IPoIB (RFC 4391) and Ethernet. It changes the framing and the addresses in
 * ARP, and nothing else.
 *
 * An IPoIB address that is seen in ARP gets an Ethernet address with its index in a table. That
 * address is unrelated to the one in the node's DHCP packets, so a server that answers by unicast
 * to chaddr reaches nobody, as on a real fabric.
 *
 * Any other packet comes from an address that spells out its LID and QPN. A server that answers to
 * the source of a frame, as Kea does, is heard, and the table still learns from ARP alone.
 */
#include <string.h>

#include "fabric/head.h"
#include "fabric/sa.h"
#include "wire/bytes.h"
#include "wire/frame.h"

enum {
	ETHERNET_SOURCE = 6,
	ETHERNET_TYPE = 12,
	ETHERTYPE_ARP = 0x0806,
	IPOIB_HEADER_LEN = 4,
	IPOIB_ADDRESS_LEN = 20,
	IPV4_ADDRESS_LEN = 4,
	IPV4_DESTINATION = 16,
	IPV4_GROUP_MASK = 0x0fffffff,

	ARP_HARDWARE = 0,
	ARP_HARDWARE_LEN = 4,
	ARP_PROTOCOL_LEN = 5,
	ARP_OPERATION = 6,
	ARP_SENDER = 8,
	ARP_REPLY = 2,
	ARP_ETHERNET = 1,
	ARP_INFINIBAND = 32,
	ARP_ETHERNET_LEN = ARP_SENDER + 2 * (LAB_ETHERNET_ADDRESS_LEN + IPV4_ADDRESS_LEN),
	ARP_INFINIBAND_LEN = ARP_SENDER + 2 * (IPOIB_ADDRESS_LEN + IPV4_ADDRESS_LEN),

	NEIGHBOUR_PREFIX = 0x021b0000, /* a locally administered address; the index follows */
	NO_NEIGHBOUR = 0xffff,
	SENDER_PREFIX = 0x06, /* another such address; a LID and a QPN follow */
	FOREIGN_PKEY = 0xf00d,
};

static const uint8_t everyone[LAB_ETHERNET_ADDRESS_LEN] = { 0xff, 0xff, 0xff, 0xff, 0xff, 0xff };
const uint8_t lab_head_ethernet_address[LAB_ETHERNET_ADDRESS_LEN] = { 0x02, 0x1b, 0xff, 0, 0, 1 };

static void put_neighbour_address(uint8_t *address, unsigned int index)
{
	lab_put32(address, NEIGHBOUR_PREFIX);
	lab_put16(address + 4, index);
}

bool lab_gateway_made(const uint8_t *address)
{
	return address[0] == SENDER_PREFIX || lab_get32(address) == NEIGHBOUR_PREFIX;
}

static struct lab_neighbour *find_neighbour(struct lab_head *head, const uint8_t *address)
{
	unsigned int index = lab_get16(address + 4);

	if (lab_get32(address) != NEIGHBOUR_PREFIX || index >= head->neighbour_count)
		return NULL;
	return &head->neighbours[index];
}

/* One entry for each port: a new QPN replaces the old one. */
static unsigned int learn_neighbour(struct lab_head *head, const uint8_t *ipoib_address)
{
	unsigned int index = 0;

	while (index < head->neighbour_count &&
	       memcmp(head->neighbours[index].gid, ipoib_address + 4, LAB_GID_LEN) != 0)
		index++;
	if (index == LAB_GATEWAY_NEIGHBOURS)
		return NO_NEIGHBOUR;
	if (index == head->neighbour_count)
		head->neighbour_count++;
	head->neighbours[index].qpn_and_flags = lab_get32(ipoib_address);
	memcpy(head->neighbours[index].gid, ipoib_address + 4, LAB_GID_LEN);
	return index;
}

/* Copies all but the hardware addresses, which come out zero. */
static void convert_arp(uint8_t *to, unsigned int hardware, size_t address_len, const uint8_t *from)
{
	size_t from_len = from[ARP_HARDWARE_LEN];

	memset(to, 0, ARP_SENDER + 2 * (address_len + IPV4_ADDRESS_LEN));
	memcpy(to, from, ARP_SENDER);
	lab_put16(to + ARP_HARDWARE, hardware);
	to[ARP_HARDWARE_LEN] = address_len;
	memcpy(to + ARP_SENDER + address_len, from + ARP_SENDER + from_len, IPV4_ADDRESS_LEN);
	memcpy(to + ARP_SENDER + 2 * address_len + IPV4_ADDRESS_LEN,
	       from + ARP_SENDER + 2 * from_len + IPV4_ADDRESS_LEN, IPV4_ADDRESS_LEN);
}

static bool is_arp(const uint8_t *arp, size_t len, unsigned int hardware, size_t address_len)
{
	return len >= ARP_SENDER + 2 * (address_len + IPV4_ADDRESS_LEN) &&
	       lab_get16(arp + ARP_HARDWARE) == hardware && arp[ARP_HARDWARE_LEN] == address_len &&
	       arp[ARP_PROTOCOL_LEN] == IPV4_ADDRESS_LEN;
}

/* What a card would check before it gave the packet to the head's IPoIB queue pair. */
static bool is_for_gateway(const struct lab_head *head, const struct lab_packet *packet)
{
	const uint8_t *group = head->groups[0].record;

	if (packet->qkey != lab_get32(group + MEMBER_QKEY) ||
	    !lab_pkeys_match(packet->pkey, lab_get16(group + MEMBER_PKEY)) ||
	    packet->payload_len < IPOIB_HEADER_LEN || packet->payload_len > head->world->config.mtu)
		return false;
	if (lab_lid_is_multicast(packet->dlid))
		return packet->dest_qpn == LAB_QPN_MULTICAST && packet->has_grh &&
		       memcmp(packet->grh.dgid, group + MEMBER_MGID, LAB_GID_LEN) == 0;
	if (packet->has_grh && lab_get64(packet->grh.dgid + 8) != LAB_HEAD_GUID)
		return false;
	return packet->dlid == LAB_HEAD_LID && packet->dest_qpn == LAB_HEAD_QPN;
}

static bool pass_to_ethernet(struct lab_head *head, const struct lab_packet *packet)
{
	const struct lab_fabric_hooks *hooks = &head->world->hooks;
	uint8_t header[LAB_ETHERNET_HEADER_LEN], arp[ARP_ETHERNET_LEN];
	const uint8_t *payload = packet->payload + IPOIB_HEADER_LEN;
	size_t len = packet->payload_len - IPOIB_HEADER_LEN;
	uint8_t *source = header + ETHERNET_SOURCE;

	if (lab_get16(packet->payload) == ETHERTYPE_ARP) {
		if (!is_arp(payload, len, ARP_INFINIBAND, IPOIB_ADDRESS_LEN))
			return false;
		put_neighbour_address(source, learn_neighbour(head, payload + ARP_SENDER));
		convert_arp(arp, ARP_ETHERNET, LAB_ETHERNET_ADDRESS_LEN, payload);
		memcpy(arp + ARP_SENDER, source, LAB_ETHERNET_ADDRESS_LEN);
		payload = arp;
		len = sizeof(arp);
	} else {
		source[0] = SENDER_PREFIX;
		lab_put16(source + 1, packet->slid);
		lab_put24(source + 3, packet->src_qpn);
	}
	memcpy(header, lab_lid_is_multicast(packet->dlid) ? everyone : lab_head_ethernet_address,
	       LAB_ETHERNET_ADDRESS_LEN);
	memcpy(header + ETHERNET_TYPE, packet->payload, 2);
	if (hooks->frame)
		hooks->frame(hooks->context, header, payload, len);
	return true;
}

void lab_gateway_receive(struct lab_head *head, const struct lab_packet *packet)
{
	if (is_for_gateway(head, packet) && pass_to_ethernet(head, packet))
		head->world->stats.gateway_to_ethernet++;
	else
		head->world->stats.gateway_dropped++;
}

/* RFC 4391, section 4. The Ethernet address holds only 23 of the 28 bits. */
static const uint8_t *group_of(struct lab_head *head, const uint8_t *ip, size_t len)
{
	uint8_t mgid[LAB_GID_LEN];

	if (len < IPV4_DESTINATION + IPV4_ADDRESS_LEN)
		return NULL;
	memcpy(mgid, head->groups[0].record + MEMBER_MGID, sizeof(mgid));
	lab_put32(mgid + 12, lab_get32(ip + IPV4_DESTINATION) & IPV4_GROUP_MASK);
	return lab_sa_join_to_send(head, mgid);
}

static bool address_to_group(const uint8_t *group, struct lab_packet *packet)
{
	if (!group)
		return false;
	packet->dlid = lab_get16(group + MEMBER_MLID);
	packet->dest_qpn = LAB_QPN_MULTICAST;
	packet->has_grh = true;
	lab_put64(packet->grh.sgid, LAB_SUBNET_PREFIX);
	lab_put64(packet->grh.sgid + 8, LAB_HEAD_GUID);
	memcpy(packet->grh.dgid, group + MEMBER_MGID, LAB_GID_LEN);
	return true;
}

static bool address_packet(struct lab_head *head, const uint8_t *destination,
			   const uint8_t *payload, size_t len, struct lab_neighbour *neighbour,
			   struct lab_packet *packet)
{
	if (destination[0] == SENDER_PREFIX) {
		packet->dlid = lab_get16(destination + 1);
		packet->dest_qpn = lab_get24(destination + 3);
		return true;
	}
	if (!memcmp(destination, everyone, sizeof(everyone)))
		return address_to_group(head->groups[0].record, packet);
	if (lab_frame_is_for_ipv4_group(destination))
		return address_to_group(group_of(head, payload, len), packet);
	if (!neighbour)
		return false;
	if (!neighbour->link || neighbour->link->peer_guid != lab_get64(neighbour->gid + 8))
		neighbour->link = lab_sm_find_gid(head, neighbour->gid);
	if (!neighbour->link)
		return false;
	packet->dlid = neighbour->link->lid;
	packet->dest_qpn = neighbour->qpn_and_flags & 0xffffff;
	return true;
}

static void put_arp(uint8_t *to, const uint8_t *arp, const struct lab_neighbour *neighbour)
{
	uint8_t *target = to + ARP_SENDER + IPOIB_ADDRESS_LEN + IPV4_ADDRESS_LEN;

	convert_arp(to, ARP_INFINIBAND, IPOIB_ADDRESS_LEN, arp);
	lab_put32(to + ARP_SENDER, LAB_HEAD_QPN);
	lab_put64(to + ARP_SENDER + 4, LAB_SUBNET_PREFIX);
	lab_put64(to + ARP_SENDER + 12, LAB_HEAD_GUID);
	if (neighbour && lab_get16(arp + ARP_OPERATION) == ARP_REPLY) {
		lab_put32(target, neighbour->qpn_and_flags);
		memcpy(target + 4, neighbour->gid, LAB_GID_LEN);
	}
}

static bool pass_to_fabric(struct lab_head *head, const uint8_t *header, const uint8_t *payload,
			   size_t len)
{
	const struct lab_world *world = head->world;
	struct lab_neighbour *neighbour = find_neighbour(head, header);
	struct lab_packet packet = {
		.slid = LAB_HEAD_LID,
		.opcode = LAB_OP_UD_SEND,
		.pkey = lab_world_has_fault(world, LAB_FAULT_WRONG_PKEY)
				? FOREIGN_PKEY
				: world->config.partitions[0].pkey | LAB_PKEY_FULL,
		.psn = head->gateway_psn++ & 0xffffff,
		.qkey = world->config.qkey + lab_world_has_fault(world, LAB_FAULT_WRONG_QKEY),
		.src_qpn = LAB_HEAD_QPN,
	};
	uint8_t bytes[LAB_PACKET_MAX], *body;

	if (len + IPOIB_HEADER_LEN > world->config.mtu ||
	    !address_packet(head, header, payload, len, neighbour, &packet))
		return false;
	body = bytes + lab_packet_header_len(&packet);
	lab_put32(body, (uint32_t)lab_get16(header + ETHERNET_TYPE) << 16);
	if (lab_get16(header + ETHERNET_TYPE) == ETHERTYPE_ARP) {
		if (!is_arp(payload, len, ARP_ETHERNET, LAB_ETHERNET_ADDRESS_LEN))
			return false;
		put_arp(body + IPOIB_HEADER_LEN, payload, neighbour);
		len = ARP_INFINIBAND_LEN;
	} else {
		memcpy(body + IPOIB_HEADER_LEN, payload, len);
	}
	packet.payload = body;
	packet.payload_len = IPOIB_HEADER_LEN + len;
	return lab_link_send(&head->port, bytes, lab_packet_build(&packet, bytes));
}

void lab_gateway_send(struct lab_head *head, const uint8_t *header, const uint8_t *payload,
		      size_t len)
{
	if (pass_to_fabric(head, header, payload, len))
		head->world->stats.gateway_to_fabric++;
	else
		head->world->stats.gateway_dropped++;
}
