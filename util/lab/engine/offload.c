/* Checksums and large sends for IPv4, bare or behind the four bytes of an IPoIB header. */
#include "engine/card.h"
#include "wire/checksum.h"

enum {
	IPOIB_HEADER = 4,
	TYPE_IPV4 = 0x0800,
	IP_LENGTH = 2,
	IP_IDENTIFICATION = 4,
	IP_FRAGMENT = 6,
	IP_PROTOCOL = 9,
	IP_CHECKSUM = 10,
	IP_ADDRESSES = 12,
	IP_HEADER_MIN = 20,
	FRAGMENT_MASK = 0x3fff,

	PROTOCOL_TCP = 6,
	TCP_SEQUENCE = 4,
	TCP_FLAGS = 13,
	TCP_CHECKSUM = 16,
	TCP_HEADER_MIN = 20,
	TCP_FIN_PSH = 0x09,
	TCP_CWR = 0x80,

	PROTOCOL_UDP = 17,
	UDP_CHECKSUM = 6,
	UDP_HEADER = 8,
};

struct shape {
	size_t header, body; /* header is 0 if this is not IPv4 */
	bool tcp, udp;
};

static struct shape inspect(const uint8_t *ip, size_t len)
{
	struct shape shape = { 0 };
	size_t header, total;

	if (len < IP_HEADER_MIN || ip[0] >> 4 != 4)
		return shape;
	header = (size_t)(ip[0] & 0xf) * 4;
	total = lab_get16(ip + IP_LENGTH);
	if (header < IP_HEADER_MIN || total < header || total > len)
		return shape;
	shape.header = header;
	shape.body = total - header;
	if (!(lab_get16(ip + IP_FRAGMENT) & FRAGMENT_MASK)) {
		shape.tcp = ip[IP_PROTOCOL] == PROTOCOL_TCP && shape.body >= TCP_HEADER_MIN;
		shape.udp = ip[IP_PROTOCOL] == PROTOCOL_UDP && shape.body >= UDP_HEADER;
	}
	return shape;
}

static uint16_t transport_sum(const uint8_t *ip, struct shape shape)
{
	uint16_t pseudo =
		lab_checksum_add(ip[IP_PROTOCOL] + (uint32_t)shape.body, ip + IP_ADDRESSES, 8);

	return lab_checksum_add(pseudo, ip + shape.header, shape.body);
}

struct lab_checksums lab_ipv4_verify(const uint8_t *ip, size_t len)
{
	struct shape shape = inspect(ip, len);

	return (struct lab_checksums){
		.ip_ok = shape.header && lab_checksum_add(0, ip, shape.header) == UINT16_MAX,
		.tcp = shape.tcp,
		.udp = shape.udp,
		.sum = shape.tcp || shape.udp ? transport_sum(ip, shape) : 0,
	};
}

void lab_ipv4_fill(uint8_t *header, size_t len, bool ip, bool transport)
{
	struct shape shape = inspect(header, len);

	if (ip && shape.header) {
		lab_put16(header + IP_CHECKSUM, 0);
		lab_put16(header + IP_CHECKSUM,
			  ~(uint32_t)lab_checksum_add(0, header, shape.header));
	}
	if (transport && (shape.tcp || shape.udp)) {
		uint8_t *field = header + shape.header + (shape.tcp ? TCP_CHECKSUM : UDP_CHECKSUM);
		uint16_t checksum;

		lab_put16(field, 0);
		checksum = (uint16_t)~transport_sum(header, shape);
		lab_put16(field, checksum || shape.tcp ? checksum : UINT16_MAX);
	}
}

bool lab_ipv4_segment(uint8_t *ip, size_t len, uint32_t index, uint32_t mss, bool last)
{
	uint8_t *tcp;
	struct shape shape;

	if (len < IP_HEADER_MIN)
		return false;
	lab_put16(ip + IP_LENGTH, (uint32_t)len);
	shape = inspect(ip, len);
	if (!shape.tcp)
		return false;
	tcp = ip + shape.header;
	lab_put16(ip + IP_IDENTIFICATION, lab_get16(ip + IP_IDENTIFICATION) + index);
	lab_put32(tcp + TCP_SEQUENCE, lab_get32(tcp + TCP_SEQUENCE) + index * mss);
	tcp[TCP_FLAGS] &= ~((last ? 0 : TCP_FIN_PSH) | (index ? TCP_CWR : 0));
	return true;
}

/* 0 if the payload is not IPv4. */
static size_t ipv4_len(const uint8_t *payload, size_t len)
{
	return len > IPOIB_HEADER && lab_get16(payload) == TYPE_IPV4 ? len - IPOIB_HEADER : 0;
}

struct lab_checksums lab_offload_verify(const uint8_t *payload, size_t len)
{
	return lab_ipv4_verify(payload + IPOIB_HEADER, ipv4_len(payload, len));
}

void lab_offload_fill(uint8_t *payload, size_t len, bool ip, bool transport)
{
	lab_ipv4_fill(payload + IPOIB_HEADER, ipv4_len(payload, len), ip, transport);
}

bool lab_offload_segment(uint8_t *payload, size_t len, uint32_t index, uint32_t mss, bool last)
{
	return lab_ipv4_segment(payload + IPOIB_HEADER, ipv4_len(payload, len), index, mss, last);
}
