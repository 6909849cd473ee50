/* Judges a server's certificate chain against the CAs that are stamped into the image. */
#pragma once

#include <bearssl/bearssl.h>
#include <ipxe/ipv4.h>

#define TRUST_MOST_CAS 32
#define TRUST_CERTIFICATE_BYTES (16 * KIB)

struct trust {
	const br_x509_class *vtable; /* what the TLS engine is given */
	br_x509_minimal_context chain;
	br_x509_trust_anchor anchors[TRUST_MOST_CAS];
	size_t anchor_count;
	uint8_t anchor_bytes[32 * KIB]; /* their names and keys */
	size_t anchor_bytes_used;

	uint64_t now;
	ipv4_t address; /* of the server, if that is how it was named; else 0 */
	bool address_matched;
	uint64_t valid_from, valid_until; /* of the whole chain */
	unsigned int certificates;
	uint8_t certificate[TRUST_CERTIFICATE_BYTES];
	size_t certificate_len;
};

/* `trust` is zeroed. */
int trust_prepare(struct trust *trust, const char *host);
/* Stores the sentence for one of BearSSL's X.509 errors. */
int trust_explain(const struct trust *trust, int library_error, const char *host);
