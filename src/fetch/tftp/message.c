/* Writes TFTP requests and reads what servers send. */
#include <ipxe/endian.h>
#include <ipxe/format.h>

#include "message.h"

#define MIN_BLOCK_BYTES 8

/* Strings follow one another with their terminators. Returns the length so far, fit or not. */
static size_t put_string(uint8_t *buffer, size_t len, const char *text)
{
	if (len >= TFTP_REQUEST_BYTES)
		return len + 1;
	return len + format((char *)buffer + len, TFTP_REQUEST_BYTES - len, "%s", text) + 1;
}

static size_t put_option(uint8_t *buffer, size_t len, const char *name, unsigned int value)
{
	char digits[12];

	format(digits, sizeof(digits), "%u", value);
	return put_string(buffer, put_string(buffer, len, name), digits);
}

struct span tftp_build_request(const char *path, const struct tftp_options *wanted,
			       uint8_t buffer[TFTP_REQUEST_BYTES])
{
	size_t len = put_string(buffer, put_string(buffer, sizeof(be16), path), "octet");

	store_be16(buffer, TFTP_READ_REQUEST);
	if (wanted->block_size) {
		len = put_option(buffer, len, "blksize", wanted->block_size);
		len = put_option(buffer, len, "tsize", 0);
	}
	if (wanted->window > 1) {
		len = put_option(buffer, len, "windowsize", wanted->window);
		len = put_option(buffer, len, "timeout", 1); /* the shortest, in seconds */
	}
	return span_of(buffer, len <= TFTP_REQUEST_BYTES ? len : 0);
}

bool tftp_parse(struct span bytes, struct tftp_message *message)
{
	message->number = 0;
	if (!span_take_be16(&bytes, &message->opcode) ||
	    (message->opcode != TFTP_OPTION_ACK && !span_take_be16(&bytes, &message->number)))
		return false;
	message->body = bytes;
	return true;
}

bool tftp_parse_options(struct span body, const struct tftp_options *wanted,
			struct tftp_options *granted)
{
	struct span name, text;

	*granted = (struct tftp_options){ .block_size = TFTP_PLAIN_BLOCK_BYTES, .window = 1 };
	while (body.len) {
		uint64_t value;

		if (!span_take_until(&body, '\0', &name))
			return false;
		if (!name.len)
			continue; /* padding */
		if (!span_take_until(&body, '\0', &text))
			return false;
		if (!span_take_number(&text, 10, &value) || text.len)
			value = 0;

		if (span_equals_nocase(name, "blksize")) {
			if (value < MIN_BLOCK_BYTES || value > wanted->block_size)
				return false;
			granted->block_size = value;
		} else if (span_equals_nocase(name, "windowsize")) {
			if (!value || value > wanted->window)
				return false;
			granted->window = value;
		} else if (span_equals_nocase(name, "tsize")) {
			granted->size = value;
		}
	}
	return true;
}
