/* Downloads and autoboots in which each allocation fails in turn, or Ctrl-C comes at any moment. */
#include <zlib.h>
#include <ipxe/autoboot.h>
#include <ipxe/dhcp.h>
#include <ipxe/fetch.h>
#include <ipxe/image.h>
#include "fetch/web_peer.h"
#include "net/dhcp_peer.h"
#include "net/net_test.h"

#define RAM_BYTES (64 * MIB)
#define INITRD_BYTES 20000
#define CTRL_C_STEP_US 13

static const char script[] = "#!ipxe\nkernel vmlinuz quiet\nimgextract moved\n"
			     "initrd motd /etc/motd mkdir=1\nboot\n";
static uint8_t kernel[4096], packed[2 * INITRD_BYTES];
static uLongf packed_len = sizeof(packed);
static bool booted;

static int check_boot(struct image *image)
{
	struct span initrd;
	int rc = initrd_join(image, UINT64_MAX, &initrd);

	if (rc)
		return rc;
	assert_memory_equal(image->data, kernel, sizeof(kernel));
	assert_string_equal(image->arguments, "quiet");
	assert_true(initrd.len > INITRD_BYTES && pattern_matches(initrd.data, 0, INITRD_BYTES));
	assert_memory_equal(initrd.data + initrd.len - 5, "hello", 5);
	booted = true;
	return 0;
}

static const struct image_format linux_format = { FORMAT_OF_BZIMAGE, .name = "Linux",
						  .run = check_boot };
TABLE_ENTRY(image_formats, linux_format);

static void send_file(struct span file)
{
	web_peer_printf("HTTP/1.1 200 OK\r\nContent-Length: %zu\r\n\r\n", file.len);
	web_peer_send(file);
}

static void answer(const char *request)
{
	if (strstr(request, "/boot.ipxe ")) {
		send_file(span_of_string(script));
	} else if (strstr(request, "/failing.ipxe ")) {
		send_file(span_of_string("#!ipxe\nimgfree\ninitrd motd\nexit 1\n"));
	} else if (strstr(request, "/vmlinuz ")) {
		send_file(span_of(kernel, sizeof(kernel)));
	} else if (strstr(request, "/motd ")) {
		web_peer_printf("HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"
				"5\r\nhello\r\n0\r\n\r\n");
	} else if (strstr(request, "/moved ")) {
		web_peer_printf(
			"HTTP/1.1 302 Found\r\nLocation: a.gz\r\nContent-Length: 0\r\n\r\n");
	} else {
		web_peer_printf("HTTP/1.0 200 OK\r\n\r\n");
		web_peer_send(span_of(packed, packed_len));
		web_peer_close();
	}
}

static int make_files(void **state)
{
	uint8_t initrd[INITRD_BYTES];
	z_stream stream = { initrd, sizeof(initrd), .next_out = packed, .avail_out = packed_len };

	(void)state;
	host_ram_create(RAM_BYTES);
	kernel[0x1f1] = 1;
	store_le16(kernel + 0x1fe, 0xaa55);
	store_le32(kernel + 0x202, load_le32("HdrS"));
	store_le16(kernel + 0x206, 0x203);
	pattern_fill(initrd, 0, sizeof(initrd));
	deflateInit2(&stream, 1, Z_DEFLATED, MAX_WBITS + 16, 8, Z_DEFAULT_STRATEGY);
	deflate(&stream, Z_FINISH);
	packed_len = stream.total_out;
	return deflateEnd(&stream);
}

static void start_servers(bool configured)
{
	net = configured ? fake_net_create_configured() : fake_net_create(1);
	dhcp_peer_start(net);
	dhcp_peer.file = "http://me:secret@192.0.2.1/boot.ipxe";
	web_peer_start(net);
	web_peer.answer = answer;
	booted = false;
}

static void assert_nothing_is_left(void)
{
	images_remove_all();
	fetch_hang_up();
	assert_int_equal(net_tear_down(NULL), 0);
	assert_int_equal(host_ram_free_bytes(), RAM_BYTES);
}

/* Whether the allocation that was to fail has been reached. */
static bool end_failing(long allowed)
{
	bool reached = true;

	for (long i = 0; i <= allowed; i++)
		reached &= host_allocation_may_succeed();
	return reached;
}

NET_TEST(a_download_survives_each_failed_allocation)
{
	struct image_request request = { .url = "http://me:secret@192.0.2.1/moved" };
	unsigned int failures = 0;

	for (long allowed = 0, reached = true; reached; allowed++) {
		struct image *image;

		start_servers(true);
		error_clear();
		host_fail_allocation(allowed);

		int rc = image_download(&request, &image);

		reached = end_failing(allowed);
		failures += rc != 0;
		if (rc) {
			assert_fails(rc, -ENOMEM, "Out of memory");
			assert_true(reached && list_is_empty(&images));
		} else {
			assert_int_equal(image->len, packed_len);
			assert_memory_equal(image->data, packed, packed_len);
		}
		assert_nothing_is_left();
	}
	assert_true(failures > 20);
}

NET_TEST(an_autoboot_survives_each_failed_allocation)
{
	unsigned int failures = 0;

	for (long allowed = 0, reached = true; reached; allowed++) {
		start_servers(false);
		host_fail_allocation(allowed);

		int rc = autoboot(NULL, 0);

		reached = end_failing(allowed);
		failures += rc != 0;
		assert_int_equal(booted, !rc);
		assert_true(reached || booted);
		if (rc)
			assert_contains(host_console_text(), "Out of memory");
		assert_null(strstr(host_console_text(), "secret"));
		assert_nothing_is_left();
	}
	assert_true(failures > 50);
}

NET_TEST(ctrl_c_ends_an_autoboot_at_any_moment)
{
	struct timer ctrl_c = { .expired = cancel_root_task };
	unsigned int cancelled = 0;

	for (uint64_t us = 0; !us || !booted; us += CTRL_C_STEP_US + us / 100) {
		start_servers(false);
		timer_start_at(&ctrl_c, host_clock_peek() + us);

		int rc = autoboot(NULL, 0);

		timer_stop(&ctrl_c);
		assert_int_equal(rc, booted ? 0 : -ECANCELED);
		assert_null(strstr(host_console_text(), "FAILED"));
		cancelled += !booted && web_peer.requests;
		assert_nothing_is_left();
	}
	assert_true(cancelled > 5);
}

NET_TEST(a_failed_port_leaves_no_initrd_for_the_next)
{
	struct image *earlier;

	start_servers(false);
	dhcp_peer.file = "http://192.0.2.1/failing.ipxe";
	assert_ok(image_from_bytes("earlier", span_of_string("data"), &earlier));
	assert_int_not_equal(autoboot(NULL, 0), 0);
	assert_int_equal(web_peer.requests, 2);
	assert_true(list_is_empty(&images));
	assert_nothing_is_left();
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_download_survives_each_failed_allocation),
		cmocka_unit_test(an_autoboot_survives_each_failed_allocation),
		cmocka_unit_test(ctrl_c_ends_an_autoboot_at_any_moment),
		cmocka_unit_test(a_failed_port_leaves_no_initrd_for_the_next),
	};

	return cmocka_run_group_tests(tests, make_files, NULL);
}
