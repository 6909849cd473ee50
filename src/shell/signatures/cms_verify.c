#include <ipxe/der.h>
#include <ipxe/error.h>
#include <ipxe/platform.h>
#include <ipxe/stamp.h>
#include <ipxe/task.h>
#include "cms.h"

#define OID_RSA "\x2a\x86\x48\x86\xf7\x0d\x01\x01\x01"
#define OID_EC_KEY "\x2a\x86\x48\xce\x3d\x02\x01"

#define SLICE_BYTES (64 * KIB) /* for each call, during which interrupts are masked */

struct check {
	struct x509_request request;
	struct cms_signer signer;
	struct certificate certificate;
	int hash;
	struct x509_hasher hasher;
	struct span slice;
};

static bool is_signer(struct check *check, struct span der)
{
	const struct cms_signer *signer = &check->signer;
	struct certificate *certificate = &check->certificate;

	if (!certificate_parse(der, certificate))
		return false;
	if (signer->key_id.len)
		return der_same(signer->key_id, certificate->key_id);
	return der_same(signer->issuer, certificate->issuer) &&
	       der_same(signer->serial, certificate->serial);
}

static int find_certificate(struct check *check)
{
	struct span rest, der;

	for (rest = check->request.others; der_take_whole(&rest, DER_SEQUENCE, &der, NULL);)
		if (is_signer(check, der))
			return 0;
	list_for_each(struct stored_certificate, stored, &x509_store, link)
		if (is_signer(check, stored->certificate.der))
			return 0;
	for (stamp_open(platform.stamp, &rest); stamp_take(&rest, STAMP_CA, &der);)
		if (is_signer(check, der))
			return 0;
	return error_set(-EACCES, "The signer's certificate is not in the signature. Sign without "
				  "-nocerts, or load it with certstore.");
}

/* The signature's algorithm names either the kind of key alone, or the hash too. */
static int choose_hash(struct check *check)
{
	struct span algorithm = check->signer.signature_algorithm;

	check->hash = x509_hash_of_digest_algorithm(check->signer.digest_algorithm);
	if (!check->hash)
		return x509_refuse_algorithm("It is signed", check->signer.digest_algorithm);
	if (der_is(algorithm, OID_RSA) || der_is(algorithm, OID_EC_KEY) ||
	    x509_hash_of_signature_algorithm(algorithm) == check->hash)
		return 0;
	return x509_refuse_algorithm("It is signed", algorithm);
}

static int library_start(void *argument)
{
	struct check *check = argument;

	x509_hash_start(&check->hasher, check->hash);
	return x509_verify(&check->request);
}

static int library_add(void *argument)
{
	struct check *check = argument;

	x509_hash_add(&check->hasher, check->slice);
	return 0;
}

static int library_finish(void *argument)
{
	struct check *check = argument;
	struct span attributes = check->signer.whole_attributes;
	struct x509_digest digest;

	x509_hash_finish(&check->hasher, &digest);
	if (span_take(&attributes, 1, NULL)) {
		if (!der_same(check->signer.file_digest, span_of(digest.bytes, digest.len)))
			return -EBADMSG;
		/* RFC 5652 section 5.4: they are signed with a SET's tag in place of their own. */
		x509_hash_start(&check->hasher, check->hash);
		x509_hash_add(&check->hasher, span_of(&(uint8_t){ DER_SET }, 1));
		x509_hash_add(&check->hasher, attributes);
		x509_hash_finish(&check->hasher, &digest);
	}
	return x509_check_signature(&check->certificate, &digest, check->signer.signature);
}

static int check_signer(struct check *check, struct span file)
{
	int rc = choose_hash(check) ?: find_certificate(check) ?: platform_library_call(library_start, check);

	while (!rc && file.len && span_take(&file, MIN(file.len, SLICE_BYTES), &check->slice))
		rc = platform_library_call(library_add, check) ?: task_yield();
	if (!rc)
		rc = platform_library_call(library_finish, check);
	if (rc != -EBADMSG)
		return rc;
	return error_set(rc,
			 "It is not what \"%s\" has signed. The file or the signature has changed, "
			 "or it was signed without -binary.",
			 certificate_name(&check->certificate).text);
}

int cms_verify(struct span der, struct span file, const char *name)
{
	struct check check = {
		.request = { .leaf = &check.certificate,
			     .purpose = X509_CODE_SIGNING,
			     .name = name },
	};
	struct cms_message message;
	struct error refusal = {};
	int rc = cms_parse(der, &message) ?: x509_now(&check.request.now);

	if (rc)
		return rc;
	check.request.others = message.certificates;
	while (cms_take_signer(&message.signers, &check.signer)) {
		rc = check_signer(&check, file);
		if (!rc || rc == -ECANCELED)
			return rc;
		/* A changed file says more than a signer whom we do not trust. */
		if (!refusal.rc || rc == -EBADMSG)
			error_save(&refusal, rc);
	}
	return error_restore(&refusal);
}
