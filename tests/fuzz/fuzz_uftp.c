/* A file's size and its block size, then a datagram. No block may reach beyond the file. */
#include "fetch/catalogue/uftp.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct span input = span_of(data, size);
	uint8_t buffer[UFTP_ANSWER_BYTES];
	struct uftp_message message;
	uint16_t block_bytes;
	uint64_t file_bytes;

	if (!span_take_be64(&input, &file_bytes) || !span_take_be16(&input, &block_bytes) ||
	    !file_bytes || !block_bytes)
		return 0;

	struct uftp_file file = uftp_file_of(1, file_bytes, block_bytes);

	if (!uftp_parse(input, &file, &message))
		return 0;
	if (message.type == UFTP_FILESEG)
		ASSERT(message.block < file.blocks &&
		       message.body.len <= file_bytes - message.block * block_bytes);
	else if (uftp_lists(&message, 2))
		ASSERT(uftp_answer(&message, message.type + 1, 2, buffer).len <= sizeof(buffer));
	return 0;
}
