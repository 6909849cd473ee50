/*
 * A client on top of us believes that it is on Ethernet. Its DHCP requests must ask for a broadcast
 * answer (RFC 4390), and must name the node as we do, so that it gets the same lease.
 */
#include <ipxe/endian.h>
#include <ipxe/string.h>

#include "face.h"

enum {
	IP_LENGTH = 2,
	IP_CHECKSUM = 10,
	IP_SOURCE = 12,
	IP_DESTINATION = 16,
	IP_HEADER_LEAST = 20,
	UDP_SOURCE = 0,
	UDP_DESTINATION = 2,
	UDP_LENGTH = 4,
	UDP_CHECKSUM = 6,
	/* BOOTP's fields, counted from the UDP header. */
	BOOTP_OPERATION = 8,
	BOOTP_HTYPE = 9,
	BOOTP_HLEN = 10,
	BOOTP_FLAGS = 18,
	BOOTP_CIADDR = 20,
	BOOTP_CHADDR = 36,
	BOOTP_COOKIE = 244,
	BOOTP_OPTIONS = 248,
};

#define IP_IS_FRAGMENT 0x3fff
#define PROTOCOL_UDP 17
#define PORT_DHCP_SERVER 67
#define PORT_PROXY_DHCP 4011
#define OPERATION_REQUEST 1
#define OPERATION_REPLY 2
#define FLAG_BROADCAST 0x80
#define HTYPE_ETHERNET 1
#define DHCP_COOKIE 0x63825363
#define OPTION_PAD 0
#define OPTION_CLIENT_ID 61
#define OPTION_END 255

static uint16_t udp_checksum(const uint8_t *packet, const uint8_t *udp, size_t udp_len)
{
	uint64_t sum =
		checksum_pseudo_header(load_be32(packet + IP_SOURCE),
				       load_be32(packet + IP_DESTINATION), PROTOCOL_UDP, udp_len);

	return checksum_finish(checksum_add(sum, span_of(udp, udp_len)));
}

/* A damaged packet is left alone: a new checksum would hide the damage. */
static uint8_t *find_message(uint8_t *packet, size_t len, uint8_t operation)
{
	if (len < IP_HEADER_LEAST + BOOTP_OPTIONS)
		return NULL;

	size_t header_len = (size_t)(packet[0] & 0xf) * 4;
	uint8_t *udp = packet + header_len;

	if (header_len < IP_HEADER_LEAST || len < header_len + BOOTP_OPTIONS ||
	    packet[IP_PROTOCOL] != PROTOCOL_UDP || load_be16(packet + IP_FRAGMENT) & IP_IS_FRAGMENT)
		return NULL;

	uint16_t port =
		load_be16(udp + (operation == OPERATION_REPLY ? UDP_SOURCE : UDP_DESTINATION));
	if ((port != PORT_DHCP_SERVER && port != PORT_PROXY_DHCP) ||
	    udp[BOOTP_OPERATION] != operation || load_be16(packet + IP_LENGTH) != len ||
	    load_be16(udp + UDP_LENGTH) != len - header_len ||
	    checksum_finish(checksum_add(0, span_of(packet, header_len))) ||
	    (load_be16(udp + UDP_CHECKSUM) && udp_checksum(packet, udp, len - header_len)))
		return NULL;
	return udp;
}

static void seal(uint8_t *packet, uint8_t *udp, size_t len)
{
	size_t header_len = udp - packet;

	store_be16(packet + IP_LENGTH, len);
	store_be16(packet + IP_CHECKSUM, 0);
	store_le16(packet + IP_CHECKSUM,
		   checksum_finish(checksum_add(0, span_of(packet, header_len))));
	store_be16(udp + UDP_LENGTH, len - header_len);
	store_be16(udp + UDP_CHECKSUM, 0);
	store_le16(udp + UDP_CHECKSUM, udp_checksum(packet, udp, len - header_len) ?: 0xffff);
}

static void set_hardware_address(uint8_t *udp, uint8_t htype, uint8_t hlen, const uint8_t *mac)
{
	udp[BOOTP_HTYPE] = htype;
	udp[BOOTP_HLEN] = hlen;
	memset(udp + BOOTP_CHADDR, 0, ETHERNET_ADDRESS_BYTES);
	memcpy(udp + BOOTP_CHADDR, mac, MIN(hlen, ETHERNET_ADDRESS_BYTES));
}

/* Packs the options but the client id to the front, and returns where they end. */
static uint8_t *drop_client_id(uint8_t *options, size_t len)
{
	struct span rest = span_of(options, len), value;
	uint8_t code, value_len;

	while (span_take_u8(&rest, &code) && code != OPTION_END) {
		if (code == OPTION_PAD)
			continue;
		if (!span_take_u8(&rest, &value_len) || !span_take(&rest, value_len, &value))
			break;
		if (code == OPTION_CLIENT_ID)
			continue;
		memmove(options, value.data - 2, 2 + value.len);
		options += 2 + value.len;
	}
	return options;
}

size_t face_translate_dhcp_request(uint8_t *packet, size_t len, size_t room,
				   const struct dhcp_identity_bytes *identity)
{
	uint8_t *udp = find_message(packet, len, OPERATION_REQUEST), *end = packet + len;

	if (!udp)
		return len;
	set_hardware_address(udp, identity->htype, identity->hlen, identity->mac);
	if (!load_be32(udp + BOOTP_CIADDR))
		udp[BOOTP_FLAGS] |= FLAG_BROADCAST;
	if (load_be32(udp + BOOTP_COOKIE) == DHCP_COOKIE) {
		uint8_t *next = drop_client_id(udp + BOOTP_OPTIONS, end - udp - BOOTP_OPTIONS);

		memset(next, 0, end - next);
		if ((size_t)(next - packet) + 3 + identity->client_id_len <= room) {
			*next++ = OPTION_CLIENT_ID;
			*next++ = identity->client_id_len;
			memcpy(next, identity->client_id, identity->client_id_len);
			next += identity->client_id_len;
		}
		if (next < packet + room)
			*next++ = OPTION_END;
		len = MAX(end, next) - packet;
	}
	seal(packet, udp, len);
	return len;
}

void face_translate_dhcp_reply(uint8_t *packet, size_t len,
			       const struct dhcp_identity_bytes *identity, const uint8_t *mac)
{
	uint8_t *udp = find_message(packet, len, OPERATION_REPLY);

	/* With no chaddr to go by, the client still tells its own answers by their xid. */
	if (!udp || udp[BOOTP_HTYPE] != identity->htype ||
	    memcmp(udp + BOOTP_CHADDR, identity->mac,
		   MIN(identity->hlen, ETHERNET_ADDRESS_BYTES)) != 0)
		return;
	set_hardware_address(udp, HTYPE_ETHERNET, ETHERNET_ADDRESS_BYTES, mac);
	seal(packet, udp, len);
}
