/* TFTP messages (RFC 1350), and the options of RFC 2347 to 2349 and RFC 7440. */
#pragma once

#include <ipxe/span.h>

#define TFTP_HEADER_BYTES 4
#define TFTP_PLAIN_BLOCK_BYTES 512
#define TFTP_REQUEST_BYTES 512 /* the limit of RFC 2347 */

enum tftp_opcode {
	TFTP_READ_REQUEST = 1,
	TFTP_DATA = 3,
	TFTP_ACK,
	TFTP_ERROR,
	TFTP_OPTION_ACK,
};

enum tftp_error {
	TFTP_UNDEFINED,
	TFTP_NOT_FOUND,
	TFTP_ACCESS_VIOLATION,
	TFTP_ILLEGAL_OPERATION = 4,
	TFTP_UNKNOWN_TRANSFER,
	TFTP_BAD_OPTIONS = 8,
};

struct tftp_options {
	uint16_t block_size; /* in a request, 0 leaves out all options */
	uint16_t window;     /* in a request, 1 leaves out those that old servers lack */
	uint64_t size;	     /* 0 if it is not known */
};

struct tftp_message {
	uint16_t opcode;
	uint16_t number; /* of the block, or of the error */
	struct span body;
};

/* Empty if the path is too long. */
struct span tftp_build_request(const char *path, const struct tftp_options *wanted,
			       uint8_t buffer[TFTP_REQUEST_BYTES]);
bool tftp_parse(struct span bytes, struct tftp_message *message);
/* False if they are malformed, or more than was wanted. */
bool tftp_parse_options(struct span body, const struct tftp_options *wanted,
			struct tftp_options *granted);
