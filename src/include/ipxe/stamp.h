/*
 * The stamped record: site settings, a start-up script and CAs that util/ibboot-stamp writes into
 * a slot of a built image. docs/stamping.md gives the format.
 */
#pragma once

#define STAMP_VERSION 1
#define STAMP_HEADER_BYTES 32
#define STAMP_OBEYS_REQUIRE_SIGNATURES 1

#ifdef __ASSEMBLER__
/* clang-format off */

/* An empty slot of `bytes` in all. It must reach the image file uncompressed and in one piece. */
.macro stamp_slot bytes
	.ascii "ibboot-stamp-rec"
	.byte STAMP_VERSION, 0 /* numbers are little-endian on every CPU */
	/* The balance, then the abilities. They add up to 0, as every ibboot-stamp assumes. */
	.byte -STAMP_OBEYS_REQUIRE_SIGNATURES, STAMP_OBEYS_REQUIRE_SIGNATURES
	.byte \bytes & 0xff, \bytes >> 8 & 0xff, \bytes >> 16, 0
	.long 0, 0
	.fill \bytes - STAMP_HEADER_BYTES, 1, 0
.endm

/* clang-format on */
#else

#include <ipxe/span.h>

enum stamp_tag {
	STAMP_SETTING = 1, /* reference=text */
	STAMP_SCRIPT = 2,
	STAMP_CA = 3, /* one certificate, in DER */
};

/* Checks a slot and gives its entries, of which an empty span or slot has none. */
int stamp_open(struct span slot, struct span *entries);
/* Takes entries up to and including the next one with this tag. */
bool stamp_take(struct span *entries, enum stamp_tag tag, struct span *value);
/* Those with a scope, such as net1/pkey, must wait until the ports have their names. */
void stamp_apply_settings(struct span entries, bool scoped);

#endif
