/* One of QEMU's own Ethernet cards, plugged into the fabric. */
#ifndef LAB_DAEMON_NIC_H
#define LAB_DAEMON_NIC_H

#include "daemon/loop.h"
#include "wire/link.h"

struct lab_nic {
	struct lab_watch frames; /* a socket with one frame in each datagram */
	int carrier_fd;		 /* gets '1' or '0' as the link comes and goes */
	struct lab_link link;
};

/* Its link is then ready to be attached. */
void lab_nic_start(struct lab_nic *nic, int loop);

#endif
