/*
 * The cached DHCP packets. The replies are built from the settings, so that a script can pass
 * options to the program, and they look like Ethernet's, whichever identity won the lease.
 */
#include <ipxe/dhcp.h>
#include <ipxe/memory.h>
#include <ipxe/net_settings.h>
#include <ipxe/string.h>

#include "pxe.h"

enum {
	PACKET_DISCOVER,
	PACKET_ACK,
	PACKET_BOOT_REPLY,
	PACKET_KINDS
};

struct bootp {
	uint8_t op, htype, hlen, hops;
	uint8_t xid_secs_flags[8];
	be32 ciaddr, yiaddr, siaddr, giaddr;
	uint8_t chaddr[PXE_MAC_BYTES];
	char sname[64], file[PXE_FILE_NAME_BYTES];
	be32 cookie;
	uint8_t options[sizeof(resident->cached_packets[0]) - 240];
} PACKED;

#define BOOTP_REQUEST 1
#define BOOTP_REPLY 2
#define HTYPE_ETHERNET 1
#define DHCP_COOKIE 0x63825363
#define OPTION_OVERLOAD 52
#define OPTION_END 255

static struct bootp *start_packet(int kind, struct span model, uint8_t op)
{
	struct bootp *packet = (struct bootp *)resident->cached_packets[kind];

	memset(packet, 0, sizeof(*packet));
	packet->options[0] = OPTION_END;
	if (model.len)
		memcpy(packet, model.data, MIN(model.len, sizeof(*packet)));
	packet->op = op;
	packet->htype = HTYPE_ETHERNET;
	packet->hlen = sizeof(pxe_port.mac);
	memset(packet->chaddr, 0, sizeof(packet->chaddr));
	memcpy(packet->chaddr, pxe_port.mac, sizeof(pxe_port.mac));
	packet->cookie = cpu_to_be32(DHCP_COOKIE);
	return packet;
}

/* Returns how much of `room` it took: nothing if the option is unset, or does not fit. */
static size_t add_option(uint8_t code, uint8_t *to, size_t room)
{
	char reference[16], *hex;

	format(reference, sizeof(reference), "%u:hexraw", code);
	if (code == OPTION_OVERLOAD || settings_get(reference, &hex))
		return 0;

	size_t len = strlen(hex) / 2;
	bool fits = len <= UINT8_MAX && 2 + len <= room;

	if (fits) {
		to[0] = code;
		to[1] = len;
		for (size_t i = 0; i < len; i++)
			to[2 + i] =
				hex_digit_value(hex[2 * i]) * 16 + hex_digit_value(hex[2 * i + 1]);
	}
	mem_free(hex);
	return fits ? 2 + len : 0;
}

static void build_reply(struct netdev *device, struct span ack)
{
	struct span fixed_part = span_of(ack.data, MIN(ack.len, offsetof(struct bootp, sname)));
	struct bootp *packet = start_packet(PACKET_ACK, fixed_part, BOOTP_REPLY);
	size_t used = 0;

	packet->yiaddr = cpu_to_be32(device->ipv4.address);
	packet->siaddr = cpu_to_be32(setting_ipv4(NULL, &next_server_setting));
	setting_text(NULL, &filename_setting, packet->file, sizeof(packet->file), NULL);
	for (unsigned int code = 1; code < OPTION_END; code++)
		used += add_option(code, packet->options + used,
				   sizeof(packet->options) - 1 - used);
	packet->options[used] = OPTION_END;
	error_clear();
}

void pxe_cache_packets(struct netdev *device)
{
	static const struct dhcp_state no_lease;
	const struct dhcp_state *dhcp = device->dhcp ? device->dhcp : &no_lease;

	start_packet(PACKET_DISCOVER, dhcp->discover, BOOTP_REQUEST);
	build_reply(device, dhcp->ack);
	memcpy(resident->cached_packets[PACKET_BOOT_REPLY], resident->cached_packets[PACKET_ACK],
	       sizeof(struct bootp));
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
		call->size = MIN(call->size, sizeof(struct bootp));
		memmove(far_to_pointer(call->buffer), resident->cached_packets[kind], call->size);
	} else {
		call->buffer = resident_pointer(resident->cached_packets[kind]);
		call->size = call->limit = sizeof(struct bootp);
	}
	return PXE_SUCCESS;
}
PXE_CALL(PXE_GET_CACHED_INFO, get_cached_info);
