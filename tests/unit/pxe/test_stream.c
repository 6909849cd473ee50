/* The window through which a PXE program reads a download, over a scripted fetch_run. */
#include <ipxe/fetch.h>
#include <ipxe/memory.h>
#include <ipxe/string.h>
#include <ipxe/task.h>

#include "unit.h"
#include "platform/bios/pxe/files/stream.h"

#define WINDOW STREAM_WINDOW_BYTES
#define LONGEST (3 * WINDOW + 5)

static uint8_t content[LONGEST];
static struct server {
	size_t len;
	size_t restart_after; /* the first try sends these many bytes, which may differ */
	bool first_try_differs, gives_no_length;
	int rc;
} server;

int __wrap_fetch_run(struct fetch *fetch);
int __wrap_fetch_run(struct fetch *fetch)
{
	struct sink *sink = fetch->sink;

	content[7] ^= server.first_try_differs;

	int rc = sink_write(sink, span_of(content, server.restart_after));

	content[7] ^= server.first_try_differs;
	sink->rewind(sink);
	if (!rc && !server.gives_no_length)
		rc = sink->expect(sink, server.len);
	if (!rc)
		rc = sink_write(sink, span_of(content, server.len));
	if (!rc && server.gives_no_length)
		rc = fetch->check_whole(fetch);
	return rc || !server.rc ? rc : error_set(server.rc, "It broke.");
}

/* Fails the test if the file seems to end well with any but the right bytes. */
static int read_all(struct server behaviour)
{
	size_t heap_before = mem_bytes_in_use(), len = 0;
	struct stream *stream = NULL;
	struct span piece = span_of("", 1);
	struct error error;
	bool same = true;
	uint64_t size = 0;

	server = behaviour;

	int rc = stream_open("http://user:secret@head/file", &stream);

	while (!rc && piece.len && !(rc = stream_read(stream, 60001, &piece))) {
		assert_in_range(len + piece.len, 0, LONGEST);
		same &= !memcmp(piece.data, content + len, piece.len);
		len += piece.len;
	}
	if (!rc) {
		assert_true(same && stream_size(stream, &size));
		assert_int_equal(len, server.len);
		assert_int_equal(size, server.len);
	}
	error_save(&error, rc);
	stream_close(stream);
	assert_int_equal(mem_bytes_in_use(), heap_before);
	return error_restore(&error);
}

static void every_length_comes_whole_also_after_a_restart(void **state __attribute__((unused)))
{
	static const size_t lengths[] = { 0, 1, WINDOW - 1, WINDOW, 2 * WINDOW, LONGEST };

	for (size_t i = 0; i < ARRAY_SIZE(lengths); i++)
		for (size_t j = 0; j <= i; j++)
			assert_int_equal(read_all((struct server){ .len = lengths[i],
								   .restart_after = lengths[j] }),
					 0);
}

static void a_file_that_changes_is_never_spliced(void **state __attribute__((unused)))
{
	struct server changing = { LONGEST, WINDOW - 1, .first_try_differs = true };

	assert_int_equal(read_all(changing), 0);
	changing.restart_after = 2 * WINDOW;
	assert_int_equal(read_all(changing), -EBADMSG);
	assert_int_equal(read_all((struct server){ WINDOW + 1, .restart_after = 2 * WINDOW }),
			 -EBADMSG);
	assert_non_null(strstr(error_text(-EBADMSG), "changed on the server"));
}

static void a_failure_is_no_end_of_file(void **state __attribute__((unused)))
{
	assert_int_equal(read_all((struct server){ .rc = -ENOENT }), -ENOENT);
	assert_int_equal(read_all((struct server){ WINDOW, .rc = -ETIMEDOUT }), -ETIMEDOUT);
	assert_non_null(strstr(error_text(-ETIMEDOUT), "head/file: It broke."));
	assert_null(strstr(error_text(-ETIMEDOUT), "secret"));
}

static void without_a_length_only_what_can_be_checked_is_taken(void **state __attribute__((unused)))
{
	assert_int_equal(read_all((struct server){ 5000, .gives_no_length = true }), 0);
	assert_int_equal(read_all((struct server){ 0, .gives_no_length = true }), -EPIPE);
	assert_int_equal(read_all((struct server){ LONGEST, .gives_no_length = true }), -EBADMSG);
}

static void closing_ends_a_download_that_waits(void **state __attribute__((unused)))
{
	size_t heap_before = mem_bytes_in_use();
	struct stream *stream;

	server = (struct server){ .len = LONGEST };
	assert_int_equal(stream_open("http://head/file", &stream), 0);
	assert_true(stream_is_ready(stream));
	stream_close(stream);
	assert_int_equal(mem_bytes_in_use(), heap_before);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_length_comes_whole_also_after_a_restart),
		cmocka_unit_test(a_file_that_changes_is_never_spliced),
		cmocka_unit_test(a_failure_is_no_end_of_file),
		cmocka_unit_test(without_a_length_only_what_can_be_checked_is_taken),
		cmocka_unit_test(closing_ends_a_download_that_waits),
	};

	for (size_t i = 0; i < sizeof(content); i++)
		content[i] = 'a' + i % 23;
	return cmocka_run_group_tests(tests, NULL, NULL);
}
