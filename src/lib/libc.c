/* What string.h promises, for the builds that have no C library. */
#include <ipxe/endian.h>
#include <ipxe/string.h>

#if !__STDC_HOSTED__ || defined(LIBC_WANTED)

#define QUADS_PER_STEP 16

static inline __attribute__((always_inline)) void copy_quad(uint8_t *to, const uint8_t *from)
{
	store_le64(to, load_le64(from));
}

/*
 * Plain moves match the string instructions on a packet, and beat them on a header, since those
 * are slow to start. Strictly forwards, for memmove.
 */
void *memcpy(void *to, const void *from, size_t len)
{
	uint8_t *target = to;
	const uint8_t *source = from;

	for (; len >= QUADS_PER_STEP * 8UL; len -= QUADS_PER_STEP * 8UL) {
#pragma GCC unroll 16
		for (size_t i = 0; i < QUADS_PER_STEP; i++)
			copy_quad(target + 8 * i, source + 8 * i);
		target += QUADS_PER_STEP * 8UL;
		source += QUADS_PER_STEP * 8UL;
	}
	/* The rest by the bits of its length, which takes fewer branches than counting it down. */
#pragma GCC unroll 4
	for (size_t quads = QUADS_PER_STEP / 2; quads; quads /= 2) {
		if (!(len & 8 * quads))
			continue;
#pragma GCC unroll 8
		for (size_t i = 0; i < quads; i++)
			copy_quad(target + 8 * i, source + 8 * i);
		target += 8 * quads;
		source += 8 * quads;
	}
	if (len & 4)
		store_le32(target, load_le32(source));
	for (size_t at = len & 4; at < len % 8; at++)
		target[at] = source[at];
	return to;
}

void *memmove(void *to, const void *from, size_t len)
{
	uint8_t *target = to;
	const uint8_t *source = from;

	if ((uintptr_t)to - (uintptr_t)from >= len)
		return memcpy(to, from, len);
	for (; len >= 8; len -= 8)
		copy_quad(target + len - 8, source + len - 8);
	while (len--)
		target[len] = source[len];
	return to;
}

void *memset(void *to, int byte, size_t len)
{
	uint64_t pattern = (uint8_t)byte * 0x0101010101010101UL;
	uint8_t *target = to;

	for (; len >= QUADS_PER_STEP * 8UL; len -= QUADS_PER_STEP * 8UL) {
#pragma GCC unroll 16
		for (size_t i = 0; i < QUADS_PER_STEP; i++)
			store_le64(target + 8 * i, pattern);
		target += QUADS_PER_STEP * 8UL;
	}
	for (; len >= 8; len -= 8, target += 8)
		store_le64(target, pattern);
	while (len--)
		*target++ = byte;
	return to;
}

int memcmp(const void *a, const void *b, size_t len)
{
	const uint8_t *left = a, *right = b;

	for (size_t i = 0; i < len; i++)
		if (left[i] != right[i])
			return left[i] - right[i];
	return 0;
}

void *memchr(const void *bytes, int wanted, size_t len)
{
	for (const uint8_t *at = bytes; len; at++, len--)
		if (*at == (uint8_t)wanted)
			return (void *)at;
	return NULL;
}

size_t strnlen(const char *text, size_t most)
{
	size_t len = 0;

	while (len < most && text[len])
		len++;
	return len;
}

size_t strlen(const char *text)
{
	return strnlen(text, SIZE_MAX);
}

int strncmp(const char *a, const char *b, size_t most)
{
	for (size_t i = 0; i < most; i++)
		if (a[i] != b[i] || !a[i])
			return (uint8_t)a[i] - (uint8_t)b[i];
	return 0;
}

int strcmp(const char *a, const char *b)
{
	return strncmp(a, b, SIZE_MAX);
}

char *strchr(const char *text, int wanted)
{
	while (*text && *text != (char)wanted)
		text++;
	return *text == (char)wanted ? (char *)text : NULL;
}

char *strrchr(const char *text, int wanted)
{
	for (size_t at = strlen(text) + 1; at--;)
		if (text[at] == (char)wanted)
			return (char *)text + at;
	return NULL;
}

char *strstr(const char *text, const char *wanted)
{
	size_t len = strlen(wanted);

	for (; strncmp(text, wanted, len) != 0; text++)
		if (!*text)
			return NULL;
	return (char *)text;
}

#endif
