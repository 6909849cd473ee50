#include <ipxe/memory.h>
#include <ipxe/string.h>
#include "receiver.h"

#define JOIN_WAIT_MS 100
#define MOST_LISTEN_MS 100 /* even an idle sender is heard by then */
#define ANNOUNCE_MS 600	   /* before each pass */
#define SILENCE_MS 3000
#define NO_DATA_MS 12000 /* each of the four phases between two passes can take 3 s */
#define MOST_PASSES 8
#define RING_MS 20 /* a line on a serial console stops us for 6 */
#define COMMIT_STEP_BYTES (32 * KIB)
#define BUSY_PACKETS 16 /* in one poll: more may be waiting in the ring */
#define FEWEST_BLOCKS_PER_HOLE 100

static void answer(struct receiver *stream, const struct uftp_message *message, enum uftp_type type)
{
	uint8_t buffer[UFTP_ANSWER_BYTES];

	udp_send(&stream->socket, stream->sender, stream->sender_port,
		 uftp_answer(message, type, stream->member.device->ipv4.address, buffer));
}

static void take_block(struct receiver *stream, const struct uftp_message *message)
{
	uint64_t block = message->block;

	stream->data_at = stream->heard_at;
	if (!stream->held || receiver_holds(stream, block))
		return;
	memcpy(stream->window.start + block * stream->file.block_bytes, message->body.data,
	       message->body.len);
	stream->held[block / 8] |= 1U << block % 8;
	stream->missing--;
	stream->nothing_new = false;
}

static void deliver(struct udp_socket *socket, const struct udp_datagram *datagram)
{
	struct receiver *stream = container_of(socket, struct receiver, socket);
	struct uftp_message message;

	if (!uftp_parse(datagram->bytes, &stream->file, &message))
		return;
	if (message.session != stream->announcement.session)
		stream->registered = stream->confirmed = false;
	if (message.receivers > stream->others + stream->registered)
		stream->others = message.receivers - stream->registered;
	stream->packets++;
	stream->heard_at = time_now_us();
	stream->nothing_new = true;
	event_signal(&stream->heard);

	if (message.type == UFTP_FILESEG) {
		take_block(stream, &message);
	} else if (message.type == UFTP_ANNOUNCE && stream->wanted && !stream->confirmed) {
		stream->sender = datagram->from;
		stream->sender_port = datagram->from_port;
		stream->announcement = message;
		stream->registered = true;
		answer(stream, &message, UFTP_REGISTER);
	} else if (stream->registered && uftp_lists(&message, socket->device->ipv4.address)) {
		stream->confirmed = true;
		/* A node that is alone keeps to unicast, and must not make the stream run. */
		if (message.type == UFTP_FILEINFO && (stream->others || stream->held))
			answer(stream, &message, UFTP_FILEINFO_ACK);
		else if (message.type == UFTP_FILEINFO || message.type == UFTP_DONE)
			answer(stream, &message, UFTP_COMPLETE);
	}
}

static int join(struct receiver *stream)
{
	struct multicast_member *member = &stream->member;
	deadline_t deadline = deadline_in_ms(JOIN_WAIT_MS);
	int rc = 0;

	table_for_each(multicast_links, link)
		if (!stream->link && !link->join(member))
			stream->link = link;
	if (!stream->link)
		return error_set(-EOPNOTSUPP, "%s cannot join multicast groups.",
				 member->device->name);
	while (!rc && member->status == -EINPROGRESS)
		rc = task_wait(&stream->heard, deadline);
	if (!rc && member->status)
		return error_set(member->status,
				 "The group %s could not be joined. Check that its sender runs.",
				 ipv4_text(member->group).text);

	/* This spares a crowded server a burst of unicast, and must cost a lone node next to
	 * nothing. */
	uint64_t listen_ms = MIN(stream->pass_ms / 256, MOST_LISTEN_MS);

	if (!rc && !stream->packets)
		rc = task_wait(&stream->heard, deadline_in_ms(listen_ms));
	return rc == -ETIMEDOUT ? 0 : rc;
}

int receiver_open(struct receiver *stream, const struct catalogue_entry *entry,
		  struct netdev *device)
{
	*stream = (struct receiver){
		.pass_ms = entry->key.size / entry->rate_kbps * 8 + ANNOUNCE_MS,
		.file = uftp_file_of(entry->sender, entry->key.size, entry->block_bytes),
		.rate_kbps = entry->rate_kbps,
		.member = { .device = device, .group = entry->group, .answered = &stream->heard },
		.socket = { .port = entry->port,
			    .device = device,
			    .group = entry->group,
			    .deliver = deliver },
	};

	return udp_open(&stream->socket) ?: join(stream);
}

/* How much can go to the sink now, in a step that is too short for the ring to overflow. */
static size_t next_step(const struct receiver *stream)
{
	uint64_t from = stream->window.committed, block = from / stream->file.block_bytes;
	uint64_t end = from;

	/* A decompressor could not keep up, and gets the file afterwards. */
	if (stream->window.is_ring)
		return 0;
	while (end < MIN(from + COMMIT_STEP_BYTES, stream->file.size) &&
	       receiver_holds(stream, block))
		end = ++block * stream->file.block_bytes;
	return MIN(end, stream->file.size) - from;
}

/*
 * Another pass costs the server one copy of the file. Holes are cheaper while all the nodes
 * together ask for well under that.
 */
static bool has_enough(const struct receiver *stream)
{
	return !stream->missing ||
	       (stream->nothing_new &&
		stream->missing <=
			stream->file.blocks / MAX(FEWEST_BLOCKS_PER_HOLE, 2UL * stream->others));
}

static int take_passes(struct receiver *stream)
{
	deadline_t give_up_at = deadline_in_ms(MOST_PASSES * stream->pass_ms + NO_DATA_MS);
	uint64_t packets = stream->packets;

	stream->heard_at = stream->data_at = time_now_us();
	while (!has_enough(stream)) {
		deadline_t silent_at = stream->heard_at + 1000UL * SILENCE_MS;

		if (deadline_passed(silent_at))
			return error_set(-ETIMEDOUT, "The multicast stream has fallen silent.");
		if (deadline_passed(stream->data_at + 1000UL * NO_DATA_MS))
			return error_set(-ETIMEDOUT, "The multicast sender sends no data. Check "
						     "that its firewall lets our answers in.");
		if (deadline_passed(give_up_at))
			return error_set(-ETIMEDOUT, "Too little of the multicast stream arrives.");

		size_t step = next_step(stream);
		int rc = 0;

		if (step && stream->packets - packets < BUSY_PACKETS)
			rc = sink_window_commit(&stream->window, step);
		if (rc)
			return rc;
		packets = stream->packets;
		if (task_wait(&stream->heard, step ? 0 : silent_at) == -ECANCELED)
			return -ECANCELED;
	}
	return 0;
}

int receiver_fill(struct receiver *stream, struct sink *sink)
{
	const struct uftp_file *file = &stream->file;
	int rc = sink->expect(sink, file->size)
			 ?: sink_window_open(&stream->window, sink, file->size, file->size);

	if (rc)
		return rc;
	stream->held = mem_alloc(file->blocks / 8 + 1);
	if (!stream->held)
		return -ENOMEM;
	stream->missing = file->blocks;
	stream->wanted = true;
	stream->link->deepen(
		MIN(stream->rate_kbps * RING_MS / 8 / file->block_bytes, file->blocks));
	return take_passes(stream);
}

void receiver_leave(struct receiver *stream)
{
	/* COMPLETE counts only in one phase, and the sender would wait for us in the next. */
	if (stream->registered)
		answer(stream, &stream->announcement, UFTP_ABORT);
	stream->registered = false;
	if (stream->link)
		stream->link->leave();
	stream->link = NULL;
	udp_close(&stream->socket);
}

void receiver_close(struct receiver *stream)
{
	receiver_leave(stream);
	sink_window_close(&stream->window);
	mem_free(stream->held);
	stream->held = NULL;
}
