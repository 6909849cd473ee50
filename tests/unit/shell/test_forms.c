/* Forms, login, config and colours, as a terminal shows them. */
#include "session.h"

#define FORM                                                        \
	"form Join\nitem --gap Who are you?\nitem name Your name\n" \
	"item --secret word\nitem n:int8 A number\n"

static void a_form_stores_each_answer_and_hides_a_secret(void **state)
{
	(void)state;
	session_type_after(100, "n\rs\xc3\xa9x\bsame\r0x10\r");
	assert_int_equal(session_run("set name An\n" FORM "present\niseq ${word} s\xc3\xa9same\n"
				     "echo ${name} ${n}\npresent || echo used up"),
			 0);
	assert_contains(session_screen(), "Join\nWho are you?\nYour name: Ann\nword: ******\n"
					  "A number: 0x10\nAnn 16\n");
	assert_contains(session_screen(), "must come first.\nused up\n");
	assert_null(strstr(host_console_text(), "same"));
}

static void a_refused_answer_is_asked_for_again(void **state)
{
	(void)state;
	session_type_after(100, "a\rb\rten\r\x15"
				"10\r");
	assert_int_equal(session_run(FORM "present\necho =${name}${word}${n}"), 0);
	assert_contains(session_screen(), "\"ten\" is not.\nA number: 10\n=ab10\n");
}

static void a_cancelled_form_stores_nothing(void **state)
{
	(void)state;
	session_type_after(100, "new\rb\r");
	session_type_after(200, "\x03");
	assert_int_equal(session_run("set name old\n" FORM "present || echo =${name}${word}"), 0);
	assert_contains(session_screen(), "\n=old\n");
}

static void forms_have_names_and_can_be_kept(void **state)
{
	(void)state;
	session_type_after(100, "a\rb\r");
	assert_int_equal(session_run("form --name f\nitem --form f v\npresent --form f --keep\n"
				     "present --form f\necho =${v}"),
			 0);
	assert_contains(session_screen(), "\n=ab\n");
	assert_fails_with("form\nitem --gap x\npresent", "no item to fill in");
	session_type_after(100, "a\r\x15\r");
	assert_fails_with("form\nitem v:nonsense\npresent", "t.ipxe:4: present: there is no type");
}

static void login_sets_what_a_url_needs_and_shows_no_password(void **state)
{
	(void)state;
	session_type_after(100, "me\r\x15p@ss\r");
	assert_int_equal(session_run("set password old\nlogin\niseq ${password:uristring} p%40ss\n"
				     "echo =${username}"),
			 0);
	assert_string_equal(session_screen(), "Username: me\nPassword: ****\n=me\n");
	assert_null(strstr(host_console_text(), "old"));
}

static void config_edits_a_setting_and_ends_with_escape(void **state)
{
	(void)state;
	session_type_after(100, "\rrack-4\r");
	session_type_after(200, "\rlost");
	session_type_after(300, "\x03");
	session_type_after(400, "\033[6~");
	session_type_after(500, "\033");
	assert_int_equal(session_run("set password sesame\nconfig\necho =${asset}"), 0);
	assert_contains(session_screen(), "asset: rack-4\n");
	assert_contains(session_screen(), " > asset                rack-4\n");
	assert_contains(session_screen(), "\n=rack-4\n");

	session_type_after(100, "\033[6~\033[6~\033[6~\033[6~");
	session_type_after(500, "\033");
	assert_int_equal(session_run("config"), 0);
	assert_contains(host_console_text(), "password             (hidden)");
	assert_null(strstr(host_console_text(), "sesame"));
	assert_fails_with("config net9", "there is no scope \"net9\"");
}

static void colours_reach_the_console_and_the_menu(void **state)
{
	(void)state;
	assert_prints("cpair --foreground 2 0", "\033[0;32;49m");
	assert_int_equal(session_run("colour --basic 3 --rgb 0xffaa00 1\ncpair -f 0 -b 7 1\n"
				     "menu\nitem a A\nitem b B\nitem --gap C\nchoose -t 1 v"),
			 0);
	assert_contains(host_console_text(), "\033[0;37;43m > A\033[0;32;49m");
	assert_contains(host_console_text(), "\033[0;30;47m   B\033[0;32;49m");
	assert_contains(host_console_text(), "\033[0;36;44m C\033[0;32;49m");
	assert_fails_with("colour 8", "from 0 to 7");
	assert_fails_with("cpair 8", "from 0 to 7");

	host_console_capture();
	shutdown_prepare(SHUTDOWN_EXIT);
	assert_string_equal(host_console_text(), "\033[0m");
}

static void console_clears_the_screen_and_says_what_it_leaves_out(void **state)
{
	(void)state;
	assert_prints("console --x 1024 --y 768 --left 10", "\033[2J\033[H");
	assert_prints("console --picture logo.png",
		      "\033[2J\033[HThe console shows only text, so the picture is left out.\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SESSION_TEST(a_form_stores_each_answer_and_hides_a_secret),
		SESSION_TEST(a_refused_answer_is_asked_for_again),
		SESSION_TEST(a_cancelled_form_stores_nothing),
		SESSION_TEST(forms_have_names_and_can_be_kept),
		SESSION_TEST(login_sets_what_a_url_needs_and_shows_no_password),
		SESSION_TEST(config_edits_a_setting_and_ends_with_escape),
		SESSION_TEST(colours_reach_the_console_and_the_menu),
		SESSION_TEST(console_clears_the_screen_and_says_what_it_leaves_out),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
