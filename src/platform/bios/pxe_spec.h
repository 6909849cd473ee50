/* Numbers and structures of the PXE 2.1 specification, chapter 3. */
#pragma once

#include <ipxe/endian.h>

#include "real_mode.h"

#define PACKED __attribute__((packed))

enum pxe_opcode {
	PXE_START_UNDI = 0x00,
	PXE_UNDI_STARTUP = 0x01,
	PXE_UNDI_CLEANUP = 0x02,
	PXE_UNDI_INITIALIZE = 0x03,
	PXE_UNDI_RESET_ADAPTER = 0x04,
	PXE_UNDI_SHUTDOWN = 0x05,
	PXE_UNDI_OPEN = 0x06,
	PXE_UNDI_CLOSE = 0x07,
	PXE_UNDI_TRANSMIT = 0x08,
	PXE_UNDI_SET_MCAST_ADDRESS = 0x09,
	PXE_UNDI_SET_STATION_ADDRESS = 0x0a,
	PXE_UNDI_SET_PACKET_FILTER = 0x0b,
	PXE_UNDI_GET_INFORMATION = 0x0c,
	PXE_UNDI_GET_STATISTICS = 0x0d,
	PXE_UNDI_CLEAR_STATISTICS = 0x0e,
	PXE_UNDI_GET_MCAST_ADDRESS = 0x11,
	PXE_UNDI_GET_NIC_TYPE = 0x12,
	PXE_UNDI_GET_IFACE_INFO = 0x13,
	PXE_UNDI_ISR = 0x14,
	PXE_STOP_UNDI = 0x15,
	PXE_TFTP_OPEN = 0x20,
	PXE_TFTP_CLOSE = 0x21,
	PXE_TFTP_READ = 0x22,
	PXE_TFTP_READ_FILE = 0x23,
	PXE_TFTP_GET_FSIZE = 0x25,
	PXE_UDP_OPEN = 0x30,
	PXE_UDP_CLOSE = 0x31,
	PXE_UDP_READ = 0x32,
	PXE_UDP_WRITE = 0x33,
	PXE_UNLOAD_STACK = 0x70,
	PXE_GET_CACHED_INFO = 0x71,
	PXE_RESTART_TFTP = 0x73,
	PXE_STOP_BASE = 0x76,
	/* gPXE's additions */
	PXE_FILE_OPEN = 0xe0,
	PXE_FILE_CLOSE = 0xe1,
	PXE_FILE_SELECT = 0xe2,
	PXE_FILE_READ = 0xe3,
	PXE_FILE_GET_SIZE = 0xe4,
	PXE_FILE_API_CHECK = 0xe6,
	PXE_FILE_CMDLINE = 0xe8,
};

enum pxe_status {
	PXE_SUCCESS = 0x00,
	PXE_FAILURE = 0x01,
	PXE_BAD_FUNCTION = 0x02,
	PXE_UNSUPPORTED = 0x03,
	PXE_KEEP_UNDI = 0x04,
	PXE_OUT_OF_RESOURCES = 0x06,
	PXE_UDP_IS_CLOSED = 0x18,
	PXE_TFTP_IS_CLOSED = 0x1a,
	PXE_TFTP_TIMEOUT = 0x35,
	PXE_TFTP_CANNOT_OPEN = 0x38,
	PXE_TFTP_FILE_NOT_FOUND = 0x3b,
	PXE_TFTP_ACCESS_VIOLATION = 0x3c,
	PXE_TFTP_NO_FILESIZE = 0x3e,
	PXE_UNDI_CANNOT_INITIALIZE = 0x63,
	PXE_UNDI_TRANSMIT_ERROR = 0x6b,
	PXE_UNDI_INVALID_PARAMETER = 0x6c,
};

#define PXE_VERSION 0x0201
#define PXE_MAC_BYTES 16
#define PXE_FILE_NAME_BYTES 128

struct real_segment {
	uint16_t segment, size;
} PACKED;

/* "PXENV+", which version 2.1 keeps for older programs. */
struct pxenv {
	char signature[6];
	uint16_t version;
	uint8_t length, checksum;
	struct far_pointer entry;
	uint8_t protected_mode_entry[6];
	struct real_segment stack, base_code, base_data, undi_data, undi_code;
	struct far_pointer pxe;
} PACKED;

struct pxe_segment {
	uint16_t segment;
	uint32_t address;
	uint16_t size;
} PACKED;

/* "!PXE" */
struct pxe {
	char signature[4];
	uint8_t length, checksum, revision, reserved;
	struct far_pointer undi_rom_id, base_rom_id, entry, entry_32_bit_stack, status_callout;
	uint8_t reserved2, segment_count;
	uint16_t first_selector;
	struct pxe_segment stack, undi_data, undi_code, undi_code_writable;
	struct pxe_segment base_data, base_code, base_code_writable;
} PACKED;

_Static_assert(sizeof(struct pxenv) == 0x2c && sizeof(struct pxe) == 0x58, "as specified");

/* The parameters of TFTP_READ_FILE and RESTART_TFTP, without those for multicast TFTP. */
struct pxe_read_file {
	char name[PXE_FILE_NAME_BYTES];
	uint32_t size, address;
	be32 server;
} PACKED;
