/* Reads a certificate (RFC 5280 section 4). */
#include <ipxe/calendar.h>
#include <ipxe/der.h>
#include <ipxe/x509.h>

#define OID_EXTENSIONS "\x55\x1d"
#define OID_SERVER_AUTH "\x2b\x06\x01\x05\x05\x07\x03\x01"
#define OID_CODE_SIGNING "\x2b\x06\x01\x05\x05\x07\x03\x03"
#define OID_NETSCAPE_TYPE "\x60\x86\x48\x01\x86\xf8\x42\x01\x01"

/* The last number of 2.5.29.N. */
enum extension {
	SUBJECT_KEY_ID = 14,
	KEY_USAGE = 15,
	SUBJECT_ALT_NAME = 17,
	ISSUER_ALT_NAME = 18,
	BASIC_CONSTRAINTS = 19,
	NAME_CONSTRAINTS = 30,
	CRL_DISTRIBUTION_POINTS = 31,
	CERTIFICATE_POLICIES = 32,
	AUTHORITY_KEY_ID = 35,
	POLICY_CONSTRAINTS = 36,
	EXTENDED_KEY_USAGE = 37,
	EXTENSION_LIMIT = 64,
};

enum {
	USAGE_DIGITAL_SIGNATURE = 0x80,
	USAGE_CERTIFICATE_SIGNING = 0x04,
	NETSCAPE_SERVER_OR_ITS_CA = 0x44,
	NETSCAPE_OBJECT_SIGNER_OR_ITS_CA = 0x11,
};

static bool take_digits(struct span *text, size_t count, unsigned int *value)
{
	struct span digits;
	uint64_t number;

	if (!span_take(text, count, &digits) || !span_take_number(&digits, 10, &number))
		return false;
	*value = number;
	return !digits.len;
}

static bool take_time(struct span *der, uint64_t *seconds)
{
	struct calendar_time time;
	struct span text;

	if (der_take(der, DER_UTC_TIME, &text)) {
		if (!take_digits(&text, 2, &time.year))
			return false;
		time.year += time.year < 50 ? 2000 : 1900;
	} else if (!der_take(der, DER_GENERALIZED_TIME, &text) ||
		   !take_digits(&text, 4, &time.year)) {
		return false;
	}
	if (!take_digits(&text, 2, &time.month) || !take_digits(&text, 2, &time.day) ||
	    !take_digits(&text, 2, &time.hour) || !take_digits(&text, 2, &time.minute) ||
	    !take_digits(&text, 2, &time.second) || !span_equals(text, "Z"))
		return false;
	*seconds = 0;
	return time.year < 1970 || calendar_to_unix(&time, seconds);
}

static bool take_first_bits(struct span *der, uint8_t *bits)
{
	struct span string;

	*bits = 0;
	if (!der_take(der, DER_BIT_STRING, &string) || !span_take(&string, 1, NULL))
		return false;
	span_take_u8(&string, bits);
	return true;
}

static bool take_flag(struct span *der)
{
	struct span flag;

	return der_take(der, DER_BOOLEAN, &flag) && !der_is(flag, "\0");
}

static bool read_basic_constraints(struct span fields, struct certificate *certificate)
{
	struct span limit;

	certificate->is_ca = take_flag(&fields);
	if (der_take(&fields, DER_INTEGER, &limit)) {
		if (!limit.len || limit.data[0] & 0x80)
			return false;
		if (limit.len == 1 || !limit.data[0])
			certificate->most_cas_below = limit.data[limit.len - 1];
	}
	return !fields.len;
}

static bool read_purposes(struct span list, struct certificate *certificate)
{
	uint8_t purposes = 0;
	struct span oid;

	while (der_take(&list, DER_OID, &oid))
		purposes |= (der_is(oid, OID_SERVER_AUTH) ? X509_SERVER : 0) |
			    (der_is(oid, OID_CODE_SIGNING) ? X509_CODE_SIGNING : 0);
	certificate->purposes &= purposes;
	certificate->states_purposes = true;
	return !list.len;
}

/* Its older counterpart, which OpenSSL still obeys. */
static bool read_netscape_type(struct span value, struct certificate *certificate)
{
	uint8_t bits;

	if (!take_first_bits(&value, &bits))
		return false;
	certificate->purposes &= (bits & NETSCAPE_SERVER_OR_ITS_CA ? X509_SERVER : 0) |
				 (bits & NETSCAPE_OBJECT_SIGNER_OR_ITS_CA ? X509_CODE_SIGNING : 0);
	return true;
}

static bool is_list(struct span list)
{
	uint8_t tag;

	while (der_take_any(&list, &tag, NULL))
		;
	return !list.len;
}

static bool read_extension(struct span extension, uint64_t *seen, struct certificate *certificate)
{
	struct span oid, number, value, fields;
	uint8_t bits;

	if (!der_take(&extension, DER_OID, &oid) || !oid.len)
		return false;

	bool must_handle = take_flag(&extension);
	enum extension kind = 0;

	if (!der_take(&extension, DER_OCTET_STRING, &value) || extension.len)
		return false;
	if (der_is(oid, OID_NETSCAPE_TYPE))
		return read_netscape_type(value, certificate);
	number = oid;
	if (span_take_prefix(&number, OID_EXTENSIONS) && number.len == 1 &&
	    number.data[0] < EXTENSION_LIMIT) {
		kind = number.data[0];
		if (*seen >> kind & 1)
			return false;
		*seen |= 1ULL << kind;
	}
	switch (kind) {
	case SUBJECT_KEY_ID:
		der_take(&value, DER_OCTET_STRING, &certificate->key_id);
		return true;
	case KEY_USAGE:
		if (!take_first_bits(&value, &bits))
			return false;
		certificate->may_sign = bits & USAGE_DIGITAL_SIGNATURE;
		certificate->may_sign_certificates = bits & USAGE_CERTIFICATE_SIGNING;
		return true;
	case SUBJECT_ALT_NAME:
		return der_take(&value, DER_SEQUENCE, &certificate->alternative_names) &&
		       is_list(certificate->alternative_names);
	case BASIC_CONSTRAINTS:
		return der_take(&value, DER_SEQUENCE, &fields) &&
		       read_basic_constraints(fields, certificate);
	case NAME_CONSTRAINTS:
		if (!der_take(&value, DER_SEQUENCE, &fields))
			return false;
		der_take(&fields, DER_WRAPPER + 0, &certificate->permitted_names);
		der_take(&fields, DER_WRAPPER + 1, &certificate->excluded_names);
		return !fields.len;
	case EXTENDED_KEY_USAGE:
		return der_take(&value, DER_SEQUENCE, &fields) &&
		       read_purposes(fields, certificate);
	/* These restrict nothing, as long as any policy will do. */
	case ISSUER_ALT_NAME:
	case CRL_DISTRIBUTION_POINTS:
	case CERTIFICATE_POLICIES:
	case AUTHORITY_KEY_ID:
		return true;
	default:
		if (must_handle || kind == POLICY_CONSTRAINTS)
			certificate->unhandled_extension = oid;
		return true;
	}
}

static bool read_extensions(struct span rest, struct certificate *certificate)
{
	struct span wrapper, list, extension;
	uint64_t seen = 0;

	/* The unique identifiers of version 2. */
	der_take(&rest, DER_CONTEXT + 1, NULL);
	der_take(&rest, DER_CONTEXT + 2, NULL);
	if (!rest.len)
		return true;
	if (!der_take(&rest, DER_WRAPPER + 3, &wrapper) || rest.len ||
	    !der_take(&wrapper, DER_SEQUENCE, &list) || wrapper.len)
		return false;
	while (der_take(&list, DER_SEQUENCE, &extension))
		if (!read_extension(extension, &seen, certificate))
			return false;
	return !list.len;
}

bool certificate_parse(struct span der, struct certificate *certificate)
{
	struct span whole, fields, algorithm, parameters, validity;
	uint8_t unused_bits;

	*certificate = (struct certificate){
		.der = der,
		.most_cas_below = UINT8_MAX,
		.may_sign = true,
		.may_sign_certificates = true,
		.purposes = X509_SERVER | X509_CODE_SIGNING,
	};
	if (!der_take(&der, DER_SEQUENCE, &whole) || der.len ||
	    !der_take_whole(&whole, DER_SEQUENCE, &certificate->signed_part, &fields) ||
	    !der_take_identified(&whole, &algorithm, &parameters) ||
	    !der_take(&whole, DER_BIT_STRING, &certificate->signature) || whole.len ||
	    !span_take_u8(&certificate->signature, &unused_bits) || unused_bits)
		return false;
	der_take(&fields, DER_WRAPPER + 0, NULL); /* the version */
	return der_take(&fields, DER_INTEGER, &certificate->serial) &&
	       der_take_identified(&fields, &certificate->signature_algorithm, &parameters) &&
	       der_same(algorithm, certificate->signature_algorithm) &&
	       der_take(&fields, DER_SEQUENCE, &certificate->issuer) &&
	       der_take(&fields, DER_SEQUENCE, &validity) &&
	       take_time(&validity, &certificate->not_before) &&
	       take_time(&validity, &certificate->not_after) &&
	       der_take_whole(&fields, DER_SEQUENCE, &certificate->whole_subject,
			      &certificate->subject) &&
	       der_take(&fields, DER_SEQUENCE, &certificate->key) &&
	       read_extensions(fields, certificate);
}
