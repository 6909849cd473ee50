/* What BearSSL's engine asks of us about the server: its certificates, and its wish for ours. */
#pragma once

#include <bearssl/bearssl.h>
#include <ipxe/error.h>
#include <ipxe/x509.h>

struct tls_peer {
	/* The owner sets these, and zeroes the rest. */
	const char *host;
	uint64_t now;

	bool accepted, wants_certificate;
	struct error refusal; /* of its certificates */

	const br_x509_class *judge;
	const br_ssl_client_certificate_class *client_identity;
	br_x509_decoder_context leaf_decoder;
	size_t leaf_len, chain_len;
	uint8_t chain[32 * KIB];
};

void tls_peer_attach(struct tls_peer *peer, br_ssl_client_context *client);
