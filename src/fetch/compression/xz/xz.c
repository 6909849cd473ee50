/* xz streams, by liblzma. */
#include <ipxe/platform.h>
#include <ipxe/ranges.h>
#include <lzma.h>
#include "../codec.h"

#define BLOCK_HEAD_BYTES 16 /* holds a block's size, and keeps it aligned */

struct unxz {
	lzma_stream library;
	lzma_allocator allocator;
	uint64_t work_bytes; /* that the first block needs */
	bool limit_raised;
	struct ranges free; /* of `arena` and of the stream's work pages */
	_Alignas(BLOCK_HEAD_BYTES) uint8_t arena[16 * KIB];
};

static void *pool_alloc(void *opaque, size_t count, size_t size)
{
	struct unxz *self = opaque;
	uint64_t len = BLOCK_HEAD_BYTES + align_up(count * size, BLOCK_HEAD_BYTES);
	uint64_t *head =
		(void *)(uintptr_t)ranges_take_top(&self->free, len, BLOCK_HEAD_BYTES, UINT64_MAX);

	if (!head)
		return NULL;
	*head = len;
	return (uint8_t *)head + BLOCK_HEAD_BYTES;
}

static void pool_free(void *opaque, void *block)
{
	struct unxz *self = opaque;

	if (block) {
		const uint64_t *head = (void *)((uint8_t *)block - BLOCK_HEAD_BYTES);

		ranges_add(&self->free, (uintptr_t)head, *head);
	}
}

/* It starts with no allowance, so that it stops to tell what the first block needs. */
static int library_step(void *argument)
{
	struct unxz *self = argument;
	lzma_ret status = LZMA_OK;

	if (!self->library.allocator) {
		ranges_add(&self->free, (uintptr_t)self->arena, sizeof(self->arena));
		self->allocator = (lzma_allocator){ pool_alloc, pool_free, self };
		self->library.allocator = &self->allocator;
		status = lzma_stream_decoder(&self->library, 1, LZMA_TELL_UNSUPPORTED_CHECK);
	} else if (self->work_bytes && !self->limit_raised) {
		self->limit_raised = true;
		status = lzma_memlimit_set(&self->library, self->work_bytes);
	}
	if (status == LZMA_OK)
		status = lzma_code(&self->library, LZMA_RUN);
	if (status == LZMA_MEMLIMIT_ERROR)
		self->work_bytes = lzma_memusage(&self->library);
	return status;
}

static int xz_step(struct codec_stream *stream)
{
	struct unxz *self = stream->state;
	lzma_stream *library = &self->library;

	library->next_in = stream->input.data;
	library->avail_in = stream->input.len;
	library->next_out = stream->output;
	library->avail_out = stream->room;

	int status = platform_library_call(library_step, self);

	if (status == LZMA_MEMLIMIT_ERROR && !stream->work) {
		int rc = codec_reserve_work(stream, self->work_bytes);

		if (rc)
			return rc;
		ranges_add(&self->free, (uintptr_t)stream->work, stream->work_bytes);
		status = platform_library_call(library_step, self);
	}
	codec_advance(stream, stream->input.len - library->avail_in,
		      stream->room - library->avail_out);
	stream->ended = status == LZMA_STREAM_END;
	if (status == LZMA_OK || status == LZMA_STREAM_END || status == LZMA_BUF_ERROR)
		return 0;
	if (status == LZMA_DATA_ERROR || status == LZMA_FORMAT_ERROR)
		return codec_damaged("xz's checks fail");
	return error_set(-EBADMSG, "The xz data is damaged, or uses a filter, a check or a growing "
				   "dictionary that is not supported.");
}

static const struct codec xz_codec = { "xz", sizeof(struct unxz), xz_step };
TABLE_ENTRY(codecs, xz_codec);
