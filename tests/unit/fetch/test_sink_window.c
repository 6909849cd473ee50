/* Filling a sink out of order, in place and through a ring. */
#include <ipxe/error.h>
#include <ipxe/sink_window.h>
#include "platform/host/host.h"
#include "unit.h"

#define RAM_BYTES MIB
#define FILE_BYTES 300001UL
#define PIECE_BYTES 1000UL

static uint8_t file[FILE_BYTES], received[FILE_BYTES];
static size_t received_len, most_room;

static int reserve(struct sink *sink, uint8_t **room, size_t *len)
{
	(void)sink;
	*room = received + received_len;
	*len = MIN(most_room, FILE_BYTES - received_len);
	return 0;
}

static int commit(struct sink *sink, size_t len)
{
	(void)sink;
	received_len += len;
	return 0;
}

static struct sink sink = { .reserve = reserve, .commit = commit };

static void fill_backwards(struct sink_window *window)
{
	while (window->committed < FILE_BYTES) {
		size_t end = MIN(window->committed + window->size, FILE_BYTES);

		for (size_t at = end; at-- > window->committed;)
			*sink_window_at(window, at) = file[at];
		/* Not all of it, so that the next commit wraps around. */
		size_t len = end - window->committed;

		assert_int_equal(sink_window_commit(window, len > PIECE_BYTES ? len - 77 : len), 0);
	}
	sink_window_close(window);
	assert_int_equal(received_len, FILE_BYTES);
	assert_memory_equal(received, file, FILE_BYTES);
	assert_int_equal(host_ram_free_bytes(), RAM_BYTES);
}

static void an_image_is_filled_in_place(void **state)
{
	struct sink_window window;

	(void)state;
	received_len = 0;
	most_room = FILE_BYTES;
	assert_int_equal(sink_window_open(&window, &sink, FILE_BYTES, 8 * PIECE_BYTES), 0);
	assert_ptr_equal(sink_window_at(&window, FILE_BYTES - 1), &received[FILE_BYTES - 1]);
	assert_int_equal(host_ram_free_bytes(), RAM_BYTES);
	fill_backwards(&window);
}

static void a_sink_with_little_room_gets_a_ring(void **state)
{
	struct sink_window window;

	(void)state;
	memset(received, 0, sizeof(received));
	received_len = 0;
	most_room = 333;
	assert_fails(sink_window_open(&window, &sink, GIB, GIB), -ENOMEM, "needs 1.0 GiB");
	sink_window_close(&window);
	assert_int_equal(sink_window_open(&window, &sink, FILE_BYTES, 8 * PIECE_BYTES), 0);
	assert_int_equal(window.size, 8 * PIECE_BYTES);
	fill_backwards(&window);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_image_is_filled_in_place),
		cmocka_unit_test(a_sink_with_little_room_gets_a_ring),
	};
	uint64_t seed = 1;

	host_ram_create(RAM_BYTES);
	for (size_t i = 0; i < FILE_BYTES; i++)
		file[i] = test_random(&seed, 256);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
