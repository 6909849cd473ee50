/* RPC over TCP: records, each of one fragment or more (RFC 5531 section 11). */
#include <ipxe/endian.h>
#include <ipxe/error.h>
#include <ipxe/memory.h>
#include <ipxe/string.h>
#include <ipxe/tcp.h>
#include "rpc.h"

#define LAST_FRAGMENT 0x80000000U
#define HEAD_BYTES (5 * KIB)	  /* the longest symbolic link, with all headers */
#define PROGRESS_BYTES (64 * KIB) /* renew the deadline; less is a drip */

struct stream {
	struct rpc_transport transport;
	struct tcp *tcp;
	deadline_t deadline;
	uint32_t fragment_left;
	bool more_fragments;
	uint8_t head[HEAD_BYTES];
};

static struct stream *stream_of(struct rpc_transport *transport)
{
	return container_of(transport, struct stream, transport);
}

static int stream_send(struct rpc_transport *transport, struct span call,
		       const struct rpc_bulk *bulk)
{
	struct xdr_message record;

	(void)bulk;
	record.len = 0;
	xdr_put(&record, LAST_FRAGMENT | (uint32_t)call.len);
	xdr_put_fixed(&record, call.data, call.len);
	return tcp_send(stream_of(transport)->tcp, span_of(record.bytes, record.len),
			deadline_in_ms(transport->timeout_ms));
}

static int read_exactly(struct stream *stream, uint8_t *to, size_t len)
{
	for (size_t done = 0, goal = PROGRESS_BYTES, got; done < len; done += got) {
		if (done >= goal) {
			goal = done + PROGRESS_BYTES;
			stream->deadline = deadline_in_ms(stream->transport.timeout_ms);
		}
		/* Bytes that are there already are given whatever the time, and may never end. */
		if (deadline_passed(stream->deadline))
			return error_set(-ETIMEDOUT, "The NFS server is too slow.");

		int rc = tcp_receive(stream->tcp, to + done, len - done, &got, stream->deadline);

		if (rc || !got)
			return rc ?: error_set(-EPIPE, "The NFS server closed the connection.");
	}
	return 0;
}

/* Sets *len to less only where the record ends. */
static int read_record(struct stream *stream, uint8_t *to, size_t *len)
{
	size_t done = 0;
	int rc = 0;

	while (!rc && done < *len && (stream->fragment_left || stream->more_fragments)) {
		size_t piece = MIN(*len - done, stream->fragment_left);
		uint8_t mark[4] = { 0 };

		if (piece) {
			rc = read_exactly(stream, to + done, piece);
			stream->fragment_left -= piece;
			done += piece;
		} else {
			rc = read_exactly(stream, mark, sizeof(mark));
			stream->fragment_left = load_be32(mark) & ~LAST_FRAGMENT;
			stream->more_fragments = !(load_be32(mark) & LAST_FRAGMENT);
		}
	}
	*len = done;
	return rc;
}

static int stream_receive(struct rpc_transport *transport, struct span *reply)
{
	struct stream *stream = stream_of(transport);
	size_t padding = 4;

	stream->deadline = deadline_in_ms(transport->timeout_ms);

	int rc = read_record(stream, stream->head, &padding);

	/* Nothing else of the previous record can be left. */
	if (rc || padding == 4)
		return rc ?: rpc_malformed();
	stream->more_fragments = true;
	*reply = span_of(stream->head, sizeof(stream->head));
	return read_record(stream, stream->head, &reply->len);
}

static int stream_take_bulk(struct rpc_transport *transport, const struct rpc_bulk *bulk,
			    struct span rest, uint32_t len)
{
	size_t in_head = MIN(rest.len, len), got = len - in_head;

	memcpy(bulk->room, rest.data, in_head);
	return read_record(stream_of(transport), bulk->room + in_head, &got)
		       ?: in_head + got < len ? rpc_malformed()
					      : 0;
}

static void stream_close(struct rpc_transport *transport)
{
	tcp_close(stream_of(transport)->tcp);
	mem_free(stream_of(transport));
}

int rpc_tcp_connect(ipv4_t server, uint16_t port, uint32_t timeout_ms,
		    struct rpc_transport **transport)
{
	struct stream *stream = mem_alloc(sizeof(*stream));

	if (!stream)
		return -ENOMEM;
	stream->transport = (struct rpc_transport){
		stream_send,  stream_receive,		stream_take_bulk,
		stream_close, .timeout_ms = timeout_ms, .credits = RPC_CALLS
	};

	/* An export is "secure" by default, and then takes only ports that root alone may use. */
	int rc = tcp_connect_reserved(&stream->tcp, server, port, deadline_in_ms(timeout_ms));

	if (rc)
		mem_free(stream);
	else
		*transport = &stream->transport;
	return rc;
}
