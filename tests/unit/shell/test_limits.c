/* Each limit in docs/scripts.md: at it a script works; past it, the refusal names it and is cheap.
 */
#include <stdio.h>
#include <stdlib.h>
#include "session.h"

static size_t heap_peak;

void *__real_platform_heap_alloc(size_t size);

void *__wrap_platform_heap_alloc(size_t size)
{
	heap_peak = MAX(heap_peak, mem_bytes_in_use() + size);
	return __real_platform_heap_alloc(size);
}

/* The heap grows by less than `most_bytes` on the way. */
static void assert_refused(const char *lines, const char *message, size_t most_bytes)
{
	size_t before = heap_peak = mem_bytes_in_use();

	assert_fails_with(lines, message);
	assert_in_range(heap_peak - before, 1, most_bytes);
}

/* Lasts until the next call. */
static const char *repeated(const char *head, const char *piece, size_t times, const char *tail)
{
	static char text[5 * MIB];
	char *end = stpcpy(text, head);

	while (times--)
		end = stpcpy(end, piece);
	stpcpy(end, tail);
	return text;
}

static void set_to_length(const char *name, size_t len)
{
	assert_int_equal(settings_set(name, repeated("", "x", len, "")), 0);
}

static void a_script_may_have_4_mib(void **state)
{
	const char *file = repeated("#!ipxe\n", "#234567\n", 4 * MIB / 8 - 2, "echo last\n");
	size_t before;

	(void)state;
	assert_int_equal(strlen(file), 4 * MIB + 1);
	assert_int_equal(session_run_file(span_of(file, 4 * MIB)), 0);
	assert_string_equal(host_console_text(), "last\n");
	before = heap_peak = mem_bytes_in_use();
	assert_fails(session_run_file(span_of(file, 4 * MIB + 1)), -EFBIG,
		     "t.ipxe is larger than the limit of 4.0 MiB");
	assert_string_equal(host_console_text(), "");
	assert_true(heap_peak - before < KIB);
}

static void a_line_may_have_64_kib(void **state)
{
	static const char message[] = "t.ipxe:2: the line is longer than the limit of 64.0 KiB";

	(void)state;
	assert_prints(repeated("echo a #", "x", 64 * KIB - 8, ""), "a\n");
	assert_refused(repeated("echo a #", "x", 64 * KIB - 7, ""), message, 256 * KIB);
	assert_prints(repeated("echo a #", "12345678\\\n", 8 * KIB - 1, ""), "a\n");
	assert_refused(repeated("echo a #", "12345678\\\n", 8 * KIB - 1, "x"), message, 256 * KIB);
}

static void a_typed_line_may_have_2047_bytes(void **state)
{
	(void)state;
	session_type_after(100, repeated("set v a #", "x", 2047 - 9, "\rexit\r"));
	assert_int_equal(session_run("shell\niseq ${v} a"), 0);
	session_type_after(100, repeated("set v b #", "x", 2048 - 9, "\rexit\r"));
	assert_int_equal(session_run("shell\niseq ${v} a"), 0);
	assert_contains(host_console_text(), "A typed line may have at most 2047 bytes.");
}

static void read_does_not_cut_a_long_value(void **state)
{
	(void)state;
	set_to_length("v", 2047);
	session_type_after(100, "\r");
	assert_int_equal(session_run("set w ${v}\nread v\niseq ${v} ${w}"), 0);
	set_to_length("v", 2048);
	session_type_after(100, "\r");
	assert_refused("read v", "the value is longer than the limit of 2047 bytes.", 32 * KIB);
}

static void scripts_and_shells_nest_32_deep(void **state)
{
	static const char message[] = "scripts are nested more than 32 deep";
	char name[16];

	(void)state;
	for (int i = 2; i <= 33; i++) {
		sprintf(name, "s%d", i);
		session_add_image(name, "#!ipxe\niseq ${n} ${last} && echo ${n} && exit ||\n"
					"inc n\nchain s${n}");
	}
	assert_prints("set last 32\nset n:int32 2\nchain s2", "32\n");
	assert_refused("set last 33\nset n:int32 2\nchain s2", message, 64 * KIB);
	assert_contains(host_console_text(), "s32:4: chain: scripts are nested");

	session_type_after(100, repeated("", "shell && exit\r", 30, "shell || exit\r"));
	assert_int_equal(session_run("shell"), 0);
	assert_contains(host_console_text(),
			"shell || exit\nshell: scripts are nested more than 32");
}

static void a_command_may_expand_to_256_kib(void **state)
{
	(void)state;
	set_to_length("half", 128 * KIB - 2);
	assert_prints("iseq ${half} ${half}", "");
	assert_refused("iseq ${half} ${half}x",
		       "the command expands to more than the limit of 256.0 KiB", MIB);
	assert_refused(repeated("echo", " ${half}", 8000, ""), "the command expands", 2 * MIB);
}

static void references_may_bring_256_kib_into_a_word(void **state)
{
	static const char message[] = "${...} expands to more than the limit of 256.0 KiB";

	(void)state;
	set_to_length("v", 256 * KIB - strlen("${v}") - 1);
	assert_prints("isset ${v}", "");
	assert_int_equal(session_run("echo -n ${v}x"), -E2BIG);
	assert_contains(host_console_text(), "the command expands"); /* so the word itself fitted */
	assert_refused("isset ${v}xx", message, 2 * MIB);
	assert_refused("set b x\n:more set b ${b}${b} && goto more", message, 2 * MIB);
}

/* These would run for hours, and never make the result any longer. */
static void work_that_gives_no_text_counts_too(void **state)
{
	static const char message[] = "${...} expands to more than the limit of 256.0 KiB";
	char name[16], value[32];

	(void)state;
	for (int i = 0; i < 30; i++) {
		sprintf(name, "v%d", i);
		sprintf(value, "${v%d}${v%d}", i + 1, i + 1);
		assert_int_equal(settings_set(name, value), 0);
	}
	assert_refused("echo ${v0}", message, 16 * KIB);
	assert_int_equal(settings_set("zeros:hexraw", repeated("", "00", 100 * KIB, "")), 0);
	assert_prints("echo ${zeros:string}${zeros:uuid}.", ".\n");
	assert_refused("echo ${zeros:string}${zeros:uuid}${zeros:string}.", message, MIB);
}

static void cancel(struct timer *timer)
{
	(void)timer;
	task_cancel(NULL);
}

/* The fake clock moves a microsecond at each reading, which is once for each word. */
static void a_long_line_can_be_interrupted(void **state)
{
	static struct timer ctrl_c = { .expired = cancel };

	(void)state;
	timer_start_ms(&ctrl_c, 5);
	assert_int_equal(session_run(repeated("set v", " a", 30000, " && set finished 1")),
			 -ECANCELED);
	assert_prints("echo ${v}${finished}", "\n");
}

static void references_nest_32_deep(void **state)
{
	char name[16], value[16];

	(void)state;
	for (int i = 1; i <= 33; i++) {
		sprintf(name, "v%d", i);
		sprintf(value, "${v%d}", i - 1);
		assert_int_equal(settings_set(name, i == 1 ? "end" : value), 0);
	}
	assert_prints("echo ${v32}", "end\n");
	assert_refused("echo ${v33}", "lies more than 32 references deep", 16 * KIB);
	assert_int_equal(settings_set("a", "${a}"), 0);
	assert_refused("echo ${a}", "t.ipxe:2: ${a} refers to itself", 16 * KIB);
}

static void a_reference_may_have_255_bytes(void **state)
{
	static const char message[] =
		"the reference \"s/nnnnnnnnnnnnnnnnnn...\" is longer than the limit of 255 bytes.";

	(void)state;
	assert_prints(repeated("set s/", "n", 249, ":hex 41"), "");
	assert_prints(repeated("echo ${s/", "n", 249, ":hex}"), "41\n");
	assert_refused(repeated("set s/", "n", 250, ":hex 41"), message, 16 * KIB);
	assert_refused(repeated("echo ${s/", "n", 250, ":hex}"), message, 16 * KIB);
	assert_refused(repeated("read s/", "n", 254, ""), message, 16 * KIB);
}

static void there_may_be_16384_settings(void **state)
{
	(void)state;
	assert_refused(":more inc n && set v${n} x && goto more",
		       "no room for v16384: the limit is 16384 settings", 2 * MIB);
	assert_prints("set v1 y\necho ${v1} ${v16383} ${v16384}.", "y x .\n");
	assert_prints("clear v1\nset other z\necho ${other}", "z\n");
}

static void values_may_have_4_mib_in_all(void **state)
{
	static const char message[] = "the limit is 16384 settings and 4.0 MiB in all";
	char *kept;

	(void)state;
	set_to_length("v", 128 * KIB);
	assert_refused(":more inc n && set v${n} ${v} && goto more", message, 5 * MIB);
	assert_prints("echo ${n}\nclear n\nset last ${v}", "31\n"); /* the 32nd value */
	assert_refused("set one x", message, 16 * KIB);
	assert_refused("set last ${v}x", message, MIB);
	assert_int_equal(settings_get("last", &kept), 0);
	assert_int_equal(strlen(kept), 128 * KIB);
	mem_free(kept);
	assert_prints("set last shorter\nset one x", "");
}

static void scripts_may_make_up_64_scopes(void **state)
{
	(void)state;
	assert_refused(":more inc n && set s${n}/v ${n} && goto more",
		       "scripts may make up at most 64 scopes.", 32 * KIB);
	assert_prints("set s64/w x\nset s1/v again\necho ${n} ${s64/v} ${w} ${v}",
		      "65 64 x again\n");
	assert_prints("clear s1/v\ninc other/v\necho ${v} ${other/v}", "2 1\n");
}

static void a_scope_without_values_is_not_counted(void **state)
{
	(void)state;
	assert_int_equal(session_run(":more inc n\nclear a${n}/v\nset b${n}/v:int8 bad ||\n"
				     "set c${n}/v 1\nclear c${n}/v\niseq ${n} 100 || goto more"),
			 0);
}

static void there_may_be_64_menus(void **state)
{
	(void)state;
	assert_refused(":more inc n && menu -n m${n} && goto more",
		       "there may be at most 64 menus.", 32 * KIB);
	assert_prints("echo ${n}\nmenu -n m64 Anew\nmenu -d -n m1\nmenu -n other", "65\n");
}

static void a_menu_may_have_1024_items(void **state)
{
	(void)state;
	assert_refused("menu\n:more inc n && item ${n} text && goto more",
		       "a menu may have at most 1024 items.", 128 * KIB);
	assert_int_equal(session_run("choose -t 1 -d 1024 v\niseq ${v}/${n} 1024/1025"), 0);
}

static void items_may_have_4_mib_in_all(void **state)
{
	static const char message[] = "the items of all menus may hold at most 4.0 MiB.";

	(void)state;
	set_to_length("v", 64 * KIB - strlen("l ") - 1);
	assert_refused(
		"menu\nmenu -n m\n:more item l ${v} && item -m m l ${v} && inc n && goto more",
		message, 5 * MIB);
	assert_prints("echo ${n}", "32\n");
	assert_refused("item l", message, 16 * KIB);
	assert_prints("menu -d -n m\nitem l ${v}", "");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SESSION_TEST(a_script_may_have_4_mib),
		SESSION_TEST(a_line_may_have_64_kib),
		SESSION_TEST(a_typed_line_may_have_2047_bytes),
		SESSION_TEST(read_does_not_cut_a_long_value),
		SESSION_TEST(scripts_and_shells_nest_32_deep),
		SESSION_TEST(a_command_may_expand_to_256_kib),
		SESSION_TEST(references_may_bring_256_kib_into_a_word),
		SESSION_TEST(work_that_gives_no_text_counts_too),
		SESSION_TEST(a_long_line_can_be_interrupted),
		SESSION_TEST(references_nest_32_deep),
		SESSION_TEST(a_reference_may_have_255_bytes),
		SESSION_TEST(there_may_be_16384_settings),
		SESSION_TEST(values_may_have_4_mib_in_all),
		SESSION_TEST(scripts_may_make_up_64_scopes),
		SESSION_TEST(a_scope_without_values_is_not_counted),
		SESSION_TEST(there_may_be_64_menus),
		SESSION_TEST(a_menu_may_have_1024_items),
		SESSION_TEST(items_may_have_4_mib_in_all),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
