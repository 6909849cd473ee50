#include <ipxe/calendar.h>
#include <ipxe/endian.h>
#include "certificate.h"

enum {
	TAG_BOOLEAN = 0x01,
	TAG_INTEGER = 0x02,
	TAG_OCTET_STRING = 0x04,
	TAG_OID = 0x06,
	TAG_UTC_TIME = 0x17,
	TAG_GENERALIZED_TIME = 0x18,
	TAG_SEQUENCE = 0x30,
	TAG_IP_ADDRESS = 0x87,
	TAG_VERSION = 0xa0,
	TAG_EXTENSIONS = 0xa3,
};

#define OID_SUBJECT_ALT_NAME "\x55\x1d\x11"

static bool take_any(struct span *der, uint8_t *tag, struct span *value)
{
	uint8_t first, byte;

	if (!span_take_u8(der, tag) || !span_take_u8(der, &first) || first == 0x80 || first > 0x84)
		return false;

	size_t len = first < 0x80 ? first : 0;

	for (; first > 0x80; first--) {
		if (!span_take_u8(der, &byte))
			return false;
		len = len << 8 | byte;
	}
	return span_take(der, len, value);
}

static bool take(struct span *der, uint8_t wanted, struct span *value)
{
	uint8_t tag;

	return der->len && der->data[0] == wanted && take_any(der, &tag, value);
}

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

	if (take(der, TAG_UTC_TIME, &text) && take_digits(&text, 2, &time.year))
		time.year += time.year < 50 ? 2000 : 1900;
	else if (!take(der, TAG_GENERALIZED_TIME, &text) || !take_digits(&text, 4, &time.year))
		return false;
	time.year = MAX(time.year, 1970);
	return take_digits(&text, 2, &time.month) && take_digits(&text, 2, &time.day) &&
	       take_digits(&text, 2, &time.hour) && take_digits(&text, 2, &time.minute) &&
	       take_digits(&text, 2, &time.second) && calendar_to_unix(&time, seconds);
}

static void find_alternative_names(struct span extensions, struct span *names)
{
	struct span extension, oid, value;

	while (take(&extensions, TAG_SEQUENCE, &extension) && take(&extension, TAG_OID, &oid)) {
		take(&extension, TAG_BOOLEAN, NULL);
		if (span_equals(oid, OID_SUBJECT_ALT_NAME) &&
		    take(&extension, TAG_OCTET_STRING, &value))
			take(&value, TAG_SEQUENCE, names);
	}
}

bool certificate_parse(struct span der, struct certificate *certificate)
{
	struct span whole, signed_part, validity, field, extensions;
	uint8_t tag;

	*certificate = (struct certificate){ 0 };
	if (!take(&der, TAG_SEQUENCE, &whole) || !take(&whole, TAG_SEQUENCE, &signed_part))
		return false;
	take(&signed_part, TAG_VERSION, NULL);
	/* The serial number, the signature algorithm and the issuer come first. */
	if (!take(&signed_part, TAG_INTEGER, NULL) || !take(&signed_part, TAG_SEQUENCE, NULL) ||
	    !take(&signed_part, TAG_SEQUENCE, NULL) ||
	    !take(&signed_part, TAG_SEQUENCE, &validity) ||
	    !take_time(&validity, &certificate->not_before) ||
	    !take_time(&validity, &certificate->not_after))
		return false;
	while (take_any(&signed_part, &tag, &field))
		if (tag == TAG_EXTENSIONS && take(&field, TAG_SEQUENCE, &extensions))
			find_alternative_names(extensions, &certificate->alternative_names);
	return true;
}

bool certificate_names_address(const struct certificate *certificate, ipv4_t address)
{
	struct span names = certificate->alternative_names, name;
	uint8_t tag;

	while (take_any(&names, &tag, &name))
		if (tag == TAG_IP_ADDRESS && name.len == 4 && load_be32(name.data) == address)
			return true;
	return false;
}
