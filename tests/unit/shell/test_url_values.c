/* What ${...} puts into a URL. */
#include "session.h"

/* A chassis, whose asset tag is its first string, and the end of the table. */
static const char smbios[] = "\3\11\0\0\0\0\0\0\1A&B+C\0\0\177\4\0\0\0";

static int begin(void **state)
{
	int rc = session_begin(state);

	platform.smbios = span_of(smbios, sizeof(smbios));
	return rc;
}

static void the_asset_tag_stays_data_through_variables(void **state)
{
	(void)state;
	assert_prints("echo ${asset} http://h/?k=${asset}", "A&B+C http://h/?k=A%26B%2BC\n");
	assert_prints("set p key=${asset}&n=1+1\necho ${p} http://h/?${p}",
		      "key=A&B+C&n=1+1 http://h/?key=A%26B%2BC&n=1+1\n");
	assert_prints("set q a ${p}\nset r ${q}\nclear p\nclear q\necho ${r} x?${r}",
		      "a key=A&B+C&n=1+1 x?a key=A%26B%2BC&n=1+1\n");
	assert_prints("set u http://h/?k=${asset}\necho ${u} x?${u}",
		      "http://h/?k=A%26B%2BC x?http://h/?k=A%26B%2BC\n");
	assert_prints("set t ${asset}\niseq ${t} A&B+C && echo x?${t:uristring}", "x?A%26B%2BC\n");
}

static void what_the_script_wrote_itself_is_left_alone(void **state)
{
	(void)state;
	assert_prints("set p ${asset}\nset p A&B+C\necho x?${p}", "x?A&B+C\n");
	assert_prints("set p ${asset}\nset p:hex 61:26\necho x?${p:string}", "x?a&\n");
}

static int run_from(const char *url)
{
	struct image *image;

	assert_int_equal(
		image_from_bytes("s", span_of_string("#!ipxe\necho ${cwuri} ${cwduri}."), &image),
		0);
	image->url = url ? mem_strdup(url) : NULL;
	host_console_capture();
	return image_run(image, true);
}

static void the_working_url_is_that_of_the_script(void **state)
{
	static const char *const cases[][2] = {
		{ "http://me:pw@h/a/b.ipxe?c=/d",
		  "http://me:pw@h/a/b.ipxe?c=/d http://me:pw@h/a/.\n" },
		{ "http://h", "http://h/ http://h/.\n" },
		{ NULL, " .\n" },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		assert_int_equal(run_from(cases[i][0]), 0);
		assert_string_equal(host_console_text(), cases[i][1]);
	}
	assert_prints("set next-server 192.0.2.1\necho ${cwduri}", "tftp://192.0.2.1/\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup_teardown(the_asset_tag_stays_data_through_variables, begin,
						session_end),
		cmocka_unit_test_setup_teardown(what_the_script_wrote_itself_is_left_alone, begin,
						session_end),
		SESSION_TEST(the_working_url_is_that_of_the_script),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
