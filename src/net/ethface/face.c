/* Ethernet frames to and from the packets of another link, and the six-byte names of our peers. */
#include <ipxe/endian.h>
#include <ipxe/ipv4_transport.h>
#include <ipxe/memory.h>
#include <ipxe/shutdown.h>
#include <ipxe/string.h>
#include <ipxe/tcp.h>

#include "face.h"

/* The pollers run only when this is empty, so the card's deep ring holds the rest of a burst. */
#define QUEUE_FRAMES 64
#define PEERS 128

enum {
	FRAME_SOURCE = MAC_BYTES,
	FRAME_TYPE = 2 * MAC_BYTES,
	MAC_IS_GROUP = 0x01,
	MAC_IS_LOCAL = 0x02,
	IP_LENGTH = 2,
	IP_FRAGMENT_OFFSET = 0x1fff,
	DNS_PORT = 53,
};

enum {
	ARP_PROTOCOL = 2,
	ARP_HARDWARE_LEN = 4,
	ARP_PROTOCOL_LEN = 5,
	ARP_OPERATION = 6,
	ARP_SENDER = 8,
	ARP_REQUEST = 1,
	ARP_ETHERNET = 1,
	IP_BYTES = 4,
};

struct face_peer {
	uint8_t mac[MAC_BYTES];
	struct link_address address;
	uint64_t used_at; /* by `uses`; 0: the entry is free */
};

struct ethface {
	struct netdev *device; /* NULL once it has been removed */
	struct dhcp_identity_bytes identity;
	uint64_t uses;
	struct face_peer peers[PEERS];
	unsigned int queued, taken;
	struct frame {
		uint16_t len;
		uint8_t bytes[ETHERNET_FRAME_MAX];
	} queue[QUEUE_FRAMES];
};

static struct face_peer *peer_of_mac(struct ethface *face, const uint8_t *mac)
{
	for (struct face_peer *peer = face->peers; peer < face->peers + PEERS; peer++)
		if (peer->used_at && memcmp(peer->mac, mac, MAC_BYTES) == 0)
			return peer;
	return NULL;
}

/* A peer is its hwaddr: one that restarts may have another link address, and keeps its name. */
static struct face_peer *peer_of_address(struct ethface *face, const struct link_address *address)
{
	const struct link_type *type = face->device->type;
	size_t at = type->address_len - type->hwaddr_len;
	const uint8_t *hwaddr = address->bytes + at;
	struct face_peer *oldest = face->peers;

	for (struct face_peer *peer = face->peers; peer < face->peers + PEERS; peer++) {
		if (peer->used_at &&
		    memcmp(peer->address.bytes + at, hwaddr, type->hwaddr_len) == 0) {
			peer->used_at = ++face->uses;
			return peer;
		}
		if (peer->used_at < oldest->used_at)
			oldest = peer;
	}

	uint8_t mac[MAC_BYTES];

	type->mac_of_peer(hwaddr, mac);
	while (peer_of_mac(face, mac) || memcmp(mac, face->device->mac, MAC_BYTES) == 0)
		mac[1]++;
	memcpy(oldest->mac, mac, MAC_BYTES);
	oldest->address = *address;
	oldest->used_at = ++face->uses;
	return oldest;
}

static size_t arp_bytes(size_t hardware_len)
{
	return ARP_SENDER + 2 * (hardware_len + IP_BYTES);
}

static bool is_arp(struct span packet, size_t hardware_len)
{
	return packet.len >= arp_bytes(hardware_len) &&
	       load_be16(packet.data + ARP_PROTOCOL) == ETHERTYPE_IPV4 &&
	       packet.data[ARP_HARDWARE_LEN] == hardware_len &&
	       packet.data[ARP_PROTOCOL_LEN] == IP_BYTES;
}

/* Writes `from` again with hardware addresses of the other kind. A request names no target. */
static size_t convert_arp(uint8_t *to, const uint8_t *from, uint16_t hardware, size_t hardware_len,
			  const void *sender, const void *target)
{
	size_t old_len = from[ARP_HARDWARE_LEN];
	uint8_t *second = to + ARP_SENDER + hardware_len + IP_BYTES;

	memcpy(to, from, ARP_SENDER);
	store_be16(to, hardware);
	to[ARP_HARDWARE_LEN] = hardware_len;
	memcpy(to + ARP_SENDER, sender, hardware_len);
	memcpy(second - IP_BYTES, from + ARP_SENDER + old_len, IP_BYTES);
	memcpy(second, target, hardware_len);
	if (load_be16(from + ARP_OPERATION) == ARP_REQUEST)
		memset(second, 0, hardware_len);
	memcpy(second + hardware_len, from + arp_bytes(old_len) - IP_BYTES, IP_BYTES);
	return arp_bytes(hardware_len);
}

static void enqueue(struct ethface *face, const struct netdev_packet *packet)
{
	struct frame *frame = &face->queue[face->queued++ % QUEUE_FRAMES];
	uint8_t *payload = frame->bytes + ETHERNET_HEADER_BYTES;
	const uint8_t *mac = face->device->mac;
	bool arp = packet->ethertype == ETHERTYPE_ARP;
	static const uint8_t stranger[MAC_BYTES] = { MAC_IS_LOCAL };
	struct link_address sender = {};
	const struct link_address *from = arp ? &sender : packet->from;

	if (arp)
		memcpy(&sender, packet->bytes.data + ARP_SENDER, face->device->type->address_len);

	struct face_peer *peer = from ? peer_of_address(face, from) : NULL;

	memset(frame->bytes, 0, ETHERNET_FRAME_LEAST);
	if (packet->multicast)
		memset(frame->bytes, 0xff, MAC_BYTES);
	else
		memcpy(frame->bytes, mac, MAC_BYTES);
	memcpy(frame->bytes + FRAME_SOURCE, peer ? peer->mac : stranger, MAC_BYTES);
	store_be16(frame->bytes + FRAME_TYPE, packet->ethertype);

	size_t len = packet->bytes.len;
	if (arp && peer) {
		peer->address = *from;
		len = convert_arp(payload, packet->bytes.data, ARP_ETHERNET, MAC_BYTES, peer->mac,
				  mac);
	} else {
		memcpy(payload, packet->bytes.data, len);
		face_translate_dhcp_reply(payload, len, &face->identity, mac);
	}
	frame->len = MAX(ETHERNET_HEADER_BYTES + len, ETHERNET_FRAME_LEAST);
}

static void enqueue_as_it_is(struct ethface *face, const struct netdev_packet *packet)
{
	struct frame *frame = &face->queue[face->queued++ % QUEUE_FRAMES];
	struct span header = packet->frame_header;

	memcpy(frame->bytes, header.data, header.len);
	memcpy(frame->bytes + header.len, packet->bytes.data, packet->bytes.len);
	frame->len = header.len + packet->bytes.len;
}

enum reader {
	READER_CLIENT,
	READER_US,
	READER_BOTH,
};

/* A hooked disk keeps its connections beside the client's, and needs names to open new ones. */
static enum reader reader_of(const struct netdev_packet *packet)
{
	struct span rest = packet->bytes;
	const uint8_t *header = rest.data;
	uint16_t from, to;

	if (packet->ethertype == ETHERTYPE_ARP)
		return READER_BOTH;
	if (!shutdown_keeps_cards || packet->ethertype != ETHERTYPE_IPV4 ||
	    rest.len < IPV4_HEADER_BYTES || load_be16(header + IP_FRAGMENT) & IP_FRAGMENT_OFFSET ||
	    !span_take(&rest, (header[0] & 0xf) * 4UL, NULL) || !span_take_be16(&rest, &from) ||
	    !span_take_be16(&rest, &to))
		return READER_CLIENT;
	if (header[IP_PROTOCOL] == IP_PROTOCOL_TCP && tcp_uses_port(to))
		return READER_US;
	return header[IP_PROTOCOL] == IP_PROTOCOL_UDP && from == DNS_PORT ? READER_BOTH
									  : READER_CLIENT;
}

static bool divert(struct netdev *device, const struct netdev_packet *packet)
{
	struct ethface *face = device->divert_data;
	bool arp = packet->ethertype == ETHERTYPE_ARP, as_it_is = packet->frame_header.len;
	enum reader reader = reader_of(packet);

	if (reader == READER_US)
		return false;
	if (!as_it_is && (arp ? !is_arp(packet->bytes, device->type->address_len)
			      : packet->ethertype != ETHERTYPE_IPV4))
		return false;
	if ((as_it_is || !arp) && packet->bytes.len > ETHERNET_MTU)
		netdev_drop(device, DROP_MALFORMED);
	else if (face->queued - face->taken == QUEUE_FRAMES)
		netdev_drop(device, DROP_QUEUE_FULL);
	else if (as_it_is)
		enqueue_as_it_is(face, packet);
	else
		enqueue(face, packet);
	return reader == READER_CLIENT;
}

int ethface_open(struct netdev *device, struct ethface **opened)
{
	if (device->divert)
		return error_set(-EBUSY, "%s: another program is using the interface.",
				 device->name);

	struct ethface *face = mem_alloc(sizeof(*face));
	if (!face)
		return -ENOMEM;
	face->device = device;
	dhcp_identity_of(device, dhcp_identity_in_use(device), &face->identity);
	device->divert = divert;
	device->divert_data = face;
	*opened = face;
	return 0;
}

void ethface_close(struct ethface *face)
{
	if (!face)
		return;
	if (face->device)
		face->device->divert = NULL;
	mem_free(face);
}

static void device_changed(struct netdev *device, enum netdev_change change)
{
	if (change != NETDEV_REMOVED || device->divert != divert)
		return;
	((struct ethface *)device->divert_data)->device = NULL;
	device->divert = NULL;
}

static const struct netdev_watcher face_watcher = { device_changed };
TABLE_ENTRY(netdev_watchers, face_watcher);

static int translate_and_transmit(struct ethface *face, struct span frame)
{
	struct netdev *device = face->device;
	const struct link_address *to;
	uint8_t packet[ETHERNET_MTU];
	struct span header;
	size_t len;

	if (!span_take(&frame, ETHERNET_HEADER_BYTES, &header) || frame.len > ETHERNET_MTU)
		return error_plain(-EINVAL);
	if (!device)
		return error_plain(-ENETDOWN);
	to = &device->broadcast;
	if (!(header.data[0] & MAC_IS_GROUP)) {
		struct face_peer *peer = peer_of_mac(face, header.data);

		if (!peer) {
			netdev_drop(device, DROP_NO_ARP_REPLY);
			return 0;
		}
		peer->used_at = ++face->uses;
		to = &peer->address;
	}

	uint16_t ethertype = load_be16(header.data + FRAME_TYPE);
	if (ethertype == ETHERTYPE_ARP && is_arp(frame, MAC_BYTES)) {
		len = convert_arp(packet, frame.data, device->type->arp_hardware,
				  device->type->address_len, &device->address, to);
	} else if (ethertype == ETHERTYPE_IPV4 && frame.len >= IP_LENGTH + 2) {
		len = MIN(frame.len, load_be16(frame.data + IP_LENGTH)); /* without the padding */
		memcpy(packet, frame.data, len);
		len = face_translate_dhcp_request(packet, len, sizeof(packet), &face->identity);
	} else {
		netdev_drop(device, DROP_UNKNOWN_PROTOCOL);
		return 0;
	}

	return netdev_transmit(device, to, ethertype, span_of(packet, len), span_of(NULL, 0));
}

int ethface_transmit(struct ethface *face, struct span frame)
{
	int rc = face->device && face->device->ops->transmit_frame
			 ? netdev_transmit_frame(face->device, frame)
			 : translate_and_transmit(face, frame);

	if (rc == -ENOBUFS) /* A client that only sends has to see its sends complete. */
		tasks_run();
	return rc;
}

bool ethface_peek(struct ethface *face, struct span *frame)
{
	if (face->queued == face->taken)
		tasks_run();
	if (face->queued == face->taken)
		return false;

	const struct frame *oldest = &face->queue[face->taken % QUEUE_FRAMES];
	*frame = span_of(oldest->bytes, oldest->len);
	return true;
}

void ethface_pop(struct ethface *face)
{
	if (face->queued != face->taken)
		face->taken++;
}
