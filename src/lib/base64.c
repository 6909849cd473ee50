#include <ipxe/base64.h>
#include <ipxe/endian.h>
#include <ipxe/string.h>

static const char base64_digits[] =
	"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

int base64_decode(const char *text, uint8_t *to)
{
	unsigned int held = 0, bits = 0;
	int len = 0;

	for (; *text && *text != '='; text++) {
		const char *digit = strchr(base64_digits, *text);

		if (!digit)
			return -1;
		held = held << 6 | (digit - base64_digits);
		bits += 6;
		if (bits >= 8) {
			bits -= 8;
			to[len++] = held >> bits;
		}
	}
	/* Each = stands for two bits that are left over. */
	return bits <= 4 && !strcmp(text, &"=="[2 - bits / 2]) ? len : -1;
}

void base64_encode(struct span bytes, char *to)
{
	for (size_t i = 0; i < bytes.len; i += 3) {
		size_t len = MIN(bytes.len - i, 3);
		uint8_t group[4] = { 0 };

		memcpy(group, bytes.data + i, len);
		for (size_t digit = 0; digit < 4; digit++)
			*to++ = digit > len
					? '='
					: base64_digits[load_be32(group) >> (26 - 6 * digit) & 63];
	}
	*to = '\0';
}
