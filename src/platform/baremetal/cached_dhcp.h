/*
 * The DHCP packets that a boot loader on top of us is shown. The reply is built from the settings,
 * so that a script can pass options to the loader, and both look like Ethernet's, whichever
 * identity won the lease.
 */
#pragma once

#include <ipxe/netdev.h>

/* Each fills all `size` bytes, which need no alignment and are more than BOOTP's fixed part. */
void cached_dhcp_discover(const struct netdev *device, void *to, size_t size);
void cached_dhcp_reply(const struct netdev *device, void *to, size_t size);
