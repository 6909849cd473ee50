/*
 * A cable between two ports. It carries whole packets, from the LRH to the VCRC, and delivers
 * each during the call that sends it.
 */
#ifndef LAB_WIRE_LINK_H
#define LAB_WIRE_LINK_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "wire/speed.h"

enum {
	LAB_FRAME_MIN = 60,
	LAB_FRAME_MAX = 10000,
};

struct lab_link;

struct lab_link_ops {
	/* The bytes stay the sender's, and last only until this returns. */
	void (*receive)(struct lab_link *end, const uint8_t *bytes, size_t len);
	/* lab_link_is_up() has a new answer. May be NULL. */
	void (*changed)(struct lab_link *end);
};

/* One end of a cable, embedded in whatever owns the port. */
struct lab_link {
	const struct lab_link_ops *ops;
	void *owner;
	struct lab_link *peer;
	bool enabled;	      /* this end is trying to train the link */
	bool ethernet;	      /* it carries frames instead, with no FCS */
	enum lab_speed speed; /* at most this fast. It is only reported: packets take no time */
};

/* The end starts unplugged and not enabled. */
void lab_link_init(struct lab_link *end, const struct lab_link_ops *ops, void *owner);
/* Unplugs both ends from whatever else they were plugged into. */
void lab_link_connect(struct lab_link *one, struct lab_link *other);
void lab_link_disconnect(struct lab_link *end);
/* A switch enables its ends at once; an HCA does when the driver opens the port. */
void lab_link_enable(struct lab_link *end, bool enabled);
/* Plugged in, and enabled at both ends. */
bool lab_link_is_up(const struct lab_link *end);
/* Returns false, and loses the packet, if the link is down. */
bool lab_link_send(struct lab_link *end, const uint8_t *bytes, size_t len);

#endif
