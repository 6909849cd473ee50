/* Queues of whole packets. */
#include "engine/card.h"

void lab_frames_push(struct lab_frames *frames, struct lab_hca_port *port, uint32_t local_qpn,
		     const uint8_t *bytes, size_t len)
{
	struct lab_frame *frame = lab_hca_alloc(sizeof(*frame) + len);

	frame->port = port;
	frame->local_qpn = local_qpn;
	frame->len = len;
	memcpy(frame->bytes, bytes, len);
	*(frames->first ? &frames->last->next : &frames->first) = frame;
	frames->last = frame;
	frames->count++;
}

struct lab_frame *lab_frames_pop(struct lab_frames *frames)
{
	struct lab_frame *frame = frames->first;

	if (frame) {
		frames->first = frame->next;
		frames->count--;
	}
	return frame;
}

void lab_frames_clear(struct lab_frames *frames)
{
	while (frames->first)
		free(lab_frames_pop(frames));
}
