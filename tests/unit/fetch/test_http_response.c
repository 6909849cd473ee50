#include <ipxe/error.h>
#include "fetch/http/response.h"
#include "unit.h"

#define OK "HTTP/1.1 200 OK\r\n"
#define CHUNKED OK "Transfer-Encoding: chunked\r\n\r\n"

static struct http_response response;
static char body[64];

static int feed(struct span piece)
{
	int rc = 0;

	while (!rc && piece.len && response.state != HTTP_DONE) {
		size_t len = MIN(piece.len, response.body_left);

		if (response.state != HTTP_BODY)
			rc = http_response_parse(&response, &piece);
		else if (span_take_bytes(&piece, body + strlen(body), len))
			http_response_took_body(&response, len);
	}
	return rc;
}

/* In pieces of random length, and then the connection closes. */
static int parse(struct span wire, uint64_t seed)
{
	struct span piece;
	int rc = 0;

	memset(&response, 0, sizeof(response));
	memset(body, 0, sizeof(body));
	while (!rc && wire.len &&
	       span_take(&wire, seed ? 1 + test_random(&seed, MIN(wire.len, 9)) : wire.len, &piece))
		rc = feed(piece);
	return rc || response.state == HTTP_DONE ? rc : http_response_end(&response);
}

static const struct {
	const char *wire;
	bool keep_alive;
} good[] = {
	{ OK "Content-Length: 5\r\n\r\nhello", true },
	{ OK "content-length:5\r\nContent-Length: 5, 5\r\nConnection: x, Close\r\n\r\nhello",
	  false },
	{ "HTTP/1.1 200\nContent-Length:\t5 \n\nhello", true },
	{ OK "X: a\r\n Content-Length: 1\r\nContent-Length:\r\n\t5\r\n\r\nhello", true },
	{ "\r\nHTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 103 Hints\r\nContent-Length: 9\r\n\r\n" OK
	  "Content-Length: 5\r\n\r\nhello",
	  true },
	{ "HTTP/1.0 200 OK\r\nContent-Length: 5\r\n\r\nhello", false },
	{ CHUNKED "2\r\nhe\r\n003 ;a=\"b\"\r\nllo\r\n0\r\nTrailer: x\r\n\r\n", true },
	{ OK "Content-Length: 2\r\nTransfer-Encoding: Chunked\r\n\r\n5\nhello\n0\n\n", false },
	{ OK "\r\nhello", false },
};

static void any_split_of_a_response_gives_the_same_result(void **state)
{
	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(good); i++) {
		for (uint64_t seed = 0; seed < 200; seed++) {
			assert_int_equal(parse(span_of_string(good[i].wire), seed), 0);
			assert_string_equal(body, "hello");
			assert_int_equal(response.head.status, 200);
			assert_int_equal(response.head.keep_alive, good[i].keep_alive);
		}
	}
}

static void a_response_cut_at_any_byte_is_never_taken_short(void **state)
{
	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(good); i++) {
		for (size_t len = 0; len < strlen(good[i].wire); len++) {
			int rc = parse(span_of(good[i].wire, len), 0);

			if (rc)
				assert_int_equal(rc, -EPIPE);
			else if (!response.head.ends_at_close)
				assert_string_equal(body, "hello");
		}
	}
}

static void malformed_responses_name_their_fault(void **state)
{
	static const char *const cases[][2] = {
		{ "SSH-2.0-OpenSSH\r\n", "does not speak HTTP" },
		{ "HTTP/1.1 20 OK\r\n", "status line" },
		{ OK "no colon\r\n\r\n", "header" },
		{ OK "Content-Length: -5\r\n\r\n", "Content-Length" },
		{ OK "Content-Length: 5\r\nContent-Length: 6\r\n\r\n", "Content-Length" },
		{ OK "Content-Length: 99999999999999999999\r\n\r\n", "Content-Length" },
		{ OK "Transfer-Encoding: gzip, chunked\r\n\r\n", "Transfer-Encoding" },
		{ CHUNKED "5x\r\n", "chunk size" },
		{ CHUNKED "10000000000000000\r\n", "chunk size" },
		{ CHUNKED "2\r\nhello\r\n", "chunk" },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_fails(parse(span_of_string(cases[i][0]), i), -EPROTO, cases[i][1]);
}

static void endless_headers_are_refused(void **state)
{
	static const char *const endless[][2] = { { "x", "header line" },
						  { "X: y\r\n", "KiB of headers" },
						  { "\r\nHTTP/1.1 100 Go on\r\n",
						    "KiB of headers" } };

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(endless); i++) {
		memset(&response, 0, sizeof(response));

		int rc = feed(span_of_string("HTTP/1.1 100 Go on\r\n"));

		for (size_t round = 0; !rc && round < HTTP_HEAD_BYTES; round++)
			rc = feed(span_of_string(endless[i][0]));
		assert_fails(rc, -E2BIG, endless[i][1]);
	}
}

static void retry_after_may_be_a_date(void **state)
{
	(void)state;
	assert_int_equal(parse(span_of_string("HTTP/1.1 503 Busy\r\n"
					      "Retry-After: Mon, 01 Jan 2024 00:00:10 GMT\r\n"
					      "Date: Sun, 31 Dec 2023 23:59:50 GMT\r\n\r\n"),
			       0),
			 0);
	assert_int_equal(response.head.retry_after_s, 20);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(any_split_of_a_response_gives_the_same_result),
		cmocka_unit_test(a_response_cut_at_any_byte_is_never_taken_short),
		cmocka_unit_test(malformed_responses_name_their_fault),
		cmocka_unit_test(endless_headers_are_refused),
		cmocka_unit_test(retry_after_may_be_a_date),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
