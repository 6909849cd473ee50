/* Servers that would hold a download for ever, or spoil it, on the fake clock. */
#include <ipxe/fetch.h>
#include <ipxe/image.h>
#include "net/net_test.h"
#include "web_peer.h"

#define FILE_BYTES 40000
#define GIVE_UP_MS 1000000 /* the longest row of retries is shorter */
#define NOW "Sun, 06 Nov 1994 08:49:37 GMT"
#define EARLIER "Sun, 06 Nov 1994 08:49:36 GMT"
#define TAG "ETag: \"one\"\r\n"

static uint8_t file[FILE_BYTES], old_file[FILE_BYTES];
static const char *first_validator, *later_validator;
static size_t sent, bytes_per_tick;

static int set_up(void **state)
{
	net_set_up(state);
	web_peer_start(net);
	pattern_fill(file, 0, sizeof(file));
	press_ctrl_c_in(GIVE_UP_MS);
	return 0;
}

static int tear_down(void **state)
{
	web_peer_stop();
	fetch_hang_up();
	return net_tear_down(state);
}

static int download(uint32_t timeout_ms)
{
	struct image_request request = { "http://192.0.2.1/file", .stall_ms = timeout_ms,
					 .quiet = true };
	struct image *image;
	int rc = image_download(&request, &image);

	if (rc)
		return rc;
	assert_int_equal(image->len, FILE_BYTES);
	assert_true(pattern_matches(image->data, 0, FILE_BYTES));
	image_remove(image);
	return 0;
}

/* Honours Range, and ignores If-Range. */
static void send_head(const char *validator)
{
	sent = web_peer.offset;
	web_peer_printf("HTTP/1.1 %d\r\nDate: " NOW "\r\n%sContent-Length: %zu\r\n"
			"Content-Range: bytes %zu-%d/%d\r\n\r\n",
			sent ? 206 : 200, validator, FILE_BYTES - sent, sent, FILE_BYTES - 1,
			FILE_BYTES);
}

static void send_more(void)
{
	size_t len = MIN(bytes_per_tick, FILE_BYTES - sent);

	web_peer_send(span_of(file + sent, len));
	sent += len;
}

static void answer_with_head(const char *request)
{
	(void)request;
	send_head(TAG);
}

static void send_slowly(size_t bytes, uint64_t every_ms)
{
	web_peer.answer = answer_with_head;
	web_peer.tick = send_more;
	web_peer.tick_ms = every_ms;
	bytes_per_tick = bytes;
}

NET_TEST(a_drip_of_bytes_is_given_up)
{
	send_slowly(1, 5000);
	assert_fails(download(0), -ETIMEDOUT, "The server is too slow");
	assert_int_equal(web_peer.requests, 9);
}

NET_TEST(a_slow_but_steady_server_is_left_alone)
{
	send_slowly(1000, 1000);
	assert_ok(download(0));
	assert_int_equal(web_peer.requests, 1);
}

static void answer_a_little(const char *request)
{
	answer_with_head(request);
	send_more();
	web_peer_close();
}

NET_TEST(only_real_progress_earns_more_retries)
{
	web_peer.answer = answer_a_little;
	bytes_per_tick = 1;
	assert_fails(download(0), -EPIPE, "Gave up after 9 tries");
	bytes_per_tick = FILE_BYTES / 20;
	assert_ok(download(0));
}

static void answer_changed_file(const char *request)
{
	(void)request;
	if (web_peer.requests == 1) {
		send_head(first_validator);
		web_peer_send(span_of(old_file, FILE_BYTES / 2));
	} else {
		send_head(later_validator);
		web_peer_send(span_of(file + sent, FILE_BYTES - sent));
	}
	web_peer_close();
}

NET_TEST(two_versions_of_a_file_are_never_joined)
{
	static const char *const cases[][2] = {
		/* Made on demand, twice within a second. */
		{ "Last-Modified: " NOW "\r\n", "Last-Modified: " NOW "\r\n" },
		{ "Last-Modified: " EARLIER "\r\n", "Last-Modified: " NOW "\r\n" },
		{ TAG, "ETag: W/\"two\"\r\n" },
	};

	web_peer.answer = answer_changed_file;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		web_peer.requests = 0;
		first_validator = cases[i][0];
		later_validator = cases[i][1];
		assert_ok(download(0));
		assert_int_equal(web_peer.offset, 0);
	}
}

static void answer_half_by_date(const char *request)
{
	(void)request;
	send_head("Last-Modified: " EARLIER "\r\n");
	web_peer_send(span_of(file + sent, FILE_BYTES / 2));
	web_peer_close();
}

NET_TEST(a_file_older_than_its_answer_resumes_by_date)
{
	web_peer.answer = answer_half_by_date;
	assert_ok(download(0));
	assert_int_equal(web_peer.offset, FILE_BYTES / 2);
}

static void answer_busy_at_first(const char *request)
{
	if (web_peer.requests > 1) {
		answer_with_head(request);
		send_more();
		return;
	}
	web_peer_printf("HTTP/1.1 503 Busy\r\nRetry-After: 3\r\n\r\n");
	web_peer_close();
}

NET_TEST(progress_restores_the_whole_timeout)
{
	send_slowly(FILE_BYTES / 4, 3000);
	web_peer.answer = answer_busy_at_first;
	assert_ok(download(5000));
	assert_int_equal(web_peer.requests, 2);
}

static void pull_cable(void)
{
	net->device.link_up = false;
}

NET_TEST(a_lost_link_is_not_blamed_on_the_server)
{
	struct error link;

	send_slowly(0, 100);
	web_peer.tick = pull_cable;

	int rc = download(1000);

	assert_int_equal(rc, -ETIMEDOUT);
	error_save(&link, rc);
	assert_contains(link.text, error_text(net->device.ops->explain_link(&net->device)));
}

static void answer_whole(const char *request)
{
	answer_with_head(request);
	web_peer_send(span_of(file, FILE_BYTES));
}

NET_TEST(a_kept_connection_may_outlive_its_device)
{
	web_peer.answer = answer_whole;
	assert_ok(download(0));
	fake_net_destroy(net);
	net = fake_net_create_configured();
	web_peer_start(net);
	web_peer.answer = answer_whole;
	assert_ok(download(0));
}

static void answer_endless_headers(const char *request)
{
	(void)request;
	web_peer_printf("HTTP/1.1 200 OK\r\n");
}

static void send_header(void)
{
	web_peer_printf("More: soon\r\n");
}

NET_TEST(a_drip_of_headers_is_given_up)
{
	send_slowly(0, 5000);
	web_peer.answer = answer_endless_headers;
	web_peer.tick = send_header;
	assert_fails(download(0), -ETIMEDOUT, "The server is too slow");
}

static void answer_with_controls(const char *request)
{
	(void)request;
	web_peer_printf("HTTP/1.1 404 \xc2\x9b"
			"2J Caf\xc3\xa9\r\nContent-Length: 0\r\n\r\n");
}

NET_TEST(no_control_code_reaches_the_console_in_a_sentence)
{
	struct image *image;

	web_peer.answer = answer_with_controls;
	assert_fails(image_download(&(struct image_request){ .url = "http://192.0.2.1/\033c\r" },
				    &image),
		     -ENOENT, "1/?c?: The server answered 404 ??2J Caf\xc3\xa9.");
}

int main(void)
{
#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)
	const struct CMUnitTest tests[] = {
		TEST(a_drip_of_bytes_is_given_up),
		TEST(a_slow_but_steady_server_is_left_alone),
		TEST(only_real_progress_earns_more_retries),
		TEST(two_versions_of_a_file_are_never_joined),
		TEST(a_file_older_than_its_answer_resumes_by_date),
		TEST(progress_restores_the_whole_timeout),
		TEST(a_lost_link_is_not_blamed_on_the_server),
		TEST(a_kept_connection_may_outlive_its_device),
		TEST(a_drip_of_headers_is_given_up),
		TEST(no_control_code_reaches_the_console_in_a_sentence),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
