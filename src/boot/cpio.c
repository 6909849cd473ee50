#include <ipxe/format.h>
#include <ipxe/string.h>
#include "cpio.h"

/* A magic of six characters, then thirteen fields of eight hexadecimal digits. */
#define MAGIC_BYTES 6
#define FIELD_BYTES 8
#define HEADER_BYTES 110
enum {
	FIELD_MODE = 1,
	FIELD_LINKS = 4,
	FIELD_FILE_LEN = 6,
	FIELD_NAME_SIZE = 11,
	FIELDS = 13
};

size_t cpio_put_header(uint8_t *to, struct span name, uint32_t mode, uint32_t file_len)
{
	const uint32_t fields[FIELDS] = {
		[FIELD_MODE] = mode,
		[FIELD_LINKS] = 1,
		[FIELD_FILE_LEN] = file_len,
		[FIELD_NAME_SIZE] = name.len + 1,
	};
	size_t len = align_up(HEADER_BYTES + name.len + 1, 4);

	if (!to)
		return len;
	memset(to, 0, len);
	to += format((char *)to, MAGIC_BYTES + 1, "070701");
	for (size_t i = 0; i < FIELDS; i++)
		to += format((char *)to, FIELD_BYTES + 1, "%08x", fields[i]);
	span_take_bytes(&name, to, name.len);
	return len;
}

static bool read_field(struct span header, unsigned int index, uint64_t *value)
{
	struct span digits = span_of(header.data + MAGIC_BYTES + index * FIELD_BYTES, FIELD_BYTES);

	return span_take_number(&digits, 16, value) && !digits.len;
}

bool cpio_take_member(struct span *archive, struct span *name)
{
	struct span header;
	uint64_t file_len, name_size;

	return span_take(archive, HEADER_BYTES, &header) &&
	       read_field(header, FIELD_FILE_LEN, &file_len) &&
	       read_field(header, FIELD_NAME_SIZE, &name_size) && name_size &&
	       span_take(archive, name_size - 1, name) &&
	       span_take(archive, align_up(HEADER_BYTES + name_size, 4) - HEADER_BYTES - name->len,
			 NULL) &&
	       span_take(archive, align_up(file_len, 4), NULL);
}
