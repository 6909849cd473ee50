/* Puts received TCP data in order. In the usual case it goes straight to the reader. */
#include <ipxe/string.h>

#include "connection.h"

static bool goes_to_reader(const struct tcp_stream *stream, size_t len)
{
	return stream->read == stream->next && len <= stream->room_bytes;
}

static uint32_t ring_offset(const struct tcp_stream *stream, uint32_t seq)
{
	return (seq - stream->origin) & (stream->ring_bytes - 1);
}

uint8_t *tcp_stream_landing(const struct tcp_stream *stream, uint32_t seq, size_t len)
{
	uint32_t offset = ring_offset(stream, seq);

	if (seq != stream->next)
		return NULL;
	if (goes_to_reader(stream, len))
		return stream->room;
	/* A damaged segment must not land on good bytes. */
	if (stream->island_count || offset + len > stream->ring_bytes ||
	    seq - stream->read + len > stream->ring_bytes)
		return NULL;
	return stream->ring + offset;
}

static void hand_over(struct tcp_stream *stream, size_t len)
{
	stream->room += len;
	stream->room_bytes -= len;
	stream->read += len;
}

void tcp_stream_drain(struct tcp_stream *stream)
{
	while (stream->room_bytes && stream->read != stream->next) {
		uint32_t offset = ring_offset(stream, stream->read);
		size_t len = MIN(stream->next - stream->read, stream->ring_bytes - offset);

		len = MIN(len, stream->room_bytes);
		memcpy(stream->room, stream->ring + offset, len);
		hand_over(stream, len);
	}
	/* A reader of small pieces, such as HTTP's chunks, then cycles through cached memory. */
	if (stream->read == stream->next && !stream->island_count)
		stream->origin = stream->next;
}

/* Adds a range to what we have, and joins it with every island that it touches. */
static void add_range(struct tcp_stream *stream, struct tcp_range range)
{
	unsigned int kept = 0;

	for (unsigned int i = 0; i < stream->island_count; i++) {
		struct tcp_range island = stream->islands[i];

		if (seq_before(island.end, range.start) || seq_before(range.end, island.start)) {
			stream->islands[kept++] = island;
			continue;
		}
		if (seq_before(island.start, range.start))
			range.start = island.start;
		if (seq_before(range.end, island.end))
			range.end = island.end;
	}
	if (range.start == stream->next) {
		stream->next = range.end;
	} else if (kept < TCP_ISLANDS) {
		memmove(stream->islands + 1, stream->islands, kept++ * sizeof(range));
		stream->islands[0] = range;
	}
	stream->island_count = kept;
	tcp_stream_drain(stream);
}

void tcp_stream_landed(struct tcp_stream *stream, size_t len)
{
	bool direct = goes_to_reader(stream, len);

	if (direct)
		hand_over(stream, len);
	if (direct && !stream->island_count) /* nearly every segment of a download */
		stream->origin = stream->next = stream->read;
	else
		add_range(stream, (struct tcp_range){ stream->next, stream->next + len });
}

void tcp_stream_store(struct tcp_stream *stream, uint32_t seq, struct span bytes)
{
	size_t len, before_wrap;

	if (seq_before(seq, stream->next)) {
		if (!span_take(&bytes, stream->next - seq, NULL))
			return;
		seq = stream->next;
	}
	if (!bytes.len || seq - stream->read >= stream->ring_bytes)
		return;
	len = MIN(bytes.len, stream->ring_bytes - (seq - stream->read));
	before_wrap = MIN(len, stream->ring_bytes - ring_offset(stream, seq));
	memcpy(stream->ring + ring_offset(stream, seq), bytes.data, before_wrap);
	memcpy(stream->ring, bytes.data + before_wrap, len - before_wrap);
	add_range(stream, (struct tcp_range){ seq, seq + len });
}
