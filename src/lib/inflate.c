#define ZLIB_CONST
#include <zlib.h>
#include <ipxe/error.h>
#include <ipxe/inflate.h>
#include <ipxe/memory.h>
#include <ipxe/platform.h>

#define GZIP_OR_ZLIB (MAX_WBITS + 32)
#define SLICE_BYTES (256 * KIB) /* of output for each call, during which interrupts are masked */
#define MOST_WASTE_BYTES (16 * MIB) /* of padding and empty blocks, which fill no memory */

struct inflater {
	struct sink sink;
	struct sink *target;
	z_stream stream;
	bool between_streams;
	uint64_t packed_bytes, plain_bytes, whole_bytes;
	/* zlib's state and window. It cannot use the heap while interrupts are masked. */
	size_t arena_used;
	_Alignas(16) uint8_t arena[48 * KIB];
	uint8_t input[128 * KIB];
};

static struct inflater *inflater_of(struct sink *sink)
{
	return container_of(sink, struct inflater, sink);
}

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

	if (inflater->between_streams) {
		inflater->between_streams = false;
		inflater->arena_used = 0;

		int status = inflateInit2(&inflater->stream, GZIP_OR_ZLIB);

		if (status != Z_OK)
			return status;
	}
	return inflate(&inflater->stream, Z_NO_FLUSH);
}

static int explain(const struct inflater *inflater)
{
	const z_stream *stream = &inflater->stream;

	if (stream->total_in > 2)
		return error_set(-EBADMSG, "The compressed data is damaged (%s).",
				 stream->msg ? stream->msg : "it needs a dictionary");
	return error_set(-EILSEQ, inflater->whole_bytes ? "Other data follows the compressed data."
							: "This is not gzip or zlib data.");
}

static int inflater_commit(struct sink *sink, size_t len)
{
	struct inflater *inflater = inflater_of(sink);
	struct sink *target = inflater->target;
	z_stream *stream = &inflater->stream;
	bool more_output = false;

	inflater->packed_bytes += len;
	if (inflater->packed_bytes > 2 * inflater->plain_bytes + MOST_WASTE_BYTES)
		return error_set(-EBADMSG, "The compressed data goes on, but inflates to nothing.");
	stream->next_in = inflater->input;
	stream->avail_in = len;
	while (stream->avail_in || more_output) {
		/* Like gzip, take several streams in a row, and padding after each. */
		if (inflater->between_streams && inflater->whole_bytes && !*stream->next_in) {
			stream->next_in++;
			stream->avail_in--;
			continue;
		}

		size_t room;
		int rc = target->reserve(target, &stream->next_out, &room);

		if (rc)
			return rc;
		stream->avail_out = room = MIN(room, SLICE_BYTES);

		int status = platform_library_call(library_step, inflater);

		if (status != Z_OK && status != Z_STREAM_END && status != Z_BUF_ERROR)
			return explain(inflater);
		inflater->between_streams = status == Z_STREAM_END;
		if (inflater->between_streams)
			inflater->whole_bytes = inflater->packed_bytes - stream->avail_in;
		inflater->plain_bytes += room - stream->avail_out;
		more_output = !stream->avail_out && !inflater->between_streams;
		rc = target->commit(target, room - stream->avail_out);
		if (rc)
			return rc;
	}
	return 0;
}

/* The packed length says nothing of the room that will be needed. */
static int inflater_expect(struct sink *sink, uint64_t total)
{
	(void)sink, (void)total;
	return 0;
}

static int inflater_reserve(struct sink *sink, uint8_t **room, size_t *len)
{
	*room = inflater_of(sink)->input;
	*len = sizeof(inflater_of(sink)->input);
	return 0;
}

static void inflater_rewind(struct sink *sink)
{
	struct inflater *inflater = inflater_of(sink);

	inflater->between_streams = true;
	inflater->packed_bytes = inflater->plain_bytes = inflater->whole_bytes = 0;
	inflater->target->rewind(inflater->target);
}

struct sink *inflater_create(struct sink *target)
{
	struct inflater *inflater = mem_alloc(sizeof(*inflater));

	if (!inflater)
		return NULL;
	inflater->sink = (struct sink){ inflater_expect, inflater_reserve, inflater_commit,
					inflater_rewind };
	inflater->target = target;
	inflater->stream =
		(z_stream){ .zalloc = arena_alloc, .zfree = arena_free, .opaque = inflater };
	inflater->between_streams = true;
	return &inflater->sink;
}

uint64_t inflater_whole_bytes(struct sink *inflater)
{
	return inflater_of(inflater)->whole_bytes;
}

int inflater_check_end(struct sink *inflater)
{
	if (inflater_of(inflater)->between_streams && inflater_whole_bytes(inflater))
		return 0;
	return error_set(-EPIPE, "The compressed data ends short.");
}

void inflater_destroy(struct sink *inflater)
{
	if (inflater)
		mem_free(inflater_of(inflater));
}
