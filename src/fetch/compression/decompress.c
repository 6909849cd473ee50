#include <ipxe/decompress.h>
#include <ipxe/endian.h>
#include <ipxe/feature.h>
#include <ipxe/format.h>
#include <ipxe/memory.h>
#include <ipxe/platform.h>
#include <ipxe/string.h>
#include "codec.h"

#define MAGIC_BYTES 5		/* enough to tell the formats apart, and no stream is shorter */
#define SLICE_BYTES (256 * KIB) /* of output for each step, during which interrupts are masked */
#define MOST_WASTE_BYTES (16 * MIB) /* of padding and empty blocks, which fill no memory */

struct decompressor {
	struct sink sink;
	struct sink *target;
	const struct codec *codec; /* NULL between streams */
	struct codec_stream stream;
	uint64_t packed_bytes, plain_bytes, whole_bytes;
	size_t held; /* at the start of `input`: too few to choose a codec by */
	uint8_t input[128 * KIB];
};

static struct decompressor *decompressor_of(struct sink *sink)
{
	return container_of(sink, struct decompressor, sink);
}

const char *compression_of(struct span start)
{
	if (start.len < MAGIC_BYTES)
		return NULL;

	uint16_t first = load_be16(start.data);
	uint32_t magic = load_le32(start.data);

	if (first == 0x1f8b)
		return "gzip";
	if (!memcmp(start.data, "\3757zXZ", MAGIC_BYTES))
		return "xz";
	/* The second is a frame to be skipped, with which pzstd begins (RFC 8878 section 3.1.2). */
	if (magic == 0xfd2fb528 || magic >> 4 == 0x184d2a5)
		return "zstd";
	/* RFC 1950 section 2.2. */
	return (first & 0x8f00) == 0x0800 && first % 31 == 0 ? "zlib" : NULL;
}

static void free_work(struct codec_stream *stream)
{
	if (stream->work)
		platform_pages_free(stream->work, stream->work_bytes);
	stream->work = NULL;
	stream->work_bytes = 0;
}

int codec_reserve_work(struct codec_stream *stream, uint64_t bytes)
{
	free_work(stream);
	bytes = align_up(bytes, PAGE_BYTES);
	stream->work = platform_pages_alloc(bytes, PAGE_BYTES, UINT64_MAX);
	if (!stream->work)
		return error_set(-ENOMEM,
				 "Out of memory: decompressing needs %s, besides room for the "
				 "result. Compress the file with a smaller window.",
				 size_text(bytes).text);
	stream->work_bytes = bytes;
	return 0;
}

static void close_stream(struct decompressor *self)
{
	free_work(&self->stream);
	mem_free(self->stream.state);
	self->stream.state = NULL;
	self->stream.ended = false;
	self->codec = NULL;
}

static int no_stream_begins(const struct decompressor *self)
{
	return error_set(-EILSEQ, self->whole_bytes ? "Other data follows the compressed data."
						    : "This is not gzip, zlib, xz or zstd data.");
}

static int open_stream(struct decompressor *self)
{
	const char *format = compression_of(self->stream.input);

	if (!format)
		return no_stream_begins(self);
	table_for_each(codecs, codec) {
		if (strcmp(codec->format, format) != 0)
			continue;
		self->stream.state = mem_alloc(codec->state_bytes);
		self->codec = self->stream.state ? codec : NULL;
		return self->codec ? 0 : -ENOMEM;
	}
	return feature_explain_absence("format", span_of_string(format))
		       ?: error_set(-EOPNOTSUPP, "This image cannot decompress %s data.", format);
}

/* Until the stream ends or has given all that its input holds. */
static int run_stream(struct decompressor *self)
{
	struct codec_stream *stream = &self->stream;
	struct sink *target = self->target;
	int rc;

	do {
		size_t room;

		rc = target->reserve(target, &stream->output, &room);
		if (rc)
			return rc;
		stream->room = room = MIN(room, SLICE_BYTES);
		rc = self->codec->step(stream);
		if (rc)
			return rc;
		self->plain_bytes += room - stream->room;
		rc = target->commit(target, room - stream->room);
	} while (!rc && !stream->ended && (stream->input.len || !stream->room));
	if (stream->ended) {
		self->whole_bytes = self->packed_bytes - stream->input.len;
		close_stream(self);
	}
	return rc;
}

static int decompressor_commit(struct sink *sink, size_t len)
{
	struct decompressor *self = decompressor_of(sink);
	struct span *input = &self->stream.input;
	int rc = 0;

	self->packed_bytes += len;
	if (self->packed_bytes > 2 * self->plain_bytes + MOST_WASTE_BYTES)
		return error_set(-EBADMSG, "The compressed data goes on, but inflates to nothing.");
	*input = span_of(self->input, self->held + len);
	self->held = 0;
	while (!rc && input->len) {
		if (self->codec) {
			rc = run_stream(self);
		} else if (self->whole_bytes && !input->data[0]) {
			span_take(input, 1, NULL);
		} else if (input->len >= MAGIC_BYTES) {
			rc = open_stream(self);
		} else {
			self->held = input->len;
			memmove(self->input, input->data, input->len);
			break;
		}
	}
	return rc;
}

/* The packed length says nothing of the room that will be needed. */
static int decompressor_expect(struct sink *sink, uint64_t total)
{
	(void)sink, (void)total;
	return 0;
}

static int decompressor_reserve(struct sink *sink, uint8_t **room, size_t *len)
{
	struct decompressor *self = decompressor_of(sink);

	*room = self->input + self->held;
	*len = sizeof(self->input) - self->held;
	return 0;
}

static void decompressor_rewind(struct sink *sink)
{
	struct decompressor *self = decompressor_of(sink);

	close_stream(self);
	self->packed_bytes = self->plain_bytes = self->whole_bytes = self->held = 0;
	self->target->rewind(self->target);
}

struct sink *decompressor_create(struct sink *target)
{
	struct decompressor *self = mem_alloc(sizeof(*self));

	if (!self)
		return NULL;
	self->sink = (struct sink){ decompressor_expect, decompressor_reserve, decompressor_commit,
				    decompressor_rewind };
	self->target = target;
	return &self->sink;
}

uint64_t decompressor_whole_bytes(struct sink *decompressor)
{
	return decompressor_of(decompressor)->whole_bytes;
}

int decompressor_check_end(struct sink *decompressor)
{
	const struct decompressor *self = decompressor_of(decompressor);

	if (!self->codec && !self->held && self->whole_bytes)
		return 0;
	return error_set(-EPIPE, "The compressed data ends short.");
}

void decompressor_destroy(struct sink *decompressor)
{
	if (!decompressor)
		return;
	close_stream(decompressor_of(decompressor));
	mem_free(decompressor_of(decompressor));
}
