/* The Internet checksum (RFC 1071). */
#ifndef LAB_WIRE_CHECKSUM_H
#define LAB_WIRE_CHECKSUM_H

#include <stddef.h>
#include <stdint.h>

/*
 * Adds bytes, taken as big-endian words, to a ones' complement sum and returns it folded and not
 * inverted. Only the last piece of a message may have an odd length.
 */
uint16_t lab_checksum_add(uint32_t sum, const uint8_t *bytes, size_t len);

#endif
