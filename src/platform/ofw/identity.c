/* Scripts and DHCP learn of a machine from SMBIOS, so the device tree's facts are put in its form.
 */
#include <ipxe/platform.h>
#include <ipxe/string.h>

#include "ofw.h"

#define TEXT_BYTES 80
#define UUID_BYTES 16

/* DSP0134 section 7.2. */
enum {
	SYSTEM_TYPE = 1,
	SYSTEM_LENGTH = 1,
	SYSTEM_MANUFACTURER = 4,
	SYSTEM_PRODUCT = 5,
	SYSTEM_SERIAL = 7,
	SYSTEM_UUID = 8,
};

static uint8_t table[SYSTEM_UUID + UUID_BYTES + 3 * TEXT_BYTES + 2] = { SYSTEM_TYPE };
static size_t table_len, string_count;

static bool parse_uuid(const char *text, uint8_t uuid[UUID_BYTES])
{
	for (size_t i = 0; i < UUID_BYTES; i++, text += 2) {
		text += *text == '-';
		if (hex_digit_value(text[0]) < 0 || hex_digit_value(text[1]) < 0)
			return false;
		uuid[i] = hex_digit_value(text[0]) << 4 | hex_digit_value(text[1]);
	}
	return true;
}

static void add_string(size_t field, const char *text, size_t len)
{
	if (!len)
		return;
	table[field] = ++string_count;
	memcpy(table + table_len, text, len);
	table_len += len + 1;
}

void ofw_describe_machine(void)
{
	uint32_t root = ofw_node("/");
	char text[TEXT_BYTES] = "";
	uint8_t uuid[UUID_BYTES];
	size_t maker_len = 0;

	ofw_text(root, "ibm,partition-uuid", text, sizeof(text)); /* PowerVM's name for it */
	if (!text[0])
		ofw_text(root, "vm,uuid", text, sizeof(text)); /* KVM's */
	table_len = SYSTEM_UUID;
	if (parse_uuid(text, uuid)) {
		memcpy(table + table_len, uuid, sizeof(uuid));
		table_len += sizeof(uuid);
	}
	table[SYSTEM_LENGTH] = table_len;

	ofw_text(root, "model", text, sizeof(text)); /* such as "IBM,9117-MMA" */
	while (is_alpha(text[maker_len]))
		maker_len++;
	add_string(SYSTEM_MANUFACTURER, text, maker_len);
	add_string(SYSTEM_PRODUCT, text, strlen(text));
	ofw_text(root, "system-id", text, sizeof(text));
	add_string(SYSTEM_SERIAL, text, strlen(text));
	/* With smbios_version left at 0, the UUID's bytes are in the order in which it is written.
	 */
	platform.smbios = span_of(table, table_len + 2);
}
