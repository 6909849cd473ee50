/* ACPI tables as settings. */
#include <ipxe/acpi.h>
#include <ipxe/endian.h>
#include <ipxe/scopes.h>

/* From the top, the number holds the signature, the instance, 16 bits of offset and the length. */
static bool fetch_field(struct setting_scope *scope, const struct setting *setting,
			struct setting_value *value)
{
	char signature[4];
	uint64_t tag;

	(void)scope;
	if (!setting_parse_wide_tag(setting->name, &tag))
		return false;
	store_be32(signature, tag >> 32);
	value->type = SETTING_HEXRAW;
	value->bytes = acpi_table(signature, (uint8_t)(tag >> 24));
	if (!span_take(&value->bytes, (uint16_t)(tag >> 8), NULL))
		return false;
	if ((uint8_t)tag)
		value->bytes.len = MIN(value->bytes.len, (uint8_t)tag);

	size_t len = value->bytes.len;

	/* ACPI's numbers are little-endian, and those of settings big-endian. */
	if (setting->type >= SETTING_INT8 && setting->type <= SETTING_UINT32 &&
	    len <= sizeof(value->room)) {
		for (size_t i = 0; i < len; i++)
			value->room[len - 1 - i] = value->bytes.data[i];
		value->bytes.data = value->room;
	}
	return len;
}
PERMANENT_SCOPE("acpi", fetch_field);
