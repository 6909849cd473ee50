#include <ipxe/error.h>
#include <ipxe/memory.h>
#include <ipxe/url.h>
#include "fetch/http/request.h"
#include "unit.h"

static void assert_gives(char *result, const char *expected)
{
	assert_string_equal(result, expected);
	mem_free(result);
}

static void references_resolve_as_in_rfc_3986(void **state)
{
	static const char *const cases[][2] = {
		{ "g", "http://a/b/c/g" },
		{ "./g", "http://a/b/c/g" },
		{ "g/", "http://a/b/c/g/" },
		{ "/g", "http://a/g" },
		{ "//g", "http://g" },
		{ "?y", "http://a/b/c/d;p?y" },
		{ "g?y", "http://a/b/c/g?y" },
		{ "", "http://a/b/c/d;p?q" },
		{ ".", "http://a/b/c/" },
		{ "..", "http://a/b/" },
		{ "../g", "http://a/b/g" },
		{ "../../../../g", "http://a/g" },
		{ "/./g", "http://a/g" },
		{ "g..", "http://a/b/c/g.." },
		{ "g/../h", "http://a/b/c/h" },
		{ "g?y/../x", "http://a/b/c/g?y/../x" },
		{ "tftp://x/y", "tftp://x/y" },
		{ "02:00:c9/k", "http://a/b/c/02:00:c9/k" },
		{ "f4:52.ipxe", "http://a/b/c/f4:52.ipxe" },
	};
	struct url base;

	(void)state;
	assert_int_equal(url_parse("http://a/b/c/d;p?q", &base), 0);
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_gives(url_resolve(&base, cases[i][0]), cases[i][1]);
	assert_int_equal(url_parse("http://u:p@a:81", &base), 0);
	assert_gives(url_resolve(&base, "k"), "http://u:p@a:81/k");
}

static void bad_urls_name_their_fault(void **state)
{
	struct url url;

	(void)state;
	assert_fails(url_parse("http:///x", &url), -EINVAL, "names no server");
	assert_fails(url_parse("http://a:0/", &url), -EINVAL, "port");
	assert_fails(url_parse("http://a:65536/", &url), -EINVAL, "port");
	assert_fails(url_parse("http://a:8x/", &url), -EINVAL, "port");
	assert_fails(url_parse("http://a\r\nX/", &url), -EINVAL, "0x0d");
	assert_fails(url_parse("http://[::1]/", &url), -EINVAL, "IPv6");
	assert_fails(url_parse("a/b", &url), -EINVAL, "scheme");
}

static void no_text_can_break_a_request(void **state)
{
	struct url url;

	(void)state;
	assert_int_equal(
		url_parse("http://me:p@ss%0d@h:8080/a b/100%/%41?tag=No #7\r\nX: \xc3\xa9", &url),
		0);

	char *request = http_request_text(&url, &(struct fetch_parameters){ 0 },
					  "Range: bytes=5-\r\nIf-Range: \"v\"\r\n");

	assert_contains(request, "GET /a%20b/100%25/%41?tag=No%20%237%0D%0AX:%20%C3%A9 HTTP/1.1\r\n"
				 "Host: h:8080\r\nUser-Agent: iPXE/");
	assert_contains(request, "\r\nAuthorization: Basic bWU6cEBzcw0=\r\n"
				 "Range: bytes=5-\r\nIf-Range: \"v\"\r\n\r\n");
	mem_free(request);
}

static void passwords_stay_off_the_console(void **state)
{
	(void)state;
	assert_gives(url_without_password("http://me:p@ss@h/a@b"), "http://me:***@h/a@b");
	assert_gives(url_without_password("http://h:80/a@b"), "http://h:80/a@b");
	assert_gives(url_without_password("http://h:80/?to=a@b&c=/"), "http://h:80/?to=a@b&c=/");
	assert_gives(url_without_password("getty@.service"), "getty@.service");
	assert_gives(url_without_password("https://token@h/x"), "https://***@h/x");
	assert_gives(url_without_password("http://me:se/cret@h"), "http://me:***@h");
}

static void a_password_with_any_character_is_hidden_and_never_taken_for_a_host(void **state)
{
	static const char *const starts[] = { "http://", "http:/", "http:///", "//", "" };
	static const char *const passwords[] = { "se/cret",  "se?cret", "se#cret", "123/cret",
						 "s@e/cret", "s@e?c#r", "s:e/c@t", "se?cr=et" };

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(starts); i++) {
		for (size_t j = 0; j < ARRAY_SIZE(passwords); j++) {
			char text[80], shown[80];
			struct url url;

			format(text, sizeof(text), "%sme:%s@head/x", starts[i], passwords[j]);
			format(shown, sizeof(shown), "%sme:***@head/x", starts[i]);
			assert_gives(url_without_password(text), shown);
			if (!i && !url_parse(text, &url))
				assert_string_equal(url.host, "me");
			else if (!i)
				assert_contains(error_text(-EINVAL), "write / as %2F");
		}
	}
}

static void a_tftp_path_is_taken_literally(void **state)
{
	char *text = url_of_tftp_path(IPV4(192, 0, 2, 1), "/a%41 b?c#d\\e");
	struct url url;

	(void)state;
	assert_int_equal(url_parse(text, &url), 0);
	assert_string_equal(url.host, "192.0.2.1");
	assert_gives(url_unescape(url.path), "//a%41 b?c#d\\e");
	mem_free(text);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(references_resolve_as_in_rfc_3986),
		cmocka_unit_test(bad_urls_name_their_fault),
		cmocka_unit_test(no_text_can_break_a_request),
		cmocka_unit_test(passwords_stay_off_the_console),
		cmocka_unit_test(
			a_password_with_any_character_is_hidden_and_never_taken_for_a_host),
		cmocka_unit_test(a_tftp_path_is_taken_literally),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
