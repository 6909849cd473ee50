#include "codes.h"

#include <ipxe/string.h>

enum syndrome {
	SYNDROME_LENGTH = 0x01,
	SYNDROME_FLUSHED = 0x05,
	SYNDROME_REMOTE_INVALID_REQUEST = 0x12,
	SYNDROME_REMOTE_ACCESS = 0x13,
	SYNDROME_REMOTE_OPERATION = 0x14,
	SYNDROME_RETRIES = 0x15,
	SYNDROME_RNR_RETRIES = 0x16,
};

const char prm_fatal_error[] = "reported a fatal error";
const char prm_off_the_bus[] = "dropped off the PCI bus";

const char *prm_text_of(const char *list, uint8_t code, const char *otherwise)
{
	for (; *list; list += strlen(list) + 1)
		if ((uint8_t)*list == code)
			return list + 1;
	return otherwise;
}

enum ib_status prm_status_of(uint8_t syndrome)
{
	switch (syndrome) {
	case SYNDROME_LENGTH:
		return IB_STATUS_LENGTH;
	case SYNDROME_FLUSHED:
		return IB_STATUS_FLUSHED;
	case SYNDROME_REMOTE_INVALID_REQUEST:
	case SYNDROME_REMOTE_ACCESS:
	case SYNDROME_REMOTE_OPERATION:
		return IB_STATUS_REMOTE;
	case SYNDROME_RETRIES:
		return IB_STATUS_RETRIES;
	case SYNDROME_RNR_RETRIES:
		return IB_STATUS_RNR_RETRIES;
	default:
		return IB_STATUS_LOCAL;
	}
}
