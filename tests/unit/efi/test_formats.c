/* The UEFI platform's parsers: text, load options, device paths and PE headers. */
#include <stdlib.h>

#include <ipxe/error.h>
#include <ipxe/memory.h>
#include <ipxe/string.h>

#include "platform/efi/path.h"
#include "platform/efi/pe.h"
#include "platform/efi/text.h"
#include "unit.h"

static void assert_text_and_free(char *text, const char *expected)
{
	assert_string_equal(text, expected);
	mem_free(text);
}

static void text_converts_both_ways(void **state)
{
	const char *narrow = "a\xc3\xa9\xe2\x82\xac\xf0\x9f\x98\x80";
	const efi_char_t wide[] = { 'a', 0xe9, 0x20ac, 0xd83d, 0xde00, 0 };
	efi_char_t *converted = efi_text_from_utf8(narrow);

	(void)state;
	assert_memory_equal(converted, wide, sizeof(wide));
	mem_free(converted);
	assert_text_and_free(efi_text_to_utf8(span_of(wide, sizeof(wide))), narrow);
	assert_text_and_free(efi_text_to_utf8(span_of(wide, 5)), "a\xc3\xa9");
}

static void bytes_that_are_not_utf8_are_latin1(void **state)
{
	const efi_char_t wide[] = { 0xe9, 'x', 0xc0, 0x80, 0xe2, 0x82, 0 };
	efi_char_t *converted = efi_text_from_utf8("\xe9x\xc0\x80\xe2\x82");

	(void)state;
	assert_memory_equal(converted, wide, sizeof(wide));
	mem_free(converted);
}

static void load_options_lose_the_program_name(void **state)
{
	static const char *const cases[][3] = {
		{ "dhcp && boot", "ibboot.efi", "dhcp && boot" },
		{ "ibboot.efi  dhcp ", "ibboot.efi", "dhcp" },
		{ "FS0:\\EFI\\IBBOOT.EFI dhcp", "", "dhcp" },
		{ "fs0:IbBoot dhcp", "ibboot.efi", "dhcp" },
		{ "loader dhcp", "loader", "dhcp" },
		{ "ibboot.efi", "ibboot.efi", "" },
		{ "chain http://head/next.efi", "ibboot.efi", "chain http://head/next.efi" },
		{ "\xea\xb1\x8e\xe8\x84\x88", "BOOTX64.EFI", "" }, /* a GUID, from OVMF */
		{ "a\x01", "BOOTX64.EFI", "" },
		{ "", "", "" },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_text_and_free(
			mem_string_of(efi_commands_in_options(cases[i][0], cases[i][1])),
			cases[i][2]);
}

static void paths_are_built_and_read(void **state)
{
	const uint8_t expected[] = { 4, 1, 5, 0, 9, 4, 4, 8, 0, 'd', 0, 0, 0, 0x7f, 0xff, 4, 0 };
	struct efi_path *disk = efi_path_with_node(NULL, EFI_NODE_PARTITION, span_of("\t", 1));
	struct efi_path *folder = efi_path_with_file(disk, "d");
	struct efi_path *file = efi_path_with_file(folder, "f.efi");

	(void)state;
	assert_memory_equal(folder, expected, sizeof(expected));
	assert_text_and_free(efi_path_file_name(file), "d\\f.efi");
	assert_text_and_free(efi_path_file_name(disk), "");
	assert_true(efi_path_starts_with(file, disk));
	assert_false(efi_path_starts_with(disk, file));
	for (size_t len = 0; len <= sizeof(expected); len++)
		assert_int_equal(efi_path_is_whole(span_of(expected, len)),
				 len == sizeof(expected));
	assert_false(efi_path_is_whole(span_of("\4\4\0\0\x7f\xff\4\0", 8)));
	mem_free(file);
	mem_free(folder);
	mem_free(disk);
}

enum {
	MACHINE_AT = 0x44,
	CERTIFICATES_AT = 0xe8,
	SECTIONS_END = 0x300,
	SIGNED_END = 0x320,
};

/* One section: file offsets 0x200 to 0x300, at address 0x1000. */
static void make_pe(uint8_t file[SIGNED_END])
{
	memset(file, 0, SIGNED_END);
	store_le16(file, 0x5a4d);
	store_le32(file + 0x3c, 0x40);
	store_le32(file + 0x40, 0x4550);
	store_le16(file + MACHINE_AT, 0x8664);
	store_le16(file + 0x46, 1);
	store_le16(file + 0x54, 0xf0);
	store_le16(file + 0x58, 0x20b);
	store_le16(file + 0x84, 3);
	store_le32(file + 0xc4, 16);
	store_le32(file + 0x154, 0x1000);
	store_le32(file + 0x158, 0x100);
	store_le32(file + 0x15c, 0x200);
}

static void pe_header_is_read(void **state)
{
	uint8_t file[SIGNED_END];
	struct pe_header header;
	uint32_t address;

	(void)state;
	make_pe(file);
	assert_int_equal(pe_parse(span_of(file, SECTIONS_END), &header), 0);
	assert_int_equal(header.major_version, 3);
	assert_false(header.is_signed);
	assert_true(pe_address_of(&header, 0x2ff, &address));
	assert_int_equal(address, 0x10ff);
	assert_false(pe_address_of(&header, 0x1ff, &address));
	assert_false(pe_address_of(&header, 0x300, &address));

	store_le16(file + MACHINE_AT, 0xaa64);
	assert_int_equal(pe_parse(span_of(file, SECTIONS_END), &header), -ENOEXEC);
	assert_non_null(strstr(error_text(-ENOEXEC), "0xaa64, not for x86-64"));
}

static void pe_cut_at_any_byte_is_refused(void **state)
{
	uint8_t file[SIGNED_END];
	struct pe_header header;

	(void)state;
	make_pe(file);
	store_le32(file + CERTIFICATES_AT, SECTIONS_END);
	store_le32(file + CERTIFICATES_AT + 4, SIGNED_END - SECTIONS_END);
	for (size_t len = 1; len < SIGNED_END; len++) {
		uint8_t *cut = memcpy(malloc(len), file, len);

		assert_int_equal(pe_parse(span_of(cut, len), &header), -ENOEXEC);
		free(cut);
	}
	assert_string_equal(error_text(-ENOEXEC), "it is cut short: 799 bytes of 800.");
	assert_int_equal(pe_parse(span_of(file, SIGNED_END), &header), 0);
	assert_true(header.is_signed);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(text_converts_both_ways),
		cmocka_unit_test(bytes_that_are_not_utf8_are_latin1),
		cmocka_unit_test(load_options_lose_the_program_name),
		cmocka_unit_test(paths_are_built_and_read),
		cmocka_unit_test(pe_header_is_read),
		cmocka_unit_test(pe_cut_at_any_byte_is_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
