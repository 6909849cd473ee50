/* The tap device on the Ethernet side of the gateway. */
#ifndef LAB_DAEMON_TAP_H
#define LAB_DAEMON_TAP_H

#include "daemon/loop.h"
#include "fabric/fabric.h"

struct lab_tap {
	struct lab_watch watch;
	struct lab_fabric *fabric;
};

/* The device must have been opened with IFF_VNET_HDR, and not block. */
void lab_tap_start(struct lab_tap *tap, int loop, int fd, struct lab_fabric *fabric);
void lab_tap_write(const struct lab_tap *tap, const uint8_t *header, const uint8_t *payload,
		   size_t len);

#endif
