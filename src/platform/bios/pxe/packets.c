/* The cached DHCP packets. */
#include <ipxe/string.h>

#include "../../baremetal/cached_dhcp.h"
#include "pxe.h"

enum {
	PACKET_DISCOVER,
	PACKET_ACK,
	PACKET_BOOT_REPLY,
	PACKET_KINDS
};

#define PACKET_BYTES sizeof(resident->cached_packets[0])

void pxe_cache_packets(struct netdev *device)
{
	cached_dhcp_discover(device, resident->cached_packets[PACKET_DISCOVER], PACKET_BYTES);
	cached_dhcp_reply(device, resident->cached_packets[PACKET_ACK], PACKET_BYTES);
	memcpy(resident->cached_packets[PACKET_BOOT_REPLY], resident->cached_packets[PACKET_ACK],
	       PACKET_BYTES);
}

static enum pxe_status get_cached_info(void *parameters)
{
	struct {
		uint16_t kind_from_1, size;
		struct far_pointer buffer;
		uint16_t limit;
	} PACKED *call = parameters;
	unsigned int kind = call->kind_from_1 - 1;

	if (kind >= PACKET_KINDS)
		return PXE_FAILURE;
	if (call->size) {
		call->size = MIN(call->size, PACKET_BYTES);
		memmove(far_to_pointer(call->buffer), resident->cached_packets[kind], call->size);
	} else {
		call->buffer = resident_pointer(resident->cached_packets[kind]);
		call->size = call->limit = PACKET_BYTES;
	}
	return PXE_SUCCESS;
}
PXE_CALL(PXE_GET_CACHED_INFO, get_cached_info);
