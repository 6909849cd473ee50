/* DNS messages (RFC 1035), as far as looking up an address needs them. */
#pragma once

#include <ipxe/dns.h>

#define DNS_NAME_BYTES 254 /* as text, with the terminator */
#define DNS_QUERY_BYTES (12 + 255 + 4)

enum dns_outcome {
	DNS_NOT_AN_ANSWER, /* malformed, or about something else */
	DNS_ADDRESS,
	DNS_ALIAS, /* the server knows only that the name stands for another */
	DNS_NO_SUCH_NAME,
	DNS_SERVER_FAILED,
};

/* Empty if `name` is not one that DNS can hold. */
struct span dns_build_query(uint16_t id, const char *name, uint8_t buffer[DNS_QUERY_BYTES]);
/* For DNS_ALIAS, replaces `name` with the one that it stands for. */
enum dns_outcome dns_parse_reply(struct span reply, uint16_t id, char name[DNS_NAME_BYTES],
				 struct host_addresses *addresses);
/* Takes a name from `rest`, which lies in `message`, following its compression pointers. */
bool dns_take_name(struct span message, struct span *rest, char name[DNS_NAME_BYTES]);
