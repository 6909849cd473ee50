/* InfiniBand packets: LRH, GRH, BTH and the extended transport headers (IBA volume 1, ch. 5). */
#ifndef LAB_WIRE_PACKET_H
#define LAB_WIRE_PACKET_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A port that must use a GRH reaches the subnet administrator by this, whatever its own GUID. */
#define LAB_ADMINISTRATOR_GUID UINT64_C(0x0200000000000002)

enum {
	LAB_LRH_LEN = 8,
	LAB_GRH_LEN = 40,
	LAB_BTH_LEN = 12,
	LAB_DETH_LEN = 8,
	LAB_ICRC_LEN = 4,
	LAB_VCRC_LEN = 2,
	LAB_GID_LEN = 16,
	LAB_MAD_LEN = 256,
	LAB_PAYLOAD_MAX = 4096,
	LAB_PACKET_MAX = 4224, /* the largest payload behind the longest run of headers */

	LAB_VL_MANAGEMENT = 15,
	LAB_LID_MULTICAST = 0xc000, /* the first of them */
	LAB_LID_PERMISSIVE = 0xffff,
	LAB_QPN_MULTICAST = 0xffffff,
	LAB_PKEY_DEFAULT = 0xffff,
	LAB_PKEY_FULL = 0x8000,
};

#define LAB_QKEY_GSI 0x80010000u

/* A BTH opcode is a transport plus an operation. */
enum lab_opcode {
	LAB_OP_RC = 0x00,
	LAB_OP_UC = 0x20,
	LAB_OP_UD = 0x60,
	LAB_OP_TRANSPORT_MASK = 0xe0,

	LAB_OP_SEND_FIRST = 0x00,
	LAB_OP_SEND_MIDDLE = 0x01,
	LAB_OP_SEND_LAST = 0x02,
	LAB_OP_SEND_LAST_IMMEDIATE = 0x03,
	LAB_OP_SEND_ONLY = 0x04,
	LAB_OP_SEND_ONLY_IMMEDIATE = 0x05,
	LAB_OP_WRITE_FIRST = 0x06,
	LAB_OP_WRITE_MIDDLE = 0x07,
	LAB_OP_WRITE_LAST = 0x08,
	LAB_OP_WRITE_LAST_IMMEDIATE = 0x09,
	LAB_OP_WRITE_ONLY = 0x0a,
	LAB_OP_WRITE_ONLY_IMMEDIATE = 0x0b,
	LAB_OP_READ_REQUEST = 0x0c,
	LAB_OP_READ_RESPONSE_FIRST = 0x0d,
	LAB_OP_READ_RESPONSE_MIDDLE = 0x0e,
	LAB_OP_READ_RESPONSE_LAST = 0x0f,
	LAB_OP_READ_RESPONSE_ONLY = 0x10,
	LAB_OP_ACKNOWLEDGE = 0x11,
	LAB_OP_ATOMIC_ACKNOWLEDGE = 0x12,
	LAB_OP_COMPARE_SWAP = 0x13,
	LAB_OP_FETCH_ADD = 0x14,
	LAB_OP_OPERATION_MASK = 0x1f,

	LAB_OP_UD_SEND = LAB_OP_UD | LAB_OP_SEND_ONLY,
	LAB_OP_UD_SEND_IMMEDIATE = LAB_OP_UD | LAB_OP_SEND_ONLY_IMMEDIATE,
};

/* The syndrome byte of an AETH: a kind, plus credits, a timer code or a reason. */
enum lab_aeth {
	LAB_AETH_KIND_MASK = 0x60,
	LAB_AETH_ACK = 0x00,
	LAB_AETH_NO_CREDITS = 0x1f, /* end-to-end flow control is not in use */
	LAB_AETH_RNR = 0x20,
	LAB_AETH_NAK = 0x60,
	LAB_AETH_NAK_SEQUENCE = 0x60,
	LAB_AETH_NAK_INVALID = 0x61,
	LAB_AETH_NAK_ACCESS = 0x62,
	LAB_AETH_NAK_OPERATION = 0x63,
};

struct lab_grh {
	uint8_t traffic_class;
	uint8_t hop_limit;
	uint32_t flow_label;
	uint8_t sgid[LAB_GID_LEN];
	uint8_t dgid[LAB_GID_LEN];
};

/* Headers in host order. The opcode decides which of the extended ones exist on the wire. */
struct lab_packet {
	uint8_t vl, sl;
	uint16_t dlid, slid;
	bool has_grh;
	struct lab_grh grh;

	uint8_t opcode, syndrome;
	bool solicited, migrated, ack_request;
	uint16_t pkey;
	uint32_t dest_qpn, psn;

	uint32_t qkey, src_qpn; /* DETH */
	uint32_t rkey, dma_len; /* RETH; the key is in the AtomicETH too */
	uint32_t msn;		/* AETH, with syndrome above */
	uint32_t immediate;
	uint64_t address;	    /* RETH, AtomicETH */
	uint64_t swap_add, compare; /* AtomicETH */
	uint64_t original;	    /* AtomicAckETH */

	const uint8_t *payload; /* without padding */
	size_t payload_len;
};

/* Returns false if the packet is malformed. On success the payload points into bytes. */
bool lab_packet_parse(struct lab_packet *packet, const uint8_t *bytes, size_t len);

/* Where lab_packet_build() will put the payload. */
size_t lab_packet_header_len(const struct lab_packet *packet);

/*
 * Writes the packet to out, which holds LAB_PACKET_MAX bytes, and returns its length. A payload
 * that already stands in its place is not copied. The two CRCs are left zero: a modelled cable
 * damages nothing, so nobody pays for them unless lab_packet_seal() is called.
 */
size_t lab_packet_build(const struct lab_packet *packet, uint8_t *out);

/* Fills in the ICRC and VCRC of a well-formed packet, as for a capture file. */
void lab_packet_seal(uint8_t *bytes, size_t len);

bool lab_opcode_has_immediate(uint8_t opcode);

static inline bool lab_lid_is_multicast(uint16_t lid)
{
	return lid >= LAB_LID_MULTICAST && lid != LAB_LID_PERMISSIVE;
}

/* Same partition, and at least one full member (IBA 10.9.3). */
static inline bool lab_pkeys_match(uint16_t one, uint16_t other)
{
	return (one & 0x7fff) && !((one ^ other) & 0x7fff) && ((one | other) & LAB_PKEY_FULL);
}

/* MTU codes 1 to 5 stand for 256 to 4096 bytes. */
static inline size_t lab_mtu_bytes(unsigned int code)
{
	return (size_t)128 << code;
}

#endif
