/* ASN.1 elements with one-byte tags and definite lengths (X.690). Takes behave as span.h's do. */
#pragma once

#include <ipxe/span.h>

enum der_tag {
	DER_BOOLEAN = 0x01,
	DER_INTEGER = 0x02,
	DER_BIT_STRING = 0x03,
	DER_OCTET_STRING = 0x04,
	DER_OID = 0x06,
	DER_UTF8_STRING = 0x0c,
	DER_PRINTABLE_STRING = 0x13,
	DER_T61_STRING = 0x14,
	DER_IA5_STRING = 0x16,
	DER_UTC_TIME = 0x17,
	DER_GENERALIZED_TIME = 0x18,
	DER_SEQUENCE = 0x30,
	DER_SET = 0x31,
	DER_CONTEXT = 0x80, /* plus the number: [n] of a plain value */
	DER_WRAPPER = 0xa0, /* plus the number: [n] of further elements */
};

/* `content` may be NULL, to skip. */
bool der_take_any(struct span *der, uint8_t *tag, struct span *content);
bool der_take(struct span *der, uint8_t tag, struct span *content);
/* Also gives the element with its tag and length, which is what a signature covers. */
bool der_take_whole(struct span *der, uint8_t tag, struct span *whole, struct span *content);
/* The identifier that opens a SEQUENCE, and what follows it there. */
bool der_take_identified(struct span *der, struct span *oid, struct span *rest);

bool der_same(struct span a, struct span b);
/* For a string literal, which may hold zeros. */
#define der_is(span, literal) der_same(span, span_of(literal, sizeof(literal) - 1))
