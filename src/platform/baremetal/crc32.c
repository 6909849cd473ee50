/*
 * Takes the place of zlib's CRC-32, whose 9 KiB of tables do not compress and would not fit in the
 * ROM. These are made on first use. It takes eight bytes at a time.
 */
#include <ipxe/endian.h>

#define POLYNOMIAL 0xedb88320
#define SLICES 8

unsigned long crc32(unsigned long so_far, const uint8_t *bytes, unsigned int len);

/* tables[n][byte] is the effect of that byte when n more follow it. */
static uint32_t tables[SLICES][256];

static void make_tables(void)
{
	for (uint32_t byte = 0; byte < ARRAY_SIZE(tables[0]); byte++) {
		uint32_t crc = byte;

		for (int slice = 0; slice < SLICES; slice++) {
			for (int bit = 0; bit < 8; bit++)
				crc = crc >> 1 ^ (crc & 1 ? POLYNOMIAL : 0);
			tables[slice][byte] = crc;
		}
	}
}

unsigned long crc32(unsigned long so_far, const uint8_t *bytes, unsigned int len)
{
	uint32_t crc = ~so_far;

	if (!bytes)
		return 0; /* how zlib asks for the first value */
	if (!tables[0][1])
		make_tables();
	for (; len >= SLICES; len -= SLICES, bytes += SLICES) {
		uint64_t word = load_le64(bytes) ^ crc;

		crc = 0;
#pragma GCC unroll 8
		for (int slice = SLICES - 1; slice >= 0; slice--, word >>= 8)
			crc ^= tables[slice][word & 0xff];
	}
	while (len--)
		crc = crc >> 8 ^ tables[0][(crc ^ *bytes++) & 0xff];
	return ~crc;
}
