#include "fabric/pcap.h"

#include <string.h>

#include "wire/bytes.h"
#include "wire/packet.h"

#define NS_PER_S 1000000000u

enum {
	LINKTYPE_ERF = 197,
	RECORD_HEADER_LEN = 16,
	ERF_HEADER_LEN = 16,
	ERF_TYPE_ETHERNET = 2,
	ERF_ETHERNET_GAP = 2,
	ERF_TYPE_INFINIBAND = 21,
	ERF_VARYING_LENGTH = 4,
};

/* The file is big-endian, which readers tell from the magic number. */
bool lab_pcap_begin(FILE *file)
{
	uint8_t header[24] = { 0xa1, 0xb2, 0xc3, 0xd4, 0, 2, 0, 4 };

	lab_put32(header + 16, 0xffff);
	lab_put32(header + 20, LINKTYPE_ERF);
	return fwrite(header, sizeof(header), 1, file) == 1;
}

static bool write_record(FILE *file, uint64_t time_ns, uint8_t type, const uint8_t *bytes,
			 size_t len)
{
	size_t gap = type == ERF_TYPE_ETHERNET ? ERF_ETHERNET_GAP : 0;
	uint8_t record[RECORD_HEADER_LEN + ERF_HEADER_LEN + ERF_ETHERNET_GAP] = { 0 };
	uint8_t *erf = record + RECORD_HEADER_LEN;
	uint64_t seconds = time_ns / NS_PER_S, rest_ns = time_ns % NS_PER_S;
	uint64_t fixed_point = seconds << 32 | (rest_ns << 32) / NS_PER_S;

	lab_put32(record, (uint32_t)seconds);
	lab_put32(record + 4, (uint32_t)(rest_ns / 1000));
	lab_put32(record + 8, ERF_HEADER_LEN + gap + len);
	lab_put32(record + 12, ERF_HEADER_LEN + gap + len);
	lab_put64(erf, __builtin_bswap64(fixed_point)); /* ERF's one little-endian field */
	erf[8] = type;
	erf[9] = ERF_VARYING_LENGTH;
	lab_put16(erf + 10, ERF_HEADER_LEN + gap + len);
	lab_put16(erf + 14, len);
	return fwrite(record, RECORD_HEADER_LEN + ERF_HEADER_LEN + gap, 1, file) == 1 &&
	       fwrite(bytes, 1, len, file) == len;
}

bool lab_pcap_write(FILE *file, uint64_t time_ns, const uint8_t *bytes, size_t len)
{
	uint8_t packet[LAB_PACKET_MAX];
	struct lab_packet parsed;

	if (len > LAB_PACKET_MAX)
		len = LAB_PACKET_MAX;
	memcpy(packet, bytes, len);
	if (lab_packet_parse(&parsed, packet, len))
		lab_packet_seal(packet, len);
	return write_record(file, time_ns, ERF_TYPE_INFINIBAND, packet, len);
}

bool lab_pcap_write_frame(FILE *file, uint64_t time_ns, const uint8_t *frame, size_t len)
{
	return write_record(file, time_ns, ERF_TYPE_ETHERNET, frame, len);
}
