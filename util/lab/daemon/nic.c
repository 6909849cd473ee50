#include "daemon/nic.h"

#include <sys/socket.h>

#include "wire/frame.h"

enum {
	FRAMES_PER_TURN = 64
};

static void readable(void *context)
{
	struct lab_nic *nic = context;
	uint8_t frame[LAB_FRAME_MAX];

	for (int i = 0; i < FRAMES_PER_TURN; i++) {
		ssize_t got = recv(nic->frames.fd, frame, sizeof(frame), MSG_DONTWAIT);

		if (got < LAB_FRAME_HEADER)
			return;
		lab_link_send(&nic->link, frame, lab_frame_pad(frame, got));
	}
}

/* What QEMU has no room for is lost, as on a card. */
static void receive(struct lab_link *end, const uint8_t *frame, size_t len)
{
	const struct lab_nic *nic = end->owner;

	send(nic->frames.fd, frame, len, MSG_DONTWAIT | MSG_NOSIGNAL);
}

static void changed(struct lab_link *end)
{
	const struct lab_nic *nic = end->owner;

	send(nic->carrier_fd, lab_link_is_up(end) ? "1" : "0", 1, MSG_DONTWAIT | MSG_NOSIGNAL);
}

void lab_nic_start(struct lab_nic *nic, int loop)
{
	static const struct lab_link_ops ops = { receive, changed };

	nic->frames.readable = readable;
	nic->frames.context = nic;
	lab_loop_watch(loop, &nic->frames);
	lab_link_init(&nic->link, &ops, nic);
	nic->link.ethernet = true;
	lab_link_enable(&nic->link, true);
}
