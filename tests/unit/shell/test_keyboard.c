/* The shell's prompt, menus, and the keys that interrupt, as a terminal shows them. */
#include <stdio.h>
#include "session.h"

#define UP "\033[A"
#define DOWN "\033[B"
#define RIGHT "\033[C"
#define LEFT "\033[D"
#define HOME "\033[H"
#define END "\033[F"
#define DELETE "\033[3~"
#define PAGE_DOWN "\033[6~"
#define F12 "\033[24~"

#define MENU                                                            \
	"menu Pick one\nitem --gap -- -- Systems\nitem a First\nitem\n" \
	"item --default b Second\nitem --key x c Third\n"

static const char *after_typing(const char *keys)
{
	session_type_after(100, keys);
	session_type_after(5000, "\x15\x0b"
				 "exit\r");
	assert_int_equal(session_run("shell"), 0);
	return session_screen();
}

static void the_line_can_be_edited(void **state)
{
	static const char *const ways[] = {
		"echo abx\bc\r",
		"echo abx\x7f"
		"c\n",
		"echo ac" LEFT "b\r\n",
		"cho ab" HOME "e" END "c\r",
		"cho ab\x01"
		"e\x05"
		"c\r",
		"echo abxc\x02\x02" DELETE "\r",
		"echo xabc\x02\x02\x02\x02\x02\x06\x04\r",
		"junk\x15"
		"echo abc junk  \x17\b\r",
		"echo abcjunk" LEFT LEFT LEFT LEFT "\x0b" RIGHT "\r",
		"echo a\xc3\xa9"
		"c" LEFT "\bb\r",
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(ways); i++)
		assert_contains(after_typing(ways[i]), "\nibboot> echo abc\nabc\nibboot> exit\n");
}

static void history_recalls_lines_and_keeps_the_draft(void **state)
{
	(void)state;
	assert_contains(after_typing("echo 1\recho 2\recho 2\r" UP UP "\r"),
			"2\nibboot> echo 1\n1\n");
	assert_contains(after_typing("echo draft" UP UP DOWN DOWN DOWN "\r"),
			"> echo draft\ndraft\n");
}

static void a_long_line_scrolls_and_runs_whole(void **state)
{
	char digits[301], keys[400], wanted[700];

	(void)state;
	for (size_t i = 0; i < sizeof(digits); i++)
		digits[i] = i + 1 < sizeof(digits) ? '0' + i % 10 : 0;
	sprintf(keys, "cho %s" HOME "e\r", digits);
	sprintf(wanted, "ibboot> echo %s\n%s\n", digits, digits);
	assert_contains(after_typing(keys), wanted);

	sprintf(keys, "echo %sEND", digits);
	session_type_after(100, keys);
	session_type_after(200, "\x03");
	session_type_after(300, "exit\r");
	assert_int_equal(session_run("shell"), 0);
	/* Until the line ends, the cursor never reaches the edge. */
	size_t column = 0;

	for (const char *at = strstr(host_console_text(), "ibboot> "); strncmp(at, "END", 3) != 0;
	     at++) {
		column += *at == '\b' ? -1 : *at == '\033' ? -2 : 1;
		assert_true(column <= SCREEN_COLUMNS + 1);
	}
}

static void tab_completes_commands_settings_and_images(void **state)
{
	(void)state;
	session_add_image("vmlinuz", "data");
	assert_contains(after_typing("ec\tx && imgs\tt\tvm\t\r"),
			"ibboot> echo x && imgstat vmlinuz\n");
	assert_contains(after_typing("is\t"), "ibboot> is\niseq               isset\n");
	assert_contains(after_typing("show builtin/plat\t\r"), "builtin/platform:string = pcbios");
	assert_contains(after_typing("echo a${builda\t\r"), "\nax86_64\n");
}

static void help_explains_every_command(void **state)
{
	(void)state;
	assert_contains(after_typing("help\r"), "autoboot           boot               c");
	assert_contains(after_typing("help cpuid\r"),
			"Usage: cpuid [OPTION...] BIT\n  -e, --ext\n  -a, --amd\n  -c, --ecx\n");
	assert_contains(after_typing("help uuid\r"), "system UUID (uuid)");
	assert_contains(after_typing("help nope\r"), "neither a command nor a setting");
	table_for_each(commands, command) {
		struct span names = span_of_string(command->names),
			    name = span_take_field(&names, ' ');
		char line[64];

		sprintf(line, "help %.*s", (int)name.len, name.data);
		assert_int_equal(session_run(line), 0);
		assert_contains(host_console_text(), command->summary);
		assert_contains(host_console_text(), "\nUsage: ");
	}
}

static void a_failure_does_not_end_the_shell(void **state)
{
	(void)state;
	assert_contains(after_typing("nope\rgoto x\recho on\r"),
			"nope: ibboot has no such command.\nibboot> goto x\n"
			"goto: only a script has labels.\nibboot> echo on\non\n");
}

static void ctrl_c_fails_one_command_catchably(void **state)
{
	(void)state;
	session_type_after(100, "\x03");
	assert_prints("sleep 1000 || sleep 1 && echo on", "t.ipxe:2: sleep: Cancelled.\non\n");
	session_type_after(100, "\x03");
	assert_int_equal(session_run(":loop goto loop"), -ECANCELED);
}

static void ctrl_b_leaves_every_script_for_the_shell(void **state)
{
	static const char *const waits[] = {
		":loop sleep 1000 || goto loop",
		":loop goto loop",
		"chain child || echo no",
		"menu\nitem a\nchoose v || echo no",
		"read v || echo no",
		"prompt --key x || echo no",
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(waits); i++) {
		char *script = mem_format("#!ipxe\n%s\necho no", waits[i]);

		session_add_image("child", "#!ipxe\nsleep 1000 ||\necho no");
		platform.startup_script = span_of_string(script);
		host_console_capture();
		session_type_after(100, "\x02");
		session_type_after(200, "sleep 1 && echo in\rexit\r");
		assert_int_equal(ibboot_main(), 0);
		assert_contains(session_screen(), "\nin\nibboot> exit\n");
		assert_null(strstr(session_screen(), "no\n"));
		assert_null(strstr(session_screen(), "Cancelled"));
		mem_free(script);
	}
}

static void prompt_succeeds_only_with_its_key_in_time(void **state)
{
	(void)state;
	assert_prints("prompt --timeout 50 Press || echo late", "Press\nlate\n");
	session_type_after(100, "q");
	assert_prints("prompt --key x || echo other", "other\n");
	session_type_after(100, "\x02");
	assert_prints("prompt --key 0x02 --timeout 2000 && echo b", "b\n");
	session_type_after(100, F12);
	assert_prints("prompt -k 0x197e && echo f12", "f12\n");
	session_type_after(60000, "q");
	assert_prints("prompt --timeout ${none} && echo any", "any\n");
}

static void read_edits_the_old_value(void **state)
{
	(void)state;
	session_type_after(100, "\b2\r");
	assert_int_equal(session_run("set v node1\necho -n Name: ${}\nread v\necho ${v}"), 0);
	assert_string_equal(session_screen(), "Name: node2\nnode2\n");
	assert_fails_with("read --timeout 50 v", "nothing was typed in time");
	session_type_after(100, "1.2\r");
	assert_fails_with("read a:ipv4", "a takes a value of type ipv4");
}

static void read_keeps_the_type(void **state)
{
	(void)state;
	session_type_after(100, "\b7\r");
	assert_int_equal(session_run("set n:int16 5\nread n\ninc n\nshow n"), 0);
	assert_string_equal(session_screen(), "7\nn:int16 = 8\n");
	session_type_after(100, "2\r");
	assert_int_equal(session_run("set s a\nread s:string\nshow s"), 0);
	assert_string_equal(session_screen(), "a2\ns:string = a2\n");
}

static void keys_from_before_a_countdown_do_not_stop_it(void **state)
{
	static const char *const questions[] = {
		"sleep 1\n" MENU "choose --timeout 2000 v && echo =${v}",
		"sleep 1\nprompt --timeout 2000 || echo =b",
		"sleep 1\nread --timeout 2000 v || echo =b",
	};

	for (size_t i = 0; i < ARRAY_SIZE(questions); i++) {
		session_type_after(100, F12 F12 "\xff");
		session_type_after(60000, DOWN "\r"); /* ends the wait if they do */
		assert_int_equal(session_run(questions[i]), 0);
		assert_contains(host_console_text(), "=b\n");
		session_end(state);
	}
	session_type_after(100, "ahead\r");
	assert_int_equal(session_run("sleep 1\nread v\niseq ${v} ahead"), 0);
}

static const char *chosen_by(const char *keys)
{
	session_type_after(100, keys);
	assert_int_equal(session_run(MENU "choose --timeout 2000 v || set v none\necho =${v}"), 0);
	return strrchr(host_console_text(), '=') + 1;
}

static void a_menu_follows_the_keys(void **state)
{
	(void)state;
	assert_string_equal(chosen_by(""), "b\n");
	assert_string_equal(chosen_by("x"), "c\n");
	assert_string_equal(chosen_by("\033"), "none\n");
	assert_string_equal(chosen_by("\x03"), "none\n");
	assert_string_equal(chosen_by(DOWN DOWN "\r"), "c\n");
	assert_string_equal(chosen_by(UP UP "\r"), "a\n");
	assert_string_equal(session_screen(),
			    "\nPick one\n -- Systems\n > First\n\n   Second\n   Third\n=a\n");
	session_type_after(60000, DOWN "\r"); /* the first key stopped the countdown */
	assert_string_equal(chosen_by("q"), "c\n");
}

static void a_menu_is_used_up_unless_kept(void **state)
{
	(void)state;
	assert_int_equal(
		session_run(MENU "choose -k -t 1 -d c v\nchoose -t 1 -d none w\necho ${v}${w}"), 0);
	assert_contains(host_console_text(), "ca\n");
	assert_fails_with("choose v", "the command \"menu\" must come first.");
	assert_fails_with("menu --name m\nitem -m m -g text\nchoose -m m v", "no item to choose");
}

static void a_long_menu_scrolls(void **state)
{
	(void)state;
	session_type_after(100, PAGE_DOWN PAGE_DOWN "\r");
	assert_int_equal(
		session_run("menu T\n:more inc i && item ${i} n${i}\niseq ${i} 50 || goto more\n"
			    "choose v\necho =${v}"),
		0);
	assert_contains(session_screen(), "T\n   n17 ...\n   n18\n");
	assert_contains(session_screen(), " > n33\n   n34 ...\n=33\n");
}

static void a_failed_boot_does_what_the_setting_says(void **state)
{
	(void)state;
	platform.startup_script =
		span_of_string("#!ipxe\nset on-boot-failure retry\ninc n\niseq ${n} 3");
	assert_int_equal(ibboot_main(), 0);
	assert_contains(host_console_text(),
			"\"2\" is not \"3\".\nstart-up script stopped at line 4.\nTrying again");
	platform.startup_script = span_of_string("#!ipxe\nset on-boot-failure shell\niseq a b");
	session_type_after(100, "exit\r");
	assert_int_equal(ibboot_main(), 0);
	assert_contains(host_console_text(), "ibboot> exit\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SESSION_TEST(the_line_can_be_edited),
		SESSION_TEST(history_recalls_lines_and_keeps_the_draft),
		SESSION_TEST(a_long_line_scrolls_and_runs_whole),
		SESSION_TEST(tab_completes_commands_settings_and_images),
		SESSION_TEST(help_explains_every_command),
		SESSION_TEST(a_failure_does_not_end_the_shell),
		SESSION_TEST(ctrl_c_fails_one_command_catchably),
		SESSION_TEST(ctrl_b_leaves_every_script_for_the_shell),
		SESSION_TEST(prompt_succeeds_only_with_its_key_in_time),
		SESSION_TEST(read_edits_the_old_value),
		SESSION_TEST(read_keeps_the_type),
		SESSION_TEST(keys_from_before_a_countdown_do_not_stop_it),
		SESSION_TEST(a_menu_follows_the_keys),
		SESSION_TEST(a_menu_is_used_up_unless_kept),
		SESSION_TEST(a_long_menu_scrolls),
		SESSION_TEST(a_failed_boot_does_what_the_setting_says),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
