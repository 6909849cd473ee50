#include <ipxe/der.h>
#include <ipxe/error.h>
#include "cms.h"

#define OID_DATA "\x2a\x86\x48\x86\xf7\x0d\x01\x07\x01"
#define OID_SIGNED_DATA "\x2a\x86\x48\x86\xf7\x0d\x01\x07\x02"
#define OID_CONTENT_TYPE "\x2a\x86\x48\x86\xf7\x0d\x01\x09\x03"
#define OID_MESSAGE_DIGEST "\x2a\x86\x48\x86\xf7\x0d\x01\x09\x04"

#define MOST_SIGNERS 8 /* each may cost a pass over the file */

static bool take_only_value(struct span rest, uint8_t tag, struct span *value)
{
	struct span values;

	return !value->len && der_take(&rest, DER_SET, &values) && der_take(&values, tag, value) &&
	       !values.len;
}

/* Section 5.3: both of these must be there, once. */
static bool read_attributes(struct span attributes, struct cms_signer *signer)
{
	struct span oid, rest, type = {};

	while (der_take_identified(&attributes, &oid, &rest)) {
		if (der_is(oid, OID_CONTENT_TYPE) && !take_only_value(rest, DER_OID, &type))
			return false;
		if (der_is(oid, OID_MESSAGE_DIGEST) &&
		    !take_only_value(rest, DER_OCTET_STRING, &signer->file_digest))
			return false;
	}
	return !attributes.len && der_is(type, OID_DATA) && signer->file_digest.len;
}

static bool take_identity(struct span *fields, struct cms_signer *signer)
{
	struct span pair;

	if (der_take(fields, DER_CONTEXT + 0, &signer->key_id))
		return signer->key_id.len;
	return der_take(fields, DER_SEQUENCE, &pair) &&
	       der_take(&pair, DER_SEQUENCE, &signer->issuer) &&
	       der_take(&pair, DER_INTEGER, &signer->serial);
}

bool cms_take_signer(struct span *signers, struct cms_signer *signer)
{
	struct span fields, parameters, attributes;

	*signer = (struct cms_signer){};
	if (!der_take(signers, DER_SEQUENCE, &fields) || !der_take(&fields, DER_INTEGER, NULL) ||
	    !take_identity(&fields, signer) ||
	    !der_take_identified(&fields, &signer->digest_algorithm, &parameters))
		return false;
	if (der_take_whole(&fields, DER_WRAPPER + 0, &signer->whole_attributes, &attributes) &&
	    !read_attributes(attributes, signer))
		return false;
	return der_take_identified(&fields, &signer->signature_algorithm, &parameters) &&
	       der_take(&fields, DER_OCTET_STRING, &signer->signature);
}

static int malformed(void)
{
	return error_set(-EBADMSG, "The signature is damaged, or not one as made by "
				   "openssl cms -sign -binary -outform DER.");
}

static int check_signers(struct span signers)
{
	struct cms_signer signer;
	unsigned int count = 0;

	for (; signers.len; count++)
		if (!cms_take_signer(&signers, &signer))
			return malformed();
	if (!count || count > MOST_SIGNERS)
		return error_set(-EBADMSG, "The signature has %u signers, and needs 1 to %d.",
				 count, MOST_SIGNERS);
	return 0;
}

int cms_parse(struct span der, struct cms_message *message)
{
	struct span oid, rest, wrapper, fields, content;

	*message = (struct cms_message){};
	if (!der_take_identified(&der, &oid, &rest) || der.len || !der_is(oid, OID_SIGNED_DATA) ||
	    !der_take(&rest, DER_WRAPPER + 0, &wrapper) ||
	    !der_take(&wrapper, DER_SEQUENCE, &fields) || !der_take(&fields, DER_INTEGER, NULL) ||
	    !der_take(&fields, DER_SET, NULL) || !der_take_identified(&fields, &oid, &content) ||
	    !der_is(oid, OID_DATA))
		return malformed();
	if (content.len)
		return error_set(-EBADMSG,
				 "The signature has the file inside it. Sign without -nodetach.");
	der_take(&fields, DER_WRAPPER + 0, &message->certificates);
	der_take(&fields, DER_WRAPPER + 1, NULL); /* revocation lists */
	if (!der_take(&fields, DER_SET, &message->signers) || fields.len)
		return malformed();
	return check_signers(message->signers);
}
