/* The messages of UFTP 4 without encryption, as Debian's uftp sends them. Does no I/O. */
#pragma once

#include <ipxe/span.h>

enum uftp_type {
	UFTP_ANNOUNCE = 1,
	UFTP_REGISTER = 2,
	UFTP_REG_CONF = 4,
	UFTP_FILEINFO = 7,
	UFTP_FILEINFO_ACK = 8,
	UFTP_FILESEG = 9,
	UFTP_DONE = 10,
	UFTP_COMPLETE = 12,
	UFTP_ABORT = 19,
};

#define UFTP_ANSWER_BYTES 60 /* of the longest */

/* What a receiver must know beforehand, if it is to join in the middle of a file. */
struct uftp_file {
	uint32_t sender;
	uint32_t block_bytes;
	uint64_t size, blocks;
	uint64_t sections, section_blocks, long_sections; /* the first ones have a block more */
};

struct uftp_message {
	enum uftp_type type;
	uint32_t session;
	uint8_t instance;
	uint32_t receivers; /* that have registered for the session; rounded above 10 */
	uint16_t file_id;
	uint64_t stamp;	  /* the sender's time, for the answer to echo */
	uint64_t block;	  /* of a FILESEG, whose body has the right length for it */
	struct span body; /* data, or a list of ids */
};

struct uftp_file uftp_file_of(uint32_t sender, uint64_t size, uint32_t block_bytes); /* not empty */
/* False if it is damaged, or is about another file. */
bool uftp_parse(struct span bytes, const struct uftp_file *file, struct uftp_message *message);
bool uftp_lists(const struct uftp_message *message, uint32_t id);
struct span uftp_answer(const struct uftp_message *to, enum uftp_type type, uint32_t id,
			uint8_t buffer[UFTP_ANSWER_BYTES]);
