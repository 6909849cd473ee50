/* The few things that BearSSL does not tell of an X.509 certificate (RFC 5280). */
#pragma once

#include <ipxe/ipv4.h>

struct certificate {
	uint64_t not_before, not_after; /* seconds since 1970 */
	struct span alternative_names;
};

/* Reads the fields, and verifies nothing. */
bool certificate_parse(struct span der, struct certificate *certificate);
bool certificate_names_address(const struct certificate *certificate, ipv4_t address);
