/* Puts a chain that we have found sound before BearSSL's own judge. */
#include <bearssl/bearssl.h>
#include "internal.h"

#define DAYS_BEFORE_1970 719528 /* BearSSL counts from the year 0 */
#define DAY_SECONDS 86400

static unsigned int judge(const struct certificate *const *path, size_t top, uint64_t now)
{
	br_x509_decoder_context decoder;
	br_x509_minimal_context chain;
	struct span name = path[top]->whole_subject;

	br_x509_decoder_init(&decoder, NULL, NULL);
	br_x509_decoder_push(&decoder, path[top]->der.data, path[top]->der.len);

	/* The key has decoded before, to check the last link. */
	br_x509_trust_anchor anchor = { { (unsigned char *)name.data, name.len },
					BR_X509_TA_CA,
					*br_x509_decoder_get_pkey(&decoder) };

	br_x509_minimal_init(&chain, &br_sha256_vtable, &anchor, 1);
	br_x509_minimal_set_hash(&chain, br_sha256_ID, &br_sha256_vtable);
	br_x509_minimal_set_hash(&chain, br_sha384_ID, &br_sha384_vtable);
	br_x509_minimal_set_hash(&chain, br_sha512_ID, &br_sha512_vtable);
	br_x509_minimal_set_rsa(&chain, br_rsa_i31_pkcs1_vrfy);
	br_x509_minimal_set_ecdsa(&chain, &br_ec_prime_i31, br_ecdsa_i31_vrfy_asn1);
	br_x509_minimal_set_time(&chain, DAYS_BEFORE_1970 + now / DAY_SECONDS, now % DAY_SECONDS);
	chain.vtable->start_chain(&chain.vtable, NULL); /* it cannot match an address */
	for (size_t level = 0; level < top; level++) {
		chain.vtable->start_cert(&chain.vtable, path[level]->der.len);
		chain.vtable->append(&chain.vtable, path[level]->der.data, path[level]->der.len);
		chain.vtable->end_cert(&chain.vtable);
	}
	return chain.vtable->end_chain(&chain.vtable);
}

int x509_ask_library(const struct certificate *const *path, size_t top, uint64_t now)
{
	/* It links names byte for byte, and counts a CA's change of key towards pathlen. */
	for (size_t level = 1; level <= top; level++)
		if (!der_same(path[level - 1]->issuer, path[level]->subject) ||
		    (level < top && der_same(path[level]->issuer, path[level]->subject)))
			return 0;

	unsigned int error = judge(path, top, now);

	/* It stops at a critical usage or name constraint, which our own checks have obeyed. */
	if (!error || error == BR_ERR_X509_CRITICAL_EXTENSION)
		return 0;
	return error_set(-EACCES,
			 "A certificate in the chain of \"%s\" is malformed (BearSSL error %u).",
			 certificate_name(path[0]).text, error);
}
