/* The hashes, keys and signatures that we accept. BearSSL does the arithmetic. */
#include <bearssl/bearssl.h>
#include <ipxe/sha256.h>
#include <ipxe/string.h>
#include "internal.h"

#define RSA_LEAST_BYTES (2048 / 8)

/* Families of identifiers, whose members differ in one more byte. */
#define OID_PKCS1 "\x2a\x86\x48\x86\xf7\x0d\x01\x01"
#define OID_ECDSA_WITH_SHA2 "\x2a\x86\x48\xce\x3d\x04\x03"
#define OID_NIST_HASH "\x60\x86\x48\x01\x65\x03\x04\x02"

_Static_assert(sizeof(br_hash_compat_context) <= sizeof(struct x509_hasher), "room for any hash");

/* SHA-256, SHA-384 and SHA-512 have consecutive numbers in each family, and in BearSSL. */
static int sha2_member(struct span oid, const char *family, uint8_t sha256)
{
	if (!span_take_prefix(&oid, family) || oid.len != 1 || oid.data[0] < sha256 ||
	    oid.data[0] > sha256 + 2)
		return 0;
	return br_sha256_ID + oid.data[0] - sha256;
}

int x509_hash_of_digest_algorithm(struct span oid)
{
	return sha2_member(oid, OID_NIST_HASH, 1);
}

int x509_hash_of_signature_algorithm(struct span oid)
{
	return sha2_member(oid, OID_PKCS1, 11) ?: sha2_member(oid, OID_ECDSA_WITH_SHA2, 2);
}

struct short_text x509_oid_text(struct span oid)
{
	struct short_text result = {};
	uint64_t number = 0;
	size_t len = 0;
	uint8_t byte;

	while (len < sizeof(result.text) && span_take_u8(&oid, &byte)) {
		number = number << 7 | (byte & 0x7f);
		if (byte & 0x80)
			continue;
		if (!len) { /* the first two numbers share a place */
			result.text[len++] = '0' + MIN(number / 40, 2);
			number -= 40 * MIN(number / 40, 2);
		}
		len += format(result.text + len, sizeof(result.text) - len, ".%llu",
			      (unsigned long long)number);
		number = 0;
	}
	return result;
}

static const char *algorithm_name(struct span oid)
{
	static const struct {
		char oid[10], name[8];
	} known[] = {
		{ OID_PKCS1 "\x04", "MD5" },	     { OID_PKCS1 "\x05", "SHA-1" },
		{ OID_PKCS1 "\x0a", "RSA-PSS" },     { "\x2a\x86\x48\xce\x3d\x04\x01", "SHA-1" },
		{ "\x2b\x0e\x03\x02\x1a", "SHA-1" }, { "\x2b\x65\x70", "Ed25519" },
		{ "\x2b\x65\x71", "Ed448" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(known); i++)
		if (span_equals(oid, known[i].oid))
			return known[i].name;
	return NULL;
}

int x509_refuse_algorithm(const char *what, struct span oid)
{
	return error_set(
		-EACCES,
		"%s with %s, which is not supported. Use RSA (PKCS #1 v1.5) or ECDSA, with "
		"SHA-256, SHA-384 or SHA-512.",
		what, algorithm_name(oid) ?: x509_oid_text(oid).text);
}

static const br_hash_class **context_of(const struct x509_hasher *hasher)
{
	return (const br_hash_class **)hasher->library_state;
}

void x509_hash_start(struct x509_hasher *hasher, int hash)
{
	const br_hash_class *class = hash == br_sha256_ID   ? &br_sha256_vtable
				     : hash == br_sha384_ID ? &br_sha384_vtable
							    : &br_sha512_vtable;

	class->init(context_of(hasher));
}

void x509_hash_add(struct x509_hasher *hasher, struct span bytes)
{
	if (*context_of(hasher) == &br_sha256_vtable)
		sha256_library_update(context_of(hasher), bytes.data, bytes.len);
	else
		(*context_of(hasher))->update(context_of(hasher), bytes.data, bytes.len);
}

void x509_hash_finish(const struct x509_hasher *hasher, struct x509_digest *digest)
{
	const br_hash_class *class = *context_of(hasher);

	digest->hash = class->desc >> BR_HASHDESC_ID_OFF & BR_HASHDESC_ID_MASK;
	digest->len = class->desc >> BR_HASHDESC_OUT_OFF & BR_HASHDESC_OUT_MASK;
	class->out(context_of(hasher), digest->bytes);
}

/* NULL, with a sentence for -EACCES. The key lies in the decoder. */
static const br_x509_pkey *decode_key(const struct certificate *certificate,
				      br_x509_decoder_context *decoder)
{
	struct span info = certificate->key, oid = {}, parameters;

	br_x509_decoder_init(decoder, NULL, NULL);
	br_x509_decoder_push(decoder, certificate->der.data, certificate->der.len);

	const br_x509_pkey *key = br_x509_decoder_get_pkey(decoder);

	if (key && (key->key_type == BR_KEYTYPE_EC || (key->key.rsa.nlen >= RSA_LEAST_BYTES &&
						       key->key.rsa.nlen <= BR_X509_BUFSIZE_SIG)))
		return key;
	der_take_identified(&info, &oid, &parameters);
	error_store(-EACCES,
		    "The key of \"%s\" is %s. It must be RSA of 2048 to 4096 bits, or ECDSA on P-256, "
		    "P-384 or P-521.",
		    certificate_name(certificate).text,
		    key && key->key.rsa.nlen < RSA_LEAST_BYTES
			    ? "too weak"
			    : algorithm_name(oid) ?: "of an unsupported kind or size");
	return NULL;
}

int x509_check_key(const struct certificate *certificate)
{
	br_x509_decoder_context decoder;

	return decode_key(certificate, &decoder) ? 0 : -EACCES;
}

int x509_check_signature(const struct certificate *signer, const struct x509_digest *digest,
			 struct span signature)
{
	br_x509_decoder_context decoder;
	const br_x509_pkey *key = decode_key(signer, &decoder);
	const uint8_t *oid = digest->hash == br_sha256_ID   ? BR_HASH_OID_SHA256
			     : digest->hash == br_sha384_ID ? BR_HASH_OID_SHA384
							    : BR_HASH_OID_SHA512;
	uint8_t signed_digest[X509_DIGEST_MOST_BYTES];
	bool good;

	if (!key)
		return -EACCES;
	if (key->key_type == BR_KEYTYPE_EC)
		good = br_ecdsa_i31_vrfy_asn1(&br_ec_prime_i31, digest->bytes, digest->len,
					      &key->key.ec, signature.data, signature.len);
	else
		good = br_rsa_i31_pkcs1_vrfy(signature.data, signature.len, oid, digest->len,
					     &key->key.rsa, signed_digest) &&
		       !memcmp(signed_digest, digest->bytes, digest->len);
	return good ? 0 : -EBADMSG;
}
