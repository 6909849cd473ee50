/*
 * The Internet checksum (RFC 1071). It comes out the same in either byte order, as long as it is
 * stored in the order in which the words were loaded. We use little-endian on every CPU.
 */
#include <ipxe/endian.h>
#include <ipxe/ipv4_transport.h>

#define WORDS_PER_STEP 16

/*
 * Adds the 32-bit halves of each word with no carry chain, which would make every addition wait
 * for the one before: `whole` may wrap, and `high` tells how much of it the upper halves caused.
 */
static inline __attribute__((always_inline)) uint64_t add_words(uint64_t sum, uint8_t *to,
								struct span from, bool copy)
{
	const uint8_t *bytes = from.data;
	uint64_t whole = 0, high = 0;
	size_t left = from.len;

	for (; left >= WORDS_PER_STEP * 8UL; left -= WORDS_PER_STEP * 8UL) {
#pragma GCC unroll 16
		for (size_t i = 0; i < WORDS_PER_STEP; i++) {
			uint64_t word = load_le64(bytes + 8 * i);

			if (copy)
				store_le64(to + 8 * i, word);
			whole += word;
			high += word >> 32;
			/* Or the compiler loads every word first, and runs out of registers. */
			__asm__("" : "+r"(whole), "+r"(high));
		}
		bytes += WORDS_PER_STEP * 8UL;
		if (copy)
			to += WORDS_PER_STEP * 8UL;
	}
	sum += whole - (high << 32) + high;

	size_t at = 0;

	for (; at + 4 <= left; at += 4) {
		uint32_t word = load_le32(bytes + at);

		if (copy)
			store_le32(to + at, word);
		sum += word;
	}
	for (; at < left; at++) {
		if (copy)
			to[at] = bytes[at];
		sum += (uint32_t)bytes[at] << (at & 1) * 8;
	}
	return sum;
}

uint64_t checksum_add(uint64_t sum, struct span bytes)
{
	return add_words(sum, NULL, bytes, false);
}

uint64_t checksum_copy(uint64_t sum, uint8_t *to, struct span from)
{
	return add_words(sum, to, from, true);
}

uint16_t checksum_finish(uint64_t sum)
{
	while (sum >> 16)
		sum = (sum & 0xffff) + (sum >> 16);
	return ~sum;
}

uint64_t checksum_pseudo_header(ipv4_t from, ipv4_t to, uint8_t protocol, size_t len)
{
	return (uint64_t)__builtin_bswap32(from) + __builtin_bswap32(to) +
	       __builtin_bswap16(protocol) + __builtin_bswap16(len);
}
