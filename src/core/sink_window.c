#include <ipxe/error.h>
#include <ipxe/format.h>
#include <ipxe/platform.h>
#include <ipxe/sink_window.h>

/* Room up to this size may be a buffer on the heap that the sink uses again after each commit. */
#define MOST_BUFFER_BYTES (128 * KIB)

int sink_window_open(struct sink_window *window, struct sink *sink, uint64_t rest,
		     size_t most_ring_bytes)
{
	*window = (struct sink_window){ .sink = sink, .size = rest };
	if (!rest)
		return 0;

	size_t len;
	int rc = sink->reserve(sink, &window->start, &len);

	if (rc || (len >= rest && len > MOST_BUFFER_BYTES))
		return rc;
	window->size = MIN(rest, most_ring_bytes);
	window->start =
		platform_pages_alloc(align_up(window->size, PAGE_BYTES), PAGE_BYTES, UINT64_MAX);
	window->is_ring = window->start;
	return window->start
		       ? 0
		       : error_set(-ENOMEM, "Out of memory: the download needs %s of buffers.",
				   size_text(window->size).text);
}

int sink_window_commit(struct sink_window *window, size_t len)
{
	int rc = 0;

	while (!rc && len) {
		size_t at = window->committed % window->size, piece = MIN(len, window->size - at);

		rc = sink_write(window->sink, span_of(window->start + at, piece));
		window->committed += piece;
		len -= piece;
	}
	return rc;
}

void sink_window_close(struct sink_window *window)
{
	if (window->is_ring)
		platform_pages_free(window->start, align_up(window->size, PAGE_BYTES));
	window->is_ring = false;
}
