/* What the machine and the firmware say of themselves: the scopes smbios and builtin. */
#include <ipxe/cpu.h>
#include <ipxe/platform.h>
#include <ipxe/string.h>
#include <ipxe/version.h>
#include "internal.h"

#define SMBIOS_HEADER_BYTES 4
#define SMBIOS_END_OF_TABLE 127
#define SMBIOS_LITTLE_ENDIAN_UUID_SINCE 0x0206

/* As in smbios/1.5.0. A length of 0 means that the byte at the offset numbers a string. */
#define FIELD(type, offset, len) ((type) << 16 | (offset) << 8 | (len))
#define FIELD_UUID FIELD(1, 8, 16)

SETTING(uuid_setting, "uuid", SETTING_UUID, "system UUID");
SETTING(manufacturer_setting, "manufacturer", SETTING_STRING, "system manufacturer");
SETTING(product_setting, "product", SETTING_STRING, "product name");
SETTING(serial_setting, "serial", SETTING_STRING, "system serial number");
SETTING(board_serial_setting, "board-serial", SETTING_STRING, "board serial number");
SETTING(asset_setting, "asset", SETTING_STRING, "asset tag");
SETTING(platform_setting, "platform", SETTING_STRING, "kind of firmware, such as pcbios or efi");
SETTING(buildarch_setting, "buildarch", SETTING_STRING, "CPU architecture");
SETTING(version_setting, "version", SETTING_STRING, "firmware version");

/* DSP0134 sections 7.2 to 7.4. */
static const struct {
	const struct setting *setting;
	uint32_t field;
} named_fields[] = {
	{ &uuid_setting, FIELD_UUID },
	{ &manufacturer_setting, FIELD(1, 4, 0) },
	{ &product_setting, FIELD(1, 5, 0) },
	{ &serial_setting, FIELD(1, 7, 0) },
	{ &board_serial_setting, FIELD(2, 7, 0) },
	{ &asset_setting, FIELD(3, 8, 0) },
};

/* A structure is a formatted area, then strings, of which the last is followed by two zeros. */
static bool take_structure(struct span *table, struct span *formatted, struct span *strings)
{
	if (table->len < SMBIOS_HEADER_BYTES || table->data[1] < SMBIOS_HEADER_BYTES ||
	    !span_take(table, table->data[1], formatted))
		return false;
	for (size_t len = 2; len <= table->len; len++)
		if (!table->data[len - 2] && !table->data[len - 1])
			return span_take(table, len, strings);
	return false;
}

static bool find_field(uint32_t field, struct setting_value *value)
{
	uint8_t instance = field >> 24, type = field >> 16, offset = field >> 8, len = field;
	struct span table = platform.smbios, formatted, strings;
	uint8_t number = len; /* with no offset, that of a string */

	do {
		if (!take_structure(&table, &formatted, &strings) ||
		    formatted.data[0] == SMBIOS_END_OF_TABLE)
			return false;
	} while (formatted.data[0] != type || instance--);

	if (!span_take(&formatted, offset, NULL))
		return false;
	if (!offset == !len) {
		value->type = SETTING_HEX;
		return span_take(&formatted, len ?: formatted.len, &value->bytes);
	}
	if (offset && !span_take_u8(&formatted, &number))
		return false;
	value->bytes.len = 0;
	while (number--)
		value->bytes = span_take_field(&strings, 0);
	return value->bytes.len;
}

static bool fetch_smbios(struct setting_scope *scope, const struct setting *setting,
			 struct setting_value *value)
{
	uint32_t field;

	(void)scope;
	if (setting_parse_tag(setting->name, &field) < 3)
		field = 0;
	for (size_t i = 0; i < ARRAY_SIZE(named_fields); i++)
		if (named_fields[i].setting == setting)
			field = named_fields[i].field;
	if (!field || !find_field(field, value))
		return false;
	if (setting == &uuid_setting) {
		value->type = SETTING_UUID;
		value->bytes.data = memcpy(value->room, value->bytes.data, value->bytes.len);
		if (platform.smbios_version >= SMBIOS_LITTLE_ENDIAN_UUID_SINCE)
			setting_swap_guid(value->room);
	}
	return true;
}

bool smbios_uuid_for_dhcp(uint8_t uuid[16])
{
	struct setting_value value;

	if (!setting_fetch(NULL, &uuid_setting, &value) || !span_take_bytes(&value.bytes, uuid, 16))
		return false;
	setting_swap_guid(uuid);
	return true;
}

static bool fetch_builtin(struct setting_scope *scope, const struct setting *setting,
			  struct setting_value *value)
{
	const char *text;

	(void)scope;
	if (setting == &platform_setting)
		text = platform.name ?: platform.kind == PLATFORM_EFI ? "efi" : "pcbios";
	else if (setting == &buildarch_setting)
		text = CPU_NAME;
	else if (setting == &version_setting)
		text = IBBOOT_VERSION;
	else
		return setting->compute && setting->compute(value);
	value->bytes = span_of_string(text);
	return true;
}

struct setting_scope smbios_scope = { .name = "smbios", .fetch = fetch_smbios };
struct setting_scope builtin_scope = { .name = "builtin", .fetch = fetch_builtin };
