/* What an IPoIB device can tell of itself, for `ibstat` and `diagnose`. */
#pragma once

#include <ipxe/infiniband.h>
#include <ipxe/netdev.h>

/* How far a link has come, in rising order. device->ops->explain_link gives the sentence. */
enum ipoib_stage {
	IPOIB_UNUSABLE, /* see port->unusable */
	IPOIB_CARD_FAILED,
	IPOIB_NO_CABLE,
	IPOIB_NO_MANAGER,
	IPOIB_NO_PARTITION,
	IPOIB_CLOSED,  /* the port is active, but the device is not open */
	IPOIB_JOINING, /* the subnet administrator has not answered */
	IPOIB_JOIN_REFUSED,
	IPOIB_UP,
};

struct ipoib_status {
	struct ib_port *port;
	enum ipoib_stage stage;
	uint16_t pkey;		  /* as the port's table has it; 0 if none is chosen */
	struct ib_group group;	  /* the broadcast group, at IPOIB_UP */
	bool connected_mode;	  /* we offer it */
	unsigned int connections; /* established now, in either direction */
};

/* Every port has one device, and every device a port. */
struct netdev *ipoib_netdev(const struct ib_port *port);
void ipoib_status(struct netdev *device, struct ipoib_status *status);
