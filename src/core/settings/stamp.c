/* Reads the stamped record. docs/stamping.md gives its format. */
#include <ipxe/console.h>
#include <ipxe/endian.h>
#include <ipxe/error.h>
#include <ipxe/memory.h>
#include <ipxe/settings.h>
#include <ipxe/stamp.h>
#include <ipxe/string.h>

enum {
	HEADER_VERSION = 16,
	HEADER_LENGTH = 24,
	HEADER_CRC = 28,
};

/* The CRC of gzip, a bit at a time: a record is small, and a table would cost a kilobyte. */
static uint32_t crc32_of(struct span bytes)
{
	uint32_t crc = UINT32_MAX;

	for (size_t i = 0; i < bytes.len; i++) {
		crc ^= bytes.data[i];
		for (int bit = 0; bit < 8; bit++)
			crc = crc >> 1 ^ (crc & 1 ? 0xedb88320 : 0);
	}
	return ~crc;
}

static bool take_entry(struct span *entries, uint8_t *tag, struct span *value)
{
	struct span head;

	if (!span_take(entries, 3, &head))
		return false;
	*tag = head.data[0];
	return span_take(entries, load_le16(head.data + 1), value);
}

static int damaged(const char *how)
{
	return error_set(-EBADMSG, "The stamped record is damaged: %s.", how);
}

int stamp_open(struct span slot, struct span *entries)
{
	struct span header, record, value;
	uint32_t len;
	uint8_t tag;

	*entries = span_of(NULL, 0);
	if (!slot.len)
		return 0;
	if (!span_take(&slot, STAMP_HEADER_BYTES, &header))
		return damaged("its header is cut short");
	if (load_le16(header.data + HEADER_VERSION) != STAMP_VERSION)
		return error_set(
			-EOPNOTSUPP,
			"The stamped record has version %u, but this firmware reads version %u.",
			load_le16(header.data + HEADER_VERSION), STAMP_VERSION);
	len = load_le32(header.data + HEADER_LENGTH);
	if (!span_take(&slot, len, &record))
		return error_set(-EFBIG,
				 "The stamped record is too large: %u bytes, in room for %zu.", len,
				 slot.len);
	if (crc32_of(record) != load_le32(header.data + HEADER_CRC))
		return damaged("its checksum is wrong");
	for (struct span rest = record; rest.len;)
		if (!take_entry(&rest, &tag, &value))
			return damaged("an entry is cut short");
	*entries = record;
	return 0;
}

bool stamp_take(struct span *entries, enum stamp_tag tag, struct span *value)
{
	uint8_t found;

	while (take_entry(entries, &found, value))
		if (found == tag)
			return true;
	return false;
}

void stamp_apply_settings(struct span entries, bool scoped)
{
	struct span entry;

	while (stamp_take(&entries, STAMP_SETTING, &entry)) {
		char *name = mem_string_of(span_take_field(&entry, '='));
		char *text = mem_string_of(entry);
		int rc = name && text ? 0 : -ENOMEM;

		if (!rc && scoped == !!strchr(name, '/'))
			rc = settings_set(name, text);
		if (rc)
			console_printf("A stamped setting is ignored: %s\n", error_text(rc));
		mem_free(text);
		mem_free(name);
	}
}
