/* ICMP (RFC 792): echo in both directions, and "destination unreachable". */
#include <ipxe/endian.h>
#include <ipxe/memory.h>
#include <ipxe/random.h>
#include <ipxe/string.h>

#include "ip.h"

#define ICMP_HEADER_BYTES 8
#define QUOTED_BYTES 8 /* of the payload that an error is about */

enum {
	ICMP_ECHO_REPLY = 0,
	ICMP_UNREACHABLE = 3,
	ICMP_ECHO_REQUEST = 8,
};

enum {
	UNREACHABLE_NETWORK = 0,
	UNREACHABLE_PROTOCOL = 2,
	UNREACHABLE_PORT = 3,
	UNREACHABLE_FRAGMENTATION_NEEDED = 4,
};

struct echo {
	struct list link;
	ipv4_t to;
	uint32_t tag; /* the identifier and the sequence number */
	struct span data;
	int rc;
	struct event answered;
};

static struct list echoes = LIST_INIT(echoes);

static int send_icmp(const struct ipv4_path *path, ipv4_t to, uint8_t type, uint8_t code,
		     uint32_t tag, struct span body)
{
	uint8_t bytes[ICMP_HEADER_BYTES] = { type, code };
	struct span header = span_of(bytes, sizeof(bytes));

	store_be32(bytes + 4, tag);
	store_le16(bytes + 2, checksum_finish(checksum_add(checksum_add(0, header), body)));
	return ipv4_send(path, to, IP_PROTOCOL_ICMP, header, body);
}

static void answer(const struct ipv4_packet *packet, uint8_t type, uint8_t code, uint32_t tag,
		   struct span body)
{
	struct ipv4_path path;

	ipv4_reply_path(packet, &path);
	if (packet->from)
		send_icmp(&path, packet->from, type, code, tag, body);
}

void icmp_port_unreachable(const struct ipv4_packet *packet)
{
	/* The header of a reassembled datagram is gone, and that of a fragment would mislead. */
	if (packet->payload.data == packet->header.data + packet->header.len)
		answer(packet, ICMP_UNREACHABLE, UNREACHABLE_PORT, 0,
		       span_of(packet->header.data, packet->header.len + QUOTED_BYTES));
}

/* `data` is NULL when the request was reported as lost. */
static void finish_echo(ipv4_t to, uint32_t tag, const struct span *data, int rc)
{
	list_for_each(struct echo, echo, &echoes, link) {
		if (echo->to != to || echo->tag != tag || echo->rc != -EINPROGRESS)
			continue;
		if (data && (data->len != echo->data.len ||
			     memcmp(data->data, echo->data.data, data->len) != 0))
			rc = -EBADMSG;
		echo->rc = rc;
		event_signal(&echo->answered);
	}
}

static void echo_unreachable(ipv4_t to, const uint8_t *sent, int rc)
{
	finish_echo(to, load_be32(sent + 4), NULL, rc);
}

static void report_unreachable(uint8_t code, struct span quoted)
{
	const struct ipv4_protocol *protocol;
	struct span header;
	int rc = -EHOSTUNREACH;

	if (quoted.len < IPV4_HEADER_BYTES ||
	    !span_take(&quoted, (quoted.data[0] & 0xf) * 4UL, &header) ||
	    header.len < IPV4_HEADER_BYTES || quoted.len < QUOTED_BYTES)
		return;
	if (code == UNREACHABLE_NETWORK)
		rc = -ENETUNREACH;
	else if (code == UNREACHABLE_PROTOCOL || code == UNREACHABLE_PORT)
		rc = -ECONNREFUSED;
	protocol = ipv4_find_protocol(header.data[9]);
	/* We never forbid fragmentation, so a complaint about size is not about us. */
	if (protocol && protocol->unreachable && code != UNREACHABLE_FRAGMENTATION_NEEDED)
		protocol->unreachable(load_be32(header.data + 16), quoted.data, rc);
}

static void receive_icmp(const struct ipv4_packet *packet)
{
	struct span body = packet->payload, header;
	uint32_t tag;

	if (!span_take(&body, ICMP_HEADER_BYTES, &header)) {
		netdev_drop(packet->device, DROP_MALFORMED);
		return;
	}
	if (checksum_finish(checksum_add(0, packet->payload))) {
		netdev_drop(packet->device, DROP_CHECKSUM);
		return;
	}
	tag = load_be32(header.data + 4);
	if (header.data[0] == ICMP_ECHO_REQUEST)
		answer(packet, ICMP_ECHO_REPLY, 0, tag, body);
	else if (header.data[0] == ICMP_ECHO_REPLY)
		finish_echo(packet->from, tag, &body, 0);
	else if (header.data[0] == ICMP_UNREACHABLE)
		report_unreachable(header.data[1], body);
}

static const struct ipv4_protocol icmp_protocol = {
	.number = IP_PROTOCOL_ICMP,
	.receive = receive_icmp,
	.unreachable = echo_unreachable,
};
TABLE_ENTRY(ipv4_protocols, icmp_protocol);

static int await_echo(struct echo *echo, deadline_t deadline)
{
	int rc = 0;

	list_append(&echoes, &echo->link);
	while (!rc && echo->rc == -EINPROGRESS)
		rc = task_wait(&echo->answered, deadline);
	list_remove(&echo->link);
	if (echo->rc != -EINPROGRESS)
		rc = echo->rc;
	if (!rc || rc == -ECANCELED)
		return rc;
	return error_set(rc, "%s %s.", ipv4_text(echo->to).text,
			 rc == -ETIMEDOUT ? "did not answer the ping"
			 : rc == -EBADMSG ? "answered the ping with other data"
					  : "is unreachable, says a router");
}

int ping(ipv4_t to, uint16_t sequence, size_t len, deadline_t deadline, uint64_t *round_trip_us)
{
	struct echo echo = { .to = to, .tag = random_u32() << 16 | sequence, .rc = -EINPROGRESS };
	struct ipv4_path path;
	uint64_t start;
	uint8_t *data;
	int rc;

	if (len > IPV4_MAX_PAYLOAD - ICMP_HEADER_BYTES)
		return error_set(-EMSGSIZE, "A ping holds at most %u bytes.",
				 IPV4_MAX_PAYLOAD - ICMP_HEADER_BYTES);
	rc = ipv4_reach(to, deadline);
	if (!rc)
		rc = ipv4_find_path(to, &path);
	if (rc)
		return rc;
	data = mem_alloc(len + 1);
	if (!data)
		return -ENOMEM;
	for (size_t i = 0; i < len; i++)
		data[i] = i;
	echo.data = span_of(data, len);

	start = time_now_us();
	send_icmp(&path, to, ICMP_ECHO_REQUEST, 0, echo.tag, echo.data);
	rc = await_echo(&echo, deadline);
	*round_trip_us = time_now_us() - start;
	mem_free(data);
	return rc;
}
