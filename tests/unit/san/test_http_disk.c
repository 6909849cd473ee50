/* Answers to a range request that no well-behaved server gives must never become sectors. */
#include <stdio.h>
#include <ipxe/format.h>
#include <ipxe/settings.h>
#include <ipxe/shutdown.h>
#include "fake_drives.h"
#include "fetch/web_peer.h"
#include "net/net_test.h"
#include "net/tcp_peer.h"

#define FILE_BYTES (64 * KIB + 100)
#define TAG "ETag: \"a\"\r\n"
#define TAIL "206 Partial\r\nContent-Range: bytes 65536-65635/65636\r\n"

static uint8_t file[FILE_BYTES];
static const char *tail_head; /* for the request for the last 100 bytes */
static size_t tail_bytes;
static unsigned int tail_requests;

static void answer(const char *request)
{
	size_t last =
		MIN(strtoul(strchr(strstr(request, "bytes="), '-') + 1, NULL, 10), FILE_BYTES - 1);
	size_t len = last + 1 - web_peer.offset;

	if (web_peer.offset == 64 * KIB) {
		tail_requests++;
		web_peer_printf("HTTP/1.1 %sConnection: close\r\n\r\n", tail_head);
		web_peer_send(span_of(file + FILE_BYTES - tail_bytes, tail_bytes));
		web_peer_close();
		return;
	}
	web_peer_printf("HTTP/1.1 206 Partial\r\nContent-Range: bytes %lu-%zu/%lu\r\n" TAG
			"Content-Length: %zu\r\n\r\n",
			web_peer.offset, last, FILE_BYTES, len);
	web_peer_send(span_of(file + web_peer.offset, len));
}

static int set_up(void **state)
{
	net_set_up(state);
	host_console_capture();
	web_peer_start(net);
	web_peer.answer = answer;
	pattern_fill(file, 0, sizeof(file));
	return settings_set("san-retries", "1");
}

static int tear_down(void **state)
{
	web_peer_stop();
	shutdown_prepare(SHUTDOWN_EXIT);
	settings_set("san-retries", "");
	return net_tear_down(state);
}

static int hook(const char *url)
{
	return san_hook(&(unsigned int){ 0x80 }, (char *[]){ (char *)url, NULL }, true);
}

static int read_tail(const char *head, size_t len)
{
	uint8_t sector[512], expected[512] = { 0 };
	struct error result;

	tail_head = head;
	tail_bytes = len;
	tail_requests = 0;
	assert_ok(hook("http://192.0.2.1/disk"));

	int rc = san_read(san_find(0x80), 64 * KIB, sector, sizeof(sector));

	if (!rc)
		assert_memory_equal(sector, memcpy(expected, file + 64 * KIB, 100), sizeof(sector));
	error_save(&result, rc);
	assert_ok(san_unhook(san_find(0x80)));
	return error_restore(&result);
}

NET_TEST(the_last_sector_is_filled_with_zeroes)
{
	assert_ok(read_tail(TAIL TAG "Content-Length: 100\r\n", 100));
	assert_ok(read_tail(TAIL TAG, 100));
}

NET_TEST(a_changed_file_is_an_error)
{
	assert_fails(read_tail(TAIL "ETag: \"b\"\r\n", 100), -EILSEQ, "has changed");
	assert_int_equal(tail_requests, 1);
	assert_fails(read_tail(TAIL, 100), -EILSEQ, "has changed");
	assert_fails(read_tail(TAIL TAG "Last-Modified: Sun, 06 Nov 1994 08:49:37 GMT\r\n", 100),
		     -EILSEQ, "has changed");
	assert_fails(
		read_tail("206 Partial\r\nContent-Range: bytes 65536-65635/70000\r\n" TAG, 100),
		-EILSEQ, "has changed");
	assert_fails(read_tail("416 Unsatisfiable\r\n", 0), -EILSEQ, "has changed");
}

NET_TEST(other_bytes_than_were_asked_for_are_an_error)
{
	assert_fails(read_tail("200 OK\r\n" TAG "Content-Length: 100\r\n", 100), -EOPNOTSUPP,
		     "ignores ranges");
	assert_fails(read_tail("206 Partial\r\nContent-Range: bytes 0-99/65636\r\n" TAG, 100),
		     -EPROTO, "another range");
	assert_fails(read_tail("206 Partial\r\nContent-Range: bytes 65536-65635/*\r\n" TAG, 100),
		     -EPROTO, "Content-Range");
	assert_fails(read_tail("206 Partial\r\n" TAG, 100), -EPROTO, "Content-Range");
	assert_fails(read_tail(TAIL TAG "Content-Encoding: gzip\r\n", 100), -EOPNOTSUPP,
		     "compresses");
	assert_fails(read_tail(TAIL TAG "Content-Length: 101\r\n", 101), -EPROTO, "more than");
	assert_fails(read_tail(TAIL TAG, 101), -EPROTO, "more than");
	assert_fails(read_tail(TAIL TAG "Content-Length: 99\r\n", 99), -EPIPE, "less than");
	assert_fails(read_tail(TAIL TAG "Content-Length: 100\r\n", 99), -EPIPE, "hung up");
	assert_int_equal(tail_requests, 2);
}

static void start_slowly(const char *request)
{
	(void)request;
	web_peer_printf("HTTP/1.1 206 Partial\r\nContent-Range: bytes 0-36863/65636\r\n\r\n");
}

static void drip(void)
{
	web_peer_printf("x");
}

NET_TEST(a_drip_cannot_hold_the_node)
{
	uint64_t start = host_clock_peek();

	web_peer = (struct web_peer){ .answer = start_slowly, .tick = drip, .tick_ms = 1000 };
	assert_fails(hook("http://192.0.2.1/disk"), -ETIMEDOUT, "too slow");
	assert_in_range(ms_since(start), 30000, 40000);
}

NET_TEST(no_secret_is_shown)
{
	static const char *const uris[] = {
		"http://user:sesame@192.0.2.9/disk",
		"http://sesame@192.0.2.9/disk",
		"http://192.0.2.9/disk?token=sesame",
		"http:user:sesame@192.0.2.9/disk",
		"http://user:sesame/x@192.0.2.9/disk",
		"http://user:sesame@192.0.2.9:x/disk",
		"aoe:user:sesame@host",
		"user:sesame@192.0.2.9/disk",
		"/sesame",
	};

	for (size_t i = 0; i < ARRAY_SIZE(uris); i++) {
		int rc = hook(uris[i]);

		assert_int_not_equal(rc, 0);
		if (strstr(error_text(rc), "sesame"))
			fail_msg("%s", error_text(rc));
	}
	assert_ok(hook("http://user:sesame@192.0.2.1/disk?token=sesame"));
	assert_contains(host_console_text(), "Drive 0x80 is http://user:***@192.0.2.1/disk (");
	assert_null(strstr(host_console_text(), "sesame"));
}

#define TEST(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(the_last_sector_is_filled_with_zeroes),
		TEST(a_changed_file_is_an_error),
		TEST(other_bytes_than_were_asked_for_are_an_error),
		TEST(a_drip_cannot_hold_the_node),
		TEST(no_secret_is_shown),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
