#include <ipxe/dhcp.h>
#include <ipxe/endian.h>
#include <ipxe/memory.h>
#include <ipxe/net_settings.h>
#include <ipxe/string.h>

#include "cached_dhcp.h"

struct bootp {
	uint8_t op, htype, hlen, hops;
	uint8_t xid_secs_flags[8];
	be32 ciaddr, yiaddr, siaddr, giaddr;
	uint8_t chaddr[16];
	char sname[64], file[128];
	be32 cookie;
	uint8_t options[];
} __attribute__((packed));

#define BOOTP_REQUEST 1
#define BOOTP_REPLY 2
#define HTYPE_ETHERNET 1
#define DHCP_COOKIE 0x63825363
#define OPTION_OVERLOAD 52
#define OPTION_USER_CLASS 77
#define OPTION_END 255

static void start_packet(const struct netdev *device, struct bootp *packet, size_t size,
			 struct span model, uint8_t op)
{
	memset(packet, 0, size);
	packet->options[0] = OPTION_END;
	if (model.len)
		memcpy(packet, model.data, MIN(model.len, size));
	packet->op = op;
	packet->htype = HTYPE_ETHERNET;
	packet->hlen = sizeof(device->mac);
	memset(packet->chaddr, 0, sizeof(packet->chaddr));
	memcpy(packet->chaddr, device->mac, sizeof(device->mac));
	packet->cookie = cpu_to_be32(DHCP_COOKIE);
}

/* Returns how much of `room` it took: nothing if the option is unset, or does not fit. */
static size_t add_option(uint8_t code, uint8_t *to, size_t room)
{
	char reference[16], *hex;

	format(reference, sizeof(reference), "%u:hexraw", code);
	/* iPXE would adopt our user class, and so be sent the same boot file again, for ever. */
	if (code == OPTION_OVERLOAD || code == OPTION_USER_CLASS || settings_get(reference, &hex))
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

void cached_dhcp_discover(const struct netdev *device, void *to, size_t size)
{
	start_packet(device, to, size, device->dhcp ? device->dhcp->discover : span_of(NULL, 0),
		     BOOTP_REQUEST);
}

void cached_dhcp_reply(const struct netdev *device, void *to, size_t size)
{
	struct span ack = device->dhcp ? device->dhcp->ack : span_of(NULL, 0);
	struct bootp *packet = to;
	size_t used = 0;

	ack.len = MIN(ack.len, offsetof(struct bootp, sname));
	start_packet(device, packet, size, ack, BOOTP_REPLY);
	packet->yiaddr = cpu_to_be32(device->ipv4.address);
	packet->siaddr = cpu_to_be32(setting_ipv4(NULL, &next_server_setting));
	setting_text(NULL, &filename_setting, packet->file, sizeof(packet->file), NULL);
	for (unsigned int code = 1; code < OPTION_END; code++)
		used += add_option(code, packet->options + used, size - sizeof(*packet) - 1 - used);
	packet->options[used] = OPTION_END;
	error_clear();
}
