/* Detached signatures in the Cryptographic Message Syntax (RFC 5652). */
#pragma once

#include <ipxe/x509.h>

/* The spans point into the signature. */
struct cms_signer {
	struct span issuer, serial, key_id; /* the first two or the last name its certificate */
	struct span digest_algorithm, signature_algorithm, signature;
	struct span whole_attributes; /* empty if the signature covers the file directly */
	struct span file_digest;      /* as the attributes state it */
};

struct cms_message {
	struct span certificates; /* end to end */
	struct span signers;
};

/* These read the fields, and verify nothing. */
int cms_parse(struct span der, struct cms_message *message);
bool cms_take_signer(struct span *signers, struct cms_signer *signer);

/*
 * Succeeds if one of the signers has signed `file`, may sign code under a stamped CA, and has
 * `name` unless that is NULL. Yields while it hashes.
 */
int cms_verify(struct span der, struct span file, const char *name);
