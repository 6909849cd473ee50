/* LUNs as root paths write them (RFC 4173 section 5). */
#include <ipxe/endian.h>
#include <ipxe/error.h>
#include "scsi.h"

bool scsi_parse_word(struct span text, uint16_t *word)
{
	uint64_t number = 0;

	if (!span_take_prefix(&text, "0x"))
		span_take_prefix(&text, "0X");
	span_take_number(&text, 16, &number);
	*word = number;
	return !text.len && number <= UINT16_MAX;
}

int scsi_parse_lun(struct span text, uint8_t lun[SCSI_LUN_BYTES])
{
	uint16_t word;

	for (size_t at = 0; text.len; at += 2) {
		if (at == SCSI_LUN_BYTES || !scsi_parse_word(span_take_field(&text, '-'), &word))
			return error_set(-EINVAL, "the LUN must be hexadecimal, such as 1f or "
						  "4001-0002-0000-0000.");
		store_be16(lun + at, word);
	}
	return 0;
}
