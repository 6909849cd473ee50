#include <ipxe/endian.h>
#include <ipxe/string.h>
#include "uftp.h"

#define VERSION 0x40
#define MOST_SECTION_BLOCKS 65536

/* Offsets in the datagram. The common header is followed by that of the type. */
enum {
	COMMON_VERSION = 0,
	COMMON_TYPE = 1,
	COMMON_SOURCE = 4,
	COMMON_SESSION = 8,
	COMMON_INSTANCE = 12,
	COMMON_GROUP_SIZE = 14,
	COMMON_BYTES = 16,
	OWN_TYPE = 16,
	OWN_WORDS = 17,
	OWN_FILE_ID = 18,
	OWN_LEAST_END = 20,

	ANNOUNCE_BLOCK_BYTES = 22,
	ANNOUNCE_STAMP = 24,
	ANNOUNCE_END = 32,
	REGISTER_STAMP = 20,
	REGISTER_END = 60,
	FILEINFO_NAME_WORDS = 24, /* then the link's, and 48 bits of size */
	FILEINFO_STAMP = 36,
	FILEINFO_END = 44,
	FILEINFO_ACK_STAMP = 24,
	FILEINFO_ACK_END = 32,
	FILESEG_SECTION = 20,
	FILESEG_BLOCK = 22,
	FILESEG_END = 24,
	COMPLETE_END = 24,
	ABORT_TEXT = 24,
	ABORT_END = 40,
};

/* The protocol's document leaves this out. The sender divides the blocks as evenly as it can. */
struct uftp_file uftp_file_of(uint32_t sender, uint64_t size, uint32_t block_bytes)
{
	uint64_t blocks = (size - 1) / block_bytes + 1;
	uint64_t sections = (blocks - 1) / MIN(8UL * block_bytes, MOST_SECTION_BLOCKS) + 1;

	return (struct uftp_file){ .sender = sender,
				   .block_bytes = block_bytes,
				   .size = size,
				   .blocks = blocks,
				   .sections = sections,
				   .section_blocks = blocks / sections,
				   .long_sections = blocks % sections };
}

/* Five bits in units of 10/32, and a power of ten. */
static uint32_t group_size(uint8_t coded)
{
	uint64_t in_32nds = 10UL * (coded >> 3);

	for (unsigned int power = coded & 7; power; power--)
		in_32nds *= 10;
	return (in_32nds + 16) / 32;
}

static bool place_block(const uint8_t *head, const struct uftp_file *file,
			struct uftp_message *message)
{
	uint64_t section = load_be16(head + FILESEG_SECTION);
	uint64_t within = load_be16(head + FILESEG_BLOCK);

	message->block =
		section * file->section_blocks + MIN(section, file->long_sections) + within;
	return section < file->sections &&
	       within < file->section_blocks + (section < file->long_sections) &&
	       message->body.len ==
		       MIN(file->block_bytes, file->size - message->block * file->block_bytes);
}

bool uftp_parse(struct span bytes, const struct uftp_file *file, struct uftp_message *message)
{
	const uint8_t *head = bytes.data;

	if (bytes.len < OWN_LEAST_END || head[COMMON_VERSION] != VERSION ||
	    head[COMMON_TYPE] != head[OWN_TYPE] || load_be32(head + COMMON_SOURCE) != file->sender)
		return false;

	size_t end = COMMON_BYTES + 4UL * head[OWN_WORDS];

	if (end < OWN_LEAST_END || !span_take(&bytes, end, NULL))
		return false;
	*message = (struct uftp_message){ .type = head[OWN_TYPE],
					  .session = load_be32(head + COMMON_SESSION),
					  .instance = head[COMMON_INSTANCE],
					  .receivers = group_size(head[COMMON_GROUP_SIZE]),
					  .file_id = load_be16(head + OWN_FILE_ID),
					  .body = bytes };
	switch (message->type) {
	case UFTP_FILESEG:
		return end >= FILESEG_END && place_block(head, file, message);
	case UFTP_ANNOUNCE:
		if (end < ANNOUNCE_END)
			return false;
		message->stamp = load_be64(head + ANNOUNCE_STAMP);
		return load_be16(head + ANNOUNCE_BLOCK_BYTES) == file->block_bytes;
	case UFTP_FILEINFO:
		if (end < FILEINFO_END)
			return false;
		message->stamp = load_be64(head + FILEINFO_STAMP);
		return load_be64(head + FILEINFO_NAME_WORDS) << 16 >> 16 == file->size;
	default:
		return true;
	}
}

bool uftp_lists(const struct uftp_message *message, uint32_t id)
{
	struct span ids = message->body;

	for (uint32_t listed; span_take_be32(&ids, &listed);)
		if (listed == id)
			return true;
	return false;
}

struct span uftp_answer(const struct uftp_message *to, enum uftp_type type, uint32_t id,
			uint8_t buffer[UFTP_ANSWER_BYTES])
{
	static const char farewell[] = "needs no more"; /* for the sender's log */
	size_t end = COMPLETE_END;

	memset(buffer, 0, UFTP_ANSWER_BYTES);
	buffer[COMMON_VERSION] = VERSION;
	buffer[COMMON_TYPE] = buffer[OWN_TYPE] = type;
	store_be32(buffer + COMMON_SOURCE, id);
	store_be32(buffer + COMMON_SESSION, to->session);
	buffer[COMMON_INSTANCE] = to->instance;
	if (type == UFTP_REGISTER) {
		store_be64(buffer + REGISTER_STAMP, to->stamp);
		end = REGISTER_END;
	} else if (type == UFTP_ABORT) {
		memcpy(buffer + ABORT_TEXT, farewell, sizeof(farewell));
		end = ABORT_END;
	} else {
		store_be16(buffer + OWN_FILE_ID, to->file_id);
	}
	if (type == UFTP_FILEINFO_ACK) {
		store_be64(buffer + FILEINFO_ACK_STAMP, to->stamp);
		end = FILEINFO_ACK_END;
	}
	buffer[OWN_WORDS] = (end - COMMON_BYTES) / 4;
	return span_of(buffer, end);
}
