#include "wire/packet.h"

#include <string.h>

#include "wire/bytes.h"

enum {
	NEXT_HEADER_BTH = 2,
	NEXT_HEADER_GRH = 3,
	GRH_VERSION = 6,
	GRH_NEXT_BTH = 0x1b,
	TRAILER_LEN = LAB_ICRC_LEN + LAB_VCRC_LEN,
};

/* Extended headers, in the order in which they follow the BTH. */
enum {
	DETH = 1 << 0,
	RETH = 1 << 1,
	ATOMIC_ETH = 1 << 2,
	AETH = 1 << 3,
	ATOMIC_ACK_ETH = 1 << 4,
	IMMEDIATE = 1 << 5,
	UNDEFINED = 1 << 6,
};

static unsigned int extensions(uint8_t opcode)
{
	static const uint8_t of_operation[] = {
		[LAB_OP_SEND_LAST_IMMEDIATE] = IMMEDIATE,
		[LAB_OP_SEND_ONLY_IMMEDIATE] = IMMEDIATE,
		[LAB_OP_WRITE_FIRST] = RETH,
		[LAB_OP_WRITE_LAST_IMMEDIATE] = IMMEDIATE,
		[LAB_OP_WRITE_ONLY] = RETH,
		[LAB_OP_WRITE_ONLY_IMMEDIATE] = RETH | IMMEDIATE,
		[LAB_OP_READ_REQUEST] = RETH,
		[LAB_OP_READ_RESPONSE_FIRST] = AETH,
		[LAB_OP_READ_RESPONSE_LAST] = AETH,
		[LAB_OP_READ_RESPONSE_ONLY] = AETH,
		[LAB_OP_ACKNOWLEDGE] = AETH,
		[LAB_OP_ATOMIC_ACKNOWLEDGE] = AETH | ATOMIC_ACK_ETH,
		[LAB_OP_COMPARE_SWAP] = ATOMIC_ETH,
		[LAB_OP_FETCH_ADD] = ATOMIC_ETH,
	};

	if (opcode == LAB_OP_UD_SEND)
		return DETH;
	if (opcode == LAB_OP_UD_SEND_IMMEDIATE)
		return DETH | IMMEDIATE;
	if (opcode <= LAB_OP_FETCH_ADD)
		return of_operation[opcode];
	if (opcode >= LAB_OP_UC && opcode <= (LAB_OP_UC | LAB_OP_WRITE_ONLY_IMMEDIATE))
		return of_operation[opcode - LAB_OP_UC];
	return UNDEFINED;
}

bool lab_opcode_has_immediate(uint8_t opcode)
{
	return extensions(opcode) & IMMEDIATE;
}

size_t lab_packet_header_len(const struct lab_packet *packet)
{
	static const uint8_t extension_len[] = { LAB_DETH_LEN, 16, 28, 4, 8, 4 };
	unsigned int present = extensions(packet->opcode);
	size_t len = LAB_LRH_LEN + (packet->has_grh ? LAB_GRH_LEN : 0) + LAB_BTH_LEN;

	for (size_t i = 0; i < sizeof(extension_len); i++)
		if (present >> i & 1)
			len += extension_len[i];
	return len;
}

static void parse_extensions(struct lab_packet *packet, const uint8_t *at)
{
	unsigned int present = extensions(packet->opcode);

	if (present & DETH) {
		packet->qkey = lab_get32(at);
		packet->src_qpn = lab_get24(at + 5);
		at += LAB_DETH_LEN;
	}
	if (present & (RETH | ATOMIC_ETH)) {
		packet->address = lab_get64(at);
		packet->rkey = lab_get32(at + 8);
	}
	if (present & RETH) {
		packet->dma_len = lab_get32(at + 12);
		at += 16;
	}
	if (present & ATOMIC_ETH) {
		packet->swap_add = lab_get64(at + 12);
		packet->compare = lab_get64(at + 20);
	}
	if (present & AETH) {
		packet->syndrome = at[0];
		packet->msn = lab_get24(at + 1);
	}
	if (present & ATOMIC_ACK_ETH)
		packet->original = lab_get64(at + 4);
	if (present & IMMEDIATE)
		packet->immediate = lab_get32(at);
}

static bool parse_grh(struct lab_grh *grh, const uint8_t *at, size_t following)
{
	uint32_t first = lab_get32(at);

	grh->traffic_class = (uint8_t)(first >> 20);
	grh->flow_label = first & 0xfffff;
	grh->hop_limit = at[7];
	memcpy(grh->sgid, at + 8, LAB_GID_LEN);
	memcpy(grh->dgid, at + 24, LAB_GID_LEN);
	return first >> 28 == GRH_VERSION && lab_get16(at + 4) == following &&
	       at[6] == GRH_NEXT_BTH;
}

bool lab_packet_parse(struct lab_packet *packet, const uint8_t *bytes, size_t len)
{
	const uint8_t *bth = bytes + LAB_LRH_LEN;
	size_t header_len, pad;

	memset(packet, 0, sizeof(*packet));
	if (len < LAB_LRH_LEN + LAB_BTH_LEN + TRAILER_LEN || (bytes[0] & 0xf) ||
	    (bytes[1] & 3) < NEXT_HEADER_BTH ||
	    (size_t)(lab_get16(bytes + 4) & 0x7ff) * 4 + LAB_VCRC_LEN != len)
		return false;
	packet->vl = bytes[0] >> 4;
	packet->sl = bytes[1] >> 4;
	packet->has_grh = (bytes[1] & 3) == NEXT_HEADER_GRH;
	packet->dlid = lab_get16(bytes + 2);
	packet->slid = lab_get16(bytes + 6);
	if (packet->has_grh) {
		if (len < LAB_LRH_LEN + LAB_GRH_LEN + LAB_BTH_LEN + TRAILER_LEN ||
		    !parse_grh(&packet->grh, bth, len - LAB_LRH_LEN - LAB_GRH_LEN - LAB_VCRC_LEN))
			return false;
		bth += LAB_GRH_LEN;
	}
	packet->opcode = bth[0];
	packet->solicited = bth[1] & 0x80;
	packet->migrated = bth[1] & 0x40;
	pad = bth[1] >> 4 & 3;
	packet->pkey = lab_get16(bth + 2);
	packet->dest_qpn = lab_get24(bth + 5);
	packet->ack_request = bth[8] & 0x80;
	packet->psn = lab_get24(bth + 9);

	header_len = lab_packet_header_len(packet);
	if (extensions(packet->opcode) == UNDEFINED || (bth[1] & 0xf) ||
	    len < header_len + pad + TRAILER_LEN)
		return false;
	parse_extensions(packet, bth + LAB_BTH_LEN);
	packet->payload = bytes + header_len;
	packet->payload_len = len - header_len - pad - TRAILER_LEN;
	return packet->payload_len <= LAB_PAYLOAD_MAX;
}

static void build_extensions(const struct lab_packet *packet, uint8_t *at)
{
	unsigned int present = extensions(packet->opcode);

	if (present & DETH) {
		lab_put32(at, packet->qkey);
		lab_put32(at + 4, packet->src_qpn & 0xffffff);
		at += LAB_DETH_LEN;
	}
	if (present & (RETH | ATOMIC_ETH)) {
		lab_put64(at, packet->address);
		lab_put32(at + 8, packet->rkey);
	}
	if (present & RETH) {
		lab_put32(at + 12, packet->dma_len);
		at += 16;
	}
	if (present & ATOMIC_ETH) {
		lab_put64(at + 12, packet->swap_add);
		lab_put64(at + 20, packet->compare);
	}
	if (present & AETH) {
		at[0] = packet->syndrome;
		lab_put24(at + 1, packet->msn);
	}
	if (present & ATOMIC_ACK_ETH)
		lab_put64(at + 4, packet->original);
	if (present & IMMEDIATE)
		lab_put32(at, packet->immediate);
}

static void build_grh(const struct lab_grh *grh, uint8_t *at, size_t following)
{
	lab_put32(at, (uint32_t)GRH_VERSION << 28 | (uint32_t)grh->traffic_class << 20 |
			      (grh->flow_label & 0xfffff));
	lab_put16(at + 4, (uint32_t)following);
	at[6] = GRH_NEXT_BTH;
	at[7] = grh->hop_limit;
	memcpy(at + 8, grh->sgid, LAB_GID_LEN);
	memcpy(at + 24, grh->dgid, LAB_GID_LEN);
}

size_t lab_packet_build(const struct lab_packet *packet, uint8_t *out)
{
	uint8_t *payload = out + lab_packet_header_len(packet);
	uint8_t *bth = out + LAB_LRH_LEN;
	size_t pad = -packet->payload_len & 3;
	size_t to_icrc = (size_t)(payload - out) + packet->payload_len + pad + LAB_ICRC_LEN;

	if (packet->payload_len && packet->payload != payload)
		memmove(payload, packet->payload, packet->payload_len);
	memset(payload + packet->payload_len, 0, pad + TRAILER_LEN);
	out[0] = (uint8_t)(packet->vl << 4);
	out[1] = (uint8_t)(packet->sl << 4 | (packet->has_grh ? NEXT_HEADER_GRH : NEXT_HEADER_BTH));
	lab_put16(out + 2, packet->dlid);
	lab_put16(out + 4, (uint32_t)(to_icrc / 4));
	lab_put16(out + 6, packet->slid);
	if (packet->has_grh) {
		build_grh(&packet->grh, bth, to_icrc - LAB_LRH_LEN - LAB_GRH_LEN);
		bth += LAB_GRH_LEN;
	}
	bth[0] = packet->opcode;
	bth[1] = (uint8_t)(packet->solicited << 7 | packet->migrated << 6 | pad << 4);
	lab_put16(bth + 2, packet->pkey);
	lab_put32(bth + 4, packet->dest_qpn & 0xffffff);
	lab_put32(bth + 8, (uint32_t)packet->ack_request << 31 | (packet->psn & 0xffffff));
	build_extensions(packet, bth + LAB_BTH_LEN);
	return to_icrc + LAB_VCRC_LEN;
}

/* Both CRCs take each byte's low bit first, so their polynomials are given mirrored. */
static uint32_t crc_add(uint32_t crc, uint32_t polynomial, const uint8_t *bytes, size_t len)
{
	for (size_t i = 0; i < len; i++) {
		crc ^= bytes[i];
		for (int bit = 0; bit < 8; bit++)
			crc = crc >> 1 ^ (polynomial & -(crc & 1));
	}
	return crc;
}

/* IBA 7.8: the ICRC takes the fields that a switch or router may change as all ones. */
void lab_packet_seal(uint8_t *bytes, size_t len)
{
	const uint32_t icrc_polynomial = 0xedb88320, vcrc_polynomial = 0xd008;
	bool has_grh = (bytes[1] & 3) == NEXT_HEADER_GRH;
	size_t header_len = LAB_LRH_LEN + (has_grh ? LAB_GRH_LEN : 0) + LAB_BTH_LEN;
	uint8_t masked[LAB_LRH_LEN + LAB_GRH_LEN + LAB_BTH_LEN];
	uint8_t *trailer = bytes + len - TRAILER_LEN;
	uint32_t crc;

	memcpy(masked, bytes, header_len);
	masked[0] |= 0xf0;
	masked[header_len - LAB_BTH_LEN + 4] = 0xff;
	if (has_grh) {
		memset(masked, 0xff, LAB_LRH_LEN);
		lab_put32(masked + LAB_LRH_LEN, lab_get32(masked + LAB_LRH_LEN) | 0x0fffffff);
		masked[LAB_LRH_LEN + 7] = 0xff;
	}
	crc = crc_add(UINT32_MAX, icrc_polynomial, masked, header_len);
	crc = ~crc_add(crc, icrc_polynomial, bytes + header_len, len - header_len - TRAILER_LEN);
	lab_put32(trailer, __builtin_bswap32(crc));
	crc = ~crc_add(UINT16_MAX, vcrc_polynomial, bytes, len - LAB_VCRC_LEN);
	lab_put16(trailer + LAB_ICRC_LEN, __builtin_bswap16((uint16_t)crc));
}
