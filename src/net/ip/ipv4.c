/* IPv4 packets in and out (RFC 791). */
#include <ipxe/endian.h>
#include <ipxe/random.h>
#include <ipxe/string.h>

#include "ip.h"

#define VERSION_4_NO_OPTIONS 0x45
#define MORE_FRAGMENTS 0x2000
#define FRAGMENT_OFFSET 0x1fff /* in units of 8 bytes */
#define TIME_TO_LIVE 64
#define FIRST_MULTICAST IPV4(224, 0, 0, 0)
#define EVERY_HOST_TAKES 576 /* bytes; option 26 cannot go below that */
#define FIRST_DYNAMIC_PORT 49152

struct ipv4_header {
	uint8_t version_and_words, service;
	be16 len, id, fragment;
	uint8_t time_to_live, protocol;
	le16 checksum;
	be32 from, to;
};
_Static_assert(sizeof(struct ipv4_header) == IPV4_HEADER_BYTES, "no padding");

struct ipv4_statistics ipv4_statistics;

uint16_t ipv4_random_port(void)
{
	return FIRST_DYNAMIC_PORT + random_below(65536 - FIRST_DYNAMIC_PORT);
}

static uint32_t limit_mtu(const struct netdev *device, uint32_t mtu)
{
	if (!mtu) /* the link has not told yet */
		return EVERY_HOST_TAKES;
	return device->ipv4.mtu ? MIN(mtu, MAX(device->ipv4.mtu, EVERY_HOST_TAKES)) : mtu;
}

uint32_t ipv4_send_mtu(const struct netdev *device)
{
	return limit_mtu(device, device->mtu);
}

uint32_t ipv4_receive_mtu(const struct ipv4_path *path)
{
	struct netdev *device = path->device;
	const struct link_address *peer = arp_resolve(device, path->next_hop);

	if (!peer || !device->ops->receive_mtu)
		return ipv4_send_mtu(device);
	return limit_mtu(device, device->ops->receive_mtu(device, peer));
}

int ipv4_send(const struct ipv4_path *path, ipv4_t to, uint8_t protocol, struct span header,
	      struct span body)
{
	static uint16_t id;
	size_t room = ipv4_send_mtu(path->device) - IPV4_HEADER_BYTES;
	size_t offset = 0;
	struct {
		struct ipv4_header ip;
		uint8_t transport[IPV4_MAX_TRANSPORT_HEADER];
	} head;

	if (header.len + body.len > IPV4_MAX_PAYLOAD)
		return error_plain(-EMSGSIZE);
	ASSERT(header.len <= sizeof(head.transport));
	memcpy(head.transport, header.data, header.len);
	ipv4_statistics.out_requests++;
	id = id ? id + 1U : random_u32();

	for (size_t header_len = header.len;; header_len = 0) {
		bool more = header_len + body.len > room;
		size_t len = more ? align_down(room, 8) : header_len + body.len;
		struct span piece = {};
		int rc;

		span_take(&body, len - header_len, &piece);
		head.ip = (struct ipv4_header){
			.version_and_words = VERSION_4_NO_OPTIONS,
			.len = cpu_to_be16(IPV4_HEADER_BYTES + len),
			.id = cpu_to_be16(id),
			.fragment = cpu_to_be16(offset / 8 | (more ? MORE_FRAGMENTS : 0)),
			.time_to_live = TIME_TO_LIVE,
			.protocol = protocol,
			.from = cpu_to_be32(path->source),
			.to = cpu_to_be32(to),
		};
		head.ip.checksum = cpu_to_le16(
			checksum_finish(checksum_add(0, span_of(&head.ip, sizeof(head.ip)))));
		rc = arp_transmit(path->device, path->next_hop,
				  span_of(&head, IPV4_HEADER_BYTES + header_len), piece);
		if (rc)
			return rc;
		ipv4_statistics.out_transmits++;
		ipv4_statistics.out_octets += IPV4_HEADER_BYTES + len;
		if (!more)
			return 0;
		offset += len;
	}
}

const struct ipv4_protocol *ipv4_find_protocol(uint8_t number)
{
	table_for_each(ipv4_protocols, protocol) {
		if (protocol->number == number)
			return protocol;
	}
	return NULL;
}

static enum ipv4_audience audience_of(const struct netdev *device, ipv4_t to)
{
	if (to && to == device->ipv4.address)
		return IPV4_TO_US;
	return ipv4_is_broadcast(device, to) ? IPV4_TO_ALL : IPV4_TO_ANOTHER;
}

/* Returns why the packet is of no use, or DROP_REASONS if it was taken. */
static enum netdev_drop take_packet(struct netdev *device, const struct netdev_packet *frame)
{
	struct ipv4_packet packet = {
		.device = device,
		.checksum_verified = frame->checksum_verified,
		.ring_slots = frame->ring_slots,
	};
	const struct ipv4_protocol *protocol;
	struct span rest = frame->bytes;
	struct ipv4_header header;
	size_t header_len, len;
	uint16_t fragment;

	if (rest.len < sizeof(header))
		return DROP_MALFORMED;
	__builtin_memcpy(&header, rest.data, sizeof(header));
	header_len = (header.version_and_words & 0xf) * 4UL;
	len = be16_to_cpu(header.len);
	if (header.version_and_words >> 4 != 4 || header_len < sizeof(header) || len < header_len ||
	    !span_take(&rest, header_len, &packet.header) ||
	    !span_take(&rest, len - header_len, &packet.payload))
		return DROP_MALFORMED;
	if (!packet.checksum_verified && checksum_finish(checksum_add(0, packet.header)))
		return DROP_CHECKSUM;

	packet.from = be32_to_cpu(header.from);
	packet.to = be32_to_cpu(header.to);
	packet.protocol = header.protocol;
	packet.audience = audience_of(device, packet.to);
	if (packet.from >= FIRST_MULTICAST || ipv4_is_broadcast(device, packet.from))
		return DROP_MALFORMED;
	if (packet.audience != IPV4_TO_US && packet.protocol != IP_PROTOCOL_UDP)
		return DROP_NOT_FOR_US;
	protocol = ipv4_find_protocol(packet.protocol);
	if (!protocol)
		return DROP_UNKNOWN_PROTOCOL;

	fragment = be16_to_cpu(header.fragment) & (MORE_FRAGMENTS | FRAGMENT_OFFSET);
	ipv4_statistics.reassembly_required += !!fragment;
	if (!fragment || ipv4_reassemble(&packet, header.id, (fragment & FRAGMENT_OFFSET) * 8UL,
					 !(fragment & MORE_FRAGMENTS))) {
		ipv4_statistics.in_delivers++;
		protocol->receive(&packet);
	}
	return DROP_REASONS;
}

void ipv4_receive(struct netdev *device, const struct netdev_packet *frame)
{
	enum netdev_drop reason = take_packet(device, frame);

	ipv4_statistics.in_receives++;
	ipv4_statistics.in_octets += frame->bytes.len;
	if (reason == DROP_REASONS)
		return;
	netdev_drop(device, reason);
	if (reason == DROP_NOT_FOR_US)
		ipv4_statistics.in_address_errors++;
	else if (reason == DROP_UNKNOWN_PROTOCOL)
		ipv4_statistics.in_unknown_protocols++;
	else
		ipv4_statistics.in_header_errors++;
}
