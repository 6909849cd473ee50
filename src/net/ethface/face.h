/* What the files of the Ethernet face share. */
#pragma once

#include <ipxe/dhcp.h>
#include <ipxe/ethface.h>

/*
 * These take a whole IPv4 packet that may be a DHCP message, and rewrite it in place if it is.
 * A request may grow up to `room`; its new length is returned. A reply keeps its length.
 */
size_t face_translate_dhcp_request(uint8_t *packet, size_t len, size_t room,
				   const struct dhcp_identity_bytes *identity);
void face_translate_dhcp_reply(uint8_t *packet, size_t len,
			       const struct dhcp_identity_bytes *identity, const uint8_t *mac);

/* Offsets in an IPv4 header. */
enum {
	IP_FRAGMENT = 6,
	IP_PROTOCOL = 9,
};
