/* Answers that are not the file, or not all of it, must never become an image. */
#include <zlib.h>
#include <ipxe/fetch.h>
#include <ipxe/image.h>
#include "net/net_test.h"
#include "web_peer.h"

#define FILE_BYTES 9000

static uint8_t file[FILE_BYTES], packed_bytes[2 * FILE_BYTES];
static struct span packed, body;
static char head[200];
static bool framed;

static void answer(const char *request)
{
	assert_contains(request, "\r\nAccept-Encoding: identity\r\n");
	web_peer_printf("HTTP/1.1 %s\r\n", head);
	if (framed)
		web_peer_printf("Content-Length: %zu\r\n", body.len);
	web_peer_printf("Connection: close\r\n\r\n");
	web_peer_send(body);
	web_peer_close();
}

static int set_up(void **state)
{
	unsigned long len = sizeof(packed_bytes);

	net_set_up(state);
	web_peer_start(net);
	web_peer.answer = answer;
	pattern_fill(file, 0, sizeof(file));
	assert_int_equal(compress(packed_bytes, &len, file, sizeof(file)), Z_OK);
	packed = span_of(packed_bytes, len);
	body = span_of(file, sizeof(file));
	framed = true;
	return settings_set("download-retries", "1");
}

static int tear_down(void **state)
{
	web_peer_stop();
	fetch_hang_up();
	settings_set("download-retries", "");
	return net_tear_down(state);
}

static int download_as(struct image_request request, struct span expected)
{
	struct image *image;

	request.quiet = true;
	web_peer.requests = 0;

	int rc = image_download(&request, &image);

	if (!rc) {
		assert_int_equal(image->len, expected.len);
		assert_memory_equal(image->data, expected.data, expected.len);
		image_remove(image);
	}
	assert_true(list_is_empty(&images));
	return rc;
}

static int download(const char *status_and_headers, struct span expected)
{
	format(head, sizeof(head), "%s", status_and_headers);
	return download_as((struct image_request){ .url = "http://192.0.2.1/initrd" }, expected);
}

NET_TEST(only_status_200_carries_the_file)
{
	assert_ok(download("200 OK", body));
	for (unsigned int status = 201; status < 300; status++) {
		char text[8];

		format(text, sizeof(text), "%u", status);
		assert_fails(download(text, body), status == 202 ? -EAGAIN : -EIO,
			     "does not carry the file");
		assert_int_equal(web_peer.requests, status == 202 ? 2 : 1);
	}
	assert_fails(download("304 Not Modified", body), -EIO, "304 Not Modified");
}

NET_TEST(a_part_is_not_taken_for_the_whole)
{
	assert_ok(download("200 OK\r\nContent-Range: bytes 0-8999/9000", body));
	assert_fails(download("200 OK\r\nContent-Range: bytes 0-8999/9001", body), -EAGAIN,
		     "a part of the file");
	assert_fails(download("200 OK\r\nContent-Range: bytes 1-9000/9001", body), -EAGAIN,
		     "a part of the file");
}

NET_TEST(a_coding_is_undone_or_refused)
{
	struct span plain = body;

	assert_ok(download("200 OK\r\nContent-Encoding: identity", plain));
	assert_fails(download("200 OK\r\nContent-Encoding: gzip", plain), -EILSEQ, "not gzip");
	body = packed;
	assert_ok(download("200 OK\r\ncontent-encoding: Deflate", plain));
	assert_fails(download("200 OK\r\nContent-Encoding: br", plain), -EPROTO, "cannot undo");
	assert_fails(download("200 OK\r\nContent-Encoding: gzip, gzip", plain), -EPROTO,
		     "cannot undo");
	assert_fails(download("200 OK\r\nContent-Encoding: gzip\r\nContent-Encoding: gzip", plain),
		     -EPROTO, "cannot undo");
	body.len--;
	assert_fails(download("200 OK\r\nContent-Encoding: deflate", plain), -EPIPE, "ends short");
	framed = false;
	assert_fails(download("200 OK\r\nContent-Encoding: deflate", plain), -EPIPE, "ends short");
}

NET_TEST(a_packed_file_that_is_labelled_as_coded_stays_packed)
{
	body = packed;
	format(head, sizeof(head), "200 OK\r\nContent-Encoding: gzip");
	assert_ok(
		download_as((struct image_request){ .url = "http://192.0.2.1/a.gz?v=1" }, packed));
}

static void answer_coded_half_then_rest(const char *request)
{
	bool coded = web_peer.requests == 1 || framed;
	struct span whole = coded ? packed : span_of(file, FILE_BYTES), rest = whole;

	(void)request;
	span_take(&rest, web_peer.offset, NULL);
	web_peer_printf("HTTP/1.1 %d\r\nETag: \"one\"\r\nContent-Encoding: %s\r\nContent-Length: "
			"%zu\r\nContent-Range: bytes %zu-%zu/%zu\r\n\r\n",
			web_peer.offset ? 206 : 200, coded ? "deflate" : "identity", rest.len,
			whole.len - rest.len, whole.len - 1, whole.len);
	web_peer_send(span_of(rest.data, web_peer.requests == 1 ? rest.len / 2 : rest.len));
	web_peer_close();
}

NET_TEST(a_coded_body_resumes_only_in_the_same_coding)
{
	web_peer.answer = answer_coded_half_then_rest;
	assert_ok(settings_set("download-retries", "2"));
	assert_ok(download("", body));
	assert_int_equal(web_peer.offset, packed.len / 2);
	framed = false;
	assert_ok(download("", body));
	assert_int_equal(web_peer.offset, 0);
}

NET_TEST(an_unframed_body_too_short_to_show_its_format_is_not_whole)
{
	static const char *const starts[] = {
		"070701", "070702", "\x1f\x8b\x08", "\x28\xb5\x2f\xfd", "\3757zXZ",
		"BZh9",	  "MZ\xea", "#!ipx",	    "\x02\x21\x4c\x18",
	};
	static const uint8_t kernel_start[0x206] = { 0xea, 5, 0, 0xc0, 7 };

	framed = false;
	for (size_t i = 0; i < ARRAY_SIZE(starts); i++)
		for (body = span_of(starts[i], 0); body.len <= strlen(starts[i]); body.len++)
			assert_int_equal(download("200 OK", body), -EPIPE);
	body = span_of(kernel_start, sizeof(kernel_start));
	assert_fails(download("200 OK", body), -EPIPE, "after 518 bytes, which is too few");
	body = span_of_string("ok\n");
	assert_ok(download("200 OK", body));
	body = span_of_string("#!ipxe\n");
	assert_ok(download("200 OK", body));
}

NET_TEST(a_length_or_a_digest_vouches_for_a_short_body)
{
	struct image_request pinned = {
		.url = "http://192.0.2.1/empty",
		.sha256 = "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855",
	};

	body.len = 0;
	assert_ok(download("200 OK", body));
	framed = false;
	assert_ok(download_as(pinned, body));
}

int main(void)
{
#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)
	const struct CMUnitTest tests[] = {
		TEST(only_status_200_carries_the_file),
		TEST(a_part_is_not_taken_for_the_whole),
		TEST(a_coding_is_undone_or_refused),
		TEST(a_packed_file_that_is_labelled_as_coded_stays_packed),
		TEST(a_coded_body_resumes_only_in_the_same_coding),
		TEST(an_unframed_body_too_short_to_show_its_format_is_not_whole),
		TEST(a_length_or_a_digest_vouches_for_a_short_body),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
