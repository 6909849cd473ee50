#include <stdlib.h>
#include <string.h>

#include <ipxe/endian.h>
#include <ipxe/ipoib.h>
#include <ipxe/net_settings.h>

#include "platform/host/host.h"
#include "fake_net.h"
#include "unit.h"

#define IPOIB_ADDRESS_BYTES 20
#define BROADCAST_QPN 0xff
#define CONNECTED_SLOTS 16

struct frame {
	struct list link;
	uint64_t due;
	uint16_t ethertype;
	bool damaged;
	struct link_address to;
	size_t len;
	uint8_t bytes[];
};

void pattern_fill(uint8_t *to, uint64_t position, size_t len)
{
	for (size_t i = 0; i < len; i++)
		to[i] = pattern_byte(position + i);
}

bool pattern_matches(const uint8_t *bytes, uint64_t position, size_t len)
{
	for (size_t i = 0; i < len; i++)
		if (bytes[i] != pattern_byte(position + i))
			return false;
	return true;
}

uint32_t fake_random(struct fake_net *net, uint32_t bound)
{
	return test_random(&net->seed, bound);
}

static bool happens(struct fake_net *net, unsigned int thousandths)
{
	return thousandths && fake_random(net, 1000) < thousandths;
}

static uint16_t sum_of(const uint8_t *bytes, size_t len, uint64_t sum)
{
	for (size_t i = 0; i < len; i++)
		sum += i % 2 ? bytes[i] : bytes[i] << 8;
	return sum ? (sum - 1) % 0xffff + 1 : 0;
}

static uint64_t pseudo_sum(ipv4_t from, ipv4_t to, uint8_t protocol, size_t len)
{
	return protocol == 1 ? 0 : (uint64_t)from + to + protocol + len;
}

void wire_seal(uint8_t *payload, size_t len, size_t offset, ipv4_t from, ipv4_t to,
	       uint8_t protocol)
{
	uint16_t checksum;

	store_be16(payload + offset, 0);
	checksum = ~sum_of(payload, len, pseudo_sum(from, to, protocol, len));
	store_be16(payload + offset, checksum ? checksum : 0xffff);
}

struct span wire_ip(uint8_t *to_buffer, ipv4_t from, ipv4_t to, uint8_t protocol, uint16_t id,
		    uint16_t fragment, struct span payload)
{
	if (payload.len)
		memmove(to_buffer + 20, payload.data, payload.len);
	memset(to_buffer, 0, 20);
	to_buffer[0] = 0x45;
	store_be16(to_buffer + 2, 20 + payload.len);
	store_be16(to_buffer + 4, id);
	store_be16(to_buffer + 6, fragment);
	to_buffer[8] = 64;
	to_buffer[9] = protocol;
	store_be32(to_buffer + 12, from);
	store_be32(to_buffer + 16, to);
	store_be16(to_buffer + 10, ~sum_of(to_buffer, 20, 0));
	return span_of(to_buffer, 20 + payload.len);
}

struct span wire_udp(uint8_t *to_buffer, ipv4_t from, uint16_t from_port, ipv4_t to,
		     uint16_t to_port, struct span body)
{
	memmove(to_buffer + 8, body.data, body.len);
	store_be16(to_buffer, from_port);
	store_be16(to_buffer + 2, to_port);
	store_be16(to_buffer + 4, 8 + body.len);
	wire_seal(to_buffer, 8 + body.len, 6, from, to, 17);
	return span_of(to_buffer, 8 + body.len);
}

/* Where a link address has the byte that changes when its owner restarts. */
static size_t qpn_at(size_t address_len)
{
	return address_len == IPOIB_ADDRESS_BYTES ? 3 : 1;
}

/* A neighbour's link address ends with its IP address, so that a test can tell the next hop. */
static struct span write_arp(uint8_t *to_buffer, size_t len, uint16_t operation, ipv4_t sender,
			     uint8_t qpn, ipv4_t target)
{
	memset(to_buffer, 0, 16 + 2 * len);
	store_be16(to_buffer, len == IPOIB_ADDRESS_BYTES ? 32 : 1);
	store_be16(to_buffer + 2, 0x0800);
	to_buffer[4] = len;
	to_buffer[5] = 4;
	store_be16(to_buffer + 6, operation);
	to_buffer[8 + qpn_at(len)] = qpn;
	store_be32(to_buffer + 4 + len, sender);
	store_be32(to_buffer + 8 + len, sender);
	store_be32(to_buffer + 12 + 2 * len, target);
	return span_of(to_buffer, 16 + 2 * len);
}

struct span wire_arp(uint8_t *to_buffer, uint16_t operation, ipv4_t sender, uint8_t qpn,
		     ipv4_t target)
{
	return write_arp(to_buffer, IPOIB_ADDRESS_BYTES, operation, sender, qpn, target);
}

static void schedule_delivery(struct fake_net *net)
{
	const struct frame *in = list_first(&net->to_node, struct frame, link);
	const struct frame *out = list_first(&net->to_peer, struct frame, link);

	if (in || out)
		timer_start_at(&net->delivery,
			       MIN(in ? in->due : DEADLINE_NEVER, out ? out->due : DEADLINE_NEVER));
}

static struct frame *enqueue(struct fake_net *net, struct list *queue, uint16_t ethertype,
			     struct span head, struct span body)
{
	struct frame *frame = calloc(1, sizeof(*frame) + head.len + body.len);
	struct list *place = queue;

	ASSERT(frame);
	frame->due = host_clock_peek() + net->latency_us + fake_random(net, net->jitter_us + 1);
	if (net->gap_us && !list_is_empty(queue))
		frame->due =
			MAX(frame->due, list_last(queue, struct frame, link)->due + net->gap_us);
	frame->ethertype = ethertype;
	frame->len = head.len + body.len;
	memcpy(frame->bytes, head.data, head.len);
	if (body.len)
		memcpy(frame->bytes + head.len, body.data, body.len);
	while (place->prev != queue &&
	       container_of(place->prev, struct frame, link)->due > frame->due)
		place = place->prev;
	list_append(place, &frame->link);
	schedule_delivery(net);
	return frame;
}

static void send_to_node(struct fake_net *net, uint16_t ethertype, struct span bytes)
{
	int copies = happens(net, net->loss) ? 0 : 1 + happens(net, net->duplication);

	while (copies--) {
		struct frame *frame =
			enqueue(net, &net->to_node, ethertype, bytes, span_of(NULL, 0));

		frame->damaged = ethertype == ETHERTYPE_IPV4 && happens(net, net->corruption);
		if (frame->damaged)
			frame->bytes[fake_random(net, frame->len)] ^= 1 << fake_random(net, 8);
	}
}

void fake_send_ip(struct fake_net *net, ipv4_t from, ipv4_t to, uint8_t protocol,
		  struct span payload)
{
	static uint8_t buffer[FAKE_MAX_PACKET];
	size_t room = MAX(net->device.mtu, net->connected_mtu) - 20, offset = 0;

	if (payload.len > room && net->drop_fragments)
		return;
	net->ip_id++;
	do {
		struct span piece = {};

		span_take(&payload, payload.len > room ? room / 8 * 8 : payload.len, &piece);
		send_to_node(net, ETHERTYPE_IPV4,
			     wire_ip(buffer, from, to, protocol, net->ip_id,
				     offset / 8 | (payload.len ? 0x2000 : 0), piece));
		offset += piece.len;
	} while (payload.len);
}

void fake_send_udp(struct fake_net *net, ipv4_t from, uint16_t from_port, ipv4_t to,
		   uint16_t to_port, struct span body)
{
	static uint8_t buffer[FAKE_MAX_PACKET];

	fake_send_ip(net, from, to, 17, wire_udp(buffer, from, from_port, to, to_port, body));
}

void fake_send_unreachable(struct fake_net *net, const struct wire_packet *about, uint8_t code)
{
	uint8_t icmp[8 + 20 + 8] = { 3, code };

	wire_ip(icmp + 8, about->from, about->to, about->protocol, 1, 0,
		span_of(about->payload.data, 8));
	wire_seal(icmp, sizeof(icmp), 2, 0, 0, 1);
	fake_send_ip(net, about->next_hop, about->from, 1, span_of(icmp, sizeof(icmp)));
}

static void hand_to_stack(struct fake_net *net, uint16_t ethertype, struct span bytes,
			  bool verified)
{
	struct netdev_packet packet = { .ethertype = ethertype,
					.bytes = bytes,
					.checksum_verified = verified,
					.ring_slots = net->connected_mtu ? CONNECTED_SLOTS
									 : net->device.rx_slots };

	netdev_receive(&net->device, &packet);
}

void fake_inject(struct fake_net *net, uint16_t ethertype, struct span bytes)
{
	uint8_t *block = malloc(bytes.len + 1);

	ASSERT(block);
	memcpy(block + 1, bytes.data, bytes.len);
	hand_to_stack(net, ethertype, span_of(block + 1, bytes.len), false);
	netdev_receive_done(&net->device);
	free(block);
}

static void peer_takes_arp(struct fake_net *net, const struct frame *frame)
{
	const uint8_t *arp = frame->bytes;
	size_t len = net->address_len;
	ipv4_t sender = load_be32(arp + 8 + len), target = load_be32(arp + 12 + 2 * len);
	uint8_t reply[56];

	ASSERT(frame->len == 16 + 2 * len &&
	       load_be64(arp) >> 16 == (len == 6 ? 0x000108000604 : 0x002008001404));
	ASSERT(!memcmp(arp + 8, &net->device.address, len));
	if (load_be16(arp + 6) == 2) {
		ASSERT(!memcmp(arp + 12 + len, &frame->to, len));
		net->arp_replies++;
	} else if (sender == target) {
		net->announcements++;
	} else {
		net->arp_requests++;
		net->arp_broadcasts += frame->to.bytes[qpn_at(len)] == BROADCAST_QPN;
		if (target != ABSENT_IP)
			send_to_node(net, ETHERTYPE_ARP,
				     write_arp(reply, len, 2, target, net->peer_qpn, sender));
	}
}

/* Fragments from the node are expected in order. */
static void peer_takes_ip(struct fake_net *net, const struct frame *frame)
{
	const uint8_t *ip = frame->bytes;
	uint16_t fragment = load_be16(ip + 6);
	size_t offset = (fragment & 0x1fff) * 8UL, len = offset + frame->len - 20;
	struct wire_packet packet = { .from = load_be32(ip + 12),
				      .to = load_be32(ip + 16),
				      .next_hop = load_be32(frame->to.bytes + net->address_len - 4),
				      .protocol = ip[9],
				      .payload = span_of(net->assembly, len) };

	ASSERT(ip[0] == 0x45 && load_be16(ip + 2) == frame->len && sum_of(ip, 20, 0) == 0xffff);
	memcpy(net->assembly + offset, ip + 20, frame->len - 20);
	net->fragments_sent += fragment != 0;
	if (fragment & 0x2000)
		return;
	ASSERT(sum_of(net->assembly, len, pseudo_sum(packet.from, packet.to, ip[9], len)) ==
	       0xffff);
	packet.from_port = load_be16(net->assembly);
	packet.to_port = load_be16(net->assembly + 2);
	if (packet.protocol == 17) {
		ASSERT(load_be16(net->assembly + 4) == len);
		packet.udp_body = span_of(net->assembly + 8, len - 8);
	}
	if (net->on_packet)
		net->on_packet(net, &packet);
}

/* NOLINTBEGIN(clang-analyzer-unix.Malloc): it misses that a taken frame left its list */
static struct frame *take_due(struct list *queue, uint64_t now)
{
	struct frame *frame = list_first(queue, struct frame, link);

	if (!frame || frame->due > now)
		return NULL;
	list_remove(&frame->link);
	return frame;
}

static void deliver(struct timer *timer)
{
	struct fake_net *net = container_of(timer, struct fake_net, delivery);
	uint64_t now = host_clock_peek();
	unsigned int count = 0;
	struct frame *frame;

	for (; (frame = take_due(&net->to_peer, now)); free(frame)) {
		uint8_t qpn = frame->to.bytes[qpn_at(net->address_len)];

		if (qpn != BROADCAST_QPN && qpn != net->peer_qpn)
			continue;
		if (frame->ethertype == ETHERTYPE_ARP)
			peer_takes_arp(net, frame);
		else
			peer_takes_ip(net, frame);
	}
	for (; (frame = take_due(&net->to_node, now)); free(frame)) {
		if (++count > net->device.rx_slots)
			net->overruns++;
		else if (net->device.link_up)
			hand_to_stack(net, frame->ethertype, span_of(frame->bytes, frame->len),
				      net->card_checksums && !frame->damaged);
	}
	if (count)
		netdev_receive_done(&net->device);
	schedule_delivery(net);
}
/* NOLINTEND(clang-analyzer-unix.Malloc) */

static struct fake_net *net_of(struct netdev *device)
{
	return container_of(device, struct fake_net, device);
}

static int fake_open(struct netdev *device)
{
	net_of(device)->opens++;
	netdev_set_link(device, !net_of(device)->uncabled);
	return 0;
}

static void fake_close(struct netdev *device)
{
	net_of(device)->closes++;
}

static enum link_stage fake_stage(struct netdev *device)
{
	return device->link_up ? LINK_UP : net_of(device)->uncabled ? LINK_NO_CABLE : LINK_CABLED;
}

static int fake_explain_link(struct netdev *device)
{
	return error_set(-ENOLINK, "%s: no cable.", device->name);
}

static int fake_transmit(struct netdev *device, const struct link_address *to, uint16_t ethertype,
			 struct span head, struct span body)
{
	struct fake_net *net = net_of(device);

	if (!happens(net, net->loss))
		enqueue(net, &net->to_peer, ethertype, head, body)->to = *to;
	return 0;
}

static uint32_t fake_receive_mtu(struct netdev *device, const struct link_address *peer)
{
	(void)peer;
	return MAX(device->mtu, net_of(device)->connected_mtu);
}

static const struct netdev_ops fake_ops = { .open = fake_open,
					    .close = fake_close,
					    .stage = fake_stage,
					    .explain_link = fake_explain_link,
					    .transmit = fake_transmit,
					    .receive_mtu = fake_receive_mtu };

static struct fake_net *create(unsigned int port, size_t address_len)
{
	struct fake_net *net = calloc(1, sizeof(*net));

	ASSERT(net);
	host_clock_fake(NULL);
	host_console_capture();
	/* So that the firmware's random numbers are the same in every run. */
	host_set_entropy(false);
	host_set_wall_clock(1);
	net->device.ops = &fake_ops;
	net->device.port = port;
	net->address_len = address_len;
	memset(&net->device.broadcast, BROADCAST_QPN, address_len);
	net->device.mtu = 2044;
	net->device.rx_slots = 512;
	net->latency_us = 50;
	net->peer_qpn = 1;
	net->seed = 1;
	list_init(&net->to_node);
	list_init(&net->to_peer);
	net->delivery.expired = deliver;
	return net;
}

struct fake_net *fake_net_create(unsigned int port)
{
	struct fake_net *net = create(port, IPOIB_ADDRESS_BYTES);
	uint8_t guid[GUID_BYTES];

	store_be64(guid, 0xf452140300280580 + port);
	ipoib_set_guid(&net->device, guid);
	net->device.address.bytes[3] = 0x48;
	memcpy(net->device.address.bytes + 12, guid, 8);
	netdev_register(&net->device);
	return net;
}

struct fake_net *fake_net_create_with_mac(const struct link_type *type, struct device *parent,
					  unsigned int port)
{
	struct fake_net *net = create(port, MAC_BYTES);
	const uint8_t mac[MAC_BYTES] = { 2, 0x48, 0, 0, 0, port };

	net->device.type = type;
	net->device.parent = parent;
	net->device.mtu = 1500;
	memcpy(net->device.hwaddr, mac, MAC_BYTES);
	memcpy(net->device.base_mac, mac, MAC_BYTES);
	memcpy(&net->device.address, mac, MAC_BYTES);
	netdev_register(&net->device);
	return net;
}

struct fake_net *fake_net_create_configured(void)
{
	struct fake_net *net = fake_net_create(1);
	int rc = settings_set("net0/ip", "192.0.2.100");

	rc |= settings_set("net0/gateway", "192.0.2.254");
	rc |= netdev_open(&net->device);
	ASSERT(!rc);
	return net;
}

void fake_net_destroy(struct fake_net *net)
{
	netdev_unregister(&net->device);
	timer_stop(&net->delivery);
	list_for_each_safe(struct frame, frame, &net->to_node, link)
		free(frame);
	list_for_each_safe(struct frame, frame, &net->to_peer, link)
		free(frame);
	free(net);
}
