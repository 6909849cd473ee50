#include <ipxe/der.h>
#include <ipxe/string.h>

#define LONG_TAG 0x1f
#define LONG_LENGTH 0x80

bool der_take_any(struct span *der, uint8_t *tag, struct span *content)
{
	struct span rest = *der;
	uint8_t first, byte;

	if (!span_take_u8(&rest, tag) || (*tag & LONG_TAG) == LONG_TAG ||
	    !span_take_u8(&rest, &first) || first == LONG_LENGTH || first > LONG_LENGTH + 4)
		return false;

	size_t len = first < LONG_LENGTH ? first : 0;

	for (; first > LONG_LENGTH; first--) {
		if (!span_take_u8(&rest, &byte))
			return false;
		len = len << 8 | byte;
	}
	if (!span_take(&rest, len, content))
		return false;
	*der = rest;
	return true;
}

bool der_take(struct span *der, uint8_t tag, struct span *content)
{
	return der->len && der->data[0] == tag && der_take_any(der, &tag, content);
}

bool der_take_whole(struct span *der, uint8_t tag, struct span *whole, struct span *content)
{
	struct span before = *der;

	if (!der_take(der, tag, content))
		return false;
	*whole = span_of(before.data, before.len - der->len);
	return true;
}

bool der_take_identified(struct span *der, struct span *oid, struct span *rest)
{
	struct span after = *der;

	if (!der_take(&after, DER_SEQUENCE, rest) || !der_take(rest, DER_OID, oid))
		return false;
	*der = after;
	return true;
}

bool der_same(struct span a, struct span b)
{
	return a.len == b.len && (!a.len || !memcmp(a.data, b.data, a.len));
}
