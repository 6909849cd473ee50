/*
 * A member of an image's multicast group. The sender runs one session after another, each of which
 * sends the whole file once, but only if somebody has registered for it. We never ask for repairs.
 */
#pragma once

#include <ipxe/multicast.h>
#include <ipxe/sink_window.h>
#include <ipxe/udp.h>
#include "parse.h"
#include "uftp.h"

/* Zeroed memory is a closed stream. */
struct receiver {
	bool wanted;	    /* for the owner to set: register for each session */
	uint32_t others;    /* the most other nodes that a session has had */
	uint64_t pass_ms;   /* how long a session should take */
	struct event heard; /* something has come */
	uint64_t packets;
	deadline_t heard_at, data_at;

	/* While it receives. */
	struct sink_window window;
	uint8_t *held; /* a bit for each block */
	uint64_t missing;
	bool nothing_new; /* the last message brought no block that we lacked */

	struct uftp_file file;
	uint64_t rate_kbps;
	const struct multicast_link *link;
	struct multicast_member member;
	struct udp_socket socket;
	struct uftp_message announcement; /* the last that we answered */
	bool registered, confirmed;	  /* for its session */
	ipv4_t sender;
	uint16_t sender_port;
};

/*
 * Joins, and listens for a moment. A join that is unanswered or refused is tried again in the
 * background, so close the stream after a failure too.
 */
int receiver_open(struct receiver *stream, const struct catalogue_entry *entry,
		  struct netdev *device);
/*
 * Fills the window and `held`, and commits what it can, until too little is missing to wait for.
 * -ETIMEDOUT, with a sentence, if the stream fails before that; what has come is still good.
 */
int receiver_fill(struct receiver *stream, struct sink *sink);
void receiver_leave(struct receiver *stream); /* keeps what has come */
void receiver_close(struct receiver *stream);

static inline bool receiver_holds(const struct receiver *stream, uint64_t block)
{
	return stream->held[block / 8] >> block % 8 & 1;
}
