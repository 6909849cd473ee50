/* The shell of an image without its optional parts. build.mk leaves the line editor out. */
#include <ipxe/dhcp.h>
#include <ipxe/feature.h>
#include "session.h"

static const struct absent_feature frobs = { "frobs", "command:frob setting:frob-rate", "big.efi" };
TABLE_ENTRY(absent_features, frobs);

#define ABSENCE "This image was built without frobs. It is in big.efi.\n"

static void an_absent_command_fails_by_name(void **state)
{
	(void)state;
	assert_fails_with("frob now", "frob: " ABSENCE);
	assert_fails_with("help frob", "help: " ABSENCE);
	assert_fails_with("frobnicate", "no such command");
	assert_int_equal(session_run("report"), 0);
	assert_contains(host_console_text(), "Built without: frobs\n");
}

static void an_absent_setting_gets_a_warning(void **state)
{
	(void)state;
	assert_prints("set frob-rate 9\necho ${frob-rate}",
		      "frob-rate has no effect. " ABSENCE "9\n");
}

static void the_prompt_works_with_backspace_alone(void **state)
{
	(void)state;
	session_type_after(1, "echo \033[Aaé\x7f"
			      "b\t\rset v xy\rread v\r\x7fz\rshow v\rexit\r");
	assert_int_equal(session_run("shell"), 0);
	assert_contains(session_screen(), "ibboot> echo ab\nab\n");
	assert_contains(session_screen(), "\nv:string = xz\n");
}

static void a_line_that_is_too_long_is_refused(void **state)
{
	static char keys[EDITOR_MAX_BYTES + 2];

	(void)state;
	memset(keys, 'x', EDITOR_MAX_BYTES);
	keys[EDITOR_MAX_BYTES] = '\r';
	session_type_after(1, keys);
	assert_fails_with("read v", "at most 2047 bytes");
}

static void menus_announce_themselves_to_dhcp(void **state)
{
	unsigned int found = 0;

	(void)state;
	table_for_each(dhcp_features, feature)
		found += *feature == 0x27;
	assert_int_equal(found, 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SESSION_TEST(an_absent_command_fails_by_name),
		SESSION_TEST(an_absent_setting_gets_a_warning),
		SESSION_TEST(the_prompt_works_with_backspace_alone),
		SESSION_TEST(menus_announce_themselves_to_dhcp),
		SESSION_TEST(a_line_that_is_too_long_is_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
