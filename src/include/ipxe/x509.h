/*
 * X.509 certificates (RFC 5280), judged against the CAs that are stamped into the image.
 *
 * BearSSL decodes the keys and does all hashing and signature checks. Its own judge needs a chain
 * in order, and passes over or refuses name constraints and extended key usage. So we find the
 * chain and check it, and then BearSSL's judge must agree as far as it can read it.
 */
#pragma once

#include <ipxe/format.h>
#include <ipxe/ipv4.h>
#include <ipxe/list.h>

enum x509_purpose {
	X509_SERVER = 1,
	X509_CODE_SIGNING = 2,
};

/* The spans point into `der`. Those of absent extensions are empty. */
struct certificate {
	struct span der, signed_part;
	struct span signature_algorithm, signature;
	struct span serial, issuer, subject, key, key_id;
	struct span whole_subject;	/* with its tag and length */
	uint64_t not_before, not_after; /* seconds since 1970 */

	struct span alternative_names, permitted_names, excluded_names;
	struct span unhandled_extension; /* the identifier of one that must not be ignored */
	bool is_ca;
	uint8_t most_cas_below;
	bool may_sign, may_sign_certificates; /* by keyUsage; true without it */
	bool states_purposes;		      /* it has extendedKeyUsage */
	uint8_t purposes;		      /* of enum x509_purpose; all without it */
};

/* Reads the fields, and verifies nothing. */
bool certificate_parse(struct span der, struct certificate *certificate);
/* Its common name, made safe to print. */
struct short_text certificate_name(const struct certificate *certificate);
/* A host name or a dotted address, by the rules for a server. */
bool certificate_names_host(const struct certificate *certificate, const char *host);
/* That, or its common name. */
bool certificate_has_name(const struct certificate *certificate, const char *name);

/* Certificates that a script has added. They may complete a chain, but never end one. */
struct stored_certificate {
	struct list link;
	struct certificate certificate;
	uint8_t der[];
};
extern struct list x509_store;

struct x509_request {
	const struct certificate *leaf;
	struct span others; /* certificates, end to end and in any order */
	enum x509_purpose purpose;
	const char *name; /* of the server; or of the signer, where NULL takes any */
	uint64_t now;
};

/* The time for a request, or a sentence. */
int x509_now(uint64_t *now);

/* What follows calls BearSSL, so it must run within platform_library_call. */

/* Looks for a sound chain from the leaf to a stamped CA. */
int x509_verify(const struct x509_request *request);

/* Each gives one of BearSSL's hash ids, or 0 if the algorithm is none that we accept. */
int x509_hash_of_digest_algorithm(struct span oid);
int x509_hash_of_signature_algorithm(struct span oid);
/* Stores a sentence that starts with `what` and names the algorithm. */
int x509_refuse_algorithm(const char *what, struct span oid);

#define X509_DIGEST_MOST_BYTES 64

struct x509_digest {
	int hash;
	size_t len;
	uint8_t bytes[X509_DIGEST_MOST_BYTES];
};

/* A hash in progress. */
struct x509_hasher {
	uint64_t library_state[26];
};

void x509_hash_start(struct x509_hasher *hasher, int hash);
void x509_hash_add(struct x509_hasher *hasher, struct span bytes);
void x509_hash_finish(const struct x509_hasher *hasher, struct x509_digest *digest);

/* -EBADMSG, with no sentence, if `signer` did not make it. Other codes explain its key. */
int x509_check_signature(const struct certificate *signer, const struct x509_digest *digest,
			 struct span signature);
