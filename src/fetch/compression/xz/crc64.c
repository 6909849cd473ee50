/*
 * Takes the place of liblzma's own function, which calls through a pointer that a constructor sets.
 * Firmware runs no constructors. The polynomial is that of "The .xz File Format", section 6.
 */
#include <ipxe/base.h>
#include <lzma.h>

#define POLYNOMIAL 0xc96c5795d7870f42

uint64_t lzma_crc64(const uint8_t *buf, size_t size, uint64_t crc)
{
	static uint64_t table[256];

	for (unsigned int byte = 0; !table[255]; byte++) {
		uint64_t value = byte;

		for (unsigned int bit = 0; bit < 8; bit++)
			value = value >> 1 ^ (value & 1 ? POLYNOMIAL : 0);
		table[byte] = value;
	}
	crc = ~crc;
	for (size_t i = 0; i < size; i++)
		crc = crc >> 8 ^ table[(crc ^ buf[i]) & 0xff];
	return ~crc;
}
