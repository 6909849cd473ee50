/* Types, scopes, expansion and SMBIOS. */
#include <stdlib.h>
#include "session.h"

static int refuse_seven(struct setting_scope *scope);
SETTING(trial_number, "trial-number", SETTING_UINT16, "a number", .option = 222,
	.changed = refuse_seven);
SETTING(trial_choice, "trial-choice", SETTING_STRING, "a choice", .choices = "auto|ib|eth");
SETTING(trial_flag, "trial-flag", SETTING_BOOLEAN, "a flag");

static int refuse_seven(struct setting_scope *scope)
{
	return setting_number(scope, &trial_number, 0) == 7 ? error_set(-EINVAL, "not seven") : 0;
}

static bool fetch_lease(struct setting_scope *scope, const struct setting *setting,
			struct setting_value *value)
{
	(void)scope;
	if (setting == &trial_number)
		value->bytes = span_of("\x01\x02", 2);
	else if (setting->option == 209 || setting->option == SETTING_SUBOPTION(175, 9))
		value->bytes = span_of("text\0", 5);
	else if (setting->option == 12)
		value->bytes = span_of_string("a#b");
	return value->bytes.len;
}

static void types_convert_both_ways(void **state)
{
	static const char *const cases[][3] = {
		/* stored as, shown as, result */
		{ "hex 0A:ff", "hexhyp", "0a-ff" },
		{ "hexhyp 41-42", "string", "AB" },
		{ "hexraw c0000201c0000202", "ipv4", "192.0.2.1" },
		{ "ipv4 10.0.0.255", "hexraw", "0a0000ff" },
		{ "int8 -1", "uint8", "0xff" },
		{ "int8 300", "int8", "44" },
		{ "uint16 0xfffe", "int16", "-2" },
		{ "int32 010", "hex", "00:00:00:08" },
		{ "uint32 0", "uint32", "0x0" },
		{ "string a b/c?d&\xc3\xa9%", "uristring", "a%20b%2Fc%3Fd%26%C3%A9%25" },
		{ "uristring a%20b%zz%4", "string", "a b%zz%4" },
		{ "string f", "base64", "Zg==" },
		{ "string foob\xff", "base64", "Zm9vYv8=" },
		{ "base64 Zm9vYg==", "string", "foob" },
		{ "base64 Zm9v", "string", "foo" },
		{ "uuid 00112233-4455-6677-8899-AABBCCDDEEFF", "guid",
		  "33221100-5544-7766-8899-aabbccddeeff" },
		{ "guid 00112233-4455-6677-8899-aabbccddeeff", "hexraw",
		  "33221100554477668899aabbccddeeff" },
		{ "uint32 0x10319", "busdevfn", "0001:03:03.1" },
		{ "boolean Yes", "boolean", "1" },
		{ "string abc", "ipv4", "" },
		{ "string abc", "uuid", "" },
		{ "string abc", "nonsense", "" },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		char *lines = mem_format("set v:%s\necho -n -- ${v:%s}", cases[i][0], cases[i][1]);

		assert_prints(lines, cases[i][2]);
		mem_free(lines);
	}
}

static void a_bad_value_is_refused_and_the_old_one_stays(void **state)
{
	static const char *const cases[][2] = {
		{ "v:hex", "1:2" },	     { "v:hex", "01:" },
		{ "v:hex", "01-02" },	     { "v:hexraw", "012" },
		{ "v:ipv4", "1.2.3" },	     { "v:ipv4", "1.2.3.256" },
		{ "v:ipv4", "1.2.3.4.5" },   { "v:int32", "1x" },
		{ "v:int32", "08" },	     { "v:uuid", "0011" },
		{ "v:base64", "Zg=" },	     { "v:base64", "Z" },
		{ "v:boolean", "maybe" },    { "v:busdevfn", "1" },
		{ "v:ipv6", "::1" },	     { "trial-number", "-1" },
		{ "trial-number", "65536" }, { "trial-number", "7" },
		{ "trial-choice", "et" },    { "", "x" },
	};

	(void)state;
	assert_prints("set v old\nset trial-number 65535\nset trial-choice ib", "");
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_int_equal(settings_set(cases[i][0], cases[i][1]), -EINVAL);
	assert_prints("echo ${v} ${trial-number} ${trial-choice}", "old 0xffff ib\n");
	assert_fails_with("set trial-choice x", "trial-choice must be one of auto|ib|eth.");
}

static void inc_keeps_the_type(void **state)
{
	(void)state;
	assert_prints("inc a\ninc a 10\ninc a -12\nshow a", "a:int32 = -1\n");
	assert_prints("set b:uint8 255\ninc b 2\nshow b", "b:uint8 = 0x1\n");
	assert_fails_with("set c 5\ninc c", "c is of type string. Make it a number: set c:int32 0");
}

static void expansion_goes_inside_out_and_again(void **state)
{
	(void)state;
	assert_prints("set n 1\nset v1 x\necho ${v${n}}${v${n}} ${none}. ${no/v1}. ${}.",
		      "xx . . .\n");
	assert_prints("echo $ ${ } $} {n} ${n", "$ ${ } $} {n} ${n\n");
	assert_prints("set d $\necho ${d}{n} $${n} ${a${n}", "1 $1 ${a1\n");
	assert_prints("set n\nclear v1\necho ${n}${v1}.", ".\n");
}

static void scopes_are_searched_in_order(void **state)
{
	struct setting_scope first = { .name = "net1" },
			     second = { .name = "net10", .alias = "netX" };
	struct setting_scope lease = { .name = "dhcp", .parent = &first, .fetch = fetch_lease };
	char text[4];

	(void)state;
	setting_scope_add(&first);
	setting_scope_add(&second);
	setting_scope_add(&lease);
	assert_prints("show trial-number\necho ${222} ${net1.dhcp/209} ${175.9:hex} ${net10/209}.",
		      "net1.dhcp/trial-number:uint16 = 0x102\n0x102 text 74:65:78:74:00 .\n");
	assert_prints("set net1/v a\nset netX/v b\necho ${v} ${net1/v} ${net10/v}", "b a b\n");
	assert_prints("set v c\nset mine/w d\necho ${v} ${netX/v} ${mine/w} ${w}", "c b d d\n");
	assert_prints("echo ${hostname} http://h/${hostname}", "a#b http://h/a%23b\n");

	assert_int_equal(setting_number(&second, &trial_number, -5), -5);
	assert_prints("set 222 9\nset trial-flag on\nset net1/trial-choice eth", "");
	assert_int_equal(setting_number(&second, &trial_number, -5), 9);
	assert_int_equal(setting_number(&first, &trial_number, -5), 0x102);
	assert_true(setting_boolean(&first, &trial_flag, false));
	assert_int_equal(setting_choice(&first, &trial_choice), 2);
	assert_int_equal(setting_choice(&second, &trial_choice), 0);
	assert_string_equal(setting_text(&first, &trial_number, text, sizeof(text), NULL), "0x1");

	first.name = "net0";
	assert_prints("echo ${net0/v} ${net1/v}.", "a .\n");
	setting_scope_remove(&lease);
	setting_scope_remove(&second);
	setting_scope_remove(&first);
	assert_prints("clear v\necho ${v}.", ".\n");
}

static const char smbios[] = "\x00\x04\x00\x00"
			     "\0\0"
			     "\x01\x19\x01\x00\x01\x02\x00\x03"
			     "\x33\x22\x11\x00\x55\x44\x77\x66\x88\x99\xaa\xbb\xcc\xdd\xee\xff\x06"
			     "Acme Inc.\0Node 9\0A#1&b?%\0\0"
			     "\x03\x09\x02\x00\x00\x00\x00\x00\x02"
			     "one\0\0"
			     "\x03\x09\x03\x00\x00\x00\x00\x00\x01"
			     "second\0\0"
			     "\x7f\x04\x04\x00\0";

static void smbios_gives_names_and_raw_fields(void **state)
{
	uint8_t uuid[16];

	(void)state;
	assert_false(smbios_uuid_for_dhcp(uuid));
	platform.smbios = span_of(smbios, sizeof(smbios));
	platform.smbios_version = 0x0206;
	assert_prints(
		"echo ${manufacturer}|${smbios/product}|${serial}|${asset}|${board-serial}|${uuid}",
		"Acme Inc.|Node 9|A#1&b?%|||00112233-4455-6677-8899-aabbccddeeff\n");
	assert_prints("echo ${smbios/1.5.0} ${smbios/1.24.1} ${smbios/1.0.1} ${smbios/1.3.8.0} "
		      "${smbios/1.24.2}.",
		      "Node 9 06 Acme Inc. second .\n");
	assert_true(smbios_uuid_for_dhcp(uuid));
	assert_memory_equal(uuid, smbios + 14, sizeof(uuid));
	platform.smbios_version = 0x0205;
	assert_prints("echo ${uuid}", "33221100-5544-7766-8899-aabbccddeeff\n");
}

static void smbios_text_cannot_change_the_shape_of_a_url(void **state)
{
	(void)state;
	platform.smbios = span_of(smbios, sizeof(smbios));
	assert_prints("echo http://h/${serial}/x x?s=${serial} http://h/${serial:uristring}",
		      "http://h/A%231%26b%3F%25/x x?s=A%231%26b%3F%25 http://h/A%231%26b%3F%25\n");
	assert_prints("set q a=1&b=2\necho http://h/?${q}", "http://h/?a=1&b=2\n");
}

static void smbios_cut_at_any_byte_is_read_safely(void **state)
{
	const size_t system_end = 6 + 25 + sizeof("Acme Inc.\0Node 9\0A#1&b?%\0");

	(void)state;
	for (size_t len = 1; len <= sizeof(smbios); len++) {
		void *cut = memcpy(malloc(len), smbios, len);

		platform.smbios = span_of(cut, len);
		assert_prints("echo ${product}${asset}", len < system_end ? "\n" : "Node 9\n");
		free(cut);
	}
}

static void the_platform_is_reported(void **state)
{
	(void)state;
	assert_prints("echo ${platform} ${buildarch}", "pcbios x86_64\n");
	host_pose_as(PLATFORM_EFI);
	assert_prints("show platform", "builtin/platform:string = efi\n");
	assert_int_equal(session_run("set mine 1\nshow"), 0);
	assert_contains(host_console_text(), "builtin/buildarch:string = x86_64\n");
	assert_contains(host_console_text(), "mine:string = 1\n");
	assert_prints("cpuid --ext 29 && echo 64\ncpuid 20 || echo reserved", "64\nreserved\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SESSION_TEST(types_convert_both_ways),
		SESSION_TEST(a_bad_value_is_refused_and_the_old_one_stays),
		SESSION_TEST(inc_keeps_the_type),
		SESSION_TEST(expansion_goes_inside_out_and_again),
		SESSION_TEST(scopes_are_searched_in_order),
		SESSION_TEST(smbios_gives_names_and_raw_fields),
		SESSION_TEST(smbios_text_cannot_change_the_shape_of_a_url),
		SESSION_TEST(smbios_cut_at_any_byte_is_read_safely),
		SESSION_TEST(the_platform_is_reported),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
