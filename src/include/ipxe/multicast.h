/* Membership of an IPv4 multicast group, for receiving. Nothing here waits for the network. */
#pragma once

#include <ipxe/netdev.h>

struct multicast_member {
	struct netdev *device;
	ipv4_t group;
	struct event *answered; /* is signalled when `status` is set */
	/* -EINPROGRESS until the network answers; then why it refuses, until a join succeeds. */
	int status;
};

/* What a kind of link offers. It has one member at a time, and joins again by itself if need be. */
struct multicast_link {
	int (*join)(struct multicast_member *member); /* -EOPNOTSUPP: a port of another kind */
	/* From now on, holds about that many of the group's packets between two polls, if it can.
	 */
	void (*deepen)(unsigned int packets);
	void (*leave)(void);
};
TABLE_DECLARE(multicast_links, const struct multicast_link);
