/* The names in a certificate: matching them (RFC 6125), and their constraints (RFC 5280). */
#include <ipxe/endian.h>
#include <ipxe/string.h>
#include "internal.h"

#define OID_COMMON_NAME "\x55\x04\x03"
#define OID_EMAIL_ADDRESS "\x2a\x86\x48\x86\xf7\x0d\x01\x09\x01"

/* The tags of a GeneralName. */
enum {
	NAME_EMAIL = DER_CONTEXT + 1,
	NAME_DNS = DER_CONTEXT + 2,
	NAME_DIRECTORY = DER_WRAPPER + 4,
	NAME_ADDRESS = DER_CONTEXT + 7,
};

struct attribute {
	struct span oid, value;
	uint8_t tag;
};

static bool take_attribute(struct span *set, struct attribute *attribute)
{
	struct span rest;

	return der_take_identified(set, &attribute->oid, &rest) &&
	       der_take_any(&rest, &attribute->tag, &attribute->value);
}

/* The last, which is the most specific. Empty if there is none. */
static struct span find_attribute(struct span name, const char *oid)
{
	struct span set, found = {};
	struct attribute attribute;

	while (der_take(&name, DER_SET, &set))
		while (take_attribute(&set, &attribute))
			if (span_equals(attribute.oid, oid))
				found = attribute.value;
	return found;
}

static bool same_text(struct span a, struct span b)
{
	if (a.len != b.len)
		return false;
	for (size_t i = 0; i < a.len; i++)
		if (to_lower(a.data[i]) != to_lower(b.data[i]))
			return false;
	return true;
}

static bool is_text(uint8_t tag)
{
	return tag == DER_UTF8_STRING || tag == DER_PRINTABLE_STRING || tag == DER_IA5_STRING;
}

/* Tools differ in the type of string that they pick for the same text. */
static bool same_attributes(struct span a_set, struct span b_set)
{
	struct attribute a, b;

	if (der_same(a_set, b_set))
		return true;
	return take_attribute(&a_set, &a) && take_attribute(&b_set, &b) && !a_set.len &&
	       !b_set.len && der_same(a.oid, b.oid) && is_text(a.tag) && is_text(b.tag) &&
	       same_text(a.value, b.value);
}

static bool take_name_prefix(struct span *name, struct span prefix)
{
	struct span wanted, found;

	while (der_take(&prefix, DER_SET, &wanted))
		if (!der_take(name, DER_SET, &found) || !same_attributes(wanted, found))
			return false;
	return !prefix.len;
}

bool x509_same_name(struct span a, struct span b)
{
	return take_name_prefix(&a, b) && !a.len;
}

static struct short_text printable(struct span text)
{
	struct short_text result = {};

	for (size_t i = 0; i < MIN(text.len, sizeof(result.text) - 1); i++)
		result.text[i] = text.data[i] >= ' ' && text.data[i] <= '~' ? text.data[i] : '?';
	return result;
}

struct short_text certificate_name(const struct certificate *certificate)
{
	struct span name = find_attribute(certificate->subject, OID_COMMON_NAME);

	return printable(name.len ? name : span_of_string("(no common name)"));
}

static bool dns_name_matches(struct span pattern, struct span host)
{
	struct span label;

	if (span_take_prefix(&pattern, "*.") && !(span_take_until(&host, '.', &label) && label.len))
		return false;
	return host.len && same_text(pattern, host);
}

/* As a GeneralName. `room` holds an address. */
static struct span host_as_name(const char *host, uint8_t *tag, uint8_t room[4])
{
	struct span name = span_of_string(host);
	ipv4_t address;

	*tag = ipv4_parse(name, &address) ? NAME_ADDRESS : NAME_DNS;
	if (*tag == NAME_DNS)
		return span_of(host, name.len - (name.len && host[name.len - 1] == '.'));
	store_be32(room, address);
	return span_of(room, 4);
}

bool certificate_names_host(const struct certificate *certificate, const char *host)
{
	uint8_t tag, wanted_tag, room[4];
	struct span wanted = host_as_name(host, &wanted_tag, room);
	struct span names = certificate->alternative_names, name;
	bool by_common_name = wanted_tag == NAME_DNS;

	while (der_take_any(&names, &tag, &name)) {
		if (tag != wanted_tag)
			continue;
		if (tag == NAME_DNS ? dns_name_matches(name, wanted) : der_same(name, wanted))
			return true;
		by_common_name = false;
	}
	return by_common_name &&
	       dns_name_matches(find_attribute(certificate->subject, OID_COMMON_NAME), wanted);
}

bool certificate_has_name(const struct certificate *certificate, const char *name)
{
	return span_equals(find_attribute(certificate->subject, OID_COMMON_NAME), name) ||
	       certificate_names_host(certificate, name);
}

/* "lab" holds lab and head.lab, and ".lab" only the latter. */
static bool dns_name_is_within(struct span name, struct span base)
{
	struct span front;

	if (!base.len)
		return true;
	return name.len >= base.len && span_take(&name, name.len - base.len, &front) &&
	       same_text(name, base) &&
	       (!front.len || base.data[0] == '.' || front.data[front.len - 1] == '.');
}

/* The base is an address and a mask. */
static bool address_is_within(struct span address, struct span base)
{
	if (base.len != 2 * address.len)
		return false;
	for (size_t i = 0; i < address.len; i++)
		if ((address.data[i] ^ base.data[i]) & base.data[address.len + i])
			return false;
	return true;
}

enum place {
	UNCONSTRAINED,
	OUTSIDE,
	WITHIN,
	CANNOT_TELL
};

static enum place place_in(struct span subtrees, uint8_t tag, struct span name)
{
	enum place place = UNCONSTRAINED;

	while (subtrees.len) {
		struct span subtree, base, rest = name;
		uint8_t base_tag;
		bool within;

		/* Nothing may follow the base: RFC 5280 forbids a minimum or a maximum. */
		if (!der_take(&subtrees, DER_SEQUENCE, &subtree) ||
		    !der_take_any(&subtree, &base_tag, &base) || subtree.len)
			return CANNOT_TELL;
		if (base_tag != tag)
			continue;
		if (tag == NAME_DNS)
			within = dns_name_is_within(name, base);
		else if (tag == NAME_ADDRESS)
			within = address_is_within(name, base);
		else if (tag == NAME_DIRECTORY && der_take(&base, DER_SEQUENCE, &subtree))
			within = take_name_prefix(&rest, subtree);
		else
			return CANNOT_TELL;
		if (within)
			return WITHIN;
		place = OUTSIDE;
	}
	return place;
}

static int check_name(const struct certificate *ca, uint8_t tag, struct span name)
{
	enum place permitted = place_in(ca->permitted_names, tag, name);
	enum place excluded = place_in(ca->excluded_names, tag, name);
	const char *what = "the subject of a certificate below it";
	struct short_text text = printable(name);

	/* A distinguished name has many spellings, and another one must not get past. */
	if (permitted == CANNOT_TELL || excluded == CANNOT_TELL ||
	    (tag == NAME_DIRECTORY && excluded == OUTSIDE))
		return error_set(-EACCES,
				 "The CA \"%s\" has a name constraint that cannot be checked. Only "
				 "DNS names, addresses and permitted subjects can.",
				 certificate_name(ca).text);
	if (permitted != OUTSIDE && excluded != WITHIN)
		return 0;
	if (tag == NAME_ADDRESS)
		text = name.len == 4 ? ipv4_text(load_be32(name.data))
				     : hex_text(name.data, name.len, 0);
	return error_set(-EACCES, "The name constraints of the CA \"%s\" forbid %s.",
			 certificate_name(ca).text, tag == NAME_DIRECTORY ? what : text.text);
}

int x509_check_name_constraints(const struct certificate *ca, const struct certificate *below,
				const char *host)
{
	struct span email = find_attribute(below->subject, OID_EMAIL_ADDRESS);
	struct span names = below->alternative_names, name;
	int rc = below->subject.len ? check_name(ca, NAME_DIRECTORY, below->subject) : 0;
	uint8_t tag, room[4];

	if (!rc && email.len)
		rc = check_name(ca, NAME_EMAIL, email);
	while (!rc && der_take_any(&names, &tag, &name)) {
		struct span wrapper = name;

		if (tag == NAME_DIRECTORY)
			der_take(&wrapper, DER_SEQUENCE, &name);
		rc = check_name(ca, tag, name);
	}
	if (rc || !host)
		return rc;
	/* It may have matched a wildcard or the common name. */
	name = host_as_name(host, &tag, room);
	return check_name(ca, tag, name);
}
