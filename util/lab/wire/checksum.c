#include "wire/checksum.h"

#include <endian.h>
#include <string.h>

static uint16_t fold(uint64_t sum)
{
	while (sum >> 16)
		sum = (sum & 0xffff) + (sum >> 16);
	return (uint16_t)sum;
}

uint16_t lab_checksum_add(uint32_t sum, const uint8_t *bytes, size_t len)
{
	/* The sum does not depend on byte order, so add in the host's and swap once. */
	uint64_t low = 0, high = 0, word;
	size_t words = len / sizeof(word);

	for (size_t i = 0; i < words; i++) {
		memcpy(&word, bytes + i * sizeof(word), sizeof(word));
		low += (uint32_t)word;
		high += word >> 32;
	}
	word = 0;
	for (size_t i = 0; i < len % sizeof(word); i++)
		word |= (uint64_t)bytes[words * sizeof(word) + i] << 8 * i;
	return fold((uint64_t)sum + be16toh(fold(low + high + (uint32_t)word + (word >> 32))));
}
