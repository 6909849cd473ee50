/* Zstandard frames, by libzstd. */
#define ZSTD_STATIC_LINKING_ONLY
#include <zstd.h>
#include <ipxe/platform.h>
#include "../codec.h"

struct unzstd {
	struct codec_stream *stream;
	ZSTD_DStream *library; /* in the stream's work pages, once the header has told their size */
	ZSTD_inBuffer header;
	uint8_t header_bytes[ZSTD_FRAMEHEADERSIZE_MAX];
	size_t work_bytes;
	const char *failure;
};

static bool failed(struct unzstd *self, size_t result)
{
	if (ZSTD_isError(result))
		self->failure = ZSTD_getErrorName(result);
	return self->failure;
}

/* Sets work_bytes once the header is complete. */
static int library_read_header(void *argument)
{
	struct unzstd *self = argument;
	ZSTD_frameHeader frame;

	for (;;) {
		size_t wanted = ZSTD_getFrameHeader(&frame, self->header_bytes, self->header.size);

		if (failed(self, wanted))
			return 0;
		if (!wanted)
			break;
		if (!span_take_u8(&self->stream->input, &self->header_bytes[self->header.size]))
			return 0;
		self->header.size++;
	}
	self->work_bytes = ZSTD_estimateDStreamSize(MAX(frame.windowSize, ZSTD_BLOCKSIZE_MAX));
	return 0;
}

static int library_decompress(void *argument)
{
	struct unzstd *self = argument;
	struct codec_stream *stream = self->stream;
	ZSTD_inBuffer input = { stream->input.data, stream->input.len, 0 };
	ZSTD_outBuffer output = { stream->output, stream->room, 0 };
	bool in_header = self->header.pos < self->header.size;

	if (!self->library) {
		self->header.src = self->header_bytes;
		self->library = ZSTD_initStaticDStream(stream->work, stream->work_bytes);
		ZSTD_DCtx_setParameter(self->library, ZSTD_d_windowLogMax, ZSTD_WINDOWLOG_MAX);
	}

	size_t result =
		ZSTD_decompressStream(self->library, &output, in_header ? &self->header : &input);

	codec_advance(stream, input.pos, output.pos);
	stream->ended = !failed(self, result) && !result;
	return 0;
}

static int zstd_step(struct codec_stream *stream)
{
	struct unzstd *self = stream->state;

	self->stream = stream;
	if (!self->work_bytes) {
		platform_library_call(library_read_header, self);

		int rc = self->work_bytes ? codec_reserve_work(stream, self->work_bytes) : 0;

		if (rc)
			return rc;
	}
	if (self->work_bytes)
		platform_library_call(library_decompress, self);
	return self->failure ? codec_damaged(self->failure) : 0;
}

static const struct codec zstd_codec = { "zstd", sizeof(struct unzstd), zstd_step };
TABLE_ENTRY(codecs, zstd_codec);
