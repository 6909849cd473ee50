/* UDP (RFC 768). Each socket's queue is a ring of records, none of which is split by its end. */
#include <ipxe/endian.h>
#include <ipxe/memory.h>
#include <ipxe/udp.h>

#include "ip.h"

struct udp_header {
	be16 from_port, to_port, len;
	le16 checksum;
};

static struct list sockets = LIST_INIT(sockets);

static size_t record_size(size_t len)
{
	return sizeof(struct udp_datagram) + align_up(len, 8);
}

static bool port_is_taken(const struct udp_socket *wanted)
{
	list_for_each(struct udp_socket, socket, &sockets, link) {
		if (socket->port == wanted->port && !socket->any_port &&
		    (!socket->device || !wanted->device || socket->device == wanted->device))
			return true;
	}
	return false;
}

int udp_open(struct udp_socket *socket)
{
	if (socket->port && !socket->any_port && port_is_taken(socket))
		return error_set(-EADDRINUSE, "UDP port %u is in use.", socket->port);
	if (!socket->port) {
		do
			socket->port = ipv4_random_port();
		while (port_is_taken(socket));
	}
	if (socket->queue_bytes) {
		socket->queue = mem_alloc(socket->queue_bytes);
		if (!socket->queue)
			return -ENOMEM;
	}
	socket->is_open = true;
	socket->head = socket->tail = socket->wrap_at = socket->lent = 0;
	socket->icmp_error = 0;
	list_append(&sockets, &socket->link);
	return 0;
}

void udp_close(struct udp_socket *socket)
{
	if (!socket->is_open)
		return;
	socket->is_open = false;
	list_remove(&socket->link);
	mem_free(socket->queue);
	socket->queue = NULL;
}

int udp_send(struct udp_socket *socket, ipv4_t to, uint16_t port, struct span bytes)
{
	size_t len = sizeof(struct udp_header) + bytes.len;
	struct udp_header header = { cpu_to_be16(socket->port), cpu_to_be16(port), cpu_to_be16(len),
				     0 };
	struct span head = span_of(&header, sizeof(header));
	struct ipv4_path path;
	uint64_t sum;

	if (socket->device) {
		if (!ipv4_path_through(socket->device, to, &path))
			return error_plain(-ENETUNREACH);
	} else {
		int rc = ipv4_find_path(to, &path);

		if (rc)
			return rc;
	}
	if (socket->unconfigured)
		path.source = 0;
	sum = checksum_pseudo_header(path.source, to, IP_PROTOCOL_UDP, len);
	header.checksum =
		cpu_to_le16(checksum_finish(checksum_add(checksum_add(sum, head), bytes)));
	if (!header.checksum)
		header.checksum = 0xffff; /* 0 would mean that there is none */
	return ipv4_send(&path, to, IP_PROTOCOL_UDP, head, bytes);
}

bool udp_take(struct udp_socket *socket, struct udp_datagram *datagram)
{
	socket->head += socket->lent;
	socket->lent = 0;
	if (socket->wrap_at && socket->head == socket->wrap_at)
		socket->head = socket->wrap_at = 0;
	if (!socket->wrap_at && socket->head == socket->tail) {
		socket->head = socket->tail = 0;
		return false;
	}
	*datagram = *(struct udp_datagram *)(socket->queue + socket->head);
	socket->lent = record_size(datagram->bytes.len);
	return true;
}

int udp_receive(struct udp_socket *socket, struct udp_datagram *datagram, deadline_t deadline)
{
	while (!udp_take(socket, datagram)) {
		int rc = socket->icmp_error;

		socket->icmp_error = 0;
		if (rc)
			return error_plain(rc);
		if (deadline_passed(deadline))
			return error_plain(-ETIMEDOUT);
		if (task_wait(&socket->event, deadline) == -ECANCELED)
			return -ECANCELED;
	}
	return 0;
}

/* Where the next record can go, or NULL. */
static struct udp_datagram *find_room(struct udp_socket *socket, size_t size)
{
	if (!socket->wrap_at && socket->tail + size > socket->queue_bytes && size <= socket->head) {
		socket->wrap_at = socket->tail;
		socket->tail = 0;
	}
	if (socket->tail + size > (socket->wrap_at ? socket->head : socket->queue_bytes))
		return NULL;
	return (struct udp_datagram *)(socket->queue + socket->tail);
}

static struct udp_socket *find_socket(const struct ipv4_packet *packet, uint16_t port)
{
	struct udp_socket *fallback = NULL;

	list_for_each(struct udp_socket, socket, &sockets, link) {
		if ((socket->device && socket->device != packet->device) ||
		    (packet->audience == IPV4_TO_ANOTHER && !socket->unconfigured &&
		     (!socket->group || packet->to != socket->group)))
			continue;
		if (socket->any_port)
			fallback = socket;
		else if (socket->port == port)
			return socket;
	}
	return fallback;
}

static enum netdev_drop refuse(const struct ipv4_packet *packet)
{
	if (packet->audience != IPV4_TO_US)
		return DROP_NOT_FOR_US;
	icmp_port_unreachable(packet);
	return DROP_NO_LISTENER;
}

/* Returns why the datagram is of no use, or DROP_REASONS if it was taken. */
static enum netdev_drop take_datagram(const struct ipv4_packet *packet)
{
	struct span rest = packet->payload, body;
	struct udp_datagram *record = NULL;
	struct udp_socket *socket;
	struct udp_header header;
	uint64_t sum;
	size_t len;

	if (!span_take_bytes(&rest, &header, sizeof(header)))
		return DROP_MALFORMED;
	len = be16_to_cpu(header.len);
	if (len < sizeof(header) || !span_take(&rest, len - sizeof(header), &body))
		return DROP_MALFORMED;
	socket = find_socket(packet, be16_to_cpu(header.to_port));
	if (socket)
		record = find_room(socket, record_size(body.len));

	sum = checksum_pseudo_header(packet->from, packet->to, IP_PROTOCOL_UDP, len);
	sum = checksum_add(sum, span_of(&header, sizeof(header)));
	if (record)
		sum = checksum_copy(sum, (uint8_t *)(record + 1), body);
	else if (!packet->checksum_verified)
		sum = checksum_add(sum, body);
	if (header.checksum && !packet->checksum_verified && checksum_finish(sum))
		return DROP_CHECKSUM;
	if (!socket)
		return refuse(packet);

	struct udp_datagram datagram = {
		.from = packet->from,
		.to = packet->to,
		.from_port = be16_to_cpu(header.from_port),
		.to_port = be16_to_cpu(header.to_port),
		.bytes = body,
	};

	if (socket->deliver) {
		socket->deliver(socket, &datagram);
		return DROP_REASONS;
	}
	if (!record)
		return DROP_QUEUE_FULL;
	*record = datagram;
	record->bytes = span_of(record + 1, body.len);
	socket->tail += record_size(body.len);
	event_signal(&socket->event);
	if (socket->arrived)
		socket->arrived(socket);
	return DROP_REASONS;
}

static void receive_udp(const struct ipv4_packet *packet)
{
	enum netdev_drop reason = take_datagram(packet);

	if (reason != DROP_REASONS)
		netdev_drop(packet->device, reason);
}

static void udp_unreachable(ipv4_t to, const uint8_t *sent, int rc)
{
	(void)to;
	list_for_each(struct udp_socket, socket, &sockets, link) {
		if (socket->port == load_be16(sent)) {
			socket->icmp_error = rc;
			socket->icmp_port = load_be16(sent + 2);
			event_signal(&socket->event);
		}
	}
}

static const struct ipv4_protocol udp_protocol = {
	.number = IP_PROTOCOL_UDP,
	.receive = receive_udp,
	.unreachable = udp_unreachable,
};
TABLE_ENTRY(ipv4_protocols, udp_protocol);

static void device_changed(struct netdev *device, enum netdev_change change)
{
	list_for_each_safe(struct udp_socket, socket, &sockets, link) {
		if (change == NETDEV_REMOVED && socket->device == device) {
			udp_close(socket);
			socket->device = NULL;
		}
	}
}

static const struct netdev_watcher udp_watcher = { device_changed };
TABLE_ENTRY(netdev_watchers, udp_watcher);
