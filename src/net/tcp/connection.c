/* The life of a TCP connection, and the calls in which its owner waits. */
#include <ipxe/memory.h>
#include <ipxe/pending.h>
#include <ipxe/platform.h>
#include <ipxe/random.h>
#include <ipxe/string.h>

#include "connection.h"

#define MIN_RING_BYTES (128 * KIB) /* two of the largest segments */
#define FIRST_RESERVED_PORT 665	   /* a BMC that shares the card may take 623 and 664 */
#define FIRST_REMINDER_US 2000
#define LAST_REMINDER_US 1000000

struct list tcp_connections = LIST_INIT(tcp_connections);

static void free_ring(struct tcp_stream *stream)
{
	if (stream->ring)
		platform_pages_free(stream->ring, stream->ring_bytes);
	stream->ring = NULL;
}

static void destroy(struct tcp *tcp)
{
	timer_stop(&tcp->retransmit);
	timer_stop(&tcp->delayed_ack);
	list_remove(&tcp->link);
	free_ring(&tcp->stream);
	mem_free(tcp);
}

void tcp_fail(struct tcp *tcp, int rc)
{
	tcp->error = rc;
	timer_stop(&tcp->retransmit);
	timer_stop(&tcp->delayed_ack);
	event_signal(&tcp->changed);
	if (tcp->orphaned)
		destroy(tcp);
}

static const char *cause_of(const struct tcp *tcp, int rc)
{
	switch (rc) {
	case -ECONNREFUSED:
		return "refused the connection. Check that the server runs";
	case -ECONNRESET:
		return "reset the connection";
	case -ETIMEDOUT:
		return tcp->established ? "stopped answering"
					: "does not answer. Check the server and its firewall";
	case -ENETDOWN:
		return "was cut off: the network device was closed";
	case -ENOTCONN:
		return "was cut off: our address changed or its DHCP lease ended";
	default:
		return "is unreachable, says a router";
	}
}

static int explain(const struct tcp *tcp, int rc)
{
	struct netdev *device = tcp->ends.path.device;

	if (rc == -ECANCELED)
		return rc;
	if (rc == -ETIMEDOUT && !tcp->error && !device->link_up)
		return error_set(rc, "%s", error_text(device->ops->explain_link(device)));
	return error_set(rc, "%s port %u %s.", ipv4_text(tcp->ends.peer).text, tcp->ends.peer_port,
			 cause_of(tcp, rc));
}

/* Gives 0 if it is worth looking at the connection again. */
static int await_change(struct tcp *tcp, deadline_t until, deadline_t deadline)
{
	int rc;

	if (!tcp->error && tcp->ends.path.device->ipv4.address != tcp->ends.path.source)
		tcp_fail(tcp, -ENOTCONN);
	if (tcp->error)
		return tcp->error;
	rc = task_wait(&tcp->changed, MIN(until, deadline));
	return rc == -ETIMEDOUT && until < deadline ? 0 : rc;
}

bool tcp_uses_port(uint16_t port)
{
	list_for_each(struct tcp, tcp, &tcp_connections, link) {
		if (tcp->ends.port == port)
			return true;
	}
	return false;
}

static struct tcp *create(const struct tcp_ends *ends, uint16_t (*pick_port)(void))
{
	struct tcp *tcp = mem_alloc(sizeof(*tcp));

	if (!tcp)
		return NULL;
	for (size_t size = TCP_RING_BYTES; size >= MIN_RING_BYTES && !tcp->stream.ring; size /= 2) {
		tcp->stream.ring = platform_pages_alloc(size, PAGE_BYTES, UINT64_MAX);
		tcp->stream.ring_bytes = size;
	}
	if (!tcp->stream.ring) {
		mem_free(tcp);
		error_store(-ENOMEM, "Out of memory for a TCP connection.");
		return NULL;
	}
	tcp->ends = *ends;
	do
		tcp->ends.port = pick_port();
	while (tcp_uses_port(tcp->ends.port));
	tcp->unacked = tcp->sent_max = random_u32();
	tcp->send_mss = tcp->segment_bytes = ipv4_send_mtu(ends->path.device) - TCP_HEADERS_BYTES;
	tcp->ring_slots = ends->path.device->rx_slots;
	tcp->retransmit.expired = tcp_retransmit;
	tcp->delayed_ack.expired = tcp_ack_delayed;
	list_append(&tcp_connections, &tcp->link);
	return tcp;
}

static int connect_from(struct tcp **connection, uint16_t (*pick_port)(void), ipv4_t to,
			uint16_t port, deadline_t deadline)
{
	struct tcp_ends ends = { .peer = to, .peer_port = port };
	struct tcp *tcp;
	int rc = ipv4_reach(to, deadline);

	if (!rc)
		rc = ipv4_find_path(to, &ends.path);
	if (rc)
		return rc;
	tcp = create(&ends, pick_port);
	if (!tcp)
		return -ENOMEM;
	tcp_output(tcp);
	while (!rc && !tcp->established)
		rc = await_change(tcp, deadline, deadline);
	if (!tcp->established) {
		explain(tcp, rc);
		destroy(tcp);
		return rc;
	}
	*connection = tcp;
	return 0;
}

int tcp_connect(struct tcp **connection, ipv4_t to, uint16_t port, deadline_t deadline)
{
	return connect_from(connection, ipv4_random_port, to, port, deadline);
}

static uint16_t random_reserved_port(void)
{
	return FIRST_RESERVED_PORT + random_below(1024 - FIRST_RESERVED_PORT);
}

int tcp_connect_reserved(struct tcp **connection, ipv4_t to, uint16_t port, deadline_t deadline)
{
	return connect_from(connection, random_reserved_port, to, port, deadline);
}

int tcp_send(struct tcp *tcp, struct span bytes, deadline_t deadline)
{
	int rc = 0;

	while (!rc && !tcp->error) {
		struct span piece = {};

		span_take(&bytes, MIN(bytes.len, TCP_SEND_BYTES - tcp->outgoing_len), &piece);
		if (piece.len) {
			memcpy(tcp->outgoing + tcp->outgoing_len, piece.data, piece.len);
			tcp->outgoing_len += piece.len;
			tcp_output(tcp);
		}
		if (!bytes.len)
			return 0;
		rc = await_change(tcp, deadline, deadline);
	}
	return explain(tcp, rc ? rc : tcp->error);
}

/*
 * We send few ACKs, so the loss of one could leave the sender waiting for its timeout, which is
 * 200 ms at least on Linux. Silence therefore makes us repeat the last one. A server that has
 * restarted answers it with a reset.
 */
static int await_data(struct tcp *tcp, deadline_t deadline)
{
	uint64_t patience_us = MAX(2ULL * tcp->round_trip_us, FIRST_REMINDER_US);
	uint32_t read = tcp->stream.read;

	while (!tcp->peer_finished) {
		deadline_t reminder = time_now_us() + MIN(patience_us, LAST_REMINDER_US);
		int rc = await_change(tcp, reminder, deadline);

		if (tcp->stream.read != read)
			break;
		if (rc)
			return explain(tcp, rc);
		if (deadline_passed(reminder) && !tcp->error) {
			tcp_send_ack(tcp);
			patience_us = MIN(2 * patience_us, LAST_REMINDER_US);
		}
	}
	return 0;
}

static void announce_room(const struct tcp *tcp, size_t size)
{
	if (tcp->ends.path.device)
		tcp->ends.path.device->reader_room = size;
}

int tcp_receive(struct tcp *tcp, void *buffer, size_t size, size_t *len, deadline_t deadline)
{
	struct tcp_stream *stream = &tcp->stream;
	int rc = 0;

	ASSERT(size);
	stream->room = buffer;
	stream->room_bytes = size;
	tcp_stream_drain(stream);
	if (stream->room_bytes == size) {
		announce_room(tcp, size);
		rc = await_data(tcp, deadline);
		announce_room(tcp, 0);
	}
	*len = size - stream->room_bytes;
	stream->room = NULL;
	stream->room_bytes = 0;

	/* Tell the sender once reading has doubled the window that it knows of. */
	if (!tcp->error && !tcp->peer_finished &&
	    tcp_window(tcp) / 2 > tcp->window_end - stream->next)
		tcp_send_ack(tcp);
	return rc;
}

static bool has_unread_data(const struct tcp *tcp)
{
	return tcp->stream.read != tcp->stream.next || tcp->stream.island_count;
}

bool tcp_is_idle(const struct tcp *tcp)
{
	return !tcp->error && !tcp->fin_seen && !has_unread_data(tcp) &&
	       tcp->ends.path.device->ipv4.address == tcp->ends.path.source;
}

static void send_abort(const struct tcp *tcp)
{
	if (tcp->established && !tcp->error)
		tcp_send_reset(&tcp->ends, tcp->sent_max, tcp->stream.next, TCP_ACK);
}

void tcp_close(struct tcp *tcp)
{
	if (!tcp)
		return;
	if (tcp->error || has_unread_data(tcp)) {
		send_abort(tcp);
		destroy(tcp);
		return;
	}
	free_ring(&tcp->stream);
	tcp->orphaned = true;
	tcp_output(tcp);
}

static bool any_is_closing(void)
{
	list_for_each(struct tcp, tcp, &tcp_connections, link)
		if (tcp->orphaned)
			return true;
	return false;
}

static const struct pending_work closing = { "the closing of a TCP connection", any_is_closing };
TABLE_ENTRY(pending_work, closing);

static void device_changed(struct netdev *device, enum netdev_change change)
{
	list_for_each_safe(struct tcp, tcp, &tcp_connections, link) {
		if (tcp->ends.path.device != device)
			continue;
		if (change ==
		    NETDEV_REMOVED) { /* it has failed by now, but its owner may keep it */
			tcp->ends.path.device = NULL;
		} else if (change == NETDEV_CLOSED && !tcp->error) {
			send_abort(tcp);
			tcp_fail(tcp, -ENETDOWN);
		}
	}
}

static const struct netdev_watcher tcp_watcher = { device_changed };
TABLE_ENTRY(netdev_watchers, tcp_watcher);
