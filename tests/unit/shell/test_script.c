/* The grammar of scripts, and their failures. */
#include <stdio.h>
#include <stdlib.h>
#include "session.h"

static void words_split_at_white_space_only(void **state)
{
	(void)state;
	assert_prints("echo  a\t\"b  c\" d\\e a#b x&y p||q # gone",
		      "a \"b c\" d\\e a#b x&y p||q\n");
	assert_prints("set v a  b\niseq ${v} ${v} && echo [${v}]", "[a b]\n");
	assert_prints("isset ${none} || echo a ${none} b", "a  b\n");
	assert_prints("echo a\\\nb \\\n  c\n# x \\\necho hidden", "ab c\n");
}

static void operators_go_left_to_right(void **state)
{
	(void)state;
	assert_prints("iseq a a && echo 1 || echo 2", "1\n");
	assert_prints("iseq a b && echo 1 || echo 2", "2\n");
	assert_prints("echo 1 || echo 2 && echo 3", "1\n3\n");
	assert_prints("iseq a b ; echo 1", "1\n");
	assert_prints("iseq a b ||\necho 1", "1\n");
	assert_prints("set x 1 && echo ${x} && set x 2 && echo ${x}", "1\n2\n");
}

static void a_failing_line_names_file_number_and_cause(void **state)
{
	(void)state;
	assert_int_equal(session_run("echo a \\\nb\n\niseq x y && echo no\necho no"), -ERANGE);
	assert_string_equal(host_console_text(), "a b\nt.ipxe:5: iseq: \"x\" is not \"y\".\n");
	assert_string_equal(error_text(-ERANGE), "t.ipxe stopped at line 5.");
	assert_fails_with("goto nowhere", "t.ipxe:2: goto: there is no label \"nowhere\".");
	assert_fails_with("echo\xc2\xa0hello", "no-break space");
	assert_fails_with("${none}", "t.ipxe:2: \"\": ibboot has no such command.");
}

static void missing_commands_fail_catchably_by_name(void **state)
{
	(void)state;
	assert_prints("usbscan --tag 1 net0 || echo caught",
		      "t.ipxe:2: usbscan: ibboot has no such command.\ncaught\n");
	assert_prints("goto end\nnonsense\ngoto missing\n:end", "");
	assert_fails_with("sanboot aoe:e0.0", "cannot offer drives");
}

static void labels_match_exactly_and_first(void **state)
{
	(void)state;
	assert_prints("goto a && echo no\n:A echo no\n  :a echo 1\nexit\n:a echo no", "1\n");
	assert_prints("set t b\ngoto ${t}x || goto ${t}\necho no\n:b\necho 1", "1\n");
	assert_prints(":top inc i && iseq ${i} 3 || goto top\necho ${i}", "3\n");
	assert_prints("goto a\necho \\\n:a\necho no\n:a echo 1", "1\n");
	assert_fails_with("goto a\n\n\n:a\nbad", "t.ipxe:6: bad");
}

static void options_take_every_form(void **state)
{
	(void)state;
	session_add_image("a", "data");
	assert_prints("imgargs -n b a\nimgargs -nc b\nimgargs --name d c\nimgargs --name=e d\n"
		      "imgargs -qn f e --name -x\nimgstat",
		      "f : 4 bytes \"--name -x\"\n");
	assert_prints("echo -n -- -n", "-n");
	assert_fails_with("echo -----", "echo: there is no option \"-----\".");
	assert_fails_with("imgargs --name", "--name needs a value.");
	assert_fails_with("imgargs --quiet=1 f", "--quiet takes no value.");
	assert_fails_with("imgargs --timeout soon f", "\"soon\" is not a number");
	assert_fails_with("imgargs --sha256 00 f", "f is already loaded");
	assert_fails_with("iseq a", "Usage: iseq VALUE VALUE\nt.ipxe:2: iseq: too few arguments.");
	assert_fails_with("isset a b", "too many arguments.");
}

static void chain_returns_the_status_of_the_child(void **state)
{
	(void)state;
	session_add_image("good", "#!gpxe\nset x ${x}c\nexit\necho no");
	session_add_image("bad", "#!ipxe\nexit 3 || echo no");
	assert_prints("set x p\nchain good\necho ${x}", "pc\n");
	assert_prints("chain bad || echo caught ${errno}", "caught 0x3\n");
	assert_prints("iseq a b || echo ${errno} && echo ${errno:int32}", "0x22\n34\n");
	assert_prints("set errno none\necho ${errno}\nclear errno", "none\n");
	assert_prints("chain --autofree good\nimgfree bad\nimgstat", "");
	assert_fails_with("boot", "no image is selected");
}

/* s1, s2 and so on. */
static void add_numbered_images(int count, const char *bytes)
{
	char name[16];

	for (int i = 1; i <= count; i++) {
		sprintf(name, "s%d", i);
		session_add_image(name, bytes);
	}
}

static void replace_neither_returns_nor_nests(void **state)
{
	(void)state;
	add_numbered_images(50, "#!ipxe\ninc n\niseq ${n} 51 || chain --replace s${n}\necho ${n}");
	assert_prints("inc n\nchain --replace s1 && echo no\necho no", "51\n");
	assert_prints("imgstat", "s50 : 60 bytes [script]\n");
	session_add_image("bad", "#!ipxe\nbad");
	assert_fails_with("chain --replace bad || echo no", "bad:2: bad");
}

static void a_script_outlives_its_image(void **state)
{
	(void)state;
	assert_prints("imgfree t.ipxe\nimgfree\ngoto a\n:a echo 1", "1\n");
}

static void scripts_run_as_people_save_them(void **state)
{
	static const char *const files[] = {
		"#!ipxe\necho caf\xc3\xa9 \\\nx\ngoto a\n:a\n",
		"#!ipxe\r\necho caf\xc3\xa9 \\\r\nx\r\ngoto a\r\n:a\r\n",
		"#!ipxe\recho caf\xc3\xa9 \\\rx\rgoto a\r:a\r",
		"\xef\xbb\xbf#!ipxe\necho caf\xc3\xa9 x",
		"\xef\xbb\xbf\r\n\n \t\n#!ipxe\n\n\techo\tcaf\xc3\xa9\tx\n\n",
		"#!ipxe \necho caf\xc3\xa9 \\ \t\nx  \ngoto a \n:a \n",
		"#!ipxe\n# \xe9t\xe9 in Latin-1\necho caf\xc3\xa9 x\r\n\x1a",
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(files); i++) {
		assert_int_equal(session_run_file(span_of_string(files[i])), 0);
		assert_string_equal(host_console_text(), "caf\xc3\xa9 x\n");
	}
}

static void other_text_is_refused_with_its_cause(void **state)
{
	static const char utf16[] = "\xff\xfe#\0!\0i\0p\0x\0e\0\n\0",
			  holed[] = "#!ipxe\necho a\0b\n";

	(void)state;
	assert_contains(error_text(session_run_file(span_of(utf16, sizeof(utf16) - 1))), "UTF-16");
	assert_contains(
		error_text(session_run_file(span_of_string("<html><body>Oops</body></html>"))),
		"HTML");
	assert_int_equal(session_run_file(span_of(holed, sizeof(holed) - 1)), -EINVAL);
	assert_contains(host_console_text(), "t.ipxe:2: the line holds a zero byte");
}

static void the_longest_script_jumps_and_stores_throughout(void **state)
{
	enum {
		STEPS = 15000
	};
	char *lines = malloc(SCRIPT_MAX_BYTES), *end = lines + sprintf(lines, "goto l%d\n", STEPS);

	(void)state;
	end += sprintf(end, ":l0 echo ${n} ${v1} ${v%d} && exit\n", STEPS);
	for (int i = 1; i <= STEPS; i++)
		end += sprintf(end, ":l%d set v%d x%d && inc n && goto l%d\n", i, i, i, i - 1);
	assert_prints(lines, "15000 x1 x15000\n");
	free(lines);
}

static void running_out_of_memory_leaks_nothing(void **state)
{
	static const char lines[] = "set a 1\ngoto x\n:x menu t\nitem l text\n"
				    "choose --timeout 1 a\necho ${a}\nchain --replace child";
	bool succeeded = false;

	(void)state;
	for (long allowed = 0; !succeeded; allowed++) {
		size_t before = mem_bytes_in_use();
		int rc;

		session_add_image("child", "#!ipxe\necho ${a}${a}");
		host_fail_allocation(allowed);
		rc = session_run(lines);
		succeeded = host_allocation_may_succeed() && !rc && allowed > 100;
		host_fail_allocation(-1);
		if (rc)
			assert_int_equal(rc, -ENOMEM);
		else
			assert_contains(host_console_text(), "l\nll\n");
		session_end(state);
		assert_int_equal(mem_bytes_in_use(), before);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SESSION_TEST(words_split_at_white_space_only),
		SESSION_TEST(operators_go_left_to_right),
		SESSION_TEST(a_failing_line_names_file_number_and_cause),
		SESSION_TEST(missing_commands_fail_catchably_by_name),
		SESSION_TEST(labels_match_exactly_and_first),
		SESSION_TEST(options_take_every_form),
		SESSION_TEST(chain_returns_the_status_of_the_child),
		SESSION_TEST(replace_neither_returns_nor_nests),
		SESSION_TEST(a_script_outlives_its_image),
		SESSION_TEST(scripts_run_as_people_save_them),
		SESSION_TEST(other_text_is_refused_with_its_cause),
		SESSION_TEST(the_longest_script_jumps_and_stores_throughout),
		SESSION_TEST(running_out_of_memory_leaks_nothing),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
