/* The firmware's side of the stamped record. tests/tools/test_stamp.py has the tool's. */
#include <stdlib.h>
#include <ipxe/stamp.h>
#include "session.h"

/* Spelled out from docs/stamping.md; the CRC is from Python's zlib. */
static const uint8_t slot[128] =
	"ibboot-stamp-rec\x01\x00\x00\x00\x80\x00\x00\x00\x2c\x00\x00\x00\x0d\x44\x7f\x35"
	"\x01\x05\x00v=a=b"
	"\x01\x0a\x00syslog=bad"
	"\x09\x01\x00?"
	"\x02\x10\x00#!ipxe\necho ${v}";
#define USED_BYTES (STAMP_HEADER_BYTES + 44)

static void stamped_settings_come_before_the_script(void **state)
{
	(void)state;
	platform.stamp = span_of(slot, sizeof(slot));
	assert_int_equal(ibboot_main(), 0);
	assert_contains(host_console_text(),
			"A stamped setting is ignored: syslog takes a value of type ipv4");
	assert_contains(host_console_text(), "\na=b\n");
}

static void a_script_from_the_stick_wins(void **state)
{
	(void)state;
	platform.stamp = span_of(slot, sizeof(slot));
	platform.startup_script = span_of_string("#!ipxe\necho stick ${v}");
	assert_int_equal(ibboot_main(), 0);
	assert_contains(host_console_text(), "\nstick a=b\n");
	assert_null(strstr(host_console_text(), "\na=b\n"));
}

static void any_changed_bit_of_the_record_is_noticed(void **state)
{
	uint8_t copy[sizeof(slot)];
	struct span entries;

	(void)state;
	for (size_t bit = 8 * 24; bit < 8 * USED_BYTES; bit++) {
		memcpy(copy, slot, sizeof(slot));
		copy[bit / 8] ^= 1 << bit % 8;
		assert_int_not_equal(stamp_open(span_of(copy, sizeof(copy)), &entries), 0);
		assert_int_equal(entries.len, 0);
	}
}

static void a_slot_cut_at_any_byte_is_refused(void **state)
{
	struct span entries;

	(void)state;
	for (size_t len = 1; len <= USED_BYTES; len++) {
		void *cut = memcpy(malloc(len), slot, len);

		assert_int_equal(!stamp_open(span_of(cut, len), &entries), len == USED_BYTES);
		free(cut);
	}
}

static void the_boot_goes_on_without_a_bad_record(void **state)
{
	static const struct {
		size_t offset;
		const char *message;
	} faults[] = {
		{ 16,
		  "The stamped record has version 2, but this firmware reads version 1. Going on" },
		{ 25, "The stamped record is too large: 300 bytes, in room for 96. Going on" },
		{ 40, "The stamped record is damaged: its checksum is wrong. Going on" },
	};
	uint8_t copy[sizeof(slot)];

	(void)state;
	platform.stamp = span_of(copy, sizeof(copy));
	platform.startup_script = span_of_string("#!ipxe\necho [${v}]");
	for (size_t i = 0; i < ARRAY_SIZE(faults); i++) {
		memcpy(copy, slot, sizeof(slot));
		copy[faults[i].offset]++;
		host_console_capture();
		assert_int_equal(ibboot_main(), 0);
		assert_contains(host_console_text(), faults[i].message);
		assert_contains(host_console_text(), "\n[]\n");
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SESSION_TEST(stamped_settings_come_before_the_script),
		SESSION_TEST(a_script_from_the_stick_wins),
		SESSION_TEST(any_changed_bit_of_the_record_is_noticed),
		SESSION_TEST(a_slot_cut_at_any_byte_is_refused),
		SESSION_TEST(the_boot_goes_on_without_a_bad_record),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
