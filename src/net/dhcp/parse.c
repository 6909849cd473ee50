/* Reads DHCP messages. */
#include <ipxe/string.h>

#include "message.h"

#define OVERLOAD_FILE 1
#define OVERLOAD_SNAME 2

/* Returns false at the end. Then `options` is empty, unless its last option was cut off. */
static bool take_option(struct span *options, uint8_t *code, struct span *value)
{
	struct span rest = *options;
	uint8_t len;

	do {
		if (!span_take_u8(&rest, code) || *code == DHCP_END) {
			options->len = 0;
			return false;
		}
	} while (*code == DHCP_PAD);
	if (!span_take_u8(&rest, &len) || !span_take(&rest, len, value))
		return false;
	*options = rest;
	return true;
}

static struct span options_of(struct span message)
{
	uint32_t cookie;

	if (!span_take(&message, sizeof(struct bootp_header), NULL) ||
	    !span_take_be32(&message, &cookie) || cookie != DHCP_COOKIE)
		return span_of(NULL, 0);
	return message;
}

bool dhcp_is_reply(struct span message)
{
	struct span options = options_of(message), value;
	uint8_t code;

	while (take_option(&options, &code, &value))
		;
	return message.len >= sizeof(struct bootp_header) &&
	       *BOOTP_FIELD(message, op) == BOOTP_REPLY && !options.len;
}

static struct span first_instance(struct span options, uint8_t wanted)
{
	struct span value;
	uint8_t code;

	while (take_option(&options, &code, &value)) {
		if (code == wanted)
			return value;
	}
	return span_of(NULL, 0);
}

static bool is_overloaded(struct span message, uint8_t field)
{
	struct span overload = first_instance(options_of(message), DHCP_OVERLOAD);

	return overload.len && overload.data[0] & field;
}

static void join_instances(struct span options, uint8_t wanted, struct span *found)
{
	static uint8_t joined[DHCP_REPLY_MAX_BYTES];
	struct span value;
	uint8_t code;

	while (take_option(&options, &code, &value)) {
		if (code != wanted)
			continue;
		if (!found->data) {
			*found = value;
		} else {
			ASSERT(found->len + value.len <= sizeof(joined)); /* the message did */
			memmove(joined, found->data, found->len);
			memcpy(joined + found->len, value.data, value.len);
			*found = span_of(joined, found->len + value.len);
		}
	}
}

#define FIELD_SPAN(message, field) \
	span_of(BOOTP_FIELD(message, field), sizeof(((struct bootp_header *)NULL)->field))

struct span dhcp_find(struct span message, uint16_t code)
{
	uint8_t outer = code >> 8 ? code >> 8 : code;
	struct span found = {};

	/* The order of RFC 3396 section 5. */
	join_instances(options_of(message), outer, &found);
	if (is_overloaded(message, OVERLOAD_FILE))
		join_instances(FIELD_SPAN(message, file), outer, &found);
	if (is_overloaded(message, OVERLOAD_SNAME))
		join_instances(FIELD_SPAN(message, sname), outer, &found);
	return code >> 8 ? first_instance(found, code) : found;
}

uint32_t dhcp_number(struct span message, uint16_t code)
{
	struct span value = dhcp_find(message, code);
	uint32_t number = 0;

	for (size_t i = 0; i < value.len && i < sizeof(number); i++)
		number = number << 8 | value.data[i];
	return number;
}

struct span dhcp_text(struct span value)
{
	return value.len ? span_take_field(&value, '\0') : value;
}

struct span dhcp_boot_file(struct span message)
{
	struct span option = dhcp_text(dhcp_find(message, DHCP_BOOT_FILE));

	if (!message.len || !*BOOTP_FIELD(message, file) || is_overloaded(message, OVERLOAD_FILE))
		return option;

	struct span room = FIELD_SPAN(message, file), field = dhcp_text(room);
	/* A server may cut a long name to fit the field, and give all of it in the option. */
	bool is_cut = field.len >= room.len - 1 && option.len > field.len &&
		      !memcmp(option.data, field.data, field.len);

	return is_cut ? option : field;
}

ipv4_t dhcp_next_server(struct span message)
{
	ipv4_t server = message.len ? load_be32(BOOTP_FIELD(message, siaddr)) : 0;

	if (!server)
		ipv4_parse(dhcp_text(dhcp_find(message, DHCP_TFTP_SERVER)), &server);
	return server;
}

bool dhcp_is_for_pxe(struct span message)
{
	struct span vendor = dhcp_find(message, DHCP_VENDOR_CLASS);

	/* HTTP boot has no second exchange in which a file could still be named. */
	return span_take_prefix(&vendor, "PXEClient") ||
	       (span_take_prefix(&vendor, "HTTPClient") && dhcp_boot_file(message).len);
}

/* PXE 2.1 table 2-1. Each list of servers is a type, a count, and as many addresses. */
uint16_t dhcp_default_boot_item(struct span message, ipv4_t *server)
{
	struct span menu = dhcp_find(message, PXE_BOOT_MENU), lists, addresses;
	uint16_t item, type;
	uint8_t count;

	if (!span_take_be16(&menu, &item))
		return 0;
	lists = dhcp_find(message, PXE_BOOT_SERVERS);
	while (span_take_be16(&lists, &type) && span_take_u8(&lists, &count) &&
	       span_take(&lists, count * sizeof(ipv4_t), &addresses)) {
		if (type == item && span_take_be32(&addresses, server))
			break;
	}
	return item;
}
