/* The TFTP client: requests, windows of blocks, and retransmissions. */
#include <ipxe/endian.h>
#include <ipxe/ipv4_transport.h>
#include <ipxe/memory.h>
#include <ipxe/random.h>
#include <ipxe/tftp.h>
#include <ipxe/udp.h>

#include "message.h"

#define TFTP_PORT 69
#define DEFAULT_STALL_MS 15000
#define OVERHEAD_BYTES (8 + TFTP_HEADER_BYTES) /* UDP's and ours */
#define FRAGMENTS_PER_BLOCK 8		       /* a lost one costs its whole block */
#define ETHERNET_BLOCK_BYTES 1432	       /* crosses any router in one piece */
#define MAX_WINDOW 32
#define FIRST_REQUEST_RETRY_MS 500
#define FIRST_BLOCK_WAIT_MS 4000
#define MIN_RETRY_US 10000
#define MAX_RETRY_US 1000000

/* What we ask for. Each is the way out when the one before fails. */
enum style {
	STYLE_FAST,
	STYLE_CAUTIOUS,
	STYLE_PLAIN,
};

struct tftp {
	struct udp_socket socket;
	enum style style;
	uint32_t stall_ms;
	ipv4_t server;
	uint16_t server_port; /* of this transfer; 0 until it has answered */
	struct tftp_options options;
	struct span first_block; /* if the server sent one in place of options */

	uint64_t received;    /* bytes */
	uint16_t last_block;  /* the last in order */
	unsigned int unacked; /* blocks */
	bool gap_reported, finished;
	unsigned int ones_after_wrap;
	uint64_t acked_at, latency_us; /* the former is 0 if the next block gives no sample */
};

static void send_short(struct tftp *tftp, ipv4_t to, uint16_t port, enum tftp_opcode opcode,
		       uint16_t number)
{
	uint8_t bytes[TFTP_HEADER_BYTES + 1] = {}; /* an error ends in a text, here an empty one */

	store_be16(bytes, opcode);
	store_be16(bytes + 2, number);
	udp_send(&tftp->socket, to, port,
		 span_of(bytes, TFTP_HEADER_BYTES + (opcode == TFTP_ERROR)));
}

static void acknowledge(struct tftp *tftp, bool is_repeat)
{
	send_short(tftp, tftp->server, tftp->server_port, TFTP_ACK, tftp->last_block);
	tftp->unacked = 0;
	tftp->acked_at = is_repeat ? 0 : time_now_us();
}

/* Tells the server to stop, if it has not. */
static void hang_up(struct tftp *tftp, enum tftp_error reason)
{
	if (tftp->server_port && !tftp->finished)
		send_short(tftp, tftp->server, tftp->server_port, TFTP_ERROR, reason);
	tftp->server_port = 0;
	udp_close(&tftp->socket);
}

void tftp_close(struct tftp *tftp)
{
	if (tftp)
		hang_up(tftp, tftp->received ? TFTP_UNDEFINED : TFTP_BAD_OPTIONS);
	mem_free(tftp);
}

static int server_error(struct tftp *tftp, const struct tftp_message *message)
{
	char text[120];
	size_t len = 0;

	for (; len < MIN(message->body.len, sizeof(text) - 1) && message->body.data[len]; len++) {
		uint8_t c = message->body.data[len];

		text[len] = c >= ' ' && c <= '~' ? c : '?';
	}
	text[len] = '\0';
	tftp->finished = true;
	if (message->number == TFTP_NOT_FOUND)
		return error_set(-ENOENT, "TFTP server %s has no such file (\"%s\").",
				 ipv4_text(tftp->server).text, text);
	/* It had agreed to send the file, so it is in trouble or restarting, and not refusing. */
	if (tftp->server_port && message->number != TFTP_ACCESS_VIOLATION)
		return error_set(-ECONNRESET, "TFTP server %s broke off with error %u (\"%s\").",
				 ipv4_text(tftp->server).text, message->number, text);
	return error_set(message->number == TFTP_ACCESS_VIOLATION ? -EACCES : -EPROTO,
			 "TFTP server %s refused with error %u (\"%s\").",
			 ipv4_text(tftp->server).text, message->number, text);
}

static int explain_silence(const struct tftp *tftp, int rc)
{
	const char *cause = "is unreachable, says a router";
	struct ipv4_path path;

	if (rc == -ECANCELED)
		return rc;
	if (ipv4_find_path(tftp->server, &path))
		return -ENETUNREACH;
	if (!path.device->link_up)
		return error_set(rc, "%s", error_text(path.device->ops->explain_link(path.device)));
	if (tftp->server_port)
		cause = "stopped sending";
	else if (rc == -ETIMEDOUT)
		cause = "does not answer. Check the server and its firewall";
	else if (rc == -ECONNREFUSED)
		cause = "refused the request. Check that the server runs";
	return error_set(rc, "TFTP server %s %s.", ipv4_text(tftp->server).text, cause);
}

static struct tftp_options options_to_ask(const struct tftp *tftp, const struct netdev *device,
					  uint16_t block_limit)
{
	uint32_t fragment = align_down(ipv4_send_mtu(device) - IPV4_HEADER_BYTES, 8);
	struct tftp_options wanted = { .window = 1 };

	if (tftp->style == STYLE_FAST) {
		wanted.block_size = MIN(FRAGMENTS_PER_BLOCK * fragment, 32 * KIB) - OVERHEAD_BYTES;
		/* Half of the ring, since a window that is sent again may meet the first copy. */
		wanted.window = MAX(MIN(device->rx_slots / 2 / FRAGMENTS_PER_BLOCK, MAX_WINDOW), 1);
	} else if (tftp->style == STYLE_CAUTIOUS) {
		wanted.block_size = ETHERNET_BLOCK_BYTES;
	}
	if (block_limit)
		wanted.block_size = MIN(wanted.block_size, block_limit);
	return wanted;
}

/* Gives -EAGAIN if it is no answer to a request, and -EPROTO if plainer options may do. */
static int take_first_answer(struct tftp *tftp, const struct udp_datagram *datagram,
			     const struct tftp_options *wanted)
{
	struct tftp_message message;

	if (!tftp_parse(datagram->bytes, &message))
		return -EAGAIN;
	if (message.opcode == TFTP_ERROR)
		return server_error(tftp, &message);
	if (message.opcode != TFTP_OPTION_ACK &&
	    (message.opcode != TFTP_DATA || message.number != 1))
		return -EAGAIN;

	/* A server with several addresses may answer from any of them. */
	tftp->server = datagram->from;
	tftp->server_port = datagram->from_port;
	if (message.opcode == TFTP_DATA) {
		tftp->first_block = message.body;
		message.body.len = 0;
	}
	if (!tftp_parse_options(message.body, wanted, &tftp->options))
		return error_set(-EPROTO,
				 "TFTP server %s answered with options that are not valid.",
				 ipv4_text(tftp->server).text);
	return 0;
}

static int send_request(struct tftp *tftp, const struct tftp_request *request,
			const struct tftp_options *wanted, deadline_t deadline)
{
	uint32_t retry_ms = FIRST_REQUEST_RETRY_MS;
	uint8_t buffer[TFTP_REQUEST_BYTES];
	struct span message = tftp_build_request(request->path, wanted, buffer);
	deadline_t retry_at = 0;
	int rc = -EAGAIN;

	if (!message.len)
		return error_set(-EINVAL, "The path is too long for TFTP.");
	while (rc == -EAGAIN) {
		struct udp_datagram datagram;

		if (deadline_passed(deadline))
			return explain_silence(tftp, -ETIMEDOUT);
		if (deadline_passed(retry_at)) {
			udp_send(&tftp->socket, tftp->server,
				 request->port ? request->port : TFTP_PORT, message);
			retry_at = deadline_in_ms(random_jitter(retry_ms));
			retry_ms = MIN(2 * retry_ms, 4 * FIRST_REQUEST_RETRY_MS);
		}
		rc = udp_receive(&tftp->socket, &datagram, MIN(retry_at, deadline));
		if (rc && rc != -ETIMEDOUT)
			return explain_silence(tftp, rc);
		rc = rc ? -EAGAIN : take_first_answer(tftp, &datagram, wanted);
	}
	return rc;
}

static int start(struct tftp *tftp, const struct tftp_request *request, enum style style)
{
	struct tftp_options wanted;
	struct ipv4_path path;
	deadline_t deadline;
	int rc;

	*tftp = (struct tftp){ .style = style,
			       .stall_ms = request->stall_ms ? request->stall_ms : DEFAULT_STALL_MS,
			       .server = request->server };
	deadline = deadline_in_ms(tftp->stall_ms);
	rc = ipv4_reach(tftp->server, deadline);
	if (!rc)
		rc = ipv4_find_path(tftp->server, &path);
	if (rc)
		return rc;
	wanted = options_to_ask(tftp, path.device, request->block_size);
	tftp->socket.queue_bytes =
		(wanted.window + 4UL) * (MAX(wanted.block_size, TFTP_PLAIN_BLOCK_BYTES) + 64);
	rc = udp_open(&tftp->socket);
	return rc ? rc : send_request(tftp, request, &wanted, deadline);
}

static int negotiate(struct tftp *tftp, const struct tftp_request *request, enum style style)
{
	for (;; style++) {
		int rc = start(tftp, request, style);

		if (rc != -EPROTO || style == STYLE_PLAIN)
			return rc;
		hang_up(tftp, TFTP_BAD_OPTIONS);
	}
}

int tftp_open(struct tftp **transfer, const struct tftp_request *request, struct tftp_info *info)
{
	struct tftp *tftp = mem_alloc(sizeof(*tftp));
	int rc = tftp ? negotiate(tftp, request, STYLE_FAST) : -ENOMEM;

	if (rc) {
		tftp_close(tftp);
		return rc;
	}
	*info = (struct tftp_info){ tftp->options.block_size, tftp->options.size != 0,
				    tftp->options.size };
	*transfer = tftp;
	return 0;
}

/*
 * After block 65535 most servers send 0, and some 1. Within a window, a 1 may also mean that the 0
 * was lost: there we believe it only if it persists, and if the length will prove us right.
 */
static bool is_next_block(struct tftp *tftp, uint16_t number)
{
	if (tftp->last_block == 0xffff && number == 1)
		return tftp->options.window == 1 ||
		       (tftp->options.size && ++tftp->ones_after_wrap > 4);
	return number == (uint16_t)(tftp->last_block + 1);
}

static int accept_block(struct tftp *tftp, uint16_t number, struct span block)
{
	uint64_t size = tftp->options.size;
	bool is_last = block.len < tftp->options.block_size;

	tftp->received += block.len;
	if (block.len > tftp->options.block_size)
		return error_set(-EBADMSG, "TFTP server %s sent a larger block than was agreed.",
				 ipv4_text(tftp->server).text);
	if (size && (is_last ? tftp->received != size : tftp->received > size))
		return error_set(
			-EBADMSG,
			"TFTP server %s announced %llu bytes but sent %s. Did the file change?",
			ipv4_text(tftp->server).text, (unsigned long long)size,
			tftp->received < size ? "fewer" : "more");
	if (tftp->acked_at)
		tftp->latency_us = (3 * tftp->latency_us + time_now_us() - tftp->acked_at) / 4;
	tftp->acked_at = 0;
	tftp->last_block = number;
	tftp->gap_reported = false;
	tftp->ones_after_wrap = 0;
	tftp->finished = is_last;
	if (++tftp->unacked == tftp->options.window || is_last)
		acknowledge(tftp, false);
	return 0;
}

/*
 * Gives -EAGAIN for anything but the next block. Old blocks get no answer, since each answer could
 * bring another copy of a window; the timer makes up for a lost acknowledgement.
 */
static int take_datagram(struct tftp *tftp, const struct udp_datagram *datagram, struct span *block)
{
	struct tftp_message message;

	if (!tftp_parse(datagram->bytes, &message))
		return -EAGAIN;
	if (datagram->from != tftp->server || datagram->from_port != tftp->server_port) {
		/* A repeated request may have started a second transfer. */
		if (message.opcode != TFTP_ERROR)
			send_short(tftp, datagram->from, datagram->from_port, TFTP_ERROR,
				   TFTP_UNKNOWN_TRANSFER);
		return -EAGAIN;
	}
	if (message.opcode == TFTP_ERROR)
		return server_error(tftp, &message);
	if (message.opcode != TFTP_DATA)
		return -EAGAIN;
	if (is_next_block(tftp, message.number)) {
		*block = message.body;
		return accept_block(tftp, message.number, message.body);
	}
	if ((int16_t)(message.number - tftp->last_block) > 0 && !tftp->gap_reported) {
		tftp->gap_reported = true;
		acknowledge(tftp, true);
	}
	return -EAGAIN;
}

/* A router's complaint may pass, and a closed port may be that of a stranger we turned away. */
static bool ends_transfer(const struct tftp *tftp, int rc)
{
	return rc == -ECANCELED ||
	       (rc == -ECONNREFUSED && tftp->socket.icmp_port == tftp->server_port);
}

static int read_within(struct tftp *tftp, struct span *block, uint32_t stall_ms)
{
	uint64_t retry_us = MAX(4 * tftp->latency_us, MIN_RETRY_US);
	deadline_t deadline = deadline_in_ms(stall_ms), retry_at;
	int rc = -EAGAIN;

	if (tftp->finished)
		return error_set(-ENODATA, "The TFTP transfer has ended.");
	if (!tftp->received && tftp->first_block.data) {
		*block = tftp->first_block;
		return accept_block(tftp, 1, *block);
	}
	if (!tftp->received) {
		acknowledge(tftp, false);
		retry_us = MAX_RETRY_US / 4; /* the server may have to find the file on a disk */
	}
	retry_at = time_now_us() + MIN(retry_us, MAX_RETRY_US);
	while (rc == -EAGAIN) {
		struct udp_datagram datagram;

		rc = udp_receive(&tftp->socket, &datagram, MIN(retry_at, deadline));
		if (ends_transfer(tftp, rc))
			return explain_silence(tftp, rc);
		if (rc == -ETIMEDOUT) {
			acknowledge(tftp, true);
			retry_us = MIN(2 * retry_us, MAX_RETRY_US);
			retry_at = time_now_us() + retry_us;
		}
		rc = rc ? -EAGAIN : take_datagram(tftp, &datagram, block);
		if (rc == -EAGAIN && deadline_passed(deadline))
			return explain_silence(tftp, -ETIMEDOUT);
	}
	return rc;
}

int tftp_read(struct tftp *tftp, struct span *block)
{
	return read_within(tftp, block, tftp->stall_ms);
}

/* Large blocks come in fragments, which a firewall may drop. Then none arrives at all. */
static int read_first_block(struct tftp *tftp, const struct tftp_request *request,
			    struct span *block)
{
	int rc;

	if (tftp->options.block_size <= ETHERNET_BLOCK_BYTES)
		return tftp_read(tftp, block);
	rc = read_within(tftp, block, MIN(tftp->stall_ms, FIRST_BLOCK_WAIT_MS));
	if (rc != -ETIMEDOUT)
		return rc;
	hang_up(tftp, TFTP_BAD_OPTIONS);
	rc = negotiate(tftp, request, STYLE_CAUTIOUS);
	return rc ? rc : tftp_read(tftp, block);
}

int tftp_download(const struct tftp_request *request, struct sink *sink)
{
	struct span block = {};
	struct tftp_info info;
	struct tftp *tftp;
	int rc = tftp_open(&tftp, request, &info);

	if (rc)
		return rc;
	rc = read_first_block(tftp, request, &block);
	if (!rc && tftp->options.size)
		rc = sink->expect(sink, tftp->options.size);
	while (!rc) {
		rc = sink_write(sink, block);
		if (rc || tftp->finished)
			break;
		rc = tftp_read(tftp, &block);
	}
	tftp_close(tftp);
	return rc;
}
