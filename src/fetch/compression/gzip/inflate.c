/* gzip and zlib data, by zlib. */
#define ZLIB_CONST
#include <zlib.h>
#include <ipxe/platform.h>
#include "../codec.h"

#define GZIP_OR_ZLIB (MAX_WBITS + 32)

struct inflater {
	z_stream library;
	/* zlib's state and window, which have one size for all data. */
	size_t arena_used;
	_Alignas(16) uint8_t arena[48 * KIB];
};

static void *arena_alloc(void *opaque, unsigned int count, unsigned int size)
{
	struct inflater *inflater = opaque;
	size_t start = inflater->arena_used, len = align_up((size_t)count * size, 16);

	if (len > sizeof(inflater->arena) - start)
		return NULL;
	inflater->arena_used += len;
	return inflater->arena + start;
}

static void arena_free(void *opaque, void *block)
{
	(void)opaque, (void)block;
}

static int library_step(void *argument)
{
	struct inflater *inflater = argument;
	z_stream *library = &inflater->library;

	if (!library->opaque) {
		library->zalloc = arena_alloc;
		library->zfree = arena_free;
		library->opaque = inflater;

		int status = inflateInit2(library, GZIP_OR_ZLIB);

		if (status != Z_OK)
			return status;
	}
	return inflate(library, Z_NO_FLUSH);
}

static int inflate_step(struct codec_stream *stream)
{
	struct inflater *inflater = stream->state;
	z_stream *library = &inflater->library;

	library->next_in = stream->input.data;
	library->avail_in = stream->input.len;
	library->next_out = stream->output;
	library->avail_out = stream->room;

	int status = platform_library_call(library_step, inflater);

	if (status != Z_OK && status != Z_STREAM_END && status != Z_BUF_ERROR)
		return codec_damaged(library->msg ?: "it needs a dictionary");
	codec_advance(stream, stream->input.len - library->avail_in,
		      stream->room - library->avail_out);
	stream->ended = status == Z_STREAM_END;
	return 0;
}

static const struct codec gzip_codec = { "gzip", sizeof(struct inflater), inflate_step };
TABLE_ENTRY(codecs, gzip_codec);
static const struct codec zlib_codec = { "zlib", sizeof(struct inflater), inflate_step };
TABLE_ENTRY(codecs, zlib_codec);
