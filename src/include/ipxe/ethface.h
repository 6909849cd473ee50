/*
 * An Ethernet face over a port, for programs that run on top of us through UNDI or SNP.
 * Its own address is device->mac. On Ethernet, frames pass as they are. On another link it carries
 * IPv4 and ARP, each peer gets a stable address made from its hwaddr, DHCP goes out with the
 * identity that the firmware itself uses, and multicast arrives as broadcast.
 *
 * While a face is open it takes every IPv4 packet, so our own stack hears only ARP: close it while
 * the client uses our UDP or TFTP. Nothing here waits, and only opening allocates.
 */
#pragma once

#include <ipxe/ethernet.h>

#define ETHERNET_FRAME_MAX (ETHERNET_HEADER_BYTES + ETHERNET_TAG_BYTES + ETHERNET_MTU)

struct ethface;

/*
 * The caller opens the device. -EBUSY if it has a face already. A face whose device is removed
 * acts as if the link were down, until it is closed.
 */
int ethface_open(struct netdev *device, struct ethface **opened);
void ethface_close(struct ethface *face); /* NULL is fine */

/*
 * Copies a whole frame, header included. As on Ethernet, one that cannot be delivered is counted
 * and lost. Fails with -EINVAL for a bad length, -ENETDOWN, or -ENOBUFS if it is worth a retry.
 */
int ethface_transmit(struct ethface *face, struct span frame);

/*
 * The oldest frame received, valid until ethface_pop. If there is none it first calls tasks_run,
 * which is all that the stack needs to keep going.
 */
bool ethface_peek(struct ethface *face, struct span *frame);
void ethface_pop(struct ethface *face);
