/* The basic types of the UEFI specification (version 2.10, sections 2.3 and 10, appendix D). */
#pragma once

#include <ipxe/cpu.h>

#define EFIAPI CPU_EFI_CALL

typedef uint64_t efi_status_t;
typedef void *efi_handle_t;
typedef void *efi_event_t;
typedef size_t efi_tpl_t;
typedef uint16_t efi_char_t;
typedef uint8_t efi_bool_t; /* a caller may pass any value but 0 for true */

#define EFI_SUCCESS 0
#define EFI_WARN_DELETE_FAILURE 2
#define EFI_ERROR(number) (1ULL << 63 | (number))
#define EFI_LOAD_ERROR EFI_ERROR(1)
#define EFI_INVALID_PARAMETER EFI_ERROR(2)
#define EFI_UNSUPPORTED EFI_ERROR(3)
#define EFI_BAD_BUFFER_SIZE EFI_ERROR(4)
#define EFI_BUFFER_TOO_SMALL EFI_ERROR(5)
#define EFI_NOT_READY EFI_ERROR(6)
#define EFI_DEVICE_ERROR EFI_ERROR(7)
#define EFI_WRITE_PROTECTED EFI_ERROR(8)
#define EFI_OUT_OF_RESOURCES EFI_ERROR(9)
#define EFI_MEDIA_CHANGED EFI_ERROR(13)
#define EFI_NOT_FOUND EFI_ERROR(14)
#define EFI_ACCESS_DENIED EFI_ERROR(15)
#define EFI_TIMEOUT EFI_ERROR(18)
#define EFI_NOT_STARTED EFI_ERROR(19)
#define EFI_ALREADY_STARTED EFI_ERROR(20)
#define EFI_ABORTED EFI_ERROR(21)
#define EFI_TFTP_ERROR EFI_ERROR(23)
#define EFI_SECURITY_VIOLATION EFI_ERROR(26)

static inline bool efi_failed(efi_status_t status)
{
	return status >> 63;
}

struct efi_guid {
	uint32_t time_low;
	uint16_t time_middle, time_high;
	uint8_t rest[8];
};

/* From the five groups of the usual spelling. */
#define EFI_GUID_VALUE(a, b, c, d, e)                                                         \
	{                                                                                     \
		a, b, c,                                                                      \
		{                                                                             \
			(d) >> 8, (d)&0xff, (uint64_t)(e) >> 40, (uint64_t)(e) >> 32 & 0xff,  \
				(e) >> 24 & 0xff, (e) >> 16 & 0xff, (e) >> 8 & 0xff, (e)&0xff \
		}                                                                             \
	}

/* Weak, so that all files share one copy: the firmware may keep a pointer to it. */
#define EFI_GUID(name, a, b, c, d, e) \
	const struct efi_guid name __attribute__((weak, aligned(8))) = EFI_GUID_VALUE(a, b, c, d, e)

struct efi_time {
	uint16_t year;
	uint8_t month, day, hour, minute, second, pad1;
	uint32_t nanosecond;
	int16_t time_zone;
	uint8_t daylight, pad2;
};

/* A device path is a run of nodes, each starting like this, with no alignment. */
struct efi_path {
	uint8_t type, subtype;
	uint8_t len[2];
};
EFI_GUID(efi_path_guid, 0x09576e91, 0x6d3f, 0x11d2, 0x8e39, 0x00a0c969723b);

/* Type << 8 | subtype. */
enum efi_node_kind {
	EFI_NODE_HARDWARE_VENDOR = 0x0104,
	EFI_NODE_MAC = 0x030b,
	EFI_NODE_PARTITION = 0x0401,
	EFI_NODE_MEDIA_VENDOR = 0x0403,
	EFI_NODE_FILE = 0x0404,
	EFI_NODE_END = 0x7fff,
};
