/* The Ethernet face, over a device that only records what it is given. */
#include <stdlib.h>

#include <ipxe/dhcp.h>
#include <ipxe/endian.h>
#include <ipxe/ethface.h>
#include <ipxe/ipoib.h>

#include "platform/host/host.h"
#include "unit.h"

#define DHCP_BYTES (20 + 8 + 300)

static struct netdev device;
static struct ethface *face;
static struct link_address head;
static struct {
	unsigned int count;
	struct link_address to;
	uint8_t bytes[2044];
	size_t len;
} sent;
static const uint8_t everyone[6] = { 0xff, 0xff, 0xff, 0xff, 0xff, 0xff };

static int open_device(struct netdev *opened)
{
	netdev_set_link(opened, true);
	return 0;
}

static void close_device(struct netdev *closed)
{
	netdev_set_link(closed, false);
}

static int record(struct netdev *from, const struct link_address *to, uint16_t ethertype,
		  struct span first, struct span second)
{
	(void)from;
	(void)ethertype;
	assert_int_equal(second.len, 0);
	sent.count++;
	sent.to = *to;
	sent.len = first.len;
	memcpy(sent.bytes, first.data, first.len);
	return 0;
}

static int setup(void **state)
{
	static const struct netdev_ops ops = { .open = open_device,
					       .close = close_device,
					       .transmit = record };

	(void)state;
	device = (struct netdev){ .ops = &ops,
				  .address = { { 0, 1, 2, 3, 0xfe, 0x80, [19] = 0x81 } },
				  .broadcast = { { 0, 0xff, 0xff, 0xff, 0xff, 0x12 } },
				  .mtu = 2044 };
	head = (struct link_address){ { 0x80, 0, 0, 0x48, 0xfe, 0x80, [12] = 0, 2, 0xc9, 3, 0, 0xaa,
					0xbb, 0xcc } };
	sent.count = 0;
	ipoib_set_guid(&device, (uint8_t[]){ 0xf4, 0x52, 0x14, 3, 0, 0x28, 5, 0x81 });
	netdev_register(&device);
	return netdev_open(&device) || ethface_open(&device, &face);
}

static int teardown(void **state)
{
	(void)state;
	ethface_close(face);
	netdev_unregister(&device);
	return 0;
}

static int transmit(const uint8_t *to, uint16_t ethertype, const uint8_t *payload, size_t len)
{
	uint8_t frame[1600];

	memcpy(frame, to, 6);
	memcpy(frame + 6, device.mac, 6);
	store_be16(frame + 12, ethertype);
	memcpy(frame + 14, payload, len);
	return ethface_transmit(face, span_of(frame, 14 + len));
}

/* The copy has the exact size, so that reading past it is caught. */
static void deliver(uint16_t ethertype, const uint8_t *bytes, size_t len, bool multicast)
{
	uint8_t *copy = malloc(len + !len);

	netdev_receive(&device,
		       &(struct netdev_packet){ .ethertype = ethertype,
						.bytes = span_of(memcpy(copy, bytes, len), len),
						.from = &head,
						.multicast = multicast });
	free(copy);
}

static struct span take(void)
{
	static uint8_t copy[ETHERNET_FRAME_MAX];
	struct span frame;

	assert_true(ethface_peek(face, &frame));
	frame.data = memcpy(copy, frame.data, frame.len);
	ethface_pop(face);
	return frame;
}

static void build_arp_reply(uint8_t arp[56])
{
	memcpy(arp, (uint8_t[]){ 0, 32, 8, 0, 20, 4, 0, 2 }, 8);
	memcpy(arp + 8, &head, 20);
	store_be32(arp + 28, IPV4(192, 0, 2, 1));
	memcpy(arp + 32, &device.address, 20);
	store_be32(arp + 52, IPV4(192, 0, 2, 9));
}

static struct span head_answers_arp(void)
{
	uint8_t arp[56];

	build_arp_reply(arp);
	deliver(ETHERTYPE_ARP, arp, sizeof(arp), false);
	return take();
}

static uint16_t udp_sum(const uint8_t *ip, size_t len)
{
	uint64_t sum = checksum_pseudo_header(load_be32(ip + 12), load_be32(ip + 16), 17, len - 20);

	return checksum_finish(checksum_add(sum, span_of(ip + 20, len - 20)));
}

static void seal(uint8_t *ip, size_t len)
{
	store_be16(ip + 2, len);
	store_be16(ip + 10, 0);
	store_le16(ip + 10, checksum_finish(checksum_add(0, span_of(ip, 20))));
	store_be32(ip + 24, (len - 20) << 16);
	store_le16(ip + 26, udp_sum(ip, len));
}

static void assert_sealed(const uint8_t *ip, size_t len)
{
	assert_int_equal(load_be16(ip + 2), len);
	assert_int_equal(checksum_finish(checksum_add(0, span_of(ip, 20))), 0);
	assert_int_equal(udp_sum(ip, len), 0);
}

static void build_dhcp(uint8_t ip[DHCP_BYTES], bool reply)
{
	static const uint8_t options[] = { 0x63, 0x82, 0x53, 0x63, 53, 1, 1,   61, 3,
					   1,	 2,    3,    0,	   77, 1, 'x', 255 };

	memset(ip, 0, DHCP_BYTES);
	memcpy(ip, (uint8_t[]){ 0x45, [8] = 64, 17, [16] = 255, 255, 255, 255 }, 20);
	store_be32(ip + 20, reply ? 67 << 16 | 68 : 68 << 16 | 67);
	memcpy(ip + 28, (uint8_t[]){ 1 + reply, 1, 6 }, 3);
	memcpy(ip + 28 + 28, device.mac, 6);
	memcpy(ip + 28 + 236, options, sizeof(options));
	seal(ip, DHCP_BYTES);
}

static void arp_is_translated_both_ways(void **state)
{
	uint8_t request[46] = { 0, 1, 8, 0, 6, 4, 0, 1, [14] = 192, 0, 2, 9, [24] = 192, 0, 2, 1 };
	uint8_t expected[56] = {
		0, 32, 8, 0, 20, 4, 0, 1, [28] = 192, 0, 2, 9, [52] = 192, 0, 2, 1
	};

	(void)state;
	memcpy(expected + 8, &device.address, 20);
	assert_int_equal(transmit(everyone, ETHERTYPE_ARP, request, sizeof(request)), 0);
	assert_int_equal(sent.len, sizeof(expected));
	assert_memory_equal(sent.bytes, expected, sizeof(expected));
	assert_memory_equal(&sent.to, &device.broadcast, 20);

	struct span frame = head_answers_arp();
	assert_int_equal(frame.len, 60);
	assert_memory_equal(frame.data,
			    "\xf4\x52\x14\x28\x05\x81\x02\xca\x02\xaa\xbb\xcc\x08\x06"
			    "\0\1\x08\0\6\4\0\2\x02\xca\x02\xaa\xbb\xcc\xc0\0\2\1"
			    "\xf4\x52\x14\x28\x05\x81\xc0\0\2\x09",
			    42);

	request[7] = 2;
	assert_int_equal(transmit(frame.data + 6, ETHERTYPE_ARP, request, sizeof(request)), 0);
	assert_memory_equal(sent.bytes + 32, &head, 20);
	assert_memory_equal(&sent.to, &head, 20);
}

static void peers_keep_their_names_and_never_share_one(void **state)
{
	uint8_t first[6], ip[46] = { 0x45, 0, 0, 20 };

	(void)state;
	memcpy(first, head_answers_arp().data + 6, 6);
	head.bytes[3]++; /* it restarts, with another QPN */
	assert_memory_equal(head_answers_arp().data + 6, first, 6);

	struct link_address restarted = head;
	head.bytes[12] ^= 1; /* another GUID that folds to the same bytes */
	head.bytes[14] ^= 1;
	assert_memory_not_equal(head_answers_arp().data + 6, first, 6);
	for (int i = 0; i < 300; i++) { /* one in use outlasts a crowd */
		store_be16(head.bytes + 18, i);
		head_answers_arp();
		assert_int_equal(transmit(first, ETHERTYPE_IPV4, ip, sizeof(ip)), 0);
		assert_memory_equal(&sent.to, &restarted, 20);
	}
	assert_int_equal(sent.count, 300);
	assert_int_equal(sent.len, 20); /* the padding is gone */
}

static void dhcp_request_gets_our_identity(void **state)
{
	static const uint8_t options[] = { 53,	 1,    1,    77, 1, 'x',  61, 20,   0xff, 0,
					   0,	 0,    0,    0,	 2, 0,	  0,  2,    0xc9, 0,
					   0xf4, 0x52, 0x14, 3,	 0, 0x28, 5,  0x81, 255,  0 };
	uint8_t ip[DHCP_BYTES];

	(void)state;
	build_dhcp(ip, false);
	assert_int_equal(transmit(everyone, ETHERTYPE_IPV4, ip, sizeof(ip)), 0);
	assert_sealed(sent.bytes, DHCP_BYTES);
	assert_int_equal(load_be16(sent.bytes + 28 + 10), 0x8000);
	assert_memory_equal(sent.bytes + 28 + 240, options, sizeof(options));

	seal(ip, 28 + 253); /* with no padding it has to grow */
	assert_int_equal(transmit(everyone, ETHERTYPE_IPV4, ip, 28 + 253), 0);
	assert_sealed(sent.bytes, sent.len);
	assert_int_equal(sent.len, 28 + 240 + sizeof(options) - 1);
}

static void pinned_identity_is_undone_in_the_reply(void **state)
{
	uint8_t ip[DHCP_BYTES];

	(void)state;
	ethface_close(face);
	assert_int_equal(settings_set("net0/dhcp-identity", "rfc4390"), 0);
	assert_int_equal(ethface_open(&device, &face), 0);
	build_dhcp(ip, false);
	assert_int_equal(transmit(everyone, ETHERTYPE_IPV4, ip, sizeof(ip)), 0);
	assert_memory_equal(sent.bytes + 28, "\1\x20\0", 3);
	assert_int_equal(load_be64(sent.bytes + 28 + 28), 0);

	build_dhcp(ip, true);
	memcpy(ip + 29, sent.bytes + 29, 40);
	seal(ip, sizeof(ip));
	deliver(ETHERTYPE_IPV4, ip, sizeof(ip), true);

	struct span frame = take();
	assert_memory_equal(frame.data, everyone, 6);
	assert_sealed(frame.data + 14, DHCP_BYTES);
	assert_memory_equal(frame.data + 14 + 28, "\2\1\6", 3);
	assert_memory_equal(frame.data + 14 + 28 + 28, device.mac, 6);

	ip[200]++; /* damage must stay visible */
	deliver(ETHERTYPE_IPV4, ip, sizeof(ip), true);
	assert_memory_equal(take().data + 14, ip, sizeof(ip));
}

static void what_cannot_pass_is_counted(void **state)
{
	static uint8_t ip[1501] = { 0x45 };
	struct ethface *second;
	struct span frame;

	(void)state;
	assert_int_equal(ethface_open(&device, &second), -EBUSY);
	assert_int_equal(ethface_transmit(face, span_of(ip, 13)), -EINVAL);
	assert_int_equal(transmit(everyone, ETHERTYPE_IPV4, ip, 1501), -EINVAL);
	assert_int_equal(transmit(everyone, 0x86dd, ip, 100), 0);
	assert_int_equal(transmit((uint8_t[6]){ 2, 9 }, ETHERTYPE_IPV4, ip, 100), 0);
	assert_int_equal(sent.count, 0);
	assert_int_equal(device.counters.drops[DROP_UNKNOWN_PROTOCOL], 1);
	assert_int_equal(device.counters.drops[DROP_NO_ARP_REPLY], 1);

	for (ip[4] = 0; ip[4] < 70; ip[4]++)
		deliver(ETHERTYPE_IPV4, ip, 1500, false);
	assert_int_equal(device.counters.drops[DROP_QUEUE_FULL], 6);
	for (int i = 0; i < 64; i++)
		assert_int_equal(take().data[14 + 4], i);
	assert_false(ethface_peek(face, &frame));
}

static void packets_cut_at_any_byte_are_safe(void **state)
{
	uint8_t ip[DHCP_BYTES], arp[56];
	struct span frame;

	(void)state;
	build_arp_reply(arp);
	for (size_t len = 0; len < sizeof(arp); len++)
		deliver(ETHERTYPE_ARP, arp, len, false);
	assert_false(ethface_peek(face, &frame));
	for (size_t len = 28; len < sizeof(ip); len++) {
		build_dhcp(ip, len & 1);
		seal(ip, len);
		assert_int_equal(transmit(everyone, ETHERTYPE_IPV4, ip, len), 0);
		assert_sealed(sent.bytes, sent.len);
		deliver(ETHERTYPE_IPV4, ip, len, true);
		assert_sealed(take().data + 14, len);
	}
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, setup, teardown)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(arp_is_translated_both_ways),
		TEST(peers_keep_their_names_and_never_share_one),
		TEST(dhcp_request_gets_our_identity),
		TEST(pinned_identity_is_undone_in_the_reply),
		TEST(what_cannot_pass_is_counted),
		TEST(packets_cut_at_any_byte_are_safe),
	};

	host_clock_fake(NULL);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
