#include <ipxe/endian.h>
#include <ipxe/string.h>
#include "xdr.h"

void xdr_put_fixed(struct xdr_message *message, const void *bytes, size_t len)
{
	size_t padded = align_up(len, 4);

	ASSERT(padded <= sizeof(message->bytes) - message->len);
	memset(message->bytes + message->len, 0, padded);
	memcpy(message->bytes + message->len, bytes, len);
	message->len += padded;
}

void xdr_put_words(struct xdr_message *message, unsigned int count, ...)
{
	va_list words;

	va_start(words, count);
	while (count--) {
		be32 word = cpu_to_be32(va_arg(words, uint32_t));

		xdr_put_fixed(message, &word, sizeof(word));
	}
	va_end(words);
}

void xdr_put_opaque(struct xdr_message *message, struct span bytes)
{
	xdr_put(message, (uint32_t)bytes.len);
	xdr_put_fixed(message, bytes.data, bytes.len);
}

void xdr_take_fixed(struct xdr_reader *reader, void *to, size_t len)
{
	struct span padded;

	if (reader->bad || !span_take(&reader->rest, align_up(len, 4), &padded))
		reader->bad = true;
	else if (to)
		memcpy(to, padded.data, len);
}

uint32_t xdr_take(struct xdr_reader *reader)
{
	be32 word = 0;

	xdr_take_fixed(reader, &word, sizeof(word));
	return be32_to_cpu(word);
}

uint64_t xdr_take64(struct xdr_reader *reader)
{
	uint64_t high = xdr_take(reader);

	return high << 32 | xdr_take(reader);
}

struct span xdr_take_opaque(struct xdr_reader *reader)
{
	uint32_t len = xdr_take(reader);
	const uint8_t *start = reader->rest.data;

	xdr_take_fixed(reader, NULL, len);
	return span_of(start, reader->bad ? 0 : len);
}
