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

	for (; len >= sizeof(word); bytes += sizeof(word), len -= sizeof(word)) {
		memcpy(&word, bytes, sizeof(word));
		low += (uint32_t)word;
		high += word >> 32;
	}
	word = 0;
	if (len)
		memcpy(&word, bytes, len);
	return fold((uint64_t)sum + be16toh(fold(low + high + (uint32_t)word + (word >> 32))));
}
